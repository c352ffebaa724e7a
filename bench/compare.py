"""Scores `jouleflow compare` on simulated runs, which go through `jouleflow import csv`.

Each trial draws a job in which one call holds a fifth of the energy, and records it four times
over: twice as it is, once with that call 10% longer, and once with its net power 10% higher. Exits
with 1 if equal jobs raise too many alarms, or a rise is found too seldom.
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import simulate

import jouleflow as jf

MOST_FALSE_ALARMS, LEAST_FOUND = 0.05, 0.9
SHARE, RISE = 0.2, 1.1
COMMAND = Path(jf.__file__).with_name("_native") / "bin/jouleflow"


@dataclass(frozen=True)
class Case:
    scenario: str
    runs: int
    seconds: float
    drift: float  # between runs, of the machine's speed and of its power
    enough_runs: bool = True  # if not, it shows what too few cost, and only its alarms are judged


CASES = [
    Case("train-step", 1, 10, 0.0),
    Case("train-step", 3, 4, 0.0),
    Case("train-step", 3, 4, 0.01, enough_runs=False),
    Case("train-step", 5, 4, 0.01),
    Case("train-step", 10, 3, 0.02),
    Case("operators", 5, 3, 0.01),
    Case("long", 10, 60, 0.01),
    Case("gpu", 1, 120, 0.0),
    Case("gpu", 5, 60, 0.01),
]


@dataclass(frozen=True)
class Job:
    """The typical length and the net power of each name. The first holds a fifth of the joules."""

    seconds: np.ndarray
    watts: np.ndarray
    rounds: int


def draw_job(case: Case, rng: np.random.Generator) -> Job:
    s = simulate.SCENARIOS[case.scenario]
    seconds = rng.permutation(np.geomspace(s.shortest_s, s.longest_s, s.names))
    watts = np.sort(rng.uniform(*s.watts, s.names))
    watts = np.roll(watts, -rng.integers(s.names // 2, s.names))
    others_j = seconds[1:] @ (watts[1:] + simulate.IDLE_W)
    seconds[0] = others_j * SHARE / (1 - SHARE) / (watts[0] + simulate.IDLE_W)
    return Job(seconds, watts, max(round(case.seconds / seconds.sum()), 1))


def record(case: Case, job: Job, path: Path, rng: np.random.Generator) -> Path:
    s = simulate.SCENARIOS[case.scenario]
    names = np.tile(np.arange(s.names), (job.rounds, 1))
    names = (rng.permuted(names, axis=1) if s.shuffled else names).ravel()
    slowness, hunger = rng.normal(1, case.drift, 2)
    seconds = slowness * job.seconds[names] * rng.lognormal(0, s.duration_spread, names.size)
    watts = hunger * job.watts[names] * rng.normal(1, 0.05, names.size)
    ends = simulate.QUIET_S + np.cumsum(seconds + rng.exponential(s.shortest_s / 20, names.size))
    calls = np.column_stack([ends - seconds, ends, names, np.zeros(names.size), watts])
    samples = np.column_stack(simulate.read_sensor(s, calls, ends[-1] + simulate.QUIET_S, rng))
    files = {table: path.with_suffix(f".{table}") for table in ("samples", "spans", "sensors")}
    files["sensors"].write_text(f"sensor,kind,update_s\n{s.sensor},{s.sensor[:3]},{s.update_s}\n")
    for table, header, line, rows in (
        ("samples", "time_s,sensor,energy_j", f"%.9f,{s.sensor},%.6f", samples),
        ("spans", "start_s,end_s,name", "%.9f,%.9f,call%d", calls[:, :3]),
    ):
        np.savetxt(files[table], rows, line, header=header, comments="")
    options = [f"--{table}={file}" for table, file in files.items()]
    subprocess.run(
        [COMMAND, "import", "csv", *options, "-o", path], check=True, capture_output=True
    )
    return path


def trial(case: Case, seed: int) -> tuple[bool, bool, bool, bool]:
    """Whether equal jobs differed, and failed the gate; and whether each rise was found."""
    rng = np.random.default_rng(seed)
    job = draw_job(case, rng)
    rise = np.where(np.arange(job.watts.size) == 0, RISE, 1)
    jobs = [
        job,
        job,
        replace(job, seconds=job.seconds * rise),
        replace(job, watts=job.watts * rise),
    ]
    with tempfile.TemporaryDirectory() as folder:
        base, *others = (
            [record(case, one, Path(folder, f"{side}-{run}.jf"), rng) for run in range(case.runs)]
            for side, one in enumerate(jobs)
        )
        equal, longer, hungrier = (jf.compare(base, other) for other in others)

    def finds_it(result: jf.Comparison) -> bool:
        return any(row.name == "call0" and row.regression for row in result.rows)

    differs = any(row.verdict in ("higher", "lower") for row in [equal.total, *equal.rows])
    return differs, equal.regression, finds_it(longer), finds_it(hungrier)


def main() -> int:
    parser = argparse.ArgumentParser(description="Score `compare` on simulated runs.")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.trials)
    print(f"Simulated runs, {len(seeds)} trials for each line")
    print("scenario    runs  seconds  drift  false alarms  false gate  found: longer  more power")
    passed, alarm_rates = True, []
    with ProcessPoolExecutor() as pool:
        for case in CASES:
            alarms, gate, *found = np.mean(list(pool.map(trial, [case] * len(seeds), seeds)), 0)
            alarm_rates.append(alarms)
            meets = min(found) >= LEAST_FOUND or not case.enough_runs
            passed &= bool(meets)
            print(
                f"{case.scenario:<12}{case.runs:>4}{case.seconds:>9}{case.drift:>7.0%}{alarms:>14.1%}"
                f"{gate:>12.1%}{found[0]:>15.1%}{found[1]:>12.1%}"
                f"{'' if meets else '  misses a limit'}",
                flush=True,
            )
    # A hundred trials find a rate of 4% only to within 4 points, so the lines are judged together.
    print(f"False alarms over all lines: {np.mean(alarm_rates):.1%}")
    return 0 if passed and np.mean(alarm_rates) <= MOST_FALSE_ALARMS else 1


if __name__ == "__main__":
    sys.exit(main())
