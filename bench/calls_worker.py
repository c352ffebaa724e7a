"""One process of bench/calls.py: the workloads under one tool, timed a block at a time.

It reads "WORKLOAD COUNT" from standard input, and answers with nanoseconds per iteration.
"""

import contextlib
import cProfile
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass
class Tool:
    # Encloses a block. What the tool does to start and to stop is not timed.
    session: Callable[[], Any] = contextlib.nullcontext
    # Encloses one call, for a tool that must be told of each.
    window: Callable[[str], Any] | None = None


def torch_profiler() -> Tool:
    from torch.profiler import ProfilerActivity, profile, record_function

    return Tool(lambda: profile(activities=[ProfilerActivity.CPU]), record_function)


def windows_of(begin: Callable[[str], Any], end: Callable[[str], Any]) -> Tool:
    @contextlib.contextmanager
    def window(name: str) -> Iterator[None]:
        begin(name)
        yield
        end(name)

    return Tool(window=window)


def zeus() -> Tool:
    from zeus.device.cpu import rapl
    from zeus.monitor import ZeusMonitor

    # Zeus has no option for this folder.
    rapl.RAPL_DIR = os.environ["JOULEFLOW_SYSFS"] + "/class/powercap"
    monitor = ZeusMonitor(gpu_indices=[], cpu_indices=[0])
    return windows_of(monitor.begin_window, monitor.end_window)


def codecarbon() -> Tool:
    from codecarbon import OfflineEmissionsTracker

    tracker = OfflineEmissionsTracker(country_iso_code="FRA", output_methods=[], log_level="error")
    return windows_of(tracker.start_task, lambda name: tracker.stop_task())


TOOLS: dict[str, Callable[[], Tool]] = {
    "none": Tool,
    "cProfile": lambda: Tool(cProfile.Profile),
    "torch.profiler": torch_profiler,
    "Zeus": zeus,
    "CodeCarbon": codecarbon,
}


def make_workloads(window: Any) -> dict[str, Callable[[int], None]]:
    import torch

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.hidden, self.last = torch.nn.Linear(64, 128), torch.nn.Linear(128, 10)

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return self.last(torch.relu(self.hidden(x)))

    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, x, labels = Network(), torch.randn(64, 64), torch.randint(10, (64,))
    # The weights stay as they are, so every process does the same arithmetic at every step.
    optimizer = torch.optim.Adam(model.parameters(), lr=0)

    def call(count: int) -> None:
        for _ in range(count):
            torch.numel(x)

    def step(count: int) -> None:
        for _ in range(count):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x), labels)
            loss.backward()
            optimizer.step()

    def call_in_window(count: int) -> None:
        for _ in range(count):
            with window("numel"):
                torch.numel(x)

    def step_in_windows(count: int) -> None:
        """CodeCarbon's tasks cannot nest, so the model's own call is left out."""
        for _ in range(count):
            with window("zero_grad"):
                optimizer.zero_grad()
            with window("hidden"):
                hidden = model.hidden(x)
            with window("relu"):
                hidden = torch.relu(hidden)
            with window("last"):
                scores = model.last(hidden)
            with window("loss"):
                loss = torch.nn.functional.cross_entropy(scores, labels)
            with window("backward"):
                loss.backward()
            with window("step"):
                optimizer.step()

    if window:
        return {"call": call_in_window, "step": step_in_windows}
    return {"call": call, "step": step}


def main() -> None:
    # Some tools print, and that must not be taken for an answer.
    answers = os.dup(1)
    os.dup2(2, 1)
    tool = TOOLS[sys.argv[1]]()
    workloads = make_workloads(tool.window)
    for workload in workloads.values():
        workload(1)
    # Every worker uses the same CPU, since two may differ in speed.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for line in sys.stdin:
        name, count = line.split()
        with tool.session():
            workloads[name](1)  # Another process has had the caches.
            start_ns = time.perf_counter_ns()
            workloads[name](int(count))
            elapsed_ns = time.perf_counter_ns() - start_ns
        os.write(answers, b"%f\n" % (elapsed_ns / int(count)))


if __name__ == "__main__":
    main()
