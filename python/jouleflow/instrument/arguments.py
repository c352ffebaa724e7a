"""Describes the arguments of a sampled call: their bytes and their shapes, never their values."""

import collections
import itertools
import signal
import traceback
import weakref
from collections.abc import Callable
from typing import Any

from .arrays import Reader, reader_for
from .native import hook
from .passive import attribute_of, member_of

_DEEPEST = 3
_MOST_ITEMS = 256  # Read from one argument. A longer list is estimated from items spread over it.
_MOST_SHOWN = 4  # Items of one container.
_MOST_TEXTS = 8  # For one label, since each is kept in the recording.
_OTHER_SHAPES = "other shapes"

_SCALARS = frozenset(map(id, (int, float, complex, bool, str, type(None))))

# Bytes, and the text of the shapes. The text is empty where there is no array.
_Description = tuple[float, str]
_Describer = Callable[[Any, int, int], _Description]
_NOTHING: _Description = (0, "")


class _UnknownSizeError(Exception):
    """The call then gives no sample, rather than one that is too small."""


def _describe_nothing(value: object, depth: int, budget: int) -> _Description:
    return _NOTHING


def _array_describer(read: Reader) -> _Describer:
    def describe(array: object, depth: int, budget: int) -> _Description:
        extent = read(array)
        if extent is None:
            raise _UnknownSizeError
        kind, shape, size = extent
        return size, f"{kind}{list(shape)}"

    return describe


def _is_from_signal_handler(error: Exception) -> bool:
    """That is the only way in which the job's code runs here, be it the user's or a package's."""
    codes = []
    for handler in map(signal.getsignal, signal.valid_signals()):
        handler = attribute_of(handler, "func") or handler  # As of `functools.partial`.
        function = attribute_of(handler, "__func__") or handler
        codes += [
            attribute_of(function, "__code__"),
            attribute_of(member_of(type(handler), "__call__"), "__code__"),
        ]
    frames = traceback.walk_tb(error.__traceback__)
    return any(hook.is_users(frame.f_code) or frame.f_code in codes for frame, _ in frames)


class ArgumentReader:
    def __init__(self) -> None:
        # By id, since a metaclass may compare in its own way. The reference removes its entry.
        self._describers: dict[int, _Describer] = {}
        self._references: dict[int, weakref.ref[type]] = {}
        self._texts: dict[int, set[str]] = collections.defaultdict(set)

    def describe(
        self, label: int, receiver: object, values: tuple[Any, ...], keywords: tuple[str, ...] = ()
    ) -> _Description | None:
        """The last of the values are those of the keywords, as in a vector call."""
        try:
            total, text = self._describe(receiver, _DEEPEST, 0)
            texts = [text] if text else []
            for place, value in enumerate(values, len(keywords) - len(values)):
                size, text = self._describe(value, 0, _MOST_ITEMS)
                if text:
                    total += size
                    texts.append(f"{keywords[place]}={text}" if place >= 0 else text)
        except Exception as error:
            # A library's insides may have changed, and the job must not fail for that.
            if _is_from_signal_handler(error):
                raise
            return None
        shapes, known = ", ".join(texts), self._texts[label]
        if len(known) < _MOST_TEXTS:
            known.add(shapes)
        return total, shapes if shapes in known or not shapes else _OTHER_SHAPES

    def _describe(self, value: object, depth: int, budget: int) -> _Description:
        describer = self._describers.get(id(type(value))) or self._learn(type(value))
        return describer(value, depth, budget)

    def _learn(self, kind: type) -> _Describer:
        describer: _Describer = _describe_nothing
        if read := reader_for(kind):
            describer = _array_describer(read)
        elif issubclass(kind, list | tuple):
            describer = self._describe_sequence
        elif issubclass(kind, dict):
            describer = self._describe_dict
        elif type.__subclasscheck__(collections.UserDict, kind):  # A tokenizer's output is one.
            describer = self._describe_user_dict
        key, describers = id(kind), self._describers
        self._references[key] = weakref.ref(kind, lambda _: describers.pop(key, None))
        describers[key] = describer
        return describer

    def _describe_sequence(self, items: Any, depth: int, budget: int) -> _Description:
        base: Any = list if issubclass(type(items), list) else tuple
        count = base.__len__(items) if depth < _DEEPEST else 0
        if count == 0 or (count > _MOST_SHOWN and self._has_scalar_ends(base, items)):
            return _NOTHING
        read = min(count, budget)
        chosen = [base.__getitem__(items, (2 * n + 1) * count // (2 * read)) for n in range(read)]
        return self._describe_items(chosen, count, "[]", depth, budget)

    @staticmethod
    def _has_scalar_ends(base: Any, items: object) -> bool:
        return all(id(type(base.__getitem__(items, end))) in _SCALARS for end in (0, 1, -1))

    def _describe_dict(self, items: Any, depth: int, budget: int) -> _Description:
        """The keys are left out, since they may be data."""
        chosen = list(itertools.islice(dict.values(items), budget if depth < _DEEPEST else 0))
        return self._describe_items(chosen, dict.__len__(items), "{}", depth, budget)

    def _describe_user_dict(self, items: object, depth: int, budget: int) -> _Description:
        data = object.__getattribute__(items, "__dict__").get("data")
        return self._describe_dict(data, depth, budget) if type(data) is dict else _NOTHING

    def _describe_items(
        self, chosen: list[Any], count: int, brackets: str, depth: int, budget: int
    ) -> _Description:
        total, texts = 0.0, []
        for item in chosen:
            size, text = self._describe(item, depth + 1, max(budget // len(chosen), _MOST_SHOWN))
            if text:
                total += size
                texts.append(text)
        if not texts:
            return _NOTHING
        if len(texts) > _MOST_SHOWN or count > len(chosen):
            texts[_MOST_SHOWN - 1 :] = [f"... {count} items"]
        return total * count / len(chosen), brackets[0] + ", ".join(texts) + brackets[1]
