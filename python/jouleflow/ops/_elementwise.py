"""Operations on each element, with broadcasting."""

from typing import Any, Protocol

import numpy as np

from jouleflow._builder import as_dtype
from jouleflow._library import Error
from jouleflow._tensors import type_code
from jouleflow.graph import Value
from jouleflow.ops._operands import (
    BOOL,
    as_values,
    common_dtype,
    converted,
    dtype_of,
    floating,
    graph_of,
    node,
    operation,
)


class Unary(Protocol):
    def __call__(self, x: Value, *, name: str | None = None) -> Value: ...


class Binary(Protocol):
    def __call__(self, x: Any, y: Any, *, name: str | None = None) -> Value: ...


def _unary(op_type: str, needs_floats: bool = True, identity_for: str = "") -> Unary:
    @operation
    def apply(x: Value, *, name: str | None = None) -> Value:
        if x.dtype is not None and x.dtype.kind in identity_for:
            return node("Identity", x, name=name)
        if needs_floats and x.dtype is not None and x.dtype.kind in "biu":
            x = converted(x, np.result_type(x.dtype, np.float16))
        return node(op_type, x, name=name)

    return apply


def _binary(op_type: str, for_bools: str | None = None) -> Binary:
    @operation
    def apply(x: Any, y: Any, *, name: str | None = None) -> Value:
        dtype = common_dtype(x, y)
        if dtype == BOOL and not for_bools:
            raise Error(f"{op_type} is not supported for bool; use astype()")
        chosen = for_bools if for_bools and dtype == BOOL else op_type
        return node(chosen, *as_values(dtype, x, y), name=name)

    return apply


def _ordering(op_type: str) -> Binary:
    @operation
    def apply(x: Any, y: Any, *, name: str | None = None) -> Value:
        dtype = common_dtype(x, y)
        operands = as_values(np.dtype(np.int32) if dtype == BOOL else dtype, x, y)
        return node(op_type, *operands, name=name)

    return apply


def _logical(op_type: str) -> Binary:
    @operation
    def apply(x: Any, y: Any, *, name: str | None = None) -> Value:
        return node(op_type, *as_values(BOOL, x, y), name=name)

    return apply


add, subtract, multiply = _binary("Add", "Or"), _binary("Sub"), _binary("Mul", "And")
difference, power = subtract, _binary("Pow")
maximum, minimum = _binary("Max", "Or"), _binary("Min", "And")
bitwise_and, bitwise_or = _binary("BitwiseAnd", "And"), _binary("BitwiseOr", "Or")
bitwise_xor, equal = _binary("BitwiseXor", "Xor"), _binary("Equal", "Equal")
less, less_equal = _ordering("Less"), _ordering("LessOrEqual")
greater, greater_equal = _ordering("Greater"), _ordering("GreaterOrEqual")
logical_and, logical_or, logical_xor = _logical("And"), _logical("Or"), _logical("Xor")

identity, relu = _unary("Identity", False), _unary("Relu", False, identity_for="bu")
abs = _unary("Abs", False, identity_for="bu")
floor, ceil = _unary("Floor", identity_for="biu"), _unary("Ceil", identity_for="biu")
exp, log, sqrt, erf = _unary("Exp"), _unary("Log"), _unary("Sqrt"), _unary("Erf")
sin, cos, tanh, isnan = _unary("Sin"), _unary("Cos"), _unary("Tanh"), _unary("IsNaN")
sigmoid, gelu, softplus = _unary("Sigmoid"), _unary("Gelu"), _unary("Softplus")


@operation
def cast(x: Value, dtype: Any, *, name: str | None = None) -> Value:
    """Convert the elements. This also makes known the dtype of a value that had none."""
    to, outputs = type_code(as_dtype(dtype)), [(dtype, x.shape)]
    return x.graph.node("Cast", [x], {"to": to}, outputs=outputs, name=name)[0]


@operation
def negative(x: Value, *, name: str | None = None) -> Value:
    if x.dtype is not None and x.dtype.kind in "bu":
        return subtract(False, x, name=name)
    return node("Neg", x, name=name)


@operation
def square(x: Value, *, name: str | None = None) -> Value:
    return multiply(x, x, name=name)


@operation
def divide(x: Any, y: Any, *, name: str | None = None) -> Value:
    """True division: integers give float64."""
    return node("Div", *as_values(floating(common_dtype(x, y)), x, y), name=name)


@operation
def remainder(x: Any, y: Any, *, name: str | None = None) -> Value:
    """It has the sign of y."""
    x, y = as_values(dtype := common_dtype(x, y), x, y)
    if dtype.kind in "iu":
        return node("Mod", x, y, name=name)
    rest = node("Mod", x, y, fmod=1)
    return where((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest, name=name)


@operation
def floor_divide(x: Any, y: Any, *, name: str | None = None) -> Value:
    x, y = as_values(dtype := common_dtype(x, y), x, y)
    if dtype.kind in "iu":
        quotient = node("Div", x, y)
        rounded_up = (quotient * y != x) & ((x < 0) ^ (y < 0)) & (y != 0)
        return subtract(quotient, rounded_up, name=name)
    # As in Python, this agrees with the remainder even where x / y rounds to a whole number.
    rest = node("Mod", x, y, fmod=1)
    quotient = (x - rest) / y - ((rest != 0) & ((rest < 0) ^ (y < 0)))
    whole = floor(quotient)
    return where(y == 0, x / y, whole + (quotient - whole > 0.5), name=name)


@operation
def not_equal(x: Any, y: Any, *, name: str | None = None) -> Value:
    return node("Not", equal(x, y), name=name)


@operation
def logical_not(x: Value, *, name: str | None = None) -> Value:
    return node("Not", converted(x, BOOL), name=name)


@operation
def invert(x: Value, *, name: str | None = None) -> Value:
    return node("Not" if dtype_of(x) == BOOL else "BitwiseNot", x, name=name)


@operation
def where(condition: Any, x: Any, y: Any, *, name: str | None = None) -> Value:
    graph = graph_of((condition, x, y))
    choices = as_values(common_dtype(x, y), x, y, graph=graph)
    return node("Where", *as_values(BOOL, condition, graph=graph), *choices, name=name)


@operation
def clip(x: Value, low: Any = None, high: Any = None, *, name: str | None = None) -> Value:
    raised = x if low is None else maximum(x, low)
    return identity(raised, name=name) if high is None else minimum(raised, high, name=name)
