"""Programs for bzCompute. The expected values are its own, but for the differences in the docs."""

import threading

import numpy as np
import pytest

import jouleflow as jf
import jouleflow.compat.pycompute as pc
from jouleflow.compat.pycompute import text, text_ops
from jouleflow.session import MapError

A, B = [[1, 5, 3], [4, 2, 9]], [[1, 0], [0, 2], [1, 1]]


def run(operation, **feeds):
    return pc.SequentialSession().run(pc.default_graph, operation, feeds)


def run_text(operation):
    return pc.StringSession().run(pc.string_default_graph, operation)


@pytest.mark.parametrize(
    ("operation", "operands", "wanted"),
    [
        (pc.add, (A, [1, 2, 3]), np.float32([[2, 7, 6], [5, 4, 12]])),
        (pc.difference, (A, [1]), np.float32([[0, 4, 2], [3, 1, 8]])),
        (pc.matmul, (A, B), np.float32([[4, 13], [13, 13]])),
        (pc.dot, ([1, 2], [3, 4]), np.float32(11)),
        (pc.mse, (A, [1, 2, 3]), np.float32(27)),
        (pc.sigmoid, ([0, 1],), np.float32([0.5, 0.7310586])),
        (pc.log, ([1, 2],), np.float32([0, 0.6931472])),
        (pc.relu, ([-1, 2],), np.float32([0, 2])),
        (pc.tensor_sum, (A,), np.float32([9, 15])),
        (pc.mean, (A,), np.float32(4)),
        (pc.average, (A,), np.float32(4)),
        (pc.median, (A,), np.float32(3.5)),
        (pc.argmax, (A,), np.int64(5)),
        (pc.argmin, (B,), np.int64(1)),
        (pc.argsort, (A,), np.int64([[0, 2, 1], [1, 0, 2]])),
    ],
)
def test_operations_on_numbers(operation, operands, wanted):
    node = operation(*operands, name="result")
    for found in (run(node), node.compute(*map(np.float32, operands))):
        assert (type(found), found.dtype, found.shape) == (type(wanted), wanted.dtype, wanted.shape)
        np.testing.assert_allclose(found, wanted, rtol=1e-6)


def test_sources_change_between_runs_and_inner_outputs_can_be_read():
    x = pc.placeholder(shape=(None,), name="x")
    weight, bias = pc.Variable([1, 1], name="w"), pc.constant(10, name="b")
    product = pc.dot(x, weight, name="same")
    total = pc.add(product, bias, name="same")
    assert (run(total, x=[1, 2]), product.output) == (13, 3)
    weight.input_value *= 2
    assert (run(total, x=[1, 2]), product.output) == (16, 6)
    weight.input_value, bias.input_value = np.ones(3), np.float32(20)
    assert pc.Session2x(pc.default_graph).run(total, {"x": [1, 2, 3]}) == 26
    with pytest.raises(jf.Error, match=r'"x" takes shape \(None,\), not \(1, 1\)'):
        run(total, x=[[1]])
    with pytest.raises(jf.Error, match='"x" is not fed'):
        run(total)
    with pytest.raises(jf.Error, match='operation "same"'):
        run(total, x=[1])


def test_long_graphs_and_shared_nodes():
    node = pc.constant(1, name="one", dtype="float64")
    for level in range(1100):
        node = pc.add(node, node, f"n{level}") if level < 100 else pc.relu(node, f"n{level}")
    assert run(node) == 2.0**100


def test_operations_of_ones_own():
    class doubled_sum(pc.add):
        def compute(self, x, y):
            return 2 * super().compute(x, y)

    by_dict = pc.custom_op(lambda x, kwargs: x + kwargs["step"], "by dict", [1, 2], step=10)
    by_keyword = pc.custom_op(lambda x, step=0: x + step, "by keyword", by_dict, step=100)
    number = pc.custom_op(lambda x, kwargs: 0.5, "number", by_dict)
    found = run(pc.add(doubled_sum(by_keyword, pc.relu(by_dict, "r"), "d"), number, "sum"))
    assert (found.tolist(), found.dtype) == ([244.5, 248.5], np.float32)
    assert run(pc.custom_op(lambda x: {"size": x.size}, "any object", by_dict)) == {"size": 2}


def test_graphs_list_their_nodes():
    graph = pc.Graph()
    graph.create_graph()
    x = pc.placeholder((2,), "x")
    last = pc.mean(pc.add(x, [1, 2], "sum"), "mean")
    pc.default_graph.create_graph()
    assert list(graph.get_operations()) == ["sum", "mean"]
    assert list(graph.get_placeholders()) == ["x"]
    assert x.get_metadata() == {"dtype": "float32", "shape": (2,), "type": pc.placeholder}
    assert [node.name for node in pc.Postorder(last).run()] == ["x", "tensor:0", "sum", "mean"]
    assert [(n.name, n.level) for n in pc.DFS(last).depth_traversal()] == [("mean", 0), ("sum", 1)]


@pytest.mark.parametrize(
    ("pooled", "wanted"),
    [
        (False, {"worker0": 0, "worker1": 2, "worker2": 8}),
        (True, [{"Worker0": 0}, {"Worker1": 2}, {"Worker2": 8}]),
    ],
)
def test_replicas(pooled, wanted):
    x = pc.placeholder(shape=(2,), name="x")
    session = pc.MasterSession(pc.default_graph, n_workers=3, pooled=pooled)
    session.setup(pc.dot(x, x, name="dot"), feeds=[{"x": [n, n]} for n in range(3)])
    assert session.run() == wanted


def test_replicas_call_python_side_by_side_and_survive_a_failure():
    together = threading.Barrier(2, timeout=20)

    def inverse(x):
        together.wait()
        return 1 / float(x)

    x = pc.placeholder(shape=(), name="x")
    session = pc.MasterSession(pc.default_graph, n_workers=3)
    session.setup(pc.add(pc.custom_op(inverse, "inverse", x), x, "sum"), [{"x": 0}, {}, {"x": 2}])
    with pytest.raises(MapError, match=r"2 of 3.*inverse.*ZeroDivisionError") as caught:
        session.run()
    assert caught.value.results[2] == 2.5


@pytest.mark.parametrize(
    ("operation", "operands", "wanted"),
    [
        (text_ops.split, ("a,,é", ","), ["a", "", "é"]),
        (text_ops.array_split, (["a b", "c"], " "), ["a", "b", "c"]),
        (text_ops.array_split, ([], " "), []),
        (text_ops.re_match, ("a1 b22", r"\d+"), ["1", "22"]),
        (text_ops.re_match, ("a1 b22", r"(\w)(\d+)"), [("a", "1"), ("b", "22")]),
        (text_ops.histogram, ("a  A a\nb a",), {"a": 2, "": 1, "A": 1, "a\nb": 1}),
        (text_ops.histogram, ("",), {"": 1}),
        (text_ops.histogram_ignore_case, ("É é b",), {"é": 2, "b": 1}),
        (text_ops.array_histogram, (["a b", "c", "a b"],), {"a b": 2, "c": 1}),
        (text_ops.array_histogram, ([("a", "1"), ("a", "1")],), {("a", "1"): 2}),
        (text_ops.concatenate, ("a", "b"), "ab"),
        (text_ops.concatenate, (["a"], ["b"]), ["a", "b"]),
        (text_ops.substrings, ("abc",), ["a", "ab", "abc", "b", "bc", "c"]),
    ],
)
def test_operations_on_text(operation, operands, wanted):
    assert run_text(operation(*operands, name="result")) == wanted


def test_files(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(b"x,y\r\n1,2\r\n1,4\r\n")
    digits = text_ops.re_match(text.File(path, name="file"), re=r"\d", name="digits")
    counts = text_ops.array_histogram(digits, name="counts")
    assert pc.StringSession2x(None).run(counts) == {"1": 2, "2": 1, "4": 1}
    lines = text.File(path, name="lines", read_lines=True)
    assert run_text(text_ops.custom_op(lambda x, at: x[at], "pick", lines, at=1)) == "1,2\n"
    found = run_text(text_ops.read_csv(path, first_row_header=True, as_x_y=True))
    assert found["header"].tolist() == ["x", "y"]
    assert [part.tolist() for part in found["data"]] == [[[1], [1]], [2, 4]]
    assert run_text(text_ops.read_csv(path, convert_to_float=False))[1].tolist() == ["1", "2"]
