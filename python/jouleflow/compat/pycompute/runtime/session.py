"""One run at a time."""

from collections.abc import Mapping
from typing import Any

from jouleflow.compat.pycompute._nodes import Node
from jouleflow.compat.pycompute._program import Program


class SequentialSession:
    """The operation alone decides what runs, so the graph and the sequence are not used."""

    def run(self, graph: Any, operation: Node, feed_dict: Mapping[str, Any] | None = None) -> Any:
        return Program.of(operation).run(feed_dict)

    def execute_graph(
        self, sequence: Any, operation: Node, feed_dict: Mapping[str, Any] | None = None
    ) -> Any:
        return self.run(None, operation, feed_dict)
