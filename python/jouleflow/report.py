"""Recordings, and the reading of their reports."""

import contextlib
import ctypes
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jouleflow._library import Error, fallible, function, options_struct
from jouleflow.figures import Energy, Report, Row, Sensor, report_from

__all__ = ["Energy", "Recording", "Report", "Row", "Sensor", "open"]

_ReportOptions = options_struct(
    by=ctypes.c_char_p,
    where=ctypes.c_char_p,
    per=ctypes.c_char_p,
    from_s=ctypes.c_double,
    to_s=ctypes.c_double,
)
_FormatOptions = options_struct(format=ctypes.c_char_p, most_rows=ctypes.c_size_t)

_open = fallible(
    "jf_report_open_all", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p
)
_format = fallible("jf_report_format", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_parse_seconds = fallible("jf_seconds_parse", ctypes.c_char_p, ctypes.c_void_p)
_free_text = function("jf_text_free", None, ctypes.c_void_p)
_free = function("jf_report_free", None, ctypes.c_void_p)


def _formatted(formatter: Callable[..., None], handle: ctypes.c_void_p, name: bytes) -> str:
    text = ctypes.c_void_p()
    formatter(handle, ctypes.byref(_FormatOptions(format=name)), ctypes.byref(text))
    try:
        return ctypes.string_at(text).decode()
    finally:
        _free_text(text)


def values_and_table(formatter: Callable[..., None], handle: ctypes.c_void_p) -> tuple[Any, str]:
    """The JSON and the table that a C function such as jf_report_format gives."""
    values = json.loads(_formatted(formatter, handle, b"json"))
    return values, _formatted(formatter, handle, b"table")


def take_report(handle: ctypes.c_void_p) -> Report:
    """Copy a jf_report, and free it."""
    try:
        return report_from(*values_and_table(_format, handle))
    finally:
        _free(handle)


def _conditions(where: Mapping[str, object] | None) -> bytes:
    return "\n".join(f"{name}={value}" for name, value in (where or {}).items()).encode()


def _seconds(time: float | str | None) -> float:
    if not isinstance(time, str):
        return time or 0.0
    _parse_seconds(time.encode(errors="replace"), ctypes.byref(seconds := ctypes.c_double()))
    return seconds.value


@contextlib.contextmanager
def analysed(
    paths: Sequence[Path],
    by: str,
    where: Mapping[str, object] | None,
    per: str | None = None,
    from_s: float | str | None = None,
    to_s: float | str | None = None,
) -> Iterator[ctypes.c_void_p]:
    """A jf_report that lasts for the block."""
    if to_s is not None and _seconds(to_s) == 0:
        raise Error("a stretch that ends at the job's start is empty")
    handle = ctypes.c_void_p()
    options = _ReportOptions(
        by=by.encode(),
        where=_conditions(where),
        per=None if per is None else per.encode(),
        from_s=_seconds(from_s),
        to_s=_seconds(to_s),
    )
    names = (ctypes.c_char_p * len(paths))(*map(os.fsencode, paths))
    _open(names, len(paths), ctypes.byref(options), ctypes.byref(handle))
    try:
        yield handle
    finally:
        _free(handle)


class Recording:
    """One `.jf` file, or several repeats or variants. Use `jouleflow.open` to get one."""

    def __init__(
        self, path: Path, report_by_name: Report | None, more_paths: Sequence[Path] = ()
    ) -> None:
        self.path, self.paths = path, (path, *more_paths)
        self._reports: dict[tuple[object, ...], Report] = {}
        if report_by_name:
            self._reports["name", b"", None, None, None] = report_by_name

    def report(
        self,
        by: str = "name",
        where: Mapping[str, object] | None = None,
        *,
        per: str | None = None,
        from_s: float | str | None = None,
        to_s: float | str | None = None,
    ) -> Report:
        """The joules for each name, call site ("site") or operator type ("type"), or as a "tree".
        With "phase" or "epoch", the rows are those of training.

        `where={"n": 1000}` keeps only those runs of a sweep. `per="tokens"` adds the joules for
        each thing counted, and `per="requests=500"` for each of the 500 that you say a run served.
        `from_s` and `to_s` keep a stretch: in seconds from the job's start, or texts like "1.5m".
        """
        key = by, _conditions(where), per, from_s, to_s
        if key not in self._reports:
            with analysed(self.paths, by, where, per, from_s, to_s) as handle:
                self._reports[key] = report_from(*values_and_table(_format, handle))
        return self._reports[key]

    def runs_csv(self, where: Mapping[str, object] | None = None, *, per: str | None = None) -> str:
        """One row for each run, as from `jouleflow report --format runs`."""
        with analysed(self.paths, "name", where, per) as handle:
            return _formatted(_format, handle, b"runs")


def open(path: str | os.PathLike[str], *more_paths: str | os.PathLike[str]) -> Recording:
    """Read recordings. Raises `jouleflow.Error` if one is missing or damaged."""
    recording = Recording(Path(path).absolute(), None, [Path(p).absolute() for p in more_paths])
    recording.report()
    return recording
