"""`--ops`: spans for PyTorch's modules and operators. The C hook makes them; this sets it up."""

import atexit
import itertools
import os
import re
import sys
import weakref
from types import FunctionType, ModuleType
from typing import Any

from . import compilers, traits
from .native import hook
from .passive import attribute_of, class_paths, member_of, text_of

# at::RecordFunctionCallback and its scopes, as python/hook/torch_operators.c lays them out.
_OBSERVER_FIELDS = (
    "private: StartCallback start_; EndCallback end_; double sampling_prob_ = 1.0;"
    " std::array<bool, static_cast<size_t>(RecordScope::NUM_SCOPES)> scopes_ = {};"
    " bool needs_inputs_ = false; bool needs_outputs_ = false; bool needs_ids_ = false; };"
)
_OBSERVER_SCOPES = r"RecordScope : uint8_t \{ FUNCTION = 0, BACKWARD_FUNCTION, (\w+, ){8}NUM_SCOPES"


def _watch_operators(torch_folder: str) -> str | None:
    """Returns what is in the way, if anything."""
    path = os.path.join(torch_folder, "include", "ATen", "record_function.h")
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            header = " ".join(re.sub(r"//.*", "", file.read()).split())
    except OSError as error:
        return f"{path} cannot be read to check its interface ({error.strerror})"
    if _OBSERVER_FIELDS not in header or not re.search(_OBSERVER_SCOPES, header):
        return "this version's observer interface is not one that Jouleflow knows"
    return hook.watch_operators(os.fsencode(os.path.join(torch_folder, "lib", "libtorch_cpu.so")))


def _watch_torch() -> bool:
    """False until PyTorch has been loaded far enough."""
    home = sys.modules.get("torch.nn.modules.module")
    module_class = vars(home).get("Module") if isinstance(home, ModuleType) else None
    if module_class is None:
        return False
    calls = [member_of(module_class, name) for name in ("__call__", "_call_impl")]
    if all(type(call) is FunctionType for call in calls):
        hook.watch_modules(*calls)
    else:
        hook.warn("--ops cannot show PyTorch's modules: this version calls them in an unknown way.")
    if obstacle := _watch_operators(os.path.dirname(sys.modules["torch"].__file__ or "")):
        hook.warn(f"--ops cannot show PyTorch's operators: {obstacle}.")
    return True


class _ImportWatcher:
    """Finds no module, but is asked about each. It stays, since the list is being walked then."""

    is_done = False

    def find_spec(self, *ignored: object) -> None:
        self.is_done = self.is_done or _watch_torch()


def _warn_of_other_frameworks() -> None:
    """A process with no framework at all may only be the launcher of one that has PyTorch."""
    if "torch" not in sys.modules and {"tensorflow", "jax", "onnxruntime"} & sys.modules.keys():
        hook.warn(
            "--ops shows only PyTorch's modules and operators, and the job never imported it."
        )


def start() -> None:
    """Watch PyTorch from now on, or from when it is imported."""
    if not _watch_torch():
        sys.meta_path.insert(0, _ImportWatcher())
        atexit.register(_warn_of_other_frameworks)


def _is_compiled(module: object) -> bool:
    forward = attribute_of(module, "forward")
    return (
        "torch.jit._script.ScriptModule" in class_paths(type(module))
        or compilers.compiled_module_name(module) is not None
        or compilers.compiler_of(attribute_of(forward, "__func__") or forward) == "torch.compile"
    )


class ModuleNames:
    """Names a module by its path in the outermost module that has been called, as `Net.head.0`.

    Nothing is stored on a module, which would be saved and copied with it.
    """

    def __init__(self) -> None:
        # By id, since a module need not be hashable. The reference removes its entry.
        self._paths: dict[int, tuple[weakref.ref[Any], str]] = {}
        self._root_ids: dict[str, int] = {}

    def answer(self, module: object) -> traits.Answer:
        class_name = text_of(type(module), "__name__")
        if id(module) not in self._paths:
            self._add_root(module, compilers.compiled_module_name(module) or class_name)
        path = self._paths[id(module)][1]
        return traits.answer(path, traits.COMPILED * _is_compiled(module), class_name)

    def _add_root(self, module: object, class_name: str) -> None:
        """Models of one class that are alive together are numbered, in the order of first use."""
        names = (class_name if n == 1 else f"{class_name}#{n}" for n in itertools.count(1))
        name = next(name for name in names if self._path_of(self._root_ids.get(name, 0)) != name)
        self._root_ids[name] = id(module)
        self._assign(module, name)
        if compilers.is_compiled_module_class(type(module)):
            return
        renamed = False
        pending, seen = [(module, name, "")], {id(module)}
        for parent, path, old_root in pending:
            for key, child in list((attribute_of(parent, "_modules") or {}).items()):
                if child is None or id(child) in seen:
                    continue
                seen.add(id(child))
                # A part that was first called alone joins its model. One of another model stays.
                old = self._path_of(id(child))
                root = old if self._root_ids.get(old) == id(child) else old_root
                if not old or old.partition(".")[0] == root:
                    renamed |= bool(old)
                    self._assign(child, f"{path}.{key}")
                    pending.append((child, f"{path}.{key}", root))
        if renamed:
            hook.forget_names()

    def _path_of(self, module_id: int) -> str:
        return self._paths.get(module_id, (None, ""))[1]

    def _assign(self, module: object, path: str) -> None:
        key, paths = id(module), self._paths
        paths[key] = (weakref.ref(module, lambda _: paths.pop(key, None)), path)
