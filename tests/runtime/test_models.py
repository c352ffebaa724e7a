"""The example models against ONNX Runtime."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import jouleflow as jf
from support.onnx_models import assert_close, floats, run_reference

model_path = runpy.run_path(str(Path(__file__).parents[2] / "examples/models.py"))["path"]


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
