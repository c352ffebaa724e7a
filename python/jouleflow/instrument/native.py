"""Loads the C half of the instrumenter."""

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, Protocol, cast


class _HookModule(Protocol):
    HookBase: type

    def install(self, hook: object, /) -> None: ...
    def set_namer(self, namer: object, /) -> None: ...
    def forget_names(self) -> None: ...
    def is_users(self, code_or_function: object, /) -> bool: ...
    def watch_modules(self, call: object, call_impl: object, /) -> None: ...
    def watch_operators(self, library_path: bytes, /) -> str | None: ...
    def add_site(self, text: str, /) -> int: ...
    def remember_original(self, rewritten: CodeType, original: CodeType, /) -> None: ...
    def warn(self, text: str, /) -> None: ...
    def note_version(self, library: str, version: str, /) -> None: ...
    def is_measured(self) -> bool: ...
    def run_main(
        self, prepare: Callable[[], tuple[CodeType, dict[str, Any]]], /, *ignored: object
    ) -> None: ...


def _load() -> _HookModule:
    # Under `jouleflow run` it is loaded already, perhaps from another installation.
    loaded = getattr(sys.modules.get("_jouleflow_instrument.native"), "hook", None)
    if loaded:
        return cast(_HookModule, loaded)
    package = os.path.dirname(os.path.dirname(__file__))
    path = os.path.join(package, "_native", "lib", "_hook.abi3.so")
    loader = importlib.machinery.ExtensionFileLoader(f"{__package__}._hook", path)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=path)
    return cast(_HookModule, importlib.util.module_from_spec(spec))


hook = _load()
