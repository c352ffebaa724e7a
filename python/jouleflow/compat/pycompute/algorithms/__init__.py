"""Orders in which to visit a graph."""

from jouleflow.compat.pycompute.algorithms.dfs import DFS
from jouleflow.compat.pycompute.algorithms.postorder import Postorder

__all__ = ["DFS", "Postorder"]
