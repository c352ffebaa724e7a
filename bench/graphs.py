"""The cost of a trivial node, and of replicas of a small matrix product, beside bzCompute.

Exits with 1 if a node takes over 50 ns, or if the replicas are not 8 times as fast. The limit is
for small products, where a session's own cost shows. Those of bzCompute's example, 100 x 100, are
also timed; there the arithmetic is most of our time, so the ratio depends on the number of cores.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import pyCompute

import jouleflow as jf
from jouleflow.compat import pycompute as compat

MOST_NODE_NS, LEAST_SPEED_UP, REPLICAS = 50, 8, 100


def median_seconds(runs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """They take turns. Each is timed straight after a run of its own, which warms the caches."""
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            run()
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def time_nodes(count: int, rounds: int) -> float:
    """A chain of additions of two inputs, so nothing folds; and fusion is off."""
    graph = jf.Graph()
    ours, step = graph.placeholder("x", ()), graph.placeholder("step", ())
    theirs, their_step = pyCompute.placeholder((), "x"), pyCompute.placeholder((), "step")
    for index in range(count):
        ours, theirs = ours + step, pyCompute.add(theirs, their_step, f"add{index}")
    graph.output("y", ours)
    session, peer = jf.Session(graph, fusion=False, monitor=False), pyCompute.SequentialSession()
    feeds = {"x": np.float32(0), "step": np.float32(1)}
    sys.setrecursionlimit(count + 1000)  # bzCompute walks its graphs by recursion.
    runs = {
        "Jouleflow": lambda: session.run(feeds)["y"],
        "bzCompute": lambda: peer.run(pyCompute.default_graph, theirs, feeds),
    }
    if any(run() != count for run in runs.values()):
        sys.exit("A chain gave the wrong sum.")
    node_ns = {name: s * 1e9 / count for name, s in median_seconds(runs, rounds).items()}
    print(f"A chain of {count:,} scalar additions, the call from Python included")
    for name, nanoseconds in node_ns.items():
        print(f"  {name:34} {nanoseconds:8.1f} ns a node")
    return node_ns["Jouleflow"]


def by_master(package, size: int, feeds: list[dict[str, np.ndarray]]) -> Callable[[], list]:
    """bzCompute needs a setup for every run. Only when pooled does it wait for the results."""
    x, y = (package.placeholder((size, size), name) for name in "xy")
    product = package.matmul(x, y, "product")

    def run() -> list:
        master = package.MasterSession(package.default_graph, len(feeds), pooled=True)
        master.setup(product, feeds)
        return master.run()

    return run


def time_replicas(size: int, rounds: int) -> float:
    pairs = np.random.default_rng(0).random((REPLICAS, 2, size, size), np.float32)
    feeds = [{"x": x, "y": y} for x, y in pairs]
    graph = jf.Graph()
    graph.output("z", graph.placeholder("x", (size, size)) @ graph.placeholder("y", (size, size)))
    session = jf.Session(graph)
    runs = {
        "Session.map": lambda: session.map(feeds),
        "compat.pycompute's MasterSession": by_master(compat, size, feeds),
        "bzCompute's MasterSession": by_master(pyCompute, size, feeds),
    }
    for run in runs.values():
        products = [product for result in run() for product in result.values()]
        np.testing.assert_allclose(products, pairs[:, 0] @ pairs[:, 1], rtol=1e-4)
    seconds = median_seconds(runs, rounds)
    speed_ups = {name: seconds["bzCompute's MasterSession"] / s for name, s in seconds.items()}
    print(f"{REPLICAS} products of {size} x {size}, from feeds to results; setup() is included")
    for name, speed_up in speed_ups.items():
        print(f"  {name:34} {seconds[name] * 1e3:8.2f} ms, {speed_up:4.1f} times as fast")
    return speed_ups["Session.map"]


def main() -> int:
    parser = argparse.ArgumentParser(description="Time trivial nodes and replicas.")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument(
        "--size", type=int, default=32, help="of the matrices that the limit is for"
    )
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    node_ns = time_nodes(arguments.nodes, arguments.rounds)
    speed_up = time_replicas(arguments.size, arguments.rounds)
    time_replicas(100, arguments.rounds)
    return 0 if node_ns <= MOST_NODE_NS and speed_up >= LEAST_SPEED_UP else 1


if __name__ == "__main__":
    sys.exit(main())
