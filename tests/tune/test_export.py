"""Exported plans, in ONNX's checker, in ONNX Runtime and in our own engine."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import jouleflow as jf
from jouleflow import ops
from support.onnx_models import floats, make_model, node, run_reference
from support.plans import make_plan

RANDOM = np.random.default_rng(7)
W, X = floats(RANDOM, 257, 272), floats(RANDOM, 5, 257)
BIAS = floats(RANDOM, 272) * 16
SIZES = np.float32([1, 1e3, 1e-3, 1, 1])


def graph_of(nodes, feeds, constants, **options):
    return jf.Graph.from_bytes(make_model(nodes, feeds, constants, **options).SerializeToString())


def types_in(graph):
    bodies = [a.g for n in graph.node for a in n.attribute if a.HasField("g")]
    return [n.op_type for n in graph.node] + [t for body in bodies for t in types_in(body)]


def worst_error(got, want):
    """Of any row or image."""
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    wrong, want = (np.atleast_2d(a).reshape(len(np.atleast_2d(a)), -1) for a in (got - want, want))
    return np.max(np.linalg.norm(wrong, axis=1) / np.linalg.norm(want, axis=1))


@pytest.fixture
def export(tmp_path):
    """Checks the file and its error, and gives its operators' types and the note."""

    def run(graph, feeds, choices=(), precision="int8", most_error=0.02):
        path, before = tmp_path / "tuned.onnx", graph.to_bytes()
        note = make_plan(graph, choices, precision=precision).export(graph, path)
        assert graph.to_bytes() == before
        model = onnx.load(path)
        onnx.checker.check_model(model, full_check=True)
        assert [opset.domain for opset in model.opset_import] == [""]
        wanted = jf.Session(graph, threads=1).run(feeds)
        ours = jf.Session(path, threads=1).run(feeds)
        assert list(ours) == list(wanted)
        optimised = onnxruntime_default(path).run(None, feeds)
        for results in run_reference(path, feeds), optimised, ours.values():
            for got, want in zip(results, wanted.values(), strict=True):
                assert worst_error(got, want) <= most_error
        return types_in(model.graph), note

    return run


def onnxruntime_default(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("opset", [7, 10, 11, 17, 18, 21])
def test_each_row_has_its_own_scale(export, tmp_path, opset):
    feeds = {"x": X * SIZES[:, None]}
    graph = graph_of([node("MatMul", "x,w")], feeds, {"w": W}, opset=opset)
    types, note = export(graph, feeds, {"y": "int8"}, precision="fp32")
    assert (types.count("MatMulInteger"), "MatMul" in types, note) == (1, False, "")
    assert (tmp_path / "tuned.onnx").stat().st_size < W.nbytes / 3


def test_the_error_is_that_of_our_int8(export):
    feeds = {"x": np.maximum(floats(RANDOM, 2, 40, 257), -0.2)}
    graph = graph_of([node("MatMul", "x,w")], feeds, {"w": W})
    session = jf.Session(graph, precision="int8")
    if session.precision != "int8":
        pytest.skip("this CPU has no int8 kernels")
    ours = worst_error(session.run(feeds)["y"], feeds["x"] @ W)
    export(graph, feeds, most_error=1.3 * ours)


def test_no_pair_of_codes_can_saturate(export, tmp_path):
    feeds = {"x": np.ones(257, np.float32)}
    export(graph_of([node("MatMul", "x,w")], feeds, {"w": np.abs(W) + 3}), feeds)
    weights = map(numpy_helper.to_array, onnx.load(tmp_path / "tuned.onnx").graph.initializer)
    (codes,) = (w.astype(int) for w in weights if w.dtype == np.int8)
    assert 126 <= np.abs(codes[:-1:2] + codes[1::2]).max() <= 128


def test_rows_and_columns_of_zeros_give_zeros(tmp_path):
    x, w = X * np.float32(SIZES != 1)[:, None], W * (np.arange(272) > 0).astype(np.float32)
    graph = graph_of([node("MatMul", "x,w")], {"x": x}, {"w": w})
    make_plan(graph, precision="int8").export(graph, tmp_path / "tuned.onnx")
    (y,) = run_reference(tmp_path / "tuned.onnx", {"x": x})
    np.testing.assert_array_equal(y == 0, x @ w == 0)


def test_weights_may_be_transposed_shared_or_in_a_node(export):
    nodes = [
        node("Transpose", "t", "w"),
        node("Identity", "w", "same"),
        helper.make_node("Constant", [], ["held"], value=numpy_helper.from_array(W)),
        *(node("MatMul", f"x,{w}", y) for w, y in (("same", "a"), ("held", "b"), ("w", "c"))),
    ]
    graph = graph_of(nodes, {"x": X}, {"t": W.T}, outputs="abc")
    types, note = export(graph, {"x": X}, {"c": "fp32"})
    counts = [types.count(t) for t in ("MatMulInteger", "MatMul", "QuantizeLinear", "Constant")]
    assert (counts, note) == ([2, 1, 1, 0], "")


@pytest.mark.parametrize(
    "options", [{}, {"transA": 1, "alpha": -0.5}, {"transB": 1, "beta": 2.0}, {"beta": 0.0}]
)
def test_gemm(export, options):
    feeds = {"x": X.T.copy() if "transA" in options else X}
    constants = {"w": W.T if "transB" in options else W, "b": BIAS}
    types, _ = export(graph_of([node("Gemm", "x,w,b", **options)], feeds, constants), feeds)
    assert "Gemm" not in types


@pytest.mark.parametrize(
    ("window", "options"),
    [
        ((1, 1), {}),
        ((1, 1), {"strides": [2, 3], "auto_pad": "SAME_UPPER"}),
        ((3, 3), {"pads": [1, 1, 1, 1], "strides": [2, 2]}),
        ((2, 3), {"pads": [0, 2, 1, 0], "dilations": [3, 2], "strides": [1, 2]}),
        ((2, 4), {"auto_pad": "SAME_LOWER"}),
        ((2, 4), {"auto_pad": "SAME_UPPER"}),
        ((3,), {"auto_pad": "VALID"}),
        ((2, 1, 2), {"pads": [1, 0, 0, 0, 1, 1]}),
    ],
)
def test_each_image_of_a_convolution_has_its_own_scale(export, window, options):
    x = floats(RANDOM, 3, 81, *(7, 8, 3)[: len(window)])
    feeds = {"x": (x.T * SIZES[:3]).T.copy()}
    constants = {"w": floats(RANDOM, 96, 81, *window)}
    types, note = export(graph_of([node("Conv", "x,w", **options)], feeds, constants), feeds)
    assert ("Conv" in types, note) == (False, "")


@pytest.mark.parametrize(
    ("opset", "outputs", "bias_varies", "is_folded"),
    [
        (9, "y", False, True),
        (15, "y", False, True),
        (15, "yc", False, False),
        (15, "y", True, False),
    ],
)
def test_batch_normalization_is_folded_if_it_can_be(export, opset, outputs, bias_varies, is_folded):
    feeds = {"x": floats(RANDOM, 2, 32, 5, 5)}
    constants = {name: floats(RANDOM, 64) * 9 for name in ("gain", "shift", "mean")}
    constants |= {"w": floats(RANDOM, 64, 32, 3, 3), "variance": floats(RANDOM, 64) ** 2}
    (feeds if bias_varies else constants)["b"] = BIAS[:64]
    nodes = [
        node("Conv", "x,w,b", "c"),
        node("BatchNormalization", "c,gain,shift,mean,variance", epsilon=0.5),
    ]
    types, _ = export(graph_of(nodes, feeds, constants, outputs=outputs, opset=opset), feeds)
    assert ("Conv" in types, "BatchNormalization" in types) == (False, not is_folded)


def test_products_in_subgraphs(export):
    graph = jf.Graph()
    x, w = graph.placeholder("x", ("rows", 257)), graph.constant(W)
    turned = graph.constant(W.T.copy()).T
    graph.output("y", ops.cond(x.sum() > 0, lambda: x @ w, lambda: -x @ turned))
    for sign in 1, -1:
        types, note = export(graph, {"x": X * sign})
        assert (types.count("MatMulInteger"), "Transpose" in types, note) == (2, False, "")


def test_an_old_opset_is_raised_with_its_other_nodes(export):
    nodes = [node("Clip", "x", "a", min=-1.0, max=1.0), node("MatMul", "a,w")]
    types, note = export(graph_of(nodes, {"x": X}, {"w": W}, opset=9), {"x": X})
    assert ("MatMulInteger" in types, note) == (True, "")


def test_an_old_opset_that_cannot_be_raised_is_noted(export):
    nodes = [node("Upsample", "x", "a", scales=[1.0, 1.0]), node("MatMul", "a,w")]
    types, note = export(graph_of(nodes, {"x": X}, {"w": W}, opset=7), {"x": X}, most_error=1e-5)
    assert types == ["Upsample", "MatMul"]
    assert "int8 needs opset 11" in note
    assert "Upsample" in note


def test_fp16_becomes_casts(export):
    graph = graph_of([node("Gemm", "x,w,b")], {"x": X}, {"w": W, "b": BIAS})
    types, note = export(graph, {"x": X}, precision="fp16", most_error=5e-3)
    assert (types, note) == (["Cast"] * 3 + ["Gemm", "Cast"], "")


def test_the_note_says_what_stays_float32(export):
    feeds = {"x": X, "image": floats(RANDOM, 1, 128, 3, 3)}
    constants = {"w": W, "small": W[:, :16], "thin": W[:, :15], "stack": np.stack([W] * 5)}
    constants["halves"] = floats(RANDOM, 128, 64, 3, 3)
    nodes = [node("Neg", "w", "made"), node("Conv", "image,halves", "i", group=2)]
    weights = ["w", "w", "w", "small", "thin", "stack", "made", "w"]
    nodes += [node("MatMul", f"x,{w}", y) for y, w in zip("abcdefgh", weights, strict=True)]
    graph = graph_of(nodes, feeds, constants, outputs="abcdefghi")
    choices = {"a": "int16", "b": "tf32", "c": "bf16", "h": "int16"}
    types, note = export(graph, feeds, choices, most_error=1e-5)
    assert types == [n.op_type for n in nodes]
    starts = ["1 operator stays float32, because ", "2 operators stay float32, because "]
    assert note.splitlines()[1] == starts[1] + 'int16 has no standard form that helps: "a", "h".'
    causes = ["groups", "int16", "tf32", "bf16", "slower", "one matrix", "computed"]
    for line, cause, name in zip(note.splitlines(), causes, "ihbcdfg", strict=True):
        assert cause in line
        assert line.endswith(f'"{name}".')


def test_operators_of_other_domains_are_noted(tmp_path):
    model = make_model([node("FastGelu", "x", domain="com.microsoft")], {"x": X})
    graph = jf.Graph.from_bytes(model.SerializeToString())
    assert "com.microsoft.FastGelu" in make_plan(graph).export(graph, tmp_path / "tuned.onnx")


def test_nothing_is_written_after_a_mistake(tmp_path):
    graph = graph_of([node("MatMul", "x,w")], {"x": X}, {"w": W})
    graph.save(path := tmp_path / "model.onnx")
    for plan, target, message in [
        (make_plan(None), "tuned.onnx", "the plan is for another model"),
        (make_plan(graph, {"z": "int8"}), "tuned.onnx", 'no MatMul, Gemm or Conv named "z"'),
        (make_plan(graph), "none/tuned.onnx", "cannot write"),
        (make_plan(graph, precision="int8"), "model.onnx", "is the model itself"),
    ]:
        with pytest.raises(jf.Error, match=message):
            plan.export(path, tmp_path / target)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [graph.to_bytes()]
