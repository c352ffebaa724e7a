"""Attention, quantised, recurrent and resizing operators, beside ONNX Runtime."""

import itertools

import numpy as np
import pytest

import jouleflow as jf
from support.onnx_models import floats
from support.single_nodes import compare, run


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_attention_over_several_blocks_of_queries(tmp_path, random):
    q, k, v = floats(random, 2, 70, 32), floats(random, 2, 70, 16), floats(random, 2, 70, 10)
    past = floats(random, 2, 2, 9, 8), floats(random, 2, 2, 9, 5)
    options = {"opset": 23, "q_num_heads": 4, "kv_num_heads": 2, "is_causal": 1}
    compare(tmp_path, "Attention", q, k, v, **options)
    inputs = q, k, v, floats(random, 70, 79), *past
    compare(tmp_path, "Attention", *inputs, outputs="y,keys,values", **options)
    wanted = run(tmp_path, "Attention", *inputs, outputs="y,keys,values", **options)
    np.testing.assert_array_equal(run(tmp_path, "Attention", *inputs, **options), wanted)


def test_a_wholly_masked_query_gives_zeros(tmp_path, random):
    x, mask = floats(random, 1, 1, 2, 4), np.array([[False, False], [True, False]])
    y = run(tmp_path, "Attention", x, x, x, mask, opset=23)
    np.testing.assert_array_equal(y[0, 0], [np.zeros(4), x[0, 0, 0]])


@pytest.mark.parametrize("unidirectional", [0, 1])
def test_microsoft_attention(tmp_path, random, unidirectional):
    name, options = "com.microsoft.Attention", {"num_heads": 2, "unidirectional": unidirectional}
    inputs = floats(random, 2, 5, 8), floats(random, 8, 24) / 3, floats(random, 24)
    dense = random.integers(0, 2, (2, 5, 5), np.int32)
    dense[..., 0] = 1
    for mask in None, np.int32([5, 2]), np.int32([5, 3, 0, 0]), dense[:, 0], dense:
        compare(tmp_path, name, *inputs, mask, **options)
    bias = floats(random, 1, 2, 5, 5)
    compare(tmp_path, name, *inputs, None, None, bias, qkv_hidden_sizes=[6, 6, 12], **options)
    past = floats(random, 2, 2, 2, 3, 4)
    compare(tmp_path, name, *inputs, np.int32([8, 6]), past, outputs="y,present", **options)
    compare(tmp_path, name, *inputs, np.int32([5, 4, 1, 2]), num_heads=4, scale=0.3)


def test_microsoft_normalisations_and_gelus(tmp_path, random):
    x, (gamma, beta, bias) = floats(random, 2, 3, 20), floats(random, 3, 20)
    name = "com.microsoft.SkipLayerNormalization"
    compare(tmp_path, name, x, x[::-1], gamma)
    for skip in x[::-1], x[:1], x[0]:
        compare(tmp_path, name, x, skip, gamma, beta, bias, outputs="y,,,sum")
    for gelu, *rest in ("Gelu",), ("FastGelu",), ("FastGelu", bias), ("BiasGelu", bias):
        compare(tmp_path, f"com.microsoft.{gelu}", x, *rest)

    name = "com.microsoft.EmbedLayerNormalization"
    ids, mask = random.integers(0, 4, (2, 3), np.int32), np.int32([[1, 1, 1], [1, 0, 0]])
    words, places, segments = floats(random, 3, 4, 20)
    compare(tmp_path, name, ids, None, words, places, None, gamma, beta, outputs="y,n")
    inputs = ids, mask, words, places, segments, gamma, beta, mask
    for positions in None, ids[::-1], ids[:1]:
        compare(tmp_path, name, *inputs, positions, outputs="y,n,sum")
    with pytest.raises(jf.Error, match='"x0" holds 4, but "x2" has 4 rows'):
        run(tmp_path, name, 0 * ids + 4, *inputs[1:], outputs="y,n")


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
def test_integer_products_do_not_saturate(tmp_path, monkeypatch, level):
    monkeypatch.setenv("JOULEFLOW_ISA", level)
    assert run(tmp_path, "MatMulInteger", np.uint8([[255, 255]]), np.int8([[127], [127]])) == 64770


def test_integer_products_take_zero_points_by_row_and_column(tmp_path, random):
    a, b = random.integers(0, 256, (4, 300), np.uint8), random.integers(-99, 99, (300, 4), np.int8)
    wanted = (a.astype(np.int32) - a[:, :1]) @ (b.astype(np.int32) - b[0])
    y = run(tmp_path, "MatMulInteger", a, b, a[:, 0], b[0])
    np.testing.assert_array_equal(y, wanted, strict=True)


def test_quantised_operators(tmp_path, random):
    x, w = (random.integers(0, 256, shape, np.uint8) for shape in [(2, 4, 9, 9), (6, 2, 3, 3)])
    unit, zero = np.float32(1 / 16), np.uint8(120)
    scales, zeros = np.float32(2.0 ** -random.integers(4, 8, 6)), np.full(6, zero)
    bias = random.integers(-999, 999, 6, np.int32)
    options = {"group": 2, "pads": [1, 2, 0, 1], "error": 0}
    compare(tmp_path, "ConvInteger", x, w, zero, np.uint8(3), **options)
    compare(
        tmp_path, "QLinearConv", x, unit, zero, w, scales, zeros, unit * 8, zero, bias, **options
    )
    b = x[0, 0, :, :6]
    compare(tmp_path, "QLinearMatMul", x, unit, zero, b, scales, zeros, unit * 8, zero, error=0)
    for axis, shape, block in (0, (6, 200), 0), (1, (50, 6), 0), (1, (1, 16), 3):
        reals = floats(random, *shape)
        parameters = [each[None] if block else each for each in (scales, w[:, 0, 0, 0])]
        options = {"axis": axis, "block_size": block, "error": 0}
        compare(tmp_path, "QuantizeLinear", reals, *parameters, **options)
        compare(tmp_path, "DequantizeLinear", np.uint8(abs(reals) * 40), *parameters, **options)
    for reals in floats(random, 99), np.zeros(3, np.float32):
        compare(tmp_path, "DynamicQuantizeLinear", reals, outputs="y,scale,zero")


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RNN", {}),
        ("RNN", {"activations": ["Relu"], "clip": 0.7}),
        ("GRU", {"clip": 0.9}),
        ("GRU", {"linear_before_reset": 1, "activations": ["Sigmoid", "Softsign"]}),
        ("LSTM", {"clip": 0.9}),
        ("LSTM", {"input_forget": 1}),
        ("LSTM", {"activations": ["HardSigmoid", "Elu", "Softplus"]}),
    ],
)
def test_recurrent_operators(tmp_path, random, name, options, direction):
    ways, gates = 1 + (direction == "bidirectional"), {"RNN": 5, "GRU": 15, "LSTM": 20}[name]
    options = {key: x * ways if key == "activations" else x for key, x in options.items()}
    options |= {"direction": direction, "hidden_size": 5}
    x, lengths = floats(random, 4, 3, 2), np.int32([4, 1, 3])
    weights = [floats(random, ways, *shape) / 2 for shape in [(gates, 2), (gates, 5), (2 * gates,)]]
    states = list(floats(random, 1 + (name == "LSTM"), ways, 3, 5))
    peepholes, outputs = ([floats(random, ways, 15)], "y,h,c") if name == "LSTM" else ([], "y,h")
    inputs = x, *weights, lengths, *states, *peepholes
    compare(tmp_path, name, *inputs, outputs=outputs, error=1e-4, **options)

    wanted = run(tmp_path, name, *inputs, **options).transpose(2, 0, 1, 3)
    x, *states = (each.swapaxes(0, 1) for each in (x, *states))
    y = run(tmp_path, name, x, *weights, lengths, *states, *peepholes, layout=1, **options)
    np.testing.assert_array_equal(y, wanted)
    with pytest.raises(jf.Error, match="sequence_lens holds 5, but X has 4 steps"):
        run(tmp_path, name, inputs[0], *weights, lengths + 1, **options)


def test_resize(tmp_path, random):
    x = floats(random, 1, 2, 7, 10)
    transforms = ["half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"]
    for mode, transform in itertools.product(["nearest", "linear", "cubic"], transforms):
        options = {"mode": mode, "coordinate_transformation_mode": transform}
        compare(tmp_path, "Resize", x, None, np.float32([1, 1, 2.3, 0.7]), **options)
        compare(tmp_path, "Resize", x, None, None, np.int64([1, 2, 3, 23]), **options)
    compare(tmp_path, "Resize", x[None], None, np.float32([1, 1, 2, 3, 0.5]), mode="linear")


def test_windows(tmp_path, random):
    x, w, bias = floats(random, 2, 4, 7, 6), floats(random, 4, 3, 3, 2), floats(random, 6)
    for options in (
        {"pads": [1, 0, 2, 1], "output_padding": [1, 0], "dilations": [1, 2]},
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"output_shape": [14, 11]},
    ):
        compare(tmp_path, "ConvTranspose", x, w, bias, group=2, strides=[2, 2], **options)
    window = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 1]}
    for order in 0, 1:
        compare(tmp_path, "MaxPool", x, outputs="y,at", storage_order=order, error=0, **window)
    compare(tmp_path, "LpPool", x, p=3, **window)
    compare(tmp_path, "GlobalLpPool", x, opset=21)
    compare(tmp_path, "LRN", x, size=3, alpha=0.5)


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("Attention", [(1, 3, 2, 4), (1, 2, 2, 4), (1, 2, 2, 4)], {}, "do not fit together"),
        ("Attention", [(1, 1, 2, 4)] * 3 + [(2, 3)], {}, "does not broadcast"),
        ("Attention", [(1, 2, 4)] * 3, {}, "cannot be split into heads"),
        ("RotaryEmbedding", [(1, 1, 2, 4), (1, 1, 2), (1, 2, 2)], {}, "must have"),
        ("GroupNormalization", [(1, 4, 2), (4,), (4,)], {"num_groups": 3}, "do not make 3 groups"),
        ("LSTM", [(1, 1, 2), (1, 8, 3), (1, 8, 2)], {}, "must have"),
        ("QuantizeLinear", [(2, 3), (2,)], {}, "must have"),
        ("ConvTranspose", [(1, 1, 2), (1, 1, 2)], {"pads": [9, 9]}, "negative dimension"),
        ("Resize", [(2,), (0,), (0,)], {}, "either scales or sizes"),
        ("com.microsoft.BiasGelu", [(2, 3), (2,)], {}, "must have"),
    ],
)
def test_shapes_that_do_not_fit_are_named(tmp_path, name, shapes, options, message):
    with pytest.raises(jf.Error, match=message):
        run(tmp_path, name, *(np.ones(shape, np.float32) for shape in shapes), opset=23, **options)
