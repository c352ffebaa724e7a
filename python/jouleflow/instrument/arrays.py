"""Reads the shape and the size of each library's arrays, from what they already hold.

A reader goes through the library's own class, so that no override in a subclass runs. It imports
nothing, and never waits for a device. It returns None where the size cannot be known.
"""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from .passive import class_paths, definer_of, member_of, text_of

Extent = tuple[str, Sequence[int], int]  # The kind of elements, a shape, and bytes.
Reader = Callable[[Any], Extent | None]


def _attributes(value: object) -> dict[str, Any]:
    return object.__getattribute__(value, "__dict__")  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=256, typed=True)
def _element_name(dtype: Any) -> str:
    """`name` leaves out the fields of a structure, which may be data."""
    return getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")


def _unknown(value: object) -> None:
    return None


def _numpy_reader(kind: type) -> Reader:
    base = sys.modules["numpy"].ndarray
    dtype_of, shape_of, bytes_of = base.dtype.__get__, base.shape.__get__, base.nbytes.__get__
    return lambda array: (_element_name(dtype_of(array)), shape_of(array), bytes_of(array))


def _torch_reader(kind: type) -> Reader:
    torch = sys.modules["torch"]
    # Fake and distributed tensors answer even `shape` in Python, and may note that it was asked.
    if member_of(kind, "__torch_dispatch__") is not member_of(torch.Tensor, "__torch_dispatch__"):
        return _unknown
    dtype_of, shape_of, bytes_of, layout_of, is_nested = (
        member_of(torch.Tensor, name).__get__
        for name in ("dtype", "shape", "nbytes", "layout", "is_nested")
    )
    is_tracing, without_overrides = torch._C._is_tracing, torch._C.DisableTorchFunction

    def read(tensor: object) -> Extent | None:
        with without_overrides():
            if is_tracing() or layout_of(tensor) is not torch.strided or is_nested(tensor):
                return None
            return _element_name(dtype_of(tensor)), shape_of(tensor), bytes_of(tensor)

    return read


def _tensorflow_extent(shape: Any, dtype: Any) -> Extent | None:
    """Strings and ragged variants have no fixed size."""
    if None in shape or not (dtype.is_numeric or dtype.is_bool):
        return None
    return dtype.name, shape, math.prod(shape) * dtype.size


def _read_tensorflow(tensor: Any) -> Extent | None:
    # An asynchronous executor may not know the shape until the tensor is computed.
    if sys.modules["tensorflow.python.eager.context"].is_async():
        return None
    return _tensorflow_extent(tensor._shape_tuple(), tensor.dtype)


def _read_tensorflow_variable(variable: object) -> Extent | None:
    attributes = _attributes(variable)
    return _tensorflow_extent(attributes["_shape"].as_list(), attributes["_dtype"])


def _read_jax(array: Any) -> Extent:
    dtype, shape = array.aval.dtype, array.aval.shape
    return _element_name(dtype), shape, math.prod(shape) * dtype.itemsize


def _holder_reader(attribute: str) -> Reader:
    """For an object that keeps an array in an attribute."""

    def read(holder: object) -> Extent | None:
        held = object.__getattribute__(holder, attribute)
        return (reader_for(type(held)) or _unknown)(held)

    return read


def _pandas_bytes(values: Any) -> int | None:
    """An extension array from elsewhere has code of its own."""
    is_own = text_of(type(values), "__module__").partition(".")[0] in ("numpy", "pandas")
    return values.nbytes if is_own else None


def _read_pandas(table: object) -> Extent | None:
    # `memory_usage` builds a Series for each column, and takes milliseconds for a wide table.
    manager = _attributes(table)["_mgr"]
    sizes = [_pandas_bytes(block.values) for block in manager.blocks]
    kind = "DataFrame" if len(manager.shape) == 2 else "Series"
    return None if None in sizes else (kind, manager.shape[::-1], sum(filter(None, sizes)))


def _read_sparse(matrix: object) -> Extent | None:
    attributes = _attributes(matrix)
    if "data" not in attributes or "rows" in attributes:  # DOK and LIL hold Python objects.
        return None
    names = ("data", "indices", "indptr", "offsets", "row", "col")
    parts = [attributes[name] for name in names if name in attributes]
    parts += attributes.get("coords", ())
    kind = "sparse " + _element_name(attributes["data"].dtype)
    return kind, attributes["_shape"], sum(part.nbytes for part in parts)


def _bytes_reader(kind: type) -> Reader:
    length_of = bytes.__len__ if issubclass(kind, bytes) else bytearray.__len__
    return lambda data: ("bytes", [length_of(data)], length_of(data))


# By where a base class is defined. Each makes the reader for a subclass.
_READERS: dict[str, Callable[[type], Reader]] = {
    "numpy.ndarray": _numpy_reader,
    "torch.Tensor": _torch_reader,
    "tensorflow.python.framework.ops.EagerTensor": lambda _: _read_tensorflow,
    "tensorflow.python.ops.resource_variable_ops.ResourceVariable": (
        lambda _: _read_tensorflow_variable
    ),
    "jaxlib._jax.ArrayImpl": lambda _: _read_jax,
    "jaxlib.xla_extension.ArrayImpl": lambda _: _read_jax,
    "jax._src.prng.PRNGKeyArray": lambda _: _holder_reader("_base_array"),
    "jax._src.random.prng.PRNGKeyArray": lambda _: _holder_reader("_base_array"),
    "keras.src.backend.common.variables.Variable": lambda _: _holder_reader("_value"),
    "pandas.core.generic.NDFrame": lambda _: _read_pandas,
    "scipy.sparse._base._spbase": lambda _: _read_sparse,
    "builtins.bytes": _bytes_reader,
    "builtins.bytearray": _bytes_reader,
}


def reader_for(kind: type) -> Reader | None:
    """None for what is not an array."""
    paths = class_paths(kind)
    for path, make_reader in _READERS.items():
        if path in paths:
            return make_reader(kind)
    # A tracer, a symbolic tensor or another library's array has a size, though we cannot read it.
    is_array = definer_of(kind, "shape") and definer_of(kind, "__matmul__")
    return _unknown if is_array or "torch.fx.proxy.Proxy" in paths else None
