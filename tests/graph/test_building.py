"""Graphs built in Python: shapes, errors, variables and custom operators."""

import numpy as np
import pytest

import jouleflow as jf
from jouleflow import ops


def run(graph, **feeds):
    return jf.Session(graph, threads=1).run(feeds)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_example_runs_and_promotes_as_numpy_does(dtype):
    weights = np.random.default_rng(0).standard_normal((5, 3)).astype(dtype)
    batch = np.ones((2, 5), np.float32)
    graph = jf.Graph()
    x = graph.placeholder("x", shape=(None, 5))
    graph.output("y", jf.ops.sigmoid(x @ graph.constant(weights)))
    y = jf.Session(graph, threads=2).run({"x": batch})["y"]
    assert y.dtype == dtype
    np.testing.assert_allclose(y, 1 / (1 + np.exp(-batch @ weights)), rtol=1e-5)


def ones(*shape):
    return np.ones(shape, np.float32)


N = None


@pytest.mark.parametrize(
    ("shapes", "build", "want"),
    [
        ([("batch", 5)], lambda x: x @ ones(5, 3) + 1, ("batch", 3)),
        ([("a", "b")], lambda x: x.T, ("b", "a")),
        ([(N, N), (5, N)], lambda x, y: x @ y, (N, N)),
        ([(N, N)], lambda x: x + ones(3, 4), (3, 4)),
        ([("a", 1), (1, "b")], lambda x, y: x * y, ("a", "b")),
        ([("a", N, N), ("a", 3, N)], lambda x, y: ops.concatenate([x, y]), (N, 3, N)),
        ([(N,) * 5 + (7,), (N,) * 5 + (7,)], lambda x, y: x + y, (N,) * 5 + (7,)),
        ([(N, 5)], lambda x: x.reshape(11, 65), (11, 65)),
        ([(N, 5)], lambda x: x.reshape(-1, 11), (N, 11)),
        ([("n", 2, 3)], lambda x: x.reshape(-1, 6), ("n", 6)),
        ([(N, 5)], lambda x: x[:3], (N, 5)),
        ([(N, 5)], lambda x: x[10**9 :], (N, 5)),
        ([("n", 5)], lambda x: x[:, None, 1:4], ("n", 1, 3)),
        ([(N, 5)], lambda x: x.squeeze(0), (5,)),
        ([(N, 5)], lambda x: x.squeeze(), N),
        ([("n", 5)], lambda x: x.sum(1, keepdims=True), ("n", 1)),
        ([("n", 3, 8, 8)], lambda x: ops.onnx("Conv", x, ones(4, 3, 3, 3)), ("n", 4, 6, 6)),
        ([("n", 3, N, N)], lambda x: ops.onnx("Conv", x, ones(4, 3, 3, 3)), ("n", 4, N, N)),
        ([(N, 4), (N, N, N)], lambda x, y: x.reshape(ops.onnx("Shape", y)), (N, N, N)),
        ([N], lambda x: ops.exp(x @ ones(5, 3)) + 1, N),
    ],
)
def test_values_know_what_holds_for_every_size(shapes, build, want):
    graph = jf.Graph()
    value = build(*(graph.placeholder(f"x{i}", shape) for i, shape in enumerate(shapes)))
    assert (value.shape, value.dtype) == (want, np.float32)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda x: x + np.ones(4), r"\(Add\) of float64\[n, 5\], float64\[4\].*broadcast"),
        (lambda x: x.graph["wide"] + x, "broadcast"),
        (lambda x: x @ ones(4, 3), "cannot multiply"),
        (lambda x: x.sum(2), "axis is 2, but the rank is 2"),
        (lambda x: x.graph["bytes"].reshape(2, 3), r"cannot reshape \[5\] to \[2, 3\]"),
        (lambda x: x.reshape(-1, -1), "only one size may be negative"),
        (lambda x: x[1:, 5], "index 5 is outside"),
        (lambda x: x[0, 0, 0], "3 are indexed"),
        (lambda x: x[[0, 1]], "indexing with list is not supported"),
        (lambda x: x + "text", "strings and numbers"),
        (lambda x: x.graph["bytes"] + 300, "300"),
        (lambda x: x + jf.Graph().constant(1), "another graph"),
        (lambda x: ops.onnx("Add", x, 1), "mix float32 and int64"),
        (lambda x: ops.onnx("Add", x), "too few or too many"),
        (lambda x: ops.onnx("Ad", x), "not supported"),
        (lambda x: ops.onnx("Relu", x, extra={}), 'attribute "extra"'),
        (lambda x: ops.add(x, 1, name="x"), '"x" is taken'),
        (lambda x: x.graph.output("x", 1.0), '"x" is taken'),
        (lambda x: x.graph.placeholder("a\0b"), "null character"),
        (lambda x: x.graph.placeholder("y", (-2,)), "negative"),
        (lambda x: x.graph.placeholder("y", (1,) * 9), "rank of 9"),
        (lambda x: x.graph.constant([[1], [1, 2]]), "constant"),
        (lambda x: x.graph.node("Relu", [x], outputs=[("int8", N)]), "not int8"),
    ],
)
def test_a_mistake_is_an_error_at_once_and_changes_nothing(build, cause):
    graph = jf.Graph()
    x = graph.placeholder("x", ("n", 5))
    graph.placeholder("bytes", (5,), np.uint8)
    graph.placeholder("wide", (N,) * 6 + (4,))
    before = graph.to_bytes()
    with pytest.raises(jf.Error, match=cause):
        build(x)
    assert graph.to_bytes() == before


def test_a_value_has_no_elements():
    x = jf.Graph().placeholder("x", (2,))
    for use in (bool, list, np.asarray):
        with pytest.raises(TypeError, match="no elements"):
            use(x)


def test_variables_belong_to_each_session():
    graph = jf.Graph()
    initial = ones(2)
    graph.output("y", graph.variable("w", initial) * 2)
    initial[:] = 9
    first, second = jf.Session(graph), jf.Session(graph)
    assert first.run()["y"].tolist() == [2, 2]
    first.assign("w", 3 * ones(2))
    assert (first.run()["y"].tolist(), second.run()["y"].tolist()) == ([6, 6], [2, 2])
    with pytest.raises(jf.Error, match='variable "w" has shape'):
        first.assign("w", ones(3))


def test_a_graph_grows_or_dies_apart_from_its_sessions_and_copies():
    graph = jf.Graph()
    with pytest.raises(jf.Error, match="no outputs"):
        jf.Session(graph)
    x = graph.placeholder("x", (2,))
    y = graph.output("y", x + [1, 2])  # noqa: RUF005
    session, twin = jf.Session(graph), graph.copy()
    for name, value in {"again": y, "x": x, "same": x, "seven": 7}.items():
        graph.output(name, value)
    got = {name: array.tolist() for name, array in run(graph, x=ones(2)).items()}
    assert got == {"y": [2, 3], "again": [2, 3], "x": [1, 1], "same": [1, 1], "seven": 7}
    del graph, x, y, value
    twin.output("z", -twin["y"])
    assert list(run(twin, x=ones(2))) == ["y", "z"]
    assert session.run({"x": ones(2)})["y"].tolist() == [2, 3]


def test_python_functions_are_nodes():
    graph = jf.Graph()
    x = graph.placeholder("x", (N,))
    total = ops.custom(lambda a, b: (a * b).sum(), x, np.float64(2), dtype="float32", shape=())
    parts = ops.custom(np.modf, x, outputs=[("float32", (N,))] * 2)
    unknown = ops.custom(np.unique, x)
    assert (total.shape, unknown.shape, unknown.dtype) == ((), None, None)
    with pytest.raises(jf.Error, match=r"dtype of .* is unknown"):
        unknown + 1
    graph.output("y", parts[1] + total + unknown.astype("float32"))
    assert run(graph, x=1.5 * ones(2))["y"].tolist() == [8.5, 8.5]

    graph.output("z", ops.custom(lambda a: a[1:], x, shape=(2,), name="shorten"))
    with pytest.raises(jf.Error, match=r'"shorten".*\(2,\) was stated'):
        run(graph, x=ones(2))


def test_any_operator_can_be_added():
    graph = jf.Graph()
    words = graph.placeholder("words", (4,), str)
    left, right = graph.node("Split", [words], {"num_outputs": 2}, outputs=2)
    assert (right.shape, right.dtype) == ((2,), object)
    graph.output("y", ops.concatenate([right, ["é"], left[::-1]]))
    assert run(graph, words=list("abcd"))["y"].tolist() == list("cdéba")
