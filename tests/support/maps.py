"""Running `jouleflow map`, alone or under mpirun."""

import contextlib
import os
import re
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import jouleflow as jf
from support.commands import JOULEFLOW

PLUGIN = Path(jf.__file__).parent / "_native/lib/libjouleflow_mpi.so"
CHECKPOINT = "out/.unfinished-map/checkpoint"
PROGRESS = re.compile(r"jouleflow: (\d+) of (\d+) \w+ \(\d+%\).*\n")


def mpirun(workspace, *arguments):
    if not (shutil.which("mpirun") and PLUGIN.exists()):
        pytest.skip("needs openmpi-bin, and a build that found libopenmpi-dev")
    workspace.environment |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
    }
    return ["mpirun", "--quiet", "--oversubscribe", "--bind-to", "none", *arguments]


def command(workspace, *options, ranks=0, model="model.onnx", inputs=("x=x.npy",)):
    """With no ranks, there is no launcher."""
    launcher = mpirun(workspace, "-n", ranks) if ranks else []
    feeds = [word for setting in inputs for word in ("--input", setting)]
    return [*launcher, JOULEFLOW, "map", model, *feeds, "--save-outputs", "out", *options]


def execute(workspace, *words):
    """Lines of progress, which depend on the clock, move from stderr to `progress`."""
    result = workspace.execute(*words)
    result.progress = [(int(done), int(total)) for done, total in PROGRESS.findall(result.stderr)]
    result.stderr = PROGRESS.sub("", result.stderr)
    return result


def attempt(workspace, *options, **keywords):
    return execute(workspace, *command(workspace, *options, **keywords))


def succeed(workspace, *options, **keywords):
    result = attempt(workspace, *options, **keywords)
    assert result.returncode == 0, result.stderr
    assert not (workspace.folder / CHECKPOINT).parent.exists()
    return result


def outputs(workspace):
    return {path.stem: np.load(path) for path in (workspace.folder / "out").glob("*.npy")}


def output_bytes(workspace):
    return {path.name: path.read_bytes() for path in (workspace.folder / "out").glob("*.npy")}


def children_of(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def kill_midway(workspace, *options, **keywords):
    """SIGKILL for the launcher and every rank, as soon as there is a checkpoint."""
    with workspace.start(*command(workspace, *options, **keywords)) as process:
        while not (workspace.folder / CHECKPOINT).exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        for pid in [*children_of(process), process.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    assert (workspace.folder / CHECKPOINT).exists()


def amounts(result):
    """How much the run did, and how much it resumed after."""
    earlier = re.search(r"Resumed after ([\d.]+)", result.stdout)
    return float(result.stdout.split()[0]), float(earlier[1]) if earlier else 0


def save_network(workspace, count, width=24, depth=2, batch="batch", seed=0):
    """Writes model.onnx and x.npy, and returns what NumPy gives for them."""
    random = np.random.default_rng(seed)
    weights = (random.standard_normal((width, width)) / width**0.5).astype(np.float32)
    wanted = random.standard_normal((count, width), np.float32)
    np.save(workspace.folder / "x.npy", wanted)
    graph = jf.Graph()
    y = graph.placeholder("x", (batch, width))
    for _ in range(depth):
        y = y @ weights
    graph.output("y", y)
    graph.output("sum/2", y.sum(axis=1) / 2)
    graph.save(workspace.folder / "model.onnx")
    return wanted @ np.linalg.matrix_power(weights, depth)
