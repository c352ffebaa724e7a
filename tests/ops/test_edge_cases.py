"""Inputs at the edges of what operators accept."""

import numpy as np
import onnx
import pytest

import jouleflow as jf
from support.onnx_models import node, save


def run(folder, step, opset=20, **feeds):
    return jf.Session(save(folder, [step], feeds, opset=opset)).run(feeds)["y"]


def ones(*shape):
    return np.ones(shape, np.float32)


def test_a_product_of_no_depth_is_zeros(tmp_path):
    y = run(tmp_path, node("MatMul", "a,b"), a=ones(16, 0), b=ones(0, 16))
    np.testing.assert_array_equal(y, np.zeros((16, 16), np.float32), strict=True)


@pytest.mark.parametrize(("opset", "wanted"), [(11, 0.25), (13, 0.5)])
def test_softmax_follows_its_opset(tmp_path, opset, wanted):
    assert (run(tmp_path, node("Softmax", "x", axis=1), opset, x=0 * ones(1, 2, 2)) == wanted).all()


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_integer_division_raises_no_signal(tmp_path, dtype):
    lowest = np.iinfo(dtype).min
    a, b = np.array([7, lowest, -7], dtype), np.array([0, -1, 2], dtype)
    assert run(tmp_path, node("Div", "a,b"), a=a, b=b).tolist() == [0, lowest, -3]


def test_large_integers_stay_exact(tmp_path):
    a = np.array([2**62 + 1, -(2**62) - 1])
    assert run(tmp_path, node("Abs", "a"), a=a).tolist() == [2**62 + 1] * 2
    assert run(tmp_path, node("Greater", "a,b"), a=a, b=a - 1).all()
    assert run(tmp_path, node("Pow", "a,b"), a=np.array(3), b=np.array(39)) == 3**39


def test_float16_converts_as_numpy_does(tmp_path):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    wide = run(tmp_path, node("Cast", "x", to=onnx.TensorProto.FLOAT), x=halves)
    np.testing.assert_array_equal(wide, halves.astype(np.float32))
    with np.errstate(all="ignore"):
        ties = np.concatenate([(wide[1:] + wide[:-1]) / 2, wide * 1.0003, wide * 1e9])
        wanted = ties.astype(np.float16)
    narrow = run(tmp_path, node("Cast", "x", to=onnx.TensorProto.FLOAT16), x=ties)
    np.testing.assert_array_equal(narrow, wanted)


@pytest.mark.parametrize("op_type", ["Relu", "Softmax", "ReduceMax", "ReduceMin", "ReduceSum"])
def test_nan_is_not_lost(tmp_path, op_type):
    x = ones(40)
    x[17] = np.nan
    assert np.isnan(run(tmp_path, node(op_type, "x"), x=x)).any()


@pytest.mark.parametrize("fusion", [True, False])
def test_a_wholly_masked_attention_row_is_as_its_graph_says(tmp_path, fusion):
    """A finite mask gives an even mix. PyTorch exports an infinite one with a guard, for zeros."""
    x = np.float32([[1, 2], [3, 6]])
    scores = [node("MatMul", "x,x", "s"), node("Add", "s,mask", "m"), node("Softmax", "m", "p")]
    guard = [node("IsNaN", "p", "nan"), node("Where", "nan,zero,p", "g"), node("MatMul", "g,x")]
    lowest = np.finfo(np.float32).min
    for rest, fill, wanted in (([node("MatMul", "p,x")], lowest, [2, 4]), (guard, -np.inf, [0, 0])):
        constants = {"mask": np.float32([[0, fill], [fill, fill]]), "zero": np.float32(0)}
        session = jf.Session(save(tmp_path, scores + rest, {"x": x}, constants), fusion=fusion)
        assert session.run({"x": x})["y"].tolist() == [[1, 2], wanted]


def test_values_that_are_declared_alike_keep_their_own_sizes(tmp_path):
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 20]>
        g (float[1, ?, ?] a) => (float[1, ?, ?] y)
        <int64[3] twice = {1, 2, 2}, float[1, ?, ?] small, float[1, ?, ?] large> {
            small = Neg(a)
            tiled = Tile(small, twice)
            large = Neg(tiled)
            y = Add(large, large)
        }"""
    )
    onnx.save(model, tmp_path / "model.onnx")
    a = np.float32([[[1, 2], [3, 4]]])
    y = jf.Session(tmp_path / "model.onnx").run({"a": a})["y"]
    np.testing.assert_array_equal(y, np.tile(2 * a, (1, 2, 2)), strict=True)


def test_not(tmp_path):
    assert run(tmp_path, node("Not", "x"), x=np.array([True, False])).tolist() == [False, True]


def test_attributes_of_old_opsets(tmp_path):
    x = np.arange(5, dtype=np.float32)
    assert run(tmp_path, node("Slice", "x", starts=[1], ends=[-2]), 9, x=x).tolist() == [1, 2]
    assert run(tmp_path, node("Clip", "x", min=1.0, max=3.0), 9, x=x).tolist() == [1, 1, 2, 3, 3]
    assert run(tmp_path, node("Unsqueeze", "x", axes=[-1, 0]), 11, x=x).shape == (1, 5, 1)


def test_an_average_leaves_out_what_overhangs_the_padding(tmp_path):
    step = node("AveragePool", "x", kernel_shape=[5], strides=[3], ceil_mode=1, count_include_pad=1)
    np.testing.assert_allclose(run(tmp_path, step, x=ones(1, 1, 10)), ones(1, 1, 3))


@pytest.mark.parametrize(
    ("step", "b", "message"),
    [
        (node("Reshape", "a,b"), np.array([-1, -1]), r"cannot reshape \[2, 3, 4\] to \[-1, -1\]"),
        (node("Reshape", "a,b"), np.array([5, -1]), "cannot reshape"),
        (node("Add", "a,b"), ones(5), r"shapes \[2, 3, 4\] and \[5\] do not broadcast"),
        (node("Add", "a,b"), np.array(1), "its inputs mix float32 and int64"),
        (node("MatMul", "a,b"), ones(5, 2), r"cannot multiply \[2, 3, 4\] by \[5, 2\]"),
        (node("Concat", "a,b", axis=3), ones(2, 3, 4), "axis is 3, but the rank is 3"),
        (node("Gather", "a,b"), np.array([0, -3]), 'index -3 in "b" is out of range for 2'),
        (node("Conv", "a,b"), ones(1, 2, 1), r"weights \[1, 2, 1\] in 1 groups do not fit"),
        (node("Conv", "a,b"), ones(1, 3, 9), "the window spans 9"),
        (node("Expand", "a,b"), np.array([2**40, 1, 1, 1]), "shape .* is too large"),
    ],
)
def test_errors_name_the_node_and_the_cause(tmp_path, step, b, message):
    with pytest.raises(jf.Error, match=rf'^node "y" \({step.op_type}\): {message}'):
        run(tmp_path, step, a=ones(2, 3, 4), b=b)


def test_a_list_of_missing_operators_that_overflows_says_so(tmp_path):
    names = [f"y{i}" for i in range(99)]
    nodes = [node(f"Operator_{name}_end", "x", name) for name in names]
    with pytest.raises(jf.Error, match=r"_end, and more$"):
        jf.Session(save(tmp_path, nodes, {"x": ones(1)}, outputs=names))
