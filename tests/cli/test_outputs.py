"""No output replaces a recording, and one that cannot be written leaves the earlier file whole."""

import json
import os
import resource
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

import jouleflow as jf
from jouleflow.compat.fecom._experiment_file import append_records
from support.commands import JOULEFLOW, Workspace, assert_refused
from support.imports import import_calls
from support.plans import make_plan

LIMIT_BYTES = 100  # Of the files in a test of a full disk. Every output is longer.
TUNE = ("tune", "model.onnx", "--input=x=x.npy")


def make_graph():
    graph = jf.Graph()
    weights = graph.constant(np.ones((64, 64), np.float32))
    graph.output("y", graph.placeholder("x", (None, 64)) @ weights)
    return graph


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    made = Workspace(tmp_path_factory.mktemp("originals"))
    import_calls(made, "run.jf", [("load", 1, 10), ("train", 1, 40)])
    make_graph().save(made.folder / "model.onnx")
    np.save(made.folder / "x.npy", np.ones((4, 64), np.float32))
    return made.folder


@pytest.fixture
def folder(workspace, originals):
    return shutil.copytree(originals, workspace.folder, dirs_exist_ok=True)


@contextmanager
def left_as_it_was(folder):
    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    yield
    assert contents() == before


@contextmanager
def small_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT_BYTES, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("victim", "command"),
    [
        ("other.jf", ["report", "run.jf", "-o", "other.jf"]),
        ("renamed.html", ["report", "run.jf", "--format=html", "-o", "renamed.html"]),
        ("other.jf", ["report", "run.jf", "-o", "link"]),
        ("other.jf", ["compare", "run.jf", "run.jf", "-o", "other.jf"]),
        ("renamed.svg", ["plot", "run.jf", "-o", "renamed.svg"]),
        ("other.jf", [*TUNE, "-o", "other.jf"]),
        ("other.jf", [*TUNE, "--export", "other.jf"]),
        ("other.jf", [*TUNE, "--html", "other.jf"]),
        ("y.npy", ["run", "model.onnx", "--input=x=x.npy", "--save-outputs=."]),
        ("y.npy", ["map", "model.onnx", "--input=x=x.npy", "--save-outputs=."]),
    ],
)
def test_no_command_overwrites_a_recording(workspace, folder, victim, command):
    shutil.copy(folder / "run.jf", folder / victim)
    (folder / "link").symlink_to(victim)
    with left_as_it_was(folder):
        result = workspace.jouleflow(*command)
    assert_refused(result, 125 if command[0] == "run" else 2, "would overwrite the recording")


def test_compare_refuses_before_it_runs_anything(workspace, folder):
    result = workspace.jouleflow("compare", "--run", "touch ran", "true", "-o", "run.jf")
    assert_refused(result, 2, "would overwrite the recording")
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("earlier", "command"),
    [
        ("out", ["report", "run.jf", "-o", "out"]),
        ("out", ["report", "run.jf", "--format=html", "-o", "link"]),
        ("out", ["compare", "run.jf", "run.jf", "-o", "out"]),
        ("y.npy", ["run", "model.onnx", "--input=x=x.npy", "--save-outputs=."]),
    ],
)
def test_a_command_that_cannot_write_leaves_the_earlier_file(workspace, folder, earlier, command):
    (folder / earlier).write_text("earlier")
    (folder / "link").symlink_to(earlier)
    with left_as_it_was(folder):
        result = workspace.execute("prlimit", f"--fsize={LIMIT_BYTES}", JOULEFLOW, *command)
    assert_refused(result, 125 if command[0] == "run" else 2, "cannot write", "File too large")


@pytest.mark.parametrize(
    ("name", "format_name"),
    [("a.JSON", "json"), ("a.csv", "csv"), ("a.js", "table"), ("a", "table")],
)
def test_without_a_format_the_suffix_chooses(workspace, folder, name, format_name):
    workspace.succeed("report", "run.jf", "-o", name)
    workspace.succeed("report", "run.jf", "--format", format_name, "-o", "named.html")
    assert (folder / name).read_text() == (folder / "named.html").read_text()


def test_a_wrong_path_is_refused_before_the_analysis(workspace):
    for path, cause in ("absent/out", "No such file"), (".", "it is a folder"), ("", "is empty"):
        result = workspace.jouleflow("report", "no-recording.jf", "-o", path)
        assert_refused(result, 2, "cannot write", cause)


def test_a_reader_of_the_earlier_file_keeps_it_whole(workspace, folder):
    (out := folder / "out").write_text("earlier")
    out.chmod(0o600)
    with out.open() as reader:
        workspace.succeed("report", "run.jf", "--format=json", "-o", "out")
        assert reader.read() == "earlier"
    assert json.loads(out.read_text())["rows"] and out.stat().st_mode & 0o777 == 0o600


def test_a_descriptor_is_written_through(workspace, folder):
    with (folder / "log").open("w+") as log:
        path = f"/dev/fd/{log.fileno()}"
        command = JOULEFLOW, "report", "run.jf", "--format=json", "-o", path
        with workspace.start(*command, pass_fds=[log.fileno()]) as process:
            assert process.communicate() == ("", "")
        assert json.load(log)["rows"]


WRITERS = {
    "report.json": lambda folder: jf.open(folder / "run.jf").report().save,
    "change.md": lambda folder: jf.compare(folder / "run.jf", folder / "run.jf").save,
    "graph.onnx": lambda _: make_graph().save,
    "plan.json": lambda _: make_plan(make_graph()).save,
    "export.onnx": lambda _: lambda path: make_plan(make_graph()).export(make_graph(), path),
    "rows.svg": lambda folder: lambda path: jf.open(folder / "run.jf").report().plot(path, "rows"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.slow) if ".svg" in n else n for n in WRITERS]
)
def test_python_replaces_a_file_whole_but_never_a_recording(folder, name):
    write, path = WRITERS[name](folder), folder / name
    shutil.copy(folder / "run.jf", path)
    with left_as_it_was(folder), pytest.raises(jf.Error, match="would overwrite the recording"):
        write(path)
    path.write_text("earlier")
    with left_as_it_was(folder), pytest.raises(jf.Error, match="File too large"), small_disk():
        write(path)
    write(path)
    assert os.path.getsize(path) > LIMIT_BYTES


def test_an_experiment_file_keeps_its_records(folder):
    path, records = folder / "experiment-1.json", json.dumps(["x" * LIMIT_BYTES])
    append_records(path, "[1]")
    with left_as_it_was(folder):
        with pytest.raises(jf.Error, match="File too large"), small_disk():
            append_records(path, records)
        with pytest.raises(ValueError):
            append_records(folder / "run.jf", records)


def test_a_module_in_the_working_folder_does_not_stand_in_for_pythons(workspace, folder):
    workspace.write("statistics.py", "raise SystemExit('the namesake ran')")
    assert_refused(workspace.jouleflow(*TUNE, "--against=other"), 2, "it can be onnxruntime")
