"""A visit that runs the nodes."""

from collections.abc import Mapping
from typing import Any

from jouleflow.compat.pycompute._nodes import Node
from jouleflow.compat.pycompute._program import Program


class Postorder2x:
    def __init__(
        self, operation: Node, feed_dict: Mapping[str, Any] | None, is_string: bool = False
    ) -> None:
        self.operation, self.feed_dict, self.is_string = operation, feed_dict, is_string

    def run(self) -> Any:
        return Program.of(self.operation).run(self.feed_dict)
