"""Each example prints the same measured and unmeasured, and makes the calls that its code shows."""

import sys

import pytest

from support.commands import ROOT, calls_of, rows_of
from support.notebooks import write_notebook


def measure_example(workspace, name):
    # Sums in several threads may be ordered differently from one run to the next.
    workspace.environment.update(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1", CUDA_VISIBLE_DEVICES="")
    plain = workspace.execute(sys.executable, ROOT / "examples" / name)
    measured = workspace.succeed("run", "-o", "run.jf", ROOT / "examples" / name)
    assert measured.stdout == plain.stdout
    assert "loss: " in plain.stdout and float(plain.stdout.split()[-1]) > 0.9
    return workspace.report()


def assert_calls(report, expected):
    calls = calls_of(report)
    assert {name: calls.get(name) for name in expected} == expected, calls


def test_pytorch(workspace):
    report, steps = measure_example(workspace, "train_digits.py"), 30 * 23
    assert_calls(
        report,
        {
            "torch.Tensor.backward": steps,
            "torch.optim.Adam.step": steps,
            "torch.nn.functional.cross_entropy": steps,
            "torch.nn.Module.__call__": steps + 1,
            "torch.nn.Conv2d.__call__": 2 * (steps + 1),
            "torch.randperm": 30,
        },
    )
    rows = rows_of(report)
    model = rows["torch.nn.Module.__call__"]
    assert model["inclusive"]["joules"] > model["joules"] + rows["torch.relu"]["joules"]


@pytest.mark.slow
def test_keras(workspace):
    once = ["Sequential", "Input", "Model.compile", "Model.fit", "Model.evaluate"]
    expected = {f"keras.{name}": 1 for name in once} | {"keras.layers.Dense": 2}
    assert_calls(measure_example(workspace, "train_keras.py"), expected)


@pytest.mark.slow
def test_jax(workspace):
    assert_calls(
        measure_example(workspace, "train_jax.py"),
        {
            "jax.jit(train_step)": 20 * 22,
            "jax.random.normal": 2,
            # A compiled step is one call, so these are only those of the test.
            "jax.nn.log_softmax": None,
            "jax.nn.relu": 1,
            "jax.Array.__matmul__": 2,
            "jax.Array.argmax": 1,
            "jax.numpy.mean": 1,
        },
    )


@pytest.mark.slow
def test_scikit_learn(workspace):
    models = [
        "pipeline.Pipeline",
        "ensemble.RandomForestClassifier",
        "model_selection.GridSearchCV",
    ]
    expected = {f"sklearn.{model}.{method}": 1 for model in models for method in ("fit", "predict")}
    expected |= {"sklearn.metrics.accuracy_score": 3, "sklearn.svm.SVC.fit": None}
    assert_calls(measure_example(workspace, "compare_classifiers.py"), expected)


@pytest.mark.slow
def test_transformers(workspace):
    report, steps = measure_example(workspace, "train_transformer.py"), 10 * 8
    assert_calls(
        report,
        {
            "transformers.AutoModelForCausalLM.from_config": 1,
            "transformers.GPT2Config": 1,
            "transformers.GPT2LMHeadModel.__call__": steps,
            "transformers.GPT2LMHeadModel.generate": 1,
            "torch.Tensor.backward": steps,
            "torch.optim.lr_scheduler.LRScheduler.step": steps,
            "torch.utils.data.DataLoader.__iter__": 10,
            "torch.utils.data.DataLoader.__next__": steps,
            "torch.utils.data.DataLoader (exhausted)": 10,
        },
    )


@pytest.mark.slow
def test_the_notebook(workspace):
    write_notebook(workspace)
    result = workspace.succeed("run", "-o", "run.jf", ROOT / "examples/digits.ipynb")
    fit = "sklearn.ensemble.RandomForestClassifier.fit"
    assert fit in result.stdout and calls_of(workspace.report())[fit] == 1
