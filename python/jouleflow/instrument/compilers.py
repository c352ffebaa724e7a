"""Recognises what a library has made of one of the user's functions or modules."""

from types import CodeType, FunctionType
from typing import Any

from .passive import attribute_of, class_paths, text_of

# By the module of the wrapper. The wrapped code does not run as Python, so all of it is one call.
_COMPILERS = {
    "torch._dynamo": "torch.compile",
    "torch.jit": "torch.jit.script",
    "tensorflow.python.eager": "tensorflow.function",
    "jaxlib": "jax.jit",
    "jax._src.pjit": "jax.jit",
    "jax._src.pmap": "jax.pmap",
}

# Modules whose wrappers do work of their own, such as a backward pass.
_TRANSFORMS = ("jax._src.api", "torch._functorch.apis", "torch._functorch.eager_transforms")
_JAX_TRACEBACK_FILTER = "jax._src.traceback_util"


def maker_of(function: object) -> str:
    """The module whose code runs first. A wrapper's `__module__` is that of what it wraps."""
    if type(function) is not FunctionType:
        return text_of(type(function), "__module__")
    return str(function.__globals__.get("__name__"))


def _inside_jax_filter(function: Any) -> Any:
    if type(function) is FunctionType and maker_of(function) == _JAX_TRACEBACK_FILTER:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        return cells["fun"].cell_contents if "fun" in cells else function
    return function


def compiler_of(function: object) -> str | None:
    """Such as `torch.compile`, for a function that it has returned."""
    maker = maker_of(_inside_jax_filter(function))
    # `functools.wraps` copies the mark of `torch.compiler.disable`, but not its code.
    if attribute_of(function, "_torchdynamo_disable") is True and (
        text_of(attribute_of(function, "__code__"), "co_name") != "compile_wrapper"
    ):
        return None
    return next((shown for at, shown in _COMPILERS.items() if maker.startswith(at)), None)


class Transforms:
    """Knows the functions that `jax.grad`, `torch.vmap` and their like return."""

    def __init__(self) -> None:
        self._makers: dict[CodeType, object] = {}

    def find(self, function: object) -> object:
        """The transform that returned this function, or None."""
        inner = _inside_jax_filter(function)
        if maker_of(inner) not in _TRANSFORMS or type(inner) is not FunctionType:
            return None
        if inner.__code__ not in self._makers:
            namespace = dict(inner.__globals__)
            found = (
                key for key, outer in namespace.items() if self._defines(inner.__code__, outer)
            )
            key = next(found, "")
            # `vmap` may leave its work to `_vmap`.
            self._makers[inner.__code__] = namespace.get(key.lstrip("_"), namespace.get(key))
        return self._makers[inner.__code__]

    @staticmethod
    def _defines(code: CodeType, outer: object) -> bool:
        outer = _inside_jax_filter(outer)
        return type(outer) is FunctionType and any(
            constant is code for constant in outer.__code__.co_consts
        )


def is_compiled_module_class(kind: type) -> bool:
    return "torch._dynamo.eval_frame.OptimizedModule" in class_paths(kind)


def compiled_module_name(module: object) -> str | None:
    """For what `torch.compile` returns for a module."""
    if not is_compiled_module_class(type(module)):
        return None
    original = (attribute_of(module, "_modules") or {}).get("_orig_mod")
    compiler = compiler_of(attribute_of(module, "_forward") or attribute_of(module, "forward"))
    return compiler and f"{compiler}({text_of(type(original), '__name__')})"
