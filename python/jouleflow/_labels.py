"""What spans, phases, counts and metrics share: their names, and whether anything records them."""

import ctypes
import functools
from typing import cast

from jouleflow._library import quick_function

measuring = quick_function("jf_measuring", ctypes.c_bool)
_label_get = quick_function("jf_label_get", ctypes.c_uint32, *[ctypes.c_char_p] * 3)
_warn = quick_function("jf_warn", None, ctypes.c_char_p)


def check_name(name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {type(name).__name__}")


@functools.lru_cache(maxsize=4096)
def label_of(name: str) -> int:
    return cast(int, _label_get(name.encode(errors="replace"), None, None))


def warn_in_report(text: str) -> None:
    _warn(text.encode(errors="replace"))
