"""Sessions in other processes."""

import copy
import pickle
import runpy
import sys

import cloudpickle
import numpy as np
import onnx
import pytest

import jouleflow as jf
from support.commands import ROOT
from support.onnx_models import make_model, node, save
from support.plans import make_plan

RANDOM = np.random.default_rng(0)
X, WEIGHTS = (RANDOM.normal(size=(64, 64)).astype(np.float32) for _ in range(2))
PRODUCT = [node("MatMul", "x,w")], {"x": X}, {"w": WEIGHTS}


def test_another_process_needs_none_of_the_files(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    onnx.save(make_model(*PRODUCT), "model.onnx", save_as_external_data=True, location="weights")
    session = jf.Session("model.onnx", threads=3, fusion=False, monitor=False)
    monkeypatch.chdir("/")
    (workspace.folder / "saved").write_bytes(pickle.dumps((session, X)))
    for name in ("model.onnx", "weights"):
        (workspace.folder / name).unlink()
    code = """import pickle, numpy
session, x = pickle.loads(pickle.dumps(pickle.load(open("saved", "rb"))))
numpy.save("y", session.run({"x": x})["y"])
print(session.threads)"""
    assert workspace.execute(sys.executable, "-c", code).stdout == "3\n"
    assert np.array_equal(np.load(workspace.folder / "y.npy"), session.run({"x": X})["y"])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("way", ["precision", "by node", "plan"])
def test_it_keeps_its_precisions(tmp_path, way):
    model = save(tmp_path, *PRODUCT)
    options = {
        "precision": {"precision": "int8"},
        "by node": {"precision": {"y": "int8"}},
        "plan": {"plan": make_plan(model, {"y": "int8"})},
    }
    session = jf.Session(model, **options[way])
    got, want = (one.run({"x": X})["y"] for one in (pickle.loads(pickle.dumps(session)), session))
    assert np.array_equal(got, want)


def test_it_has_the_graph_as_it_was_and_the_variables_as_they_are():
    graph = jf.Graph()
    x, scale = graph.placeholder("x", (2,)), graph.variable("scale", np.ones(2, np.float32))
    graph.output("y", jf.ops.custom(lambda v: v + 1, x * scale, dtype="float32", shape=(2,)))
    session = jf.Session(graph)
    graph.output("later", x)
    session.assign("scale", value := np.float32([2, 3]))
    value[:] = 0
    feeds = {"x": np.float32([10, 10])}
    for twin in (pickle.loads(cloudpickle.dumps(session)), copy.copy(session)):
        assert {name: y.tolist() for name, y in twin.run(feeds).items()} == {"y": [21, 31]}
        twin.assign("scale", value)
    assert session.run(feeds)["y"].tolist() == [21, 31]


def test_a_changed_file_is_not_passed_off_as_the_model(tmp_path):
    session = jf.Session(save(tmp_path, *PRODUCT))
    save(tmp_path, [node("Relu", "x")], {"x": X})
    with pytest.raises(jf.Error, match=r"model\.onnx has changed or gone"):
        pickle.dumps(session)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["minilm", "resnet18"])
def test_a_real_models_plan_still_fits_it(name):
    path = runpy.run_path(str(ROOT / "examples/models.py"))["path"](name)
    session = jf.Session(path, plan=make_plan(path))
    assert pickle.loads(pickle.dumps(session)).inputs == session.inputs


@pytest.mark.slow
def test_the_example_for_dask(workspace):
    lines = [f"There are {count} cats." for count in range(70)]
    workspace.write("lines.txt", "\n".join(lines))
    example = ROOT / "examples/embed_with_dask.py"
    result = workspace.execute(sys.executable, example, "lines.txt", "out.npy")
    assert result.returncode == 0, result.stderr
    graph = runpy.run_path(str(ROOT / "examples/embed_sentences.py"))["build"]()
    want = jf.Session(graph).run({"sentences": lines})["embeddings"]
    np.testing.assert_allclose(np.load(workspace.folder / "out.npy"), want, atol=1e-5)
