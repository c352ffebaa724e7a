"""What the monitor costs at its defaults, and whether its memory stays flat over a million runs."""

import argparse
import resource
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from engines import judge

import jouleflow as jf

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
import models

MOST_COST, MOST_GROWTH_BYTES = 0.02, 1 << 20
MEMORY_RUNS = 1_000_000


def chain(length: int) -> tuple[jf.Graph, dict]:
    graph = jf.Graph()
    value = graph.placeholder("x", shape=())
    for _ in range(length):
        value = value + 1
    graph.output("y", value)
    return graph, {"x": np.float32(0)}


def perceptron(width: int = 64) -> tuple[jf.Graph, dict]:
    graph, random = jf.Graph(), np.random.default_rng(0)
    value = graph.placeholder("x", shape=(None, width))
    for _ in range(3):
        weights = random.standard_normal((width, width), np.float32) / 8
        value = jf.ops.sigmoid(value @ graph.constant(weights))
    graph.output("y", value)
    return graph, {"x": random.standard_normal((1, width), np.float32)}


def cases() -> list[tuple]:
    minilm = models.path("minilm"), models.feeds("minilm", length=32)
    return [
        ("MiniLM, 32 tokens", *minilm, "fp32"),
        ("The same in int8", *minilm, "int8"),
        ("Three products of side 64", *perceptron(), "fp32"),
        ("The same in int8", *perceptron(), "int8"),
        ("5,000 scalar additions", *chain(5000), "fp32"),
    ]


def cost_of(model, feeds: dict, precision: str, seconds: float) -> tuple[float, float, float]:
    """The share by which the total time grows, its standard error, and the seconds of a run.

    Totals, unlike medians, hold the rare runs that are checked. Each of several pairs of sessions
    has other addresses, which alone can move a time by a few percent.
    """
    ratios = []
    for number in range(10):
        kinds = (True, False)[:: -1 if number % 2 else 1]
        pair = {on: jf.Session(model, precision=precision, monitor=on, threads=1) for on in kinds}
        for session in pair.values():
            for _ in range(4):
                start = time.perf_counter()
                session.run(feeds)
        block = range(max(1, round(2e-3 / (time.perf_counter() - start))))
        totals, runs = dict.fromkeys(pair, 0.0), 0
        while sum(totals.values()) < seconds / 10:
            for on in kinds + kinds[::-1]:
                run, start = pair[on].run, time.thread_time()
                for _ in block:
                    run(feeds)
                totals[on] += time.thread_time() - start
            runs += 2 * len(block)
        ratios.append(totals[True] / totals[False])
    error = statistics.stdev(ratios) / len(ratios) ** 0.5
    return statistics.mean(ratios) - 1, error, totals[False] / runs


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def memory_is_flat() -> bool:
    graph, feeds = perceptron()
    session, sizes = jf.Session(graph, precision="int8", threads=1), []
    for _ in range(10):
        for _ in range(MEMORY_RUNS // 10):
            session.run(feeds)
        sizes.append(resident_bytes())
    whole, growth = session.monitor.session, sizes[-1] - sizes[0]
    line = (
        f"Over {whole.runs:,} runs in int8, memory grew by {growth:,} bytes after the first tenth"
    )
    return judge(line, growth <= MOST_GROWTH_BYTES and len(whole.error) > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=50, help="for MiniLM; a fifth for others")
    seconds, verdicts = parser.parse_args().seconds, [memory_is_flat()]
    for name, model, feeds, precision in cases():
        share = 1 if isinstance(model, Path) else 0.2
        cost, error, run_s = cost_of(model, feeds, precision, share * seconds)
        line = f"{name:<28}{1e6 * run_s:9.1f} µs a run, {cost:+.2%} ± {error:.2%} with the monitor"
        verdicts.append(judge(line, cost <= MOST_COST))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
