"""Jouleflow and its peers behind one interface, and a fair way to time them."""

import importlib.metadata
import os
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

Run = Callable[[dict], list[np.ndarray]]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It must be set before the import.

PAUSE_SECONDS = 0.15
WARM_UP_SECONDS, BLOCK_SECONDS = 0.04, 0.15


def load_jouleflow():
    import jouleflow as jf

    def open_model(path: Path, threads: int, precision: str = "fp32") -> Run:
        session = jf.Session(path, threads=threads, precision=precision)
        return lambda feeds: list(session.run(feeds).values())

    return open_model


def load_onnxruntime():
    import onnxruntime

    onnxruntime.disable_telemetry_events()

    def open_model(path: Path, threads: int) -> Run:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return lambda feeds: session.run(None, feeds)

    return open_model


def load_openvino():
    sys.modules["openvino_telemetry"] = None  # Without it, OpenVINO sends nothing.
    import openvino

    def open_model(path: Path, threads: int, precision: str = "f32") -> Run:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": precision,
        }
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda feeds: list(
            request.infer(feeds, share_inputs=True, share_outputs=True).values()
        )

    return open_model


LOADERS = {"Jouleflow": load_jouleflow, "ONNX Runtime": load_onnxruntime, "OpenVINO": load_openvino}


def _repeat(run: Callable[[], object], least_seconds: float) -> list[float]:
    seconds: list[float] = []
    while sum(seconds) < least_seconds:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return seconds


def time_block(run: Callable[[], object]) -> float:
    """The median seconds of some runs, after a few that are not timed."""
    _repeat(run, WARM_UP_SECONDS)
    return statistics.median(_repeat(run, BLOCK_SECONDS))


def time_in_turns(runs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """The median seconds of each in each round.

    They take turns in short blocks, so that a change in the machine's speed hits them all. A pause
    after each block lets its workers stop spinning.
    """
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for number in range(rounds):
        for name in list(runs)[:: -1 if number % 2 else 1]:
            seconds[name].append(time_block(runs[name]))
            time.sleep(PAUSE_SECONDS)
    return seconds


def median_ratio(ours: list[float], theirs: list[float]) -> float:
    """Of the times in the same round."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def judge(line: str, passed: bool) -> bool:
    print(line + ("" if passed else "  MISSED"), flush=True)
    return bool(passed)


def describe_machine() -> str:
    facts = dict(re.findall(r"(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    cpu = facts.get("model name", platform.machine())
    family = f" (family {facts['cpu family']}, model {facts['model']})" if "model" in facts else ""
    onnxruntime, openvino = map(importlib.metadata.version, ("onnxruntime", "openvino"))
    return f"{cpu}{family}; ONNX Runtime {onnxruntime}, OpenVINO {openvino}"
