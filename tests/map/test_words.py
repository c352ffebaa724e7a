"""`jouleflow map` on graphs that count the words of files."""

import numpy as np
import pytest

import jouleflow as jf
from support import maps
from support.commands import assert_refused

INPUTS = ["path=a.log"]


def write_log(path, lines):
    words = [
        b"GET",
        b"get",
        "École".encode(),
        "日本".encode(),
        b"\xff\xfe",
        b"</script>",
        b"a,b",
        b"",
    ]
    random = np.random.default_rng(lines)
    block = b"".join(
        b"%s %s,user%d%s" % (words[a % 8], words[b % 8], a, b"\r\n" if b % 3 else b"\n")
        for a, b in random.integers(3000, size=(min(lines, 40_000), 2)).tolist()
    )
    path.write_bytes(b"\xef\xbb\xbf" + block * max(1, lines // 40_000) + b"no end" * bool(lines))


def save_graph(workspace, count, shape=()):
    graph = jf.Graph()
    words, counts = count(graph.placeholder("path", shape, "string"))
    graph.output("words", words)
    graph.output("counts", counts)
    graph.output("top_shares", counts[:3] / counts.sum())
    graph.save(workspace.folder / "model.onnx")
    return graph


def assert_same_as_one_run(workspace, graph, paths):
    wanted, outputs = jf.Session(graph).run({"path": paths}), maps.outputs(workspace)
    assert {name: array.tolist() for name, array in outputs.items()} == {
        name: array.tolist() for name, array in wanted.items()
    }


@pytest.mark.parametrize(
    "count",
    [
        lambda path: jf.ops.file_histogram(path, ignore_case=True),
        lambda path: jf.ops.file_histogram(path, ","),
        lambda path: jf.ops.file_histogram(path, pattern=r"^\w+|\d$"),
        lambda path: jf.ops.file_histogram(path, split=False),
        lambda path: jf.ops.histogram(jf.ops.read_file(path)),
    ],
)
def test_ranges_give_the_same_as_one_run(workspace, count):
    write_log(workspace.folder / "a.log", 30_000)
    graph = save_graph(workspace, count)
    assert "J per MB" in maps.succeed(workspace, "--threads=2", inputs=INPUTS).stdout
    assert_same_as_one_run(workspace, graph, workspace.folder / "a.log")


@pytest.mark.parametrize("ranks", [pytest.param(0, marks=pytest.mark.slow), 3])
def test_several_files(workspace, ranks):
    sizes = {"a.log": 30_000, "empty.log": 0, "b.log": 20_000}
    for name, lines in sizes.items():
        write_log(workspace.folder / name, lines)
    graph = save_graph(workspace, jf.ops.file_histogram, (None,))
    maps.succeed(workspace, ranks=ranks, inputs=[f"path={name}" for name in sizes])
    assert_same_as_one_run(workspace, graph, [str(workspace.folder / name) for name in sizes])


def test_an_empty_file_and_a_very_long_word(workspace):
    graph = save_graph(workspace, jf.ops.file_histogram)
    for text in ["", "b " + "a" * 300_000 + " b c"]:
        (workspace.folder / "a.log").write_text(text)
        maps.succeed(workspace, inputs=INPUTS)
        assert_same_as_one_run(workspace, graph, workspace.folder / "a.log")


@pytest.mark.slow
def test_killed_and_resumed(workspace):
    write_log(workspace.folder / "a.log", 2_000_000)
    graph = save_graph(workspace, jf.ops.file_histogram)
    maps.kill_midway(workspace, ranks=2, inputs=INPUTS)
    assert maps.outputs(workspace) == {}
    assert min(maps.amounts(maps.succeed(workspace, "--resume", ranks=3, inputs=INPUTS))) > 0
    assert_same_as_one_run(workspace, graph, workspace.folder / "a.log")


@pytest.mark.parametrize(
    ("count", "cause"),
    [
        (lambda path: jf.ops.histogram(jf.ops.read_file(path), ","), "may span lines"),
        (lambda path: jf.ops.histogram(jf.ops.split(jf.ops.read_file(path))[:5]), "whole text"),
        (lambda path: jf.ops.histogram(jf.ops.read_csv(path, "string")), "whole file"),
        (
            lambda path: (jf.ops.file_histogram(path)[0], jf.ops.file_histogram(path, ",")[1]),
            "a second one",
        ),
    ],
)
def test_a_graph_that_ranges_would_get_wrong_is_refused(workspace, count, cause):
    write_log(workspace.folder / "a.log", 10)
    save_graph(workspace, count)
    assert_refused(maps.attempt(workspace, inputs=INPUTS), 2, "cannot be split", cause)
