"""Getting and saving the formats from Python."""

import copy
import dataclasses
import gc
import json
import pickle
import sqlite3
from contextlib import closing

import pytest

import jouleflow as jf
from support.imports import import_calls

CALLS = [("load", 1, 10), ("train", 1, 40)]


@pytest.fixture
def recording(workspace):
    return workspace.folder / import_calls(workspace, "run.jf", CALLS)


@pytest.mark.parametrize("name", ["json", "csv", "latex", "markdown"])
def test_python_gives_what_the_command_gives(workspace, recording, name):
    expected = workspace.succeed("report", recording, "--by=site", f"--format={name}").stdout
    assert jf.open(recording).report("site").format(name) == expected


def test_bytes_that_are_not_utf8_spoil_no_format(recording):
    with closing(sqlite3.connect(recording)) as database, database:
        database.execute(
            "UPDATE labels SET name = CAST(? AS TEXT) WHERE name = 'load'", [b"a\xffz"]
        )
    report = jf.open(recording).report()
    assert all("a?z" in report.format(name) for name in ("csv", "latex", "markdown"))


def test_a_suffix_chooses_the_format(recording):
    report, folder = jf.open(recording).report(), recording.parent
    report.save(folder / "report.JSON")
    report.save(folder / "runs.out", "runs")
    assert json.loads((folder / "report.JSON").read_text())["joules"] == report.joules
    assert (folder / "runs.out").read_text() == report.format("runs")


def test_a_refused_save_leaves_the_file(recording):
    report, before = jf.open(recording).report(), recording.read_bytes()
    (kept := recording.with_name("kept.doc")).write_text("kept")
    with pytest.raises(jf.Error, match="overwrite the recording"):
        report.save(recording, "json")
    with pytest.raises(jf.Error, match="names no format"):
        report.save(kept)
    with pytest.raises(jf.Error, match='no format "word"'):
        report.save(kept, "word")
    assert (recording.read_bytes(), kept.read_text()) == (before, "kept")


def test_a_report_never_shows_a_later_recording_of_the_same_name(workspace, recording):
    report = jf.open(recording).report()
    before = report.format("json")
    import_calls(workspace, "run.jf", [("other", 1, 5)])
    assert report.format("json") == before
    with pytest.raises(jf.Error, match="moved or replaced"):
        report.format("fecom")


def test_a_report_and_a_comparison_can_be_copied(recording):
    for result in jf.open(recording).report(), jf.compare(recording, recording):
        for twin in copy.deepcopy(result), pickle.loads(pickle.dumps(result)):
            assert twin == result
            assert twin.format("json") == result.format("json")
        assert json.loads(json.dumps(dataclasses.asdict(result)))["estimated"] is False


def test_a_temporary_recording_lasts_as_long_as_its_report():
    with jf.Meter() as meter, jf.span("work"):
        pass
    report, path = meter.report(), meter.path
    del meter
    gc.collect()
    assert "work" in report.format("fecom")
    del report
    gc.collect()
    assert not path.exists()
