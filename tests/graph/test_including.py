"""Graphs inside other graphs."""

import gc
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import jouleflow as jf
from jouleflow import ops
from support.onnx_models import assert_close, floats, make_model, node, run_reference

X = floats(np.random.default_rng(0), 2, 4, 6)


def loaded(*arguments, **keywords):
    return jf.Graph.from_bytes(make_model(*arguments, **keywords).SerializeToString())


def around(model, opset=None):
    graph = jf.Graph(opset=opset)
    for i, value in enumerate(graph.include(model, {"x": graph.placeholder("x", X.shape)})):
        graph.output(f"y{i}", value)
    return graph


def layer(weights):
    graph = jf.Graph()
    x = graph.placeholder("x", ("batch", 2))
    graph.output("y", ops.relu(x @ graph.constant(weights, "float32"), name="relu"))
    return graph


def test_models_outlive_their_graphs_and_keep_their_names_apart():
    first, second, graph = layer([[1, 2], [3, -4]]), layer([[0, 1], [1, 0]]), jf.Graph()
    y = graph.placeholder("x", ("rows", 2))
    for model in first, second, first:
        (y,) = graph.include(model, {"x": y}, name="layer")
    assert graph.output("y", y).shape == ("rows", 2)
    assert "layer/relu" in graph
    graph.output("again", *graph.include(graph, {"x": np.array([[0, 0]], np.float32)}))
    del first, second, model
    gc.collect()
    feeds = {"x": np.array([[2, -0.5]], np.float32)}
    wanted = [[[7.5, 10]], [[0, 0]]]
    assert [y.tolist() for y in jf.Session(graph).run(feeds).values()] == wanted
    assert [y.tolist() for y in run_reference(graph.to_bytes(), feeds)] == wanted


def test_variables_and_functions_come_along():
    model, graph = jf.Graph(), jf.Graph()
    x = model.placeholder("x", (2,)) * model.variable("w", 2, "float32")
    model.output("y", ops.custom(np.cumsum, x, dtype="float32", shape=(2,)))
    x = graph.placeholder("x", (2,))
    assert graph.output("own", *graph.include(model, {"x": x})).shape == (2,)
    graph.output("bound", *graph.include(model, {"x": x, "w": x[1]}))
    session = jf.Session(graph)
    session.assign("model/w", np.float32(10))
    results = session.run({"x": np.array([1, 3], np.float32)})
    assert [y.tolist() for y in results.values()] == [[10, 40], [3, 12]]


def branch(op_type, **attributes):
    nodes = [node("Mul", "x,w", "product"), node(op_type, "product", op_type, **attributes)]
    result = helper.make_tensor_value_info(op_type, TensorProto.FLOAT, None)
    return helper.make_graph(nodes, op_type, [], [result])


BRANCHES = {"then_branch": branch("Softmax"), "else_branch": branch("ReduceMax", axes=[0])}
OLD_NODES = [
    (9, node("Clip", "x", max=0.5)),
    (9, node("Pad", "x", pads=[0, 1, 0, 0, 0, 2], value=3.0)),
    (9, node("Slice", "x", starts=[1], ends=[3], axes=[2])),
    (9, node("TopK", "x", "y,z", k=2)),
    (11, node("Dropout", "x", ratio=0.3)),
    (11, node("Softmax", "x")),
    (11, node("Softmax", "x", axis=2)),
    (11, node("LogSoftmax", "x", axis=0)),
    (11, node("Hardmax", "x", axis=-2)),
    (11, node("Split", "x", "y,z", axis=1, split=[1, 3])),
    (11, node("Split", "x", "y,z", axis=2)),
    (11, node("Unsqueeze", "x", axes=[0, -1])),
    (11, node("Squeeze", "w", axes=[0])),
    (11, node("ReduceSum", "x", axes=[1], keepdims=0)),
    (11, node("If", "yes", **BRANCHES)),
    (11, node("If", "no", **BRANCHES)),
    (13, node("ReduceMean", "x")),
    *[
        (17, node(f"Reduce{kind}", "x", axes=[0, 2]))
        for kind in ("L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare")
    ],
    (17, node("LayerNormalization", "x,w", "y,,z")),
]


@pytest.mark.parametrize(("opset", "old"), OLD_NODES, ids=lambda x: getattr(x, "op_type", x))
def test_nodes_keep_the_meaning_of_their_opset(opset, old):
    constants = {"w": X[:1, 0], "yes": True, "no": False}
    model = make_model([old], {"x": X}, constants, filter(None, old.output), opset)
    wanted = run_reference(model.SerializeToString(), {"x": X})
    graph = around(jf.Graph.from_bytes(model.SerializeToString()))
    saved = graph.to_bytes()
    onnx.shape_inference.infer_shapes(saved, check_type=True, strict_mode=True)
    for one in graph, jf.Graph.from_bytes(saved):
        assert_close(jf.Session(one).run({"x": X}), wanted, 1e-6)
    assert_close(dict(enumerate(run_reference(saved, {"x": X}))), wanted, 1e-6)


def test_the_graph_takes_a_newer_opset_unless_its_own_nodes_would_change():
    newer = loaded([node("Swish", "x")], {"x": X}, opset=24)
    assert around(newer).opset == 24
    old = loaded([node("Softmax", "x")], {"x": X}, opset=11)
    with pytest.raises(jf.Error, match=r"\(Softmax\) from opset 11 to 24 .* not supported"):
        old.include(newer, {"x": old["y"]})
    assert old.opset == 11
    both = around(old)
    both.output("z", *both.include(newer, {"x": both["y0"]}))
    y, z = jf.Session(both).run({"x": X}).values()
    assert np.allclose(y.sum((1, 2)), 1)
    assert np.allclose(z, y / (1 + np.exp(-y)))
    with pytest.raises(jf.Error, match="opset 99 is not supported"):
        jf.Graph(opset=99)


def test_a_form_with_no_newer_one_is_refused():
    constants = {"s": np.ones(2, np.float32)}
    old = loaded([node("GroupNormalization", "x,s,s", num_groups=2)], {"x": X}, constants, opset=18)
    with pytest.raises(jf.Error, match="from opset 18 to 21 is not supported"):
        around(old)
    assert jf.Session(around(old, opset=18)).run({"x": X})["y0"].shape == X.shape


def test_other_domains_keep_their_versions():
    def model(version):
        made = make_model([helper.make_node("Odd", ["x"], ["y"], domain="my")], {"x": X})
        made.opset_import.append(helper.make_opsetid("my", version))
        return jf.Graph.from_bytes(made.SerializeToString())

    graph = around(model(3))
    assert helper.make_opsetid("my", 3) in onnx.load_from_string(graph.to_bytes()).opset_import
    with pytest.raises(jf.Error, match="versions 3 and 4 of my"):
        graph.include(model(4), {"x": X})
    with pytest.raises(jf.Error, match=r"not supported: my\.Odd"):
        jf.Session(graph)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, 'including "model": its input "x" is not given'),
        ({"z": X}, 'it has no input "z"'),
        ({"relu": X}, 'it has no input "relu"'),
        ({"x": X}, r'"x" is float32\[batch, 2\], but is given float32\[2, 4, 6\]'),
        ({"x": np.ones((1, 2))}, r"but is given float64\[1, 2\]"),
    ],
)
def test_a_refused_model_changes_nothing(inputs, message):
    graph = layer(np.eye(2))
    before = graph.to_bytes()
    with pytest.raises(jf.Error, match=message):
        graph.include(layer(np.eye(2)), inputs)
    assert graph.to_bytes() == before


SENTENCES = [
    "The quick brown fox jumps over the lazy dog.",
    "Café déjà vu: Ångström, naïve señor, Straße, İstanbul, e\u0301.",
    "東京は日本の首都です。北京欢迎你。한국어 문장입니다.",
    "Good night 🌙😴 👨\u200d👩\u200d👧!",
    "",
    " \t\n",
    "word " * 700,
    "a" * 300,
]


@pytest.mark.slow
def test_sentences_become_the_embeddings_of_sentence_transformers(tmp_path):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    wanted = reference.encode(SENTENCES)
    graph = runpy.run_path(str(Path(__file__).parents[2] / "examples/embed_sentences.py"))[
        "build"
    ]()
    graph.save(tmp_path / "embed.onnx")
    onnx.checker.check_model(tmp_path / "embed.onnx", full_check=True)
    for source in graph, tmp_path / "embed.onnx":
        session = jf.Session(source)
        together = session.run({"sentences": SENTENCES})["embeddings"]
        apart = [session.run({"sentences": [one]})["embeddings"][0] for one in SENTENCES]
        for got in together, apart:
            assert np.linalg.norm(got - wanted, axis=1).max() < 1e-5
