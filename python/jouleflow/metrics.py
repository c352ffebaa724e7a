"""Results that a job records of itself, to be weighed against its joules."""

import ctypes
from typing import Any, Literal, SupportsFloat

from jouleflow._labels import check_name, label_of, measuring, warn_in_report
from jouleflow._library import quick_function

_metric = quick_function("jf_record_metric", None, ctypes.c_uint32, ctypes.c_double, ctypes.c_int)
_DIRECTIONS = (None, "higher", "lower")  # In the order of jf_better.


def _number(value: Any) -> float:
    # `float` warns of a tensor that needs gradients, and refuses an array of one element.
    return float(value.item() if hasattr(value, "item") else value)


def metric(
    name: str, value: SupportsFloat, *, better: Literal["higher", "lower"] | None = None
) -> None:
    """Record a result such as "accuracy". The last value counts. It does nothing when unmeasured.

    The value may be a NumPy or framework scalar. `better` says which way the metric should go,
    where its name does not.
    """
    check_name(name)
    if better not in _DIRECTIONS:
        raise ValueError(f"better is {better!r}, but must be 'higher' or 'lower'")
    if not measuring():
        return
    try:
        number = _number(value)
    except Exception:  # The job runs when unmeasured, so it must run now too.
        problem = f"A value of {name} is left out: its {type(value).__name__} is not one number."
        warn_in_report(problem)
        return
    _metric(label_of(name), number, _DIRECTIONS.index(better))
