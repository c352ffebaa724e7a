"""NVIDIA GPUs from end to end, with a stand-in for NVML in which each one draws 150 W."""

import re
import sys

import pytest

from support.commands import assert_refused
from support.nvml import build_stand_in, configure, gpus_of, use_stand_in

pytestmark = pytest.mark.paced

WATTS = 150


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return build_stand_in(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def machine(workspace, stand_in):
    return use_stand_in(workspace, stand_in)


def run(machine, script="sleep 2"):
    machine.succeed("run", "-o", "run.jf", "--", "sh", "-c", script)
    return machine.report()


def assert_total_has(report, names):
    """These GPUs, and no others, add their 150 W to the total."""
    counted = [sensor for sensor in report["sensors"] if sensor["in_total"]]
    assert sorted(sensor["name"] for sensor in counted) == ["cpu", *names]
    assert report["joules"] == pytest.approx(sum(sensor["joules"] for sensor in counted))
    for name in names:
        assert gpus_of(report)[name]["joules"] == pytest.approx(WATTS * report["seconds"], rel=0.05)


def warns_of(report, word):
    return any(word in warning for warning in report["warnings"])


def test_a_counter_and_a_gauge_are_one_sensor(machine):
    report = run(machine)
    assert_total_has(report, ["gpu0"])
    gpu = gpus_of(report)["gpu0"]
    assert (gpu["source"], gpu["estimated"]) == ("nvml", False)
    assert not warns_of(report, "disagree")


def test_the_tail_after_the_job_gets_its_row(machine):
    script = """
        set_to() { echo $2 > nvml/new; mv nvml/new nvml/$1; }
        set_to busy_percent 100; set_to milliwatts 350000; sleep 1.5
        set_to busy_percent 0; set_to milliwatts 250000
        (sleep 3; set_to milliwatts 150000) >/dev/null 2>&1 &
    """
    configure(machine, milliwatts=150000)
    report = run(machine, script)
    rows = {row["name"]: row["by_kind"]["gpu"]["net_joules"] for row in report["rows"]}
    assert gpus_of(report)["gpu0"]["net_joules"] == pytest.approx(1.5 * 200 + 3 * 100, rel=0.15)
    assert rows["(tail)"] == pytest.approx(3 * 100, rel=0.25)


def test_sensors_lists_each_gpu_once(machine):
    configure(machine, count=3)
    machine.environment["CUDA_VISIBLE_DEVICES"] = "1"
    lines = [line.split() for line in machine.succeed("sensors").stdout.splitlines()]
    listed = [(words[0], words[4]) for words in lines if words[1:3] == ["gpu", "nvml"]]
    assert listed == [("gpu0", "no"), ("gpu1", "yes"), ("gpu2", "no")]


def test_an_old_driver_with_no_counter_gives_joules_from_power(machine, tmp_path_factory):
    old = build_stand_in(tmp_path_factory.mktemp("old"), "-DOLD_DRIVER")
    machine.environment["LD_LIBRARY_PATH"] = old
    configure(machine, nvmlDeviceGetTotalEnergyConsumption=3)
    assert_total_has(run(machine), ["gpu0"])


def test_a_library_that_lacks_a_needed_function_is_named(machine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    machine.environment["LD_LIBRARY_PATH"] = build_stand_in(folder, "-DnvmlInit_v2=nvmlInit")
    assert "libnvidia-ml.so.1 has no nvmlInit_v2" in machine.succeed("sensors").stdout
    result = machine.jouleflow("run", "--require-sensors=gpu", "--", "true")
    assert_refused(result, 125, "gpu sensor is required")


def test_a_counter_that_is_not_ready_now_and_then(machine):
    configure(machine, not_ready_period=60)
    report = run(machine, "sleep 3")
    assert_total_has(report, ["gpu0"])
    assert not gpus_of(report)["gpu0"]["estimated"]


@pytest.mark.parametrize(
    ("visible", "names"),
    [
        (None, [f"gpu{index}" for index in range(8)]),
        ("5", ["gpu5"]),
        ("", []),
        ("GPU-ab3", ["gpu3"]),
        ("MIG-7760-4567", ["gpu6"]),
        ("0,2,-1,1", ["gpu0", "gpu2"]),
    ],
)
def test_only_the_jobs_gpus_are_in_the_total(machine, visible, names):
    configure(machine, count=8)
    configure(machine, card=6, mig=1)
    if visible is not None:
        machine.environment["CUDA_VISIBLE_DEVICES"] = visible
    report = run(machine, "sleep 1")
    assert_total_has(report, names)
    assert len(gpus_of(report)) == 8


def test_a_gpu_that_is_lost_stops_neither_the_job_nor_the_others(machine):
    configure(machine, count=2)
    configure(machine, card=0, lost=0)
    report = run(machine, "sleep 1; echo 1 > nvml/0/lost; sleep 2")
    assert_total_has(report, ["gpu0", "gpu1"])
    assert [gpu["estimated"] for gpu in gpus_of(report).values()] == [True, False]
    assert warns_of(report, "gpu0")


def test_a_counter_that_instant_power_would_disturb_is_not_disturbed(machine):
    configure(machine, loses_step_to_instant_power=1)
    report = run(machine)
    assert_total_has(report, ["gpu0"])
    assert not warns_of(report, "disagree")


def test_a_counter_that_its_own_reads_disturb_gives_way_to_power(machine):
    configure(machine, loses_step_to_counter_reads=1)
    report = run(machine)
    assert_total_has(report, ["gpu0"])
    assert warns_of(report, "disagree")


def test_children_forked_under_a_meter_find_the_library_free(machine):
    configure(machine, power_delay_us=25000)
    script = machine.write(
        "script.py",
        """
        import ctypes, os, time
        import jouleflow as jf
        with jf.Meter("run.jf"):
            nvml = ctypes.CDLL("libnvidia-ml.so.1")
            reads = ctypes.c_int.in_dll(nvml, "stand_in_power_reads_under_way")
            sessions = ctypes.c_int.in_dll(nvml, "stand_in_session_count")
            for _ in range(20):
                time.sleep(0.1)
                while not reads.value:
                    time.sleep(0.001)
                if os.fork() == 0:
                    os._exit(reads.value + abs(sessions.value - 1))
                assert os.wait()[1] == 0
        """,
    )
    result = machine.execute(sys.executable, script)
    assert result.returncode == 0, result.stderr
    assert_total_has(machine.report(), ["gpu0"])


def test_a_gpu_is_calibrated_only_while_no_process_has_it_open(machine):
    configure(machine, processes=1, architecture=6)
    result = machine.jouleflow("calibrate", "--seconds=3")
    assert result.returncode == 2 and "a process has gpu0 open" in result.stderr
    assert not list(machine.folder.glob("state/jouleflow/*"))

    configure(machine, processes=0)
    output = machine.succeed("calibrate", "--seconds=3", "--force").stdout
    assert "open" not in output and "idle 61.0 C" in output
    watts = [float(figure) for figure in re.findall(r"idle (\S+) W", output)]
    assert watts == pytest.approx([WATTS, WATTS], rel=0.1)
    report = run(machine, "sleep 1")
    assert report["calibration"]
    assert_total_has(report, ["gpu0"])


@pytest.mark.parametrize(("disturbed", "word"), [(0, "agree"), (1, "disagree")])
def test_the_check_compares_an_idle_gpus_counter_and_power(machine, disturbed, word):
    configure(machine, loses_step_to_counter_reads=disturbed)
    result = machine.jouleflow("sensors", "--check")
    assert result.returncode == 2 and "cannot load a GPU" in result.stdout
    assert f"gpu0 counter and integrated power {word}: " in result.stdout
    assert "gpu0 counter: " in result.stdout and "gpu0 power: " in result.stdout


def test_the_jobs_cards_are_noted_with_their_driver_and_power_limit(machine):
    configure(machine, count=2)
    machine.environment["CUDA_VISIBLE_DEVICES"] = "1"
    report = run(machine, "sleep 0.3")
    assert {name: value for name, value in report["notes"].items() if "gpu" in name} == {
        "gpu_names": gpus_of(report)["gpu1"]["detail"].split(",")[0],
        "gpu1.driver": "570.86.15",
        "gpu1.power_limit_watts": "350",
    }
