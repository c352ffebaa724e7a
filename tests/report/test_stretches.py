"""Reports of a stretch of a job's time."""

import pytest

import jouleflow as jf
from support.commands import assert_refused, calls_of, rows_of
from support.imports import import_calls

# With the quiet second before them, these run from 1 s to 3 s and from 3 s to 7 s.
CALLS = [("load", 2, 10), ("train/step", 4, 50)]


@pytest.fixture
def imported(workspace):
    import_calls(workspace, "run.jf", CALLS)
    return workspace


@pytest.mark.parametrize("by", ["name", "site", "type", "tree"])
def test_a_stretch_with_no_idle_time_keeps_the_baseline(imported, by):
    report = imported.report("run.jf", "--from=2", "--to=4.5s", f"--by={by}")
    rows = rows_of(report)
    assert report["stretch"] == {"from_s": 2, "to_s": 4.5} and report["seconds"] == 2.5
    assert report["sensors"][0]["idle_watts"] == pytest.approx(30, rel=1e-3)
    assert report["joules"] == pytest.approx(40 + 1.5 * 80, rel=5e-3)
    assert rows["load"]["net_joules"] == pytest.approx(10, rel=0.03)
    assert rows["step"]["net_joules"] == pytest.approx(75, rel=0.01)
    assert calls_of(report) == {"load": 1, "train": 1, "step": 1} and not report["warnings"]


def test_neighbouring_stretches_add_up_to_the_whole(imported):
    bounds = [["--to=1.234"], ["--from=1234ms", "--to=0.1m"], ["--from=6", "--to=2h"]]
    parts = [imported.report("run.jf", *options) for options in bounds]
    whole = imported.report()
    assert whole["stretch"] is None and parts[2]["stretch"]["to_s"] == whole["seconds"]
    for key in ("seconds", "joules", "net_joules"):
        assert sum(part[key] for part in parts) == pytest.approx(whole[key], rel=2e-3)
    assert calls_of(parts[0]) == {"load": 1}


def test_a_stretch_shorter_than_a_reading_is_marked_and_holds_the_truth(imported):
    report = imported.report("run.jf", "--from=4.002", "--to=4.004")
    assert report["net_joules_low"] <= 50 * 0.002 <= report["net_joules_high"]
    assert any("coarse for a stretch" in line for line in report["warnings"])


def test_runs_are_each_cut_and_python_takes_the_same_times(imported):
    import_calls(imported, "other.jf", [("load", 2, 20), ("train/step", 1, 50)])
    runs = jf.open(imported.folder / "run.jf", imported.folder / "other.jf")
    report = runs.report(from_s=1.5, to_s="2.5s", per="samples=10")
    assert (report.runs, report.seconds, report.stretch.to_s) == (2, 1, 2.5)
    assert report.per.net_joules == pytest.approx(1.5, rel=0.02)
    assert ", from 1.5 s to 2.5 s: " in str(report)
    with pytest.raises(jf.Error, match=r"other\.jf lasts 5 s"):
        runs.report(from_s=6)
    for bad in ({"from_s": -1}, {"to_s": 0}, {"to_s": float("nan")}, {"from_s": "soon"}):
        with pytest.raises(jf.Error):
            runs.report(**bad)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--from=soon"], "90s, 1.5m or 2h"),
        (["--from=-1"], "--from"),
        (["--to=1e999"], "--to"),
        (["--to=5d"], "5d"),
        (["--to="], "--to"),
        (["--to=0"], "empty"),
        (["--from=3", "--to=3"], "empty"),
        (["--from=1m", "--to=30"], "must end after it starts"),
        (["--from=1e300h"], "lasts 8 s"),
        (["--from=2", "--format=fecom"], "whole runs"),
    ],
)
def test_a_bad_or_empty_stretch_is_refused(imported, options, cause):
    assert_refused(imported.jouleflow("report", "run.jf", *options), 2, cause)


def test_counts_are_dated_by_when_they_were_made(workspace):
    # The long period and the short job put every count in one drain and one commit.
    result, whole = workspace.measure(
        """
        import time, jouleflow as jf
        for amount in (1, 10, 100):
            jf.count("tokens", amount)
            print(time.monotonic_ns())
            time.sleep(0.06)
        """,
        "--period=500",
    )
    start_ns = workspace.run_table()["start_ns"]
    first_s, second_s, _ = ((int(line) - start_ns) / 1e9 for line in result.stdout.split())
    bounds = f"--from={first_s + 0.03}", f"--to={second_s + 0.03}"
    report = workspace.report("run.jf", *bounds, "--per=tokens")
    assert (whole["counts"], report["counts"]) == ({"tokens": 111}, {"tokens": 10})
    assert report["per"]["joules"] == pytest.approx(report["joules"] / 10)
    assert any("fewer than 10 counts of tokens" in line for line in report["warnings"])
    refusal = workspace.jouleflow("report", "run.jf", "--to=1ms", "--per=tokens")
    assert_refused(refusal, 2, "no tokens in that stretch")


def test_a_stretch_of_a_live_counter_has_its_own_phase_and_joules_per_unit(workspace, counter):
    result, _ = workspace.measure(
        """
        import time, jouleflow as jf
        from support.live_counter import draw
        with jf.phase("warm"):
            draw(90, 0.3)
        time.sleep(0.1)
        print(time.monotonic_ns())
        time.sleep(0.1)
        with jf.phase("serve"):
            print(sum(draw(40, 0.05) + (jf.count("requests") or 0) for _ in range(12)))
        """
    )
    from_ns, true_joules = map(float, result.stdout.split())
    from_s = (from_ns - workspace.run_table()["start_ns"]) / 1e9
    report = workspace.report("run.jf", f"--from={from_s}", "--by=phase", "--per=requests")
    assert calls_of(report) == {"serve": 1}
    assert report["per"]["net_joules"] == pytest.approx(true_joules / 12, rel=0.1)
