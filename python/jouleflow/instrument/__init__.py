"""Makes a span of each call from the user's code into a measured library.

The user's modules are rewritten in memory as they load; see docs/measuring/python-calls.md. This
package is loaded by path into interpreters of other environments, so it imports only itself and the
standard library.
"""

import atexit
import builtins
import os
from collections.abc import Iterable
from typing import Any

from . import loading, phases, torch_ops
from .native import hook
from .questions import Namer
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
    "lightning",
    "pytorch_lightning",
    "accelerate",
    "peft",
    "datasets",
    "mpi4py",
)


class _Hook(hook.HookBase):  # type: ignore[misc,name-defined]
    def __init__(self) -> None:
        self.namer = Namer(DEFAULT_LIBRARIES)
        self.hooks_loading = self.watches_ops = self.finds_phases = False

    def __call__(self, value: Any, site: int, *factor: Any) -> Any:
        """Only tracers such as Dynamo see this; the interpreter runs C in its place."""
        if factor:
            value @= factor[0]
        return value


class _Keeper:
    """Puts the hook back when the interpreter resets builtins, since finalizers run after that."""

    def __init__(self) -> None:
        self._builtins = vars(builtins)
        self._entry = {HOOK_NAME: self._builtins[HOOK_NAME]}

    def __del__(self) -> None:
        self._builtins.update(self._entry)


def note_versions() -> None:
    """Note the versions of Python and of the measured libraries that have been imported."""
    call_hook = vars(builtins).get(HOOK_NAME) or _Hook()
    call_hook.namer.note_all_versions(DEFAULT_LIBRARIES)


def _install_hook() -> Any:
    call_hook = _Hook()
    hook.install(call_hook)
    # The namer cannot work once modules are being torn down.
    atexit.register(hook.set_namer, None)
    atexit.register(note_versions)
    vars(builtins)[HOOK_NAME] = call_hook
    vars(builtins)["__jouleflow_keeper__"] = _Keeper()
    return call_hook


def start(*, libraries: Iterable[str] = (), hook_loading: bool = True) -> Namer | None:
    """Make rewritten code runnable, and with `hook_loading` rewrite all that loads from now on.

    `libraries` adds to those measured. It may be called any number of times, under `jouleflow run`
    or inside a meter. It returns the process's one namer, or None if nothing is measuring.
    """
    if not hook.is_measured():
        return None
    # The state is on the hook, since a process may hold this package under two names.
    call_hook = vars(builtins).get(HOOK_NAME) or _install_hook()
    added = os.environ.get("JOULEFLOW_LIBRARIES", "").split(",")
    namer: Namer = call_hook.namer
    namer.add_libraries([*filter(None, added), *libraries])
    hook.set_namer(namer)
    if hook_loading and not call_hook.hooks_loading:
        call_hook.hooks_loading = True
        loading.install(namer)
    if os.environ.get("JOULEFLOW_PHASES") != "0" and not call_hook.finds_phases:
        call_hook.finds_phases = True
        phases.start()
    if os.environ.get("JOULEFLOW_OPS") == "1" and not call_hook.watches_ops:
        call_hook.watches_ops = True
        torch_ops.start()
    return namer
