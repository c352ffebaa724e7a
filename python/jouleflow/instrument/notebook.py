"""Runs a notebook as the main program: through IPython if it is installed, else as plain Python."""

import __future__

import ast
import builtins
import contextlib
import functools
import importlib.util
import inspect
import io
import linecache
import os
import re
import sys
import textwrap
import traceback
from types import CodeType
from typing import Any

from .cells import instrument_tree
from .notebook_file import Cell, NotebookError, read_cells
from .rewrite import shown_path, warnings_muted
from .scripts import note_cell

_EXIT_RUN_FAILED = 125

# A line with a magic, a shell command or a request for help.
_IPYTHON_SYNTAX = re.compile(r"\s*(?:[\w\s,.]+=\s*)?[%!?]|\s*[\w.]+\?+\s*$")


def _display(*values: object, **options: object) -> None:
    for value in values:
        print(repr(value))


def _as_python(source: str) -> str:
    """IPython forgives blank lines above a cell's code, and an indent of the whole."""
    source = re.sub(r"\A\s*\n", "", source)
    return textwrap.dedent(source) if source[0] in " \t" else source


def _check_plain(cells: list[Cell]) -> None:
    """A notebook that needs IPython is refused before its first cell, not after hours."""
    for number, cell in enumerate(cells, 1):
        lines = _as_python(cell.source).split("\n")
        try:
            with warnings_muted(f"cell {number}"):
                ast.parse("\n".join(lines), f"cell {number}")
        except SyntaxError as error:
            line = "".join(lines[(error.lineno or 1) - 1 :][:1])
            if _IPYTHON_SYNTAX.match(line):
                raise NotebookError(
                    f"line {error.lineno} of cell {number} ({line.strip()}) needs IPython; "
                    f"install it with `{sys.executable} -m pip install ipython`"
                ) from None
        except (ValueError, RecursionError):
            pass  # It is reported when its cell's turn comes.


class _PlainShell:
    def __init__(self, name: str) -> None:
        self._name, self._number = name, 0
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        vars(builtins)["display"] = _display

    @functools.cached_property
    def _loop(self) -> Any:
        import asyncio

        return asyncio.new_event_loop()

    def _compile(self, tree: Any, cell: str, mode: str) -> CodeType:
        def compile_tree(tree: Any) -> Any:
            return compile(tree, cell, mode, self._flags, dont_inherit=True)

        original = compile_tree(tree)
        self._flags |= original.co_flags & __future__.annotations.compiler_flag
        return instrument_tree(tree, original, compile_tree, cell)

    def _execute(self, source: str, cell: str) -> None:
        tree = ast.parse(source, cell)
        last = tree.body[-1] if tree.body else None
        parts: list[tuple[ast.AST, str]] = [(tree, "exec")]
        if isinstance(last, ast.Expr) and not source.rstrip().endswith(";"):
            tree.body.pop()
            parts.append((ast.Expression(last.value), "eval"))
        for code in [self._compile(part, cell, mode) for part, mode in parts]:
            value = eval(code, vars(sys.modules["__main__"]))
            if code.co_flags & inspect.CO_COROUTINE:
                value = self._loop.run_until_complete(value)
        if value is not None:
            vars(builtins)["_"] = value
            print(f"Out[{self._number}]: {value!r}")

    def run(self, source: str) -> BaseException | None:
        self._number += 1
        source, cell = _as_python(source), f"{self._name}[{self._number}]"
        lines = [line + "\n" for line in source.split("\n")]
        linecache.cache[cell] = (len(source), None, lines, cell)
        try:
            self._execute(source, cell)
        except SystemExit as error:
            return error
        except BaseException as error:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename != cell:
                frames = frames.tb_next
            sys.stdout.flush()
            traceback.print_exception(type(error), error, frames)
            return error
        return None


def _make_shell(name: str, cells: list[Cell]) -> Any:
    if importlib.util.find_spec("IPython"):
        from .notebook_shell import make_shell

        return make_shell(name)
    _check_plain(cells)
    return _PlainShell(name)


def run(path: str) -> None:
    """Run the cells in the notebook's own folder, as Jupyter does, and stop at one that fails."""
    path = os.path.abspath(path)
    name = shown_path(path)
    try:
        cells = read_cells(path)
        os.chdir(os.path.dirname(path))
        shell = _make_shell(name, cells)
    except NotebookError as error:
        print(f"jouleflow: cannot run {name}: {error}", file=sys.stderr)
        raise SystemExit(_EXIT_RUN_FAILED) from None
    # A kernel can show any character, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number, cell in enumerate(cells, 1):
        note_cell(f"{name}[{number}]", path, cell.source)
        failure = shell.run(cell.source)
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        if isinstance(failure, SystemExit):
            raise failure
        if isinstance(failure, KeyboardInterrupt):
            # Its traceback has been shown, and Python still has to end by the signal.
            sys.excepthook = lambda *ignored: None
            raise KeyboardInterrupt
        if failure is not None and not cell.may_fail:
            raise SystemExit(1)
