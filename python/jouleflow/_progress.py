"""Showing a long call's progress on standard error, and giving it up on Ctrl-C."""

import ctypes
import shutil
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

Progress = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_double, ctypes.c_double
)

_CLEAR_LINE = "\r\033[K"
_TERMINAL_PERIOD_S, _LOG_PERIOD_S = 0.25, 5.0


def with_progress(call: Callable[[object], None]) -> None:
    """Call it with a `Progress`, and show what that is told.

    ctypes drops an exception that is raised in a callback, as KeyboardInterrupt would be on the
    main thread. So the call gets a thread of its own, and this one prints.
    """
    line = ""
    told, ended, given_up = threading.Event(), threading.Event(), threading.Event()

    def note(_context: object, text: bytes, elapsed_s: float, limit_s: float) -> bool:
        nonlocal line
        line = f"jouleflow: {elapsed_s:.0f} of {limit_s:g} s, {text.decode(errors='replace')}"
        told.set()
        return not given_up.is_set()

    on_terminal = sys.stderr.isatty()
    with ThreadPoolExecutor(1) as pool:
        try:
            result = pool.submit(call, Progress(note))
            result.add_done_callback(lambda _: ended.set())
            result.add_done_callback(lambda _: told.set())
            while told.wait() and not ended.is_set():
                width = shutil.get_terminal_size().columns - 1
                sys.stderr.write(_CLEAR_LINE + line[:width] if on_terminal else line + "\n")
                sys.stderr.flush()
                ended.wait(_TERMINAL_PERIOD_S if on_terminal else _LOG_PERIOD_S)
            result.result()
        finally:
            given_up.set()
            if on_terminal:
                sys.stderr.write(_CLEAR_LINE)
