"""Cases that other energy profilers have got wrong. Each stands for a kind of fault."""

import os
import re
import signal
import subprocess

import pytest

from jouleflow._library import NATIVE_FOLDER
from support.commands import JOULEFLOW, calls_of, rows_of
from support.live_counter import LiveCounter
from support.waiting_job import start_waiting_job


@pytest.mark.parametrize("seconds", [1, pytest.param(10, marks=pytest.mark.slow)])
@pytest.mark.paced
def test_four_processes_count_the_machines_energy_once(workspace, seconds):
    with LiveCounter(workspace.sysfs, idle_watts=100, range_joules=262143):
        _, report = workspace.measure(
            f"""
            import multiprocessing, time
            import jouleflow as jf
            def work():
                together.wait()
                with jf.span("work"):
                    time.sleep({seconds})
            forking = multiprocessing.get_context("fork")
            together = forking.Barrier(4)
            for _ in range(4):
                forking.Process(target=work).start()
            """,
            "--require-sensors",
        )
    work = rows_of(report)["work"]
    assert work["calls"] == 4 and work["seconds"] >= 4 * seconds
    assert report["joules"] == pytest.approx(100 * report["seconds"], rel=0.03)
    assert work["joules"] == pytest.approx(100 * seconds, abs=25)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_compute_while_the_parent_sleeps(workspace, method):
    _, report = workspace.measure(
        f"""
        import multiprocessing, time
        import numpy as np
        def work(count):
            values = np.linspace(0, 1, 1_000_000)
            for _ in range(count):
                np.sin(values)
        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            for count in (10, 20):
                context.Process(target=work, args=(count,)).start()
            while multiprocessing.active_children():
                time.sleep(0.05)
        """
    )
    assert calls_of(report) == {"numpy.linspace": 2, "numpy.sin": 30}
    assert rows_of(report)["numpy.sin"]["net_joules"] > 0


def test_no_region_of_200_reads_zero_at_constant_power(workspace, counter):
    _, report = workspace.measure(
        """
        import time
        import jouleflow as jf
        for number in range(200):
            with jf.span(f"region {number}"):
                time.sleep(0.001)
        """,
        "--require-sensors",
    )
    regions = [row for row in report["rows"] if row["name"].startswith("region")]
    assert len(regions) == 200 and all(row["joules"] > 0 for row in regions)
    seconds, joules = (sum(row[key] for row in regions) for key in ("seconds", "joules"))
    assert joules == pytest.approx(counter.idle_watts * seconds, rel=0.15)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_job_that_dies_is_reported_up_to_then(workspace, number):
    workspace.write(
        "script.py",
        f"""
        import os, time
        import jouleflow as jf
        with jf.span("fatal"):
            time.sleep(0.2)
            os.kill(os.getpid(), {number:d})
        """,
    )
    for _ in range(2):
        assert workspace.jouleflow("run", "-o", "run.jf", "script.py").returncode == -number
    for recording in ("run.jf", "run~1.jf"):
        assert rows_of(workspace.report(recording))["fatal"]["seconds"] >= 0.2


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_reaches_the_job_once(workspace, send):
    with start_waiting_job(workspace) as job:
        send(job.pid, signal.SIGTERM)
        assert job.stdout.readline() == "terminated\n"
        send(job.pid, signal.SIGINT)
        assert (job.stdout.read(), job.wait()) == ("interrupted\n", 0)
    assert calls_of(workspace.report()) == {"wait": 1}


def test_the_same_name_twelve_times_counts_twelve_times(workspace, counter):
    workspace.write(
        "model.py", "from support.live_counter import draw\ndef fit(): return draw(60, 0.1)"
    )
    lines = ["import model", "joules = 0", *["joules += model.fit()"] * 12, "print(joules)"]
    result, report = workspace.measure("\n".join(lines), "--library=model")
    assert calls_of(report) == {"model.fit": 12}
    net_joules = rows_of(report)["model.fit"]["net_joules"]
    assert net_joules == pytest.approx(float(result.stdout), rel=0.1)
    by_site = workspace.report("run.jf", "--by=site")["rows"]
    assert [row["calls"] for row in by_site if row["name"] == "model.fit"] == [1] * 12


def test_an_argument_with_a_side_effect_is_evaluated_once(workspace):
    workspace.write("library.py", "class Model:\n    def fit(self, x, y=0): print(x, y)")
    result, report = workspace.measure(
        """
        import library
        batches, models = iter(range(6)), [library.Model()]
        models[0].fit(next(batches))
        models.pop().fit(*[next(batches)], y=next(batches))
        print(list(batches))
        """,
        "--library=library",
    )
    assert result.stdout == "0 0\n1 2\n[3, 4, 5]\n"
    assert calls_of(report)["library.Model.fit"] == 2


def without_network():
    for command in (["unshare", "-n"], ["unshare", "-rn"]):
        probe = subprocess.run(" ".join([*command, "true"]), shell=True, capture_output=True)
        if probe.returncode == 0:
            return command
    return pytest.skip(f"no network namespace can be made: {probe.stderr.decode().strip()}")


def test_no_network_means_no_delay_and_no_carbon_figure(workspace):
    """It cannot wait for a network, since nothing in it connects, and the library looks up no name.

    The command looks up only the host that `watch --prometheus HOST:PORT` is told to listen at.
    """
    workspace.write("script.py", "import sys\nprint({'socket', 'ssl'} & sys.modules.keys())")
    result = workspace.execute(*without_network(), JOULEFLOW, "run", "-o", "run.jf", "script.py")
    assert (result.returncode, result.stdout) == (0, "set()\n")
    report = workspace.report()
    assert report["joules"] > 0
    assert not re.search("carbon|co2|emission|network", result.stderr + str(report), re.IGNORECASE)
    for binary in NATIVE_FOLDER.glob("[bl]i[nb]/*"):
        if binary.is_file():
            found = re.findall(rb"\0(getaddrinfo|gethostbyname|connect)(?=\0)", binary.read_bytes())
            assert set(found) <= ({b"getaddrinfo"} if binary.name == "jouleflow" else set())
