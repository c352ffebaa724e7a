"""Long work says so on a terminal, and nowhere else."""

import os

import pytest

from support.terminals import Terminal


def test_a_series_counts_its_runs_on_a_terminal_only(workspace):
    workspace.environment["JOULEFLOW_PROGRESS"] = ""
    series = ("run", "--repeat=2", "--warmup=1", "--", "true")
    shown = Terminal(workspace, *series, stream="stderr").finish()
    logged = workspace.succeed(*series).stderr
    for step in ("warm-up 1 of 1", "run 2 of 2"):
        assert step in shown and step not in logged


@pytest.mark.slow
def test_settling_is_silent_in_a_log(workspace):
    workspace.environment["JOULEFLOW_PROGRESS"] = ""
    assert " of 1 s" not in workspace.succeed("run", "--settle=1", "--", "true").stderr


def test_a_long_import_shows_its_time_and_clears_the_line(workspace):
    samples = "矩阵\x1b[31m" * 9
    os.mkfifo(workspace.folder / samples)
    workspace.write("spans.csv", "start_s,end_s,name\n1,2,a\n")
    arguments = ("import", "csv", "--samples", samples, "--spans=spans.csv", "-o", "a.jf")
    terminal = Terminal(workspace, *arguments, stream="stderr", columns=40)
    terminal.wait_for(" s, importing 矩阵")
    (workspace.folder / samples).write_text("time_s,sensor,power_w\n0,cpu0,5\n3,cpu0,5\n")
    *drawn, rest = terminal.finish().split("\r\x1b[K")
    assert all(line.isprintable() and len(line.encode()) < 40 for line in drawn)
    assert "importing" not in rest and terminal.process.returncode == 0
