"""Means over runs, the tree, the sum of the calls, and idle statistics."""

import shutil
import statistics

import pytest

from support.commands import rows_of
from support.imports import import_calls


def test_several_recordings_are_repeats(workspace):
    watts = [90, 100, 104, 110]
    paths = [
        import_calls(workspace, f"{i}.jf", [("fit", 2, power)] + [("rare", 1, 40)] * (i == 0))
        for i, power in enumerate(watts)
    ]
    report = workspace.report(*paths)
    fit, rare = rows_of(report)["fit"], rows_of(report)["rare"]
    assert (report["runs"], fit["calls"], rare["calls"]) == (4, 1, 0.25)
    deviation = 2 * statistics.stdev(watts)
    assert fit["net_joules"] == pytest.approx(202, rel=1e-3)
    assert fit["deviation_joules"] == pytest.approx(deviation, rel=1e-2)
    # Student's t for three degrees of freedom is 3.182.
    assert fit["net_joules_high"] - 202 == pytest.approx(3.182 * deviation / 2, rel=2e-2)
    assert rare["net_joules"] == pytest.approx(10, rel=1e-2) and not rare["resolved"]
    assert rare["by_kind"]["cpu"]["net_joules"] == rare["net_joules"]


def test_equal_runs_keep_the_doubt_that_they_share(workspace):
    paths = [import_calls(workspace, f"{i}.jf", [("fit", 2, 100)]) for i in range(3)]
    one, three = (rows_of(workspace.report(*paths[:count]))["fit"] for count in (1, 3))
    assert three["net_joules_high"] == pytest.approx(one["net_joules_high"])
    assert one["net_joules_high"] > one["net_joules"] and one["deviation_joules"] is None


@pytest.mark.parametrize("watts", [10, 40, 41, 70, 150])
def test_reads_in_step_with_a_fast_counter_keep_their_calls_apart(workspace, watts):
    report = workspace.report(import_calls(workspace, "run.jf", [("a", 4, watts), ("b", 2, 100)]))
    found = [rows_of(report)[name]["net_joules"] for name in "ab"]
    assert found == pytest.approx([4 * watts, 200], rel=0.01) and report["warnings"] == []


def test_a_run_cannot_count_twice(workspace):
    import_calls(workspace, "a.jf", [("fit", 1, 100)])
    shutil.copy(workspace.folder / "a.jf", workspace.folder / "copy.jf")
    report = workspace.report("a.jf", "copy.jf")
    assert report["runs"] == 1 and "copy.jf hold the same run" in report["warnings"][0]


def test_a_mean_with_an_estimate_in_it_is_an_estimate(workspace):
    workspace.succeed("run", "-o", "estimate.jf", "--", "true")
    report = workspace.report(import_calls(workspace, "a.jf", [("fit", 1, 100)]), "estimate.jf")
    assert report["estimated"]
    assert any("do not cover the same things" in line for line in report["warnings"])
    assert any("different jobs" in line for line in report["warnings"])


def test_the_tree_puts_calls_under_their_callers(workspace):
    first = [("eval/dot", 1, 10), ("train/dot", 1, 20), ("train/grad/dot", 1, 80), ("train", 1, 5)]
    paths = [import_calls(workspace, f"{i}.jf", first[::step]) for i, step in enumerate((1, -1))]
    rows = [row for row in workspace.report(*paths, "--by=tree")["rows"] if row["calls"]]
    found = [
        (row["depth"], row["name"], round(row["net_joules"]), round(row["inclusive"]["net_joules"]))
        for row in rows
    ]
    assert found == [
        (0, "train", 5, 105),
        (1, "grad", 0, 80),
        (2, "dot", 80, 80),
        (1, "dot", 20, 20),
        (0, "eval", 0, 10),
        (1, "dot", 10, 10),
    ]
    table = workspace.succeed("report", *paths, "--by=tree").stdout
    assert "\n  grad " in table and "\n    dot " in table and "inclusive" in table


def test_the_sum_of_the_calls_stands_beside_the_whole(workspace):
    report = workspace.report(import_calls(workspace, "run.jf", [("a/b", 1, 70), ("a", 1, 20)]))
    assert report["joules"] == pytest.approx(210, rel=1e-3)
    calls = report["sum_of_calls"]
    assert calls["joules"] == pytest.approx(150, rel=1e-2)
    assert calls["net_joules_low"] < 90 < calls["net_joules_high"]
    assert "sum of the calls: 150 J" in workspace.succeed("report", "run.jf").stdout


def test_idle_statistics_come_from_the_time_with_no_span(workspace):
    watts = [28, 32] * 10 + [100] * 10 + [28, 32] * 10
    joules = [sum(watts[:i]) for i in range(len(watts) + 1)]
    lines = (f"{i},cpu0,{total}" for i, total in enumerate(joules))
    workspace.write("samples.csv", "\n".join(["time_s,sensor,energy_j", *lines]))
    workspace.write("spans.csv", "start_s,end_s,name\n19.5,30.5,fit\n")
    workspace.succeed("import", "csv", "--samples=samples.csv", "--spans=spans.csv", "-o", "run.jf")
    idle = workspace.report()["sensors"][0]["idle"]
    assert (idle["least_watts"], idle["most_watts"]) == pytest.approx((28, 32))
    assert (idle["mean_watts"], idle["deviation_watts"]) == pytest.approx((30, 2), abs=0.1)


def test_an_estimate_has_no_idle_statistics(workspace):
    workspace.succeed("run", "-o", "run.jf", "--", "true")
    assert [sensor["idle"] for sensor in workspace.report()["sensors"]] == [None]
