"""Operations that move elements."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from jouleflow._library import Error
from jouleflow.graph import Value
from jouleflow.ops._operands import (
    Axes,
    as_values,
    common_dtype,
    integers,
    node,
    operation,
    shape_of,
)

_END = 2**63 - 1


def along(op_type: str, x: Value, axes: Axes, since: int, **options: Any) -> Value:
    """Add an operator whose axes are an input from this opset on, and an attribute before it."""
    if axes is None:
        return node(op_type, x, **options)
    if x.graph.opset >= since:
        return node(op_type, x, integers(axes), **options)
    return node(op_type, x, axes=integers(axes).tolist(), **options)


@operation
def reshape(x: Value, shape: Any, *, name: str | None = None) -> Value:
    """One size may be -1, for whatever is left."""
    if isinstance(shape, Value):
        return node("Reshape", x, shape, name=name)
    sizes = integers(shape)
    if (sizes < -1).any() or (sizes == -1).sum() > 1:
        raise Error(f"in the shape {sizes.tolist()}, only one size may be negative, and only -1")
    return node("Reshape", x, sizes, allowzero=1 if 0 in sizes else None, name=name)


@operation
def transpose(x: Value, axes: Sequence[int] | None = None, *, name: str | None = None) -> Value:
    if axes is None:
        return node("Transpose", x, name=name)
    order = [axis + len(axes) if axis < 0 else axis for axis in integers(axes).tolist()]
    return node("Transpose", x, perm=order, name=name)


@operation
def squeeze(x: Value, axis: Axes = None, *, name: str | None = None) -> Value:
    if axis is not None and integers(axis).size == 0:
        return node("Identity", x, name=name)
    return along("Squeeze", x, axis, 13, name=name)


@operation
def expand_dims(x: Value, axis: int | Sequence[int], *, name: str | None = None) -> Value:
    return along("Unsqueeze", x, axis, 13, name=name)


@operation
def concatenate(arrays: Sequence[Any], axis: int = 0, *, name: str | None = None) -> Value:
    return node("Concat", *as_values(common_dtype(*arrays), *arrays), axis=axis, name=name)


@operation
def stack(arrays: Sequence[Any], axis: int = 0, *, name: str | None = None) -> Value:
    values = as_values(common_dtype(*arrays), *arrays)
    return concatenate([expand_dims(x, axis) for x in values], axis, name=name)


@operation
def take(x: Value, indices: Any, axis: int | None = None, *, name: str | None = None) -> Value:
    if axis is None:
        x, axis = reshape(x, -1), 0
    if not isinstance(indices, Value):
        indices = integers(np.ravel(indices)).reshape(np.shape(indices))
        size = x.shape[axis] if x.shape and -len(x.shape) <= axis < len(x.shape) else None
        if isinstance(size, int) and (wrong := indices[(indices < -size) | (indices >= size)]).size:
            raise Error(f'index {wrong[0]} is outside an axis of "{x.name}" that has size {size}')
    return node("Gather", x, indices, axis=axis, name=name)


def _bound(given: Any, otherwise: int) -> int:
    return otherwise if given is None else max(-_END, min(operator.index(given), _END))


def _sliced(x: Value, axis: int, part: slice) -> Value:
    start, stop, step = part.start, part.stop, _bound(part.step, 1)
    if step == 0:
        raise Error("a slice's step may not be 0")
    # Going backwards, ONNX and NumPy clamp a start differently. Going forwards they agree.
    if step < 0:
        x = node("Slice", x, *map(integers, (-1, -_END, axis, -1)))
        start, stop = (None if end is None else -1 - _bound(end, 0) for end in (start, stop))
    if start is None and stop is None and abs(step) == 1:
        return x
    bounds = _bound(start, 0), _bound(stop, _END), axis, abs(step)
    return node("Slice", x, *map(integers, bounds))


def _indexed(x: Value, axis: int, key: Any) -> Value:
    if key is None:
        return expand_dims(x, axis)
    if isinstance(key, slice):
        return _sliced(x, axis, key)
    return take(x, _bound(key, 0), axis)


@operation
def index(x: Value, key: Any, *, name: str | None = None) -> Value:
    """`x[key]`, with integers, slices, None and `...`."""
    keys = key if isinstance(key, tuple) else (key,)
    for one in keys:
        is_basic = one is None or one is ... or isinstance(one, int | np.integer | slice)
        if not is_basic or isinstance(one, bool):
            raise Error(f"indexing with {type(one).__name__} is not supported; see ops.take")
    gaps = [place for place, one in enumerate(keys) if one is ...]
    if len(gaps) > 1:
        raise Error("an index may have only one ellipsis")
    used = sum(one is not None and one is not ... for one in keys)
    if x.shape is not None and used > len(shape_of(x)):
        raise Error(f'"{x.name}" has {x.ndim} axes, but {used} are indexed')
    gap = gaps[0] if gaps else len(keys)
    # Axes after an ellipsis count from the end, so the rank need not be known.
    for side, axis, direction in ((keys[:gap], 0, 1), (keys[:gap:-1], -1, -1)):
        for one in side:
            x = _indexed(x, axis, one)
            axis += direction * (one is None or isinstance(one, slice))
    return x if name is None else node("Identity", x, name=name)
