"""Setting another runtime beside a plan. `jouleflow tune --against` runs this module."""

import argparse
import importlib
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jouleflow._library import Error
from jouleflow.graph import Graph
from jouleflow.meter import Meter
from jouleflow.plan import Plan
from jouleflow.session import Session
from jouleflow.spans import span

_Path = str | os.PathLike[str]
_Batch = dict[str, NDArray[Any]]
_Run = Callable[[_Batch], Iterable[Any]]

# Long against a counter's tick, and short against drift in heat and load.
_BLOCK_S = 0.25
_SHARE_FOR_ERRORS = 1 / 3
_SETTLE_STEP_S, _MOST_SETTLE_STEPS = 0.01, 50


@dataclass(frozen=True)
class RuntimeRow:
    """How one runtime did on one file."""

    name: str
    joules_per_sample: float | None
    estimated: bool
    latency_s: float  # The median for a batch.
    samples_per_s: float
    batch: int
    error: float  # The worst relative error of any sample's output, against Jouleflow's fp32.
    checked_samples: int


@dataclass
class _Contender:
    name: str
    run: _Run
    errors: list[float] = field(default_factory=list)
    latencies_s: list[float] = field(default_factory=list)


def import_runtime(name: str) -> Any:
    """The runtime's module, with its telemetry off."""
    if name != "onnxruntime":
        raise Error(f'the runtime is "{name}"; it can be onnxruntime')
    # It sends its first event as it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        command = f"{sys.executable} -m pip install {name}"
        raise Error(f"cannot import {name} ({error}); install it with: {command}") from None
    module.disable_telemetry_events()
    return module


def _in_peer(module: Any, name: str, path: _Path) -> _Contender:
    def attempt(action: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        try:
            return action(*arguments, **keywords)
        except Exception as error:  # Its errors share no narrower base.
            cause = " ".join(str(error).split())
            raise Error(f"ONNX Runtime fails on {os.fspath(path)}: {cause}") from error

    session = attempt(module.InferenceSession, os.fspath(path), providers=["CPUExecutionProvider"])
    return _Contender(name, lambda batch: attempt(session.run, None, batch))


def _batches(inputs: Mapping[str, ArrayLike], size: int) -> tuple[list[_Batch], int]:
    """Full batches, the last filled up from the start; and the count of samples."""
    arrays = {name: np.asarray(array) for name, array in inputs.items()}
    counts = {name: len(array) if array.ndim else 0 for name, array in arrays.items()}
    count = max(counts.values(), default=0)
    if count == 0 or min(counts.values()) != count:
        raise Error(f"the inputs must list equally many samples, and at least one, not {counts}")
    arrays = {name: a.astype(a.dtype.newbyteorder("="), copy=False) for name, a in arrays.items()}

    def part(array: NDArray[Any], start: int) -> NDArray[Any]:
        if start + size <= count:
            return np.ascontiguousarray(array[start : start + size])
        return array.take(range(start, start + size), 0, mode="wrap")

    starts = range(0, count, size)
    return [{name: part(a, start) for name, a in arrays.items()} for start in starts], count


def _worst_error(got: NDArray[Any], want: NDArray[Any], batch: int) -> float:
    if got.shape != want.shape:
        return math.inf
    if want.dtype.kind not in "biuf" or want.size == 0:
        return 0.0 if np.array_equal(got, want) else math.inf
    rows = batch if want.ndim and len(want) == batch else 1
    got, want = (a.reshape(rows, -1).astype(np.float64) for a in (got, want))
    with np.errstate(all="ignore"):
        is_same = (got == want) | (np.isnan(got) & np.isnan(want))
        wrong = np.linalg.norm(np.where(is_same, 0, got - want), axis=1)
        errors = wrong / np.linalg.norm(np.where(np.isfinite(want), want, 0), axis=1)
    worst = float(np.max(np.where(wrong == 0, 0, errors)))
    return math.inf if math.isnan(worst) else worst


def _settle() -> None:
    """Wait until the last runtime's threads stop spinning, so that the next does not pay."""
    for _ in range(_MOST_SETTLE_STEPS):
        before_s = time.process_time()
        time.sleep(_SETTLE_STEP_S)
        if time.process_time() - before_s < _SETTLE_STEP_S / 4:
            return


def _take_turns(contenders: Sequence[_Contender], batches: Sequence[_Batch], end_s: float) -> None:
    block_s = min(_BLOCK_S, (end_s - time.monotonic()) / len(contenders) / 2)
    order = list(contenders)
    while True:
        round_start_s = time.monotonic()
        for contender in order:
            _settle()
            with span(contender.name):
                now_s = time.monotonic()
                block_end_s = now_s + block_s
                while True:
                    contender.run(batches[len(contender.latencies_s) % len(batches)])
                    before_s, now_s = now_s, time.monotonic()
                    contender.latencies_s.append(now_s - before_s)
                    if now_s >= block_end_s:
                        break
        if 2 * time.monotonic() - round_start_s > end_s:
            return
        order.append(order.pop(0))


def against(
    runtime: str,
    model: _Path,
    inputs: Mapping[str, ArrayLike],
    plan: Plan,
    exported: _Path | None,
    batch: int | None,
    time_limit_s: float,
) -> list[RuntimeRow]:
    """See `Plan.against`."""
    start_s, module = time.monotonic(), import_runtime(runtime)
    batch = plan.batch if batch is None else batch
    if batch < 1 or not 0 < time_limit_s < math.inf:
        raise Error(f"the batch ({batch}) and the time limit ({time_limit_s}) must be above 0")
    batches, sample_count = _batches(inputs, batch)
    tuned, exact = Session(model, plan=plan), Session(model)
    contenders = [_in_peer(module, "ONNX Runtime", model)]
    if exported is not None:
        contenders.append(_in_peer(module, "ONNX Runtime, exported", exported))
    contenders.append(_Contender("Jouleflow, tuned", lambda feeds: tuned.run(feeds).values()))

    # This is also the warm-up.
    checked = 0
    for feeds in batches:
        wanted = exact.run(feeds).values()
        for contender in contenders:
            pairs = zip(contender.run(feeds), wanted, strict=True)
            contender.errors += (_worst_error(got, want, batch) for got, want in pairs)
        checked = min(checked + batch, sample_count)
        if time.monotonic() > start_s + time_limit_s * _SHARE_FOR_ERRORS:
            break
    del exact

    with Meter() as meter:
        _take_turns(contenders, batches, start_s + time_limit_s)
    report = meter.report()
    joules = {row.name: row.inclusive.joules for row in report.rows}
    return [
        RuntimeRow(
            c.name,
            None if (all_j := joules.get(c.name)) is None else all_j / len(c.latencies_s) / batch,
            report.estimated,
            statistics.median(c.latencies_s),
            len(c.latencies_s) * batch / sum(c.latencies_s),
            batch,
            max(c.errors),
            checked,
        )
        for c in contenders
    ]


def format_rows(rows: Sequence[RuntimeRow]) -> str:
    lines = [f"{'Runtime':<24}{'J/sample':>12}{'Latency':>14}{'Worst error':>14}"]
    for row in rows:
        mark, joules = "~" if row.estimated else "", row.joules_per_sample
        energy = "-" if joules is None else f"{mark}{joules:.3g}"
        lines.append(f"{row.name:<24}{energy:>12}{row.latency_s * 1e3:>11.3f} ms{row.error:>14.1e}")
    lines.append(
        f"Latency is the median for a batch of {rows[0].batch}. The error is relative to fp32, "
        f"on {rows[0].checked_samples} of the samples."
    )
    if rows[0].estimated:
        lines.append("~ Estimated, not measured.")
    return "\n".join(lines)


def _read_input(setting: str, names: Iterable[str]) -> tuple[str, NDArray[Any]]:
    name = next((name for name in names if setting.startswith(f"{name}=")), None)
    if name is None:
        raise Error(f"--input {setting}: expected NAME=FILE.npy, with an input of the model")
    try:
        return name, np.lib.format.open_memmap(setting[len(name) + 1 :], "r")
    except (OSError, ValueError) as error:
        raise Error(f"--input {setting}: {error}") from None


def main() -> None:
    parser = argparse.ArgumentParser(description="With no --model, only checks the runtime.")
    parser.add_argument("--runtime", required=True)
    for name in "--model", "--plan", "--exported":
        parser.add_argument(name)
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--batch", type=int, default=0)
    parser.add_argument("--time-limit", type=float, default=10)
    given = parser.parse_args()
    try:
        import_runtime(given.runtime)
        if given.model is None:
            return
        names = [port.name for port in Graph.load(given.model).inputs]
        rows = against(
            given.runtime,
            given.model,
            dict(_read_input(setting, names) for setting in given.input),
            Plan.load(given.plan),
            exported=given.exported,
            batch=given.batch or None,
            time_limit_s=given.time_limit,
        )
    except Error as error:
        sys.exit(str(error))
    print(format_rows(rows))


if __name__ == "__main__":
    main()
