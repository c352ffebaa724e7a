"""Python operators that give or raise the unexpected, and state that outlasts a run."""

import numpy as np
import pytest

import jouleflow as jf
from support.onnx_models import node, save

FEEDS = {"x": np.float32([1, 2, 3])}


def session_of(folder, function):
    path = save(folder, [node("F", "x", domain="my")], FEEDS)
    return jf.Session(path, operators={"my.F": function})


def test_a_tuple_holds_one_result_for_each_output(tmp_path):
    assert session_of(tmp_path, lambda x: (x,)).run(FEEDS)["y"].shape == (3,)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: (x, x), "it gave 2 results for 1 outputs"),
        (lambda x: None, "must be an array of numbers or of strings, .* NoneType"),
        (lambda x: np.ma.masked_less(x, 2), "it has masked elements"),
    ],
)
def test_wrong_results_are_named(tmp_path, function, message):
    with pytest.raises(jf.Error, match=f'node "y".*{message}'):
        session_of(tmp_path, function).run(FEEDS)


def test_an_operator_must_be_a_function(tmp_path):
    with pytest.raises(TypeError, match=r"my\.F must be a function"):
        session_of(tmp_path, 5)


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("error", [ValueError("a\0b\x1b[0m\udcff"), UnprintableError()])
def test_any_exception_is_kept_as_the_cause(tmp_path, error):
    def fail(x):
        raise error

    with pytest.raises(jf.Error, match=type(error).__name__) as caught:
        session_of(tmp_path, fail).run(FEEDS)
    assert caught.value.__cause__ is error


def test_an_interrupt_ends_a_map_and_leaves_the_session_usable(tmp_path):
    calls = []

    def interrupted_once(x):
        calls.append(x)
        if len(calls) == 1:
            raise KeyboardInterrupt
        return x

    session = session_of(tmp_path, interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        session.map([FEEDS] * 50, workers=1)
    assert len(calls) == 1
    assert session.run(FEEDS)["y"].tolist() == [1, 2, 3]


def test_assigning_reaches_kept_plans_and_replicas():
    graph = jf.Graph()
    product = graph.placeholder("x", shape=(3,)) @ graph.variable("w", np.ones((3, 3), np.float32))
    graph.output("y", jf.ops.onnx("Reshape", product, graph.variable("shape", np.array([1, 3]))))
    session = jf.Session(graph)
    for wanted in ([[6, 6, 6]], [[1], [2], [3]]):
        for outputs in (session.run(FEEDS), *session.map([FEEDS] * 8, workers=2)):
            assert outputs["y"].tolist() == wanted
        session.assign("w", np.eye(3, dtype=np.float32))
        session.assign("shape", np.array([3, 1]))
