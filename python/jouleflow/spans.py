"""Marking stretches of work, and counting what was done in them."""

import ctypes
import functools
import inspect
import math
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeVar, cast

from jouleflow import _tasks
from jouleflow._labels import check_name, label_of, measuring
from jouleflow._library import quick_function, span_function
from jouleflow._tasks import latest_span

_Function = TypeVar("_Function", bound=Callable[..., Any])

_begin = span_function("jf_span_begin", ctypes.c_uint64, ctypes.c_uint32)
_end = span_function("jf_span_end", None, ctypes.c_uint64)
_count = quick_function("jf_count", None, ctypes.c_uint32, ctypes.c_double)


class span:
    """A named stretch of work, as a `with` block or a decorator. It does nothing when unmeasured.

    >>> with jf.span("load"):
    ...     data = load()

    In coroutines, spans that overlap share the energy of their time. `async with` works too.
    """

    __slots__ = ("_open", "name")

    def __init__(self, name: str) -> None:
        check_name(name)
        self.name = name
        # Several threads or tasks may have it open. For each: the span outside it, and its turn.
        self._open: dict[int, tuple[int, _tasks.Turn | None]] = {}

    def _enter(self, turn: _tasks.Turn | None) -> None:
        if turn:
            entry = _tasks.begin(label_of(self.name))
        else:
            if _tasks.are_used:
                _tasks.resume()
            entry = _begin(label_of(self.name))
        if entry:
            self._open[entry] = latest_span.get(), turn
            latest_span.set(entry)

    def __enter__(self) -> "span":
        if measuring():
            self._enter(_tasks.present_turn(sys._getframe().f_back))
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._open:
            return
        entry = latest_span.get()
        if entry in self._open:
            outer, turn = self._open.pop(entry)
            latest_span.set(outer)
        else:  # A generator has carried the block into another context.
            entry, (_, turn) = self._open.popitem()
        if turn:
            _tasks.end(entry, turn.loop is None)
        else:
            _end(entry)

    async def __aenter__(self) -> "span":
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()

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

        if inspect.isasyncgenfunction(function):
            return cast(_Function, _streaming_in_span(name, function))
        if inspect.isgeneratorfunction(function):
            return cast(_Function, iterate)
        return cast(_Function, await_call if inspect.iscoroutinefunction(function) else call)


def _streaming_in_span(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The span lasts until the stream ends, but what its consumer does is not nested in it."""

    @functools.wraps(function)
    async def stream(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*arguments, **keywords)
        step = _first_step(generator)
        outside = latest_span.get()
        block = span(name)
        if measuring():
            block._enter(_tasks.Turn())
        try:
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                inside = latest_span.get()
                latest_span.set(outside)
                try:
                    step = generator.asend((yield item))
                except GeneratorExit:
                    raise
                except BaseException as error:
                    step = generator.athrow(error)
                finally:
                    outside = latest_span.get()
                    latest_span.set(inside)
        finally:
            try:
                await generator.aclose()
            finally:
                block.__exit__()
                latest_span.set(outside)

    return stream


def _first_step(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hide it from the loop, which at shutdown would close it and its wrapper at the same time."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def count(name: str, amount: float = 1) -> None:
    """Add to a total of work done, such as tokens. The report gives the joules for each."""
    check_name(name)
    if not math.isfinite(amount):
        raise ValueError(f"cannot count {amount} {name}")
    if measuring():
        _count(label_of(name), float(amount))
