"""Scores the attribution on simulated traces, which go through `jouleflow import csv`.

Misplaced energy is the sum over names of |ours - true| net joules, over the true total. Beside it
stands the same score for reading the sensor at both ends of each call. Exits with 1 if a scenario
misses one of its limits.
"""

import argparse
import csv
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simulate

import jouleflow as jf

LEAST_COVERAGE = 0.9

# docs/trust/method.md explains why the method fails on these. They are shown, and not judged.
KNOWN_FAILURES = {"gpu-hidden-tail", "async-untraced"}

# The most misplaced energy, and the widest median half-width, as shares.
LIMITS = {
    "long": (0.01, 0.05),
    "train-step": (0.01, 0.05),
    "throttled": (0.01, 0.05),
    "threads": (0.01, 0.05),
    "gpu": (0.015, 0.05),
    "gpu-averaged": (0.015, 0.05),
    "async": (0.015, 0.05),
    "operators": (0.03, 0.15),
}


@dataclass(frozen=True)
class Score:
    misplaced: float
    misplaced_at_both_ends: float
    covered: list[bool]
    half_widths: list[float]
    resolved: list[bool]


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_at_both_ends(folder: Path) -> dict[str, float]:
    """The other tools' way, given the true idle power: the latest reading at each end of a call."""
    samples = read_table(folder / "samples.csv")
    column = "power_w" if "power_w" in samples[0] else "energy_j"
    times, values = np.array([(s["time_s"], s[column]) for s in samples if s[column]], float).T
    if column == "power_w":
        values = np.cumsum(values * np.diff(times, prepend=times[0]))
    joules: dict[str, float] = {}
    for span in read_table(folder / "spans.csv"):
        ends = float(span["start_s"]), float(span["end_s"])
        first, last = values[np.searchsorted(times, ends) - 1]
        net = max(last - first, 0) - simulate.IDLE_W * (ends[1] - ends[0])
        joules[span["name"]] = joules.get(span["name"], 0) + net
    return joules


def encode(numbers: list[int]) -> bytes:
    data = bytearray()
    for number in numbers:
        while number >= 0x80:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


def add_gpu_trace(s: simulate.Scenario, folder: Path) -> None:
    """No import takes kernels, so they go into the tables that docs/recordings.md describes."""
    kernels = np.loadtxt(folder / "kernels.csv", delimiter=",", skiprows=1)
    first_span_s = min(float(span["start_s"]) for span in read_table(folder / "spans.csv"))
    with closing(sqlite3.connect(folder / "run.jf")) as database, database:
        (first_span_ns,) = database.execute("SELECT min(first_ns) FROM span_chunks").fetchone()
        times_ns = np.rint((kernels[:, :3] - first_span_s) * 1e9).astype(np.int64) + first_span_ns
        database.executescript(
            "CREATE TABLE gpu_chunks"
            " (run, process_id, thread_id, device, first_ns, last_ns, count, data);"
            "CREATE TABLE gpu_gaps (run, process_id, start_ns, end_ns, dropped_records)"
        )
        for thread in range(s.threads):
            launch, start, end = times_ns[kernels[:, 3] == thread].T
            steps = np.column_stack([np.diff(launch, prepend=0), start - np.append(0, end[:-1])])
            data = encode(np.column_stack([steps << 1 ^ steps >> 63, end - start]).ravel().tolist())
            row = thread, s.sensor, int(launch[0]), int(end[-1]), len(end), data
            database.execute("INSERT INTO gpu_chunks VALUES (1, 0, ?, ?, ?, ?, ?, ?)", row)
        if s.traced < 1:
            gap = int(times_ns.max()), 2**63 - 1
            database.execute("INSERT INTO gpu_gaps VALUES (1, 0, ?, ?, 0)", gap)


def report_of(scenario: str, seed: int, folder: Path) -> jf.Report:
    simulate.write(simulate.SCENARIOS[scenario], folder, seed)
    tables = [f"--{table}={folder / table}.csv" for table in ("samples", "spans", "sensors")]
    command = [sys.executable, "-m", "jouleflow", "import", "csv", *tables, "-o", folder / "run.jf"]
    subprocess.run(command, check=True, capture_output=True)
    if (folder / "kernels.csv").exists():
        add_gpu_trace(simulate.SCENARIOS[scenario], folder)
    return jf.open(folder / "run.jf").report()


def score(scenario: str, seed: int) -> Score:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = {row.name: row for row in report_of(scenario, seed, folder).rows}
        truth = {row["name"]: float(row["net_joules"]) for row in read_table(folder / "truth.csv")}
        both_ends = read_at_both_ends(folder)

    def misplaced(joules: dict[str, float]) -> float:
        return sum(abs(joules.get(name, 0) - truth[name]) for name in truth) / sum(truth.values())

    found = [(rows[name], true) for name, true in truth.items() if name in rows]
    return Score(
        misplaced({name: row.net_joules for name, row in rows.items()}),
        misplaced(both_ends),
        [row.net_joules_low <= true <= row.net_joules_high for row, true in found]
        + [False] * (len(truth) - len(found)),
        [(row.net_joules_high - row.net_joules_low) / 2 / true for row, true in found if true > 0],
        [row.resolved for row, _ in found],
    )


def judge(scenario: str, scores: list[Score]) -> bool:
    misplaced = np.mean([score.misplaced for score in scores])
    coverage = np.mean([hit for score in scores for hit in score.covered])
    half_width = np.median([width for score in scores for width in score.half_widths])
    resolved = np.mean([mark for score in scores for mark in score.resolved])
    most_misplaced, widest = LIMITS.get(scenario, (np.inf, np.inf))
    passed = misplaced <= most_misplaced and half_width <= widest and coverage >= LEAST_COVERAGE
    passed = passed and not (scenario == "hopeless" and resolved > 0)
    both_ends = np.mean([score.misplaced_at_both_ends for score in scores])
    print(
        f"{scenario:<16}{misplaced:>10.2%}{both_ends:>11.2%}{coverage:>10.1%}{half_width:>12.1%}"
        f"{resolved:>10.0%}{'' if passed else '  misses a limit'}",
        flush=True,
    )
    return bool(passed) or scenario in KNOWN_FAILURES


def main() -> int:
    parser = argparse.ArgumentParser(description="Score the attribution on simulated traces.")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help="default: all")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - simulate.SCENARIOS.keys():
        parser.error(f"there is no scenario {min(unknown)}")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print(f"Simulated traces, {len(seeds)} seeds")
    print(f"{'scenario':<16} misplaced  both ends  coverage  half-width  resolved")
    with ProcessPoolExecutor() as pool:
        results = [
            judge(scenario, list(pool.map(score, [scenario] * len(seeds), seeds)))
            for scenario in arguments.scenarios or simulate.SCENARIOS
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
