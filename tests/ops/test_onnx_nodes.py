"""ONNX's own test cases: each whose operators we have is right, or refused for a listed cause."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import jouleflow as jf

KNOWN_LIMITS = re.compile(
    r"element type \d+ is not supported|string is not supported|sequences, maps"
    r"|operators that are not supported|form of opset 8"
    r"|is not supported, only float32|training mode|transA is supported only|overhangs the padding"
    r"|\((MaxPool|Dropout|BatchNormalization)\): output"
)


def documented_operators():
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    table = page.split("## Operators")[1].split("\n## ")[0]
    rows = [line.split("|")[2] for line in table.splitlines() if line.startswith("|")]
    return set(re.findall(r"\w+", " ".join(rows[2:])))


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def check_case(case, path):
    """Whether the case ran. It may not give a wrong answer, or fail for an unlisted cause."""
    onnx.save(case.model, path)
    try:
        session = jf.Session(path, threads=2)
        for inputs, wanted in case.data_sets:
            feeds = {port.name: as_array(x) for port, x in zip(session.inputs, inputs, strict=True)}
            for got, want in zip(session.run(feeds).values(), map(as_array, wanted), strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
                # The cases round once, but a graph of float16 nodes rounds after each of them.
                rtol, atol = (4e-3, 1e-3) if got.dtype == np.float16 else (case.rtol, 1e-6)
                np.testing.assert_allclose(got, want, rtol, max(atol, case.atol), err_msg=case.name)
    except jf.Error as error:
        assert KNOWN_LIMITS.search(str(error)), f"{case.name}: {error}"
        return False
    return True


def test_the_documented_operators_are_those_that_exist(tmp_path):
    existing = set()
    for name in {schema.name for schema in onnx.defs.get_all_schemas()}:
        output = onnx.helper.make_empty_tensor_value_info("y")
        graph = onnx.helper.make_graph([onnx.helper.make_node(name, [], ["y"])], "g", [], [output])
        onnx.save(onnx.helper.make_model(graph), tmp_path / "model.onnx")
        try:
            jf.Session(tmp_path / "model.onnx")
        except jf.Error as error:
            if "operators that are not supported" in str(error):
                continue
        existing.add(name)
    assert existing == documented_operators()


def test_node_cases(cases, tmp_path):
    operators, passed, failures = documented_operators(), [], []
    for case in cases:
        used = {f"{node.domain}{node.op_type}" for node in case.model.graph.node}
        opset = max((o.version for o in case.model.opset_import if not o.domain), default=0)
        if not used <= operators or not 7 <= opset <= 29:
            continue
        try:
            if check_case(case, tmp_path / "model.onnx"):
                passed.append(used)
        except AssertionError as error:
            failures.append(str(error)[:400])
    assert not failures, "\n".join(failures)
    # ONNX's only cases for Not are of opset 1.
    assert operators - set().union(*passed) <= {"Not"}
    print(f"{len(passed)} cases passed")
