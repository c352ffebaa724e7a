"""`run --pid`, on processes that the tests start."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from support import server
from support.commands import JOULEFLOW, assert_refused, rows_of, wait_until
from support.cpu_counter import CpuCounter

IDLE_WATTS, BUSY_WATTS, REQUESTS = 10, 40, 100
SERVER = [sys.executable, server.__file__]


@pytest.fixture
def cpu_counter(workspace):
    with CpuCounter(workspace.sysfs, IDLE_WATTS, BUSY_WATTS) as live:
        yield live


@pytest.fixture
def start(workspace):
    """Starts a process that is killed when the test ends."""
    with contextlib.ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(workspace.start(*command, **options))
            stack.callback(process.kill)
            return process

        yield start


def cpu_seconds(process_id):
    return int(Path(f"/proc/{process_id}/schedstat").read_text().split()[0]) * 1e-9


def state_of(process_id):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0]
    return "gone"


def attach(workspace, process_id, *arguments):
    return workspace.jouleflow("run", "-o", "run.jf", "--pid", process_id, *arguments)


def attach_in_background(workspace, start, process_id, *arguments):
    recorder = start(JOULEFLOW, "run", "-o", "run.jf", "--pid", process_id, *arguments)

    def has_begun():
        result = workspace.jouleflow("report", "run.jf", "--format=json")
        return result.returncode == 0 and json.loads(result.stdout)["seconds"] > 0

    wait_until(has_begun)
    return recorder


def recorded_cpu_seconds(report):
    return sum(step["cpus"] * step["seconds"] for step in report["timeline"])


def warns_of(report, words):
    return any(words in warning for warning in report["warnings"])


def assert_per_request(report, cpu_s):
    net_joules = BUSY_WATTS * cpu_s / REQUESTS
    joules = net_joules + IDLE_WATTS * report["seconds"] / REQUESTS
    got = report["per"]
    print(
        f"errors: {got['joules'] / joules - 1:+.2%}, net {got['net_joules'] / net_joules - 1:+.2%}"
    )
    assert (got["amount"], report["estimated"]) == (REQUESTS, False)
    assert got["joules"] == pytest.approx(joules, rel=0.05)
    assert got["net_joules"] == pytest.approx(net_joules, rel=0.05)


def test_a_running_server_gets_its_joules_per_request(workspace, start, cpu_counter):
    port, cpu_counter.follows = start(*SERVER, "serve").stdout.readline().split()
    server.load(port, 5)
    before_s = cpu_seconds(cpu_counter.follows)
    result = attach(workspace, cpu_counter.follows, "--", *SERVER, "load", port, REQUESTS)
    assert result.returncode == 0, result.stderr
    assert "restart under `jouleflow run`" in result.stderr
    assert "Power over time" in result.stderr
    report = workspace.report("run.jf", f"--per=requests={REQUESTS}")
    assert_per_request(report, cpu_seconds(cpu_counter.follows) - before_s)
    assert not warns_of(report, "already busy")
    later = workspace.report("run.jf", "--from=0.5")["timeline"]
    assert later[0]["start_seconds"] == pytest.approx(0.5)
    steps = report["timeline"]
    assert sum(step["seconds"] for step in steps) == pytest.approx(report["seconds"])
    joules = sum(step["watts"] * step["seconds"] for step in steps)
    assert joules == pytest.approx(report["joules"], rel=0.03)


def test_a_server_under_run_gets_its_joules_per_request(workspace, start, cpu_counter):
    recorder = start(JOULEFLOW, "run", "-o", "run.jf", server.__file__, "serve")
    port, cpu_counter.follows = recorder.stdout.readline().split()
    server.load(port, REQUESTS)
    server.request(port, "/quit")
    cpu_s = 0
    with contextlib.suppress(OSError):
        while True:
            cpu_s = cpu_seconds(cpu_counter.follows)
            time.sleep(0.001)
    assert recorder.wait() == 0
    assert_per_request(workspace.report("run.jf", "--per=requests"), cpu_s)


def test_the_load_is_not_the_servers(workspace, start):
    port, process_id = start(*SERVER, "serve").stdout.readline().split()
    before_s = cpu_seconds(process_id)
    attach(workspace, process_id, "--", *SERVER, "load", port, 20, 0.3)
    report = workspace.report()
    assert report["estimated"]
    assert recorded_cpu_seconds(report) == pytest.approx(
        cpu_seconds(process_id) - before_s, abs=0.02
    )


def test_a_load_is_left_out_even_of_its_own_ancestor(workspace):
    script = '"$0" run -o run.jf --pid $$ -- "$@"; true'
    workspace.execute("sh", "-c", script, JOULEFLOW, *SERVER, "load", 0, 0, 0.2)
    assert recorded_cpu_seconds(workspace.report()) < 0.02


def test_children_that_come_and_go_count_and_earlier_ones_do_not(workspace, start):
    source = """
        import os, sys
        from support.server import burn

        def work(cpu_s):
            if os.fork() == 0:
                burn(cpu_s)
                os._exit(0)
            os.wait()

        work(0.2)
        print(flush=True)
        sys.stdin.readline()
        before = os.times()
        for cpu_s in [0.15, *[0.002] * 30]:
            work(cpu_s)
        print(sum(os.times()[:4]) - sum(before[:4]), flush=True)
        sys.stdin.readline()
    """
    parent = start(sys.executable, workspace.write("parent.py", source), stdin=subprocess.PIPE)
    parent.stdout.readline()
    recorder = attach_in_background(workspace, start, parent.pid)
    print(file=parent.stdin, flush=True)
    cpu_s = float(parent.stdout.readline())
    recorder.terminate()
    assert recorder.wait() == 0
    assert recorded_cpu_seconds(workspace.report()) == pytest.approx(cpu_s, abs=0.05)


@pytest.mark.parametrize("pauses", [False, True])
def test_work_that_is_under_way_is_not_taken_for_idle(workspace, start, cpu_counter, pauses):
    worker = start("sh", "-c", "while :; do :; done")
    cpu_counter.follows = worker.pid
    recorder = attach_in_background(workspace, start, worker.pid)
    if pauses:
        worker.send_signal(signal.SIGSTOP)
        time.sleep(0.9)
    recorder.terminate()
    recorder.wait()
    report = workspace.report()
    net_joules = BUSY_WATTS * recorded_cpu_seconds(report)
    assert report["joules"] == pytest.approx(net_joules + IDLE_WATTS * report["seconds"], rel=0.1)
    assert report["net_joules_low"] < net_joules < report["net_joules_high"]
    assert warns_of(report, "quiet moments" if pauses else "is a guess")
    if pauses:
        assert report["sensors"][0]["idle_watts"] == pytest.approx(IDLE_WATTS, rel=0.05)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("load", [[], ["--", "sleep", "60"]])
def test_a_signal_ends_the_recording_and_spares_the_process(workspace, start, number, load):
    target = start("sleep", "60")
    recorder = attach_in_background(workspace, start, target.pid, *load)
    recorder.send_signal(number)
    assert recorder.wait() == (-number if load else 0)
    assert target.poll() is None
    assert workspace.run_table()["finished"] == 1
    assert not warns_of(workspace.report(), "failed")


def test_the_duration_ends_it_and_the_whole_load(workspace, start):
    target = start("sleep", "60")
    load = ["sh", "-c", "sleep 60 & echo $!; wait"]
    result = workspace.succeed("run", "--pid", target.pid, "--duration", "0.5s", "--", *load)
    wait_until(lambda: state_of(result.stdout.strip()) in ("gone", "Z"))
    assert target.poll() is None
    report = workspace.report(f"pid-{target.pid}.jf")
    assert 0.5 <= report["seconds"] < 5
    assert report["program"] == "sleep"
    assert "(process)" in rows_of(report)


@pytest.mark.parametrize(("load", "exit_status"), [([], 0), (["--", "sleep", "60"], 125)])
def test_the_end_of_the_process_ends_it(workspace, start, load, exit_status):
    target = start("sleep", "60")
    recorder = attach_in_background(workspace, start, target.pid, *load)
    target.kill()
    assert recorder.wait() == exit_status
    assert warns_of(workspace.report(), "The process ended")


def test_it_exits_as_the_load_did(workspace, start):
    target = start("sleep", "60")
    assert attach(workspace, target.pid, "--", "sh", "-c", "exit 3").returncode == 3
    assert warns_of(workspace.report(), "failed")
    assert_refused(attach(workspace, target.pid, "--", "no-such-load"), 127, "no-such-load")


def test_repeats_have_a_timeline_each(workspace, start):
    target = start("sleep", "60")
    attach(workspace, target.pid, "--repeat=2", "--warmup=1", "--label=a", "--", "sleep", "0.1")
    report = workspace.report()
    assert (report["runs"], {step["run"] for step in report["timeline"]}) == (2, {1, 2})


def test_a_meter_records_another_process(workspace, start):
    port, process_id = start(*SERVER, "serve").stdout.readline().split()
    source = f"""
        import jouleflow as jf
        from support import server

        with jf.Meter("run.jf", pid={process_id}) as meter:
            server.load({port}, 10, wasted_cpu_s=0.2)
            jf.count("requests", 10)
        print(sum(step.cpus * step.seconds for step in meter.report().timeline))
    """
    before_s = cpu_seconds(process_id)
    result = workspace.execute(sys.executable, workspace.write("client.py", source))
    assert float(result.stdout) == pytest.approx(cpu_seconds(process_id) - before_s, abs=0.02)
    assert workspace.report()["counts"] == {"requests": 10}
    result = workspace.jouleflow("run", "client.py")
    assert "from inside another recording" in result.stderr


def test_an_id_that_is_no_running_process_is_refused(workspace, start):
    ended = start("true")
    wait_until(lambda: state_of(ended.pid) == "Z")
    assert_refused(attach(workspace, ended.pid), 125, "zombie")
    ended.wait()
    assert_refused(attach(workspace, ended.pid), 125, f"no process {ended.pid}")
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    result = attach(workspace, thread.native_id, "--duration=0.1")
    done.set()
    assert_refused(result, 125, "is a thread", str(os.getpid()))
    assert not (workspace.folder / "run.jf").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--pid 0", "--pid takes"),
        ("--pid PID,PID", "one process"),
        ("--pid PID --pid PID", "one process"),
        ("--pid PID --duration 5x", "--duration takes"),
        ("--pid PID --duration 0", "--duration takes"),
        ("--duration 1 -- true", "for --pid only"),
        ("--pid PID --library torch", "restart it"),
        ("--pid PID --ops -- true", "restart it"),
        ("--pid PID --threads 2", "ONNX models"),
        ("--pid PID --repeat 3", "--duration or a load"),
        ("--pid PID --duration 1 --warmup 1", "needs a load"),
        ("--pid PID model.onnx", "either --pid or a model"),
    ],
)
def test_options_that_make_no_sense_are_refused(workspace, arguments, cause):
    words = arguments.replace("PID", str(os.getpid())).split()
    assert_refused(workspace.jouleflow("run", *words), 125, cause)
