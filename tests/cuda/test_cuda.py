"""The CUDA plug-in against the CPU."""

import gc
import itertools
import multiprocessing

import numpy as np
import pytest

import jouleflow as jf
from support import networks
from support.gpus import fallbacks, measure, on_gpu, only_emulated
from support.networks import Network
from support.onnx_models import assert_close

pytestmark = pytest.mark.usefixtures("gpu")

MOST_ERROR = {"fp32": 2e-5, "tf32": 4e-3, "fp16": 6e-3, "bf16": 4e-2}
NETWORKS = [networks.text_encoder, networks.image_encoder, networks.residual_network]
each_precision = pytest.mark.parametrize("precision", MOST_ERROR)
both_widths = pytest.mark.parametrize("precision", ["fp32", "fp16"])


def compare(path, feeds, precision="fp32", most_error=None, falls_back=False, **options):
    """Runs eagerly, then twice as a graph. Returns the GPU's outputs and the CPU's."""
    want = list(jf.Session(path, threads=1, **options).run(feeds).values())
    session = on_gpu(path, precision, **options)
    got, report = measure(session, feeds)
    assert bool(fallbacks(report)) == falls_back, report.warnings
    for outputs in (got, session.run(feeds), session.run(feeds)):
        assert_close(outputs, want, most_error or MOST_ERROR[precision])
    return list(got.values()), want


def check(folder, net, *outputs, **options):
    return compare(net.save(folder, *outputs), net.feeds, **options)


@each_precision
@pytest.mark.parametrize("network", NETWORKS)
def test_networks_run_wholly_on_the_gpu(network, precision, tmp_path):
    (got,), (want,) = check(tmp_path, *network(), precision=precision)
    if precision.endswith("16"):
        assert np.linalg.norm(got - want) > 1e-5 * np.linalg.norm(want)


@both_widths
@pytest.mark.parametrize("network", NETWORKS)
def test_networks_without_fusion(network, precision, tmp_path):
    check(tmp_path, *network(), precision=precision, fusion=False)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
@pytest.mark.parametrize(
    ("length", "heads", "width"), [(1, 2, 8), (70, 2, 32), (33, 1, 64), (18, 3, 5), (35, 1, 100)]
)
def test_attention(length, heads, width, precision, tmp_path):
    mask = np.where(np.random.default_rng(0).random((2, 1, length, length)) < 0.3, -np.inf, 0)
    mask[1, 0, 0] = mask[0, 0, -1, :32] = -np.inf
    net = Network(x=(2, length, heads * width), mask=mask.astype(np.float32))
    mixed = net.attention("x", "mask", heads, width, clears_nan=True)
    check(tmp_path, net, mixed, precision=precision)


@both_widths
def test_products(precision, tmp_path):
    net = Network(a=(5, 6), batch=(2, 3, 5, 6), b=(2, 3, 6, 7), c=(5, 1), vector=(6,), sum=(5, 8))
    outputs = [
        net("Gemm", "a", net.weights(5, 3), net.weights(3), transA=1, alpha=0.5),
        net("Relu", net("Gemm", "a", net.weights(6, 4), "c", beta=2.0)),
        net("Gemm", "a", "a", transB=1),
        net("MatMul", "a", net("Transpose", net.weights(9, 6))),
        net("Gemm", "a", net("Transpose", net.weights(6, 9)), transB=1),
        net("Tanh", net("Add", net("MatMul", "batch", "b"), net.weights(7))),
        net("MatMul", "a", "b"),
        net("MatMul", "vector", "b"),
        net("MatMul", "batch", "vector"),
        net("Relu", net("Add", net.linear("a", 6, 8), "sum")),
        net("Gelu", net.linear("a", 6, 8), approximate="tanh"),
    ]
    check(tmp_path, net, *outputs, precision=precision)


@both_widths
def test_convolutions_and_poolings(precision, tmp_path):
    net = Network(x=(2, 4, 9, 11), line=(1, 4, 12))
    x = net.conv("x", 4, 6, 1)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 0, 1], "ceil_mode": 1}
    outputs = [
        net("Conv", "x", net.weights(6, 2, 3, 2), group=2, dilations=[1, 2], strides=[2, 1]),
        net("Clip", net.conv("x", 1, 4, 3, group=4, pads=[1, 2, 1, 2]), 0.0, 0.5),
        net("Conv", "line", net.weights(5, 4, 3), pads=[1, 1]),
        net("Add", net.conv(x, 6, 6, 3, pads=[1] * 4), x),
        net("MaxPool", x, dilations=[2, 1], **window),
        net("AveragePool", x, **window),
        net("AveragePool", x, count_include_pad=1, **window),
        net.batch_norm(net("Concat", x, "x", axis=1), 10),
        net("GlobalMaxPool", x),
    ]
    check(tmp_path, net, *outputs, precision=precision)


@pytest.mark.parametrize("width", [7, 136])
@both_widths
def test_operators_between_products(width, precision, tmp_path):
    net = Network(x=(2, 3, 4), column=(3, 1))
    x = net.linear("x", 4, width)
    unary = "Abs Erf Exp Gelu HardSigmoid HardSwish LeakyRelu Neg Relu Sigmoid Softmax Tanh"
    outputs = [net(name, x) for name in unary.split()]
    for other in ("column", net.weights(width)):
        outputs += [net(name, x, other) for name in ("Add", "Sub", "Mul", "Div", "Max", "Min")]
    for axes in ([2], [1], [0, 1]):
        outputs += [net(f"Reduce{name}", x, axes) for name in ("Sum", "Mean", "Max")]
    outputs += [
        net("Sqrt", net("Pow", x, 2.0)),
        net("Mul", x, net("Sigmoid", x)),
        net("LayerNormalization", x, net.weights(3, width), axis=1),
        net("Gather", x, np.int32([[-1, 0], [2, 2]]), axis=2),
        net("Expand", x, [2, 1, 1, 1]),
        net("Transpose", x, perm=[2, 0, 1]),
        *net("Split", x, [3, width - 3], axis=2, outputs=2),
    ]
    check(tmp_path, net, *outputs, precision=precision)


def test_integers_and_truth_values_are_exact(tmp_path):
    reals = np.float32([np.nan, 1e30, -1e30, -2.7, 0, 3])
    net = Network(x=(1, 2), i=np.int64([2**62 + 1, -5, 0, 7, 2**40, 3]), f=reals)
    other = np.int64([2**62, -5, 1, 9, 2**40 + 1, -3])
    names = "Add Sub Mul Max Min Equal Less LessOrEqual Greater GreaterOrEqual"
    outputs = [net(name, "i", other) for name in names.split()]
    truths = net("Cast", "i", to=9), net("Less", "f", 0.5)
    outputs += [net(name, *truths) for name in ("And", "Or", "Xor")]
    outputs += [net("Cast", value, to=to) for value in "if" for to in (6, 7, 9)]
    outputs += [net("Not", truths[0]), net("IsNaN", "f"), net("Where", truths[1], "i", other)]
    outputs += [net("Gather", "i", [4, 0]), net("Cast", "i", to=1)]
    path = net.save(tmp_path, *outputs, net.linear("x", 2, 2))
    got, report = measure(on_gpu(path), net.feeds)
    want = jf.Session(path).run(net.feeds)
    assert not fallbacks(report)
    for name in outputs:
        np.testing.assert_array_equal(got[name], want[name], name, strict=True)


def test_weights_are_rounded_to_the_nearest_float16(tmp_path):
    halves = np.arange(0x7BFF, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    weights = np.concatenate([halves, -ties, np.nextafter(ties, 0), np.float32([65519, 65520])])
    net = Network(x=np.ones((1, 1), np.float32))
    path = net.save(tmp_path, net("MatMul", "x", weights[None]))
    (got,) = on_gpu(path, "fp16").run(net.feeds).values()
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(got[0], weights.astype(np.float16))


@pytest.mark.parametrize("is_constant", [False, True])
def test_a_mask_does_not_overflow_in_a_narrow_product(is_constant, tmp_path):
    mask = np.full((2, 4), np.finfo(np.float32).min)
    net = Network(x=(2, 3), mask=mask)
    scores = net("Add", net("MatMul", "x", net.weights(3, 4)), mask if is_constant else "mask")
    check(tmp_path, net, net("Softmax", scores), precision="fp16")


@both_widths
def test_other_operators_fall_back_and_are_named(precision, tmp_path):
    net = Network(x=(1, 4, 6, 6))
    uneven = net.conv(net("Sin", net.conv("x", 4, 4, 1)), 4, 4, 3, pads=[0, 0, 1, 1])
    path = net.save(tmp_path, net.conv(uneven, 4, 4, 1))
    compare(path, net.feeds, precision, falls_back=True)
    (warning,) = fallbacks(measure(on_gpu(path, precision), net.feeds)[1])
    assert warning.endswith(f': Sin ("Sin1"); Conv ("{uneven}")')


@pytest.mark.parametrize("index", [50, -51, 2**40, -(2**63)])
@pytest.mark.parametrize("is_computed", [False, True])
def test_a_bad_index_gives_the_error_of_the_cpu(index, is_computed, tmp_path):
    net = Network(ids=np.int64([3, 4, 5]))
    ids = net("Mul", "ids", np.int64(1)) if is_computed else "ids"
    path = net.save(tmp_path, net.linear(net("Gather", net.weights(50, 8), ids), 8, 2))
    cpu, gpu, messages = jf.Session(path), on_gpu(path), []
    for session in (cpu, gpu, gpu):
        with pytest.raises(jf.Error, match=f"index {index} in") as raised:
            session.run({"ids": np.int64([3, index, 77])})
        messages.append(str(raised.value))
    assert len(set(messages)) == 1
    assert_close(gpu.run(net.feeds), cpu.run(net.feeds).values(), 1e-5)


@pytest.fixture
def encoder(tmp_path):
    net, output = networks.text_encoder()
    return net.save(tmp_path, output)


def test_graphs_follow_their_inputs_and_survive_a_larger_shape(encoder):
    cpu, gpu = jf.Session(encoder), on_gpu(encoder)
    for seed, length in enumerate([3, 3, 3, 20, 3, 3, 20, 20]):
        feeds = networks.sentences(2, length, seed)
        assert_close(gpu.run(feeds), cpu.run(feeds).values(), MOST_ERROR["fp32"])


def test_replicas_share_the_gpu(encoder):
    cpu = jf.Session(encoder)
    all_feeds = [networks.sentences(1, 2 + seed % 3, seed) for seed in range(24)]
    for feeds, got in zip(all_feeds, on_gpu(encoder).map(all_feeds, workers=4), strict=True):
        assert_close(got, cpu.run(feeds).values(), MOST_ERROR["fp32"])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused(encoder):
    sessions, feeds = [on_gpu(encoder)], networks.sentences(1, 3)
    want = sessions[0].run(feeds)

    def in_child():
        for length in (3, 4):
            with pytest.raises(jf.Error, match=r"after a fork.*spawn"):
                sessions[0].run(networks.sentences(1, length))
        sessions.clear()

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert_close(sessions[0].run(feeds), want.values(), 1e-6)


def test_each_operator_has_a_row(encoder):
    _, report = measure(on_gpu(encoder, "fp16"), networks.sentences(1, 3))
    _, of_cpu = measure(jf.Session(encoder), networks.sentences(1, 3))
    calls = {row.name: row.calls for row in report.rows if row.calls}
    assert calls == {row.name: row.calls for row in of_cpu.rows if row.calls}


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize("network", NETWORKS)
def test_the_monitor_finds_times_and_errors_and_changes_no_result(network, precision, tmp_path):
    net, output = network()
    path = net.save(tmp_path, output)
    want = on_gpu(path, precision).run(net.feeds)[output]
    checked = on_gpu(path, precision, monitor=jf.MonitorOptions(check_share=1))
    timed = on_gpu(path, precision, monitor=jf.MonitorOptions(check_share=0))
    for _ in range(4):
        for session in (checked, timed):
            np.testing.assert_array_equal(session.run(net.feeds)[output], want)
    products = [one for one in checked.monitor.values() if one.type[:4] in ("MatM", "Gemm", "Conv")]
    assert len(products) >= 5
    for product in products:
        assert (product.device, product.precision) == ("cuda", precision)
        assert 1e-5 < product.error.median < MOST_ERROR[precision]
        latency = timed.monitor[product.name].latency
        assert 0 < latency.median < timed.monitor.session.latency.percentile(100)


@pytest.mark.parametrize("network", NETWORKS)
def test_each_product_has_its_own_precision(network, tmp_path):
    net, output = network()
    names = [node.name for node in net.nodes if node.op_type in ("MatMul", "Gemm", "Conv")]
    chosen = dict(zip(names, itertools.cycle(MOST_ERROR)))
    path = net.save(tmp_path, output)
    session = on_gpu(path, chosen, monitor=True)
    assert_close(session.run(net.feeds), jf.Session(path).run(net.feeds).values(), 4e-2)
    used = {name: one for name, one in session.monitor.items() if one.type != "Attention"}
    assert {one.precision for one in used.values()} == set(MOST_ERROR)
    assert all(one.precision == chosen.get(name, "fp32") for name, one in used.items())


@only_emulated
def test_weights_go_up_once_and_repeats_are_one_launch(encoder, log):
    gc.collect()
    log.take()
    session = on_gpu(encoder, "fp16")
    seen = []
    for length in (9, 4, 4, 4):
        session.run(networks.sentences(1, length))
        seen.append(log.take())
    # Three for the mask, two for the embeddings and four for each layer, then one to widen.
    launches = {"upload": 1, "product": 12, "kernel": 13, "download": 1}
    assert seen[1:] == [launches, {**launches, "replay": 1}, {"replay": 1}]
    del session
    assert log.take()["free"] == seen[0]["allocate"] > 30


@only_emulated
@pytest.mark.parametrize("fault", ["no fusion", "capture"])
@pytest.mark.parametrize("network", NETWORKS[1:])
def test_it_does_without_what_a_library_refuses(network, fault, tmp_path, monkeypatch):
    monkeypatch.setenv("EMULATOR_FAULT", fault)
    check(tmp_path, *network())


@only_emulated
def test_a_session_recovers_from_a_full_gpu(encoder, monkeypatch):
    cpu, gpu = jf.Session(encoder), on_gpu(encoder)
    for length in (2, 12):
        feeds = networks.sentences(1, length)
        monkeypatch.setenv("EMULATOR_FAULT", "memory")
        with pytest.raises(jf.Error, match="cudaMalloc: out of memory"):
            gpu.run(feeds)
        monkeypatch.delenv("EMULATOR_FAULT")
        assert_close(gpu.run(feeds), cpu.run(feeds).values(), MOST_ERROR["fp32"])


@only_emulated
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no driver", r"driver \(libcuda.so.1\) is missing; install"),
        ("old driver", "driver is for CUDA 11.8"),
        ("no card", "no CUDA GPU .* CUDA_VISIBLE_DEVICES"),
        ("volta", "capability 7.0, but 7.5 is needed"),
    ],
)
def test_it_says_what_is_missing(fault, cause, encoder, monkeypatch):
    monkeypatch.setenv("EMULATOR_FAULT", fault)
    with pytest.raises(jf.Error, match=cause):
        on_gpu(encoder)


@only_emulated
@pytest.mark.parametrize(("asked", "used"), [("bf16", "fp32"), ("tf32", "fp32"), ("int8", "fp16")])
def test_a_precision_that_the_card_lacks_is_widened(asked, used, encoder, monkeypatch):
    monkeypatch.setenv("EMULATOR_FAULT", "turing")
    with pytest.warns(RuntimeWarning, match=f"runs in {used}"):
        assert on_gpu(encoder, asked).precision == used
