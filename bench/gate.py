"""Scores `jouleflow compare --run --fail-above 5%` with real runs on this machine.

Each trial compares a job with itself, and with itself doing 20% more work. Exits with 1 if more
than one in 20 equal pairs does not pass, or more than two in 20 larger jobs are not regressions.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

JOULEFLOW = Path(sys.executable).with_name("jouleflow")
RISE = 1.2

# The code, and the rounds that take about half a second.
JOBS = {
    "python": ("x = 0\nfor i in range({rounds}): x += i * i", 2_500_000),
    "numpy": (
        "import numpy as np\na = np.full((200, 200), 0.01)\n"
        "for _ in range({rounds}): np.tanh(a @ a)",
        800,
    ),
}


def trial(job: str, factor: float) -> tuple[str, int, float, float]:
    """The result, the number of pairs, the change in the total, and the seconds that it took."""
    code, rounds = JOBS[job]
    commands = [
        shlex.join([sys.executable, "-c", code.format(rounds=round(count))])
        for count in (rounds, rounds * factor)
    ]
    began_s = time.monotonic()
    output = subprocess.run(
        [JOULEFLOW, "compare", "--run", *commands, "--fail-above=5%", "--format=json"],
        capture_output=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    ).stdout
    found = json.loads(output)
    seconds = time.monotonic() - began_s
    print(f"{job} x{factor}: {found['result']}, {found['base_runs']} pairs", file=sys.stderr)
    return found["result"], found["base_runs"], found["total"]["change"], seconds


def main() -> int:
    parser = argparse.ArgumentParser(description="Score `compare --run` on real runs.")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--job", choices=JOBS, action="append")
    arguments = parser.parse_args()
    print("job     new side   pass  regression  inconclusive  change  pairs: median, most  seconds")
    passed = True
    for job in arguments.job or JOBS:
        rounds = [(trial(job, 1), trial(job, RISE)) for _ in range(arguments.trials)]
        equal, larger = zip(*rounds, strict=True)
        for title, trials, wanted, least_share in (
            ("equal", equal, "pass", 0.95),
            ("20% more", larger, "regression", 0.9),
        ):
            results, pairs, changes, seconds = zip(*trials, strict=True)
            counts = Counter(results)
            meets = counts[wanted] / len(trials) >= least_share
            passed &= meets
            print(
                f"{job:<8}{title:<9}{counts['pass']:>6}{counts['regression']:>12}"
                f"{counts['inconclusive']:>14}{statistics.median(changes):>+8.1%}"
                f"{statistics.median(pairs):>15.0f}{max(pairs):>6}"
                f"{statistics.median(seconds):>9.0f}{'' if meets else '  misses its limit'}",
                flush=True,
            )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
