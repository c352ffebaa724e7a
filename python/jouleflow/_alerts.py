"""The functions that a session's monitor calls back. They hold no reference to the session."""

import ctypes
import warnings
from collections import deque
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_void_p
from dataclasses import dataclass

from jouleflow._library import function
from jouleflow._subjects import HISTORIES, name_of, state_of, whole_subject

_KINDS = ("drift", "over_budget", "widened")


class BudgetWarning(RuntimeWarning):
    """The error of a session's outputs has passed its budget."""


@dataclass(frozen=True)
class Alert:
    """Something that the monitor noticed. `str` gives one sentence."""

    kind: str
    """One of "drift", "over_budget" and "widened"."""
    operator: str | None
    """Its name, or None for the whole session."""
    history: str
    """One of "latency", "energy" and "error"."""
    value: float
    baseline: float
    """For "over_budget", the budget."""
    message: str

    def __str__(self) -> str:
        return self.message


class _Alert(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("subject", c_void_p),
        ("history", c_int),
        ("value", c_double),
        ("baseline", c_double),
        ("message", c_char_p),
    )


_Handler = ctypes.CFUNCTYPE(None, c_void_p, POINTER(_Alert))
_on_alert = function("jf_monitor_on_alert", None, c_void_p, _Handler, c_void_p)

Listener = Callable[[Alert], object]


class Listeners:
    """It must last as long as the session.

    ctypes would drop an exception that is raised in a callback, so alerts wait for `tell`.
    """

    def __init__(self, monitor: int) -> None:
        self.functions: list[Listener] = []
        self.alerts: deque[Alert] = deque(maxlen=256)
        self.waiting = waiting = deque[Alert]()

        def keep(_context: object, pointer: "ctypes._Pointer[_Alert]") -> None:
            raw = pointer.contents
            is_whole = raw.subject == whole_subject(monitor)
            name = None if is_whole else name_of(state_of(monitor, raw.subject).name)
            message = raw.message.decode(errors="replace")
            history = HISTORIES[raw.history]
            waiting.append(Alert(_KINDS[raw.kind], name, history, raw.value, raw.baseline, message))

        self._handler = _Handler(keep)
        _on_alert(monitor, self._handler, None)

    def tell(self) -> None:
        """An exception in a listener becomes a warning, so that the run's outputs are not lost."""
        while True:
            try:
                alert = self.waiting.popleft()
            except IndexError:
                return
            self.alerts.append(alert)
            for listener in tuple(self.functions):
                try:
                    listener(alert)
                except Exception as error:
                    warnings.warn(f"{listener!r} raised {error!r}", RuntimeWarning, 3)
            if alert.kind == "over_budget":
                warnings.warn(alert.message, BudgetWarning, 3)
