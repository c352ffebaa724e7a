"""`--format csv`, and the DataFrames."""

import io
import re
import sys

import pandas
import pytest

import jouleflow as jf
from support.awkward_names import NAMES, import_awkward_names
from support.commands import ROOT
from support.imports import import_calls

CALLS = [("step/NA", 1, 40), ("007", 1, 10)]


def read(workspace, *arguments):
    text = workspace.succeed("report", *arguments, "--format=csv").stdout
    return pandas.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])


def documented_columns():
    section = (ROOT / "docs/formats.md").read_text().split("## CSV\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [column for cell in cells for column in re.findall("`(.*?)`", cell)]


def test_the_columns_are_the_documented_ones_whatever_the_recording(workspace):
    import_calls(workspace, "cpu.jf", CALLS)
    import_calls(workspace, "gpu.jf", CALLS, sensor="gpu0")
    for arguments in ["cpu.jf"], ["gpu.jf", "--by=tree"], ["cpu.jf", "gpu.jf", "--per=tokens=8"]:
        assert list(read(workspace, *arguments).columns) == documented_columns()


def test_the_figures_are_those_of_the_json_and_missing_ones_are_empty(workspace):
    arguments = import_calls(workspace, "run.jf", CALLS), "--by=tree", "--per=tokens=10"
    frame, rows = read(workspace, *arguments), workspace.report(*arguments)["rows"]
    for key in "calls", "seconds", "joules", "net_joules", "net_joules_low", "net_joules_high":
        assert list(frame[key]) == pytest.approx([row[key] for row in rows])
    assert list(frame.resolved) == [row["resolved"] for row in rows]
    named = frame.set_index("name")
    inner = named.loc["NA"]
    assert (inner.cpu_net_joules, inner.joules_per_unit) == pytest.approx((40, 7), rel=0.01)
    assert (inner.depth, inner.parent_id, inner.unit) == (1, named.id["step"], "tokens")
    assert not frame.estimated.any() and not frame.cpu_estimated.any()
    assert frame[["gpu_joules", "gpu_estimated", "deviation_joules"]].isna().all(axis=None)


def test_an_estimate_is_marked_on_every_row_and_warned_of(workspace):
    workspace.succeed("run", "-o", "run.jf", "--", "true")
    result = workspace.succeed("report", "run.jf", "--format=csv")
    frame = pandas.read_csv(io.StringIO(result.stdout))
    assert list(frame.estimated) == list(frame.cpu_estimated) == [True] * len(frame)
    assert "estimate" in result.stderr


def test_names_stay_text(workspace):
    path = import_awkward_names(workspace)
    changed = {NAMES[2]: "'=1+1", NAMES[4]: "<U+001B>[31mred<U+001B>]0;title<U+0007>"}
    expected = [changed.get(name, name) for name in reversed(NAMES)]
    assert list(read(workspace, path).name)[: len(NAMES)] == expected
    frame = jf.open(workspace.folder / path).report().to_pandas()
    assert list(frame.name)[: len(NAMES)] == list(reversed(NAMES))
    assert list(frame.columns) == documented_columns()


def test_a_comparison_is_a_frame_too(workspace):
    base = workspace.folder / import_calls(workspace, "base.jf", [("fit", 1, 10)])
    new = workspace.folder / import_calls(workspace, "new.jf", [("fit", 1, 50)])
    frame = jf.compare(base, new).to_pandas().set_index("name")
    assert frame.change["fit"] == pytest.approx(1, rel=0.01)
    assert frame.index[0] == "" and not frame.estimated.any()


def test_without_pandas_the_error_says_what_to_install(workspace, monkeypatch):
    report = jf.open(workspace.folder / import_calls(workspace, "run.jf", CALLS)).report()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"needs pandas.*pip install pandas"):
        report.to_pandas()
