"""`jouleflow run` with scripts and commands, and the report afterwards."""

import json
import os
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from support.commands import assert_refused, calls_of, rows_of, wait_until
from support.waiting_job import start_waiting_job


def test_two_calls_on_a_counter_that_wraps(workspace, counter):
    workspace.write(
        "loads.py",
        """
        from support.live_counter import draw
        def light(): return draw(20, 0.5)
        def heavy(): return draw(90, 0.3)
        """,
    )
    result, report = workspace.measure(
        """
        import json, loads
        truth = {"loads.light": 0, "loads.heavy": 0}
        for _ in range(5):
            truth["loads.light"] += loads.light()
            truth["loads.heavy"] += loads.heavy()
        print(json.dumps(truth))
        """,
        "--library=loads",
        "--require-sensors",
    )
    truth, rows = json.loads(result.stdout), rows_of(report)
    assert counter.wraps >= 3
    assert not report["estimated"] and "measured" in result.stderr
    assert report["joules"] == pytest.approx(30 * report["seconds"] + sum(truth.values()), rel=0.01)
    for name, joules in truth.items():
        assert rows[name]["calls"] == 5
        assert rows[name]["net_joules"] == pytest.approx(joules, rel=0.05)
        assert rows[name]["by_kind"]["cpu"]["joules"] == rows[name]["joules"]
    (sensor,) = report["sensors"]
    assert (sensor["name"], sensor["kind"], sensor["source"]) == ("cpu0", "cpu", "rapl")


def test_cpu_time_counts_once_when_a_shell_ends_with_its_child(workspace):
    workspace.write("spin.py", "import time\nwhile time.process_time() < 0.15: pass")
    inner = f"{sys.executable} -IS spin.py; true"
    workspace.succeed("run", "--repeat=3", "-o", "run.jf", "--", "sh", "-c", f"sh -c '{inner}'; :")
    run = workspace.run_table()
    watts = run["busy_watts_per_cpu"] - run["idle_watts_per_cpu"]
    seconds = [one["net_joules"] / watts for one in workspace.report()["each_run"]]
    assert seconds == pytest.approx([0.16] * 3, abs=0.04)


def test_an_estimate_is_marked_everywhere_and_follows_cpu_time(workspace):
    result, report = workspace.measure(
        """
        import subprocess, sys, time
        import jouleflow as jf
        spin = "import time\\nwhile time.process_time() < 0.5: pass"
        with jf.span("child"):
            subprocess.run([sys.executable, "-c", spin])
        with jf.span("sleep"):
            time.sleep(0.5)
        """
    )
    assert report["estimated"] and report["sensors"][0]["estimated"]
    assert "ESTIMATED" in result.stderr and "measured" not in result.stderr
    assert "estimate" in workspace.succeed("sensors").stdout
    with closing(sqlite3.connect(workspace.folder / "run.jf")) as recording:
        run = dict(recording.execute("SELECT key, value FROM run"))
        assert recording.execute("SELECT min(estimated) FROM summary_rows").fetchone() == (1,)
    watts = run["busy_watts_per_cpu"] - run["idle_watts_per_cpu"]
    rows = rows_of(report)
    assert rows["child"]["net_joules"] == pytest.approx(0.5 * watts, rel=0.15)
    assert rows["sleep"]["net_joules"] < 0.03 * watts
    assert not rows["child"]["resolved"]


def test_a_required_sensor_stops_the_job_before_it_starts(workspace):
    result = workspace.jouleflow("run", "--require-sensors", "--", "touch", "ran")
    assert_refused(result, 125, "cpu sensor is required")
    assert not list(workspace.folder.iterdir())


def test_a_command_keeps_its_streams_and_status(workspace):
    script = "cat; echo oops >&2; exit 7"
    result = workspace.jouleflow("run", "--", "sh", "-c", script, stdin="hello")
    assert (result.returncode, result.stdout) == (7, "hello")
    assert result.stderr.startswith("oops\n") and "recorded in sh.jf" in result.stderr
    assert "(program)" in rows_of(workspace.report("sh.jf"))


def test_the_job_inherits_the_signal_settings_that_we_got(workspace):
    command = ("grep", "-E", "Sig(Blk|Ign)", "/proc/self/status")
    assert workspace.succeed("run", "--", *command).stdout == workspace.execute(*command).stdout


def test_a_script_that_raises_keeps_its_traceback_and_gets_its_report(workspace):
    workspace.write("script.py", "import numpy as np\nnp.ones(3)\nnp.dot(np.ones(2), np.ones(3))\n")
    plain = workspace.execute(sys.executable, "script.py")
    result = workspace.jouleflow("run", "script.py")
    assert result.returncode == plain.returncode == 1
    assert result.stderr.startswith(plain.stderr) and "numpy.dot" in result.stderr
    assert calls_of(workspace.report("script.jf")) == {"numpy.ones": 3, "numpy.dot": 1}


def test_the_recording_and_the_job_outlive_the_recorder(workspace):
    def has_the_span():
        return '"wait"' in workspace.jouleflow("report", "run.jf", "--format=json").stdout

    with start_waiting_job(workspace) as job:
        wait_until(has_the_span)
        job.kill()
        job.wait()
        os.killpg(job.pid, signal.SIGINT)
        assert job.stdout.read() == "interrupted\n"
    report = workspace.report()
    assert calls_of(report) == {"wait": 1}
    assert any("unfinished" in warning for warning in report["warnings"])


def test_the_recording_holds_no_arguments_or_environment(workspace):
    workspace.environment["API_KEY"] = "hunter2"
    workspace.write("script.py", "import sys, numpy\nnumpy.array(sys.argv)\nprint(sys.argv[1:])")
    result = workspace.succeed("run", "-o", "run.jf", "script.py", "-o", "--token=hunter2")
    assert result.stdout == "['-o', '--token=hunter2']\n"
    assert b"hunter2" not in (workspace.folder / "run.jf").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["run"], 125, "needs a script"),
        (["run", "absent.py"], 125, "absent.py: No such file"),
        (["run", "python", "script.py"], 125, "put -- before it"),
        (["run", "-o", "run.jf", "--", "no-such-command"], 127, "no-such-command"),
        (["run", "--python", "no-such-python", "script.py"], 125, "no-such-python"),
        (["run", "-o", "absent/run.jf", "script.py"], 125, "absent/run.jf"),
        (["run", "-o", "script.py", "script.py"], 125, "the job uses that file"),
        (["run", "--fast", "script.py"], 125, "unknown option --fast"),
        (["run", "--threads", "2", "script.py"], 125, "--threads is for ONNX models"),
        (["run", "--period", "soon", "script.py"], 125, "soon"),
        (["run", "--require-sensors=cpu,fan", "script.py"], 125, '"fan"'),
        (["run", "--library"], 125, "--library needs a value"),
        (["report"], 2, "one recording"),
        (["report", "script.py"], 2, "not a Jouleflow recording"),
        (["report", "run.jf", "--format", "xml"], 2, "table, json"),
        (["report", "run.jf", "--by", "colour"], 2, "colour"),
        (["report", "run.jf", "-o", "./run.jf"], 2, "overwrite the recording"),
        (["frobnicate"], 2, "unknown command"),
    ],
)
def test_wrong_use_gets_one_line_and_harms_nothing(workspace, arguments, status, cause):
    workspace.measure("print('ran')")
    before = {path: path.read_bytes() for path in workspace.folder.iterdir()}
    result = workspace.jouleflow(*arguments)
    assert_refused(result, status, cause)
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in workspace.folder.iterdir()} == before


def test_report_needs_only_the_raw_part(workspace):
    _, report = workspace.measure("import numpy\nnumpy.ones(3)\nnumpy.ones(4)")
    with closing(sqlite3.connect(workspace.folder / "run.jf")) as recording:
        assert recording.execute("SELECT joules FROM summary").fetchone()[0] == pytest.approx(
            report["joules"]
        )
        recording.executescript("DROP TABLE summary; DROP TABLE summary_rows")
    assert workspace.succeed("report", "run.jf", "--format=json", "-o", "out.json").stdout == ""
    assert json.loads((workspace.folder / "out.json").read_text()) == report
    sites = {row["site"] for row in workspace.report("run.jf", "--by=site")["rows"]}
    assert sites == {"", "script.py:2", "script.py:3"}
