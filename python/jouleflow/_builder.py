"""The functions of builder.h, and Python objects as their arguments."""

import ctypes
import numbers
import operator
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from jouleflow._library import Error, fallible, free_text, function, quick_function
from jouleflow._tensors import TYPE_CODES, Tensor, bfloat16_dtype, type_code

Shape = tuple[int | str | None, ...]
ShapeLike = Sequence[int | str | None]

NO_VALUE = c_size_t(-1).value
_FREE = -1
_REAL, _INTEGER, _TEXT, _TENSOR, _GRAPH, _REALS, _INTEGERS, _TEXTS = range(1, 9)


class _ValueSpec(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("rank", c_int),
        ("dims", POINTER(c_int64)),
        ("dim_names", POINTER(c_char_p)),
    )


class _Binding(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("value", c_size_t))


class BodySpec(ctypes.Structure):
    _fields_ = (("graph", c_void_p), ("bindings", POINTER(_Binding)), ("binding_count", c_size_t))


class _AttributeSpec(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int), ("items", c_void_p), ("count", c_size_t))


class _NodeSpec(ctypes.Structure):
    _fields_ = (
        ("type", c_char_p),
        ("name", c_char_p),
        ("inputs", POINTER(c_size_t)),
        ("input_count", c_size_t),
        ("attributes", POINTER(_AttributeSpec)),
        ("attribute_count", c_size_t),
        ("output_count", c_size_t),
        ("outputs", POINTER(_ValueSpec)),
    )


_Handles, _Sizes = POINTER(c_void_p), POINTER(c_size_t)

create = fallible("jf_graph_create", _Handles)
create_at = fallible("jf_graph_create_at", c_int64, _Handles)
copy = fallible("jf_graph_copy", c_void_p, _Handles)
free = function("jf_graph_free", None, c_void_p)
load = fallible("jf_graph_load_onnx", c_char_p, _Handles)
decode = fallible("jf_graph_decode_onnx", c_char_p, c_size_t, _Handles)
save = fallible("jf_graph_save_onnx", c_void_p, c_char_p)
_encode = fallible("jf_graph_encode_onnx", c_void_p, _Handles, _Sizes)
format_dot = fallible("jf_graph_format_dot", c_void_p, c_void_p)
opset = quick_function("jf_graph_opset", c_int64, c_void_p)
add_placeholder = fallible(
    "jf_graph_add_placeholder", c_void_p, c_char_p, POINTER(_ValueSpec), _Sizes
)
add_constant = fallible("jf_graph_add_constant", c_void_p, c_char_p, c_void_p, _Sizes)
add_variable = fallible("jf_graph_add_variable", c_void_p, c_char_p, c_void_p, _Sizes)
add_output = fallible("jf_graph_add_output", c_void_p, c_char_p, c_size_t)
describe = fallible("jf_graph_describe", c_void_p, c_size_t, _Handles)
find_value = quick_function("jf_graph_find_value", c_size_t, c_void_p, c_char_p)
value_count = quick_function("jf_graph_value_count", c_size_t, c_void_p)
truncate = quick_function("jf_graph_truncate", None, c_void_p, c_size_t)
include = fallible(
    "jf_graph_include", c_void_p, c_void_p, c_char_p, POINTER(_Binding), c_size_t, _Sizes
)
_add_node = fallible("jf_graph_add_node", c_void_p, POINTER(_NodeSpec), _Sizes)


def c_name(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    if "\0" in name or any("\ud800" <= letter <= "\udfff" for letter in name):
        raise Error(f"the name {name!r} has a null character or is not valid Unicode")
    return name.encode()


def as_dtype(given: Any) -> np.dtype[Any]:
    """Every kind of string is `object`, as in a session's outputs."""
    if isinstance(given, str) and given in ("string", "bfloat16"):
        return np.dtype(object) if given == "string" else bfloat16_dtype()
    dtype: np.dtype[Any] = np.dtype(given)
    return np.dtype(object) if type_code(dtype) == TYPE_CODES["string"] else dtype.newbyteorder("=")


def int64(number: Any) -> int:
    if not -(2**63) <= (value := operator.index(number)) < 2**63:
        raise Error(f"{value} does not fit in 64 bits")
    return value


def value_spec(dtype: Any, shape: ShapeLike | None) -> _ValueSpec:
    code = 0 if dtype is None else type_code(as_dtype(dtype))
    if shape is None:
        return _ValueSpec(code, _FREE)
    if isinstance(shape, str | numbers.Integral):
        shape = (shape,)
    dims = [_FREE if dim is None or isinstance(dim, str) else int64(dim) for dim in shape]
    names = [c_name(dim) if isinstance(dim, str) else None for dim in shape]
    rank = len(dims)
    return _ValueSpec(code, rank, (c_int64 * rank)(*dims), (c_char_p * rank)(*names))


def bindings(numbers: Mapping[str, int]) -> tuple[Any, int]:
    items = [_Binding(c_name(name), number) for name, number in numbers.items()]
    return (_Binding * len(items))(*items), len(items)


def _attribute(name: str, value: Any, kept: list[object]) -> _AttributeSpec:
    """What the result points to is added to `kept`."""
    is_list = isinstance(value, list | tuple | range)
    items = list(value) if is_list else [value]
    memory: Any
    if isinstance(value, BodySpec):
        return _AttributeSpec(c_name(name), _GRAPH, ctypes.addressof(value), 1)
    if isinstance(value, np.ndarray):
        kept.append(tensor := Tensor.wrap(value, f'attribute "{name}"'))
        return _AttributeSpec(c_name(name), _TENSOR, tensor.handle, 1)
    if all(isinstance(item, numbers.Integral | np.bool_) for item in items):
        kind = _INTEGERS if is_list else _INTEGER
        memory = (c_int64 * len(items))(*(int64(int(item)) for item in items))
    elif all(isinstance(item, numbers.Real) for item in items):
        kind, memory = _REALS if is_list else _REAL, (c_float * len(items))(*items)
    elif all(isinstance(item, str | bytes) for item in items):
        texts = [item.encode() if isinstance(item, str) else item for item in items]
        buffers = [(ctypes.c_char * len(text)).from_buffer_copy(text) for text in texts]
        fields = [field for one in buffers for field in (ctypes.addressof(one), len(one))]
        kept += [buffers, memory := (c_size_t * len(fields))(*fields)]
        if not is_list:
            return _AttributeSpec(c_name(name), _TEXT, *fields)
        kind = _TEXTS
    else:
        raise Error(f'attribute "{name}": this {type(value).__name__} is not supported')
    kept.append(memory)
    return _AttributeSpec(c_name(name), kind, ctypes.addressof(memory), len(items))


def add_node(
    graph: c_void_p,
    op_type: str,
    name: str | None,
    inputs: Sequence[int],
    attributes: Mapping[str, Any],
    output_count: int,
    stated: Sequence[_ValueSpec],
) -> list[int]:
    kept: list[object] = []
    specs = [_attribute(key, one, kept) for key, one in attributes.items() if one is not None]
    node = _NodeSpec(
        c_name(op_type),
        None if name is None else c_name(name),
        (c_size_t * len(inputs))(*inputs),
        len(inputs),
        (_AttributeSpec * len(specs))(*specs),
        len(specs),
        output_count,
        (_ValueSpec * len(stated))(*stated) if stated else None,
    )
    outputs = (c_size_t * output_count)()
    _add_node(graph, node, outputs)
    return list(outputs)


def encoded(graph: c_void_p) -> bytes:
    data, size = c_void_p(), c_size_t()
    try:
        _encode(graph, data, size)
        return ctypes.string_at(data, size.value)
    finally:
        free_text(data)
