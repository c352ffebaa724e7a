"""The general operators at the edges of what they accept: NaN, strings, no elements, bad inputs."""

import numpy as np
import onnx
import pytest

import jouleflow as jf
from jouleflow import onnx_backend
from support.onnx_models import assert_close, floats, make_model, node, run_reference

STRING = onnx.TensorProto.STRING


def run(op_type, *inputs, opset=29, **attributes):
    step = node(op_type, ",".join("abcde"[: len(inputs)]), **attributes)
    return onnx_backend.run_node(step, inputs, opset_version=opset).y


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_every_reduction_propagates_nan(dtype):
    x = np.ones((3, 3), dtype)
    x[[0, 2], [0, 2]] = np.nan
    for name in (name for name in onnx_backend.operators() if name.startswith("Reduce")):
        for axis in (0, 1):
            assert np.isnan(run(name, x, [axis])).ravel().tolist() == [True, False, True], name


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_nan_in_any_place_reaches_every_pooling_and_reduction(dtype, level, monkeypatch):
    monkeypatch.setenv("JOULEFLOW_ISA", level)
    x = np.ones((1, 71, 70), dtype)
    x[0, range(70), range(70)] = np.nan
    names = onnx_backend.operators()
    results = {name: run(name, x, [2]) for name in names if name.startswith("Reduce")}
    for name in (name for name in names if name.endswith("Pool")):
        results[name] = run(name, x, **({} if "Global" in name else {"kernel_shape": [70]}))
    for name, y in results.items():
        assert np.isnan(y).ravel().tolist() == [True] * 70 + [False], name


def test_nan_ranks_as_in_numpy():
    x = np.float32([1, -np.inf, np.nan, np.inf, -np.nan])
    assert run("ArgMax", x) == run("ArgMin", x) == 2
    np.testing.assert_array_equal(run("TopK", x, [3]), [np.nan, np.nan, np.inf])
    np.testing.assert_array_equal(run("Unique", x), [-np.inf, 1, np.inf, np.nan])


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_remainders_raise_no_signal(dtype):
    a, b = np.array([7, np.iinfo(dtype).min, -7], dtype), np.array([0, -1, 2], dtype)
    assert run("Mod", a, b).tolist() == [0, 0, 1]
    assert run("Mod", a, b, fmod=1).tolist() == [0, 0, -1]


def test_large_integers_rank_and_add_exactly():
    x = np.array([2**62, 2**62 + 1, -(2**62) - 1])
    assert run("ArgMax", x) == 1
    assert run("ArgSort", x, domain="jouleflow").tolist() == [2, 0, 1]
    assert run("CumSum", x[1:], 0).tolist() == [2**62 + 1, 0]
    assert run("ReduceL1", x[2:]) == 2**62 + 1


def test_a_composite_reduction_over_no_axes_still_applies_its_function():
    assert run("ReduceSumSquare", np.float32([-3, 2]), noop_with_empty_axes=1).tolist() == [9, 4]
    assert run("ReduceL2", np.float32(-3)) == 3


def test_no_elements():
    assert np.isnan(run("Median", ones(0), domain="jouleflow"))
    assert run("Pad", ones(0), [1, 1], np.float32(7)).tolist() == [7, 7]
    assert run("TopK", ones(2, 3), [0]).shape == (2, 0)
    assert run("NonZero", 0 * ones(2, 3)).shape == (2, 0)
    assert run("Unique", ones(2, 0), axis=0).shape == (1, 0)
    assert run("Einsum", ones(2, 0), ones(0, 1), equation="ij,jk").tolist() == [[0], [0]]


def test_old_opsets():
    x = np.float32([[[1, 4], [3, 2]]])
    assert run("Hardmax", x, opset=11).tolist() == [[[0, 1], [0, 0]]]
    assert run("TopK", x, k=1, opset=9).tolist() == [[[4], [3]]]
    assert run("Pad", ones(1), pads=[1, 0], value=5.0, opset=10).tolist() == [5, 1]
    assert run("OneHot", [-1, 1], 2, [0, 1], opset=9).tolist() == [[0, 0], [0, 1]]


def test_strings_are_compared_and_moved():
    words = ["é", "", "a\0b", "é"]
    assert run("Equal", words, "a\0c").tolist() == [False] * 4
    assert run("Where", [True, False, True, False], words, "x").tolist() == ["é", "x", "a\0b", "x"]
    assert run("Pad", words, [-2, 1]).tolist() == ["a\0b", "é", ""]
    assert run("Trilu", [["a", "b"], ["c", "d"]]).tolist() == [["a", "b"], ["", "d"]]
    assert run("ScatterND", words, [[1]], ["new"]).tolist() == ["é", "new", "a\0b", "é"]
    assert run("Compress", words, [False, False, True]).tolist() == ["a\0b"]
    assert run("Unique", words).tolist() == ["", "a\0b", "é"]


def test_numbers_become_strings_and_come_back():
    texts = ["0.1", "100", "-1e-20", "NaN", "-INF"]
    assert run("Cast", np.float32(texts), to=STRING).tolist() == texts
    random = np.random.default_rng(0)
    for dtype in ("f2", "f4", "f8", "i1", "i8", "u8"):
        x = np.frombuffer(random.bytes(1600), dtype)
        np.testing.assert_array_equal(run("CastLike", run("Cast", x, to=STRING), x), x, strict=True)
    assert run("CastLike", [" 12\r\n", "-2.9", "1E3"], 0).tolist() == [12, -2, 1000]


@pytest.mark.parametrize("fusion", [True, False])
def test_they_work_between_convolutions_and_in_place(fusion):
    nodes = [
        node("Conv", "x,w", "c"),
        node("Elu", "c", "e"),
        node("ReduceL2", "e,one", "norm"),
        node("Mean", "e,norm,c", "m"),
        node("Pad", "m,pads", "p", mode="reflect"),
        node("Conv", "p,w", "d"),
        node("ScatterND", "d,where,first", "s", reduction="add"),
        node("ScatterND", "s,where,first", "t"),
        node("Sub", "t,s"),
        node("ArgMax", "d", "classes", axis=1),
    ]
    random = np.random.default_rng(0)
    feeds = {"x": floats(random, 1, 3, 4, 5)}
    constants = {"w": floats(random, 3, 3, 1, 1), "one": [1], "pads": [0, 0, 1, 1] * 2}
    constants |= {"where": [[0, 1]], "first": floats(random, 1, 6, 7)}
    model = make_model(nodes, feeds, constants, ("y", "classes"))
    outputs = onnx_backend.prepare(model, fusion=fusion).session.run(feeds)
    assert_close(outputs, run_reference(model.SerializeToString(), feeds), 1e-5)


def test_a_gate_after_a_product_keeps_its_factor():
    x = np.float32([[1, -2], [3, 0]])
    model = make_model([node("MatMul", "x,x", "p"), node("SwiGLU", "p,x")], {"x": x}, opset=28)
    wanted = x @ x / (1 + np.exp(-x @ x)) * x
    np.testing.assert_allclose(onnx_backend.run_model(model, [x]).y, wanted, 1e-5)


HUGE = 2**63 - 1


@pytest.mark.parametrize(
    ("op_type", "others", "attributes", "message"),
    [
        ("GatherElements", [[[0, 2]]], {}, 'index 2 in "b" is out of range for 2'),
        ("GatherElements", [[[0] * 4]], {}, r"indices \[1, 4\] do not fit \[2, 3\]"),
        ("GatherND", [[1, -4]], {}, 'index -4 in "b" is out of range for 3'),
        ("GatherND", [[0, 0, 0]], {}, "indices .* do not fit"),
        ("GatherND", [[[0]] * 3], {"batch_dims": 1}, "indices .* do not fit"),
        ("ScatterND", [[[HUGE]], ones(1, 3)], {}, f"index {HUGE} .* is out of range"),
        ("ScatterND", [[[0]], ones(1, 2)], {}, r"its updates .* must be float32 \[1, 3\]"),
        ("ScatterElements", [[[0]], ones(1, 1)], {"reduction": "or"}, 'reduction "or" is not'),
        ("TensorScatter", [ones(2, 2), [0, 2]], {"axis": 1}, "2 entries from 2 do not fit"),
        ("Pad", [[0, HUGE, 0, HUGE]], {}, "the padding of axis 1 is too large"),
        ("Pad", [[0, -2, 0, -2]], {}, "shape .* has a negative dimension"),
        ("Pad", [[0, -3, 0, 1]], {"mode": "edge"}, "axis 1 has no elements to pad with"),
        ("Pad", [[1, 1]], {}, "it has 2 pads for 2 axes"),
        ("Tile", [[1, HUGE]], {}, "axis 1 cannot repeat"),
        ("TopK", [[4]], {}, "k is 4, but must be from 0 to 3"),
        ("CumSum", [2], {}, "axis is 2, but the rank is 2"),
        ("OneHot", [-1, [0, 1]], {}, "shape .* has a negative dimension"),
        ("ReverseSequence", [[1, 3, 0]], {}, "a length is 3, but must be from 0 to 2"),
        ("DepthToSpace", [], {"blocksize": 2}, r"\[2, 3\] does not divide into blocks"),
        ("Compress", [[False, False, True]], {"axis": 0}, "its condition picks entry 2 of 2"),
        ("BitwiseNot", [], {}, "float32 is not supported, only integers"),
        ("BitCast", [], {"to": onnx.TensorProto.INT64}, "the bits of float32 do not make"),
        ("NegativeLogLikelihoodLoss", [[0, 3]], {}, "label 3 is out of range for 3 classes"),
        ("NonMaxSuppression", [ones(1, 1, 2)], {}, "boxes .* do not fit the scores"),
        *[
            ("Einsum", [], {"equation": equation}, "the equation .* is invalid")
            for equation in (
                "ii",
                "i",
                "ij->k",
                "ij->ii",
                "ij,jk",
                "i..j",
                "......",
                "abcdefghijkl",
            )
        ],
    ],
)
def test_errors_name_the_node_and_the_cause(op_type, others, attributes, message):
    with pytest.raises(jf.Error, match=rf'^node "y" \({op_type}\): {message}'):
        run(op_type, ones(2, 3), *others, **attributes)


@pytest.mark.parametrize("text", ["", "1,5", "3 apples", "1\0", "1" * 2000])
def test_text_that_is_no_number_is_an_error(text):
    with pytest.raises(jf.Error, match=r"element 1, .* is not a number"):
        run("CastLike", ["1", text], 0.0)


def test_a_median_is_only_of_floats():
    with pytest.raises(jf.Error, match="int64 is not supported, only floats"):
        run("Median", [1, 2], domain="jouleflow")
