"""Fourier transforms, sampling and noise, beside NumPy and ONNX Runtime."""

import itertools

import numpy as np
import pytest

import jouleflow as jf
from jouleflow.onnx_backend import prepare, run_node
from support.onnx_models import floats, make_model, node, run_reference


def as_complex(parts):
    return parts[..., 0] + 1j * parts[..., 1]


@pytest.mark.parametrize("length", [1, 2, 7, 12, 49, 97, 400])
@pytest.mark.parametrize("axis", [0, 1, -2])
def test_transforms_match_numpy(length, axis):
    x = np.random.default_rng(length).standard_normal((3, 20, 5, 2))
    for inverse, onesided, reference in (
        (0, 0, np.fft.fft),
        (1, 0, np.fft.ifft),
        (0, 1, np.fft.rfft),
        (1, 1, np.fft.irfft),
    ):
        is_real = onesided and not inverse
        step = node("DFT", "x,length,axis", inverse=inverse, onesided=onesided)
        y = run_node(step, [x[..., :1] if is_real else x, length, axis]).y
        wanted = reference(x[..., 0] if is_real else as_complex(x), length, axis % 4)
        np.testing.assert_allclose(
            as_complex(y) if y.shape[-1] == 2 else y[..., 0], wanted, 0, 1e-11
        )


def test_a_spectrogram_matches_numpy():
    x, window = floats(np.random.default_rng(0), 2, 4000, 1), np.hanning(400).astype(np.float32)
    y = run_node(node("STFT", "x,step,window"), [x, 160, window]).y
    frames = np.lib.stride_tricks.sliding_window_view(x[..., 0], 400, 1)[:, ::160]
    np.testing.assert_allclose(as_complex(y), np.fft.rfft(frames * window), atol=1e-4)
    as_torch_exports = run_node(node("STFT", "x,step,window"), [x[..., 0], 160, window]).y
    np.testing.assert_array_equal(as_torch_exports, y)
    with pytest.raises(jf.Error, match="frames of 400 in steps of 160 do not fit 9 samples"):
        run_node(node("STFT", "x,step,window"), [x[:, :9], 160, window])


def assert_agrees(step, feeds, opset, constants=None):
    model = make_model([step], feeds, constants, opset=opset)
    (wanted,) = run_reference(model.SerializeToString(), feeds)
    np.testing.assert_allclose(prepare(model).run(feeds).y, wanted, 0, 1e-4, err_msg=str(step))


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_samples_match_onnx_runtime(padding):
    random = np.random.default_rng(0)
    kinds = [("linear", 2), ("nearest", 2), ("cubic", 2), ("linear", 3), ("nearest", 3)]
    for (mode, axes), aligns in itertools.product(kinds, (0, 1)):
        x, grid = floats(random, 2, 3, *[4, 5, 2][:axes]), floats(random, 2, *[6] * axes, axes)
        step = node("GridSample", "x,grid", mode=mode, padding_mode=padding, align_corners=aligns)
        assert_agrees(step, {"x": x, "grid": 2 * grid}, 20)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_a_grid_may_hold_any_number(padding):
    grid = np.float32([np.nan, np.inf, -np.inf, 1e30]).reshape(1, 4, 1)
    step = node("GridSample", "x,grid", padding_mode=padding)
    y = run_node(step, [np.ones((1, 1, 3), np.float32), grid]).y
    np.testing.assert_array_equal(y.ravel(), [np.nan] + [padding != "zeros"] * 3)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resizing_in_old_opsets(mode):
    feeds, up = {"x": floats(np.random.default_rng(0), 1, 2, 5, 7)}, [1.0, 1.0, 2.0, 1.5]
    assert_agrees(node("Upsample", "x", mode=mode, scales=up), feeds, 7)
    assert_agrees(node("Upsample", "x,s", mode=mode), feeds, 9, {"s": np.float32(up)})
    for scales in (up, [1, 1, 0.6, 0.75], [1, 1, 3, 0.4]):
        assert_agrees(node("Resize", "x,s", mode=mode), feeds, 10, {"s": np.float32(scales)})


def test_noise_has_its_distribution():
    normal = run_node(
        node("RandomNormalLike", "x", mean=3.0, scale=2.0, seed=1.0), [np.zeros(40000)]
    ).y
    assert normal.dtype == np.float64
    np.testing.assert_allclose(np.quantile(normal, [0.1587, 0.5, 0.9772]), [1, 3, 7], atol=0.1)
    uniform = run_node(node("RandomUniform", "", shape=[200, 200], low=-1.0, seed=1.0), []).y
    assert (uniform.dtype, uniform.shape) == (np.float32, (200, 200))
    np.testing.assert_allclose(np.quantile(uniform, [0, 0.25, 1]), [-1, -0.5, 1], atol=0.02)


@pytest.mark.parametrize("seed", [{}, {"seed": 5.0}])
def test_each_run_draws_anew_and_a_seed_repeats_a_session(seed):
    model = make_model([node("RandomNormal", "", "r", shape=[9], **seed), node("Neg", "r")], {})
    one, other = prepare(model), prepare(model)
    first = one.run([]).y
    assert not np.array_equal(one.run([]).y, first)
    assert np.array_equal(other.run([]).y, first) == bool(seed)
