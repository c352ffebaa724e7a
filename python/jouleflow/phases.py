"""Marking the phases and epochs of training by hand."""

import contextlib
import ctypes
import operator
from collections.abc import Callable, Iterator

from jouleflow._library import span_function

_begin_phase = span_function("jf_phase_begin", ctypes.c_uint64, ctypes.c_char_p)
_begin_epoch = span_function("jf_epoch_begin", ctypes.c_uint64, ctypes.c_int64)
_end = span_function("jf_mark_end", None, ctypes.c_uint64)


@contextlib.contextmanager
def _marked(begin: Callable[[object], int], what: object) -> Iterator[None]:
    mark = begin(what)
    try:
        yield
    finally:
        _end(mark)


def phase(name: str) -> "contextlib._GeneratorContextManager[None]":
    """A row of `report --by phase`, as a `with` block or as the decorator of a plain function.

    Within it, this thread's phases are not inferred. It does nothing when unmeasured.

    >>> with jf.phase("data"):
    ...     batch = augment(batch)
    """
    if not isinstance(name, str):
        raise TypeError(f"a phase's name must be a string, not {type(name).__name__}")
    if not name or name.startswith("("):
        raise ValueError(f"a phase cannot be called {name!r}; brackets mark what is in no phase")
    return _marked(_begin_phase, name.encode(errors="replace"))


def epoch(number: int) -> "contextlib._GeneratorContextManager[None]":
    """A row of `report --by epoch`, as a `with` block. With any, no epoch is inferred."""
    return _marked(_begin_epoch, operator.index(number))
