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
