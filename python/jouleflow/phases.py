"""Marking the phases and epochs of training by hand."""

import contextlib
import ctypes
import functools
import inspect
import operator
import threading
from collections.abc import Callable, Generator, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from jouleflow._labels import warn_in_report
from jouleflow._library import span_function

_Function = TypeVar("_Function", bound=Callable[..., Any])

_begin_phase = span_function("jf_phase_begin", ctypes.c_uint64, ctypes.c_char_p)
_begin_epoch = span_function("jf_epoch_begin", ctypes.c_uint64, ctypes.c_int64)
_end = span_function("jf_mark_end", None, ctypes.c_uint64)

_phases_of_task: ContextVar[tuple[int, ...]] = ContextVar("jouleflow_phases", default=())


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.open_phases: dict[int, bytes] = {}
        self.has_warned = False


_this_thread = _ThisThread()


@contextlib.contextmanager
def _in_epoch(number: int) -> Iterator[None]:
    mark = _begin_epoch(number)
    try:
        yield
    finally:
        _end(mark)


def _warn_of_overlap(name: bytes) -> None:
    open_phases = _this_thread.open_phases
    latest = next(reversed(open_phases), None)
    if latest is None or open_phases[latest] == name or latest in _phases_of_task.get():
        return
    if not _this_thread.has_warned:
        _this_thread.has_warned = True
        warn_in_report(
            "Phases of different tasks overlapped on one thread, and the later one got all the "
            "energy of that time. Use jf.span for work that overlaps."
        )


@contextlib.contextmanager
def _in_phase(name: bytes) -> Iterator[None]:
    mark = _begin_phase(name)
    if not mark:
        yield
        return
    _warn_of_overlap(name)
    open_phases, outer = _this_thread.open_phases, _phases_of_task.get()
    open_phases[mark] = name
    _phases_of_task.set((*outer, mark))
    try:
        yield
    finally:
        _end(mark)
        open_phases.pop(mark, None)
        _phases_of_task.set(tuple(other for other in _phases_of_task.get() if other != mark))


def _while_it_runs(name: bytes, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """What the consumer does between items is no part of the phase."""
    step = functools.partial(generator.send, None)
    while True:
        try:
            with _in_phase(name):
                item = step()
        except StopIteration as end:
            return end.value
        try:
            step = functools.partial(generator.send, (yield item))
        except BaseException as error:
            step = functools.partial(generator.throw, error)


class _Phase:
    def __init__(self, name: bytes) -> None:
        self._name = name
        self._block = _in_phase(name)

    def __enter__(self) -> None:
        self._block.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._block.__exit__(None, None, None)

    def __call__(self, function: _Function) -> _Function:
        name = self._name

        @functools.wraps(function)
        async def await_call(*arguments: Any, **keywords: Any) -> Any:
            with _in_phase(name):
                return await function(*arguments, **keywords)

        @functools.wraps(function)
        def iterate(*arguments: Any, **keywords: Any) -> Any:
            return (yield from _while_it_runs(name, function(*arguments, **keywords)))

        if inspect.isasyncgenfunction(function):
            raise TypeError("an async generator cannot be a phase; use `with jf.phase` inside it")
        if inspect.isgeneratorfunction(function):
            return cast(_Function, iterate)
        if inspect.iscoroutinefunction(function):
            return cast(_Function, await_call)
        return self._block(function)


def phase(name: str) -> _Phase:
    """A row of `report --by phase`, as a `with` block or a decorator.

    Within it, this thread's phases are not inferred. It does nothing when unmeasured.

    >>> with jf.phase("data"):
    ...     batch = augment(batch)
    """
    if not isinstance(name, str):
        raise TypeError(f"a phase's name must be a string, not {type(name).__name__}")
    if not name or name.startswith("("):
        raise ValueError(f"a phase cannot be called {name!r}; brackets mark what is in no phase")
    return _Phase(name.encode(errors="replace"))


def epoch(number: int) -> "contextlib._GeneratorContextManager[None]":
    """A row of `report --by epoch`, as a `with` block. With any, no epoch is inferred."""
    return _in_epoch(operator.index(number))
