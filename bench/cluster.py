"""How the time and the memory of a report grow with the nodes of a simulated job.

Exits with 1 if a node costs over 1.3 times as much among 256 as among 16, or a total is off by 1%.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.simulated_job import Job

JOULEFLOW = Path(sys.executable).with_name("jouleflow")
NODE_COUNTS = (16, 64, 256)
TRIALS = 3
MOST_GROWTH, MOST_ERROR = 1.3, 0.01


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Of the program itself. A child's rusage would include this interpreter's from before exec."""
    peak_kb = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        if "VmHWM:" in status and not status[1].startswith("python"):
            peak_kb = int(status[status.index("VmHWM:") + 1])
        time.sleep(0.002)
    return peak_kb / 1000


def merge(folder: Path, output: Path) -> tuple[float, float]:
    began_s = time.monotonic()
    with subprocess.Popen([JOULEFLOW, "report", folder, "--format=json", "-o", output]) as process:
        megabytes = peak_megabytes(process)
    if process.returncode:
        sys.exit("the report failed")
    return time.monotonic() - began_s, megabytes


def measure(nodes: int, folder: Path) -> tuple[float, float, float]:
    """The seconds and the megabytes for each node, and the error of the total."""
    job = Job(nodes, clock_ahead_s={node: 10.0 * (node % 5) for node in range(nodes)})
    job.write(folder)
    output = folder / "report.json"
    seconds, megabytes = min(merge(folder, output) for _ in range(TRIALS))
    error = abs(json.loads(output.read_text())["joules"] / job.joules - 1)
    print(f"{nodes:5} {seconds:8.2f} {1e3 * seconds / nodes:10.1f} {megabytes:8.1f} {error:9.4%}")
    return seconds / nodes, megabytes / nodes, error


def main() -> None:
    print("nodes  seconds  ms a node  peak MB     error")
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(nodes, Path(folder, str(nodes))) for nodes in NODE_COUNTS]
    (few_s, few_mb, _), (many_s, many_mb, _) = results[0], results[-1]
    if max(many_s / few_s, many_mb / few_mb) > MOST_GROWTH:
        sys.exit("the cost grows faster than the number of nodes")
    if max(error for _, _, error in results) > MOST_ERROR:
        sys.exit("a total is wrong")


if __name__ == "__main__":
    main()
