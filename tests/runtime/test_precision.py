"""Narrow precisions, models that are already quantised, and weights that are freed once packed."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from onnx import helper

import jouleflow as jf
from support.onnx_models import assert_close, floats, node, run_reference, save

RANDOM = np.random.default_rng(0)


def open_quietly(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return jf.Session(path, **options)


def open_or_skip(path, precision, **options):
    session = open_quietly(path, precision=precision, **options)
    if session.precision != precision:
        pytest.skip(f"this CPU has no {precision} kernels")
    return session


def codes(dtype, *shape):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def step_types(session, feeds, folder):
    with jf.Meter(folder / "run.jf") as meter:
        session.run(feeds)
    return {row.name for row in meter.report(by="type").rows if row.name[0].isupper()}


PRODUCTS = {
    "MatMul": ((3, 37, 70), (70, 90), {}),
    "Gemm": ((1, 131), (300, 131), {"transB": 1, "alpha": 0.5}),
    "Conv": ((3, 34, 9, 9), (40, 17, 3, 3), {"group": 2, "pads": [1, 1, 1, 1]}),
}


ERRORS = {"int8": (1e-3, 0.015), "int16": (1e-5, 3e-4)}
FLOAT_PRODUCTS = PRODUCTS | {
    "Conv of one tap": ((3, 34, 9, 9), (40, 17, 1, 1), {"group": 2}),
    "Conv that skips": ((3, 33, 3, 3), (40, 33, 1, 1), {"pads": [1] * 4, "strides": [2, 2]}),
}


@pytest.mark.parametrize("precision", ERRORS)
@pytest.mark.parametrize("kind", FLOAT_PRODUCTS)
def test_integers_are_close_and_keep_the_rows_of_a_batch_apart(tmp_path, kind, precision):
    x_shape, w_shape, attributes = FLOAT_PRODUCTS[kind]
    x, weights = floats(RANDOM, *x_shape) + 0.5, floats(RANDOM, *w_shape)
    path = save(tmp_path, [node(kind.split()[0], "x,w", **attributes)], {"x": x}, {"w": weights})
    session = open_or_skip(path, precision, threads=3)
    got, (want,) = session.run({"x": x})["y"], run_reference(path, {"x": x})
    least, most = ERRORS[precision]
    assert least < np.linalg.norm(got - want) / np.linalg.norm(want) < most
    batch = np.concatenate([x, 1e6 * x[:1], np.nan * x[:1], np.inf * x[:1], 0 * x[:1]])
    *same, _, undefined, infinite, zeros = session.run({"x": batch})["y"]
    np.testing.assert_array_equal(same, got)
    np.testing.assert_array_equal(np.isnan(undefined), want[0] != 0)
    np.testing.assert_array_equal(np.isfinite(infinite), want[0] == 0)
    assert not zeros.any()
    np.testing.assert_array_equal(session.map([{"x": x}] * 2)[1]["y"], got)


@pytest.mark.parametrize("precision", ERRORS)
def test_columns_of_very_different_sizes_each_keep_their_precision(tmp_path, precision):
    x = floats(RANDOM, 40, 64)
    weights = floats(RANDOM, 64, 32) * np.logspace(-30, 30, 32, dtype=np.float32)
    weights[:, 3], weights[5, 4] = 0, np.inf
    path = save(tmp_path, [node("MatMul", "x,w")], {"x": x}, {"w": weights})
    got, want = open_or_skip(path, precision).run({"x": x})["y"], x.astype(float) @ weights
    assert not np.isfinite(got[:, 4]).any()
    got, want = np.delete(got, 4, 1), np.delete(want, 4, 1)
    most = 1.4 * ERRORS[precision][1]
    assert (np.linalg.norm(got - want, axis=0) <= most * np.linalg.norm(want, axis=0)).all()


def test_int16_takes_rows_of_any_size(tmp_path):
    x = floats(RANDOM, 84, 64) * np.logspace(-45, 37.5, 84, dtype=np.float32)[:, None]
    weights = floats(RANDOM, 64, 32) / 100
    path = save(tmp_path, [node("MatMul", "x,w")], {"x": x}, {"w": weights})
    got, want = open_or_skip(path, "int16").run({"x": x})["y"], x.astype(float) @ weights
    most = 3e-4 * np.linalg.norm(want, axis=1) + np.finfo(np.float32).tiny
    assert (np.linalg.norm(got - want, axis=1) <= most).all()


@pytest.mark.parametrize(
    "shape", [(16, 1, 1), (4099, 1, 1), (32768, 1, 1), (17, 3, 3), (3640, 3, 3)]
)
def test_int16_sums_fit_when_an_input_is_parallel_to_the_weights(tmp_path, shape):
    """These are the largest sums, and with equal numbers all the roundings go the same way."""
    weights = floats(RANDOM, 16, *shape)
    for filter_, count in enumerate([1, 2, 3, 4, 5, shape[0] - 1, shape[0]]):
        weights[filter_] = (np.arange(shape[0]) < count)[:, None, None]
    x = np.concatenate([weights, -weights])
    path = save(tmp_path, [node("Conv", "x,w")], {"x": x}, {"w": weights})
    got = open_or_skip(path, "int16").run({"x": x})["y"][..., 0, 0]
    want = x.reshape(32, -1).astype(float) @ weights.reshape(16, -1).T
    assert (np.linalg.norm(got - want, axis=1) <= 5e-3 * np.linalg.norm(want, axis=1)).all()


def test_int16_convolutions_of_small_and_large_images_share_their_weights(tmp_path):
    """The larger image is worth Winograd's."""
    weights = {"w": floats(RANDOM, 70, 65, 3, 3), "b": floats(RANDOM, 70)}
    images = [floats(RANDOM, 2, 65, size, size) for size in (4, 19, 5)]
    nodes = [node("Conv", "x,w,b", "c", pads=[1] * 4), node("Relu", "c")]
    path = save(tmp_path, nodes, {"x": images[0]}, weights)
    session, alone = (open_or_skip(path, "int16", threads=threads) for threads in (3, 1))
    for x in images:
        got, (want,) = session.run({"x": x})["y"], run_reference(path, {"x": x})
        assert 1e-5 < np.linalg.norm(got - want) / np.linalg.norm(want) < 2e-3
        np.testing.assert_array_equal(alone.run({"x": x})["y"], got)


def test_a_missing_format_is_named_and_a_wider_one_used(tmp_path, monkeypatch):
    x = floats(RANDOM, 4, 32)
    path = save(tmp_path, [node("MatMul", "x,w")], {"x": x}, {"w": floats(RANDOM, 32, 32)})
    monkeypatch.setenv("JOULEFLOW_ISA", "portable")
    with pytest.warns(RuntimeWarning, match="no bf16, so the session runs in fp32"):
        session = jf.Session(path, precision="bf16")
    assert session.precision == "fp32"
    assert_close(session.run({"x": x}), run_reference(path, {"x": x}), 1e-6)
    with pytest.warns(RuntimeWarning, match="no int16, so the session runs in fp32"):
        jf.Session(path, precision="int16")
    with pytest.raises(jf.Error, match='"fp8"; it can be fp32, bf16, int8, '):
        jf.Session(path, precision="fp8")

    np.save(tmp_path / "x.npy", x)
    command = [sys.executable, "-m", "jouleflow", "run", path, "--input=x=x.npy", "--repeat=2"]
    for precision, status, text in [("bf16", 0, "ran in fp32"), ("half", 125, "tf32 or fp16")]:
        done = subprocess.run(
            [*command, "--precision", precision], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode, text in " ".join(done.stderr.split())) == (status, True), done


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512", "amx"])
@pytest.mark.parametrize("x_type", [np.uint8, np.int8])
@pytest.mark.parametrize("w_type", [np.uint8, np.int8])
@pytest.mark.parametrize("kind", ["MatMul", "Conv"])
def test_integer_products_with_weights_are_exact(tmp_path, monkeypatch, isa, x_type, w_type, kind):
    """The reference is the same product in float64."""
    x_shape, w_shape, attributes = PRODUCTS[kind]
    x, weights = codes(x_type, *x_shape), codes(w_type, *w_shape)
    x_zero, w_zeros = codes(x_type), codes(w_type, w_shape[kind == "MatMul"])
    centred = weights - w_zeros.astype(float).reshape((-1, 1, 1, 1) if kind == "Conv" else -1)
    wide = {"x": x - float(x_zero), "w": centred}
    want = jf.Session(save(tmp_path, [node(kind, "x,w", **attributes)], wide)).run(wide)["y"]
    monkeypatch.setenv("JOULEFLOW_ISA", isa)
    nodes = [node(f"{kind}Integer", "x,w,xz,wz", **attributes)]
    session = jf.Session(
        save(tmp_path, nodes, {"x": x}, {"w": weights, "xz": x_zero, "wz": w_zeros})
    )
    np.testing.assert_array_equal(session.run({"x": x})["y"], want)
    np.testing.assert_array_equal(session.run({"x": x[:1]})["y"], want[:1])


@pytest.mark.parametrize("kind", ["MatMul", "Conv"])
def test_requantised_products_equal_those_whose_weights_are_inputs(tmp_path, kind):
    x_shape, w_shape, attributes = PRODUCTS[kind]
    columns = w_shape[kind == "MatMul"]
    feeds = {"x": codes(np.uint8, *x_shape), "w": codes(np.int8, *w_shape)}
    constants = {
        "xs": np.float32(0.02),
        "xz": np.uint8(120),
        "ws": 0.01 + floats(RANDOM, columns) / 1e3,
    }
    constants |= {"wz": np.zeros(columns, np.int8), "ys": np.float32(0.1), "yz": np.uint8(100)}
    constants |= {"b": codes(np.int16, columns).astype(np.int32)}
    nodes = [
        node(f"QLinear{kind}", "x,xs,xz,w,ws,wz,ys,yz" + ",b" * (kind == "Conv"), **attributes)
    ]
    want = jf.Session(save(tmp_path, nodes, feeds, constants)).run(feeds)["y"]
    constants["w"] = feeds.pop("w")
    got = jf.Session(save(tmp_path, nodes, feeds, constants)).run(feeds)["y"]
    assert want.std() > 20
    assert np.abs(got - want.astype(int)).max() <= 1
    assert (got != want).mean() < 1e-3


def test_a_dynamically_quantised_layer_is_one_product(tmp_path):
    feeds = {"x": floats(RANDOM, 2, 9, 70)}
    nodes = [node("DynamicQuantizeLinear", "x", "q,s,z"), node("Mul", "s,ws", "both")]
    nodes += [node("MatMulInteger", "q,w,z", "i"), node("Cast", "i", "f", to=1)]
    nodes += [node("Mul", "f,both", "m"), node("Add", "b,m", "a"), node("Relu", "a")]
    weights = {"w": codes(np.int8, 70, 50) // 2, "ws": floats(RANDOM, 50), "b": floats(RANDOM, 50)}
    session = jf.Session(path := save(tmp_path, nodes, feeds, weights))
    assert_close(session.run(feeds), run_reference(path, feeds), 1e-6)
    assert "MatMulInteger+Cast+Mul+Add+Relu" in step_types(session, feeds, tmp_path)


@pytest.mark.parametrize(("kind", "axis"), [("MatMul", 1), ("MatMul", 0), ("Gemm", 0), ("Conv", 0)])
def test_dequantised_operands_are_multiplied_as_bytes(tmp_path, kind, axis):
    x_shape, w_shape, attributes = PRODUCTS[kind]
    if kind == "Conv":
        x_shape, attributes = (2, 17, 9, 9), {"pads": [1, 0, 2, 1]}
    feeds = {"x": codes(np.int8, *x_shape)}
    nodes = [
        node("DequantizeLinear", "x,xs,xz", "a"),
        node("DequantizeLinear", "w,ws,wz", "b", axis=axis),
    ]
    constants = {"xs": np.float32(0.1), "xz": np.int8(-7), "w": codes(np.uint8, *w_shape)}
    constants |= {"ws": floats(RANDOM, w_shape[axis]), "wz": codes(np.uint8, w_shape[axis])}
    path = save(tmp_path, [*nodes, node(kind, "a,b", **attributes)], feeds, constants)
    session = jf.Session(path)
    assert_close(session.run(feeds), run_reference(path, feeds), 1e-5)
    has_scales_along_depth = (kind, axis) == ("MatMul", 0)
    assert ("DequantizeLinear" in step_types(session, feeds, tmp_path)) == has_scales_along_depth


def test_weights_with_other_uses_outlive_their_packing(tmp_path):
    """Each is large enough to hold whole pages, and is needed again by a later plan or reader."""
    names = ["shared", "output", "viewed", "captured", "transposed"]
    weights = {name: floats(RANDOM, 96, 96) for name in names} | {"k": floats(RANDOM, 96, 96, 3, 3)}
    nodes = [node("Identity", "viewed", "view"), node("Transpose", "transposed", "turned")]
    factors = ["shared", "output", "view", "viewed", "captured", "turned", "transposed", "shared"]
    nodes += [node("MatMul", f"x,{name}", f"p{i}") for i, name in enumerate(factors)]
    nodes += [
        node("Sum", ",".join(f"p{i}" for i in range(len(factors)))),
        node("Conv", "image,k", "c"),
    ]
    nodes += [node("NonZero", "captured", "places")]
    inputs = {"x": floats(RANDOM, 1, 96), "image": floats(RANDOM, 1, 96, 1, 1)}
    path = save(tmp_path, nodes, inputs, weights, ("y", "output", "c", "places"))
    session = jf.Session(path)
    for size in (4, 34, 5):
        feeds = {"x": floats(RANDOM, size, 96), "image": floats(RANDOM, 1, 96, size, size)}
        assert_close(session.run(feeds), run_reference(path, feeds), 1e-5)


@pytest.mark.parametrize("depth", [1, 2])
def test_weights_that_a_subgraph_shares_outlive_their_packing(tmp_path, depth):
    inner = node("MatMul", "p,w", "y0")
    for level in range(depth):
        result = helper.make_empty_tensor_value_info(f"y{level}")
        branch = helper.make_graph([inner], "branch", [], [result])
        inner = node("If", "c", f"y{level + 1}", then_branch=branch, else_branch=branch)
    feeds, weights = {"x": floats(RANDOM, 3, 96), "c": np.array(True)}, floats(RANDOM, 96, 96)
    path = save(tmp_path, [node("MatMul", "x,w", "p"), inner], feeds, {"w": weights}, inner.output)
    assert_close(jf.Session(path).run(feeds), [feeds["x"] @ weights @ weights], 1e-5)


def test_byte_weights_outlive_a_plan_that_happens_to_suit_the_kernels(tmp_path):
    """A zero point for each row suits them only when there is one row."""
    x, zeros, weights = codes(np.uint8, 3, 128), codes(np.uint8, 3), codes(np.int8, 128, 128)
    nodes = [node("MatMulInteger", "x,w,z")]
    session = jf.Session(save(tmp_path, nodes, {"x": x, "z": zeros}, {"w": weights}))
    want = (x.astype(int) - zeros[:, None]) @ weights
    for rows in (1, 3):
        got = session.run({"x": x[:rows], "z": zeros[:rows]})["y"]
        np.testing.assert_array_equal(got, want[:rows])


def test_a_float16_convolution_takes_either_arrangement_of_its_weights(tmp_path):
    """The larger image is worth Winograd's."""
    weights = floats(RANDOM, 64, 64, 3, 3).astype(np.float16)
    images = [floats(RANDOM, 1, 64, size, size).astype(np.float16) for size in (4, 34)]
    path = save(tmp_path, [node("Conv", "x,w")], {"x": images[0]}, {"w": weights})
    session = jf.Session(path)
    for x in images:
        assert_close(session.run({"x": x}), run_reference(path, {"x": x}), 1e-3)


def test_a_wholly_masked_query_gives_zeros_where_the_exporter_clears_nan(tmp_path):
    nodes = [node("MatMul", "q,k", "s"), node("Add", "s,mask", "m"), node("Softmax", "m", "p")]
    nodes += [node("IsNaN", "p", "n"), node("Where", "n,zero,p", "w"), node("MatMul", "w,v")]
    for queries in (2, 9):
        feeds = {"q": floats(RANDOM, queries, 8), "k": floats(RANDOM, 8, 21)}
        feeds |= {"v": floats(RANDOM, 21, 5), "mask": floats(RANDOM, queries, 21)}
        feeds["mask"][1] = -np.inf
        session = jf.Session(path := save(tmp_path, nodes, feeds, {"zero": np.float32(0)}))
        assert_close(session.run(feeds), run_reference(path, feeds), 1e-5)
        assert step_types(session, feeds, tmp_path) == {"Attention"}
