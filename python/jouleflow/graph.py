"""Building graphs."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np

from jouleflow import _builder
from jouleflow._builder import ShapeLike, as_dtype, c_name
from jouleflow._custom import Operator
from jouleflow._files import c_path
from jouleflow._library import Error, text_from
from jouleflow._ports import Port, input_ports, output_ports, read_port
from jouleflow._tensors import Tensor, as_array
from jouleflow.value import Value

__all__ = ["Graph", "Value"]


def _array(elements: Any, dtype: Any, role: str) -> Any:
    try:
        if dtype is None:
            return as_array(elements)
        return np.asarray(elements, as_dtype(dtype))
    except (OverflowError, TypeError, ValueError) as error:
        raise Error(f"{role}: {error}") from None


def _restored(data: bytes, functions: dict[str, Operator]) -> "Graph":
    graph = Graph.from_bytes(data)
    graph._functions = functions
    return graph


class Graph:
    """A dataflow graph, which can go on growing after sessions are made from it.

        graph = jf.Graph()
        x = graph.placeholder("x", shape=(None, 5))
        graph.output("y", jf.ops.sigmoid(x @ graph.constant(weights)))

    Each node is checked when it is added. If that fails, the graph stays as it was.
    """

    def __init__(self, *, opset: int | None = None) -> None:
        if opset is None:
            self._open(_builder.create)
        else:
            self._open(_builder.create_at, _builder.int64(opset))

    def _open(self, make: Callable[..., None], *arguments: Any) -> "Graph":
        self._handle, self._lock = c_void_p(), threading.RLock()
        self._functions: dict[str, Operator] = {}
        self._outer: Graph | None = None
        self._inner: Graph | None = None
        self._bindings: dict[str, Value] = {}
        make(*arguments, self._handle)
        weakref.finalize(self, _builder.free, self._handle).atexit = False
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Graph":
        """Read an ONNX file."""
        return cls.__new__(cls)._open(_builder.load, c_path(path))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Graph":
        """Read an ONNX model that has no external data."""
        data = bytes(memoryview(data))
        return cls.__new__(cls)._open(_builder.decode, data, len(data))

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """All that is added inside is taken back if it ends with an exception."""
        with self._lock:
            count = _builder.value_count(self._handle)
            try:
                yield
            except BaseException:
                _builder.truncate(self._handle, count)
                raise

    def _value(self, number: int) -> Value:
        port = c_void_p()
        _builder.describe(self._handle, number, port)
        return Value(self, number, read_port(port.value or 0))

    def _add(self, add: Callable[..., None], name: bytes | None, source: Any) -> Value:
        number = c_size_t()
        with self._changing():
            add(self._handle, name, source, number)
            return self._value(number.value)

    def _own(self, given: Any) -> Value:
        """The operand as a value of the graph that nodes now go to."""
        with self._lock:
            if not isinstance(given, Value):
                return self.constant(given)
            return self._innermost()._reach(given)

    def _innermost(self) -> "Graph":
        return self if self._inner is None else self._inner._innermost()

    def _reach(self, value: Value) -> Value:
        """A body gets a placeholder for each value that it uses from around it."""
        if value.graph is self:
            return value
        if self._outer is None:
            raise Error(f'"{value.name}" belongs to another graph')
        outer = self._outer._reach(value)
        name = f"{outer.name}^{outer._number}"
        if outer.dtype is None:
            raise Error(f'the dtype of "{value.name}" is unknown; use astype() before the body')
        if name not in self:
            self._bindings[name] = outer
            return self.placeholder(name, outer.shape, outer.dtype)
        return self[name]

    @contextlib.contextmanager
    def body(self) -> Iterator["Graph"]:
        """A graph for an attribute of If, Loop or Scan. Within the block, all new nodes go to it.

        It may use the values of this graph. Its placeholders and outputs count in their order.
        """
        with self._lock:
            outer = self._innermost()
            body = Graph(opset=outer.opset)
            body._outer, body._functions, outer._inner = outer, outer._functions, body
            try:
                yield body
            finally:
                outer._inner = None

    def _body_spec(self, body: "Graph") -> _builder.BodySpec:
        bound = {name: self._reach(x)._number for name, x in body._bindings.items() if name in body}
        self._take_functions(body)
        return _builder.BodySpec(body._handle, *_builder.bindings(bound))

    def _take_functions(self, other: "Graph") -> None:
        for op_type, function in other._functions.items():
            if self._functions.get(op_type, function) is not function:
                raise Error(f'both graphs have a function "{op_type}"; give one another op_type')
        self._functions.update(other._functions)

    def include(
        self,
        model: "Graph | str | os.PathLike[str]",
        inputs: Mapping[str, Any],
        *,
        name: str = "model",
    ) -> tuple[Value, ...]:
        """Add the nodes of another graph or of an ONNX file, and return its outputs.

        `inputs` has a value or an array for each of its inputs. Its nodes are named "NAME/...".
        """
        if not isinstance(model, Graph):
            model = Graph.load(model)
        with self._lock:
            graph = self._innermost()
            model = model.copy() if model is graph else model
            with graph._changing(), model._lock:
                given = _builder.bindings({key: graph._own(x)._number for key, x in inputs.items()})
                made = (c_size_t * len(model.outputs))()
                _builder.include(graph._handle, model._handle, c_name(name), *given, made)
                graph._take_functions(model)
                return tuple(map(graph._value, made))

    def placeholder(
        self, name: str, shape: ShapeLike | None = None, dtype: Any = "float32"
    ) -> Value:
        """An input. A free dimension is None or a name. With no shape, the rank is free too."""
        return self._add(_builder.add_placeholder, c_name(name), _builder.value_spec(dtype, shape))

    def constant(self, elements: Any, dtype: Any = None, *, name: str | None = None) -> Value:
        """A copy of an array."""
        tensor = Tensor.wrap(_array(elements, dtype, "constant"), "constant")
        given_name = None if name is None else c_name(name)
        with self._lock:
            return self._innermost()._add(_builder.add_constant, given_name, tensor.handle)

    def variable(self, name: str, initial: Any, dtype: Any = None) -> Value:
        """A value that `Session.assign` can replace with another of its dtype and shape."""
        given_name, role = c_name(name), f'variable "{name}"'
        tensor = Tensor.wrap(_array(initial, dtype, role), role)
        return self._add(_builder.add_variable, given_name, tensor.handle)

    def output(self, name: str, value: Any) -> Value:
        """Have runs return the value under this name."""
        with self._changing():
            own = self._reach(value if isinstance(value, Value) else self.constant(value))
            _builder.add_output(self._handle, c_name(name), own._number)
            return own

    def node(
        self,
        op_type: str,
        inputs: list[Any] | tuple[Any, ...] = (),
        attributes: Mapping[str, Any] | None = None,
        *,
        outputs: int | Sequence[tuple[Any, ShapeLike | None]] = 1,
        name: str | None = None,
    ) -> tuple[Value, ...]:
        """Add any operator, with no conversion of types, and return its outputs.

        An input is a value, an array, or None if it is left out. `outputs` is their number, or a
        (dtype, shape) for each, where None stands for what is not known. An attribute may be a
        graph, such as one from `body`.
        """
        stated = [] if isinstance(outputs, int) else [_builder.value_spec(*one) for one in outputs]
        count = outputs if isinstance(outputs, int) else len(stated)
        if count < 1:
            raise Error("a node needs at least one output")
        if not isinstance(inputs, list | tuple):
            raise TypeError("a node takes a list of inputs")
        with self._changing():
            if self._inner is not None:
                return self._inner.node(op_type, inputs, attributes, outputs=outputs, name=name)
            given = {
                key: self._body_spec(one) if isinstance(one, Graph) else one
                for key, one in (attributes or {}).items()
            }
            numbers = [_builder.NO_VALUE if x is None else self._own(x)._number for x in inputs]
            made = _builder.add_node(self._handle, op_type, name, numbers, given, count, stated)
            return tuple(map(self._value, made))

    def __getitem__(self, name: str) -> Value:
        """The value or the output of this name."""
        with self._lock:
            number = _builder.find_value(self._handle, c_name(name))
            if number == _builder.NO_VALUE:
                raise KeyError(name)
            return self._value(number)

    def __contains__(self, name: str) -> bool:
        with self._lock:
            return bool(_builder.find_value(self._handle, c_name(name)) != _builder.NO_VALUE)

    @property
    def inputs(self) -> tuple[Port, ...]:
        with self._lock:
            return input_ports(self._handle)

    @property
    def outputs(self) -> tuple[Port, ...]:
        with self._lock:
            return output_ports(self._handle)

    @property
    def opset(self) -> int:
        """The version of ONNX's operators that its nodes follow."""
        return int(_builder.opset(self._innermost()._handle))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an ONNX file. An earlier one is replaced whole or not at all."""
        with self._lock:
            _builder.save(self._handle, c_path(path))

    def to_bytes(self) -> bytes:
        """The content of an ONNX file."""
        with self._lock:
            return _builder.encoded(self._handle)

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        with self._lock:
            return text_from(_builder.format_dot, self._handle)

    def copy(self) -> "Graph":
        """A graph that shares this one's weights, but grows apart from it."""
        with self._lock:
            twin = Graph.__new__(Graph)._open(_builder.copy, self._handle)
            twin._functions = dict(self._functions)
            return twin

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.to_bytes(), dict(self._functions))

    def _for_session(self) -> tuple[c_void_p, Mapping[str, Operator]]:
        handle = c_void_p()
        with self._lock:
            if not self.outputs:
                raise Error("the graph has no outputs")
            _builder.copy(self._handle, handle)
            return handle, dict(self._functions)
