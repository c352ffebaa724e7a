"""Arrays of every kind, on their way to the engine and back."""

import gc
import subprocess
import sys
import types

import numpy as np
import pytest

import jouleflow as jf
from jouleflow.session import MapError

TABLE = np.arange(24).reshape(4, 6)


@pytest.mark.parametrize(
    "arrays",
    [
        list(TABLE),
        list(TABLE[:, ::2]),
        list(TABLE.astype(">i8")),
        list(np.broadcast_to(TABLE[0], (3, 6))),
        [TABLE[0], TABLE[1, :2]],
        [TABLE[0, :0]] * 2,
        [TABLE.copy().T] * 2,
    ],
)
def test_any_arrays_and_outputs_of_any_kind(arrays):
    graph = jf.Graph()
    x = graph.placeholder("x", (None,) * arrays[0].ndim, "int64")
    graph.output("next", x + 1)
    graph.output("large", jf.ops.onnx("Compress", x, (x > 8).reshape(-1)))
    graph.output("text", jf.ops.concatenate_strings(graph.constant("a"), "b"))
    results = jf.Session(graph).map({"x": array} for array in arrays)
    for array, result in zip(arrays, results, strict=True):
        found = [value.tolist() for value in result.values()]
        assert found == [(array + 1).tolist(), array[array > 8].tolist(), "ab"]


def test_a_failed_run_leaves_the_others():
    graph = jf.Graph()
    graph.output("y", jf.ops.take(graph.constant([5, 6]), graph.placeholder("at", (), "int64")))
    with pytest.raises(MapError, match="1 of 3") as caught:
        jf.Session(graph).map([{"at": np.array(at)} for at in (1, 7, 0)])
    assert caught.value.results[::2] == [{"y": 6}, {"y": 5}]


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqQefd"])
def test_every_type_comes_back_in_an_array_of_its_own(dtype):
    graph = jf.Graph()
    graph.output("y", jf.ops.identity(graph.placeholder("x", None, np.dtype(dtype).name)))
    session = jf.Session(graph)
    arrays = [TABLE.astype(dtype), np.dtype(dtype).type(1), TABLE.astype(dtype)[:0]]
    counts = list(map(sys.getrefcount, arrays))
    results = [session.run(types.MappingProxyType({"x": x}))["y"] for x in arrays]
    results += [result["y"] for result in session.map({"x": x} for x in arrays)]
    del session, graph
    gc.collect()
    assert list(map(sys.getrefcount, arrays)) == counts
    for result, array in zip(results, 2 * arrays, strict=True):
        np.testing.assert_array_equal(result, array, strict=True)
        assert result.flags.writeable
        assert not np.shares_memory(result, array)


IMPORTED_TWICE = """
import sys

def start():
    for name in [name for name in sys.modules if name.startswith("jouleflow")]:
        del sys.modules[name]
    import jouleflow as jf

    graph = jf.Graph()
    graph.output("y", graph.placeholder("x", (), "int64") + 1)
    return jf.Error, jf.Session(graph)

for error, session in [start(), start()]:
    for call in (lambda: session.run({}), lambda: session.map([{}])):
        try:
            call()
        except error:
            print(session.run({"x": 1})["y"])
"""


def test_each_import_of_the_package_raises_its_own_errors():
    done = subprocess.run([sys.executable, "-c", IMPORTED_TWICE], capture_output=True, text=True)
    assert done.stdout.split() == ["2"] * 4, done.stderr
