"""Replicas of a graph, each on its own feed."""

from collections.abc import Iterable, Mapping
from typing import Any

from jouleflow.compat.pycompute import error
from jouleflow.compat.pycompute._nodes import Node
from jouleflow.compat.pycompute._program import Program


class MasterSession:
    def __init__(self, graph: Any, n_workers: int = 1, pooled: bool = False) -> None:
        if n_workers < 1:
            raise error.Exception(f"n_workers is {n_workers}, but must be a positive count")
        self.graph, self.n_workers, self.pooled = graph, n_workers, pooled
        self._work: tuple[Program, list[Mapping[str, Any]]] | None = None

    def setup(self, operation: Node, feeds: Iterable[Mapping[str, Any]]) -> None:
        self._work = Program.of(operation), list(feeds)

    def run(self) -> dict[str, Any] | list[dict[str, Any]]:
        """{"worker0": result, ...}, or if it is pooled, [{"Worker0": result}, ...]."""
        if self._work is None:
            raise error.Exception("setup() must come before run()")
        program, feeds = self._work
        results = enumerate(program.map(feeds, self.n_workers))
        if self.pooled:
            return [{f"Worker{index}": result} for index, result in results]
        return {f"worker{index}": result for index, result in results}
