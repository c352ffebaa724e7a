"""The state of what a monitor watches: an operator, or a whole session."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p

from jouleflow._library import function, quick_function

HISTORIES = ("latency", "throughput", "bandwidth", "peak_share", "energy", "error")
COUNTS = ("runs", "failures", "inspections", "nans", "overflows", "drifts", "over_budget")


class State(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("type", c_char_p),
        ("precision", c_int),
        ("device", c_int),
        *((name, c_uint64) for name in COUNTS),
    )


whole_subject = quick_function("jf_monitor_whole", c_void_p, c_void_p)
next_subject = quick_function("jf_subject_next", c_void_p, c_void_p)
_state = function("jf_monitor_state", None, c_void_p, c_void_p, ctypes.POINTER(State))


def state_of(monitor: int, subject: int) -> State:
    _state(monitor, subject, state := State(size=ctypes.sizeof(State)))
    return state


def name_of(text: bytes) -> str:
    return text.decode(errors="surrogateescape")
