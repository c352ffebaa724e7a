"""Waiting for a steady machine, from `jouleflow run` and from a `Meter`."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from support.commands import JOULEFLOW, assert_refused

pytestmark = pytest.mark.paced

# Its power keeps climbing, so it never settles.
RAMP = """
    from support.live_counter import draw
    print(flush=True)
    for watts in range(2000):
        draw(watts, 0.1)
"""

METER = """
    import sys
    import jouleflow as jf
    try:
        with jf.Meter("run.jf", settle=float(sys.argv[1])):
            print("ran")
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.fixture
def unsteady(workspace, counter):
    with workspace.start(sys.executable, workspace.write("ramp.py", RAMP)) as load:
        load.stdout.readline()
        yield
        load.kill()


def test_the_job_waits_out_a_load_which_stays_out_of_the_baseline(workspace, counter):
    with workspace.start(JOULEFLOW, "run", "--settle", "-o", "run.jf", "--", "sleep", "0.2") as job:
        assert "of 60 s, settling" in job.stderr.readline()
        job.send_signal(signal.SIGSTOP)
        load = "from support.live_counter import draw; draw(90, 0.3)"
        workspace.execute(sys.executable, "-c", load)
        job.send_signal(signal.SIGCONT)
        errors = job.stderr.read()
    assert job.returncode == 0 and "the machine was steady after" in errors
    assert errors.replace("\n", "").isprintable()
    report, run = workspace.report(), workspace.run_table()
    assert report["settle"] == {"met": True, "seconds": pytest.approx(run["settle_s"])}
    assert 3 < (run["idle_end_ns"] - run["idle_start_ns"]) * 1e-9 < run["settle_s"] - 0.25
    assert report["sensors"][0]["idle_watts"] == pytest.approx(30, rel=0.02)


def test_at_the_limit_the_job_runs_with_a_warning(workspace, unsteady):
    assert workspace.succeed("run", "--settle=5", "-o", "run.jf", "--", "echo", "ran").stdout
    report = workspace.report()
    assert not report["settle"]["met"] and report["settle"]["seconds"] >= 5
    assert any("did not settle within 5 s: cpu0 is rising" in line for line in report["warnings"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_wait_and_keeps_the_earlier_recording(workspace, unsteady, number):
    earlier = workspace.write("run.jf", "earlier")
    with workspace.start(JOULEFLOW, "run", "--settle=600", "-o", "run.jf", "--", "echo") as job:
        job.stderr.readline()
        job.send_signal(number)
        assert (job.stdout.read(), job.wait()) == ("", -number)
    assert list(workspace.folder.glob("run*")) == [earlier] and earlier.read_text() == "earlier"


def test_an_ignored_signal_does_not(workspace):
    command = ("nohup", JOULEFLOW, "run", "--settle=1", "--", "echo", "ran")
    with workspace.start(*command, stdin=subprocess.DEVNULL) as job:
        job.stderr.readline()
        job.send_signal(signal.SIGHUP)
        assert (job.stdout.read(), job.wait()) == ("ran\n", 0)


def test_a_terminal_gets_one_line_that_is_rewritten(workspace):
    ours, theirs = pty.openpty()
    command = (JOULEFLOW, "run", "--settle=1", "--", "true")
    subprocess.run(command, cwd=workspace.folder, env=workspace.environment, stderr=theirs)
    with open(ours, "rb") as terminal:
        first_line = terminal.readline()
    os.close(theirs)
    assert first_line.startswith(b"\r\033[Kjouleflow: ") and first_line.endswith(b"\r\033[K\r\n")


def test_with_no_sensor_it_settles_on_cpu_use_and_says_so(workspace):
    result = workspace.succeed("run", "--settle=6", "-o", "run.jf", "--", "true")
    assert "settling on CPU use" in result.stderr
    assert any("CPU use" in line for line in workspace.report()["warnings"])


@pytest.mark.parametrize("launcher", [[sys.executable], [JOULEFLOW, "run", "-o", "outer.jf"]])
def test_a_meter_records_its_own_wait(workspace, counter, launcher):
    result = workspace.execute(*launcher, workspace.write("script.py", METER), 1)
    assert result.stdout == "ran\n" and "of 1 s, settling" in result.stderr
    report = workspace.report()
    assert not report["settle"]["met"] and report["settle"]["seconds"] >= 1
    assert any("did not settle within 1 s" in line for line in report["warnings"])


def test_ctrl_c_reaches_the_code_around_a_meter(workspace, unsteady):
    with workspace.start(sys.executable, workspace.write("script.py", METER), 600) as job:
        job.stderr.readline()
        job.send_signal(signal.SIGINT)
        assert (job.stdout.read(), job.wait()) == ("interrupted\n", 0)
    assert not (workspace.folder / "run.jf").exists()


def test_a_wrong_limit_is_refused(workspace):
    assert_refused(workspace.jouleflow("run", "--settle=soon", "--", "true"), 125, '"soon"')
    result = workspace.execute(sys.executable, workspace.write("script.py", METER), -1)
    assert "Error: the time to settle is -1 s" in result.stderr
