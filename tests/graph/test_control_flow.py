"""If, Loop and Scan, built by hand."""

import pickle

import numpy as np
import onnx
import pytest

import jouleflow as jf
from jouleflow import ops
from support.onnx_models import run_reference

X = np.array([[1, 2], [3, 4], [5, 6]], np.float32)


def check(graph, feeds, *wanted):
    """As it is built, loaded again, included in another graph, and in ONNX Runtime."""
    saved, outer = graph.to_bytes(), jf.Graph()
    onnx.checker.check_model(saved, full_check=True)
    reloaded = jf.Graph.from_bytes(saved)
    inputs = {p.name: outer.placeholder(p.name, p.shape, p.dtype) for p in graph.inputs}
    for i, value in enumerate(outer.include(reloaded, inputs)):
        outer.output(f"y{i}", value)
    runs = [jf.Session(one).run(feeds).values() for one in (graph, reloaded, outer)]
    for results in *runs, run_reference(saved, feeds), run_reference(outer.to_bytes(), feeds):
        for got, want in zip(results, wanted, strict=True):
            np.testing.assert_array_equal(got, want)
            assert got.shape == np.shape(want)


def start():
    graph = jf.Graph()
    return graph, graph.placeholder("x", ("rows", 2))


def test_branches_use_values_from_around_them():
    graph, x = start()
    w, shift = graph.constant(X[:2]), graph.variable("shift", 1, "float32")
    y, z = ops.cond(x.sum() > 0, lambda: (x @ w, x), lambda: (x + shift,) * 2)
    assert graph.output("y", y).shape == ("rows", 2)
    graph.output("z", z)
    check(graph, {"x": X}, X @ X[:2], X)
    check(graph, {"x": -X}, 1 - X, 1 - X)


def test_the_other_branch_is_not_computed():
    graph, x = start()
    calls = []

    def noted():
        return ops.custom(lambda a: calls.append(a) or a, x * 2, dtype="float32")

    graph.output("y", ops.cond(x.sum() > 0, noted, lambda: -x))
    session = jf.Session(graph)
    assert (session.run({"x": -X})["y"].tolist(), len(calls)) == (X.tolist(), 0)
    assert (session.run({"x": X})["y"].tolist(), len(calls)) == ((2 * X).tolist(), 1)


@pytest.mark.parametrize(("start_at", "steps"), [(1, 0), (6, 8), (27, 50)])
def test_a_loop_with_a_branch_ends_by_its_condition_or_its_count(start_at, steps):
    graph = jf.Graph()
    n, three = graph.placeholder("n", (), "int64"), graph.constant(3)

    def collatz(index, n, _):
        return ops.cond(n % 2 == 0, lambda: n // 2, lambda: three * n + 1), index + 1

    graph.output("steps", ops.loop(collatz, (n, 0), count=50, while_=lambda n, _: n != 1)[1])
    check(graph, {"n": np.array(start_at)}, steps)


@pytest.mark.parametrize("count", [0, 2])
def test_the_state_of_a_loop_may_grow(count):
    graph, x = start()
    rounds = graph.placeholder("count", (), "int64")
    graph.output("y", ops.loop(lambda _, rows: ops.concatenate([rows, x]), x, count=rounds))
    check(graph, {"x": X, "count": np.array(count)}, np.tile(X, (count + 1, 1)))


def test_a_run_may_take_as_many_rounds_as_its_session_allows():
    graph, x = start()
    graph.output("y", ops.loop(lambda _, y: y + 1, x, count=graph.placeholder("n", (), "int64")))
    session = jf.Session(graph, max_rounds=5)
    for one in (session, pickle.loads(pickle.dumps(session))):
        with pytest.raises(jf.Error, match="5 rounds, which is the session's max_rounds"):
            one.run({"x": X, "n": np.array(6)})
        assert np.array_equal(one.run({"x": X, "n": np.array(5)})["y"], X + 5)
    assert jf.Session(graph, max_rounds=2**40).run({"x": X, "n": np.array(6)})
    with pytest.raises(jf.Error, match="max_rounds is 0"):
        jf.Session(graph, max_rounds=0)


def test_a_scan_of_an_included_model():
    cell = jf.Graph()
    cell.output("sum", cell.placeholder("a", (2,)) + cell.placeholder("b", (2,)))
    graph, x = start()

    def step(total, row):
        (total,) = graph.include(cell, {"a": total, "b": row})
        return total, (total, row.sum())

    total, (totals, sums) = ops.scan(step, np.zeros(2, np.float32), x)
    assert (total.shape, totals.shape, sums.shape) == ((2,), ("rows", 2), ("rows",))
    for name, value in {"total": total, "totals": totals, "sums": sums}.items():
        graph.output(name, value)
    check(graph, {"x": X}, X.sum(0), X.cumsum(0), X.sum(1))


@pytest.mark.parametrize("opset", [11, 21])
def test_a_body_as_an_attribute(opset):
    graph = jf.Graph(opset=opset)
    x = graph.placeholder("x", ("rows", 2))
    with graph.body() as body:
        body.output("less", body.placeholder("column", ("rows",)) - x.sum(1))
    attributes = {"body": body, "num_scan_inputs": 1, "scan_input_axes": [1]}
    graph.output("y", *graph.node("Scan", [x], attributes, outputs=[("float32", (2, "rows"))]))
    assert graph.opset == opset
    check(graph, {"x": X}, X.T - X.sum(1))


def with_variable(x):
    with x.graph.body() as body:
        body.output("y", body.variable("w", 1))
    x.graph.node("If", [True], {"then_branch": body, "else_branch": body})


def leaked(x):
    inner = []
    ops.cond(x.sum() > 0, lambda: inner.append(x + 1) or x, lambda: x)
    return x + inner[0]


def nested(x, depth):
    return x if depth == 0 else ops.loop(lambda _, state: nested(state, depth - 1), x, count=1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: ops.cond(x > 0, lambda: x, lambda: x), "the condition must be one bool"),
        (lambda x: ops.cond(x.sum() > 0, lambda: x, lambda: x > 0), "float32 and then bool"),
        (lambda x: ops.cond(x.sum() > 0, lambda: x, lambda: (x, x)), "return 1 and 2 values"),
        (lambda x: ops.cond(x.sum() > 0, lambda: x, lambda: x @ X), "MatMul"),
        (lambda x: ops.loop(lambda _, x: x.sum(), x, count=2), "state 0 has shape"),
        (lambda x: ops.loop(lambda _, x: x, x, count=2.5), "the count must be"),
        (lambda x: ops.scan(lambda s, row: (s, row), x, x.sum()), "at least one axis"),
        (lambda x: x.graph.node("If", [True]), "it has no then_branch"),
        (lambda x: x.graph.node("Loop", [1], {"body": jf.Graph()}), "body has 0 inputs and 0"),
        (lambda x: x.graph.node("Loop", [1], {"body": x.graph}), "another graph is needed"),
        (with_variable, "a variable in a body is not supported"),
        (leaked, "belongs to another graph"),
        (lambda x: nested(x, 33), "nesting more than 32 deep is not supported"),
    ],
)
def test_mistakes_are_named_and_the_graph_stays_usable(build, message):
    graph, x = start()
    with pytest.raises(jf.Error, match=message):
        build(x)
    graph.output("y", -x)
    check(graph, {"x": X}, -X)


def test_the_deepest_nesting_can_be_loaded_again():
    graph, x = start()
    graph.output("y", nested(x, 32))
    reloaded = jf.Graph.from_bytes(graph.to_bytes())
    assert jf.Session(reloaded).run({"x": X})["y"].tolist() == X.tolist()
