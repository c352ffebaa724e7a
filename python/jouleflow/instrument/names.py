"""Decides whether a callable belongs to a measured library, and what its row is called."""

import functools
import os
import sys
from collections.abc import Iterable
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

from .compilers import Transforms, compiler_of, maker_of
from .passive import attribute_of, definer_of, text_of
from .public_paths import PublicPaths, declared_path

_DEEPEST_WRAPPING = 16  # An object may claim to wrap itself.

# Packages whose objects users know as another's.
_OFFERED_BY = {"jaxlib": "jax", "tf_keras": "keras"}

# Many projects have a module of one of these names. Only the library has this file.
_OFTEN_SHADOWED = {"datasets": "arrow_dataset.py", "lightning": "fabric/fabric.py"}

# Classes that users know by another name, or that give a wrong one.
_KNOWN_AS = {
    "jaxlib._jax.ArrayImpl": "jax.Array",
    "jaxlib.xla_extension.ArrayImpl": "jax.Array",
    "jax._src.core.Tracer": "jax.Array",
    "jax._src.numpy.array_methods._IndexUpdateRef": "jax.Array.at",
    "tensorflow.python.framework.ops._EagerTensorBase": "tensorflow.Tensor",
    "torch.jit.ScriptFunction": "torch.jit.ScriptFunction",  # Not its `__qualname__`.
}


def _wrapped_depth(target: object) -> int:
    depth = 0
    while depth < _DEEPEST_WRAPPING and (target := attribute_of(target, "__wrapped__")) is not None:
        depth += 1
    return depth


def _name_in_class(kind: type, function: object) -> str | None:
    """For a method that was defined under another name, as JAX's `_sum` is."""
    members = (member for base in kind.__mro__ for member in list(vars(base).items()))
    return next((name for name, value in members if value is function), None)


def _is_base_class(class_name: str) -> bool:
    return class_name.startswith("Base") or class_name.endswith(("Base", "Mixin"))


class LibraryNames:
    """Each name is None for what belongs to no measured library."""

    def __init__(self, libraries: Iterable[str]) -> None:
        self._libraries = frozenset(libraries)
        self._chosen: frozenset[str] = frozenset()
        self._paths = PublicPaths()
        self._transforms = Transforms()
        self._unlisted: set[tuple[str, str, int]] = set()

    def add_libraries(self, libraries: Iterable[str]) -> None:
        """Follow this with `hook.set_namer`, which forgets the earlier answers."""
        self._chosen |= frozenset(libraries)
        self._libraries |= self._chosen

    def disown_namesake(self, module: str, path: str) -> bool:
        """Stop measuring a default library, if a module of the user's has taken its name."""
        root = module.partition(".")[0]
        if root not in _OFTEN_SHADOWED or root in self._chosen or root not in self._libraries:
            return False
        folders = getattr(sys.modules.get(root), "__path__", [os.path.dirname(path)])
        if any(os.path.exists(os.path.join(folder, _OFTEN_SHADOWED[root])) for folder in folders):
            return False
        self._libraries -= {root}
        return True

    def library_of(self, module: str) -> str | None:
        """The measured library that a module is part of."""
        root = module.partition(".")[0]
        if root not in self._libraries and root in _OFFERED_BY:
            module = _OFFERED_BY[root]
        while module and module not in self._libraries:
            module = module.rpartition(".")[0]
        return module or None

    def name(self, function: Any) -> str | None:
        kind = type(function)
        if issubclass(kind, type):
            return self._class_name(function) if self._is_measured(function) else None
        if kind is functools.partial:
            return self.name(function.func)
        owner = function.__self__ if kind is MethodType else attribute_of(function, "__self__")
        if owner is not None and self._is_method(function, owner):
            return self._method_name(function, owner)
        if kind is MethodDescriptorType:
            return self.member_name(function.__objclass__, function.__name__)
        if not text_of(function, "__name__"):
            return self.instance_name(function)
        return self._function_name(function)

    def _is_measured(self, target: object) -> bool:
        return self.library_of(text_of(target, "__module__")) is not None

    @staticmethod
    def _is_method(function: object, owner: object) -> bool:
        # A module's builtin is bound to the module, and pybind11's to a record of its own.
        return not (type(function) is BuiltinFunctionType and text_of(function, "__module__")) and (
            not issubclass(type(owner), ModuleType)
        )

    def _find(self, target: object, library: str, aliases: bool = True) -> str | None:
        """Misses are remembered, since a library may hand out a new closure at every step."""
        name = text_of(target, "__name__")
        # A wrapper copies the names of what it wraps, and its miss says nothing about that.
        full_name = text_of(target, "__module__") + "." + text_of(target, "__qualname__") + name
        key = (library, full_name, _wrapped_depth(target))
        if key in self._unlisted:
            return None
        path = self._paths.find(target, name, library, aliases)
        if path is None:
            self._unlisted.add(key)
        return path

    def _public_class_name(self, kind: type) -> str | None:
        library = self.library_of(text_of(kind, "__module__"))
        known_as = _KNOWN_AS.get(f"{text_of(kind, '__module__')}.{text_of(kind, '__name__')}")
        return library and (known_as or self._find(kind, library) or declared_path(kind))

    def _class_name(self, kind: type) -> str:
        return self._public_class_name(kind) or f"{kind.__module__}.{kind.__qualname__}"

    def instance_name(self, instance: object) -> str | None:
        """A layer is named by its own class, which says more than the base that has `__call__`."""
        classes = type(instance).__mro__
        definer = definer_of(type(instance), "__call__")
        if definer is None or not self._is_measured(definer):
            return None
        public = next(filter(None, map(self._public_class_name, classes)), None)
        return f"{public or self._class_name(definer)}.__call__"

    def member_name(self, kind: type, member: str) -> str | None:
        """A method is named by the most general public class through which it is inherited."""
        classes = kind.__mro__
        definer = definer_of(kind, member)
        if definer is None or not self._is_measured(definer):
            return None
        heirs = [base for base in classes if type.__subclasscheck__(definer, base)]
        public = list(filter(None, map(self._public_class_name, heirs)))
        concrete = [name for name in public if not _is_base_class(name.rpartition(".")[2])]
        return f"{(concrete or public or [self._class_name(definer)])[-1]}.{member}"

    def _method_name(self, method: Any, owner: object) -> str | None:
        function = attribute_of(method, "__func__") or method
        member = text_of(function, "__name__")
        kind = owner if issubclass(type(owner), type) else type(owner)
        assert isinstance(kind, type)
        if definer_of(kind, member) is None:
            member = _name_in_class(kind, function) or member
        # `super().fit` is the first definition that is this function, not the first of its name.
        definer = next((base for base in kind.__mro__ if vars(base).get(member) is function), None)
        if definer is not None and attribute_of(kind, member) is not function:
            kind = definer
        if not any(map(self._is_measured, kind.__mro__)):
            return self._function_name(function) if function is not method else None
        # `numpy.random.rand` is a method of a hidden object.
        library = self.library_of(text_of(kind, "__module__"))
        if library and kind is not owner and (path := self._bound_path(owner, kind, member)):
            return path
        return self.member_name(kind, member) or (
            self._function_name(function) if function is not method else None
        )

    @staticmethod
    def _bound_path(owner: object, kind: type, member: str) -> str | None:
        package = text_of(kind, "__module__").rpartition(".")[0]
        offered = getattr(sys.modules.get(package), "__dict__", {}).get(member)
        return f"{package}.{member}" if attribute_of(offered, "__self__") is owner else None

    def _unlisted_name(self, function: object, module: str) -> str:
        """For what a library makes at run time, such as the `step` that a scheduler patches in."""
        kind, name = type(function), text_of(function, "__name__")
        if 0 < _wrapped_depth(function) < _DEEPEST_WRAPPING and (
            inner := self.name(attribute_of(function, "__wrapped__"))
        ):
            return inner
        if module.startswith("torch._ops."):
            return f"torch.ops.{module.removeprefix('torch._ops.')}.{name}"
        if self._class_name(kind) == "torch.jit.ScriptFunction":
            return f"torch.jit.ScriptFunction({text_of(function, 'name')})"
        if text_of(kind, "__module__") == module:
            return f"{self._class_name(kind)}({name})"
        qualified = text_of(function, "__qualname__") or name
        class_name, _, member = qualified.partition(".")
        owner: Any = getattr(sys.modules.get(module), "__dict__", {}).get(class_name)
        as_member = issubclass(type(owner), type) and self.member_name(owner, member)
        return as_member or f"{module}.{qualified}"

    def _function_name(self, function: object) -> str | None:
        module, name = text_of(function, "__module__"), text_of(function, "__name__")
        library, compiler = self.library_of(module), compiler_of(function)
        if library and compiler != "torch.compile":
            return self._find(function, library) or self._unlisted_name(function, module)
        if not self.library_of(maker_of(function)):
            return None
        if compiler or type(function) is FunctionType:
            transform = self._transforms.find(function)
            wrapper = compiler or (self.name(transform) if transform else None)
            return wrapper and f"{wrapper}({name})"
        # SciPy's ufuncs say nothing of where they belong.
        found = (self._find(function, other, aliases=False) for other in sorted(self._libraries))
        return next(filter(None, found), f"{self._class_name(type(function))}({name})")
