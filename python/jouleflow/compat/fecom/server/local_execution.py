"""An earlier name of `measurement.execution`."""

from jouleflow.compat.fecom.measurement.execution import after_execution, before_execution

__all__ = ["after_execution", "before_execution"]
