"""A job reads its own joules while it runs. Each script checks what it reads."""

import sys
import textwrap

PRELUDE = """
import subprocess, sys, time
import jouleflow as jf
from support import series
from support.commands import wait_until
from support.live_counter import draw

def call(name, type, work, *arguments):
    span = series.begin(series.label(name, type))
    result = work(*arguments)
    series.end(span)
    return result
"""


def write(workspace, source):
    return workspace.write("script.py", PRELUDE + textwrap.dedent(source))


def succeed(workspace, source):
    result = workspace.execute(sys.executable, write(workspace, source))
    assert result.returncode == 0, result.stderr


def test_every_process_of_a_run_reads_the_joules_of_each_label(workspace, counter):
    script = """
        assert series.follow() == 0 and series.get("op", "Conv") is None
        truth = {"Conv": 0, "Relu": 0}
        for _ in range(4):
            truth["Conv"] += call("op", "Conv", draw, 90, 0.2) / 4
            truth["Relu"] += call("op", "Relu", draw, 20, 0.1) / 4
        wait_until(series.follow)
        edition, asked_ns = series.follow(), time.monotonic_ns()
        series.refresh()
        assert series.follow() != edition
        for type, joules in truth.items():
            recent = series.get("op", type)
            assert abs(recent.net_joules - joules) < 0.1 * truth["Conv"], recent.net_joules
            assert recent.calls == 4 and recent.until_ns >= asked_ns and not recent.estimated
        assert series.get("op", "Conv").resolved and series.get("op") is None
        reader = "from support import series; assert series.get('op', 'Conv').calls == 4"
        subprocess.run([sys.executable, "-c", reader], check=True)
    """
    workspace.succeed("run", write(workspace, script))


def test_the_last_analysis_outlasts_its_meter_and_agrees_with_the_report(workspace):
    succeed(
        workspace,
        """
        def spin():
            until = time.process_time() + 0.05
            while time.process_time() < until:
                pass

        with jf.Meter() as meter:
            series.follow()
            with jf.Meter():
                call("spin", "", spin)
            assert series.get("spin").calls == 1
            call("spin", "", spin)
        recent = series.get("spin")
        (row,) = (row for row in meter.report().rows if row.name == "spin")
        assert recent.calls == 2 and recent.estimated and recent.net_joules > 0
        assert abs(recent.joules - row.joules / 2) < 1e-6 * row.joules
        series.refresh()
        assert series.follow() == recent.until_ns

        with jf.Meter():
            call("spin", "", spin)
        assert series.get("spin") is None and series.follow() == 0
        """,
    )
