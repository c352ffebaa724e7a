"""The values that a job recorded, in JSON, in Python and in the table."""

import re

import pytest

import jouleflow as jf
from support.commands import Workspace

JOB = """
from support.series import add
for i in range(1000):
    add("queue", depth=i + 1, level=7)
for i in range(9):
    add("jouleflow.Session.run", latency_s=0.5, operations_per_s=2e12, peak_share=0.4, joules=20)
    add("slowed", "Conv", latency_s=0.1 if i < 6 else 0.25, error=2e-3, nans=0, drifts=i // 8)
    add("slowed", "Conv", **{"joules" if i < 2 else "unresolved_joules": 9})
    add("copy", "Concat", latency_s=0.2, operations_per_s=0, bytes_per_s=3e9, estimated_joules=4)
    for small in range(30):
        add(f"small{small}", "Relu", latency_s=1e-6 * (small + 1), overflows=i, nans=2 * i)
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("histories"))
    workspace.write("job.py", JOB)
    return workspace, workspace.succeed("run", "-o", "run.jf", "job.py").stderr


def monitor_lines(table):
    section = table[table.index("Monitor") :].split("\n\n")[0]
    return [re.sub(" +", " ", line) for line in section.splitlines()]


def test_any_quantity_is_described_and_thinned(job):
    workspace, _ = job
    depth, level = jf.open(workspace.folder / "run.jf").report().histories[:2]
    assert (depth.subject, depth.quantity, depth.run, depth.count) == ("queue", "depth", 1, 1000)
    assert (depth.least, depth.median, depth.most, depth.last) == (1, 500.5, 1000, 1000)
    assert (depth.p95, depth.p99, depth.trend) == pytest.approx((950.05, 990.01, 667 / 167))
    assert len(depth.values) == len(depth.seconds) == 200
    assert (depth.values[0], depth.values[-1]) == (1, 1000)
    assert depth.seconds == sorted(depth.seconds)
    assert 0 < depth.seconds[0] < depth.seconds[-1] < workspace.report()["seconds"]
    assert (level.count, level.values, level.trend) == (1000, [7, 7], 0)


def test_the_table_shows_the_costliest_and_the_faulty(job):
    workspace, table = job
    lines = monitor_lines(table)
    assert lines[1:6] == [
        "name type latency trend rate of peak J per call error",
        "jouleflow.Session.run 500 ms +0% 2.00 Top/s 40% 20.0 J -",
        "slowed Conv 100 ms +150% - - ? 9.00 J 2.0e-03",
        "copy Concat 200 ms +0% 3.00 GB/s - est. 4.00 J -",
        "small29 Relu 30.0 us +0% - - - -",
    ]
    assert lines[8:10] == ["! slowed: 1 drift", "! small0: 16 NaNs, 8 overflows"]
    assert lines[-1] == "! and 6 more"
    assert len(monitor_lines(workspace.succeed("report", "run.jf").stdout)) == 8 + 31


def test_each_run_keeps_its_own_histories(job):
    workspace, _ = job
    workspace.write("plain.py", "pass")
    assert "Monitor" not in workspace.succeed("run", "-o", "plain.jf", "plain.py").stderr
    workspace.succeed("run", "-o", "again.jf", "job.py")
    files = "run.jf", "again.jf", "plain.jf"
    histories = workspace.report(*files)["histories"]
    assert [history["run"] for history in histories if history["quantity"] == "depth"] == [1, 2]
    lines = monitor_lines(workspace.succeed("report", *files).stdout)
    assert lines[0] == "Monitor: medians over run 2 of 3"
    assert "! slowed: 2 drifts in 3 runs" in lines


def test_a_stretch_keeps_its_own_points_at_their_times_in_the_job(job):
    recording = jf.open(job[0].folder / "run.jf")
    whole = recording.report().histories[0]
    histories = recording.report(from_s=whole.seconds[100]).histories
    late = next(history for history in histories if history.quantity == whole.quantity)
    assert late.least == pytest.approx(whole.values[100], abs=2) and late.last == 1000
    assert late.seconds[-1] == whole.seconds[-1]
