"""Tunes MiniLM and ResNet-50 with the command, and holds each plan to fresh inputs.

A plan must stay within its budget, and cost no more than the best single precision that does.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from engines import judge, median_ratio, relative_error
from sklearn.datasets import load_sample_images
from tokenizers import Tokenizer

import jouleflow as jf

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
import models

TUNING_SAMPLES, FRESH_SAMPLES, TOKENS, SIDE = 32, 64, 128, 224
PRECISIONS = ("fp32", "int16", "bf16", "int8")
MOST_CPU_WITH_BF16, NOISE = 0.55, 1.03


def passages(count: int, random: np.random.Generator) -> dict:
    """Stretches of Python's own manual that do not overlap."""
    file = models.download("Xenova/all-MiniLM-L6-v2", "tokenizer.json")
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    ids = np.array(tokenizer.encode("\n".join(dict.fromkeys(topics.values()))).ids)
    inner = ids[1 : 1 + (len(ids) - 2) // (TOKENS - 2) * (TOKENS - 2)].reshape(-1, TOKENS - 2)
    chosen = random.permutation(inner)[:count]
    ids = np.column_stack([np.full(count, ids[0]), chosen, np.full(count, ids[-1])])
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def pictures(count: int, random: np.random.Generator) -> dict:
    """Crops of scikit-learn's two photographs, normalised as for ImageNet."""
    photographs, crops = load_sample_images().images, []
    for index in range(count):
        photograph = photographs[index % 2][:, :: random.choice([-1, 1])]
        top, left = (random.integers(size - SIDE) for size in photograph.shape[:2])
        crops.append(photograph[top : top + SIDE, left : left + SIDE] / 255)
    images = (np.array(crops) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return {"image": np.ascontiguousarray(images.transpose(0, 3, 1, 2), np.float32)}


SAMPLES = {"minilm": passages, "resnet50": pictures}


def rows(samples: dict, first: int, count: int) -> dict:
    return {name: array[first : first + count] for name, array in samples.items()}


def tune(path: Path, samples: dict, budget: float, limit_s: float) -> jf.Plan:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "jouleflow", "tune", path, f"--max-error={budget}"]
        for index, (name, array) in enumerate(samples.items()):
            np.save(Path(folder, f"{index}.npy"), array)
            command.append(f"--input={name}={index}.npy")
        start = time.monotonic()
        command += [f"--time-limit={limit_s}", "-o", "plan.json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        print(done.stdout if done.returncode == 0 else done.stderr)
        print(f"  It took {time.monotonic() - start:.0f} s of {limit_s:g}.")
        return jf.Plan.load(Path(folder, "plan.json"))


def costs_in_turns(sessions: dict, feeds: dict, rounds: int) -> tuple[dict, dict]:
    """Each one's CPU seconds and seconds for a run, in each round."""
    cpu, wall = ({name: [] for name in sessions} for _ in range(2))
    for number in range(rounds):
        for name in list(sessions)[:: -1 if number % 2 else 1]:
            start_cpu, start, runs = time.process_time(), time.perf_counter(), 0
            while time.perf_counter() - start < 0.15:
                sessions[name].run(feeds)
                runs += 1
            cpu[name].append((time.process_time() - start_cpu) / runs)
            wall[name].append((time.perf_counter() - start) / runs)
    return cpu, wall


def check(name: str, budget: float, arguments: argparse.Namespace) -> bool:
    path = models.path(name)
    samples = SAMPLES[name](TUNING_SAMPLES + FRESH_SAMPLES, np.random.default_rng(0))
    plan = tune(path, rows(samples, 0, TUNING_SAMPLES), budget, arguments.time_limit)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        singles = {p: jf.Session(path, precision=p, threads=plan.threads) for p in PRECISIONS}
    sessions = {p: s for p, s in singles.items() if s.precision == p}
    sessions["plan"] = jf.Session(path, plan=plan)

    worst = dict.fromkeys(sessions, 0.0)
    for index in range(FRESH_SAMPLES):
        feeds = rows(samples, TUNING_SAMPLES + index, 1)
        outputs = {key: session.run(feeds) for key, session in sessions.items()}
        for key, got in outputs.items():
            errors = [relative_error(got[port], want) for port, want in outputs["fp32"].items()]
            worst[key] = max(worst[key], *errors)
    cpu, wall = costs_in_turns(sessions, rows(samples, 0, plan.batch), arguments.rounds)
    ratios = {key: median_ratio(cpu[key], cpu["fp32"]) for key in sessions}
    for key in sessions:
        print(
            f"  {key:<6}{1e3 * statistics.median(cpu[key]) / plan.batch:7.1f} ms of CPU a sample,"
            f" {ratios[key]:.2f} of fp32's; {median_ratio(wall[key], wall['fp32']):.2f} of its"
            f" time; worst fresh error {worst[key]:.2g}"
        )
    best = min((key for key in singles if worst.get(key, np.inf) <= budget), key=ratios.get)
    against_best = median_ratio(cpu["plan"], cpu[best])
    verdicts = [
        judge(f"  The error is {worst['plan']:.2g}, of {budget:g}.", worst["plan"] <= budget),
        judge(f"  It takes {against_best:.2f} of the CPU time of {best}.", against_best <= NOISE),
    ]
    if "bf16" in sessions and budget >= 1e-2:
        line = f"  With BF16, the limit is {MOST_CPU_WITH_BF16} of fp32's CPU time."
        verdicts.append(judge(line, ratios["plan"] <= MOST_CPU_WITH_BF16))
    print()
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--budgets", nargs="+", type=float, default=[1e-2, 5e-2])
    parser.add_argument("--time-limit", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    cases = [(name, budget) for name in arguments.models for budget in arguments.budgets]
    return 0 if all([check(*case, arguments) for case in cases]) else 1  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
