"""Sessions that are given their graph when they are made."""

from collections.abc import Mapping
from typing import Any

from jouleflow.compat.pycompute._nodes import Node
from jouleflow.compat.pycompute._program import Program


class Session2x:
    def __init__(self, graph: Any) -> None:
        self.graph = graph

    def run(self, operation: Node, feed_dict: Mapping[str, Any] | None = None) -> Any:
        return Program.of(operation).run(feed_dict)


class StringSession2x(Session2x):
    """Either kind of session runs text and numbers alike."""
