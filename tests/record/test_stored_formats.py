"""Files that earlier releases wrote must open whole. Never write these again."""

import pytest

import jouleflow as jf
from support.commands import ROOT


def test_a_recording_of_format_1():
    recording = jf.open(ROOT / "tests/record/fixtures/format-1.jf")
    report = recording.report()
    rows = {row.name: row for row in report.rows}
    assert (report.program, report.counts, report.estimated) == (
        "sample.py",
        {"samples": 24},
        False,
    )
    assert rows["step"].calls == rows["numpy.ones"].calls == 3
    # Its counter idled at 30 W, wrapped every 60 J, and drew 60 W more in each step.
    assert report.sensors[0].idle_watts == pytest.approx(30, rel=0.05)
    assert rows["step"].net_joules == pytest.approx(60 * rows["step"].own_seconds, rel=0.05)
    assert "sample.py:6" in {row.site for row in recording.report("site").rows}


def test_a_recording_of_format_2():
    """A sweep of n=1,2, in which a step drew 60 W above idle for 0.4 n seconds."""
    recording = jf.open(ROOT / "tests/record/fixtures/format-2.jf")
    points = recording.report().points
    assert [point.parameters for point in points] == [{"n": 1}, {"n": 2}]
    assert [point.net_joules for point in points] == pytest.approx([24, 48], rel=0.03)
    report = recording.report("site", where={"n": 2})
    (row,) = (row for row in report.rows if row.name == "numpy.sum")
    assert (report.counts, row.site) == ({"samples": 8}, "sample.py:8")
    assert (row.arguments.bytes, row.arguments.shapes) == (1600, "float64[2, 100]")


def test_a_recording_of_format_3():
    """Two epochs of 40 steps at 60 W above idle, most of which a limit of 150 kB had summed."""
    recording = jf.open(ROOT / "tests/record/fixtures/format-3.jf")
    report = recording.report()
    rows = {row.name: row for row in report.rows}
    assert (rows["step"].calls, rows["tick"].calls, report.counts) == (80, 16000, {"samples": 640})
    assert rows["step"].net_joules == pytest.approx(60 * 8, rel=0.03)
    assert any("size limit" in warning for warning in report.warnings)
    assert [row.calls for row in recording.report("phase").rows if row.calls] == [80]
    epochs = [row.net_joules for row in recording.report("epoch").rows if row.calls]
    assert epochs == pytest.approx([240, 240], rel=0.03)
