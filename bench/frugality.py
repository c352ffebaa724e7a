"""What a model costs besides its running time, beside ONNX Runtime with its default settings.

Each figure comes from fresh processes, which the two take in turns. Exits with 1 on a missed limit.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import engines
from engines import judge, median_ratio

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
import models

RIVALS = ("Jouleflow", "ONNX Runtime")
REQUESTS, REQUESTS_PER_SECOND, MOST_CPU_RATIO, MOST_START_RATIO = 20, 10, 0.5, 1.0
STARTS = {"minilm": {}, "resnet18": {}, "resnet50": {}, "vit": {}, "distilgpt2": {"length": 16}}


def memory_mb(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure_start(engine: str, name: str, threads: int) -> dict[str, float]:
    """Neither figure counts importing the engine. The file is in the page cache."""
    open_model, path = engines.LOADERS[engine](), models.path(name)
    feeds, before_mb = models.feeds(name, **STARTS[name]), memory_mb("VmRSS")
    start = time.perf_counter()
    run = open_model(path, threads)
    run(feeds)
    first_ms = 1e3 * (time.perf_counter() - start)
    run(feeds)
    return {"load to first result, ms": first_ms, "peak memory, MB": memory_mb("VmHWM") - before_mb}


def measure_requests(engine: str, name: str, threads: int) -> dict[str, float]:
    run, feeds = engines.LOADERS[engine]()(models.path(name), threads), models.feeds(name)
    for _ in range(3):
        run(feeds)
    time.sleep(0.5)
    start, cpu_start = time.perf_counter(), time.process_time()
    for number in range(1, REQUESTS + 1):
        run(feeds)
        time.sleep(max(start + number / REQUESTS_PER_SECOND - time.perf_counter(), 0))
    return {"CPU for a request, ms": 1e3 * (time.process_time() - cpu_start) / REQUESTS}


MEASURES = {"start": measure_start, "requests": measure_requests}


def compare(measure: str, name: str, limit: float, arguments) -> bool:
    models.path(name)
    trials: dict[str, list[dict[str, float]]] = {engine: [] for engine in RIVALS}
    for _ in range(arguments.rounds):
        for engine in RIVALS:
            command = [sys.executable, __file__, f"--threads={arguments.threads}", "--one"]
            output = subprocess.check_output([*command, measure, engine, name])
            trials[engine].append(json.loads(output))
    passed = True
    for figure in trials[RIVALS[0]][0]:
        ours, theirs = ([trial[figure] for trial in trials[engine]] for engine in RIVALS)
        ratio, medians = median_ratio(ours, theirs), map(statistics.median, (ours, theirs))
        line = f"{name + ', ' + figure:<38}" + "".join(f"{median:13.1f}" for median in medians)
        passed &= judge(f"{line}{ratio:7.2f}{limit:7.2f}", ratio <= limit)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description="CPU time, start-up and memory, beside a peer.")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        measure, engine, name = arguments.one
        print(json.dumps(MEASURES[measure](engine, name, arguments.threads)))
        return 0
    print(f"\n{engines.describe_machine()}; {REQUESTS_PER_SECOND} requests a second")
    print(f"{'':<38}{RIVALS[0]:>13}{RIVALS[1]:>13}{'ratio':>7}{'limit':>7}")
    results = [compare("requests", "minilm", MOST_CPU_RATIO, arguments)]
    results += [compare("start", name, MOST_START_RATIO, arguments) for name in STARTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
