"""Listening to a framework's functions.

Nothing is added to a model, a trainer or a list of callbacks, where it could be saved or shown.
"""

import functools
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from ..native import hook
from . import track

Adapter = Callable[[ModuleType], None]
Enter = Callable[..., Any]
Leave = Callable[[Any, Any], None]


class Tap(hook.TapBase):  # type: ignore[misc,name-defined]
    """Stands in for a function. `enter` gets its arguments first. Unless that returns None, `leave`
    gets what it returned and the function's result, which is None after an exception.

    Neither is called while nothing is measuring, unless `always`.
    """

    __wrapped__: Callable[..., Any]

    def __init__(
        self,
        function: Callable[..., Any],
        enter: Enter,
        leave: Leave | None = None,
        always: bool = False,
    ) -> None:
        functools.update_wrapper(self, function)
        self._connect(function, enter, leave, always)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Only tracers such as Dynamo see this; the interpreter runs C in its place."""
        return self.__wrapped__(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("__wrapped__"), name)

    def __reduce__(self) -> str:
        """It is pickled by name, as the function would have been."""
        return str(self.__qualname__)


def listen(module: ModuleType, path: str, enter: Enter, leave: Leave | None = None) -> None:
    """Tap "function" or "Class.method", if this version of the framework has it."""
    class_name, _, name = path.rpartition(".")
    owner = vars(module).get(class_name) if class_name else module
    function = getattr(owner, "__dict__", {}).get(name)
    if type(function) is FunctionType:
        setattr(owner, name, Tap(function, enter, leave))


def entering(phase: int) -> Enter:
    return functools.partial(track.enter, phase)


def mark(module: ModuleType, phase: int, *paths: str) -> None:
    """Make each call of these functions a phase."""
    for path in paths:
        listen(module, path, entering(phase), track.leave)


def marking(phase: int, *paths: str) -> Adapter:
    return lambda module: mark(module, phase, *paths)
