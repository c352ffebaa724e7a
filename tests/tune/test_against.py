"""ONNX Runtime beside a plan."""

import math
import subprocess
import sys

import numpy as np
import pytest

import jouleflow as jf
from jouleflow._against import _worst_error, import_runtime
from jouleflow.plan import Plan
from support.cpu_counter import CpuCounter
from support.onnx_models import floats, node, save
from support.plans import make_plan

RANDOM = np.random.default_rng(3)
X, W = floats(RANDOM, 5, 8, 256), floats(RANDOM, 256, 256)
NAMES = ["ONNX Runtime", "ONNX Runtime, exported", "Jouleflow, tuned"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The model and the exported file, with plan.json and x.npy in the working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sys").mkdir()
    monkeypatch.setenv("JOULEFLOW_SYSFS", str(tmp_path / "sys"))
    model = save(tmp_path, [node("MatMul", "x,w")], {"x": X}, {"w": W})
    plan = make_plan(model, {"y": "int8"}, batch=2)
    plan.export(model, "tuned.onnx")
    plan.save("plan.json")
    np.save("x.npy", X.astype(">f4"))
    return model, "tuned.onnx"


@pytest.mark.paced
def test_joules_are_those_of_each_runtimes_own_time(files, tmp_path):
    model, exported = files
    with CpuCounter(tmp_path / "sys", idle_watts=50, busy_watts=0):
        rows = Plan.load("plan.json").against(
            "onnxruntime", model, {"x": X}, exported=exported, time_limit_s=1.5
        )
    assert [row.name for row in rows] == NAMES
    assert rows[0].error < 1e-5
    assert 1e-3 < rows[1].error < 2e-2
    has_int8 = jf.Session(model, precision="int8").precision == "int8"
    assert (1e-3 if has_int8 else 0) <= rows[2].error < 2e-2
    for row in rows:
        assert (row.estimated, row.batch, row.checked_samples) == (False, 2, 5)
        assert row.joules_per_sample * row.samples_per_s == pytest.approx(50, rel=0.3)


def run_module(*arguments):
    command = [sys.executable, "-m", "jouleflow._against", "--runtime=onnxruntime", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_table_marks_an_estimate(files):
    settings = f"--model={files[0]}", "--plan=plan.json", "--batch=8", "--time-limit=0.2"
    result = run_module(*settings, "--input=x=x.npy")
    assert result.returncode == 0, result.stderr
    _, peer, ours, legend, mark = result.stdout.splitlines()
    assert (peer.split("~")[0].strip(), ours.split("~")[0].strip()) == (NAMES[0], NAMES[2])
    assert "batch of 8" in legend
    assert mark.startswith("~ Estimated")
    result = run_module(*settings, "--input=x=plan.json")
    assert (result.returncode, result.stderr.split(": ")[0]) == (1, "--input x=plan.json")


def test_mistakes_are_named(files, monkeypatch):
    model, _ = files
    for inputs, options, message in [
        ({}, {}, "at least one"),
        ({"x": X, "z": X[1:]}, {}, "equally many samples"),
        ({"x": X}, {"batch": 0}, "must be above 0"),
        ({"x": X}, {"exported": "plan.json"}, "ONNX Runtime fails on plan.json"),
    ]:
        with pytest.raises(jf.Error, match=message):
            Plan.load("plan.json").against("onnxruntime", model, inputs, **options)
    with pytest.raises(jf.Error, match='the runtime is "os"; it can be onnxruntime'):
        import_runtime("os")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(jf.Error, match="-m pip install onnxruntime"):
        import_runtime("onnxruntime")


@pytest.mark.parametrize(
    ("got", "want", "error"),
    [
        ([[300, 400], [3, 5]], [[300, 400], [3, 4]], 0.2),
        ([[0, 0], [-math.inf, 3]], [[0, 0], [-math.inf, 2]], 0.5),
        ([[1, 1], [1, math.nan]], [[1, 1], [1, 1]], math.inf),
        ([1, 2], [1, 2, 3], math.inf),
        (["a", "b"], ["a", "b"], 0),
    ],
)
def test_the_error_is_that_of_the_worst_sample(got, want, error):
    assert _worst_error(np.array(got), np.array(want), batch=2) == pytest.approx(error)
