"""What the nodes of numbers and of text have in common."""

from collections.abc import Callable, Sequence
from typing import Any

# The engine ran the node, but gave out only later results.
NOT_KEPT: Any = object()


class Node:
    inputs: Sequence["Node"] = ()
    _program: Any = None

    def __init__(self, name: str, registry: dict[str, Any], **metadata: Any) -> None:
        self.name = name
        self._output: Any = []
        self.parents: list[Node] = []
        self._metadata = registry[name] = metadata

    @property
    def output(self) -> Any:
        """Its value in the last run."""
        if self._output is NOT_KEPT:
            for node in postorder(self, lambda one: one._output is NOT_KEPT):
                node._output = node.compute(*(one._output for one in node.inputs))
        return self._output

    @output.setter
    def output(self, value: Any) -> None:
        self._output = value

    def compute(self, *inputs: Any) -> Any:
        """An operation's result, from its inputs' values. A subclass defines it."""

    def _source_value(self, feeds: Any) -> Any:
        raise NotImplementedError

    def get_metadata(self) -> dict[str, Any]:
        return self._metadata

    def get_parents(self) -> list["Node"]:
        return self.parents


class Computed(Node):
    def _connect(self, inputs: Sequence[Any], as_node: Callable[[Any], Node]) -> None:
        self.inputs = [one if isinstance(one, Node) else as_node(one) for one in inputs]
        for one in self.inputs:
            one.parents.append(self)

    def get_inputs(self) -> Sequence[Node]:
        return self.inputs


def postorder(last: Node, wanted: Callable[[Node], bool] = lambda _: True) -> list[Node]:
    """Each node that the last one needs, once, and after its inputs."""
    order, seen, stack = [], {last}, [(last, iter(last.inputs))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen and wanted(node):
                seen.add(node)
                stack.append((node, iter(node.inputs)))
                break
        else:
            order.append(stack.pop()[0])
    return order
