"""`jouleflow map` in one process."""

import os
import re

import numpy as np
import pytest

import jouleflow as jf
from support import maps
from support.commands import assert_refused


def save_graph(workspace, make, shape=("batch", 3), dtype="float32", name="y"):
    graph = jf.Graph()
    graph.output(name, make(graph.placeholder("x", shape, dtype)))
    graph.save(workspace.folder / "model.onnx")


@pytest.mark.parametrize(
    ("count", "batch", "options"),
    [(1001, "batch", []), (1001, "batch", ["--batch=16"]), (10, 4, []), (0, "batch", [])],
)
def test_outputs_are_joined_in_order_whatever_the_threads(workspace, count, batch, options):
    wanted = maps.save_network(workspace, count, batch=batch)
    result = maps.succeed(workspace, "--threads=1", *options)
    assert maps.amounts(result) == (count, 0)
    outputs, alone = maps.outputs(workspace), maps.output_bytes(workspace)
    np.testing.assert_allclose(outputs["y"], wanted, atol=1e-4, strict=True)
    np.testing.assert_allclose(outputs["sum%2F2"], wanted.sum(axis=1) / 2, atol=1e-4, strict=True)
    maps.succeed(workspace, "--threads=3", *options)
    assert maps.output_bytes(workspace) == alone


@pytest.mark.parametrize("store", [np.asfortranarray, lambda x: x.astype(">f4")])
def test_any_order_of_axes_or_bytes_and_a_scalar_for_all_items(workspace, store):
    graph = jf.Graph()
    graph.output("y", graph.placeholder("x", ("batch", 3, 2)) * graph.placeholder("k", ()))
    graph.save(workspace.folder / "model.onnx")
    x = np.arange(300, dtype=np.float32).reshape(50, 3, 2)
    np.save(workspace.folder / "x.npy", store(x))
    np.save(workspace.folder / "k.npy", np.float32(2))
    maps.succeed(workspace, "--batch=3", inputs=["k=k.npy", "x=x.npy"])
    np.testing.assert_array_equal(maps.outputs(workspace)["y"], 2 * x, strict=True)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([], 'input "x" has no file'),
        (["z=x.npy"], "the model's inputs are: x"),
        (["x=x.npy", "x=x.npy"], "given twice"),
        (["x=absent.npy"], "cannot open absent.npy"),
        (["x=model.onnx"], "not a .npy file"),
        (["x=cut.npy"], "cut off"),
        (["x=doubles.npy"], "is float64, but the model takes float32"),
        (["x=out/y.npy"], "is the model or an input"),
    ],
)
def test_bad_inputs_are_refused_and_earlier_outputs_stay(workspace, inputs, cause):
    maps.save_network(workspace, 5)
    maps.succeed(workspace)
    earlier = maps.output_bytes(workspace)
    (workspace.folder / "cut.npy").write_bytes((workspace.folder / "x.npy").read_bytes()[:-1])
    np.save(workspace.folder / "doubles.npy", np.zeros((5, 24)))
    assert_refused(maps.attempt(workspace, inputs=inputs), 2, cause)
    assert maps.output_bytes(workspace) == earlier
    assert sorted(os.listdir(workspace.folder / "out")) == sorted(earlier)


@pytest.mark.parametrize(
    ("make", "dtype", "cause"),
    [
        (lambda x: x.sum(), "float32", "a row for each item"),
        (lambda x: x, "string", "type string"),
    ],
)
def test_outputs_that_cannot_be_joined_are_refused(workspace, make, dtype, cause):
    save_graph(workspace, make, dtype=dtype, name="</script>\x1b[2J")
    np.save(workspace.folder / "x.npy", np.ones((5, 3), np.float32))
    result = maps.attempt(workspace)
    assert_refused(result, 2, cause)
    assert "\x1b" not in result.stderr
    assert maps.outputs(workspace) == {}


def test_a_file_size_limit_is_an_error_and_loses_nothing(workspace):
    maps.save_network(workspace, 5000)
    maps.succeed(workspace)
    earlier = maps.output_bytes(workspace)
    result = maps.execute(workspace, "prlimit", "--fsize=100000", *maps.command(workspace))
    assert_refused(result, 2, "cannot write", "File too large")
    assert maps.output_bytes(workspace) == earlier


@pytest.mark.slow
def test_resuming_refuses_any_change_and_then_goes_on(workspace):
    folder = workspace.folder
    maps.save_network(workspace, 10, width=256, depth=6, seed=1)
    (folder / "model.onnx").rename(folder / "other.onnx")
    maps.save_network(workspace, 8000, width=256, depth=6)
    maps.succeed(workspace, "--resume")
    wanted = maps.output_bytes(workspace)
    maps.kill_midway(workspace, "--threads=1")
    assert maps.output_bytes(workspace) == wanted
    with pytest.raises(ValueError, match="pickle"):
        np.load(folder / "out/.unfinished-map/0.part")

    assert_refused(maps.attempt(workspace, "--resume", model="other.onnx"), 2, "in the model")
    assert_refused(maps.attempt(workspace, "--resume", "--batch=2"), 2, "the batch (1, not 2)")
    written_ns = (folder / "x.npy").stat().st_mtime_ns
    os.utime(folder / "x.npy", ns=(0, written_ns + 10**9))
    assert_refused(maps.attempt(workspace, "--resume"), 2, 'the file of input "x"')
    os.utime(folder / "x.npy", ns=(0, written_ns))
    checkpoint = (folder / maps.CHECKPOINT).read_bytes()
    (folder / maps.CHECKPOINT).write_bytes(checkpoint[:-8])
    assert_refused(maps.attempt(workspace, "--resume"), 2, "checkpoint is damaged")
    (folder / maps.CHECKPOINT).write_bytes(checkpoint)

    done, earlier = maps.amounts(maps.succeed(workspace, "--resume", "--threads=2"))
    assert earlier > 0
    assert done + earlier == 8000
    assert maps.output_bytes(workspace) == wanted


@pytest.mark.slow
def test_files_larger_than_memory(workspace):
    rows, width, cap_bytes = 2400, 1 << 16, 300 << 20
    save_graph(workspace, lambda x: x + 1, ("batch", width))
    x = np.lib.format.open_memmap(workspace.folder / "x.npy", "w+", np.float32, (rows, width))
    x[:, -1] = np.arange(rows)
    x.flush()
    assert x.nbytes > 2 * cap_bytes - (1 << 20)
    workspace.environment["MALLOC_ARENA_MAX"] = "1"  # Each arena takes 64 MB of addresses.
    command = maps.command(workspace, "--threads=2")
    result = workspace.execute("prlimit", f"--as={cap_bytes}", *command)
    assert result.returncode == 0, result.stderr
    y = np.load(workspace.folder / "out/y.npy", mmap_mode="r")
    np.testing.assert_array_equal(y[:, -1], np.arange(rows) + 1)
    assert (y[:, :-1:1000] == 1).all()
    (workspace.folder / "out/y.npy").unlink()


def test_joules_without_a_sensor_are_marked_as_an_estimate(workspace):
    maps.save_network(workspace, 100)
    summary = maps.succeed(workspace).stdout
    total, each = re.search(r"~([\d.]+) J, ~([\d.]+) J per item \(estimated", summary).groups()
    assert float(each) == pytest.approx(float(total) / 100, rel=0.1)


def test_no_rows_in_column_major_order_take_no_reading(workspace):
    save_graph(workspace, lambda x: -x, ("batch", None))
    with (workspace.folder / "x.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": True, "shape": (0, 2**39)}
        np.lib.format.write_array_header_1_0(file, header)
    maps.succeed(workspace)
    assert maps.outputs(workspace)["y"].shape == (0, 2**39)


def test_several_ranks_need_mpi_support(workspace):
    maps.save_network(workspace, 5)
    workspace.environment["JOULEFLOW_MPI_PLUGIN"] = "absent.so"
    maps.succeed(workspace)
    workspace.environment |= {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}
    assert_refused(maps.attempt(workspace), 2, "several ranks", "no MPI support", "build_mpi")
