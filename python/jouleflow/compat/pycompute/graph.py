"""Graphs of numbers, and their sources."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jouleflow.compat.pycompute import error
from jouleflow.compat.pycompute._nodes import Computed, Node

__all__ = ["Graph", "Operation", "Variable", "constant", "placeholder"]


class Graph:
    _current: ClassVar["Graph"]

    def __init__(self) -> None:
        self.constants: list[constant] = []
        self.variables: list[Variable] = []
        self.operations: list[Operation] = []
        self.placeholders: list[placeholder] = []
        self.name_registry: dict[str, Any] = {}

    def create_graph(self) -> None:
        """Have new nodes join this graph."""
        Graph._current = self

    def get_constants(self) -> dict[str, Any]:
        return {node.name: node.input_value for node in self.constants}

    def get_placeholders(self) -> dict[str, Any]:
        return {node.name: node.value for node in self.placeholders}

    def get_operations(self) -> dict[str, "Operation"]:
        return {node.name: node for node in self.operations}


Graph().create_graph()


class _Stored(Node):
    def __init__(self, value: Any, name: str, dtype: Any) -> None:
        self.input_value: NDArray[Any] = np.array(value, dtype)
        shape, registry = self.input_value.shape, Graph._current.name_registry
        super().__init__(name, registry, dtype=dtype, shape=shape, type=type(self))

    def get_value(self) -> NDArray[Any]:
        return self.input_value

    def _source_value(self, feeds: Any) -> Any:
        return self.input_value


class Variable(_Stored):
    """Its `input_value` may be changed or replaced between runs."""

    def __init__(self, value: Any, name: str, dtype: Any = "float32") -> None:
        super().__init__(value, name, dtype)
        Graph._current.variables.append(self)


class constant(_Stored):
    def __init__(self, value: Any, name: str, dtype: Any = "float32") -> None:
        super().__init__(value, name, dtype)
        # Sessions keep copies, which a change in place would not reach.
        self.input_value.flags.writeable = False
        Graph._current.constants.append(self)


class placeholder(Node):
    def __init__(self, shape: Sequence[int | None], name: str, dtype: Any = "float32") -> None:
        registry = Graph._current.name_registry
        super().__init__(name, registry, dtype=dtype, shape=shape, type=type(self))
        self.shape, self.dtype = shape, dtype
        self.value: Any = None
        Graph._current.placeholders.append(self)

    def feed_value(self, value: Any) -> None:
        self.value = self._source_value({self.name: value})

    def get_value(self) -> Any:
        return self.value

    def _source_value(self, feeds: Mapping[str, Any]) -> Any:
        if self.name not in feeds:
            raise error.Exception(f'the placeholder "{self.name}" is not fed')
        try:
            array = np.array(feeds[self.name], self.dtype)
        except (OverflowError, TypeError, ValueError) as fault:
            raise error.Exception(f'the placeholder "{self.name}": {fault}') from None
        if array.shape != self.shape and (
            array.ndim != len(self.shape)
            or any(
                size not in (None, own) for size, own in zip(self.shape, array.shape, strict=True)
            )
        ):
            raise error.Exception(
                f'the placeholder "{self.name}" takes shape {self.shape}, not {array.shape}'
            )
        return array


class Operation(Computed):
    """A subclass that defines `compute` is an operation of your own."""

    def __init__(self, inputs: Sequence[Any], name: str) -> None:
        graph = Graph._current
        self._connect(inputs, lambda value: constant(value, f"tensor:{len(graph.constants)}"))
        super().__init__(name, graph.name_registry, type=type(self), level=0)
        graph.operations.append(self)
