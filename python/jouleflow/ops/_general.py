"""Any ONNX operator, and Python functions as operators."""

import re
from collections.abc import Callable
from typing import Any

from jouleflow._builder import ShapeLike, as_dtype, value_count
from jouleflow._library import Error
from jouleflow._tensors import as_array
from jouleflow.graph import Value
from jouleflow.ops._operands import graph_of, node, operation

_Stated = tuple[Any, ShapeLike | None]


@operation
def onnx(op_type: str, /, *inputs: Any, name: str | None = None, **attributes: Any) -> Value:
    """Add an operator that has one output. For more, or to state them, see `Graph.node`."""
    return node(op_type, *inputs, name=name, **attributes)


def _as_stated(result: Any, dtype: Any, shape: ShapeLike | None) -> Any:
    array = as_array(result)
    if shape is not None:
        wanted = [size if isinstance(size, int) else None for size in shape]
        sizes = zip(wanted, array.shape, strict=False)
        if len(wanted) != array.ndim or any(size not in (None, own) for size, own in sizes):
            raise ValueError(f"it gave shape {array.shape}, but {tuple(shape)} was stated")
    return array if dtype is None else array.astype(dtype, casting="same_kind", copy=False)


class _HeldToItsWord:
    """Later nodes were checked against what was stated, so the results must agree with it."""

    def __init__(self, function: Callable[..., Any], outputs: list[_Stated]) -> None:
        self._function, self._outputs = function, outputs

    def __call__(self, *arrays: Any) -> Any:
        results = self._function(*arrays)
        if len(self._outputs) == 1:
            return _as_stated(results, *self._outputs[0])
        if not isinstance(results, tuple | list) or len(results) != len(self._outputs):
            raise ValueError(f"it must give a tuple of {len(self._outputs)} results")
        return [_as_stated(x, *stated) for x, stated in zip(results, self._outputs, strict=True)]


@operation
def custom(
    function: Callable[..., Any],
    *inputs: Any,
    dtype: Any = None,
    shape: ShapeLike | None = None,
    outputs: list[_Stated] | None = None,
    name: str | None = None,
    op_type: str | None = None,
) -> Any:
    """Add a node that calls the function with an array for each input, and return its value.

    State the `dtype` and `shape` for later nodes to be checked. With `outputs`, a (dtype, shape)
    for each of several results, this returns a tuple. `op_type` is the node's type in a saved file.
    """
    if not callable(function):
        raise TypeError(f"custom() takes a function first, not {type(function).__name__}")
    graph = graph_of(inputs)
    if op_type is None:
        stem = re.sub(r"[^A-Za-z0-9_]", "", getattr(function, "__name__", "")) or "function"
        op_type = f"python.{stem}_{value_count(graph._handle)}"
        while op_type in graph._functions:
            op_type += "_"
    stated = [
        (None if one is None else as_dtype(one), sizes)
        for one, sizes in ([(dtype, shape)] if outputs is None else outputs)
    ]
    held = _HeldToItsWord(function, stated)
    if op_type in graph._functions or "." not in op_type:
        raise Error(f'the type "{op_type}" must be new, and have a domain, as in "my.Scale"')
    values = graph.node(op_type, inputs, outputs=stated, name=name)
    graph._functions[op_type] = held
    return values[0] if outputs is None else values
