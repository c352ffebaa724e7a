"""Bringing operands into one graph, and to one dtype by NumPy's rules."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from jouleflow._builder import Shape, as_dtype
from jouleflow._library import Error
from jouleflow._tensors import as_array, type_code
from jouleflow.graph import Graph, Value

Axes = int | Sequence[int] | None
DType = np.dtype[Any]
BOOL: DType = np.dtype(bool)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_RANK_OF_KIND = {"b": 0, "u": 1, "i": 1, "f": 2}


def graph_of(operands: Iterable[Any]) -> Graph:
    for operand in operands:
        for item in operand if isinstance(operand, list | tuple) else (operand,):
            if isinstance(item, Value):
                return item.graph
    raise TypeError("no operand is a value of a graph; make one with graph.constant()")


def operation(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """The function adds all of its nodes or none."""

    @functools.wraps(function)
    def whole(*operands: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with graph_of((*operands, *options.values()))._changing():
            return function(*operands, **options)

    return whole


def node(op_type: str, *inputs: Any, name: str | None = None, **attributes: Any) -> Value:
    return graph_of(inputs).node(op_type, inputs, attributes, name=name)[0]


def dtype_of(value: Value) -> DType:
    if (dtype := value.dtype) is None:
        raise Error(f'the dtype of "{value.name}" is unknown; state it, or use astype()')
    return dtype


def shape_of(value: Value) -> Shape:
    if value.shape is None:
        raise Error(f'the rank of "{value.name}" is unknown; give it a shape')
    return value.shape


def kind_of(dtype: DType) -> str:
    return "f" if dtype.kind == "V" else dtype.kind


def integers(items: Any) -> Any:
    """ONNX takes axes and shapes as lists of int64."""
    array = np.atleast_1d(items)
    if array.size and (array.dtype.kind not in "iu" or array.ndim > 1):
        raise TypeError(f"integers are needed, not {items!r}")
    return array.astype(np.int64)


def converted(value: Value, dtype: DType) -> Value:
    if value.dtype is not None and value.dtype == dtype:
        return value
    return node("Cast", value, to=type_code(dtype))


def _promoted(dtypes: Sequence[DType]) -> DType:
    if all(dtype == dtypes[0] for dtype in dtypes):
        return dtypes[0]
    if any(dtype.kind == "O" for dtype in dtypes):
        raise Error("strings and numbers cannot be mixed")
    return np.result_type(*(np.float32 if dtype.kind == "V" else dtype for dtype in dtypes))


def _natural_dtype(operand: Any) -> DType:
    if isinstance(operand, Value):
        return dtype_of(operand)
    if operand is None:
        raise TypeError("None is not an operand")
    try:
        return np.dtype(np.int64) if type(operand) is int else as_dtype(as_array(operand).dtype)
    except ValueError as error:
        raise Error(f"an operand is not an array: {error}") from None


def common_dtype(*operands: Any) -> DType:
    """Python's numbers and lists take the others' dtype, unless they are of a higher kind."""
    firm: list[DType] = []
    yielding: list[DType] = []
    for operand in operands:
        yields = type(operand) in (bool, int, float, list, tuple)
        (yielding if yields else firm).append(_natural_dtype(operand))
    dtype = _promoted(firm or yielding)
    for other in yielding:
        ranks = _RANK_OF_KIND.get(kind_of(other)), _RANK_OF_KIND.get(kind_of(dtype))
        if ranks[0] is None or ranks[1] is None or ranks[0] > ranks[1]:
            dtype = _promoted([dtype, other])
    return dtype


def as_values(dtype: DType, *operands: Any, graph: Graph | None = None) -> list[Value]:
    graph = graph or graph_of(operands)
    return [
        converted(graph._own(x), dtype) if isinstance(x, Value) else graph.constant(x, dtype)
        for x in operands
    ]


def floating(dtype: DType) -> DType:
    """What NumPy's means and quotients are in."""
    return np.dtype(np.float64) if dtype.kind in "biu" else dtype
