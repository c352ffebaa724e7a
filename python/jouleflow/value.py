"""The values of a graph, whose operators add nodes to it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from jouleflow._builder import Shape, as_dtype
from jouleflow._ports import Port

if TYPE_CHECKING:
    from jouleflow.graph import Graph


def _method(function_name: str, reflected: bool = False) -> Callable[..., "Value"]:
    def method(*operands: Any, **options: Any) -> "Value":
        # The operators import this module.
        from jouleflow import ops

        function: Callable[..., Value] = getattr(ops, function_name)
        return function(*(operands[::-1] if reflected else operands), **options)

    method.__doc__ = f"See `jouleflow.ops.{function_name}`."
    return method


def _pair(function_name: str) -> tuple[Callable[..., "Value"], Callable[..., "Value"]]:
    return _method(function_name), _method(function_name, reflected=True)


def _spread(arguments: tuple[Any, ...]) -> Any:
    is_one_list = len(arguments) == 1 and not isinstance(arguments[0], int | np.integer)
    return arguments[0] if is_one_list else arguments


class Value:
    """An array that a run will compute. It is used like one of NumPy's."""

    __slots__ = ("_graph", "_number", "_port")

    # NumPy then leaves `array + value` to the value.
    __array_ufunc__ = None

    def __init__(self, graph: "Graph", number: int, port: Port) -> None:
        self._graph, self._number, self._port = graph, number, port

    @property
    def graph(self) -> "Graph":
        return self._graph

    @property
    def name(self) -> str:
        return self._port.name

    @property
    def shape(self) -> Shape | None:
        """A free dimension is its name, or None. The shape is None if even the rank is unknown."""
        return self._port.shape

    @property
    def ndim(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """`object` for strings, and None if it is unknown."""
        return None if self._port.dtype is None else as_dtype(self._port.dtype)

    __add__, __radd__ = _pair("add")
    __sub__, __rsub__ = _pair("subtract")
    __mul__, __rmul__ = _pair("multiply")
    __truediv__, __rtruediv__ = _pair("divide")
    __floordiv__, __rfloordiv__ = _pair("floor_divide")
    __mod__, __rmod__ = _pair("remainder")
    __pow__, __rpow__ = _pair("power")
    __matmul__, __rmatmul__ = _pair("matmul")
    __and__, __rand__ = _pair("bitwise_and")
    __or__, __ror__ = _pair("bitwise_or")
    __xor__, __rxor__ = _pair("bitwise_xor")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__ = _method("equal")  # type: ignore[assignment]
    __ne__ = _method("not_equal")  # type: ignore[assignment]
    __hash__ = object.__hash__
    __neg__, __pos__ = _method("negative"), _method("identity")
    __abs__, __invert__ = _method("abs"), _method("invert")
    __getitem__ = _method("index")
    astype, squeeze = _method("cast"), _method("squeeze")
    sum, prod, mean = _method("sum"), _method("prod"), _method("mean")
    max, min = _method("max"), _method("min")
    argmax, argmin = _method("argmax"), _method("argmin")

    def reshape(self, *shape: Any, name: str | None = None) -> "Value":
        return _method("reshape")(self, _spread(shape), name=name)

    def transpose(self, *axes: Any, name: str | None = None) -> "Value":
        return _method("transpose")(self, _spread(axes) if axes else None, name=name)

    @property
    def T(self) -> "Value":
        return self.transpose()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f'"{self.name}" has no elements until a session runs its graph')

    __bool__ = __iter__ = __array__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return self._graph.__getitem__, (self.name,)

    def __repr__(self) -> str:
        return f"Value({self.name!r}, dtype={self._port.dtype}, shape={self.shape})"
