"""Operations on numbers."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from jouleflow import Value, ops
from jouleflow.compat.pycompute._program import Kernel
from jouleflow.compat.pycompute.graph import Operation


class _Unary(Kernel):
    def __init__(self, tensor_x: Any, name: str) -> None:
        super().__init__([tensor_x], name)


class _Binary(Kernel):
    def __init__(self, tensor_x: Any, tensor_y: Any, name: str) -> None:
        super().__init__([tensor_x, tensor_y], name)


class add(_Binary):
    _build = staticmethod(ops.add)


class difference(_Binary):
    _build = staticmethod(ops.difference)


class matmul(_Binary):
    _build = staticmethod(ops.matmul)


class dot(_Binary):
    _build = staticmethod(ops.dot)


class log(_Unary):
    _build = staticmethod(ops.log)


class mean(_Unary):
    _build = staticmethod(ops.mean)


class average(_Unary):
    _build = staticmethod(ops.average)


class median(_Unary):
    _build = staticmethod(ops.median)


class argmin(_Unary):
    _build = staticmethod(ops.argmin)


class argmax(_Unary):
    _build = staticmethod(ops.argmax)


class argsort(_Unary):
    _build = staticmethod(ops.argsort)


class tensor_sum(_Unary):
    """The sums along axis 1."""

    _build = staticmethod(partial(ops.sum, axis=1))


class sigmoid(Kernel):
    _build = staticmethod(ops.sigmoid)

    def __init__(self, val_y: Any, name: str) -> None:
        super().__init__([val_y], name)


class relu(Kernel):
    _build = staticmethod(ops.relu)

    def __init__(self, x: Any, name: str) -> None:
        super().__init__([x], name)


def _half_squared_error(x: Value, y: Value, name: str | None) -> Value:
    return ops.divide(ops.square(x - y).sum(), 2, name=name)


class mse(Kernel):
    """Half the sum of the squared differences."""

    _build = staticmethod(_half_squared_error)

    def __init__(self, tensor_x: Any, val_y: Any, name: str) -> None:
        super().__init__([tensor_x, val_y], name)


class custom_op(Operation):
    """The function gets the keywords as such if it takes them, or else as a last argument."""

    def __init__(self, op_func: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(args, name)
        self.op_func, self.kwargs, self._takes_dict = op_func, kwargs, False
        try:
            inspect.signature(op_func).bind(*args, **kwargs)
        except TypeError:
            self._takes_dict = True
        except ValueError:
            pass  # Functions that are written in C may have no signature.

    def compute(self, *inputs: Any) -> Any:
        if self._takes_dict:
            return self.op_func(*inputs, self.kwargs)
        return self.op_func(*inputs, **self.kwargs)
