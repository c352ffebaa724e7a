"""jouleflow/series.h, for jobs written in Python."""

import ctypes
from ctypes import c_bool, c_char_p, c_double, c_uint32

from jouleflow._library import function


class Recent(ctypes.Structure):
    _fields_ = (
        ("until_ns", ctypes.c_int64),
        *((name, c_double) for name in ("calls", "joules", "net_joules", "low", "high")),
        ("resolved", c_bool),
        ("estimated", c_bool),
    )


_label = function("jf_label_get", c_uint32, c_char_p, c_char_p, c_char_p)
_add = function("jf_series_add", None, c_uint32, c_uint32, c_double)
_get = function("jf_recent_get", c_bool, c_uint32, ctypes.POINTER(Recent))
begin = function("jf_span_begin", ctypes.c_uint64, c_uint32)
end = function("jf_span_end", None, ctypes.c_uint64)
follow = function("jf_recent_follow", ctypes.c_uint64)
refresh = function("jf_recent_refresh", None)


def label(name, type=""):
    return _label(name.encode(), type.encode(), None)


def add(name, type="", **values):
    for quantity, value in values.items():
        _add(label(name, type), label(quantity), value)


def get(name, type=""):
    recent = Recent()
    return recent if _get(label(name, type), recent) else None
