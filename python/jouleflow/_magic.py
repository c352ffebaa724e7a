"""The `%%jouleflow` cell magic.

A magic's function gets its cell as text, and could not keep top-level `await`, the line numbers or
the tracebacks as they are. So the magic's line is turned into a statement that starts a meter,
IPython runs the rest as any other cell, and the meter stops when the cell has ended.
"""

import argparse
import builtins
import os
import shlex
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any, NoReturn

from IPython.core.error import UsageError

from jouleflow._library import Error
from jouleflow.meter import Meter


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"%%jouleflow: {message}")


def _parse(line: str) -> argparse.Namespace:
    parser = _Parser(add_help=False)
    parser.add_argument("variable", nargs="?", default="_jouleflow")
    parser.add_argument("-o", "--output", type=os.path.expanduser)
    parser.add_argument("--library", action="append", default=[])
    parser.add_argument(
        "--by", choices=("name", "site", "tree", "type", "phase", "epoch"), default="name"
    )
    try:
        options = parser.parse_args(shlex.split(line, comments=True))
    except ValueError as error:
        parser.error(str(error))
    if not options.variable.isidentifier():
        parser.error(f'"{options.variable}" cannot name a variable; a file needs -o before it')
    for library in options.library:
        if not all(map(str.isidentifier, library.split("."))):
            parser.error(f'--library takes one name as Python imports it, not "{library}"')
    return options


def prepare(shell: Any, libraries: Sequence[str] = ()) -> None:
    """Rewrite the user's code, past and future. That is no part of any cell's energy."""
    if sys.version_info >= (3, 15):
        raise UsageError("%%jouleflow: only Python 3.10 to 3.14 can be instrumented")
    from jouleflow.instrument import earlier_code, rewrite, start

    is_first = not getattr(vars(builtins).get(rewrite.HOOK_NAME), "hooks_loading", False)
    if not (is_first or libraries):
        return
    with Meter():  # The instrumenter starts only in a process that is being measured.
        namer = start(libraries=libraries)
    assert namer
    if is_first:
        earlier_code.add_hooks_to_functions(shell, namer.library_of)
    else:
        earlier_code.remove_hooks_from_libraries(namer.library_of)


def _is_running(filename: str) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != filename:
        frame = frame.f_back
    return frame is not None


class _Magic:
    """Measure the energy of this cell's library calls, and show the table.

    %%jouleflow [VARIABLE] [-o FILE] [--library NAME]... [--by name|site|tree|type|phase|epoch]

    VARIABLE        receives the report; `_jouleflow` by default
    -o FILE         keeps the recording
    --library NAME  measures calls into this package too, from now on
    --by            what the rows stand for
    """

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        # The meter, its options, and the file name that IPython gave to the cell.
        self._open: list[tuple[Meter, argparse.Namespace, str]] = []

    def __call__(self, line: str, cell: str) -> None:
        """Only a program's own call of `run_cell_magic` comes here."""
        self._shell.run_cell(f"%%jouleflow {line}\n{cell}").raise_error()

    def transform(self, lines: list[str]) -> list[str]:
        words = "".join(lines[:1]).split(maxsplit=1)
        if words[:1] != ["%%jouleflow"]:
            return lines
        line = "".join(words[1:]).strip()
        begin = f"get_ipython().find_cell_magic('jouleflow').begin({line!r})\n"
        blank_count = next((n for n, text in enumerate(lines[1:]) if text.strip()), 0)
        body = self._shell.input_transformer_manager.transform_cell("".join(lines[1:]))
        return [begin, *["\n"] * blank_count, *body.splitlines(keepends=True)]

    # So a terminal still sees a cell magic, and waits for the rest of the cell.
    transform.has_side_effects = True  # type: ignore[attr-defined]

    def begin(self, line: str) -> None:
        options = _parse(self._shell.var_expand(line))
        filename = sys._getframe(1).f_code.co_filename
        try:
            prepare(self._shell, options.library)
            from jouleflow.instrument.cells import cell_name

            meter = Meter(options.output)
            meter._options.program = cell_name(filename).encode()
            self._open.append((meter.__enter__(), options, filename))
        except Error as error:
            raise UsageError(f"%%jouleflow: {error}") from None

    def finish(self) -> None:
        # A magic such as `%%capture` runs a cell within the cell, whose end is not ours.
        while self._open and not _is_running(self._open[-1][2]):
            meter, options, _ = self._open.pop()
            meter.__exit__()
            report = self._shell.user_ns[options.variable] = meter.report(options.by)
            print(report, end="")


def register(shell: Any) -> None:
    if isinstance(shell.find_cell_magic("jouleflow"), _Magic):
        return
    magic = _Magic(shell)
    shell.register_magic_function(magic, "cell", "jouleflow")
    shell.input_transformers_cleanup.append(magic.transform)
    shell.events.register("post_execute", magic.finish)
