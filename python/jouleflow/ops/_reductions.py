"""Operations along axes. As in NumPy, `axis=None` means all the elements."""

from typing import Any, Protocol

import numpy as np

from jouleflow._library import Error
from jouleflow.graph import Value
from jouleflow.ops._elementwise import multiply, square
from jouleflow.ops._operands import (
    Axes,
    as_values,
    common_dtype,
    converted,
    dtype_of,
    floating,
    integers,
    node,
    operation,
    shape_of,
)
from jouleflow.ops._shapes import along, expand_dims, reshape, squeeze


class Reduction(Protocol):
    def __call__(
        self, x: Value, axis: Axes = None, *, keepdims: bool = False, name: str | None = None
    ) -> Value: ...


def _total_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype({"b": np.int64, "i": np.int64, "u": np.uint64}.get(dtype.kind, dtype))


def _reduction(op_type: str, result_dtype: Any = None) -> Reduction:
    @operation
    def apply(
        x: Value, axis: Axes = None, *, keepdims: bool = False, name: str | None = None
    ) -> Value:
        if result_dtype:
            x = converted(x, result_dtype(dtype_of(x)))
        if axis is not None and integers(axis).size == 0:
            return node("Identity", x, name=name)
        if op_type == "jouleflow.Median":
            axes = None if axis is None else integers(axis).tolist()
            return node(op_type, x, axes=axes, keepdims=keepdims, name=name)
        since = 13 if op_type == "ReduceSum" else 18
        return along(op_type, x, axis, since, keepdims=keepdims, name=name)

    return apply


sum, prod = _reduction("ReduceSum", _total_dtype), _reduction("ReduceProd", _total_dtype)
mean, median = _reduction("ReduceMean", floating), _reduction("jouleflow.Median", floating)
max, min, tensor_sum = _reduction("ReduceMax"), _reduction("ReduceMin"), sum


@operation
def average(
    x: Value,
    axis: Axes = None,
    weights: Any = None,
    *,
    keepdims: bool = False,
    name: str | None = None,
) -> Value:
    """The weights have the shape of x, or are a vector along the one axis."""
    if weights is None:
        return mean(x, axis, keepdims=keepdims, name=name)
    x, weights = as_values(floating(common_dtype(x, weights)), x, weights)
    rank = len(shape_of(x))
    if len(shape_of(weights)) != rank:
        if weights.ndim != 1 or not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
            raise Error("the weights must have the rank of x, or be a vector along one of its axes")
        weights = expand_dims(weights, [other for other in range(rank) if other != axis % rank])
    for size, own in zip(shape_of(x), shape_of(weights), strict=True):
        if isinstance(size, int) and isinstance(own, int) and own not in (1, size):
            raise Error(f"weights of shape {weights.shape} do not fit {x.shape}")
    spread = node("Expand", weights, node("Shape", x))
    total = sum(x * weights, axis, keepdims=keepdims)
    quotient = [total, sum(spread, axis, keepdims=keepdims)]
    return x.graph.node("Div", quotient, outputs=[(total.dtype, total.shape)], name=name)[0]


@operation
def mse(
    x: Any, y: Any, axis: Axes = None, *, keepdims: bool = False, name: str | None = None
) -> Value:
    """The mean of the squared differences."""
    x, y = as_values(floating(common_dtype(x, y)), x, y)
    return mean(square(x - y), axis, keepdims=keepdims, name=name)


def _position(op_type: str, x: Value, axis: int | None, keepdims: bool, name: str | None) -> Value:
    if dtype_of(x).kind == "b":
        x = converted(x, np.dtype(np.uint8))
    if axis is not None:
        return node(op_type, x, axis=integers(axis).item(), keepdims=keepdims, name=name)
    if not keepdims:
        return node(op_type, reshape(x, -1), axis=0, keepdims=0, name=name)
    return reshape(_position(op_type, x, None, False, None), [1] * len(shape_of(x)), name=name)


@operation
def argmax(
    x: Value, axis: int | None = None, *, keepdims: bool = False, name: str | None = None
) -> Value:
    return _position("ArgMax", x, axis, keepdims, name)


@operation
def argmin(
    x: Value, axis: int | None = None, *, keepdims: bool = False, name: str | None = None
) -> Value:
    return _position("ArgMin", x, axis, keepdims, name)


@operation
def argsort(x: Value, axis: int | None = -1, *, name: str | None = None) -> Value:
    if axis is None or x.ndim == 0:
        x, axis = reshape(x, -1), axis or 0
    return node("jouleflow.ArgSort", x, axis=integers(axis).item(), name=name)


def _normalized(op_type: str, x: Value, axis: int, name: str | None) -> Value:
    if x.graph.opset < 13 and axis != -1:
        raise Error(f"before opset 13, {op_type} is not supported along any axis but -1")
    return node(op_type, converted(x, floating(dtype_of(x))), axis=integers(axis).item(), name=name)


@operation
def softmax(x: Value, axis: int = -1, *, name: str | None = None) -> Value:
    return _normalized("Softmax", x, axis, name)


@operation
def log_softmax(x: Value, axis: int = -1, *, name: str | None = None) -> Value:
    return _normalized("LogSoftmax", x, axis, name)


@operation
def matmul(x: Any, y: Any, *, name: str | None = None) -> Value:
    return node("MatMul", *as_values(common_dtype(x, y), x, y), name=name)


@operation
def dot(x: Any, y: Any, *, name: str | None = None) -> Value:
    """A sum of products over the last axis of x and the last but one of y."""
    x, y = as_values(common_dtype(x, y), x, y)
    if x.ndim == 0 or y.ndim == 0:
        return multiply(x, y, name=name)
    if x.ndim == 1 or len(shape_of(y)) <= 2:
        return matmul(x, y, name=name)
    rows = expand_dims(x, range(-len(shape_of(y)), -1))
    return squeeze(matmul(rows, y), -2, name=name)
