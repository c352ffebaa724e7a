"""Reads the user's objects without running any of their code."""

from types import FunctionType
from typing import Any


def text_of(target: object, attribute: str) -> str:
    """A string attribute, read without `__getattr__`, which proxies use to do real work."""
    value = attribute_of(target, attribute)
    return value if issubclass(type(value), str) else ""


def _runs_code(member: object) -> bool:
    kind = type(member)
    return issubclass(kind, property) or type(member_of(kind, "__get__")) is FunctionType


def attribute_of(target: object, attribute: str) -> Any:
    # A property is the user's code too, and may raise.
    if _runs_code(member_of(type(target), attribute)):
        return None
    base = type if issubclass(type(target), type) else object
    try:
        return base.__getattribute__(target, attribute)
    except (AttributeError, TypeError):
        return None


def definer_of(kind: type, member: str) -> type | None:
    """The class from which the objects of `kind` get a member."""
    return next((base for base in kind.__mro__ if member in vars(base)), None)


def member_of(kind: type, member: str) -> Any:
    """As it stands in the class, with no descriptor run."""
    definer = definer_of(kind, member)
    return None if definer is None else vars(definer)[member]


def class_paths(kind: type) -> set[str]:
    """Where the class and each of its bases was defined, such as `tqdm.std.tqdm`."""
    return {f"{text_of(base, '__module__')}.{text_of(base, '__name__')}" for base in kind.__mro__}
