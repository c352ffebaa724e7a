"""`jouleflow map` under a real mpirun."""

import os
import re
import shutil
import signal

import numpy as np
import pytest

import jouleflow as jf
from support import maps
from support.commands import assert_refused, calls_of, wait_until


def on_two_ranks(workspace, second_prefix=(), **second):
    """The second rank may differ from the first."""
    first, other = maps.command(workspace), maps.command(workspace, **second)
    return maps.execute(
        workspace, *maps.mpirun(workspace, "-n", 1, *first, ":", "-n", 1, *second_prefix, *other)
    )


def test_any_number_of_ranks_gives_the_same_bytes(workspace):
    count = 2003
    wanted = maps.save_network(workspace, count)
    results = []
    for ranks in (1, 2, 5):
        summary = maps.succeed(workspace, "--batch=2", ranks=ranks).stdout
        assert re.match(rf"{count} items .* of {ranks} ranks? on 1 node\n", summary)
        results.append(maps.output_bytes(workspace))
        np.testing.assert_allclose(maps.outputs(workspace)["y"], wanted, atol=1e-4)
        shutil.rmtree(workspace.folder / "out")
    assert results[0] == results[1] == results[2]


def test_more_ranks_than_inputs(workspace):
    wanted = maps.save_network(workspace, 3)
    maps.succeed(workspace, ranks=5)
    spread = maps.output_bytes(workspace)
    maps.succeed(workspace)
    assert maps.output_bytes(workspace) == spread
    np.testing.assert_allclose(maps.outputs(workspace)["y"], wanted, atol=1e-4)


def test_killed_midway_and_resumed_on_other_ranks(workspace):
    maps.save_network(workspace, 3001, width=256, depth=6)
    maps.kill_midway(workspace, ranks=2)
    assert maps.outputs(workspace) == {}
    done, earlier = maps.amounts(maps.succeed(workspace, "--resume", ranks=5))
    assert 0 < earlier == 3001 - done < 3001
    resumed = maps.output_bytes(workspace)
    maps.succeed(workspace)
    assert maps.output_bytes(workspace) == resumed


@pytest.mark.slow
def test_other_ranks_need_only_the_model_and_share_the_cpus(workspace):
    wanted = maps.save_network(workspace, 2000)
    elsewhere = workspace.folder / "elsewhere"
    elsewhere.mkdir()
    shutil.copy(workspace.folder / "model.onnx", elsewhere)
    result = on_two_ranks(workspace, ["-wdir", elsewhere])
    assert f"on {max(2, len(os.sched_getaffinity(0)))} threads" in result.stdout, result.stderr
    np.testing.assert_allclose(maps.outputs(workspace)["y"], wanted, atol=1e-4)
    assert os.listdir(elsewhere) == ["model.onnx"]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("absent.onnx", "rank 1: cannot open absent.onnx"),
        pytest.param("other.onnx", "differs from rank 0 in the model", marks=pytest.mark.slow),
    ],
)
def test_a_rank_with_the_wrong_model_ends_all(workspace, model, cause):
    maps.save_network(workspace, 5, seed=1)
    (workspace.folder / "model.onnx").rename(workspace.folder / "other.onnx")
    maps.save_network(workspace, 5)
    assert_refused(on_two_ranks(workspace, model=model), 2, cause)


@pytest.mark.slow
@pytest.mark.parametrize("missing", [{"model": "absent"}, {"inputs": ["x=absent"]}])
def test_a_missing_file_is_named_once(workspace, missing):
    maps.save_network(workspace, 5)
    assert_refused(maps.attempt(workspace, ranks=3, **missing), 2, "cannot open absent")


@pytest.mark.slow
def test_a_bad_item_is_named_and_finished_chunks_are_kept(workspace):
    graph = jf.Graph()
    table = graph.constant(np.arange(10, dtype=np.float32))
    graph.output("y", jf.ops.take(table, graph.placeholder("x", ("batch",), "int64")))
    graph.save(workspace.folder / "model.onnx")
    np.save(workspace.folder / "x.npy", np.where(np.arange(5000) == 4000, 99, 1))
    assert_refused(maps.attempt(workspace, ranks=3), 2, "item 4000: ", "99")
    assert maps.outputs(workspace) == {}
    assert (workspace.folder / maps.CHECKPOINT).exists()


@pytest.mark.slow
def test_a_full_disk_ends_all_and_can_be_resumed(workspace):
    if workspace.execute("unshare", "-m", "mount", "-t", "tmpfs", "none", ".").returncode:
        pytest.skip("cannot mount a small file system")
    wanted = maps.save_network(workspace, 50_000)
    (workspace.folder / "out").mkdir()
    script = """mount -t tmpfs -o size=2m none out; "$@"; echo status $?
        mount -o remount,size=20m out; "$@" --resume && cp out/y.npy ."""
    command = maps.command(workspace, ranks=3)
    result = workspace.execute("unshare", "-m", "sh", "-c", script, "sh", *command)
    assert "status 2" in result.stdout
    assert result.stderr.count("No space left on device") == 1
    np.testing.assert_allclose(np.load(workspace.folder / "y.npy"), wanted, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1, 2])
def test_each_node_counts_once(workspace, counter, nodes):
    maps.save_network(workspace, 40_000, width=256, depth=6)
    summary = on_two_ranks(workspace, ["env", "JOULEFLOW_NODE=other"] * (nodes - 1)).stdout
    figures = rf"in ([\d.]+) s, .* on {nodes} nodes?\n([\d.]+) J, ([\d.]+) J per item \(measured\)"
    seconds, joules, each = map(float, re.search(figures, summary).groups())
    assert joules == pytest.approx(nodes * counter.idle_watts * seconds, rel=0.15)
    assert each == pytest.approx(joules / 40_000, rel=0.01)


@pytest.mark.slow
def test_each_rank_keeps_a_recording(workspace):
    maps.save_network(workspace, 3000)
    maps.succeed(workspace, "-o", "job.jf", ranks=2)
    reports = [workspace.report(f"job.{rank}.jf") for rank in (0, 1)]
    assert sum(calls_of(report).get("jouleflow.Session.run", 0) for report in reports) == 3000


@pytest.mark.slow
def test_progress_is_shown_and_a_killed_rank_ends_the_others(workspace):
    maps.save_network(workspace, 20_000, width=256, depth=200)
    del workspace.environment["JOULEFLOW_PROGRESS"]
    with workspace.start(*maps.command(workspace, ranks=3)) as process:
        done, total = map(int, maps.PROGRESS.match(process.stderr.readline()).groups())
        wait_until((workspace.folder / maps.CHECKPOINT).exists)
        os.kill(max(maps.children_of(process)), signal.SIGKILL)
        assert process.wait(60) != 0
    assert done < total == 20_000
    assert maps.outputs(workspace) == {}
