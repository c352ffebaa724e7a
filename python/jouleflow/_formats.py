"""Reports and comparisons as text. docs/formats.md lists the formats."""

import abc
import ctypes
import functools
import itertools
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from jouleflow._files import check_output, write_output
from jouleflow._library import Error, function, options_struct, positive_count, text_from

_Warn = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
_FormatOptions = options_struct(
    format=ctypes.c_char_p,
    most_rows=ctypes.c_size_t,
    run=ctypes.c_size_t,
    width=ctypes.c_int,
    colour=ctypes.c_bool,
    no_source=ctypes.c_bool,
    warn=_Warn,
)
NOTEBOOK_ROWS = 25
_OF_REPORT = 0


class _FormatInfo(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("name", "summary", "suffixes")),
        ("reads_recordings", ctypes.c_bool),
    )


_format_at = function("jf_format_get", ctypes.POINTER(_FormatInfo), ctypes.c_int, ctypes.c_size_t)


@functools.cache
def _formats() -> dict[str, _FormatInfo]:
    found = itertools.takewhile(bool, (_format_at(_OF_REPORT, i) for i in itertools.count()))
    return {one.contents.name.decode(): one.contents for one in found}


def _format_for(path: Path) -> str:
    name_of = {
        suffix: name
        for name, info in _formats().items()
        for suffix in (info.suffixes or b"").decode().split()
    }
    if path.suffix.lower() not in name_of:
        suffixes = ", ".join(sorted(name_of))
        raise Error(f"{path} names no format; give one, or use a suffix of {suffixes}")
    return name_of[path.suffix.lower()]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Analysis(abc.ABC):
    """A jf_report or a jf_comparison, kept for the formats that are asked for later.

    A copy, as from pickle, analyses the recordings again when it first needs to.
    """

    formatter: ClassVar[Callable[..., None]]

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.owners: list[object] = []  # Of files that are temporary.
        self._identities = [_identity(path) for path in paths]

    @abc.abstractmethod
    def _open(self) -> ctypes.c_void_p:
        """A handle that is freed with this object."""

    @functools.cached_property
    def handle(self) -> ctypes.c_void_p:
        self._check_files()
        return self._open()

    def _check_files(self) -> None:
        for path, identity in zip(self.paths, self._identities, strict=True):
            if _identity(path) != identity:
                raise Error(f"{path} was moved or replaced after these figures were read from it")

    def text(self, name: str, **options: Any) -> str:
        if name in _formats() and _formats()[name].reads_recordings:
            self._check_files()
        told: list[bytes] = []
        warn = _Warn(told.append)
        chosen = _FormatOptions(format=name.encode(errors="replace"), warn=warn, **options)
        text = text_from(type(self).formatter, self.handle, ctypes.byref(chosen))
        for warning in told:
            warnings.warn(warning.decode(), stacklevel=3)
        return text

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "owners": []}
        state.pop("handle", None)
        return state


class Formattable:
    """For a frozen dataclass whose last fields are `_table` and `analysis: InitVar[Analysis]`."""

    _table: str
    _analysis: Analysis

    def __post_init__(self, analysis: Analysis) -> None:
        object.__setattr__(self, "_analysis", analysis)

    def __str__(self) -> str:
        return self._table

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(self.format(rows=NOTEBOOK_ROWS))

    def _repr_html_(self) -> str:
        from jouleflow._notebook import table_view

        return table_view(self.format(rows=NOTEBOOK_ROWS))

    def format(
        self,
        name: str = "table",
        *,
        rows: int | None = None,
        run: int | None = None,
        source: bool = True,
    ) -> str:
        """The text that the command gives with `--format NAME`, such as "csv" or "markdown".

        A table for people sums up those after its first `rows`. `run` chooses one, from 1, for a
        format that holds a single run. `source=False` leaves the text of your code out of a page.
        """
        return self._analysis.text(
            name,
            most_rows=positive_count("rows", rows),
            run=positive_count("run", run),
            no_source=not source,
        )

    def save(self, path: str | os.PathLike[str], format: str | None = None, **options: Any) -> None:
        """Write a format to a file. By default its suffix chooses, as in "energy.html".

        The options are those of `format`. An earlier file is replaced whole or not at all.
        """
        check_output(path)
        write_output(path, self.format(format or _format_for(Path(path)), **options).encode())
