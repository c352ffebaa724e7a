"""Spans that may wait, in an event loop: which is running, and whether it ever let others run."""

import ctypes
import inspect
import sys
import threading
from contextvars import ContextVar
from types import FrameType
from typing import Any

from jouleflow._library import quick_function, span_function

_begin = span_function("jf_task_begin", ctypes.c_uint64, ctypes.c_uint32, ctypes.c_uint64)
_resume = quick_function("jf_task_resume", None, ctypes.c_uint64)
end = span_function("jf_task_end", None, ctypes.c_uint64, ctypes.c_bool)

latest_span: ContextVar[int] = ContextVar("jouleflow_span", default=0)
"""The innermost open `jf.span` of this thread or task."""

are_used = False
"""Until then, nothing needs to call `resume`."""

_is_followed = False
_HOOK_HOMES = ("_jouleflow_instrument.native", "jouleflow.instrument.native")


class Turn:
    """Lasts until an event loop regains control. Whatever waits now is resumed only after that."""

    __slots__ = ("loop",)

    def __init__(self, loop: Any = None) -> None:
        self.loop = loop

    def finish(self) -> None:
        self.loop = None


_UNKNOWN_TURN = Turn()


class _ThisThread(threading.local):
    turn = _UNKNOWN_TURN


_this_thread = _ThisThread()


def present_turn(caller: FrameType | None) -> Turn | None:
    """None where the caller cannot wait. Under a loop that is not asyncio's, one that is over."""
    find_loop = getattr(sys.modules.get("asyncio.events"), "_get_running_loop", None)
    loop = find_loop and find_loop()
    if loop is None:
        flags = caller.f_code.co_flags if caller else 0
        can_wait = flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
        return _UNKNOWN_TURN if can_wait else None
    if _this_thread.turn.loop is not loop:
        turn = Turn(loop)
        try:
            loop.call_soon(turn.finish)
        except RuntimeError:  # The loop is closed.
            return _UNKNOWN_TURN
        _this_thread.turn = turn
    return _this_thread.turn


def _tell_instrumenter() -> bool:
    for name in _HOOK_HOMES:
        if follow := getattr(getattr(sys.modules.get(name), "hook", None), "follow_tasks", None):
            follow(latest_span)
            return True
    return False


def begin(label: int) -> int:
    global are_used, _is_followed
    are_used = True
    _is_followed = _is_followed or _tell_instrumenter()
    return int(_begin(label, latest_span.get()))


def resume() -> None:
    """Nest the spans that this thread opens next in the task that is running."""
    _resume(latest_span.get())
