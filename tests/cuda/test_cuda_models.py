"""MiniLM, ViT and the ResNets, wholly on the GPU."""

import subprocess
import sys

import gpu_models
import pytest

import jouleflow as jf
from support import gpus
from support.commands import ROOT
from support.onnx_models import assert_close

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("gpu")]

MOST_ERROR = {"fp32": 1e-4, "tf32": 2e-2, "fp16": 2e-2, "bf16": 1e-1}


def check(name, path):
    """The emulator takes a minute over ViT, so it gets one image and fewer precisions."""
    is_quick = gpus.IS_REAL or name == "minilm"
    feeds = gpu_models.feeds(name, batch=3 if is_quick else 1, length=40)
    want = jf.Session(path).run(feeds).values()
    for precision in MOST_ERROR if is_quick else ["fp32", "fp16"]:
        session = gpus.on_gpu(path, precision)
        got, report = gpus.measure(session, feeds)
        assert not gpus.fallbacks(report)
        assert_close(got, want, MOST_ERROR[precision], precision)
        if is_quick:
            assert_close(session.run(feeds), want, MOST_ERROR[precision], precision)


@pytest.mark.parametrize("name", gpu_models.NAMES)
def test_example_models(name):
    # An export loads PyTorch, whose cuDNN must not meet the plug-in's.
    command = [sys.executable, ROOT / "examples/models.py", name]
    found = subprocess.run(command, capture_output=True, text=True)
    if found.returncode and gpus.IS_REAL:
        pytest.skip("it is not cached, and gpu-check downloads nothing")
    assert found.returncode == 0, found.stderr
    check(name, found.stdout.strip())


@pytest.mark.parametrize("name", gpu_models.NAMES if gpus.IS_REAL else ["minilm", "resnet18"])
def test_the_benchmarks_models(name):
    check(name, gpu_models.path(name))
