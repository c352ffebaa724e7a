"""Finds the phases, epochs, steps and samples of training; see docs/measuring/phases.md."""

import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from . import gradients, huggingface, keras, lightning, pytorch
from .taps import Adapter, Tap

# By the module that each needs. It runs once that has loaded, before others can import from it.
_ADAPTERS: dict[str, Adapter] = {
    **pytorch.ADAPTERS,
    **gradients.ADAPTERS,
    **huggingface.ADAPTERS,
    **lightning.ADAPTERS,
    **keras.ADAPTERS,
}


def _if_wanted(loader: object, module: ModuleType) -> ModuleType | None:
    return module if getattr(module, "__name__", None) in _ADAPTERS else None


def _adapt(module: ModuleType, result: object = None) -> None:
    _ADAPTERS[module.__name__](module)


def start() -> None:
    """Adapt the frameworks that are loaded, and the others when they are."""
    load = Tap(SourceFileLoader.exec_module, _if_wanted, _adapt, always=True)
    SourceFileLoader.exec_module = load  # type: ignore[method-assign]
    adapt = Tap(lambda module: None, lambda module: module, _adapt, always=True)
    for name in _ADAPTERS.keys() & sys.modules.keys():
        adapt(sys.modules[name])
