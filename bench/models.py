"""Times the example models beside ONNX Runtime: fp32, batch 1, both at full optimisation.

The two take turns in short blocks, so that a change in the machine's speed hits both. A pause
after each block lets its workers stop spinning, and the first runs of a block are not timed.
Exits with 1 if a model takes more than 1.3 times ONNX Runtime's time, or its results differ.
"""

import argparse
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import jouleflow as jf

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
import models

MOST_TIME_RATIO = 1.3
MOST_RELATIVE_ERROR = 1e-4
PAUSE_SECONDS = 0.15
WARM_UP_RUNS = 2
TIMED_RUNS = 6


def cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def make_feeds(name: str, tokens: int) -> dict[str, NDArray[Any]]:
    random = np.random.default_rng(0)
    if name != "minilm":
        return {"image": random.standard_normal((1, 3, 224, 224), dtype=np.float32)}
    ids = random.integers(1000, 30000, (1, tokens))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}


def time_block(run: Callable[[], object]) -> list[float]:
    seconds = []
    for _ in range(WARM_UP_RUNS + TIMED_RUNS):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    time.sleep(PAUSE_SECONDS)
    return seconds[WARM_UP_RUNS:]


def compare(name: str, threads: int, tokens: int, blocks: int) -> bool:
    path, feeds = models.path(name), make_feeds(name, tokens)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    theirs = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    ours = jf.Session(path, threads=threads)
    (got,), (want,) = ours.run(feeds).values(), theirs.run(None, feeds)
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    time.sleep(PAUSE_SECONDS)

    our_seconds, their_seconds = [], []
    for _ in range(blocks):
        our_seconds += time_block(lambda: ours.run(feeds))
        their_seconds += time_block(lambda: theirs.run(None, feeds))
    our_ms, their_ms = (1e3 * statistics.median(s) for s in (our_seconds, their_seconds))
    passed = our_ms <= MOST_TIME_RATIO * their_ms and error <= MOST_RELATIVE_ERROR
    label = f"{name}, {tokens} tokens" if name == "minilm" else name
    print(
        f"{label:<20}{ours.isa:>9}{our_ms:>10.2f} ms{their_ms:>11.2f} ms{our_ms / their_ms:>8.2f}"
        f"{error:>10.1e}{'' if passed else '  over the limit'}",
        flush=True,
    )
    return bool(passed)


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the example models beside ONNX Runtime.")
    parser.add_argument("--model", action="append", choices=models.NAMES, help="default: all")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--blocks", type=int, default=12)
    arguments = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    print(
        f"{cpu_name()}, {arguments.threads} threads, ONNX Runtime {onnxruntime.__version__}, "
        f"medians of {arguments.blocks * TIMED_RUNS} interleaved runs"
    )
    print(
        f"{'model':<20}{'kernels':>9}{'Jouleflow':>13}{'ONNX Runtime':>14}{'ratio':>8}{'error':>10}"
    )
    results = [
        compare(name, arguments.threads, arguments.tokens, arguments.blocks)
        for name in arguments.model or models.NAMES
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
