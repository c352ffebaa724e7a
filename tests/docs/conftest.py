import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jouleflow as jf
from support.fecom_files import Machine, write_experiment
from support.notebooks import notebook

# What support.launchers gives to mpirun as options, which a reader needs none of.
LOCAL_OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def write_models(folder):
    random = np.random.default_rng(0)
    np.save(folder / "samples.npy", random.standard_normal((32, 32), np.float32))

    graph = jf.Graph()
    first, second = random.standard_normal((2, 32, 32), np.float32)
    graph.output("y", jf.ops.relu(graph.placeholder("x", ("batch", 32)) @ first) @ second)
    graph.save(folder / "model.onnx")

    graph = jf.Graph()
    operands = graph.placeholder("x", (4,)), graph.constant(2, "float32")
    scale = {"op_type": "my.domain.Scale", "dtype": "float32", "shape": (4,)}
    graph.output("y", jf.ops.custom(np.multiply, *operands, **scale))
    graph.save(folder / "custom.onnx")

    graph = jf.Graph()
    words, counts = jf.ops.file_histogram(graph.placeholder("path", (), "string"))
    graph.output("words", words)
    graph.output("counts", counts)
    graph.save(folder / "words.onnx")

    graph = jf.Graph()
    names = "input_ids", "attention_mask", "token_type_ids"
    tokens = [graph.placeholder(name, ("batch", "length"), "int64") for name in names]
    graph.output("hidden", jf.ops.stack(tokens, -1).astype("float32"))
    graph.save(folder / "minilm.onnx")


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """A folder with the files that the manual takes the reader to have. None is a recording."""
    folder = tmp_path_factory.mktemp("manual") / "files"
    shutil.copytree(Path(__file__).with_name("stand_ins"), folder)
    for version in "old", "new":
        (folder / version).mkdir()
        shutil.copy(folder / "train.py", folder / version)
    (folder / "book.ipynb").write_text(json.dumps(notebook("import numpy", "numpy.ones(3).sum()")))
    write_experiment(folder / "method-level", 1, [Machine([(40, 50)]).record("fit", 40, 50)])
    write_models(folder)
    return folder


@pytest.fixture
def follow(workspace, stand_ins):
    """Runs the examples of a page, among the stand-ins, with the installed package."""
    shutil.copytree(stand_ins, workspace.folder, dirs_exist_ok=True)
    environment = workspace.environment | LOCAL_OPEN_MPI
    environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment["OPENBLAS_NUM_THREADS"] = "1"
    environment["IPYTHONDIR"] = str(workspace.folder / "ipython")

    def follow(page):
        # A file, since a server that a failed example leaves behind would hold a pipe open.
        log = workspace.folder / "examples.log"
        with log.open("w") as output:
            reader = subprocess.Popen(
                [sys.executable, "-m", "support.follow_page", page],
                cwd=workspace.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            status = reader.wait(600)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(reader.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(page, status, log.read_text())

    return follow
