"""Graphs of text, and their sources."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar

from jouleflow.compat.pycompute._nodes import Computed, Node

__all__ = ["File", "Graph", "Operation", "array", "string"]


class Graph:
    _current: ClassVar["Graph"]

    def __init__(self) -> None:
        self.files: list[File] = []
        self.strings: list[string] = []
        self.arrays: list[array] = []
        self.operations: list[Operation] = []
        self.name_registry: dict[str, Any] = {}

    def create_graph(self) -> None:
        """Have new nodes of text join this graph."""
        Graph._current = self

    def get_files(self) -> dict[str, Any]:
        return {node.name: node.value for node in self.files}

    def get_strings(self) -> dict[str, Any]:
        return {node.name: node.value for node in self.strings}

    def get_arrays(self) -> dict[str, Any]:
        return {node.name: node.value for node in self.arrays}

    def get_operations(self) -> dict[str, "Operation"]:
        return {node.name: node for node in self.operations}


Graph().create_graph()


class _Source(Node):
    def __init__(self, value: Any, name: str, kind: list[Any], **metadata: Any) -> None:
        super().__init__(name, Graph._current.name_registry, **metadata, size=len(value))
        self.value = value
        kind.append(self)

    def get_value(self) -> Any:
        return self.value

    def _source_value(self, feeds: Any) -> Any:
        return self.value


class File(_Source):
    """The text that the file has now, or its lines."""

    def __init__(self, value: str | os.PathLike[str], name: str, read_lines: bool = False) -> None:
        with open(value, encoding="utf-8-sig") as file:
            text = file.readlines() if read_lines else file.read()
        super().__init__(text, name, Graph._current.files, file=value)


class string(_Source):
    def __init__(self, value: str, name: str) -> None:
        super().__init__(value, name, Graph._current.strings)


class array(_Source):
    def __init__(self, value: Sequence[str], name: str) -> None:
        super().__init__(value, name, Graph._current.arrays)


def _as_source(value: Any) -> Node:
    if isinstance(value, str | os.PathLike):
        return string(os.fspath(value), f"string{len(Graph._current.strings)}")
    return array(value, f"array{len(Graph._current.arrays)}")


class Operation(Computed):
    """A subclass that defines `compute` is an operation of your own."""

    def __init__(self, inputs: Sequence[Any] = (), name: str = "") -> None:
        self._connect(inputs, _as_source)
        super().__init__(name, Graph._current.name_registry)
        Graph._current.operations.append(self)
