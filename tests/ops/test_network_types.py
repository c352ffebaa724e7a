"""Products, windows and normalisations in the types other than float32."""

import ml_dtypes
import numpy as np
import pytest

import jouleflow as jf
from support.onnx_models import assert_close, node, save
from support.single_nodes import run

PRODUCT_SHAPES = [
    ((131, 300), (300, 43)),
    ((7,), (7,)),
    ((2, 1, 5, 9), (3, 9, 4)),
    ((3, 2, 9), (9,)),
    ((4, 0), (0, 3)),
]


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integer_products_wrap_as_in_numpy(tmp_path, dtype):
    random, limits = np.random.default_rng(0), np.iinfo(dtype)
    for shapes in PRODUCT_SHAPES:
        a, b = (random.integers(limits.min, limits.max, shape, dtype) for shape in shapes)
        np.testing.assert_array_equal(run(tmp_path, "MatMul", a, b), np.asarray(a @ b), strict=True)


@pytest.mark.parametrize("level", ["portable", "avx2"])
def test_float64_products_keep_their_digits(tmp_path, monkeypatch, level):
    monkeypatch.setenv("JOULEFLOW_ISA", level)
    random = np.random.default_rng(1)
    for shapes in PRODUCT_SHAPES:
        a, b = map(random.standard_normal, shapes)
        np.testing.assert_allclose(run(tmp_path, "MatMul", a, b), a @ b, 0, 1e-12, strict=True)


@pytest.mark.parametrize("dtype", [np.float64, np.int32])
@pytest.mark.parametrize("beta", [1.0, -3.0])
def test_gemm_transposes_and_scales(tmp_path, dtype, beta):
    random = np.random.default_rng(2)
    a, b, c = (random.integers(-9, 9, shape).astype(dtype) for shape in [(5, 3), (9, 5), (9,)])
    y = run(tmp_path, "Gemm", a, b, c, transA=1, transB=1, alpha=2.0, beta=beta)
    np.testing.assert_array_equal(y, (2 * a.T @ b.T + beta * c).astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("dtype", "error"), [(np.float64, 1e-5), (np.float16, 5e-3), (ml_dtypes.bfloat16, 5e-2)]
)
def test_a_network_gives_the_results_of_float32(tmp_path, dtype, error):
    nodes = [
        node("Conv", "x,w,b", "conv", group=2, pads=[1, 0, 2, 1], strides=[1, 2], dilations=[2, 1]),
        node("BatchNormalization", "conv,b,b,b,variance", "norm"),
        node("Relu", "norm", "relu"),
        node("MaxPool", "relu", "most", kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
        node("AveragePool", "most", "mean", kernel_shape=[3, 2], pads=[1] * 4, count_include_pad=1),
        node("InstanceNormalization", "mean,b,variance", "instance"),
        node("GroupNormalization", "instance,b,b", "group", num_groups=2),
        node("MatMul", "group,m", "product"),
        node("Add", "product,g", "sum"),
        node("LayerNormalization", "sum,g,g", "layer"),
        node("RMSNormalization", "layer,g", "rms"),
        node("Softmax", "rms", "y", axis=1),
        node("LogSoftmax", "rms", "z"),
    ]
    random = np.random.default_rng(3)
    shapes = {"x": (2, 4, 13, 14), "w": (6, 2, 3, 3), "b": 6, "m": (8, 5), "g": 5}
    arrays = {name: random.standard_normal(shape) for name, shape in shapes.items()}
    arrays["variance"] = random.uniform(1, 2, 6)
    results = []
    for each in (dtype, np.float32):
        weights = {name: x.astype(dtype).astype(each) for name, x in arrays.items()}
        feeds = {"x": weights.pop("x")}
        path = save(tmp_path, nodes, feeds, weights, ["y", "z"], opset=23)
        results.append(jf.Session(path, threads=2).run(feeds))
    assert results[0]["y"].dtype == dtype
    got = {name: x.astype(np.float32) for name, x in results[0].items()}
    assert_close(got, results[1].values(), error)
