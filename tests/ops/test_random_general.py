"""Indexing, ranking and their like on seeded random inputs, against ONNX Runtime and NumPy."""

import numpy as np
import pytest

from jouleflow.onnx_backend import run_node
from support.onnx_models import floats, make_model, node, run_reference

CASES_PER_OPERATOR = 60


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def some_shape(random, least_rank=1):
    return random.integers(1, 6, random.integers(least_rank, 5)).tolist()


def some_axis(random, shape):
    return int(random.integers(-len(shape), len(shape)))


def small_numbers(random, shape, dtype=None):
    """They are exact in any order of arithmetic, and have ties."""
    dtype = dtype or pick(random, np.float32, np.float64, np.int32, np.int64)
    return np.asarray(random.integers(-3, 4, shape), dtype)


def pad(random):
    x = small_numbers(random, some_shape(random))
    axes = random.permutation(x.ndim)[: random.integers(1, x.ndim + 1)]
    mode = pick(random, "constant", "reflect", "edge", "wrap")
    pads = random.integers(
        0, np.tile(np.take(x.shape, axes), 2) + 3 * (mode in ("constant", "edge"))
    )
    if mode == "constant":
        pads[0] = -random.integers(x.shape[axes[0]])
    inputs = {"x": x, "pads": pads, "value": np.array(9, x.dtype), "axes": axes - x.ndim}
    return node("Pad", "x,pads,value,axes", mode=mode), inputs


def tile(random):
    x = small_numbers(random, some_shape(random))
    return node("Tile", "x,n"), {"x": x, "n": random.integers(0, 4, x.ndim)}


def element_indices(random):
    x = small_numbers(random, some_shape(random))
    axis = some_axis(random, x.shape)
    shape = random.integers(1, np.add(x.shape, 1))
    shape[axis] = random.integers(1, 8)
    indices = random.integers(-x.shape[axis], x.shape[axis], shape, pick(random, "i4", "i8"))
    return axis, {"x": x, "i": indices}


def gather_elements(random):
    axis, inputs = element_indices(random)
    return node("GatherElements", "x,i", axis=axis), inputs


def scatter_elements(random):
    axis, inputs = element_indices(random)
    inputs["u"] = small_numbers(random, inputs["i"].shape, inputs["x"].dtype)
    reduction = pick(random, "none", "add", "mul", "max", "min")
    return node("ScatterElements", "x,i,u", axis=axis, reduction=reduction), inputs


def tuple_indices(random, shape, batch_rank):
    dims = np.array(shape[batch_rank : random.integers(batch_rank, len(shape)) + 1])
    return random.integers(-dims, dims, [*shape[:batch_rank], *some_shape(random, 0), len(dims)])


def gather_tuples(random):
    x = small_numbers(random, some_shape(random))
    batch_rank = int(random.integers(x.ndim))
    indices = tuple_indices(random, x.shape, batch_rank)
    return node("GatherND", "x,i", batch_dims=batch_rank), {"x": x, "i": indices}


def scatter_tuples(random):
    x = small_numbers(random, some_shape(random))
    indices = tuple_indices(random, x.shape, 0)
    updates = small_numbers(random, indices.shape[:-1] + x.shape[indices.shape[-1] :], x.dtype)
    step = node("ScatterND", "x,i,u", reduction=pick(random, "none", "add", "max", "min"))
    return step, {"x": x, "i": indices, "u": updates}


def top_k(random):
    shape = some_shape(random)
    axis = some_axis(random, shape)
    shape[axis] = pick(random, 1, 7, 300)
    step = node("TopK", "x,k", "y,places", axis=axis, largest=pick(random, 0, 1))
    return step, {"x": small_numbers(random, shape), "k": random.integers(1, shape[axis] + 1, 1)}


def extreme(random):
    x = small_numbers(random, some_shape(random), np.float32)
    flags = {name: pick(random, 0, 1) for name in ("keepdims", "select_last_index")}
    op_type = pick(random, "ArgMax", "ArgMin")
    return node(op_type, "x", axis=some_axis(random, x.shape), **flags), {"x": x}


def cumulative(random):
    x = small_numbers(random, some_shape(random))
    step = node("CumSum", "x,axis", exclusive=pick(random, 0, 1), reverse=pick(random, 0, 1))
    return step, {"x": x, "axis": np.array(some_axis(random, x.shape))}


def triangle(random):
    inputs = {
        "x": small_numbers(random, some_shape(random, 2)),
        "k": np.array(random.integers(-7, 8)),
    }
    return node("Trilu", "x,k", upper=pick(random, 0, 1)), inputs


def blocks(random):
    side, (batch, channels, rows, columns) = pick(random, 1, 2, 3), random.integers(1, 4, 4)
    if random.random() < 0.5:
        x = floats(random, batch, channels, rows * side, columns * side)
        return node("SpaceToDepth", "x", blocksize=side), {"x": x}
    x = floats(random, batch, channels * side * side, rows, columns)
    return node("DepthToSpace", "x", blocksize=side, mode=pick(random, "DCR", "CRD")), {"x": x}


def unique(random):
    x = np.sign(small_numbers(random, some_shape(random)[:3], np.float32))
    axis = pick(random, {}, {"axis": some_axis(random, x.shape)})
    step = node("Unique", "x", "y,firsts,inverse,counts", sorted=pick(random, 0, 1), **axis)
    return step, {"x": x}


def suppress(random):
    inputs = {
        "boxes": np.abs(floats(random, 2, 30, 4)),
        "scores": floats(random, 2, 3, 30),
        "most": random.integers(0, 12, 1),
        "overlap": random.random(1, np.float32),
        "least": floats(random, 1),
    }
    return node("NonMaxSuppression", ",".join(inputs), center_point_box=pick(random, 0, 1)), inputs


@pytest.mark.parametrize(
    "make",
    [
        *(pad, tile, gather_elements, scatter_elements, gather_tuples, scatter_tuples, top_k),
        *(extreme, cumulative, triangle, blocks, unique, suppress),
    ],
)
def test_against_onnx_runtime(make):
    for seed in range(CASES_PER_OPERATOR):
        step, inputs = make(np.random.default_rng(seed))
        model = make_model([step], inputs, outputs=step.output)
        wanted = run_reference(model.SerializeToString(), inputs)
        outputs = run_node(step, inputs, opset_version=20, threads=2)
        for got, want in zip(outputs, wanted, strict=True):
            np.testing.assert_array_equal(got, want, f"seed {seed}", strict=True)


def test_einsum_against_numpy():
    for seed in range(200):
        random = np.random.default_rng(seed)
        dims = dict(zip("abcZ", random.integers(seed % 10 > 0, 5, 4), strict=True))
        batch, dtype = some_shape(random, 0)[:2], pick(random, np.float32, np.int32)
        terms, inputs = [], {}
        for i in range(random.integers(1, 5)):
            letters = list(random.choice(list(dims), random.integers(4)))
            own = {letter: pick(random, dim, dim, dim, 1) for letter, dim in dims.items()}
            shape = [own[letter] for letter in letters]
            if random.random() < 0.4:
                place = random.integers(len(letters) + 1)
                letters.insert(place, "...")
                shape[place:place] = batch[random.integers(len(batch) + 1) :]
            terms.append("".join(letters))
            inputs[f"x{i}"] = small_numbers(random, shape, dtype)
        equation = ", ".join(terms)
        if random.random() < 0.7:
            kept = [letter for letter in dims if letter in equation and random.random() < 0.6]
            equation += " -> " + "".join(random.permutation([*kept, "..."]))
        got = run_node(node("Einsum", ",".join(inputs), equation=equation), inputs).y
        np.testing.assert_array_equal(
            got, np.einsum(equation, *inputs.values()), equation, strict=True
        )


def test_padding_beyond_a_period_against_numpy():
    for seed in range(CASES_PER_OPERATOR):
        random = np.random.default_rng(seed)
        x, mode = floats(random, *some_shape(random)[:3]), pick(random, "reflect", "edge", "wrap")
        crops = random.integers(0, x.shape) * (random.random(x.ndim) < 0.4)
        pads = random.integers(0, 12, (2, x.ndim))
        pads[0, crops > 0] = 0
        wanted = np.pad(x[tuple(slice(crop, None) for crop in crops)], pads.T, mode)
        pads[0] -= crops
        got = run_node(node("Pad", "x,pads", mode=mode), [x, pads.ravel()]).y
        np.testing.assert_array_equal(got, wanted, f"seed {seed}", strict=True)


def test_a_scattered_mean_of_integers_is_the_exact_floor():
    for dtype in (np.int8, np.int64, np.uint64):
        random, limits = np.random.default_rng(0), np.iinfo(dtype)
        x = random.integers(limits.min, limits.max, (9, 50), dtype, endpoint=True)
        step = node("ScatterND", "x,i,u", reduction="mean")
        got = run_node(step, [x[:1], np.zeros((8, 1), np.int64), x[1:]]).y
        assert got.tolist() == [[sum(column) // 9 for column in x.T.tolist()]]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_median_and_argsort_against_numpy(dtype):
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = small_numbers(random, [*some_shape(random, 0), pick(random, 2, 150)], dtype)
        x.flat[random.integers(x.size, size=4)] = np.nan, np.inf, -np.inf, -0.0
        axes, keeps = random.permutation(x.ndim)[: random.integers(4)].tolist(), pick(random, 0, 1)
        step = node("Median", "x", domain="jouleflow", axes=axes or None, keepdims=keeps)
        wanted = np.median(x, axes or None, keepdims=keeps)
        np.testing.assert_array_equal(run_node(step, [x], threads=2).y, wanted, strict=True)
        axis = some_axis(random, x.shape)
        step = node("ArgSort", "x", domain="jouleflow", axis=None if axis == -1 else axis)
        wanted = np.argsort(x, axis, "stable")
        np.testing.assert_array_equal(run_node(step, [x], threads=2).y, wanted, strict=True)


def test_determinants_against_numpy():
    for side in range(8):
        x = small_numbers(np.random.default_rng(side), (40, side, side), np.float64)
        np.testing.assert_allclose(run_node(node("Det", "x"), [x]).y, np.linalg.det(x), atol=1e-9)
