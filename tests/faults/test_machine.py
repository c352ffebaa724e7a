"""A sensor that vanishes, clocks that step, a machine that sleeps, and buffers that overflow."""

import re
import shutil
import signal
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import stepping_job
from support.commands import JOULEFLOW, calls_of, wait_until
from support.live_counter import LiveCounter
from support.stepping_job import steps_done, wait_for_steps

pytestmark = pytest.mark.paced


@contextmanager
def in_the_middle_of_a_job(workspace):
    with workspace.start(JOULEFLOW, "run", "-o", "run.jf", "--", *stepping_job.COMMAND) as run:
        try:
            wait_for_steps(workspace.folder, 0.3)
            yield run
            wait_for_steps(workspace.folder, 0.6)
        finally:
            (workspace.folder / "stop").touch()
        output, errors = run.communicate()
    assert (run.returncode, output) == (0, "the job is done\n"), errors


def whole_report(workspace):
    report = workspace.report()
    steps = steps_done(workspace.folder)
    assert calls_of(report)["step"] == len(steps)
    assert steps[-1] - steps[0] < report["seconds"] < steps[-1] - steps[0] + 30
    return report


def warning_in(report, pattern):
    (found,) = filter(None, (re.search(pattern, warning) for warning in report["warnings"]))
    return found


@pytest.fixture
def shift_clocks(workspace):
    library, source = workspace.folder / "clocks.so", Path(__file__).with_name("shifted_clocks.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    workspace.environment["LD_PRELOAD"] = str(library)

    def shift(wall_s, since_boot_s):
        (workspace.folder / "next").write_bytes(struct.pack("qq", wall_s, since_boot_s))
        (workspace.folder / "next").rename(workspace.folder / "clocks")

    return shift


def test_a_sensor_that_vanishes_leaves_a_gap_that_is_no_measurement(workspace):
    sensor = LiveCounter(workspace.sysfs, idle_watts=30, range_joules=1000).__enter__()
    with in_the_middle_of_a_job(workspace):
        sensor.__exit__()
        # Reads of a file that is still open then fail, as they do when a driver is unloaded.
        next(workspace.sysfs.rglob("energy_uj")).write_text("")
        shutil.rmtree(workspace.sysfs)
    report = whole_report(workspace)
    assert float(warning_in(report, r"cpu0 has a gap of ([\d.]+) s")[1]) > 0.5
    assert report["estimated"]
    assert report["joules"] == pytest.approx(30 * report["seconds"], rel=0.15)


@pytest.mark.parametrize("step_s", [-86400, 86400])
def test_a_stepped_clock_changes_no_figure(workspace, counter, shift_clocks, step_s):
    with in_the_middle_of_a_job(workspace):
        shift_clocks(step_s, 0)
    report = whole_report(workspace)
    assert report["joules"] == pytest.approx(30 * report["seconds"], rel=0.05)
    assert not any("suspended" in warning or "gap" in warning for warning in report["warnings"])


def test_a_suspend_is_named_and_what_the_counter_did_meanwhile_is_left_out(workspace, shift_clocks):
    sensor = LiveCounter(workspace.sysfs, idle_watts=30, range_joules=262143)
    with sensor, in_the_middle_of_a_job(workspace):
        shift_clocks(3600, 3600)
        sensor.jump_joules = 5400
    report = whole_report(workspace)
    warning_in(report, r"suspended for 3600\.0 s")
    assert report["joules"] == pytest.approx(30 * report["seconds"], rel=0.05)


def test_a_recorder_that_is_stopped_catches_up_and_says_so(workspace):
    sensor = LiveCounter(workspace.sysfs, idle_watts=30, range_joules=262143)
    with sensor, in_the_middle_of_a_job(workspace) as run:
        run.send_signal(signal.SIGSTOP)
        time.sleep(2.2)
        run.send_signal(signal.SIGCONT)
    report = whole_report(workspace)
    assert float(warning_in(report, r"stopped or held up for ([\d.]+) s")[1]) >= 2.1
    assert report["joules"] == pytest.approx(30 * report["seconds"], rel=0.05)


def test_a_buffer_that_overflows_never_blocks_and_counts_what_it_drops(workspace):
    script = """
        import os, signal, jouleflow as jf
        with jf.span("outer"):
            os.kill(os.getppid(), signal.SIGSTOP)
            for _ in range(300_000):
                with jf.span("step"):
                    pass
        open("done", "w").close()
    """
    command = (JOULEFLOW, "run", "-o", "run.jf", "--", sys.executable)
    with workspace.start(*command, workspace.write("script.py", script)) as run:
        try:
            wait_until((workspace.folder / "done").exists)
        finally:
            run.send_signal(signal.SIGCONT)
        run.communicate()
    report = workspace.report()
    dropped = int(warning_in(report, r"(\d+) spans or counts were dropped")[1])
    assert (run.returncode, calls_of(report)["outer"]) == (0, 1)
    assert dropped > 0
    assert calls_of(report)["step"] + dropped == pytest.approx(300_000, abs=5)


@pytest.mark.slow
def test_meters_that_join_a_stopped_recorder_wait_only_once(workspace):
    script = """
        import os, signal, time, jouleflow as jf
        os.kill(os.getppid(), signal.SIGSTOP)
        start = time.monotonic()
        for _ in range(5):
            with jf.Meter() as meter:
                pass
        print(time.monotonic() - start < 20, meter.report().joules)
        os.kill(os.getppid(), signal.SIGCONT)
    """
    result, _ = workspace.measure(script)
    assert result.stdout == "True None\n"
    assert "stopped or held up" in result.stderr


def test_processes_that_come_and_go_do_not_use_up_the_room_for_names(workspace):
    script = """
        import os, jouleflow as jf
        for _ in range(40):
            if os.fork() == 0:
                for number in range(1000):
                    with jf.span(f"{number:01000}"):
                        pass
                os._exit(0)
            os.wait()
    """
    _, report = workspace.measure(script)
    assert list(calls_of(report).values()) == [40] * 1000
