"""Makes a span of each call from the user's code into a measured library.

The user's modules are rewritten in memory as they load; docs/python.md explains how. This package
is loaded by path into interpreters of other environments, so it imports only itself and the
standard library.
"""

import atexit
import builtins
import os
from typing import Any

from . import loading
from .names import Namer
from .native import hook
from .rewrite import HOOK_NAME

DEFAULT_LIBRARIES = (
    "torch",
    "tensorflow",
    "keras",
    "jax",
    "numpy",
    "scipy",
    "sklearn",
    "pandas",
    "transformers",
    "onnxruntime",
)


class _Hook(hook.HookBase):  # type: ignore[misc,name-defined]
    def __call__(self, function: Any, site: int) -> Any:
        """Only tracers such as Dynamo see this; the interpreter runs C in its place."""
        return function


class _Keeper:
    """Puts the hook back when the interpreter resets builtins, since finalizers run after that."""

    def __init__(self) -> None:
        self._builtins = vars(builtins)
        self._entry = {HOOK_NAME: self._builtins[HOOK_NAME]}

    def __del__(self) -> None:
        self._builtins.update(self._entry)


def start() -> None:
    """Instrument what this process loads from now on, if it is being measured."""
    if not hook.is_measured():
        return
    added = os.environ.get("JOULEFLOW_LIBRARIES", "").split(",")
    namer = Namer({*DEFAULT_LIBRARIES, *filter(None, added)})
    hook.set_namer(namer)
    # The namer cannot work once modules are being torn down.
    atexit.register(hook.set_namer, None)
    call_hook = _Hook()
    hook.install(call_hook)
    vars(builtins)[HOOK_NAME] = call_hook
    vars(builtins)["__jouleflow_keeper__"] = _Keeper()
    loading.install(namer.library_of)
