"""Times the example models beside ONNX Runtime and OpenVINO, and exits with 1 if a limit is missed.

Each ratio is the median, over rounds, of our time over the peer's in the same round.
"""

import argparse
import ctypes
import itertools
import json
import logging
import math
import statistics
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import engines
import numpy as np
import onnxruntime
from engines import judge, median_ratio, relative_error, time_in_turns
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer

import jouleflow as jf

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "examples"))
import models  # noqa: E402

# A label, the model, the arguments of each set of feeds that it takes in turn, and the limit.
CASES = [
    ("MiniLM, 32 tokens", "minilm", [{"length": 32}], 0.85),
    ("MiniLM, 128 tokens", "minilm", [{"length": 128}], 0.85),
    ("MiniLM, 384 tokens", "minilm", [{"length": 384}], 0.85),
    ("MiniLM, 32 x 128 tokens", "minilm", [{"batch": 32}], 1.0),
    ("ResNet-18", "resnet18", [{}], 1.0),
    ("ResNet-50", "resnet50", [{}], 1.0),
    ("ViT", "vit", [{}], 1.0),
    # More lengths than a session keeps plans for, so each token pays for one, as in real decoding.
    ("distilgpt2, a token", "distilgpt2", [{"length": 1, "past": n} for n in range(64, 104)], 1.0),
]
MOST_FP32_ERROR, MOST_NARROW_RATIO, LEAST_PEAK_SHARE, MOST_SPAN_COST = 1e-4, 0.9, 0.9, 0.01
PRODUCT_SIDE = 2048
OPEN = {name: load() for name, load in engines.LOADERS.items()}


class Peak:
    """The arithmetic limit of one core, from a loop of multiply-adds in registers."""

    def __init__(self, library: Path) -> None:
        self._loop = ctypes.CDLL(str(library)).multiply_and_add
        self._loop.restype, self._loop.argtypes = ctypes.c_double, [ctypes.c_size_t]

    def operations_per_second(self, operations: float = 2e9) -> float:
        rounds, start = int(operations / self._loop(1)), time.perf_counter()
        return self._loop(rounds) / (time.perf_counter() - start)


def count_operations(path: Path, feeds: dict) -> float:
    """Two for each multiply-add of the products and convolutions, as the file spells them."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        options.add_session_config_entry("session.disable_prepacking", "1")
        session = onnxruntime.InferenceSession(path, options)
        session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text())
    total = 0
    for facts in (event["args"] for event in events if event["name"].endswith("kernel_time")):
        if facts["op_name"] in ("MatMul", "Gemm", "Conv"):
            shapes = facts["input_type_shape"][:2] + facts["output_type_shape"]
            a, b, out = (next(iter(shape.values())) for shape in shapes)
            total += (
                2 * math.prod(out) * (math.prod(b[1:]) if facts["op_name"] == "Conv" else a[-1])
            )
    return total


def in_turn(run, all_feeds: list[dict]):
    return partial(lambda feeds: run(next(feeds)), itertools.cycle(all_feeds))


def time_fp32(arguments, peak: Peak) -> bool:
    print(f"\n{'fp32, ms':<24}" + "".join(f"{name:>13}" for name in OPEN), end="")
    print(f"{'ratio':>7}{'limit':>7}{'error':>9}{'of peak':>9}")
    passed = True
    for label, name, variants, limit in CASES:
        if arguments.model and name not in arguments.model:
            continue
        path, all_feeds = models.path(name), [models.feeds(name, **one) for one in variants]
        runs = {engine: load(path, arguments.threads) for engine, load in OPEN.items()}
        got, want = (runs[engine](all_feeds[0])[0] for engine in ("Jouleflow", "ONNX Runtime"))
        error = relative_error(got, want)
        seconds = time_in_turns(
            {engine: in_turn(run, all_feeds) for engine, run in runs.items()}, arguments.rounds
        )
        ours, *peers = seconds.values()
        ratio = max(median_ratio(ours, theirs) for theirs in peers)
        rate = arguments.threads * max(peak.operations_per_second() for _ in range(10))
        share = count_operations(path, all_feeds[0]) / rate / statistics.median(ours)
        times = "".join(f"{1e3 * statistics.median(one):13.2f}" for one in seconds.values())
        line = f"{label:<24}{times}{ratio:7.2f}{limit:7.2f}{error:9.0e}{share:9.0%}"
        passed &= judge(line, ratio <= limit and error <= MOST_FP32_ERROR)
    return passed


def text_feeds(tokens: int) -> dict:
    """Real text, since rounding errors are far larger on random tokens."""
    tokenizer = Tokenizer.from_file(
        str(models.download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    )
    tokenizer.enable_truncation(tokens)
    ids = np.array([tokenizer.encode((ROOT / "LICENSE").read_text()).ids])
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def race_narrow(arguments, ours: dict, peers: dict, judges_error: bool) -> bool:
    """The first of ours is held to the faster peer's time, and to the closer peer's error."""
    feeds, runs = text_feeds(128), ours | peers
    want = OPEN["Jouleflow"](models.path("minilm"), arguments.threads)(feeds)[0]
    errors = {name: relative_error(run(feeds)[0], want) for name, run in runs.items()}
    seconds = time_in_turns(
        {name: partial(run, feeds) for name, run in runs.items()}, arguments.rounds
    )
    ratios = {
        name: max(median_ratio(seconds[name], seconds[peer]) for peer in peers) for name in ours
    }
    for name in runs:
        ratio = f", ratio {ratios[name]:.2f}" if name in ours else ""
        milliseconds = 1e3 * statistics.median(seconds[name])
        print(f"  {name:<44}{milliseconds:7.2f} ms, error {errors[name]:.4f}{ratio}")
    first = next(iter(ours))
    is_close = not judges_error or errors[first] <= min(errors[peer] for peer in peers)
    return judge(
        f"  The limit is {MOST_NARROW_RATIO}", ratios[first] <= MOST_NARROW_RATIO and is_close
    )


def is_offered(precision: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return jf.Session(models.path("minilm"), precision=precision).precision == precision


def time_narrow(arguments, _: Peak) -> bool:
    path, threads, passed = models.path("minilm"), arguments.threads, True
    precisions = [precision for precision in ("int8", "int16", "bf16") if is_offered(precision)]
    print("\nMiniLM on 128 tokens of text, with errors against fp32")
    if "int8" in precisions:
        ours, peers = {"Jouleflow, int8": OPEN["Jouleflow"](path, threads, "int8")}, {}
        logging.disable(logging.WARNING)
        with tempfile.TemporaryDirectory() as folder:
            for scope in ("tensor", "channel"):
                file = Path(folder) / f"{scope}.onnx"
                quantize_dynamic(path, file, per_channel=scope == "channel")
                ours[f"Jouleflow, its file quantised per {scope}"] = OPEN["Jouleflow"](
                    file, threads
                )
                peers[f"ONNX Runtime, quantised per {scope}"] = OPEN["ONNX Runtime"](file, threads)
        passed &= race_narrow(arguments, ours, peers, judges_error=True)
    if "bf16" in precisions:
        ours = {"Jouleflow, bf16": OPEN["Jouleflow"](path, threads, "bf16")}
        peers = {"OpenVINO, bf16": OPEN["OpenVINO"](path, threads, "bf16")}
        passed &= race_narrow(arguments, ours, peers, judges_error=False)
    else:
        print("  This CPU has no bf16, so that was not timed.")

    print("\nEach precision's error against fp32 on random inputs, and its share of fp32's time")
    for name, variants in {case[1]: case[2] for case in CASES if "batch" not in case[2][0]}.items():
        feeds = models.feeds(name, **variants[0])
        runs = {
            precision: partial(OPEN["Jouleflow"](models.path(name), threads, precision), feeds)
            for precision in ("fp32", *precisions)
        }
        seconds = time_in_turns(runs, max(arguments.rounds // 3, 1))
        for precision in precisions:
            error = relative_error(runs[precision]()[0], runs["fp32"]()[0])
            ratio = median_ratio(seconds[precision], seconds["fp32"])
            print(f"  {name:<12}{precision}: error {error:.4f}, time {ratio:.2f}", flush=True)
    return passed


def time_product(arguments, peak: Peak) -> bool:
    a, b = np.random.default_rng(0).standard_normal((2, PRODUCT_SIDE, PRODUCT_SIDE), np.float32)
    graph = jf.Graph()
    graph.output("c", graph.placeholder("a", a.shape) @ graph.constant(b))
    session, operations = jf.Session(graph, threads=1), 2 * PRODUCT_SIDE**3
    session.run({"a": a})
    rates, peaks = [], []
    for _ in range(3 * arguments.rounds):
        peaks.append(peak.operations_per_second(operations))
        start = time.perf_counter()
        session.run({"a": a})
        rates.append(operations / (time.perf_counter() - start))
    share = median_ratio(rates, peaks)
    return judge(
        f"\nA product of side {PRODUCT_SIDE} on one thread: {share:.1%} of the core's peak of "
        f"{statistics.median(peaks) / 1e9:.0f} GFLOP/s (at least {LEAST_PEAK_SHARE:.0%}); "
        f"{max(rates) / max(peaks):.1%} between the best run of each",
        share >= LEAST_PEAK_SHARE,
    )


def slowing_by_meter(run, period_s: float, rounds: int) -> float:
    measured, unmeasured = [], []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(rounds):
            before = engines.time_block(run)
            with jf.Meter(Path(folder) / f"{number}.jf", period_s=period_s):
                measured.append(engines.time_block(run))
            unmeasured.append((before + engines.time_block(run)) / 2)
    return median_ratio(measured, unmeasured) - 1


def time_spans(arguments, _: Peak) -> bool:
    """The shortest case, with and without a meter. With a long period, only the spans count."""
    session = jf.Session(models.path("minilm"), threads=arguments.threads)
    run = partial(session.run, models.feeds("minilm", length=32))
    spans, both = (slowing_by_meter(run, period_s, 4 * arguments.rounds) for period_s in (1, 0.01))
    return judge(
        f"\nA span for each operator slows MiniLM at 32 tokens by {spans:.1%} (at most "
        f"{MOST_SPAN_COST:.0%}); with a sampler every 10 ms on the same cores, by {both:.1%}",
        spans <= MOST_SPAN_COST,
    )


PARTS = {"fp32": time_fp32, "narrow": time_narrow, "product": time_product, "spans": time_spans}


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the example models beside two peers.")
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    parser.add_argument("--model", action="append", choices=models.NAMES, help="for fp32")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--peak", type=Path, default=ROOT / "build/bench/bench/libbench_peak.so")
    arguments = parser.parse_args()
    isa = jf.Session(models.path("minilm")).isa
    print(f"{engines.describe_machine()}; {isa} kernels, {arguments.threads} threads")
    results = [PARTS[part](arguments, Peak(arguments.peak)) for part in arguments.part or PARTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
