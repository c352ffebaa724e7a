"""Recordings and their reports. docs/figures.md says what each figure means."""

import ctypes
import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from jouleflow._library import fallible, function, options_struct

_ReportOptions = options_struct(by=ctypes.c_char_p)
_FormatOptions = options_struct(format=ctypes.c_char_p, most_rows=ctypes.c_size_t)

_open = fallible("jf_report_open", ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p)
_format = fallible("jf_report_format", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_free_text = function("jf_text_free", None, ctypes.c_void_p)
_free = function("jf_report_free", None, ctypes.c_void_p)


@dataclass(frozen=True)
class Energy:
    """Each figure is None where the recording has no reading to give it."""

    joules: float | None
    net_joules: float | None
    net_joules_low: float | None
    net_joules_high: float | None


@dataclass(frozen=True)
class Sensor(Energy):
    name: str
    kind: str
    source: str
    detail: str
    estimated: bool
    in_total: bool
    idle_watts: float
    gap_seconds: float


@dataclass(frozen=True)
class Row(Energy):
    """Its joules are its own, without those of nested spans; `inclusive` has them too."""

    name: str
    type: str
    site: str
    calls: int
    seconds: float
    own_seconds: float
    resolved: bool
    inclusive: Energy
    by_kind: Mapping[str, Energy]


@dataclass(frozen=True)
class Report(Energy):
    """Printing it gives the table."""

    program: str
    runs: int
    seconds: float
    estimated: bool
    sensors: list[Sensor]
    rows: list[Row]
    counts: Mapping[str, float]
    warnings: list[str]
    calibration: Mapping[str, str] | None
    settle: Mapping[str, bool | float] | None
    _table: str = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return self._table

    def to_pandas(self) -> Any:
        """The rows as a DataFrame, with a column that says whether they are estimates."""
        import pandas  # type: ignore[import-untyped,import-not-found,unused-ignore]

        nested = ("inclusive", "by_kind")
        fields = [field.name for field in dataclasses.fields(Row) if field.name not in nested]
        columns = fields[4:] + fields[:4]
        table = [[getattr(row, column) for column in columns] for row in self.rows]
        return pandas.DataFrame(table, columns=columns).assign(estimated=self.estimated)


_Figures = TypeVar("_Figures", bound=Energy)


def _build(kind: type[_Figures], values: Mapping[str, Any], **parts: Any) -> _Figures:
    merged = {**values, **parts}
    return kind(**{field.name: merged[field.name] for field in dataclasses.fields(kind)})


def _row(values: Mapping[str, Any]) -> Row:
    by_kind = {kind: _build(Energy, energy) for kind, energy in values["by_kind"].items()}
    return _build(Row, values, inclusive=_build(Energy, values["inclusive"]), by_kind=by_kind)


def _formatted(handle: ctypes.c_void_p, format_name: bytes) -> str:
    text = ctypes.c_void_p()
    _format(handle, ctypes.byref(_FormatOptions(format=format_name)), ctypes.byref(text))
    try:
        return ctypes.string_at(text).decode()
    finally:
        _free_text(text)


def take_report(handle: ctypes.c_void_p) -> Report:
    """Copy a jf_report, and free it."""
    try:
        values, table = json.loads(_formatted(handle, b"json")), _formatted(handle, b"table")
    finally:
        _free(handle)
    sensors = [_build(Sensor, sensor) for sensor in values["sensors"]]
    rows = [_row(row) for row in values["rows"]]
    return _build(Report, values, sensors=sensors, rows=rows, _table=table)


def _analyse(path: Path, by: str) -> Report:
    handle = ctypes.c_void_p()
    _open(os.fsencode(path), ctypes.byref(_ReportOptions(by=by.encode())), ctypes.byref(handle))
    return take_report(handle)


class Recording:
    """A `.jf` file. Use `jouleflow.open` to get one."""

    def __init__(self, path: Path, report_by_name: Report) -> None:
        self.path = path
        self._reports = {"name": report_by_name}

    def report(self, by: str = "name") -> Report:
        """The joules for each name, call site ("site") or operator type ("type")."""
        if by not in self._reports:
            self._reports[by] = _analyse(self.path, by)
        return self._reports[by]


def open(path: str | os.PathLike[str]) -> Recording:
    """Read a recording. Raises `jouleflow.Error` if it is missing or damaged."""
    absolute = Path(path).absolute()
    return Recording(absolute, _analyse(absolute, "name"))
