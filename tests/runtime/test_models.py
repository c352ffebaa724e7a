"""The example models against ONNX Runtime."""

import runpy
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import jouleflow as jf
from support.onnx_models import assert_close, floats, run_reference

examples = runpy.run_path(str(Path(__file__).parents[2] / "examples/models.py"))
model_path, model_feeds = examples["path"], examples["feeds"]


def check_everywhere(path, all_feeds, monkeypatch):
    wanted = [run_reference(path, feeds) for feeds in all_feeds]
    settings = [("avx512", 2, True), ("avx512", 1, False), ("avx2", 5, True), ("portable", 2, True)]
    for isa, threads, fusion in settings:
        monkeypatch.setenv("JOULEFLOW_ISA", isa)
        session = jf.Session(path, threads=threads, fusion=fusion)
        assert session.isa in (isa, "avx2", "portable")
        assert isa != "portable" or session.isa == isa
        for feeds, want in zip(all_feeds, wanted, strict=True):
            assert_close(session.run(feeds), want, 1e-4, (isa, threads, fusion))


def sentences(random, batch, length):
    lengths = random.integers(1, length + 1, (batch, 1))
    return {
        "input_ids": random.integers(0, 30522, (batch, length)),
        "attention_mask": (np.arange(length) < lengths).astype(np.int64),
        "token_type_ids": random.integers(0, 2, (batch, length)),
    }


def test_minilm(monkeypatch):
    random = np.random.default_rng(0)
    shapes = [(1, 128), (1, 1), (3, 17), (1, 512)]
    check_everywhere(model_path("minilm"), [sentences(random, *s) for s in shapes], monkeypatch)


def test_minilm_explains_a_token_that_it_does_not_have():
    feeds = sentences(np.random.default_rng(0), 1, 4)
    feeds["input_ids"][0, 2] = 30522
    with pytest.raises(jf.Error, match='index 30522 in "input_ids" is out of range'):
        jf.Session(model_path("minilm")).run(feeds)


@pytest.mark.parametrize(
    ("name", "exporter", "batches"),
    [
        ("resnet18", "dynamo", (1, 4)),
        ("resnet50", "dynamo", (1, 2)),
        ("resnet18", "torchscript", (2,)),
        ("resnet18", "unfolded", (1,)),
        pytest.param("resnet18", "dynamo", (1,), marks=pytest.mark.slow),
        pytest.param("resnet50", "torchscript", (1,), marks=pytest.mark.slow),
        pytest.param("resnet50", "unfolded", (3,), marks=pytest.mark.slow),
    ],
)
def test_resnets(name, exporter, batches, monkeypatch):
    random = np.random.default_rng(0)
    path = model_path(name, exporter, dynamic_batch=batches != (1,))
    images = [{"image": floats(random, batch, 3, 224, 224)} for batch in batches]
    check_everywhere(path, images, monkeypatch)


def check(path, all_feeds):
    session = jf.Session(path, threads=2)
    for feeds in all_feeds:
        assert_close(session.run(feeds), run_reference(path, feeds), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("distilbert", [(1, 128), (3, 17), (1, 1)]),
        ("vit", [(1,), (2,)]),
        ("whisper", [(1,)]),
        ("distilgpt2", [(1, 32, 0), (2, 3, 20), (1, 1, 0)]),
    ],
)
def test_transformers(name, sizes):
    check(model_path(name), [model_feeds(name, *size) for size in sizes])


def generate(run, count):
    """The logits of each greedy step. The first starts from an empty cache."""
    prompt = np.array([[464, 1266, 835, 284, 3613, 2568, 318]])
    feeds = model_feeds("distilgpt2", length=prompt.size) | {"input_ids": prompt}
    steps = []
    for step in range(count):
        logits, *cache = run(feeds)
        steps.append(logits[0, -1])
        mask = np.ones((1, prompt.size + step + 1), np.int64)
        feeds = dict(zip(feeds, [logits[:, -1:].argmax(-1), mask, *cache], strict=True))
    assert cache[0].shape == (1, 12, prompt.size + count - 1, 64)
    return np.array(steps)


@pytest.mark.slow
def test_distilgpt2_generates_with_a_growing_cache():
    path = model_path("distilgpt2")
    session, reference = jf.Session(path, threads=2), onnxruntime.InferenceSession(path)
    got = generate(lambda feeds: session.run(feeds).values(), 48)
    want = generate(lambda feeds: reference.run(None, feeds), 48)
    assert got.argmax(1).tolist() == want.argmax(1).tolist()
    assert_close(dict(enumerate(got)), want, 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "width"), [("minilm", 384), ("distilbert", 768)])
def test_files_from_onnx_runtimes_optimizer(name, width, tmp_path):
    from onnxruntime.transformers.optimizer import optimize_model

    path = str(tmp_path / "optimized.onnx")
    optimized = optimize_model(str(model_path(name)), "bert", 12, width, opt_level=0)
    optimized.save_model_to_file(path)
    assert "com.microsoft" in {node.domain for node in optimized.nodes()}
    check(path, [model_feeds(name, 1, 64), model_feeds(name, 3, 17)])


@pytest.mark.slow
def test_a_file_from_onnx_runtimes_quantizer(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    path = tmp_path / "quantized.onnx"
    quantize_dynamic(model_path("minilm"), path)
    model, feeds = onnx.load(path), model_feeds("minilm", 2, 17)
    quantizers = [node for node in model.graph.node if node.op_type == "DynamicQuantizeLinear"]
    for node in quantizers[:2]:
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(node.output[0]))
    onnx.save(model, path)
    got, *got_steps = jf.Session(path).run(feeds).values()
    want, *want_steps = run_reference(path, feeds)
    # A last bit can move an activation by a whole step, and that grows from layer to layer. So
    # only the first layer must agree, and the output must be as near the float model's.
    assert len(got_steps) == 2
    for ours, theirs in zip(got_steps, want_steps, strict=True):
        assert np.abs(ours.astype(int) - theirs).max() <= 1
    (exact,) = run_reference(model_path("minilm"), feeds)
    assert np.linalg.norm(got - exact) < 1.25 * np.linalg.norm(want - exact)
