"""The recent history of a session and of each of its operators."""

import ctypes
from collections.abc import Iterator, Mapping
from ctypes import c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

from jouleflow._alerts import Alert, BudgetWarning, Listener, Listeners
from jouleflow._library import enum_name, function
from jouleflow._subjects import HISTORIES, State, name_of, next_subject, state_of, whole_subject

__all__ = ["Alert", "BudgetWarning", "History", "Monitor", "MonitorOptions", "Subject"]


class _Point(ctypes.Structure):
    _fields_ = (
        ("time_s", c_double),
        ("value", c_double),
        ("estimated", c_bool),
        ("resolved", c_bool),
    )


_find = function("jf_monitor_find", c_void_p, c_void_p, c_char_p)
_length = function("jf_monitor_history_length", c_size_t, c_void_p)
_history = function("jf_monitor_history", c_size_t, c_void_p, c_void_p, c_int, c_void_p, c_size_t)
_reset = function("jf_monitor_reset_baselines", None, c_void_p)
_flush = function("jf_monitor_flush", None, c_void_p)
_percentile = function("jf_history_percentile", c_double, c_void_p, c_size_t, c_double)
_trend = function("jf_history_trend", c_double, c_void_p, c_size_t)


@dataclass(frozen=True)
class MonitorOptions:
    """For `Session(monitor=...)`. None asks for the default."""

    history: int | None = None
    """How many latencies to keep for each operator: 256."""
    check_share: float | None = None
    """The share of runs to inspect, and to check against fp32: as many as cost under 1%."""
    drift_factor: float | None = None
    """How many times its baseline a figure must be to raise an alert: 2."""


class History(tuple[float, ...]):
    """Recent values, the oldest first. It does not change. With too few, a statistic is NaN."""

    _points: bytes

    def _column(self, name: str) -> tuple[Any, ...]:
        return tuple(getattr(p, name) for p in (_Point * len(self)).from_buffer_copy(self._points))

    @property
    def times(self) -> tuple[float, ...]:
        """Of each value, as `time.monotonic` gives them."""
        return self._column("time_s")

    @property
    def estimated(self) -> bool:
        """Whether any value is an estimate. Only energy can be."""
        return any(self._column("estimated"))

    @property
    def resolved(self) -> bool:
        """Whether there are values, and the meter could tell each from its neighbours'."""
        return bool(self) and all(self._column("resolved"))

    def percentile(self, percent: float) -> float:
        if not 0 <= percent <= 100:
            raise ValueError(f"a percentile is from 0 to 100, not {percent}")
        return float(_percentile(self._points, len(self), percent))

    @property
    def median(self) -> float:
        return self.percentile(50)

    @property
    def trend(self) -> float:
        """How far the median of the last third is above the first third's: 0.1 is 10%."""
        return float(_trend(self._points, len(self)))

    def __repr__(self) -> str:
        if not self:
            return "<History, empty>"
        mark = ", estimated" if self.estimated else "" if self.resolved else ", unresolved"
        figures = f"median {self.median:.3g}, 99th percentile {self.percentile(99):.3g}"
        return f"<History of {len(self)}: {figures}{mark}>"


class Subject:
    """One operator, or the whole session. Each attribute gives the present state."""

    def __init__(self, owner: object, monitor: int, subject: int) -> None:
        self._owner, self._monitor, self._subject = owner, monitor, subject

    def _history(self, kind: str) -> History:
        points = (_Point * _length(self._monitor))()
        count = _history(self._monitor, self._subject, HISTORIES.index(kind), points, len(points))
        history = History(point.value for point in points[:count])
        history._points = ctypes.string_at(points, count * ctypes.sizeof(_Point))
        return history

    @property
    def _state(self) -> State:
        return state_of(self._monitor, self._subject)

    @property
    def latency(self) -> History:
        """Seconds."""
        return self._history("latency")

    @property
    def throughput(self) -> History:
        """Operations a second, with two for a multiply-add."""
        return self._history("throughput")

    @property
    def bandwidth(self) -> History:
        """Bytes of operands a second."""
        return self._history("bandwidth")

    @property
    def peak_share(self) -> History:
        """Throughput over the device's peak, in the same precision and on the same threads."""
        return self._history("peak_share")

    @property
    def energy(self) -> History:
        """Joules a call. It grows only under a `Meter` or `jouleflow run`."""
        return self._history("energy")

    @property
    def error(self) -> History:
        """Relative to fp32. It grows only where the precision is reduced."""
        return self._history("error")

    @property
    def name(self) -> str:
        return name_of(self._state.name)

    @property
    def type(self) -> str:
        return name_of(self._state.type)

    @property
    def precision(self) -> str:
        return enum_name("precision", self._state.precision)

    @property
    def device(self) -> str:
        return enum_name("device", self._state.device)

    @property
    def runs(self) -> int:
        """All of a session's; or those of an operator that were timed."""
        return int(self._state.runs)

    @property
    def failures(self) -> int:
        return int(self._state.failures)

    @property
    def inspections(self) -> int:
        """How many runs were searched for NaNs and overflows."""
        return int(self._state.inspections)

    @property
    def nans(self) -> int:
        """How many of those gave a NaN."""
        return int(self._state.nans)

    @property
    def overflows(self) -> int:
        """How many of those gave an infinity from inputs with none."""
        return int(self._state.overflows)

    @property
    def drifts(self) -> int:
        return int(self._state.drifts)

    @property
    def over_budget(self) -> int:
        """For the whole session: how many checks found an error past `max_error`."""
        return int(self._state.over_budget)

    def __repr__(self) -> str:
        return f"<Subject {self.name!r}: {self.runs} runs, median {self.latency.median:.3g} s>"


class Monitor(Mapping[str, Subject]):
    """A session's operators by name, in the order in which they first ran.

    The name of a node that was fused into another gives that one. Any thread may read it while
    the session runs.
    """

    def __init__(self, owner: object, handle: int, listeners: Listeners) -> None:
        self._owner, self._handle, self._listeners = owner, handle, listeners

    @property
    def session(self) -> Subject:
        """The same histories, for whole runs."""
        return Subject(self._owner, self._handle, whole_subject(self._handle))

    @property
    def alerts(self) -> tuple[Alert, ...]:
        """The latest 256, the oldest first."""
        return tuple(self._listeners.alerts)

    def on_alert(self, listener: Listener) -> Listener:
        """Call this with each `Alert`, at the end of the run that raised it. Also a decorator."""
        self._listeners.functions.append(listener)
        return listener

    def reset_baselines(self) -> None:
        """Take the present state as the normal one."""
        _reset(self._handle)

    def flush(self) -> None:
        """Give the recording the latest points now. A `Meter` does that as it stops."""
        _flush(self._handle)

    def __getitem__(self, name: str) -> Subject:
        is_name = isinstance(name, str) and "\0" not in name
        subject = is_name and _find(self._handle, name.encode(errors="surrogateescape"))
        if not subject:
            raise KeyError(name)
        return Subject(self._owner, self._handle, subject)

    def __iter__(self) -> Iterator[str]:
        subject = whole_subject(self._handle)
        while subject := next_subject(subject):
            yield name_of(state_of(self._handle, subject).name)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<Monitor of {len(self)} operators, after {self.session.runs} runs>"
