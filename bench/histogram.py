"""A word histogram of a log file, beside `collections.Counter`; and its memory on a far larger one.

Exits with 1 if it is not 8 times as fast, or takes over 300 MB beyond its result.
"""

import argparse
import collections
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import jouleflow as jf

LEAST_SPEED_UP, MOST_EXTRA_MB = 8, 300
MODEL = """<ir_version: 10, opset_import: ["": 20, "jouleflow": 1]>
    g (string path) => (string[?] words, int64[?] counts) {
        words, counts = jouleflow.FileHistogram(path)
    }"""


def write_log(path: Path, megabytes: int) -> None:
    """Lines of a web server, whose users and items follow Zipf's law."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            users, items = rng.zipf(1.3, (2, 20_000)) % 100_000
            seconds, sizes = rng.integers(86_400, size=20_000), rng.integers(5000, size=20_000)
            file.writelines(
                f"2026-03-01 {s // 3600:02}:{s // 60 % 60:02}:{s % 60:02} INFO user{user} GET "
                f"/api/v1/items/{item} status 200 sent {size} bytes\n"
                for s, user, item, size in zip(
                    *map(np.ndarray.tolist, (seconds, users, items, sizes)), strict=True
                )
            )


def count_in_python(path: Path) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    with path.open() as file:
        while lines := file.readlines(1 << 20):
            counts.update("".join(lines).split())
    return counts


def count_here(model: Path, path: Path) -> dict[str, np.ndarray]:
    return jf.Session(model).run({"path": path})


def extra_megabytes(model: Path, path: Path) -> float:
    """Runs in a process of its own. The result's own memory is not taken off."""
    before_kb = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1024
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    count_here(model, path)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return (int(status["VmHWM"].split()[0]) - before_kb) * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description="Time a word histogram of a log file.")
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, log, large = (Path(folder, name) for name in ("model.onnx", "log", "large"))
        onnx.save(onnx.parser.parse_model(MODEL), model)
        write_log(log, arguments.megabytes)
        ours_s, theirs_s = [], []
        for _ in range(arguments.rounds):
            start = time.perf_counter()
            found = count_here(model, log)
            middle = time.perf_counter()
            wanted = count_in_python(log)
            ours_s.append(middle - start)
            theirs_s.append(time.perf_counter() - middle)
        if dict(zip(found["words"], found["counts"].tolist(), strict=True)) != wanted:
            sys.exit("The counts differ.")
        with large.open("wb") as file:
            file.writelines([log.read_bytes()] * 10)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            extra_mb = pool.apply(extra_megabytes, (model, large))
    ours, theirs = statistics.median(ours_s), statistics.median(theirs_s)
    print(f"{arguments.megabytes} MB, {wanted.total():,} words, {len(wanted):,} distinct")
    print(f"Jouleflow {ours:.2f} s, Counter {theirs:.2f} s: {theirs / ours:.1f} times as fast")
    print(f"Ten copies of it in one file: {extra_mb:.0f} MB more memory, the result included")
    return 0 if theirs / ours >= LEAST_SPEED_UP and extra_mb <= MOST_EXTRA_MB else 1


if __name__ == "__main__":
    sys.exit(main())
