"""Choosing cards, and sharing them, with a stand-in for NVML that has three."""

import os
import subprocess
import sys

import pytest

from support.commands import JOULEFLOW, assert_refused
from support.nvml import build_stand_in, configure, gpus_of, use_stand_in

IN_CONTAINER = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
HAS_HOST_IDS = os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return build_stand_in(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def machine(workspace, stand_in):
    configure(use_stand_in(workspace, stand_in), count=3, architecture=5)
    return workspace


@pytest.fixture
def server(machine):
    with machine.start("sleep", "60") as process:
        yield process
        process.kill()


def run(machine, *arguments):
    machine.succeed("run", "-o", "run.jf", *arguments)
    return machine.report()


def counted(report):
    return [name for name, gpu in gpus_of(report).items() if gpu["in_total"]]


def sharing(report):
    return [warning for warning in report["warnings"] if "another job" in warning]


@pytest.mark.parametrize(
    ("choice", "names"),
    [("2, GPU-ab0", ["gpu0", "gpu2"]), ("all", ["gpu0", "gpu1", "gpu2"]), ("none", [])],
)
def test_the_list_replaces_what_the_job_can_see(machine, choice, names):
    machine.environment["CUDA_VISIBLE_DEVICES"] = "1"
    job = ["sh", "-c", 'test "$CUDA_VISIBLE_DEVICES" = 1']
    assert counted(run(machine, "--gpus", choice, "--", *job)) == names


def test_a_meter_chooses_too(machine):
    source = "from jouleflow import *\nwith Meter('run.jf', gpus=[1]): print(*energy().by_kind)"
    assert machine.execute(sys.executable, "-c", source).stdout == "cpu gpu\n"
    assert counted(machine.report()) == ["gpu1"]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("0,3", "no GPU 3; `jouleflow sensors` lists gpu0, gpu1, gpu2"),
        ("GPU-ff", "no GPU GPU-ff"),
        ("GPU-ab", "3 GPUs start with GPU-ab"),
        ("0,", "joined by commas"),
        ("", "joined by commas"),
        ("-1", "joined by commas"),
    ],
)
def test_a_card_that_is_not_there_is_refused(machine, choice, cause):
    assert_refused(machine.jouleflow("run", "--gpus", choice, "--", "true"), 125, cause)


def test_a_machine_with_no_gpu_says_so(workspace):
    assert_refused(workspace.jouleflow("run", "--gpus=0", "--", "true"), 125, "none can be read")


@pytest.mark.parametrize("entry_bytes", [24, 32])
def test_only_a_stranger_on_one_of_our_cards_gets_a_warning(machine, server, entry_bytes):
    configure(machine, entry_bytes=entry_bytes)
    configure(machine, 2, pids=server.pid)
    script = f"""
        sleep 1.5 &
        echo $$ $! > nvml/new; mkdir nvml/0 nvml/1; mv nvml/new nvml/0/pids
        echo $! {server.pid} > nvml/new; mv nvml/new nvml/1/pids
        wait
    """
    (warning,) = sharing(run(machine, "--gpus=0,1", "--", "sh", "-c", script))
    assert warning.startswith(f"gpu1 is shared with another job (process {server.pid})")


def test_in_a_container_the_hosts_ids_are_not_taken_for_strangers(machine):
    if subprocess.run(["sh", "-c", '"$@" true', "sh", *IN_CONTAINER], check=False).returncode:
        pytest.skip("this machine allows no PID namespace")
    configure(machine, 1, pids=70001)
    script = "mkdir nvml/0; echo 70002 > nvml/new; mv nvml/new nvml/0/pids; sleep 1.2"
    machine.execute(*IN_CONTAINER, JOULEFLOW, "run", "-o", "run.jf", "--", "sh", "-c", script)
    (warning,) = sharing(machine.report())
    assert warning.startswith("gpu1 is shared with another job, ")


def test_a_running_process_gets_the_cards_that_it_uses(machine, server):
    configure(machine, 0, processes=1)
    configure(machine, 1, pids=server.pid)
    script = f"mkdir nvml/2; echo {server.pid} > nvml/2/pids; sleep 0.1"
    report = run(machine, "--pid", server.pid, "--", "sh", "-c", script)
    assert (counted(report), sharing(report)) == (["gpu1"], [])
    assert any("began to use gpu2" in warning for warning in report["warnings"])
    assert report["timeline"][0]["watts_by_kind"]["gpu"] == pytest.approx(150, rel=0.3)


def test_one_that_is_on_no_card_has_those_that_it_was_given(machine, server):
    configure(machine, 0, processes=1)
    report = run(machine, "--pid", server.pid, "--duration=0.1")
    assert counted(report) == ([] if HAS_HOST_IDS else ["gpu0"])
    machine.environment["CUDA_VISIBLE_DEVICES"] = "2"
    with machine.start("sleep", "60") as late_loader:
        del machine.environment["CUDA_VISIBLE_DEVICES"]
        report = run(machine, "--pid", late_loader.pid, "--duration=0.1")
        late_loader.kill()
    assert counted(report) == ["gpu2"]
