"""Training scripts that know nothing of Jouleflow. `pytest -s` shows their shares."""

import shutil
from pathlib import Path

import pytest

from support.commands import calls_of, rows_of

pytestmark = pytest.mark.slow

EVERY_STEP = {"data", "compile", "forward", "backward", "optimizer", "evaluation", "checkpoint"}
FUSED_STEP = {"data", "compile", "step", "evaluation", "checkpoint"}


def train(workspace, *command):
    shutil.copytree(Path(__file__).with_name("training"), workspace.folder, dirs_exist_ok=True)
    workspace.environment["OMP_NUM_THREADS"] = "1"
    result = workspace.succeed("run", "-o", "run.jf", *command)
    report = workspace.report("run.jf", "--by", "phase")
    assert not any("phases" in warning for warning in report["warnings"])
    return report, float(result.stdout.rpartition("decoding")[2])


def check(workspace, command, call, phases, steps):
    report, decoding_s = train(workspace, *command)
    rows = rows_of(report)
    assert calls_of(report).keys() == phases
    assert report["counts"] == {"steps": steps, "samples": 500}
    assert calls_of(workspace.report("run.jf", "--by", "epoch")) == {"epoch 1": 1, "epoch 2": 1}
    assert rows["data"]["own_seconds"] >= 0.9 * decoding_s > 0.9

    calls = rows_of(workspace.report())
    training_j = calls[call]["inclusive"]["joules"]
    # Making the trainer is no part of training, and can take long to import what it needs.
    making_j = calls.get(call.rpartition(".")[0], {"joules": 0})["joules"]
    # This row also holds the script's other calls, so the true share is a little higher.
    share = 1 - (rows["(no phase)"]["joules"] - making_j) / training_j
    data_share = rows["data"]["joules"] / training_j
    print(f"\n{command}: {share:.1%} in phases, {data_share:.1%} in data, of {training_j:.1f} J")
    assert share >= 0.9
    assert data_share >= 0.4 * decoding_s / calls[call]["seconds"]
    return calls_of(report)


def assert_resumes_in_the_second_epoch(workspace, *command):
    report, _ = train(workspace, *command)
    assert report["counts"] == {"steps": 8, "samples": 250}
    assert calls_of(workspace.report("run.jf", "--by", "epoch")) == {"epoch 2": 1}


def test_trainer(workspace):
    calls = check(workspace, ["with_trainer.py"], "transformers.Trainer.train", EVERY_STEP, 16)
    assert [calls[phase] for phase in ("forward", "backward", "optimizer")] == [32, 32, 16]
    for saved in workspace.folder.glob("out/*/*"):
        assert b"jouleflow" not in saved.read_bytes()
    assert_resumes_in_the_second_epoch(workspace, "with_trainer.py", "out/checkpoint-8")


@pytest.mark.parametrize("package", ["lightning", "pytorch_lightning"])
def test_lightning(workspace, package):
    command = ["with_lightning.py", package]
    calls = check(workspace, command, f"{package}.Trainer.fit", EVERY_STEP, 16)
    assert [calls[phase] for phase in ("forward", "backward", "optimizer")] == [32, 32, 16]
    (saved,) = workspace.folder.glob("lightning_logs/*/checkpoints/*")
    assert b"jouleflow" not in saved.read_bytes()


@pytest.mark.parametrize("back_end", ["tensorflow", "jax", "torch"])
def test_keras(workspace, back_end):
    workspace.environment["KERAS_BACKEND"] = back_end
    phases = EVERY_STEP if back_end == "torch" else FUSED_STEP
    check(workspace, ["with_keras.py"], "keras.Model.fit", phases, 32)
