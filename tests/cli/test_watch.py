"""`jouleflow watch`, in a terminal, in a log and through Prometheus."""

import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest

from support.awkward_names import NAMES
from support.commands import JOULEFLOW, assert_refused, wait_until
from support.terminals import Terminal, cells

ENTER, LEAVE = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
FAST = ("--interval", "200ms")

DRAWING_JOB = """
    import os
    import jouleflow as jf
    from support.live_counter import draw
    while not os.path.exists("stop"):
        with jf.span("heavy"):
            draw(40, 0.15)
        with jf.span("light"):
            draw(10, 0.05)
"""

AWKWARD_JOB = f"""
    import os, time
    import jouleflow as jf
    with jf.Meter("run.jf"):
        while not os.path.exists("stop"):
            for name in [*{NAMES!r}, "é" * 400, "x" + "é" * 400]:
                with jf.span(name):
                    time.sleep(0.01)
"""


@contextmanager
def running(workspace, source, *command):
    workspace.write("script.py", source)
    with workspace.start(*command, "script.py") as job:
        try:
            wait_until((workspace.folder / "run.jf").exists)
            yield job
        finally:
            (workspace.folder / "stop").touch()
            job.communicate()
    assert job.returncode == 0


@contextmanager
def serving(workspace):
    """Gives the address of the metrics."""
    with workspace.start(JOULEFLOW, "watch", ".", *FAST, "--prometheus=0", "--quiet") as watch:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/metrics", watch.stderr.readline())[0]
        finally:
            watch.terminate()
        assert watch.stdout.read() == ""


def fetch(url, **options):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, **options), timeout=30) as response:
        return response.read().decode()


def scrape(url):
    lines = (line for line in fetch(url).splitlines() if not line.startswith("#"))
    pairs = [line.removeprefix("jouleflow_").rsplit(" ", 1) for line in lines]
    assert len(dict(pairs)) == len(pairs)
    return {series: float(value) for series, value in pairs}


def lines_of(text):
    """The subject, watts, basis and name of each."""
    pattern = r"\d{4}-\d\d-\d\dT[\d:]{8}Z (\w+) +(\S+) W (\S+) (.*)"
    return [re.fullmatch(pattern, line).groups() for line in text.splitlines()]


def test_with_no_sensor_a_log_gets_marked_estimates(workspace):
    lines = lines_of(workspace.succeed("watch", ".", *FAST, "--count=2").stdout)
    assert [(subject, basis, name) for subject, _, basis, name in lines] == [
        ("sensor", "estimated", "cpu")
    ] * 2
    assert all(float(watts) > 0 for _, watts, _, _ in lines)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_restores_the_terminal(workspace, stop):
    terminal = Terminal(workspace, "watch", ".", *FAST)
    terminal.wait_for("ESTIMATED")
    terminal.process.send_signal(stop)
    shown = terminal.finish()
    assert shown.startswith(ENTER) and shown.endswith(LEAVE)
    assert terminal.process.returncode == -stop


def test_ctrl_z_gives_the_screen_back_until_it_goes_on(workspace):
    terminal = Terminal(workspace, "watch", ".", *FAST)
    terminal.wait_for("ESTIMATED")
    terminal.process.send_signal(signal.SIGTSTP)
    terminal.wait_for(LEAVE)
    wait_until(
        lambda: terminal.process.send_signal(signal.SIGCONT) or terminal.has_shown(LEAVE + ENTER)
    )
    terminal.process.terminate()
    assert terminal.finish().endswith(LEAVE)


def test_bad_input_is_refused(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in (
            (["missing.jf"], "cannot watch missing.jf"),
            (["a.jf", "b.jf"], "one recording"),
            ([".", "--interval=1ms"], "0.2 s or more"),
            ([".", "--count=0"], "--count"),
            ([".", "--quiet"], "--prometheus"),
            ([".", "--prometheus=65536"], "HOST:PORT"),
            ([".", "--prometheus=:0"], "HOST:PORT"),
            ([".", f"--prometheus=127.0.0.1:{taken.getsockname()[1]}"], "already in use"),
        ):
            assert_refused(workspace.jouleflow("watch", *arguments), 2, cause)


def test_only_metrics_are_served(workspace):
    with serving(workspace) as url:
        wait_until(lambda: "estimated_cpu_watts" in scrape(url))
        assert set(scrape(url)) == {"estimated_cpu_watts", "estimated_cpu_joules_total"}
        for code, address, method in ((404, url + "x", "GET"), (405, url, "POST")):
            with pytest.raises(urllib.error.HTTPError, match=str(code)):
                fetch(address, method=method)


def test_a_sensor_that_stops_has_no_watts_and_keeps_its_joules(workspace, counter):
    labels = '{sensor="cpu0",kind="cpu",source="rapl",in_total="true"}'
    with serving(workspace) as url:
        wait_until(lambda: scrape(url).get("sensor_joules_total" + labels, 0) > 10)
        before = scrape(url)
        assert before["sensor_watts" + labels] == pytest.approx(30, rel=0.25)
        assert not any("estimated" in series for series in before)
        counter.__exit__()
        (workspace.sysfs / "class/powercap/intel-rapl:0/energy_uj").write_text("broken\n")
        wait_until(lambda: scrape(url)["sensor_up" + labels] == 0)
        after = scrape(url)
        assert "sensor_watts" + labels not in after
        assert after["sensor_joules_total" + labels] >= before["sensor_joules_total" + labels]


@pytest.mark.slow
def test_the_calls_of_a_job_get_their_watts(workspace, counter):
    with running(workspace, DRAWING_JOB, JOULEFLOW, "run", "-o", "run.jf"):
        shown = workspace.succeed("watch", "run.jf", "--duration=5", "--interval=5").stdout
    figures = {name: (float(watts), basis) for _, watts, basis, name in lines_of(shown)}
    assert list(figures)[:4] == ["cpu0", "run.jf", "run.jf: heavy", "run.jf: light"]
    assert figures["run.jf"] == (pytest.approx(62.5, rel=0.1), "measured")
    assert figures["run.jf: heavy"] == (pytest.approx(0.75 * 70, rel=0.1), "measured")
    assert figures["run.jf: light"][0] == pytest.approx(0.25 * 40, rel=0.2)
    assert workspace.report()["rows"][0]["name"] == "heavy"


@pytest.mark.slow
def test_a_job_whose_sensor_has_stopped_is_not_shown_as_drawing_nothing(workspace, counter):
    with running(workspace, DRAWING_JOB, JOULEFLOW, "run", "-o", "run.jf"):
        wait_until(lambda: "heavy" in workspace.succeed("watch", "run.jf", "--count=1").stdout)
        counter.__exit__()
        (workspace.sysfs / "class/powercap/intel-rapl:0/energy_uj").write_text("broken\n")
        time.sleep(4)  # The recorder stops following, and then starts afresh.
        shown = workspace.succeed("watch", "run.jf", "--duration=3", "--interval=3").stdout
    figures = {name: (watts, basis) for _, watts, basis, name in lines_of(shown)}
    assert figures["cpu0"] == ("-", "unread")
    assert figures["run.jf"][1] != "measured"


@pytest.mark.slow
def test_the_counter_of_a_job_goes_on_across_repeats(workspace):
    series, seen = 'estimated_job_joules_total{recording="run.jf"}', []
    repeats = ("run", "-o", "run.jf", "--repeat=3", "--", "sleep", "1")
    with serving(workspace) as url, workspace.start(JOULEFLOW, *repeats) as job:
        while job.poll() is None:
            seen.append(scrape(url).get(series, 0))
            time.sleep(0.05)
        wait_until(lambda: scrape(url)['job_running{recording="run.jf"}'] == 0)
    assert seen == sorted(seen)
    assert 2 < seen[-1] / workspace.report()["joules"] <= 3.1


@pytest.mark.slow
def test_names_stay_text_and_promtool_accepts_them(workspace):
    with running(workspace, AWKWARD_JOB, sys.executable), serving(workspace) as url:
        # The first figures may cover less than one turn of the job's loop.
        wait_until(lambda: all(name in fetch(url) for name in ("=1+1", "50%", "mred", "矩阵乘法")))
        text, series = fetch(url), scrape(url)
        shown = Terminal(workspace, "watch", "run.jf", *FAST, "--count=1", columns=60).finish()
    assert 'estimated_call_watts{recording="run.jf",call="50%_\\\\x"}' in series
    assert not any(name.startswith(("call_watts", "job_watts", "job_joules")) for name in series)
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    kept = shown.split(LEAVE)[1]
    assert "矩阵乘法" in kept and "?[31mred?]0;title?" in kept and "est. power" in kept
    assert max(map(cells, kept.splitlines())) <= 60


@pytest.mark.slow
def test_jobs_are_found_with_no_argument_and_a_killed_one_goes(workspace):
    """In a namespace of its own, so that it meets no other job of this user."""
    apart = ("unshare", "--map-root-user", "--ipc")
    if not shutil.which("unshare") or workspace.execute(*apart, "true").returncode:
        pytest.skip("this user cannot make a namespace")
    script = """
        mkdir a b
        job='until [ -e stop ]; do sleep 0.1; done'
        "$0" run -o a/run.jf -- sh -c "$job" & first=$!
        "$0" run -o b/run.jf -- sh -c "$job" &
        for try in $(seq 100); do
            "$0" watch --interval 0.2 --count 1 > both
            [ "$(grep -c ' job ' both)" = 2 ] && break
        done
        kill -9 $first; wait $first
        "$0" watch --interval 0.2 --count 1 > one
        touch stop; wait
    """
    workspace.execute(*apart, "sh", "-c", script, JOULEFLOW)
    for file, titles in (("both", ["run.jf", "run.jf (2)"]), ("one", ["run.jf"])):
        lines = lines_of((workspace.folder / file).read_text())
        assert [name for subject, _, _, name in lines if subject == "job"] == titles
