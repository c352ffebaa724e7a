"""Rewrites notebook cells, which IPython compiles one statement at a time."""

import ast
import copy
import linecache
import re
import sys
from collections.abc import Callable
from types import CodeType, FrameType, ModuleType
from typing import Any

from .native import hook
from .rewrite import _warnings_muted, add_hooks, instrument, pair

# What a magic's line becomes, if the magic runs code that is written in the cell.
_INLINE_MAGIC = re.compile(r"run_(cell)_magic\(|run_line_magic\('time")

# For each file name that IPython has made up: the cell, and how far down in it the code starts.
_places: dict[str, tuple[str, int]] = {}


def instrument_tree(
    tree: ast.AST,
    original: CodeType,
    compile_tree: Callable[[Any], CodeType],
    cell: str,
    lines_above: int = 0,
) -> CodeType:
    """The tree's code with hooks, or the original (and a line in the report) if that fails."""
    try:
        with _warnings_muted(original.co_filename):
            # `%timeit` compiles the same tree twice.
            tree = ast.increment_lineno(copy.deepcopy(tree), lines_above)
            add_hooks(tree, cell, is_whole_module=False)
            rewritten = compile_tree(ast.increment_lineno(tree, -lines_above))
    except (SyntaxError, ValueError, RecursionError) as error:
        hook.warn(f"Some calls in {cell} are not measured: {error}.")
        return original
    pair(rewritten, original)
    return rewritten


def cell_name(compiler: Any, filename: str) -> str | None:
    """The cell as tracebacks name it, such as "In[3]"."""
    label = compiler.format_code_name(filename)
    return label[1] if label else None


def _place(compiler: Any, filename: str) -> tuple[str, int]:
    """Code that is compiled while a cell runs, as `%%time` does, belongs to that cell."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in _places:
        frame = frame.f_back
    if not frame:
        return cell_name(compiler, filename) or filename, 0
    cell, lines_above = _places[frame.f_code.co_filename]
    line = lines_above + frame.f_lineno
    magic = _INLINE_MAGIC.search(linecache.getline(frame.f_code.co_filename, frame.f_lineno))
    if not magic:
        return f"{cell}:{line}", 0
    return cell, line if magic[1] else line - 1


def _compile_script(source: Any, filename: Any, mode: str, *flags: Any, **options: Any) -> Any:
    code = compile(source, filename, mode, *flags, **options)
    is_script = isinstance(source, bytes) and isinstance(code, CodeType)
    return instrument(source, code) if is_script else code


def hook_ipython(script_runner: ModuleType) -> None:
    """Takes a module of IPython that compiles the scripts of `%run`. It need not have run yet."""
    vars(script_runner)["compile"] = _compile_script
    from IPython.core.compilerop import CachingCompiler

    if "__call__" in vars(CachingCompiler):
        return
    if not hasattr(CachingCompiler, "format_code_name"):
        hook.warn("Calls in cells are not measured: that needs IPython 8.6 or later.")
        return
    compile_original = CachingCompiler.__call__

    def compile_cell(self: Any, source: Any, filename: str, symbol: str, **options: Any) -> Any:
        def compile_tree(tree: Any) -> Any:
            return compile_original(self, tree, filename, symbol, **options)

        original = compile_tree(source)
        if isinstance(source, bytes):
            return instrument(source, original)
        if not isinstance(source, ast.AST):
            return original
        place = _places[filename] = _place(self, filename)
        return instrument_tree(source, original, compile_tree, *place)

    CachingCompiler.__call__ = compile_cell
