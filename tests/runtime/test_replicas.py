"""`Session.map`, custom operators, and arrays from other libraries."""

import os
import threading
from pathlib import Path

import numpy as np
import pytest

import jouleflow as jf
from jouleflow.session import MapError
from support.onnx_models import floats, node, save

RANDOM = np.random.default_rng(0)
X, WEIGHTS = floats(RANDOM, 2, 8), floats(RANDOM, 8, 4)


def model(folder, *nodes, outputs=("y",)):
    return save(folder, [node("MatMul", "x,w", "h"), *nodes], {"x": X}, {"w": WEIGHTS}, outputs)


def custom(inputs, outputs="y"):
    return node("Mine", inputs, outputs, domain="my")


def test_results_come_in_order_and_equal_single_runs(tmp_path):
    session = jf.Session(model(tmp_path, node("Relu", "h")), threads=2)
    feeds = [{"x": floats(RANDOM, 1 + i % 5, 8)} for i in range(200)]
    for workers in (3, 1, None):
        for feed, result in zip(feeds, session.map(iter(feeds), workers), strict=True):
            np.testing.assert_array_equal(result["y"], session.run(feed)["y"])
    assert session.map([]) == []


def test_a_failed_input_loses_no_other(tmp_path):
    session = jf.Session(model(tmp_path, node("Relu", "h")))
    with pytest.raises(MapError, match=r"2 of 4 inputs failed; input 1: .*MatMul") as caught:
        session.map([{"x": X}, {"x": X.T}, {"x": [1j]}, {"x": -X}], workers=2)
    first, wrong_shape, wrong_type, last = caught.value.results
    np.testing.assert_allclose(first["y"] - last["y"], X @ WEIGHTS, rtol=1e-5)
    assert isinstance(wrong_shape, jf.Error) and "complex128" in str(wrong_type)


def test_workers_have_names_start_ahead_and_run_at_once(tmp_path):
    meeting = threading.Barrier(3, timeout=60)
    operators = {"my.Mine": lambda h: h + 0 * meeting.wait()}
    session = jf.Session(model(tmp_path, custom("h")), operators=operators)
    session.start_workers(3)
    names = {path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")}
    assert {"jf-replica-1", "jf-replica-2"} <= names
    assert len(session.map([{"x": X}] * 3, workers=3)) == 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_replicas_work_in_the_child_of_a_fork(tmp_path):
    session = jf.Session(model(tmp_path, node("Relu", "h")))
    wanted = session.map([{"x": X}] * 8, workers=2)[0]["y"]
    if not (child := os.fork()):
        results = session.map([{"x": X}] * 8, workers=2)
        del session
        os._exit(int(not all(np.array_equal(result["y"], wanted) for result in results)))
    assert os.waitpid(child, 0)[1] == 0


def test_a_custom_operator_is_measured_and_may_keep_its_inputs(tmp_path, monkeypatch):
    monkeypatch.setenv("JOULEFLOW_SYSFS", str(tmp_path))
    kept = []

    def split(h, absent, x):
        kept.append(h)
        return h[h > 0], ["a", "b"] if absent is None and x.shape == X.shape else []

    path = model(tmp_path, custom("h,,x", "p,s"), node("Neg", "p"), outputs=("y", "s"))
    session = jf.Session(path, operators={"my.Mine": split})
    with jf.Meter() as meter:
        found = session.run({"x": X})
        session.run({"x": -X})
    np.testing.assert_allclose(kept[0], X @ WEIGHTS, rtol=1e-5)
    np.testing.assert_array_equal(found["y"], -kept[0][kept[0] > 0])
    assert found["s"].tolist() == ["a", "b"]
    assert ("p,s", "my.Mine", 2) in [(row.name, row.type, row.calls) for row in meter.report().rows]


def test_its_errors_come_back_with_the_name_of_the_node(tmp_path):
    raised = [KeyError("lost"), KeyboardInterrupt()]

    def fail(h):
        if raised:
            raise raised.pop(0)
        return session.run({"x": X})

    session = jf.Session(model(tmp_path, custom("h")), operators={"my.Mine": fail})
    with pytest.raises(jf.Error, match=r'node "y" \(my.Mine\): KeyError: .lost.') as caught:
        session.run({"x": X})
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(KeyboardInterrupt):
        session.run({"x": X})
    with pytest.raises(jf.Error, match="inside one of its own runs"):
        session.run({"x": X})


def test_a_tensor_is_taken_through_dlpack(tmp_path):
    class Lender:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    session = jf.Session(model(tmp_path, node("Identity", "h")))
    np.testing.assert_allclose(session.run({"x": Lender()})["y"], X @ WEIGHTS, rtol=1e-5)
