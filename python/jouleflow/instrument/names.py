"""Decides whether a callable belongs to a measured library, and what its row is called."""

import functools
import sys
from collections.abc import Iterable
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

from .public_paths import PublicPaths, declared_path

# Answers of `name_for_type`, which python/hook/names.c knows by value.
_ASK_EACH_OBJECT = -2
_ASK_EACH_TIME = -3

_DEEPEST_WRAPPING = 16  # An object may claim to wrap itself.

# Packages whose objects users know as another's.
_OFFERED_BY = {"jaxlib": "jax", "tf_keras": "keras"}

# What wraps a function of the user's, by the module of the wrapper. The wrapped code does not run
# as Python, so the whole of it is one call.
_COMPILERS = {
    "torch._dynamo": "torch.compile",
    "torch.jit": "torch.jit.script",
    "tensorflow.python.eager": "tensorflow.function",
    "jaxlib": "jax.jit",
    "jax._src.pjit": "jax.jit",
}


def _text(target: object, attribute: str) -> str:
    """A string attribute, read without `__getattr__`, which proxies use to do real work."""
    value = _attribute(target, attribute)
    return value if issubclass(type(value), str) else ""


def _attribute(target: object, attribute: str) -> Any:
    # A property is the user's code too, and may raise.
    if any(type(vars(kind).get(attribute)) is property for kind in type(target).__mro__):
        return None
    base = type if issubclass(type(target), type) else object
    try:
        return base.__getattribute__(target, attribute)
    except (AttributeError, TypeError):
        return None


def _wrapped_depth(target: object) -> int:
    depth = 0
    while depth < _DEEPEST_WRAPPING and (target := _attribute(target, "__wrapped__")) is not None:
        depth += 1
    return depth


def _is_base_class(class_name: str) -> bool:
    return class_name.startswith("Base") or class_name.endswith(("Base", "Mixin"))


class Namer:
    """The C hook asks these questions once for each callable, and keeps the answers."""

    def __init__(self, libraries: Iterable[str]) -> None:
        self._libraries = frozenset(libraries)
        self._paths = PublicPaths()
        self._unlisted: set[tuple[str, str, int]] = set()

    def add_libraries(self, libraries: Iterable[str]) -> None:
        """Follow this with `hook.set_namer`, which forgets the earlier answers."""
        self._libraries |= frozenset(libraries)

    def library_of(self, module: str) -> str | None:
        """The measured library that a module is part of."""
        root = module.partition(".")[0]
        if root not in self._libraries and root in _OFFERED_BY:
            module = _OFFERED_BY[root]
        while module and module not in self._libraries:
            module = module.rpartition(".")[0]
        return module or None

    def name_for_type(self, instance: object) -> str | int | None:
        """The name for every call of such an object, or how to go on if each has its own."""
        kind = type(instance)  # `isinstance` would ask a proxy for its `__class__`.
        if not (issubclass(kind, functools.partial) or _text(instance, "__name__")):
            return self._instance_name(instance)
        # The cache would keep alive an object with slots, or the owner of one that is bound.
        has_only_slots = "__slots__" in vars(kind) and not kind.__weakrefoffset__
        is_bound = _attribute(instance, "__self__") is not None
        return _ASK_EACH_TIME if has_only_slots or is_bound else _ASK_EACH_OBJECT

    def name(self, function: Any) -> str | None:
        kind = type(function)
        if issubclass(kind, type):
            return self._class_name(function) if self._is_measured(function) else None
        if kind is functools.partial:
            return self.name(function.func)
        owner = function.__self__ if kind is MethodType else _attribute(function, "__self__")
        if owner is not None and self._is_method(function, owner):
            return self._method_name(function, owner)
        if kind is MethodDescriptorType:
            return self._member_name(function.__objclass__, function.__name__)
        if not _text(function, "__name__"):
            return self._instance_name(function)
        return self._function_name(function)

    def _is_measured(self, target: object) -> bool:
        return self.library_of(_text(target, "__module__")) is not None

    @staticmethod
    def _is_method(function: object, owner: object) -> bool:
        # A module's builtin is bound to the module, and pybind11's to a record of its own.
        return not (type(function) is BuiltinFunctionType and _text(function, "__module__")) and (
            not issubclass(type(owner), ModuleType)
        )

    def _find(self, target: object, library: str, aliases: bool = True) -> str | None:
        """Misses are remembered, since a library may hand out a new closure at every step."""
        name = _text(target, "__name__")
        # A wrapper copies the names of what it wraps, and its miss says nothing about that.
        full_name = _text(target, "__module__") + "." + _text(target, "__qualname__") + name
        key = (library, full_name, _wrapped_depth(target))
        if key in self._unlisted:
            return None
        path = self._paths.find(target, name, library, aliases)
        if path is None:
            self._unlisted.add(key)
        return path

    def _public_class_name(self, kind: type) -> str | None:
        library = self.library_of(_text(kind, "__module__"))
        return library and (self._find(kind, library) or declared_path(kind))

    def _class_name(self, kind: type) -> str:
        return self._public_class_name(kind) or f"{kind.__module__}.{kind.__qualname__}"

    def _instance_name(self, instance: object) -> str | None:
        """A layer is named by its own class, which says more than the base that has `__call__`."""
        classes = type(instance).__mro__
        definer = next((kind for kind in classes if "__call__" in vars(kind)), None)
        if definer is None or not self._is_measured(definer):
            return None
        public = next(filter(None, map(self._public_class_name, classes)), None)
        return f"{public or self._class_name(definer)}.__call__"

    def _member_name(self, kind: type, member: str) -> str | None:
        """A method is named by the most general public class through which it is inherited."""
        classes = kind.__mro__
        definer = next((base for base in classes if member in vars(base)), None)
        if definer is None or not self._is_measured(definer):
            return None
        heirs = [base for base in classes if type.__subclasscheck__(definer, base)]
        public = list(filter(None, map(self._public_class_name, heirs)))
        concrete = [name for name in public if not _is_base_class(name.rpartition(".")[2])]
        return f"{(concrete or public or [self._class_name(definer)])[-1]}.{member}"

    def _method_name(self, method: Any, owner: object) -> str | None:
        function = _attribute(method, "__func__") or method
        member = _text(function, "__name__")
        kind = owner if issubclass(type(owner), type) else type(owner)
        assert isinstance(kind, type)
        # `super().fit` is the first definition that is this function, not the first of its name.
        definer = next((base for base in kind.__mro__ if vars(base).get(member) is function), None)
        if definer is not None and _attribute(kind, member) is not function:
            kind = definer
        if not any(map(self._is_measured, kind.__mro__)):
            return self._function_name(function) if function is not method else None
        # `numpy.random.rand` is a method of a hidden object.
        library = self.library_of(_text(kind, "__module__"))
        if library and kind is not owner and (path := self._bound_path(owner, kind, member)):
            return path
        return self._member_name(kind, member) or (
            self._function_name(function) if function is not method else None
        )

    @staticmethod
    def _bound_path(owner: object, kind: type, member: str) -> str | None:
        package = _text(kind, "__module__").rpartition(".")[0]
        offered = getattr(sys.modules.get(package), "__dict__", {}).get(member)
        return f"{package}.{member}" if _attribute(offered, "__self__") is owner else None

    def _unlisted_name(self, function: object, module: str) -> str:
        """For what a library makes at run time, such as the `step` that a scheduler patches in."""
        kind, name = type(function), _text(function, "__name__")
        if 0 < _wrapped_depth(function) < _DEEPEST_WRAPPING and (
            inner := self.name(_attribute(function, "__wrapped__"))
        ):
            return inner
        if _text(kind, "__module__") == module:
            return f"{self._class_name(kind)}({name})"
        qualified = _text(function, "__qualname__") or name
        class_name, _, member = qualified.partition(".")
        owner: Any = getattr(sys.modules.get(module), "__dict__", {}).get(class_name)
        as_member = issubclass(type(owner), type) and self._member_name(owner, member)
        return as_member or f"{module}.{qualified}"

    def _function_name(self, function: object) -> str | None:
        module, name = _text(function, "__module__"), _text(function, "__name__")
        library = self.library_of(module)
        if library:
            return self._find(function, library) or self._unlisted_name(function, module)
        is_python = type(function) is FunctionType
        maker = (
            str(_attribute(function, "__globals__").get("__name__"))
            if is_python
            else _text(type(function), "__module__")
        )
        library = self.library_of(maker)
        if not library:
            return None
        compiler = next((shown for at, shown in _COMPILERS.items() if maker.startswith(at)), None)
        if compiler or is_python:
            return compiler and f"{compiler}({name})"
        # SciPy's ufuncs say nothing of where they belong.
        found = (self._find(function, other, aliases=False) for other in sorted(self._libraries))
        return next(filter(None, found), f"{self._class_name(type(function))}({name})")
