"""Sequences within a graph, beside ONNX Runtime."""

import numpy as np
import onnx
import pytest

import jouleflow as jf
from jouleflow.onnx_backend import run_model, run_node
from support.onnx_models import make_model, node, run_reference

X = np.arange(30).reshape(2, 5, 3)


def assert_agrees(model, feeds):
    wanted = run_reference(model.SerializeToString(), feeds)
    for got, want in zip(run_model(model, feeds), wanted, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize(("sizes", "keepdims"), [(None, 0), (None, 1), (2, 1), ([1, 0, 4], 1)])
def test_splitting_picking_and_joining(dtype, sizes, keepdims):
    nodes = [
        node("SplitToSequence", "x,sizes" if sizes else "x", "s", axis=-2, keepdims=keepdims),
        node("SequenceAt", "s,back", "last"),
        node("SequenceInsert", "s,last,back", "longer"),
        node("SequenceErase", "longer,first", "turned"),
        node("SequenceErase", "turned", "shorter"),
        node("SequenceLength", "shorter", "count"),
        node("ConcatFromSequence", "turned", "joined", axis=1),
        node("SequenceConstruct", "x,x,x", "three"),
        node("ConcatFromSequence", "three", "stacked", axis=-1, new_axis=1),
    ]
    feeds, constants = {"x": X.astype(dtype)}, {"sizes": sizes or 1, "back": -1, "first": 0}
    outputs = ["last", "count", "joined", "stacked"]
    assert_agrees(make_model(nodes, feeds, constants, outputs), feeds)


def test_a_loop_appends_items_of_changing_shapes():
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 20]>
        g (float[?] x, int64 n) => (float[?] y) <bool yes = {1}> {
            empty = SequenceEmpty()
            all, _ = Loop(n, yes, empty, x) <body = b (int64 i, bool c, seq(float[?]) s, float[?] v)
                    => (bool c, seq(float[?]) t, float[?] w) {
                w = Concat<axis = 0>(v, x)
                t = SequenceInsert(s, w)
            }>
            y = ConcatFromSequence<axis = 0>(all)
        }"""
    )
    assert_agrees(model, {"x": np.float32([1, 2]), "n": np.array(4)})


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("SequenceAt", "s,five")], "position 5 is out of range for a sequence of 2"),
        ([node("SequenceAt", "x,five")], "is a tensor, but must be a sequence"),
        ([node("ConcatFromSequence", "text", axis=0)], "holds strings, but must be a sequence"),
        ([node("SplitToSequence", "x,sizes", "t"), node("SequenceLength", "t")], "do not add up"),
        ([node("SequenceConstruct", "text", "t"), node("SequenceLength", "t")], "not supported"),
        (
            [node("SequenceInsert", "s,sizes", "t"), node("ConcatFromSequence", "t", axis=0)],
            "cannot join",
        ),
    ],
)
def test_mistakes_are_named(nodes, message):
    constants = {"x": X, "five": 5, "sizes": [3, -1], "text": np.array(["a" * 99], object)}
    with pytest.raises(jf.Error, match=message):
        run_model(make_model([node("SplitToSequence", "x", "s"), *nodes], {}, constants), {})


def test_a_sequence_is_no_output_of_a_model():
    with pytest.raises(jf.Error, match=r'output "y": sequences, .* are not supported'):
        run_node(node("SplitToSequence", "x"), [X])


def test_a_classifier_that_ends_in_maps_gets_its_missing_operators_listed():
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 20, "ai.onnx.ml": 1]>
        g (float[?, 4] x) => (seq(map(int64, float)) y) {
            label, scores = ai.onnx.ml.LinearClassifier(x)
            y = ai.onnx.ml.ZipMap(scores)
        }"""
    )
    with pytest.raises(jf.Error, match=r"not supported: .*ZipMap, .*LinearClassifier"):
        run_model(model, [X])
