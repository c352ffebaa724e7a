"""What measuring costs: for one call in a hot loop, and for a small PyTorch training step.

Each tool has a process that stays alive, and they take turns in short blocks, in shuffled order. A
block is compared with the unmeasured block of the same round. Two equal processes can differ by a
percent for as long as they live, so all of it is repeated with new ones, and the interval is taken
across those trials.

On a shared host, a neighbour can halve the speed of a core for seconds on end, which doubles any
cost in nanoseconds. So a call is also timed in the fastest blocks of each process. Exits with 1 if
Jouleflow is over a limit, there or at the median.
"""

import argparse
import contextlib
import importlib.metadata
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from scipy import stats

import jouleflow as jf

MOST_CALL_NS = 300
MOST_STEP_PERCENT = 2
BLOCK_NS = 15e6
WORKLOADS = ("call", "step")
RECORDER_SECONDS = {"call": 0.5, "step": 1.5}  # Multiples of the time between its commits.

PLAIN, CONTROL, OURS, OPS = "unmeasured", "unmeasured again", "Jouleflow", "Jouleflow --ops"
PEERS = ("cProfile", "torch.profiler", "Zeus", "CodeCarbon")
NEEDS_ISOLATION = {"Zeus": "zeus", "CodeCarbon": "codecarbon"}  # By package.
WITH_RECORDER = ", with its recorder"
QUIET_CALL, QUIET_SHARE = "quiet call", 0.05

# For each row and workload, one figure from each trial.
Figures = dict[tuple[str, str], list[float]]


class Counter:
    """A RAPL package of 30 W in a fixture tree, for Jouleflow and Zeus to read."""

    def __init__(self, sysfs: Path) -> None:
        zone = sysfs / "class/powercap/intel-rapl:0"
        zone.mkdir(parents=True)
        (zone / "name").write_text("package-0\n")
        (zone / "max_energy_range_uj").write_text("262143328850\n")
        self._file = os.open(zone / "energy_uj", os.O_WRONLY | os.O_CREAT, 0o644)
        self._start_s = time.monotonic()
        self.advance()

    def advance(self) -> None:
        os.pwrite(self._file, b"%-19d\n" % (30e6 * (time.monotonic() - self._start_s)), 0)


class Worker:
    def __init__(self, name: str, folder: Path, isolate: list[str], counter: Counter) -> None:
        self.name, self._counter, self._calls = name, counter, 1
        self._recording, self._log = folder / f"{name}.jf", folder / f"{name}.log"
        script = Path(__file__).with_name("calls_worker.py")
        command = [sys.executable, script, name if name in PEERS else "none"]
        if name in (OURS, OPS):
            run = ["-m", "jouleflow", "run", "-o", self._recording, *name.split()[1:], "--"]
            command = [sys.executable, *run, *command]
        elif name in NEEDS_ISOLATION:
            command = [*isolate, *command]
        self._recording.unlink(missing_ok=True)
        with self._log.open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(command, cwd=folder, text=True, bufsize=1, **pipes)
        self._counts = dict.fromkeys(WORKLOADS, 1)

    def time_block(self, workload: str) -> float:
        self._counter.advance()
        count = self._counts[workload]
        self._calls += count + 1 if workload == "call" else 0
        with contextlib.suppress(BrokenPipeError):
            print(workload, count, file=self.process.stdin)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"The worker for {self.name} failed:\n{self._log.read_text()}")
        return float(answer)

    def warm_up(self) -> None:
        for workload in WORKLOADS * 4:
            self._counts[workload] = max(1, round(BLOCK_NS / self.time_block(workload)))

    def _recorder_cpu_ns(self) -> int:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads)

    def recorder_ns(self, workload: str) -> float:
        """The recorder's CPU time for each iteration, while the job runs without a pause."""
        self.time_block(workload)
        cpu_ns, end_s, done = self._recorder_cpu_ns(), time.monotonic(), 0
        end_s += RECORDER_SECONDS[workload]
        while time.monotonic() < end_s:
            self.time_block(workload)
            done += self._counts[workload] + 1
        return (self._recorder_cpu_ns() - cpu_ns) / done

    def check_recording(self) -> None:
        """A call that was dropped would have been cheaper."""
        rows = jf.open(self._recording).report().rows
        recorded = sum(row.calls for row in rows if row.name == "torch.numel")
        if recorded != self._calls:
            sys.exit(f"{self.name} recorded {recorded} of {self._calls} calls")


def time_workload(workers: list[Worker], workload: str, seconds: float, figures: Figures) -> None:
    blocks: dict[str, list[float]] = defaultdict(list)
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        for worker in random.sample(workers, len(workers)):
            blocks[worker.name].append(worker.time_block(workload))
    plain_ns = statistics.median(blocks[PLAIN])
    figures[PLAIN, workload].append(plain_ns)
    if workload == "call":
        quiet_ns = {name: sorted(ns)[int(QUIET_SHARE * len(ns))] for name, ns in blocks.items()}
        for name, ns in quiet_ns.items():
            figures[name, QUIET_CALL].append(ns - (name != PLAIN) * quiet_ns[PLAIN])
    for worker in workers[1:]:
        pairs = list(zip(blocks[worker.name], blocks[PLAIN], strict=True))
        extras = [ns - base if workload == "call" else 100 * (ns / base - 1) for ns, base in pairs]
        extra = statistics.median(extras)
        figures[worker.name, workload].append(extra)
        if worker.name in (OURS, OPS):
            recorder = worker.recorder_ns(workload) * (1 if workload == "call" else 100 / plain_ns)
            figures[worker.name + WITH_RECORDER, workload].append(extra + recorder)


def run_trial(workers: list[Worker], seconds: float, figures: Figures) -> None:
    try:
        for worker in workers:
            worker.time_block("call")  # No warm-up counts until all have started.
        for worker in workers:
            worker.warm_up()
        time_workload(workers, "call", seconds / 2, figures)
        time_workload(workers, "step", seconds / 2, figures)
    finally:
        for worker in workers:
            with contextlib.suppress(BrokenPipeError):
                worker.process.stdin.close()
        for worker in workers:
            worker.process.wait()
    for worker in workers:
        if worker.name in (OURS, OPS):
            worker.check_recording()


def network_isolation() -> list[str]:
    for command in ("unshare -n", "unshare -rn"):
        if subprocess.run(f"{command} true", shell=True, capture_output=True).returncode == 0:
            return command.split()
    return []


def usable_peers(isolate: list[str]) -> list[str]:
    peers = list(PEERS)
    for name, package in NEEDS_ISOLATION.items():
        try:
            version = importlib.metadata.version(package)
            problem = "" if isolate else "`unshare -n` is not allowed here"
        except importlib.metadata.PackageNotFoundError:
            problem = "it is not installed"
        print(f"{name} is left out, since {problem}" if problem else f"{name} {version}")
        if problem:
            peers.remove(name)
    return peers


def with_interval(values: list[float], digits: int) -> str:
    half_width = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{statistics.mean(values):,.{digits}f} ± {half_width:,.{digits}f}"


def print_table(figures: Figures, peers: list[str]) -> bool:
    columns = {QUIET_CALL: 0, "call": 0, "step": 2}  # With the digits to show.
    quiet_ns, call_ns, step_ns = (statistics.mean(figures[PLAIN, column]) for column in columns)
    print(f"Unmeasured, a call takes {call_ns:.0f} ns ({quiet_ns:.0f} when quiet),", end=" ")
    print(f"and a step {step_ns / 1e3:.0f} us. Means of the trials, with 95% intervals:")
    print(f"{'':<36}{'extra ns, quiet':>22}{'extra ns, median':>22}{'step slower by, %':>22}")
    for name in (CONTROL, OURS, OURS + WITH_RECORDER, OPS, OPS + WITH_RECORDER, *peers):
        cells = (
            with_interval(figures[name, column], digits) if figures[name, column] else ""
            for column, digits in columns.items()
        )
        print(f"{name:<36}" + "".join(f"{cell:>22}" for cell in cells))
    print(f"{'limit':<36}{MOST_CALL_NS:>22}{MOST_CALL_NS:>22}{MOST_STEP_PERCENT:>22}")
    limits = {QUIET_CALL: MOST_CALL_NS, "call": MOST_CALL_NS, "step": MOST_STEP_PERCENT}
    missed = [name for name, most in limits.items() if statistics.mean(figures[OURS, name]) > most]
    for name in missed:
        print(f"{OURS} is over the limit for a {name}.")
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(description="Time measured calls, beside other tools.")
    parser.add_argument("--trials", type=int, default=12, help="for Jouleflow; at least 2")
    parser.add_argument("--peer-trials", type=int, default=3, help="for the rest; at least 2")
    parser.add_argument("--seconds", type=float, default=10, help="of blocks in each trial")
    arguments = parser.parse_args()
    if min(arguments.trials, arguments.peer_trials) < 2 or not arguments.seconds > 0:
        parser.error("an interval needs at least 2 trials, of more than 0 seconds")
    print(f"Python {sys.version.split()[0]}, PyTorch {importlib.metadata.version('torch')}")
    isolate = network_isolation()
    peers = usable_peers(isolate)
    figures: Figures = defaultdict(list)
    trials = [[PLAIN, CONTROL, OURS]] * arguments.trials
    trials += [[PLAIN, OPS, *peers]] * arguments.peer_trials
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        counter = Counter(folder / "sys")
        os.environ.update(
            JOULEFLOW_SYSFS=str(folder / "sys"),
            XDG_STATE_HOME=scratch,
            CUDA_VISIBLE_DEVICES="",
            OMP_NUM_THREADS="1",
            CODECARBON_TELEMETRY_LEVEL="disabled",
        )
        for number, names in enumerate(trials, 1):
            print(f"trial {number} of {len(trials)}", file=sys.stderr, flush=True)
            workers = [Worker(name, folder, isolate, counter) for name in names]
            run_trial(workers, arguments.seconds, figures)
    return 0 if print_table(figures, peers) else 1


if __name__ == "__main__":
    sys.exit(main())
