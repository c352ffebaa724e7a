"""`jouleflow calibrate`, and the runs that come after it."""

import json
import re
import signal
import sys
from datetime import datetime, timezone

import pytest

from support.commands import JOULEFLOW, assert_refused, rows_of
from support.live_counter import LiveCounter

pytestmark = pytest.mark.paced

JOB = """
    import jouleflow as jf
    from support.live_counter import draw
    with jf.span("load"):
        print(draw(60, 1))
"""


def stored_files(workspace):
    return list(workspace.folder.glob("state/jouleflow/*"))


def calibrate(workspace):
    """It is forced, because the machine that runs the tests may be busy."""
    result = workspace.succeed("calibrate", "--seconds=2", "--force")
    (path,) = stored_files(workspace)
    return result, path


def run_briefly(workspace, *options):
    """The report, and how long the idle machine was sampled."""
    workspace.succeed("run", "-o", "run.jf", *options, "--", "sleep", "0.05")
    run = workspace.run_table()
    return workspace.report(), (run["idle_end_ns"] - run["idle_start_ns"]) * 1e-9


def test_later_runs_use_it_until_it_is_ignored_or_removed(workspace, counter):
    result, path = calibrate(workspace)
    stored = json.loads(path.read_text())
    (entry,) = stored["entries"]
    assert entry["idle_watts"] == pytest.approx(30, rel=0.03)
    (printed_watts,) = re.findall(r"idle (\S+) W", result.stdout)
    assert float(printed_watts) == pytest.approx(entry["idle_watts"], abs=0.01)
    assert str(path) in result.stdout
    assert "timing the sensors" in result.stderr
    assert result.stderr.replace("\n", "").isprintable()

    workspace.write("script.py", JOB)
    result = workspace.succeed("run", "-o", "run.jf", "script.py")
    report = workspace.report()
    date = f"{datetime.fromtimestamp(stored['created_unix_s'], timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    assert (report["calibration"], report["settle"]) == ({"date": date}, None)
    assert f"used the calibration of {date}" in result.stderr
    assert rows_of(report)["load"]["net_joules"] == pytest.approx(float(result.stdout), rel=0.1)

    # With no idle stretch of its own, a run has only the calibration to go by.
    path.write_text(
        json.dumps({**stored, "entries": [{**entry, "idle_watts": 20, "error_watts": 0.01}]})
    )
    report, idle_s = run_briefly(workspace)
    assert report["sensors"][0]["idle_watts"] == pytest.approx(20 if idle_s < 0.25 else 30, rel=0.1)

    report, idle_s = run_briefly(workspace, "--no-calibration")
    assert report["calibration"] is None and idle_s >= 0.3
    for wanted in (True, False):
        meter = f"import jouleflow\nwith jouleflow.Meter('run.jf', calibration={wanted}): pass"
        assert workspace.execute(sys.executable, "-c", meter).returncode == 0
        assert bool(workspace.report()["calibration"]) == wanted
    workspace.succeed("calibrate", "--remove")
    assert not stored_files(workspace)
    assert run_briefly(workspace)[0]["calibration"] is None
    assert_refused(workspace.jouleflow("calibrate", "--remove"), 2, "no calibration")


def test_a_flawed_file_is_a_warning_and_never_stops_the_job(workspace, counter):
    _, path = calibrate(workspace)
    stored = json.loads(path.read_text())
    entry = stored["entries"][0]
    for cause, content in {
        "line 1": "{",
        "not a calibration": [],
        "newer release: it has version 2": {**stored, "version": 2},
        "version is not an integer": {**stored, "version": "1"},
        "not a date": {**stored, "created_unix_s": 2**62},
        "other sensors": {**stored, "entries": 7},
        "idle_watts is not a number": {**stored, "entries": [{**entry, "idle_watts": "30"}]},
        "error_watts is not a number": {**stored, "entries": [{**entry, "error_watts": 0}]},
        "update_s is not a number": {**stored, "entries": [{**entry, "update_s": 1e9}]},
    }.items():
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        report, idle_s = run_briefly(workspace)
        assert any(path.name in line and cause in line for line in report["warnings"]), cause
        assert report["calibration"] is None and idle_s >= 0.3


def test_it_is_for_one_node_and_one_tree(workspace, counter):
    workspace.environment["JOULEFLOW_NODE"] = "node1"
    calibrate(workspace)
    workspace.environment["JOULEFLOW_NODE"] = "node2"
    assert run_briefly(workspace)[0]["calibration"] is None
    workspace.environment["JOULEFLOW_NODE"] = "node1"
    assert run_briefly(workspace)[0]["calibration"]
    workspace.environment["JOULEFLOW_SYSFS"] = str(workspace.folder / "other")
    with LiveCounter(workspace.folder / "other", idle_watts=80, range_joules=1000):
        assert run_briefly(workspace)[0]["calibration"] is None


def test_an_unsteady_machine_is_refused_unless_forced(workspace, counter):
    swings = "from support.live_counter import draw\nprint(flush=True)\n"
    swings += "while True: draw(300, 0.6); draw(0, 0.6)"
    with workspace.start(sys.executable, "-c", swings) as load:
        try:
            load.stdout.readline()
            refused = workspace.jouleflow("calibrate", "--seconds=2")
            assert refused.returncode == 2 and not stored_files(workspace)
            assert "not idle, so nothing was stored: cpu0" in refused.stderr
            assert "Warning: the machine was not idle: cpu0" in calibrate(workspace)[0].stdout
        finally:
            load.kill()
    assert any("was forced" in line for line in run_briefly(workspace)[0]["warnings"])


def test_ctrl_c_stores_nothing(workspace, counter):
    with workspace.start(JOULEFLOW, "calibrate", "--seconds=600") as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert not stored_files(workspace)


def test_the_default_folder_is_under_home(workspace, counter):
    workspace.environment.update(XDG_STATE_HOME="relative", HOME=str(workspace.folder))
    workspace.succeed("calibrate", "--seconds=2", "--force")
    assert len(list(workspace.folder.glob(".local/state/jouleflow/*.json"))) == 1
    del workspace.environment["HOME"]
    assert_refused(workspace.jouleflow("calibrate"), 2, "HOME or XDG_STATE_HOME")
    assert run_briefly(workspace)[0]["calibration"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to calibrate"),
        (["--seconds=1"], "from 2 to 600"),
        (["--remove", "--force"], "no other option"),
        (["now"], '"now"'),
    ],
)
def test_no_sensor_or_wrong_use_gets_one_line(workspace, arguments, cause):
    assert_refused(workspace.jouleflow("calibrate", *arguments), 2, cause)
    assert not list(workspace.folder.iterdir())
