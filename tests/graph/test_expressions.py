"""Expressions of values beside the same expressions of NumPy's arrays."""

import operator
import random

import numpy as np
import onnx
import pytest

import jouleflow as jf
from jouleflow import ops
from support.onnx_models import run_reference

BINARY = "add sub mul truediv floordiv mod matmul lt le gt ge eq ne and_ or_ xor"


def random_key(rng, rank):
    def bound():
        return rng.choice([None, None, *range(-5, 6)])

    def part():
        return rng.choice([0, -1, None, slice(bound(), bound(), rng.choice([None, 2, -1, -2]))])

    key = [part() for _ in range(rng.randint(0, rank))]
    if rng.random() < 0.5:
        key.insert(rng.randint(0, len(key)), ...)
    return tuple(key)


def random_step(rng, pool):
    """A function of a library and a list of operands, which applies to both arrays and values."""
    a, b = rng.randrange(len(pool)), rng.randrange(len(pool))
    rank = pool[a].ndim
    axis = rng.choice([None, *range(-rank, rank)])
    keep, key = rng.random() < 0.5, random_key(rng, rank)
    binary = getattr(operator, rng.choice(BINARY.split()))
    plain = rng.choice([2, -3, 0.5, True, np.float32(1.5), np.arange(1, 4, dtype=np.int32)])
    reduction = rng.choice(["sum", "max", "min", "argmax", "argmin"])
    unary = rng.choice([operator.neg, operator.abs, operator.invert])
    dtype = rng.choice(["int32", "float32", "float64", "bool"])
    return rng.choice(
        [
            lambda lib, v: binary(v[a], v[b]),
            lambda lib, v: binary(v[a], plain),
            lambda lib, v: binary(plain, v[a]),
            lambda lib, v: unary(v[a]),
            lambda lib, v: v[a][key],
            lambda lib, v: v[a].T,
            lambda lib, v: v[a].reshape(-1, 3),
            lambda lib, v: v[a].astype(dtype),
            lambda lib, v: getattr(lib, reduction)(v[a], axis, keepdims=keep),
            lambda lib, v: lib.where(v[b] > 0, v[a], plain),
            lambda lib, v: lib.concatenate([v[a], v[b]], axis or 0),
        ]
    )


def is_exact(array):
    """Whether no order of rounding can change it, or what comparisons later make of it."""
    scaled = array.astype(np.float64) * 8
    return array.size and (np.abs(scaled) < 2000).all() and (scaled == np.round(scaled)).all()


def random_graph(seed):
    rng, graph = random.Random(seed), jf.Graph()
    numbers = np.random.default_rng(seed)
    feeds = {
        "x": numbers.integers(-8, 8, (4, 3)).astype(np.float32) / 2,
        "y": numbers.integers(1, 5, (3, 3)).astype(rng.choice(["float32", "float64"])),
        "z": numbers.integers(-4, 5, (2, 1, 3)).astype(rng.choice(["int32", "int64"])),
    }
    arrays, values = list(feeds.values()), []
    for name, array in feeds.items():
        shape = [rng.choice([size, size, None, f"n{size}"]) for size in array.shape]
        values.append(graph.placeholder(name, shape, array.dtype))
    while len(arrays) < 15:
        step = random_step(rng, arrays)
        try:
            with np.errstate(all="raise"):
                want = np.asarray(step(np, arrays))
        except (ValueError, TypeError, IndexError, FloatingPointError):
            continue
        if is_exact(want) and want.dtype != np.int8 and want.ndim <= 4:
            try:
                values.append(graph.output(f"out{len(arrays)}", step(ops, values)))
            except jf.Error as error:
                assert "is not supported" in str(error) and "bool" in str(error), seed
                continue
            arrays.append(want)
    return graph, feeds, values[3:], arrays[3:]


def assert_same(outputs, wanted, note):
    for got, want in zip(outputs, wanted, strict=True):
        np.testing.assert_array_equal(got, want, str(note), strict=True)


def test_random_expressions_match_numpy():
    for seed in range(150):
        graph, feeds, values, wanted = random_graph(seed)
        for value, want in zip(values, wanted, strict=True):
            sizes = zip(value.shape, want.shape, strict=True)
            assert all(size in (None, real, f"n{real}") for size, real in sizes), (seed, value)
            assert value.dtype == want.dtype, (seed, value)
        assert_same(jf.Session(graph, threads=1).run(feeds).values(), wanted, seed)


def test_saved_expressions_give_the_same_here_and_in_onnx_runtime(tmp_path):
    path, compared = tmp_path / "graph.onnx", 0
    for seed in range(30):
        graph, feeds, _, wanted = random_graph(seed)
        graph.save(path)
        onnx.checker.check_model(path, full_check=True)
        assert_same(jf.Session(path, threads=1).run(feeds).values(), wanted, seed)
        try:
            reference = run_reference(path, feeds)
        except Exception as error:
            # It has no kernel for some pairs of operator and type.
            assert "NOT_IMPLEMENTED" in str(error), seed
            continue
        assert_same(reference, wanted, seed)
        compared += 1
    assert compared >= 20


def along_axes(name, axes=(None, 0, -1, (0, 2))):
    return [
        (lambda lib, x, axis=axis, keep=keep: getattr(lib, name)(x, axis, keepdims=keep))
        for axis in axes
        for keep in (False, True)
    ]


class NumPy:
    difference, tensor_sum = np.subtract, staticmethod(np.sum)

    def __getattr__(self, name):
        return getattr(np, name)

    def relu(self, x):
        return np.maximum(x, 0)

    def mse(self, x, y, axis=None):
        return np.mean(np.square(x - y), axis)

    def softmax(self, x, axis):
        return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


FUNCTIONS = [
    *(one for name in ("mean", "median", "average", "tensor_sum") for one in along_axes(name)),
    *(one for name in ("argmax", "argmin") for one in along_axes(name, (None, 1, -1))),
    *((lambda lib, x, axis=axis: lib.argsort(x, axis)) for axis in (None, 0, -1)),
    lambda lib, x: lib.average(x, 1, np.array([1.0, 2, 3])),
    lambda lib, x: lib.average(x, None, x * x),
    lambda lib, x: lib.mse(x, x[0]),
    lambda lib, x: lib.mse(x, 2, 1),
    lambda lib, x: lib.difference(1, lib.relu(x)),
    lambda lib, x: lib.log(abs(x) + 1) + lib.sqrt(x**2) * lib.tanh(x),
    lambda lib, x: lib.dot(x[0, 0], x[1, 1]),
    lambda lib, x: lib.dot(x, x[0].T),
    lambda lib, x: lib.dot(x, x.transpose(0, 2, 1)),
    lambda lib, x: lib.dot(x[0, 0], x.transpose(0, -1, 1)),
    lambda lib, x: lib.dot(x, x[0, 0, 0]),
    lambda lib, x: lib.stack([x, lib.clip(x, -2, 3)], -1),
    lambda lib, x: lib.take(x, [[5, 0], [-1, 2]]),
    lambda lib, x: lib.prod(x, 0),
    lambda lib, x: lib.softmax(x / np.float32(9), 1).astype("float32") if x.dtype == "f" else x,
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_functions_match_numpy(dtype):
    array = (np.random.default_rng(1).permutation(24).reshape(2, 3, 4) - 9).astype(dtype)
    graph = jf.Graph()
    x = graph.placeholder("x", (None, 3, 4), dtype)
    for number, function in enumerate(FUNCTIONS):
        graph.output(str(number), function(ops, x))
    for name, got in jf.Session(graph, threads=1).run({"x": array}).items():
        want = np.asarray(FUNCTIONS[int(name)](NumPy(), array))
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, err_msg=name)
