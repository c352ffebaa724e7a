"""The joules of a job so far, for its own log."""

import ctypes
import math
from collections.abc import Mapping

from jouleflow._library import quick_function

KINDS = ("cpu", "ram", "gpu", "other")


class _Figures(ctypes.Structure):
    _fields_ = (
        ("seconds", ctypes.c_double),
        ("joules", ctypes.c_double),
        ("net_joules", ctypes.c_double),
        ("joules_by_kind", ctypes.c_double * len(KINDS)),
        ("estimated", ctypes.c_bool),
    )


_get = quick_function("jf_energy_get", ctypes.c_bool, ctypes.POINTER(_Figures))
_get_of_meter = quick_function(
    "jf_meter_energy", ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(_Figures)
)


class EnergySoFar(float):
    """Joules, as a float that any logger takes.

    `net_joules` is the part above idle, or None where idle power is not known. `by_kind` has the
    joules of each kind of sensor in the total. `estimated` says that some part is an estimate.
    """

    seconds: float
    net_joules: float | None
    by_kind: Mapping[str, float]
    estimated: bool

    @property
    def joules(self) -> float:
        return float(self)


def _copy(figures: _Figures) -> EnergySoFar:
    so_far = EnergySoFar(figures.joules)
    so_far.seconds, so_far.estimated = figures.seconds, figures.estimated
    so_far.net_joules = None if math.isnan(figures.net_joules) else figures.net_joules
    parts = zip(KINDS, figures.joules_by_kind, strict=True)
    so_far.by_kind = {kind: joules for kind, joules in parts if not math.isnan(joules)}
    return so_far


def energy() -> EnergySoFar | None:
    """The joules since `jouleflow run` or the outermost `Meter` began; None if nothing measures.

    It never blocks and never falls, and any process of the job may ask.

    >>> logger.log({"loss": loss, "joules": jf.energy()})
    """
    figures = _Figures()
    return _copy(figures) if _get(figures) else None


def energy_of_meter(handle: ctypes.c_void_p) -> EnergySoFar | None:
    figures = _Figures()
    return _copy(figures) if _get_of_meter(handle, figures) else None
