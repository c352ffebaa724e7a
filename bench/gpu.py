"""Time and GPU joules for an inference in fp16, beside PyTorch on the same card.

Each engine has a process of its own, and they take turns. Both take and give NumPy arrays.
It exits with 1 if Jouleflow takes more of either, or if the results differ.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import gpu_models
import numpy as np
from gpu_energy import Counter

WARMING_S, MEASURED_S, MARGIN_S = 0.3, 1.0, 0.4
MOST_DIFFERENCE = 2e-2
loaded = {}


def open_jouleflow(name):
    import jouleflow as jf

    session = jf.Session(gpu_models.path(name), device="cuda", precision="fp16")
    return lambda feeds: next(iter(session.run(feeds).values()))


def open_pytorch(name):
    import torch

    torch.backends.cudnn.benchmark = True
    network = gpu_models.network(name).to("cuda", torch.half, memory_format=torch.channels_last)

    def send(array):
        x = torch.from_numpy(array).to("cuda")
        return x.to(torch.half, memory_format=torch.channels_last) if x.ndim == 4 else x

    @torch.inference_mode()
    def run(feeds):
        return network(*map(send, feeds.values())).float().cpu().numpy()

    return run


def prepare(open_engine, name, batch):
    """In an engine's process. Returns its result."""
    if loaded.get("name") != name:
        loaded.update(name=name, run=open_engine(name))
    loaded["feeds"] = gpu_models.feeds(name, batch)
    return [loaded["run"](loaded["feeds"]) for _ in range(5)][-1]


def repeat():
    """In an engine's process. Returns the mean seconds of a run."""
    start, runs = time.monotonic(), 0
    while (elapsed_s := time.monotonic() - start) < WARMING_S + MEASURED_S + MARGIN_S:
        loaded["run"](loaded["feeds"])
        runs += 1
    return elapsed_s / runs


def take_turn(process, counter):
    """The seconds and the joules of a run, from the card's power while the runs go on."""
    running = process.submit(repeat)
    time.sleep(WARMING_S)
    start_s, start_joules = counter.next_reading()
    time.sleep(MEASURED_S)
    end_s, end_joules = counter.next_reading()
    seconds = running.result()
    return seconds, seconds * (end_joules - start_joules) / (end_s - start_s)


def compare(engines, counter, name, batch, rounds):
    ours, theirs = (
        process.submit(prepare, engine, name, batch).result() for engine, process in engines.items()
    )
    difference = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    turns = [[take_turn(process, counter) for process in engines.values()] for _ in range(rounds)]
    line, passed = f"{name:9} {batch:5}", difference <= MOST_DIFFERENCE
    for figure in range(2):
        ours, theirs = (statistics.median(turn[i][figure] for turn in turns) for i in range(2))
        line += f" {1000 * ours:10.3f} {1000 * theirs:10.3f} {ours / theirs:6.2f}"
        passed &= ours <= theirs
    print(f"{line} {difference:10.1e}{'' if passed else '  MISSED'}", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=gpu_models.NAMES, default=gpu_models.NAMES)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    counter, spawn = Counter(), multiprocessing.get_context("spawn")
    figures = "".join(f" {unit:>10} {'PyTorch':>10} {'ratio':>6}" for unit in ("ms", "GPU mJ"))
    print(f"{'model':9} {'batch':>5}{figures} {'difference':>10}")
    with ProcessPoolExecutor(1, spawn) as ours, ProcessPoolExecutor(1, spawn) as theirs:
        engines = {open_jouleflow: ours, open_pytorch: theirs}
        passed = [
            compare(engines, counter, name, batch, options.rounds)
            for name in options.models
            for batch in options.batches
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
