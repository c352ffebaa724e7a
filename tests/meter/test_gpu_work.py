"""Asynchronous GPU work from end to end, on stand-ins for the CUDA driver, CUPTI and NVML."""

import shutil
import sqlite3
import sys
import textwrap
from contextlib import closing

import pytest

from support import cuda_machine
from support.commands import rows_of

pytestmark = pytest.mark.paced

PRELUDE = """
import os, signal, sys, threading, time
import jouleflow as jf
from support import cuda_job as gpu
"""

# One second at 200 W, which runs while the next call waits.
STEP = """
with jf.span("launch"):
    gpu.launch(1, watts=200)
with jf.span("wait"):
    gpu.wait()
"""
JOB = "gpu.use()\ntime.sleep(0.3)\n" + STEP


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    return cuda_machine.build_stand_ins(tmp_path_factory.mktemp("cuda"))


@pytest.fixture
def machine(workspace, stand_ins):
    return cuda_machine.fit_out(workspace, stand_ins)


def source_of(*parts):
    return PRELUDE + "\n".join(map(textwrap.dedent, parts))


def measure(machine, *parts, options=()):
    return machine.measure(source_of(*parts), *options)[1]


def joules_of(report, name):
    return rows_of(report)[name]["by_kind"]["gpu"]["net_joules"]


def gpu_warnings(report):
    words = ("GPU", "CUPTI", "--sync", "trace", "its work", "job's work")
    return " ".join(line for line in report["warnings"] if any(word in line for word in words))


def assert_charged(report, **joules):
    found = {name: joules_of(report, name) for name in joules}
    assert found == pytest.approx(joules, abs=0.2 * max(joules.values()))


def traced_pieces(machine):
    with closing(sqlite3.connect(machine.folder / "run.jf")) as database:
        return database.execute("SELECT total(count) FROM gpu_chunks").fetchone()[0]


def test_recent_joules_follow_the_trace(machine):
    script = """
        from support import series
        series.follow()
    """
    reading = """
        series.refresh()
        print(series.get("launch").net_joules, series.get("wait").net_joules)
    """
    result, _ = machine.measure(source_of(script, JOB, reading))
    assert list(map(float, result.stdout.split())) == pytest.approx([200, 0], abs=40)


def test_work_is_charged_to_its_launch_with_no_waiting(machine):
    machine.write(
        "library/framework.py",
        """
        from support import cuda_job as gpu
        def forward(): gpu.launch(1, watts=200)
        def item(): gpu.wait()
        """,
    )
    machine.environment["PYTHONPATH"] += ":library"
    script = """
        import framework
        gpu.use()
        time.sleep(0.3)
        framework.forward()
        framework.item()
    """
    report = measure(machine, script, options=["--library", "framework"])
    assert_charged(report, **{"framework.forward": 200, "framework.item": 0})
    assert rows_of(report)["framework.forward"]["seconds"] < 0.5
    assert not gpu_warnings(report)


@pytest.mark.parametrize(
    "variables",
    [pytest.param([], marks=pytest.mark.slow), ["CUPTI_PER_THREAD", "CUPTI_LATE_CALLS"]],
)
def test_threads_children_copies_and_two_gpus(machine, variables):
    machine.environment.update(dict.fromkeys(variables, "1"))
    machine.write(
        "child.py",
        source_of(
            """
            gpu.use(device=1)
            with jf.span("child"):
                for kind in (gpu.COPY, gpu.FILL, gpu.PEER_COPY):
                    gpu.launch(0.4, watts=100, kind=kind)
            with jf.span("wait"):
                gpu.wait()
            """
        ),
    )
    script = """
        import subprocess
        child = subprocess.Popen([sys.executable, "child.py"])
        gpu.use()
        time.sleep(0.3)
        def autograd():
            gpu.use()
            for _ in range(2000):
                gpu.launch(0.0005, watts=150)
        with jf.span("backward"):
            thread = threading.Thread(target=autograd)
            thread.start()
            thread.join()
        with jf.span("wait"):
            gpu.wait()
        assert child.wait() == 0
    """
    report = measure(machine, script)
    assert_charged(report, backward=150, child=120, wait=0)
    net = {sensor["name"]: sensor["net_joules"] for sensor in report["sensors"]}
    assert (net["gpu0"], net["gpu1"]) == pytest.approx((120, 150), rel=0.15)
    assert traced_pieces(machine) == 2003
    assert not gpu_warnings(report)


@pytest.mark.slow
def test_a_flood_of_launches_is_kept_whole_and_small(machine):
    measure(machine, "gpu.use()\nfor _ in range(200_000): gpu.launch(1e-6)\ngpu.wait()")
    assert traced_pieces(machine) == 200_000
    assert (machine.folder / "run.jf").stat().st_size < 12 * 200_000


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("JOULEFLOW_GPU_TRACE", "0", "gpu1 was used, but its work was not traced"),
        pytest.param("JOULEFLOW_CUPTI", "absent.so", "absent.so: cannot", marks=pytest.mark.slow),
        pytest.param("JOULEFLOW_CUPTI", "libm.so.6", "has no cupti", marks=pytest.mark.slow),
        pytest.param("CUPTI_STATUS", "15", "ERROR_NOT_INITIALIZED", marks=pytest.mark.slow),
        pytest.param("CUPTI_STATUS", "39", "another profiler has", marks=pytest.mark.slow),
        pytest.param("CUDA_INJECTION64_PATH", "libm.so.6", "already names", marks=pytest.mark.slow),
    ],
)
def test_with_no_trace_the_open_call_is_charged_and_the_cause_is_named(
    machine, variable, value, cause
):
    machine.environment[variable] = value
    report = measure(machine, JOB, f"assert os.environ[{variable!r}] == {value!r}")
    assert_charged(report, launch=0, wait=200)
    assert cause in gpu_warnings(report) and "was used, but" in gpu_warnings(report)


@pytest.mark.slow
def test_cupti_is_found_among_the_frameworks_packages(machine, stand_ins):
    folders = machine.folder / "lib", machine.folder / "site-packages/nvidia/cuda_cupti/lib"
    for folder in folders:
        folder.mkdir(parents=True)
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        shutil.copy(stand_ins / name, folders[0])
    shutil.copy(stand_ins / "libcupti.so", folders[1] / "libcupti.so.12")
    (folders[1] / "libcupti.so.11.8").touch()
    runtime = folders[1].parents[1] / "libcudart.so.12"
    cuda_machine.build_library("sensor/amd_smi_stand_in.c", runtime)
    machine.environment["LD_LIBRARY_PATH"] = str(folders[0])
    report = measure(machine, f"import ctypes; ctypes.CDLL({str(runtime)!r})", JOB)
    assert_charged(report, launch=200, wait=0)


def test_another_profiler_gets_its_records_and_the_gap_widens_the_intervals(machine):
    script = """
        time.sleep(0.5)
        assert gpu.cupti().stand_in_start_profiler() == 0
    """
    check = """
        gpu.cupti().cuptiActivityFlushAll(1)
        assert gpu.variable(gpu.cupti(), "profiled_kernels").value == 1
    """
    report = measure(machine, JOB, script, STEP, check)
    assert "Another profiler took CUPTI" in gpu_warnings(report)
    assert "missing from its trace" in gpu_warnings(report)
    assert_charged(report, launch=200, wait=200)
    rows = rows_of(report)
    assert rows["launch"]["net_joules_high"] > 370 and rows["wait"]["net_joules_low"] < 30


@pytest.mark.slow
def test_dropped_records_are_counted(machine):
    drop = 'gpu.variable(gpu.cupti(), "records_to_drop").value = 1'
    report = measure(machine, JOB, drop, STEP)
    assert "1 records of GPU work were dropped" in gpu_warnings(report)


@pytest.mark.slow
def test_a_killed_job_keeps_what_was_sent(machine):
    script = """
        time.sleep(0.5)
        gpu.launch(0.7, watts=100)
        with jf.span("last"):
            time.sleep(0.6)
            os.kill(os.getpid(), signal.SIGKILL)
    """
    machine.write("script.py", source_of(JOB, script))
    assert machine.jouleflow("run", "-o", "run.jf", "script.py").returncode != 0
    report = machine.report()
    assert_charged(report, launch=200, wait=0, last=60)
    assert "missing from its trace" in gpu_warnings(report)


FORKS = """
for _ in range(20):
    gpu.launch(0.001)
    if (child := os.fork()) == 0:
        with jf.span("in child"):
            sys.exit(gpu.variable(gpu.driver, "calls_after_fork").value)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize("options", [pytest.param([], marks=pytest.mark.slow), ["--sync"]])
def test_forked_children_leave_cuda_alone(machine, options):
    report = measure(machine, "gpu.use()", FORKS, "gpu.wait()", options=options)
    assert rows_of(report)["in child"]["calls"] == traced_pieces(machine) == 20
    assert not gpu_warnings(report)


@pytest.mark.parametrize(
    ("before", "inside"), [("gpu.use()", ""), pytest.param("", "gpu.use()", marks=pytest.mark.slow)]
)
def test_a_meter_traces_its_own_process_each_time(machine, before, inside):
    body = textwrap.indent(f"{inside}\ntime.sleep(0.3)\n{STEP}", "        ")
    loop = f'for name in ("first.jf", "run.jf"):\n    with jf.Meter(name):\n{body}'
    result = machine.execute(sys.executable, machine.write("script.py", source_of(before, loop)))
    assert result.returncode == 0, result.stderr
    for name in ("first.jf", "run.jf"):
        assert_charged(machine.report(name), launch=200, wait=0)
        assert not gpu_warnings(machine.report(name))


@pytest.mark.slow
def test_a_meter_leaves_a_running_profiler_alone(machine):
    start = "gpu.use()\nassert gpu.cupti().stand_in_start_profiler() == 0"
    meter = 'with jf.Meter("run.jf"):' + textwrap.indent(STEP, "    ")
    machine.execute(sys.executable, machine.write("script.py", source_of(start, meter)))
    assert "another profiler has CUPTI" in gpu_warnings(machine.report())


@pytest.mark.slow
def test_a_meter_under_run_sees_the_work_that_outlasts_it(machine):
    meter = 'with jf.Meter("own.jf"):' + textwrap.indent(STEP + "gpu.launch(1.5, watts=90)", "    ")
    measure(machine, "gpu.use()", meter)
    report = machine.report("own.jf")
    assert_charged(report, launch=200, wait=0)
    assert "ran after its end" in gpu_warnings(report)


@pytest.mark.slow
def test_long_work_is_not_taken_for_another_profiler(machine):
    report = measure(machine, "gpu.use()\ngpu.launch(3)", STEP)
    assert_charged(report, launch=200, wait=0)
    assert not gpu_warnings(report)


CAPTURE = """
assert gpu.driver.cuStreamBeginCapture_v2(2, 0) == 0
with jf.span("captured"):
    gpu.launch(1, stream=2)
assert gpu.driver.cuStreamEndCapture(2, None) == 0
"""


def test_sync_waits_for_every_stream_of_every_context_but_not_in_a_capture(machine):
    machine.environment["JOULEFLOW_GPU_TRACE"] = "0"
    script = """
        gpu.use(device=1)
        gpu.launch(0.3, stream=3)
        with jf.span("launch"):
            gpu.launch(1, watts=200, stream=2)
            gpu.use(device=0)
        with jf.span("wait"):
            time.sleep(0.3)
    """
    report = measure(machine, "gpu.use()", CAPTURE, script, options=["--sync"])
    assert_charged(report, launch=200, wait=0)
    assert 1 <= rows_of(report)["launch"]["seconds"] < 1.25
    assert not gpu_warnings(report)


def test_other_threads_run_while_sync_waits(machine):
    script = """
        import threading
        gpu.use()
        ticks = []
        threading.Timer(0.2, lambda: ticks.append(time.monotonic())).start()
        with jf.span("launch"):
            gpu.launch(1)
        assert ticks[0] < time.monotonic() - 0.3
    """
    measure(machine, script, options=["--sync"])


def test_sync_without_cupti_waits_for_the_default_stream_and_makes_no_context(machine):
    machine.environment["JOULEFLOW_CUPTI"] = "absent.so"
    script = """
        with jf.span("before"):
            assert gpu.driver.cuDeviceGetCount(None) != 0
            gpu.driver.cuInit(0)
        assert gpu.variable(gpu.driver, "contexts_made").value == 0
    """
    check = 'assert gpu.variable(gpu.driver, "contexts_made").value == 1'
    report = measure(machine, script, JOB, CAPTURE, check, options=["--sync"])
    assert_charged(report, launch=200, wait=0)
    assert "only for CUDA's default stream" in gpu_warnings(report)
    assert "was used, but" not in gpu_warnings(report)
