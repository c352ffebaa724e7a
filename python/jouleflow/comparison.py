"""Whether the energy of a job has changed. docs/gate.md explains the tests."""

import ctypes
import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jouleflow._library import fallible, function, options_struct
from jouleflow.figures import build
from jouleflow.report import Recording, analysed, values_and_table

_CompareOptions = options_struct(allowed_rise=ctypes.c_double, across_machines=ctypes.c_bool)

_compare = fallible("jf_compare", *[ctypes.c_void_p] * 4)
_format = fallible("jf_comparison_format", *[ctypes.c_void_p] * 3)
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
class Comparison:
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

    def __str__(self) -> str:
        return self._table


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
    handle = ctypes.c_void_p()
    options = _CompareOptions(allowed_rise=fail_above, across_machines=across_machines)
    with (
        analysed(_paths(base), by, where, per) as first,
        analysed(_paths(new), by, where, per) as second,
    ):
        _compare(first, second, ctypes.byref(options), ctypes.byref(handle))
        try:
            values, table = values_and_table(_format, handle)
        finally:
            _free(handle)
    rows = [build(Difference, row) for row in values["rows"]]
    total = build(Difference, values["total"])
    return build(Comparison, values, total=total, rows=rows, _table=table)
