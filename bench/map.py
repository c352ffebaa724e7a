"""MiniLM under `mpirun jouleflow map`, on one and on two ranks of one thread each.

Exits with 1 unless the whole command is 1.8 times as fast on two, with the same bytes. Two
separate maps of half the items each show the most that the machine allows.
"""

import argparse
import filecmp
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
import models

LEAST_SPEED_UP, TRIAL_ITEMS = 1.8, 64
JOULEFLOW = Path(sys.executable).with_name("jouleflow")
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def write_inputs(folder: Path, items: int) -> list[str]:
    options = []
    for name, array in models.feeds("minilm", batch=items).items():
        np.save(folder / f"{name}.npy", array)
        options += ["--input", f"{name}={folder / name}.npy"]
    return options


def time_map(ranks: int, inputs: list[str], folder: Path) -> tuple[float, float]:
    """The seconds of the whole command, and those from its first chunk on."""
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
    job = [str(JOULEFLOW), "map", str(models.path("minilm")), *inputs, "--threads", "1"]
    command = [*launcher, *job, "--save-outputs", str(folder / f"out{ranks}")]
    start = time.perf_counter()
    result = subprocess.run(command, env=os.environ | AS_ROOT, capture_output=True, text=True)
    whole_s = time.perf_counter() - start
    steady = re.search(r"items in ([\d.]+) s", result.stdout)
    if result.returncode or not steady:
        sys.exit(result.stderr)
    return whole_s, float(steady[1])


def time_separate_maps(inputs: list[str], folder: Path) -> tuple[float, float]:
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda name: time_map(1, inputs, folder / name), "ab"))
    whole_s, steady_s = np.mean(both, axis=0)
    return whole_s, steady_s


def main() -> int:
    parser = argparse.ArgumentParser(description="Time MiniLM on one and on two MPI ranks.")
    parser.add_argument("--seconds", type=float, default=20, help="of a run on one rank")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    times: dict[int, list[tuple[float, float]]] = {1: [], 2: []}
    apart = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _, trial_s = time_map(1, write_inputs(folder, TRIAL_ITEMS), folder)
        items = max(2, round(TRIAL_ITEMS * arguments.seconds / trial_s))
        inputs = write_inputs(folder, items)
        for name in ("half", "a", "b"):
            (folder / name).mkdir()
        half = write_inputs(folder / "half", items // 2)
        for turn in range(arguments.rounds):
            for ranks in (2, 1) if turn % 2 else (1, 2):
                times[ranks].append(time_map(ranks, inputs, folder))
            apart.append(time_separate_maps(half, folder))
        is_same = all(
            filecmp.cmp(output, folder / "out2" / output.name, shallow=False)
            for output in (folder / "out1").iterdir()
        )

    print(f"MiniLM, {items} sentences of 128 tokens; medians of {arguments.rounds} rounds")
    print("Ranks  Whole command, s  Steady items/s")
    for ranks, runs in times.items():
        whole_s, steady_s = map(statistics.median, zip(*runs, strict=True))
        print(f"{ranks:5}  {whole_s:16.2f}  {items / steady_s:14.1f}")
    whole, steady = (np.array(times[1]) / np.array(times[2])).T
    ceiling = (np.array(times[1]) / np.array(apart))[:, 1]
    speed_ups = {"whole command": whole, "steady rate": steady, "two separate maps": ceiling}
    for name, ratios in speed_ups.items():
        print(f"Speed-up, {name}: {np.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    print("The outputs are the same." if is_same else "The outputs differ.")
    return 0 if is_same and np.median(whole) >= LEAST_SPEED_UP else 1


if __name__ == "__main__":
    sys.exit(main())
