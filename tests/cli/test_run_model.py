"""`jouleflow run model.onnx`."""

import signal

import numpy as np
import onnx
import onnx.parser
import pytest

from support.commands import JOULEFLOW, assert_refused, calls_of, rows_of

MODEL = """
    <ir_version: 8, opset_import: ["" : 17]>
    small (float[batch, 2] x) => (float[batch, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
        product = MatMul(x, w)
        y = %s(product)
    }
"""


def save_model(workspace, last_operator="Softmax"):
    model = onnx.parser.parse_model(MODEL % last_operator)
    for node, name in zip(model.graph.node, ("project", "finish"), strict=True):
        node.name = name
    onnx.save(model, workspace.folder / "model.onnx")


def test_made_up_inputs_run_for_seconds_with_a_row_for_each_operator(workspace):
    save_model(workspace)
    result = workspace.succeed("run", "model.onnx", "--dim", "batch=20000")
    assert 'made up input "x"' in result.stderr and "batch=20000" in result.stderr
    assert "inferences: " in result.stderr
    report = workspace.report("model.jf")
    inferences = report["counts"]["inferences"]
    assert report["seconds"] >= 2 and inferences > 1
    assert calls_of(report) == dict.fromkeys(
        ("project", "finish", "jouleflow.Session.run"), inferences
    )
    assert {"MatMul", "Softmax"} <= rows_of(workspace.report("model.jf", "--by=type")).keys()


def test_a_model_waits_to_settle_and_can_be_interrupted(workspace):
    save_model(workspace)
    workspace.succeed("run", "model.onnx", "--repeat=1", "--settle=1")
    report = workspace.report("model.jf")
    assert report["settle"]["seconds"] >= 1
    with workspace.start(JOULEFLOW, "run", "model.onnx", "--settle") as job:
        assert any("settling" in line for line in job.stderr)
        job.send_signal(signal.SIGINT)
        assert job.wait() == -signal.SIGINT
    assert workspace.report("model.jf") == report


def test_given_inputs_give_saved_outputs(workspace):
    save_model(workspace, "Neg")
    np.save(workspace.folder / "x.npy", np.array([[1, 1], [0, 2]], np.float32))
    options = ("--input", "x=x.npy", "--save-outputs", "out", "--repeat", "7")
    assert "made up" not in workspace.succeed("run", "-o", "run.jf", "model.onnx", *options).stderr
    assert np.load(workspace.folder / "out/y.npy").tolist() == [[-4, -6], [-6, -8]]
    assert workspace.report()["counts"] == {"inferences": 7}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.onnx"], "No such file"),
        (["cut.onnx"], "cut off"),
        (["unknown.onnx"], "Frobnicate"),
        (["model.onnx", "--input", "z=right.npy"], "inputs are: x"),
        (["model.onnx", "--input", "x=shape.npy"], "shape"),
        (["model.onnx", "--input", "x=type.npy"], "float64"),
        (["model.onnx", "--dim", "length=3"], "length"),
        (["model.onnx", "--threads", "0"], "--threads"),
        (["model.onnx", "extra"], "extra"),
    ],
)
def test_bad_input_gets_one_line_and_no_recording(workspace, arguments, cause):
    folder = workspace.folder
    save_model(workspace, "Frobnicate")
    (folder / "model.onnx").rename(folder / "unknown.onnx")
    save_model(workspace)
    (folder / "cut.onnx").write_bytes((folder / "model.onnx").read_bytes()[:70])
    np.save(folder / "right.npy", np.ones((1, 2), np.float32))
    np.save(folder / "shape.npy", np.ones((1, 3), np.float32))
    np.save(folder / "type.npy", np.ones((1, 2)))
    assert_refused(workspace.jouleflow("run", *arguments), 125, cause)
    assert not list(folder.glob("*.jf"))


def test_labelled_models_are_set_against_each_other_per_inference(workspace):
    save_model(workspace)
    for label, repeat in ("few", 10), ("many", 40):
        options = ["--label", label, "--repeat", repeat, "--dim=batch=20000", "-o", f"{label}.jf"]
        workspace.succeed("run", "model.onnx", *options)
    few, many = workspace.report("few.jf", "many.jf")["variants"]
    assert (many["label"], many["per"]["unit"]) == ("many", "inferences")
    assert many["change"] == pytest.approx(many["joules"] / 4 / few["joules"] - 1)
