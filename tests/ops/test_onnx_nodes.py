"""ONNX's own test cases: each is right, or is refused as not supported."""

import re
import runpy
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import jouleflow as jf
from jouleflow import onnx_backend
from support.commands import ROOT
from support.onnx_models import make_model, node

FEWEST_PASSED = 1830


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def assert_same(got, want, case):
    assert got.shape == want.shape
    if want.dtype.kind in "OU":
        assert got.tolist() == want.tolist()
        return
    assert got.dtype == want.dtype
    if want.dtype.kind in "iub":
        np.testing.assert_array_equal(got, want)
        return
    # The cases round once, but a graph of 16-bit nodes rounds after each of them.
    loose = {"float16": (4e-3, 1e-3), "bfloat16": (2**-6, 2**-7)}
    rtol, atol = loose.get(want.dtype.name, (case.rtol, 1e-6))
    np.testing.assert_allclose(got.astype(float), want.astype(float), rtol, max(atol, case.atol))


def passes(case):
    """False if the case is refused. A wrong answer or any other failure raises."""
    try:
        prepared = onnx_backend.prepare(case.model, threads=2)
        for inputs, wanted in case.data_sets:
            for got, want in zip(prepared.run(inputs), wanted, strict=True):
                assert_same(got, as_array(want), case)
    except jf.Error as error:
        if not re.search("not supported|supported only|only .* supported", str(error)):
            raise
        return False
    return True


def test_node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    passed, failures = 0, []
    for case in cases:
        try:
            passed += passes(case)
        except (AssertionError, jf.Error) as error:
            failures.append(f"{case.name}: {str(error)[:400]}")
    assert not failures, "\n".join(failures)
    print(f"{passed} of {len(cases)} cases passed")
    assert passed >= FEWEST_PASSED


def test_inputs_go_by_place_or_by_name_and_so_do_outputs():
    feeds = {"a": np.float32([5]), "b": np.float32([2])}
    model = make_model([node("Sub", "a,b")], feeds)
    assert onnx_backend.run_model(model, list(feeds.values()))[0] == 3
    assert onnx_backend.run_model(model, dict(reversed(feeds.items())))["y"] == 3
    with pytest.raises(jf.Error, match="1 inputs were given, but 2 are needed"):
        onnx_backend.run_model(model, feeds["a"])
    with pytest.raises(jf.Error, match="the device CUDA:1 is not supported"):
        onnx_backend.prepare(model, "CUDA:1")


def test_a_node_runs_by_itself_at_its_opset():
    softmax, x = node("Softmax", "x", axis=1), np.zeros((1, 2, 2), np.float32)
    assert (onnx_backend.run_node(softmax, [x]).y == 0.5).all()
    assert (onnx_backend.run_node(softmax, [x], opset_version=11).y == 0.25).all()
    assert onnx_backend.run_node(node("Clip", "x,,high"), [x, np.float32(-1)]).y.max() == -1


def test_the_operators_are_listed_once_each():
    names = onnx_backend.operators()
    assert "MatMul" in names
    assert len(names) == len(set(names))


def test_the_manual_lists_the_registry():
    script = runpy.run_path(str(ROOT / "docs/write_operators.py"))
    assert script["PAGE"].read_text() == script["current_page"]()
