"""See where the joules go in deep-learning code, then spend fewer."""

from typing import TYPE_CHECKING, Any

from jouleflow._library import Error, __version__
from jouleflow.meter import Meter
from jouleflow.report import Energy, Recording, Report, Row, Sensor, open
from jouleflow.spans import count, span

if TYPE_CHECKING:
    from jouleflow.session import Session

__all__ = [
    "Energy",
    "Error",
    "Meter",
    "Recording",
    "Report",
    "Row",
    "Sensor",
    "Session",
    "__version__",
    "count",
    "open",
    "span",
]


def __getattr__(name: str) -> Any:
    # Every measured process imports this package, and must not pay for NumPy unless it wants it.
    if name == "Session":
        from jouleflow.session import Session

        return Session
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
