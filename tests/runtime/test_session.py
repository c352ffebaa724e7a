"""jf.Session, as a caller sees it."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx.parser
import pytest

import jouleflow as jf
from jouleflow.session import Port
from support.onnx_models import floats, node, save

RANDOM = np.random.default_rng(0)


@pytest.fixture
def session(tmp_path):
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 20]>
        g (float[batch, 3] a, float[batch, ?] b) => (float[batch, ?] z, float[batch, 3] c) {
            c = Neg(a)
            z = Concat<axis = 1>(c, b)
        }"""
    )
    onnx.save(model, tmp_path / "model.onnx")
    return jf.Session(str(tmp_path / "model.onnx"), threads=2)


def test_ports_and_the_order_of_outputs(session):
    assert session.inputs == (
        Port("a", "float32", ("batch", 3)),
        Port("b", "float32", ("batch", None)),
    )
    assert session.threads == 2
    outputs = session.run({"b": floats(RANDOM, 2, 1), "a": floats(RANDOM, 2, 3)})
    assert list(outputs) == [port.name for port in session.outputs] == ["z", "c"]


def test_inputs_in_any_memory_layout_are_only_read(session):
    a = floats(RANDOM, 3, 8).T[::2]
    unaligned = np.frombuffer(b"." + floats(RANDOM, 8).tobytes(), np.float32, offset=1).reshape(
        4, 2
    )
    for b in (unaligned, unaligned.astype(">f4"), np.broadcast_to(np.float32(7), (4, 2))):
        wanted = np.concatenate([-a, b], axis=1)
        np.testing.assert_array_equal(session.run({"a": a, "b": b})["z"], wanted)


def test_outputs_outlive_later_runs_and_the_session(tmp_path):
    x = floats(RANDOM, 1000)
    nodes = [node("Neg", "x"), node("Identity", "y", "z"), node("Identity", "x", "same")]
    session = jf.Session(save(tmp_path, nodes, {"x": x}, outputs=("y", "z", "same")))
    y, z, same = session.run({"x": x}).values()
    session.run({"x": x + 1})
    del session
    gc.collect()
    y += 1
    np.testing.assert_array_equal([y, z, same], [1 - x, -x, x])
    assert not np.shares_memory(same, x)


A, B = floats(RANDOM, 2, 3), floats(RANDOM, 2, 1)
TOO_MANY_AXES = "the rank is 9, but must be from 0 to 8"


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"a": A}, 'input "b" is missing; the model takes a, b'),
        ({"a": A, "b": B, "q": B}, 'input "q" is unknown; the model takes a, b'),
        ({"a": A.astype(float), "b": B}, 'input "a" is float64, but the model takes float32'),
        ({"a": A.T, "b": B}, 'input "a" has shape [3, 2], but the model takes [batch, 3]'),
        ({"a": A, "b": B[0]}, 'input "b" has shape [1], but the model takes [batch, ?]'),
        ({"a": A, "b": B[:1]}, 'batch is 2 in input "a", but 1 in "b"'),
        ({"a": ["text"], "b": B}, 'input "a" is string, but the model takes float32'),
        ({"a": [1j], "b": B}, 'input "a": complex128 is not supported'),
        ({"a": A.reshape(2, 3, *[1] * 7), "b": B}, f'input "a": {TOO_MANY_AXES}'),
    ],
)
def test_bad_feeds_get_one_line_and_do_no_harm(session, feeds, message):
    with pytest.raises(jf.Error) as caught:
        session.run(feeds)
    assert str(caught.value) == message
    np.testing.assert_array_equal(session.run({"a": A, "b": B})["c"], -A)


def test_bad_arguments(session, tmp_path):
    for threads in (0, -1, 5000, 2**32 + 1):
        with pytest.raises(jf.Error, match=f"threads is {threads}"):
            jf.Session(tmp_path / "model.onnx", threads=threads)
    with pytest.raises(TypeError, match="mapping"):
        session.run([A, B])
    with pytest.raises(jf.Error, match=r'^input "a": .*sequence'):
        session.run({"a": [[1], [1, 2]], "b": B})
    with pytest.raises(TypeError, match="input names"):
        session.run({0: A, 1: B})


def test_a_model_is_given_by_its_whole_path(session, tmp_path):
    path = tmp_path / "model.onnx"
    with pytest.raises(TypeError, match="path"):
        jf.Session(path.read_bytes())
    with pytest.raises(jf.Error, match="null"):
        jf.Session(f"{path}\0.old")


def test_a_failed_plan_blames_sizes_only_if_they_can_be_the_cause(tmp_path):
    def failure(body, a, b):
        model = onnx.parser.parse_model(
            f"""<ir_version: 9, opset_import: ["": 20]>
            g (double[rows, n] a, double[rows, n] b) => (double[?, ?] y)
            <double[2] w = {{1, 2}}> {{ y = {body} }}"""
        )
        onnx.save(model, tmp_path / "model.onnx")
        with pytest.raises(jf.Error) as caught:
            jf.Session(tmp_path / "model.onnx").run({"a": np.ones(a), "b": np.ones(b)})
        return str(caught.value)

    assert failure("Add(a, w)", (1, 3), (1, 3)) == (
        'with rows=1, n=3: node "Add#0" (Add): shapes [1, 3] and [2] do not broadcast'
    )
    assert failure("DynamicQuantizeLinear(a)", (1, 3), (3, 3)) == (
        'node "DynamicQuantizeLinear#0" (DynamicQuantizeLinear): '
        "float64 is not supported, only float32"
    )


def test_a_growing_concat(tmp_path):
    new = floats(RANDOM, 1, 1, 4)
    path = save(tmp_path, [node("Concat", "past,new", axis=1)], {"past": new, "new": new})
    session = jf.Session(path)
    for length in (0, 1, 2, 0):
        past = floats(RANDOM, 1, length, 4)
        got = session.run({"past": past, "new": new})["y"]
        np.testing.assert_array_equal(got, np.concatenate([past, new], axis=1))


def test_values_declared_alike_keep_their_own_sizes(tmp_path):
    feeds = {"a": floats(RANDOM, 1, 2, 2), "b": floats(RANDOM, 1, 4, 4)}
    nodes = [
        node("Neg", "a", "p"),
        node("Abs", "p", "y"),
        node("Neg", "b", "q"),
        node("Abs", "q", "z"),
    ]
    path = save(tmp_path, nodes, feeds, outputs="yz")
    model = onnx.load(path)
    model.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(n, 1, [1, "?", "?"]) for n in "pq"
    )
    onnx.save(model, path)
    for got, x in zip(jf.Session(path).run(feeds).values(), feeds.values(), strict=True):
        np.testing.assert_array_equal(got, abs(x))


def test_a_shape_that_depends_on_the_elements_of_an_input(tmp_path):
    x, shape = floats(RANDOM, 12), np.array([2, 6])
    nodes = [node("Abs", "shape", "dims"), node("Reshape", "x,dims")]
    session = jf.Session(save(tmp_path, nodes, {"x": x, "shape": shape}))
    for shape[:] in ([2, 6], [-4, 3], [2, 6]):
        assert session.run({"x": x, "shape": shape})["y"].shape == tuple(abs(shape))


def test_threads_can_share_a_session(tmp_path):
    w = floats(RANDOM, 200, 200)
    batches = [floats(RANDOM, 1 + i % 50, 200) for i in range(400)]
    nodes = [node("Neg", "x", "n"), node("MatMul", "n,w")]
    session = jf.Session(save(tmp_path, nodes, {"x": w}, {"w": w}), threads=2)
    with ThreadPoolExecutor(4) as executor:
        results = executor.map(lambda x: session.run({"x": x})["y"], batches)
        for x, got in zip(batches, results, strict=True):
            np.testing.assert_allclose(got, -x @ w, atol=1e-3)


def test_importing_the_package_does_not_import_numpy():
    check = "import sys, jouleflow; assert 'numpy' not in sys.modules; jouleflow.Session"
    subprocess.run([sys.executable, "-c", check], check=True)
