"""See where the joules go in deep-learning code, then spend fewer."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from jouleflow._library import Error, __version__
from jouleflow.comparison import Comparison, compare
from jouleflow.meter import Meter
from jouleflow.metrics import metric
from jouleflow.phases import epoch, phase
from jouleflow.report import Energy, Recording, Report, Row, Sensor, open
from jouleflow.so_far import EnergySoFar, energy
from jouleflow.spans import count, span

if TYPE_CHECKING:
    from jouleflow import ops
    from jouleflow.graph import Graph, Value
    from jouleflow.monitor import Alert, BudgetWarning, MonitorOptions
    from jouleflow.plan import Plan
    from jouleflow.session import MapError, Session
    from jouleflow.tuning import Tuning, tune

__all__ = [
    "Alert",
    "BudgetWarning",
    "Comparison",
    "Energy",
    "EnergySoFar",
    "Error",
    "Graph",
    "MapError",
    "Meter",
    "MonitorOptions",
    "Plan",
    "Recording",
    "Report",
    "Row",
    "Sensor",
    "Session",
    "Tuning",
    "Value",
    "__version__",
    "compare",
    "count",
    "energy",
    "epoch",
    "metric",
    "open",
    "ops",
    "phase",
    "span",
    "tune",
]

_MODULE_OF = {
    "Alert": "monitor",
    "BudgetWarning": "monitor",
    "MonitorOptions": "monitor",
    "Plan": "plan",
    "Tuning": "tuning",
    "tune": "tuning",
    "Graph": "graph",
    "Value": "graph",
    "MapError": "session",
    "Session": "session",
}


def __getattr__(name: str) -> Any:
    # Every measured process imports this package, and must not pay for NumPy unless it wants it.
    if name == "ops":
        return importlib.import_module("jouleflow.ops")
    if name in _MODULE_OF:
        return getattr(importlib.import_module(f"jouleflow.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext jouleflow` adds `%%jouleflow`, and prepares the code of later cells for it."""
    from jouleflow import _magic

    _magic.register(shell)
    _magic.prepare(shell)


def _offer_magic() -> None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell:
        from jouleflow import _magic

        _magic.register(shell)


_offer_magic()
