"""Graphs as ONNX files, as pickles and in Graphviz's language."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import jouleflow as jf
from jouleflow import ops
from support.onnx_models import make_model, node, run_reference

X = np.array([[3, 1, 2]], np.float32)


def test_variables_and_named_dimensions_survive_a_file(tmp_path):
    graph, path = jf.Graph(), tmp_path / "graph.onnx"
    x = graph.placeholder("x", ("batch", 3))
    graph.output("y", ops.onnx("LeakyRelu", x - graph.variable("w", 2, "float32"), alpha=0.5))
    graph.output("words", graph.constant(["a\0", "é"]))
    graph.save(path)
    onnx.checker.check_model(path, full_check=True)
    assert [a.tolist() for a in run_reference(path, {"x": X})] == [[[1, -0.5, 0]], ["a\0", "é"]]

    loaded = jf.Graph.load(path)
    assert (loaded.inputs, loaded.outputs) == (graph.inputs, graph.outputs)
    assert loaded.output("z", loaded["y"].sum(1)).shape == ("batch",)
    session = jf.Session(loaded)
    session.assign("w", np.float32(1))
    assert session.run({"x": X})["z"].tolist() == [3]


def test_a_graph_that_the_first_release_saved():
    session = jf.Session(Path(__file__).parent / "fixtures/saved_by_0.1.0.onnx")
    found = session.run({"x": X, "text": ["b a b"]})
    assert {name: array.tolist() for name, array in found.items()} == {
        "median": [4],
        "order": [[1, 2, 0]],
        "doubled": [[24, 8, 16]],
        "words": ["b", "a"],
        "counts": [2, 1],
    }
    session.assign("scale", np.float32(-1))
    assert session.run({"x": X, "text": [""]})["median"] == -2


def test_our_operators_have_their_own_domain():
    graph = jf.Graph()
    graph.output("y", ops.median(graph.placeholder("x", (1, 3))))
    model = onnx.load_from_string(graph.to_bytes())
    onnx.checker.check_model(model, full_check=True)
    assert (model.graph.node[0].domain, model.graph.node[0].op_type) == ("jouleflow", "Median")
    assert jf.Session(jf.Graph.from_bytes(graph.to_bytes())).run({"x": X})["y"] == 2


def test_subgraphs_and_functions_of_a_loaded_model_are_kept(tmp_path):
    def branch(op_type):
        result = helper.make_tensor_value_info("t", TensorProto.FLOAT, [None, None])
        return helper.make_graph([node(op_type, "a,k", "t")], op_type, [], [result])

    body = [
        node("Neg", "p", "a"),
        node("If", "q", "r", then_branch=branch("Add"), else_branch=branch("Mul")),
    ]
    feeds = {"x": X, "c": np.array(False)}
    calls = [node("Pick", "x,c,w", "t", domain="my"), node("Pick", "t,c,w", domain="my")]
    model = make_model(calls, feeds, {"w": np.float32(2)})
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    model.functions.append(
        helper.make_function("my", "Pick", ["p", "q", "k"], ["r"], body, model.opset_import)
    )
    model.opset_import.append(helper.make_opsetid("my", 1))
    path = tmp_path / "graph.onnx"
    jf.Graph.from_bytes(model.SerializeToString()).save(path)
    onnx.checker.check_model(path, full_check=True)
    for got in (run_reference(path, feeds)[0], jf.Session(path).run(feeds)["y"]):
        assert got.tolist() == [[12, 4, 8]]


def test_a_graph_pickles_with_its_values_and_functions():
    graph = jf.Graph()
    y = ops.custom(np.cumsum, graph.placeholder("x", (1, 3)), dtype="float32", shape=(3,))
    twin, twin_y = pickle.loads(pickle.dumps((graph, y)))
    twin.output("y", twin_y)
    assert jf.Session(twin).run({"x": X})["y"].tolist() == [3, 4, 6]
    with pytest.raises(jf.Error, match="damaged"):
        jf.Graph.from_bytes(twin.to_bytes()[:-9])


def test_saving_replaces_a_file_whole_or_not_at_all(tmp_path):
    graph, path, link = jf.Graph(), tmp_path / "graph.onnx", tmp_path / "link.onnx"
    path.write_text("earlier")
    path.chmod(0o600)
    link.symlink_to(path)
    with pytest.raises(jf.Error, match="no outputs"):
        graph.save(path)
    graph.output("y", 1)
    for wrong in (tmp_path, tmp_path / "absent" / "graph.onnx"):
        with pytest.raises(jf.Error, match=tmp_path.name):
            graph.save(wrong)
    with path.open() as reader:
        graph.save(link)
        assert reader.read() == "earlier"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (graph.to_bytes(), 0o600)
    assert sorted(tmp_path.iterdir()) == [path, link]


def test_names_stay_text_in_dot():
    graph = jf.Graph()
    x = graph.placeholder('a"];\\N&lt;\n', ("n", 2))
    graph.output("é", ops.relu(ops.exp(x, name="e"), name="r"))
    assert graph.to_dot().splitlines() == [
        "digraph {",
        r'  v0 [shape=ellipse, label="a\"];\\N&amp;lt;?\nfloat32[n, 2]"];',
        r'  n0 [shape=box, label="e\nExp"];',
        "  v0 -> n0;",
        r'  n1 [shape=box, label="r\nRelu"];',
        '  n0 -> n1 [label="float32[n, 2]"];',
        r'  o0 [peripheries=2, label="é\nfloat32[n, 2]"];',
        "  n1 -> o0;",
        "}",
    ]
