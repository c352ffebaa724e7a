"""Operations from the last to the first."""

from typing import Any

from jouleflow.compat.pycompute._nodes import Computed, Node


class DFS:
    def __init__(self, operation: Node) -> None:
        self.operation = operation

    def depth_traversal(self) -> list[Node]:
        """Each operation before its inputs, once for every path to it. Sets their `level`."""
        visited: list[Node] = []
        stack: list[tuple[Any, int]] = [(self.operation, 0)]
        while stack:
            node, level = stack.pop()
            node.level = level
            visited.append(node)
            stack += [(x, level + 1) for x in node.inputs[::-1] if isinstance(x, Computed)]
        return visited
