"""Finds the name under which a library offers an object, such as `keras.Model`.

It reads only module dictionaries, so it imports nothing and runs none of the library's code.
"""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

# Packages that libraries keep to themselves, though no underscore says so.
_INTERNAL = frozenset({"src", "core", "python", "capi", "api", "compat"})
_DEEPEST = 4


def _is_public(part: str) -> bool:
    return not part.startswith("_") and part not in _INTERNAL


def _namespace(module: ModuleType) -> dict[str, Any]:
    return object.__getattribute__(module, "__dict__")  # type: ignore[no-any-return]


def declared_path(kind: type) -> str | None:
    """The path of a class that gives a package's `api` as its home, which the search skips."""
    parts = [*kind.__module__.split("."), kind.__qualname__]
    is_offered = parts[1] == "api" and all(map(_is_public, parts[2:]))
    return ".".join(parts) if is_offered else None


class PublicPaths:
    """Searches a library's public modules, the shallowest first."""

    def __init__(self) -> None:
        self._children: dict[str, tuple[int, list[tuple[str, ModuleType]]]] = {}

    def find(self, target: object, name: str, library: str, aliases: bool = True) -> str | None:
        """With `aliases`, it is also looked for under other names than its own."""
        # A module may merely import what another one offers.
        imported_as = None
        for any_name in (False, True) if aliases else (False,):
            for path, module in self._modules(library):
                for found in self._names_of(target, name, _namespace(module), any_name):
                    if self._offers(path, _namespace(module), found, target):
                        return f"{path}.{found}"
                    imported_as = imported_as or f"{path}.{found}"
        return imported_as

    @staticmethod
    def _names_of(
        target: object, name: str, namespace: dict[str, Any], any_name: bool
    ) -> list[str]:
        if any_name:
            return [
                key for key, value in list(namespace.items()) if value is target and key[0] != "_"
            ]
        # A lazy module of Transformers has only what has been asked for, and a table of the rest.
        if name not in namespace and name in namespace.get("_class_to_module", ()):
            home = sys.modules.get(getattr(target, "__module__", ""))
            namespace = _namespace(home) if home else namespace
        return [name] if namespace.get(name) is target and not name.startswith("_") else []

    @staticmethod
    def _offers(path: str, namespace: dict[str, Any], name: str, target: object) -> bool:
        listed = namespace.get("__all__")
        if isinstance(listed, list | tuple) and name in listed:
            return True
        home = getattr(target, "__module__", None)
        if not isinstance(home, str) or home == path or "__path__" in namespace:
            return True
        # Native functions have no Python module of their own.
        return listed is None and "._C" in home

    def _modules(self, library: str) -> Iterator[tuple[str, ModuleType]]:
        root = sys.modules.get(library)
        level = [(library, root)] if isinstance(root, ModuleType) else []
        for _ in range(_DEEPEST):
            yield from level
            level = [child for path, module in level for child in self._submodules(path, module)]

    def _submodules(self, path: str, module: ModuleType) -> list[tuple[str, ModuleType]]:
        namespace = _namespace(module)
        size, children = self._children.get(path, (0, []))
        if size != len(namespace):
            children = [
                (f"{path}.{key}", value)
                for key, value in list(namespace.items())
                if issubclass(type(value), ModuleType) and self._is_submodule(path, key, value)
            ]
            self._children[path] = (len(namespace), children)
        return children

    @staticmethod
    def _is_submodule(path: str, key: str, child: ModuleType) -> bool:
        """Its own name must be this path, but for internal parts: `tensorflow._api.v2.math`."""
        parts = str(_namespace(child).get("__name__")).split(".")
        wanted = [*path.split("."), key]
        hidden = parts[1 : len(parts) - len(wanted) + 1]
        shown = parts[:1] + parts[1 + len(hidden) :]
        return _is_public(key) and shown == wanted and not (hidden and _is_public(hidden[0]))
