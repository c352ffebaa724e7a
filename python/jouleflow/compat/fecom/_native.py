"""What the recorder needs of the C library."""

import ctypes
import os
import tempfile
from collections.abc import Sequence

from jouleflow._library import fallible, function, quick_function, text_from
from jouleflow.meter import MeterOptions

_POINTER = ctypes.c_void_p


class Call(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        *((field, ctypes.c_int64) for field in ("start_ns", "end_ns", "thread_id")),
        *((field, ctypes.c_int64) for field in ("args_bytes", "kwargs_bytes", "object_bytes")),
    )


span_begin = function("jf_span_begin", ctypes.c_uint64, ctypes.c_uint32)
span_end = function("jf_span_end", None, ctypes.c_uint64)
note_arguments = quick_function(
    "jf_note_arguments", None, ctypes.c_uint32, ctypes.c_double, ctypes.c_char_p, ctypes.c_uint32
)

_start = fallible("jf_meter_start", ctypes.c_char_p, _POINTER, _POINTER)
_stop = fallible("jf_meter_stop", _POINTER, _POINTER)
_discard = function("jf_meter_discard", None, _POINTER)
_format_calls = fallible(
    "jf_fecom_format_calls", ctypes.c_char_p, _POINTER, ctypes.c_size_t, ctypes.c_int64, _POINTER
)

# Past a limit, the samples that become the records would be replaced by sums.
_NO_SIZE_LIMIT = 2**63


class ScratchMeter:
    """A running meter whose recording is not kept."""

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="jouleflow-")
        self._path = os.fsencode(os.path.join(self._folder, "run.jf"))
        self._handle = _POINTER()
        try:
            options = MeterOptions(ignores_launcher=True, max_bytes=_NO_SIZE_LIMIT)
            _start(self._path, ctypes.byref(options), ctypes.byref(self._handle))
        except BaseException:
            self.discard()
            raise

    def stop(self) -> None:
        _stop(self._handle, None)

    def records(self, calls: Sequence[Call], unix_offset_ns: int) -> str:
        """The calls in FECoM's format, once the meter has stopped."""
        array = (Call * len(calls))(*calls)
        return text_from(_format_calls, self._path, array, len(calls), unix_offset_ns)

    def discard(self) -> None:
        handle, self._handle = self._handle, _POINTER()
        _discard(handle)
        os.rmdir(self._folder)
