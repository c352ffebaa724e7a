"""If, Loop and Scan, with Python functions that build their bodies.

Each function is called once, with values. It may use any value from around it, and returns a value
or a tuple of them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jouleflow._builder import Shape
from jouleflow._library import Error
from jouleflow.graph import Graph, Value
from jouleflow.ops._operands import BOOL, dtype_of, graph_of, operation, shape_of

_Stated = tuple[Any, Shape | None]


def _several(given: Any) -> tuple[Any, ...]:
    return given if isinstance(given, tuple) else (given,)


def _like(given: Any, values: Sequence[Value]) -> Any:
    return tuple(values) if isinstance(given, tuple) else values[0]


def _give(body: Graph, results: Sequence[Any]) -> list[Value]:
    if any(result is None for result in results):
        raise TypeError("a body must return values, not None")
    return [body.output(f"result {len(body.outputs)}", result) for result in results]


def _either(first: Value, second: Value, what: str) -> _Stated:
    """What holds of a value that may be either."""
    if first.dtype is None or second.dtype is None:
        return None, None
    if first.dtype != second.dtype:
        raise Error(f"{what} is {first.dtype} and then {second.dtype}; use astype()")
    if first.shape is None or second.shape is None or len(first.shape) != len(second.shape):
        return first.dtype, None
    sizes = zip(first.shape, second.shape, strict=True)
    return first.dtype, tuple(one if one == other else None for one, other in sizes)


def _require_single(value: Value, what: str, dtype: Any) -> None:
    has_several = any(isinstance(size, int) and size != 1 for size in value.shape or ())
    if has_several or (value.dtype is not None and value.dtype != dtype):
        raise Error(f"{what} must be one {dtype}, not {value.dtype} of shape {value.shape}")


def _take_state(body: Graph, state: Sequence[Value], keeps_sizes: bool) -> list[Value]:
    def shape(x: Value) -> Shape | None:
        return x.shape if keeps_sizes or x.shape is None else (None,) * len(x.shape)

    return [body.placeholder(f"state {i}", shape(x), dtype_of(x)) for i, x in enumerate(state)]


def _check_state(before: Sequence[Value], after: Sequence[Value]) -> list[_Stated]:
    if len(before) != len(after):
        raise Error(f"the state has {len(before)} values, but the body returns {len(after)}")
    stated = []
    for i, (old, new) in enumerate(zip(before, after, strict=True)):
        if old.shape is not None and new.shape is not None:
            sizes = zip(old.shape, new.shape, strict=False)
            differ = any(type(a) is type(b) is int and a != b for a, b in sizes)
            if differ or len(old.shape) != len(new.shape):
                raise Error(f"state {i} has shape {old.shape} and then {new.shape}")
        stated.append((old.dtype, _either(old, new, f"state {i}")[1]))
    return stated


@operation
def cond(
    condition: Value,
    if_true: Callable[[], Any],
    if_false: Callable[[], Any],
    *,
    name: str | None = None,
) -> Any:
    """The result of one of two functions. A run computes only the chosen one."""
    graph = condition.graph
    _require_single(condition, "the condition", BOOL)
    branches, results = {}, []
    for key, function in ("then_branch", if_true), ("else_branch", if_false):
        with graph.body() as branches[key]:
            returned = function()
            results.append(_give(branches[key], _several(returned)))
    if len(results[0]) != len(results[1]):
        raise Error(f"the branches return {len(results[0])} and {len(results[1])} values")
    pairs = enumerate(zip(*results, strict=True))
    stated = [_either(one, other, f"result {i}") for i, (one, other) in pairs]
    return _like(returned, graph.node("If", [condition], branches, outputs=stated, name=name))


@operation
def loop(
    step: Callable[..., Any],
    state: Any,
    *,
    count: int | Value | None = None,
    while_: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """Repeat `state = step(index, *state)`, at most `count` times and `while_(*state)` holds.

    The state is a value or a tuple. Its sizes may change from round to round, but not its ranks.
    """
    if count is None and while_ is None:
        raise TypeError("loop() needs count or while_")
    graph = graph_of((state, count))
    initial = [graph._own(x) for x in _several(state)]
    most = None if count is None else graph._own(count)
    first = graph._own(True if while_ is None else while_(*initial))
    _require_single(first, "the condition", BOOL)
    if most is not None:
        _require_single(most, "the count", np.dtype(np.int64))
    with graph.body() as body:
        index = body.placeholder("index", (), "int64")
        goes_on = body.placeholder("goes on", first.shape, "bool")
        before = _take_state(body, initial, keeps_sizes=False)
        after = [body._own(x) for x in _several(step(index, *before))]
        stated = _check_state(before, after)
        _give(body, [goes_on if while_ is None else while_(*after), *after])
    inputs = [most, first, *initial]
    return _like(state, graph.node("Loop", inputs, {"body": body}, outputs=stated, name=name))


@operation
def scan(step: Callable[..., Any], state: Any, xs: Any, *, name: str | None = None) -> Any:
    """Do `state, y = step(state, x)` for each x along the first axis, and return `state, ys`.

    Each of the state, xs and y is a value or a tuple. The state keeps its shapes.
    """
    graph = graph_of((state, xs))
    initial, scanned = ([graph._own(x) for x in _several(given)] for given in (state, xs))
    if not scanned or not all(map(shape_of, scanned)):
        raise Error("scan() needs values with at least one axis to go along")
    with graph.body() as body:
        before = _take_state(body, initial, keeps_sizes=True)
        slices = [
            body.placeholder(f"slice {i}", shape_of(x)[1:], dtype_of(x))
            for i, x in enumerate(scanned)
        ]
        after, y = step(_like(state, before), _like(xs, slices))
        stated = _check_state(before, _give(body, _several(after)))
        length = shape_of(scanned[0])[0]
        for item in _give(body, _several(y)):
            stated.append((item.dtype, None if item.shape is None else (length, *item.shape)))
    attributes = {"body": body, "num_scan_inputs": len(scanned)}
    made = graph.node("Scan", [*initial, *scanned], attributes, outputs=stated, name=name)
    return _like(state, made[: len(initial)]), _like(y, made[len(initial) :])
