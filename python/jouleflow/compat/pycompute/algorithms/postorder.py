"""Nodes in an order in which they can run."""

from jouleflow.compat.pycompute._nodes import Node, postorder


class Postorder:
    def __init__(self, operation: Node) -> None:
        self.operation = operation

    def run(self, string_op: bool = False) -> list[Node]:
        return postorder(self.operation)
