"""Rewrites notebook cells, which IPython compiles one statement at a time."""

import ast
import contextlib
import copy
import functools
import linecache
import os
import re
import sys
from collections.abc import Callable
from types import CodeType, FrameType, ModuleType
from typing import Any

from .native import hook
from .notebook_file import NotebookError, read_cells
from .rewrite import add_hooks, instrument, pair, shown_path, warnings_muted
from .scripts import note_cell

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
        with warnings_muted(original.co_filename):
            # `%timeit` compiles the same tree twice.
            tree = ast.increment_lineno(copy.deepcopy(tree), lines_above)
            add_hooks(tree, cell, is_whole_module=False)
            rewritten = compile_tree(ast.increment_lineno(tree, -lines_above))
    except (SyntaxError, ValueError, RecursionError) as error:
        hook.warn(f"Some calls in {cell} are not measured: {error}.")
        return original
    pair(rewritten, original)
    return rewritten


def _numbered_cell(shell: Any, number: int) -> str:
    if hasattr(shell, "jouleflow_notebook"):
        return f"{shell.jouleflow_notebook}[{number}]"
    # VS Code and Jupyter's server each tell a kernel which file it serves.
    path = shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    for source in shell.history_manager.input_hist_raw[number : number + 1]:
        note_cell(f"In[{number}]", str(path), source)
    return f"In[{number}]"


def cell_name(filename: str) -> str:
    """Such as "In[3]", for a file name that IPython made up. A cell with no number keeps that."""
    shell = sys.modules["IPython"].get_ipython()
    inputs = shell.history_manager.input_hist_parsed if shell and shell.history_manager else []
    lines = "".join(linecache.getlines(filename)).rstrip().splitlines()
    for number in reversed(range(1, len(inputs))):
        if inputs[number].rstrip().splitlines() == lines:
            return _numbered_cell(shell, number)
    return filename


@functools.lru_cache(maxsize=8)
def _cell_of_file(path: str, source: str) -> str:
    with contextlib.suppress(NotebookError, ValueError):
        number = [cell.source for cell in read_cells(path)].index(source) + 1
        name = f"{shown_path(path)}[{number}]"
        note_cell(name, path, source)
        return name
    return path


def _place(filename: str) -> tuple[str, int]:
    """Code that is compiled while a cell runs, as `%%time` does, belongs to that cell."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in _places:
        # `%run book.ipynb` and `ipython book.ipynb` give their cells no numbers.
        if frame.f_code.co_name == "safe_execfile_ipy":
            path, source = frame.f_locals.get("fname"), frame.f_locals.get("cell")
            return _cell_of_file(str(path), str(source)), 0
        frame = frame.f_back
    if not frame:
        return cell_name(filename), 0
    cell, lines_above = _places[frame.f_code.co_filename]
    line = lines_above + frame.f_lineno
    magic = _INLINE_MAGIC.search(linecache.getline(frame.f_code.co_filename, frame.f_lineno))
    if not magic:
        return filename, 0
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
    compile_original = CachingCompiler.__call__

    def compile_cell(self: Any, source: Any, filename: str, symbol: str, **options: Any) -> Any:
        def compile_tree(tree: Any) -> Any:
            return compile_original(self, tree, filename, symbol, **options)

        original = compile_tree(source)
        if isinstance(source, bytes):
            return instrument(source, original)
        if not isinstance(source, ast.AST):
            return original
        place = _places[filename] = _place(filename)
        return instrument_tree(source, original, compile_tree, *place)

    CachingCompiler.__call__ = compile_cell
