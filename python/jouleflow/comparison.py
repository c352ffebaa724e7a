"""Whether the energy of a job has changed. See docs/experiments/comparing.md."""

import ctypes
import dataclasses
import json
import os
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jouleflow._formats import Analysis, Formattable
from jouleflow._library import fallible, function, options_struct
from jouleflow._optional import import_optional
from jouleflow.figures import build
from jouleflow.report import Recording, ReportAnalysis

_CompareOptions = options_struct(allowed_rise=ctypes.c_double, across_machines=ctypes.c_bool)

_compare = fallible("jf_compare", *[ctypes.c_void_p] * 4)
_free = function("jf_comparison_free", None, ctypes.c_void_p)

Recordings = Recording | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Difference:
    """Changes are shares of the base. A figure that cannot be given is None."""

    name: str
    site: str
    base_joules: float
    new_joules: float
    base_calls: float
    new_calls: float
    change: float | None
    change_low: float | None
    change_high: float | None
    net_change: float | None
    effect_size: float | None
    p_value: float | None
    adjusted_p_value: float | None
    verdict: str
    regression: bool
    base_cpu_seconds: float | None
    new_cpu_seconds: float | None


@dataclass(frozen=True)
class Comparison(Formattable):
    """Printing it gives the table. The result is "pass", "regression" or "inconclusive"."""

    result: str
    regression: bool
    inconclusive: bool
    doubt: str | None
    estimated: bool
    paired: bool
    compared: str
    per: str
    base_runs: int
    new_runs: int
    total: Difference
    rows: list[Difference]
    warnings: list[str]
    _table: str = dataclasses.field(repr=False)
    analysis: dataclasses.InitVar[Analysis]

    # IPython would take the __repr__ of a dataclass before a method that it inherits.
    _repr_pretty_ = Formattable._repr_pretty_

    def to_pandas(self) -> Any:
        """The total, whose name is empty, and then the rows, as a DataFrame."""
        pandas = import_optional("pandas", "to_pandas()")
        frame = pandas.DataFrame([self.total, *self.rows])
        return frame.assign(estimated=self.estimated, per=self.per)


class _ComparisonAnalysis(Analysis):
    formatter = fallible("jf_comparison_format", *[ctypes.c_void_p] * 3)

    def __init__(self, base: ReportAnalysis, new: ReportAnalysis, **options: object) -> None:
        super().__init__([*base.paths, *new.paths])
        self._base, self._new, self._options = base, new, options

    def _open(self) -> ctypes.c_void_p:
        handle, options = ctypes.c_void_p(), _CompareOptions(**self._options)
        _compare(self._base.handle, self._new.handle, ctypes.byref(options), ctypes.byref(handle))
        weakref.finalize(self, _free, handle).atexit = False
        return handle


def _paths(given: Recordings) -> Sequence[Path]:
    if isinstance(given, Recording):
        return given.paths
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def compare(
    base: Recordings,
    new: Recordings,
    *,
    fail_above: float = 0.0,
    by: str = "name",
    where: Mapping[str, object] | None = None,
    per: str | None = None,
    across_machines: bool = False,
) -> Comparison:
    """Test the total and each call. Only a clear rise of over `fail_above` (0.05 for 5%) is a
    regression, and other hardware or too few runs is inconclusive. Raises `jouleflow.Error` for an
    estimate against a measurement."""
    if fail_above >= 1:
        raise ValueError(f"fail_above is a share below 1, such as 0.05 for 5%, not {fail_above}")
    analysis = _ComparisonAnalysis(
        ReportAnalysis(_paths(base), by, where, per),
        ReportAnalysis(_paths(new), by, where, per),
        allowed_rise=fail_above,
        across_machines=across_machines,
    )
    values, table = json.loads(analysis.text("json")), analysis.text("table")
    rows = [build(Difference, row) for row in values["rows"]]
    total = build(Difference, values["total"])
    return build(Comparison, values, total=total, rows=rows, _table=table, analysis=analysis)
