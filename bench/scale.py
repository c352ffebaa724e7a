"""How the CPU time and the memory of a report grow when a job is ten times as large in one way.

Exits with 1 if either grows by more than fifteen times.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

JOULEFLOW = Path(sys.executable).with_name("jouleflow")
MOST_GROWTH = 15
LEAST_JUDGED_S = 0.5

PRELUDE = """
import os, sys, threading, time, jouleflow as jf
n = int(sys.argv[1])
def call(name="call"):
    with jf.span(name):
        pass
"""

# The usual size, and the job.
JOBS = {
    "calls": (1_000_000, "for i in range(n):\n call()"),
    "names": (5_000, "for i in range(20 * n):\n call(f'call {i % n}')"),
    "threads": (
        2_000,
        "for i in range(n):\n t = threading.Thread(target=call); t.start(); t.join()",
    ),
    "threads at once": (
        150,
        "def work():\n for _ in range(50): call(); time.sleep(0.02)\n"
        "for i in range(n):\n threading.Thread(target=work).start()",
    ),
    "processes": (100, "for i in range(n):\n os.fork() or (call(), os._exit(0)); os.wait()"),
    "depth": (
        90,
        "def f(d):\n with jf.span(f'level {d}'): d and f(d - 1)\nfor _ in range(100): f(n)",
    ),
    "epochs": (1_000, "for i in range(n):\n with jf.epoch(i), jf.phase('forward'): call()"),
    "counts": (2_000, "for i in range(n):\n jf.count(f'count {i}', 1)"),
    "metrics": (2_000, "for i in range(20 * n):\n jf.metric(f'metric {i % n}', i)"),
}

# A child's peak would include this interpreter's, so a small program starts the report.
MEASURED = ("/usr/bin/time", "-f", "%U %S %M", JOULEFLOW, "report")


def cost_of(folder: Path, source: str, size: int) -> tuple[float, float]:
    """The page has every view, so it is the costliest report."""
    script, recording = folder / "job.py", folder / "job.jf"
    script.write_text(PRELUDE + source)
    run = [JOULEFLOW, "run", "--max-size=none", "-o", recording, script, str(size)]
    subprocess.run(run, check=True, capture_output=True)
    page = [*MEASURED, recording, "--format=html", "-o", folder / "page.html"]
    said = subprocess.run(page, check=True, capture_output=True, text=True).stderr
    user_s, system_s, kilobytes = map(float, said.split()[-3:])
    recording.unlink()
    return user_s + system_s, kilobytes / 1000


def main() -> int:
    is_within = True
    print(
        "| Of | Size | CPU seconds | Ten times | Peak MB | Ten times |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or JOBS:
            size, source = JOBS[name]
            small_s, small_mb = cost_of(Path(folder), source, size)
            large_s, large_mb = cost_of(Path(folder), source, 10 * size)
            cells = f"{small_s:.2f} | {large_s:.2f} | {small_mb:.0f} | {large_mb:.0f}"
            print(f"| {name} | {size:,} | {cells} |", flush=True)
            is_within &= large_s <= max(MOST_GROWTH * small_s, LEAST_JUDGED_S)
            is_within &= large_mb <= MOST_GROWTH * small_mb
    return 0 if is_within else 1


if __name__ == "__main__":
    sys.exit(main())
