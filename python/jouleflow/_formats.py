"""Reports and comparisons as text. docs/formats.md lists the formats."""

import abc
import ctypes
import functools
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from jouleflow._library import Error, function, options_struct, positive_count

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
_free_text = function("jf_text_free", None, ctypes.c_void_p)

NOTEBOOK_ROWS = 25

_FORMAT_OF_SUFFIX = {
    ".csv": "csv",
    ".htm": "html",
    ".html": "html",
    ".json": "json",
    ".md": "markdown",
    ".tex": "latex",
    ".txt": "table",
}
# These draw on the samples and spans, which only the file has.
_FORMATS_THAT_READ_AGAIN = ("charts", "fecom", "html", "trace")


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
        if name in _FORMATS_THAT_READ_AGAIN:
            self._check_files()
        text = ctypes.c_void_p()
        told: list[bytes] = []
        warn = _Warn(told.append)
        chosen = _FormatOptions(format=name.encode(errors="replace"), warn=warn, **options)
        type(self).formatter(self.handle, ctypes.byref(chosen), ctypes.byref(text))
        try:
            for warning in told:
                warnings.warn(warning.decode(), stacklevel=3)
            return ctypes.string_at(text).decode()
        finally:
            _free_text(text)

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "owners": []}
        state.pop("handle", None)
        return state


class Formattable:
    """For a frozen dataclass whose last field is `analysis: InitVar[Analysis]`."""

    _analysis: Analysis

    def __post_init__(self, analysis: Analysis) -> None:
        object.__setattr__(self, "_analysis", analysis)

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

        The options are those of `format`.
        """
        path = Path(path)
        if path.exists() and _identity(path) in map(_identity, self._analysis.paths):
            raise Error(f"saving to {path} would overwrite the recording")
        name = format or _FORMAT_OF_SUFFIX.get(path.suffix.lower())
        if name is None:
            suffixes = ", ".join(_FORMAT_OF_SUFFIX)
            raise Error(f"{path} names no format; give one, or use a suffix of {suffixes}")
        path.write_bytes(self.format(name, **options).encode())
