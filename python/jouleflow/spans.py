"""Marking stretches of work, and counting what was done in them."""

import ctypes
import functools
import inspect
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from jouleflow._library import quick_function, span_function

_Function = TypeVar("_Function", bound=Callable[..., Any])

_label_get = quick_function("jf_label_get", ctypes.c_uint32, *[ctypes.c_char_p] * 3)
_measuring = quick_function("jf_measuring", ctypes.c_bool)
_begin = span_function("jf_span_begin", ctypes.c_uint64, ctypes.c_uint32)
_end = span_function("jf_span_end", None, ctypes.c_uint64)
_count = quick_function("jf_count", None, ctypes.c_uint32, ctypes.c_double)

# Which entry of a span object is this thread's or task's, where several have it open at once.
_latest_entry: ContextVar[int] = ContextVar("jouleflow_span", default=0)


def _check_name(name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {type(name).__name__}")


@functools.lru_cache(maxsize=4096)
def _label(name: str) -> int:
    return cast(int, _label_get(name.encode(errors="replace"), None, None))


class span:
    """A named stretch of work, as a `with` block or a decorator. It does nothing when unmeasured.

    >>> with jf.span("load"):
    ...     data = load()
    """

    __slots__ = ("_open", "name")

    def __init__(self, name: str) -> None:
        _check_name(name)
        self.name = name
        self._open: dict[int, int] = {}

    def __enter__(self) -> "span":
        entry = _begin(_label(self.name)) if _measuring() else 0
        if entry:
            self._open[entry] = _latest_entry.get()
            _latest_entry.set(entry)
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._open:
            return
        entry = _latest_entry.get()
        if entry in self._open:
            _latest_entry.set(self._open.pop(entry))
        else:  # A generator has carried the block into another context.
            entry = self._open.popitem()[0]
        _end(entry)

    def __call__(self, function: _Function) -> _Function:
        name = self.name

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            with span(name):
                return function(*arguments, **keywords)

        @functools.wraps(function)
        async def await_call(*arguments: Any, **keywords: Any) -> Any:
            with span(name):
                return await function(*arguments, **keywords)

        @functools.wraps(function)
        def iterate(*arguments: Any, **keywords: Any) -> Any:
            with span(name):
                return (yield from function(*arguments, **keywords))

        if inspect.isgeneratorfunction(function):
            return cast(_Function, iterate)
        return cast(_Function, await_call if inspect.iscoroutinefunction(function) else call)


def count(name: str, amount: float = 1) -> None:
    """Add to a total of work done, such as tokens. The report gives the joules for each."""
    _check_name(name)
    if not math.isfinite(amount):
        raise ValueError(f"cannot count {amount} {name}")
    if _measuring():
        _count(_label(name), float(amount))
