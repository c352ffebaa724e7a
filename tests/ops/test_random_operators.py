"""Operators with seeded random shapes and attributes, against ONNX Runtime."""

import numpy as np
import pytest

import jouleflow as jf
from support.onnx_models import assert_close, floats, node, run_reference, save

CASES_PER_OPERATOR = 150


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def some_dims(random, rank, most=6):
    return random.integers(1, most, rank).tolist()


def window(random, dilates):
    """Attributes of a window, and spatial dimensions that it fits in."""
    rank = pick(random, 1, 2, 2, 3)
    kernel = some_dims(random, rank, 5)
    attributes = {"kernel_shape": kernel, "strides": some_dims(random, rank, 4)}
    if random.random() < 0.25:
        attributes["auto_pad"] = pick(random, "VALID", "SAME_UPPER", "SAME_LOWER")
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
    else:
        attributes["pads"] = [int(random.integers(size)) for size in kernel * 2]
        if dilates:
            attributes["dilations"] = some_dims(random, rank, 3)
    return attributes, [2 * size + int(random.integers(-1, 6)) for size in kernel]


def conv(random):
    attributes, dims = window(random, dilates=True)
    groups = pick(random, 1, 1, 2, 11)
    channels, filters = pick(random, 1, 1, 3, 17), pick(random, 1, 1, 5, 19)
    inputs = {
        "x": floats(random, pick(random, 1, 2), groups * channels, *dims),
        "w": floats(random, groups * filters, channels, *attributes["kernel_shape"]),
        "b": floats(random, groups * filters),
    }
    return node("Conv", "x,w,b", group=groups, **attributes), inputs


def conv_3x3(random):
    channels, filters = random.integers(30, 70, 2)
    inputs = {
        "x": floats(random, pick(random, 1, 3), channels, *random.integers(3, 45, 2)),
        "w": floats(random, filters, channels, 3, 3),
    }
    return node("Conv", "x,w", pads=random.integers(0, 3, 4).tolist()), inputs


def pool(random):
    is_max = random.random() < 0.5
    attributes, dims = window(random, dilates=is_max)
    if "pads" in attributes:
        # ONNX Runtime's average counts the overhang of a padded window inconsistently.
        attributes["ceil_mode"] = int(random.integers(2)) if is_max else 0
    if not is_max:
        attributes["count_include_pad"] = int(random.integers(2))
    x = floats(random, 2, pick(random, 1, 9, 20), *dims)
    return node("MaxPool" if is_max else "AveragePool", "x", **attributes), {"x": x}


def broadcastable(random, dims):
    return [pick(random, 1, size, size) for size in dims[random.integers(len(dims) + 1) :]]


def matmul(random):
    rows, depth, columns = (pick(random, 1, 7, 50, 150, 401) for _ in range(3))
    batch = some_dims(random, 2, 3)
    a = pick(random, [depth], *[[*broadcastable(random, batch), rows, depth]] * 4)
    b = pick(random, [depth], *[[*broadcastable(random, batch), depth, columns]] * 4)
    return node("MatMul", "x,w"), {"x": floats(random, *a) + 1, "w": floats(random, *b) + 1}


def gemm(random):
    rows, depth, columns = (pick(random, 1, 7, 70, 401) for _ in range(3))
    flip_a, flip_b = random.integers(2, size=2).tolist()
    inputs = {
        "x": 1 + floats(random, *((depth, rows) if flip_a else (rows, depth))),
        "w": 1 + floats(random, *((columns, depth) if flip_b else (depth, columns))),
        "c": floats(random, *broadcastable(random, [rows, columns])),
    }
    scales = {"alpha": pick(random, 1.0, -0.5), "beta": pick(random, 1.0, 0.0, 2.0)}
    return node("Gemm", "x,w,c", transA=flip_a, transB=flip_b, **scales), inputs


def typed(random, dims, dtype):
    return np.asarray(random.uniform(1, 9, dims), dtype)


def arithmetic(random):
    dims = [*some_dims(random, 3), pick(random, 1, 5, 700)]
    dtype = pick(random, np.float32, np.float32, np.float64, np.int32, np.int64)
    inputs = {name: typed(random, broadcastable(random, dims), dtype) for name in "xw"}
    return node(pick(random, "Add", "Sub", "Mul", "Div", "Max", "Min", "Less"), "x,w"), inputs


def reduce(random):
    dims = [pick(random, 1, 2, 5, 9) for _ in range(3)]
    dims.insert(random.integers(4), pick(random, 3, 70, 300))
    axes = random.permutation(4)[: random.integers(1, 5)] - pick(random, 0, 4)
    op_type = pick(random, "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")
    inputs = {
        "x": typed(random, dims, pick(random, np.float32, np.float32, np.int32)),
        "axes": axes,
    }
    return node(op_type, "x,axes", keepdims=int(random.integers(2))), inputs


def softmax(random):
    x = floats(random, *some_dims(random, 3, 30))
    op_type = pick(random, "Softmax", "LogSoftmax")
    return node(op_type, "x", axis=int(random.integers(-3, 3))), {"x": x}


def any_array(random):
    dtype = pick(random, np.uint8, np.float16, np.float32, np.int64)
    return typed(random, some_dims(random, 4, 14), dtype)


def transpose(random):
    return node("Transpose", "x", perm=random.permutation(4).tolist()), {"x": any_array(random)}


def strided_slice(random):
    inputs = {
        "x": any_array(random),
        "starts": random.integers(-15, 15, 2),
        "ends": random.choice([-(2**63), -20, -3, -1, 0, 2, 7, 2**40], 2),
        "axes": random.permutation(4)[:2] - pick(random, 0, 4),
        "steps": random.choice([-3, -1, 1, 2], 2),
    }
    return node("Slice", ",".join(inputs)), inputs


def gather(random):
    x, axis = any_array(random), int(random.integers(-4, 4))
    indices = random.integers(-x.shape[axis], x.shape[axis], some_dims(random, random.integers(3)))
    inputs = {"x": x, "i": np.asarray(indices, pick(random, np.int32, np.int64))}
    return node("Gather", "x,i", axis=axis), inputs


MAKERS = [conv, conv_3x3, pool, matmul, gemm, arithmetic, reduce, softmax]
MAKERS += [transpose, strided_slice, gather]


@pytest.mark.parametrize("make_case", MAKERS)
def test_against_onnx_runtime(make_case, tmp_path):
    for seed in range(CASES_PER_OPERATOR):
        random = np.random.default_rng(seed)
        step, arrays = make_case(random)
        feeds = arrays if seed % 3 == 0 else {"x": arrays["x"]}
        constants = {name: array for name, array in arrays.items() if name not in feeds}
        path = save(tmp_path, [step], feeds, constants)
        outputs = jf.Session(path, threads=1 + seed % 4).run(feeds)
        assert_close(outputs, run_reference(path, feeds), 1e-5, f"seed {seed}: {step}")
