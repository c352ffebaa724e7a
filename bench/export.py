"""The error and the CPU time, in ONNX Runtime, of models exported with an all-int8 plan.

    python bench/export.py minilm resnet50

Each time is the best of 20 runs on one thread, and the two files take turns.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import jouleflow as jf
from jouleflow._against import import_runtime

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import models

from support.plans import make_plan


def measure(name, batch, folder):
    runtime = import_runtime("onnxruntime")
    model, feeds, exported = models.path(name), models.feeds(name, batch), folder / "int8.onnx"
    note = make_plan(model, precision="int8").export(model, exported)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = [runtime.InferenceSession(path, options) for path in (model, exported)]

    def cpu_ms(session):
        start_s = time.thread_time()
        session.run(None, feeds)
        return (time.thread_time() - start_s) * 1e3

    before_ms, after_ms = np.min([list(map(cpu_ms, sessions)) for _ in range(20)], axis=0)
    want, got = (session.run(None, feeds)[0] for session in sessions)
    ours = next(iter(jf.Session(model, precision="int8").run(feeds).values()))
    errors = [np.linalg.norm(y - want) / np.linalg.norm(want) for y in (got, ours)]
    print(
        f"{name}, batch {batch}: {before_ms:.1f} ms to {after_ms:.1f} ms "
        f"({after_ms / before_ms:.2f}); error {errors[0]:.1e}, and {errors[1]:.1e} in Jouleflow. "
        f"{note}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="+", choices=models.NAMES)
    parser.add_argument("--batch", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.names:
            measure(name, arguments.batch, Path(folder))


if __name__ == "__main__":
    main()
