"""Tables at a terminal: their width, digits and colour."""

import re

import pytest

from support.awkward_names import import_awkward_names
from support.imports import import_calls, import_tables
from support.terminals import TINT, Terminal, cells


def table(workspace, columns, *arguments):
    workspace.environment["COLUMNS"] = str(columns)
    return workspace.jouleflow(*arguments).stdout


def line_of(text, name):
    return next(line for line in text.splitlines() if line.startswith(name))


def test_a_report_fits_any_width_and_keeps_the_joules(workspace):
    path = import_awkward_names(workspace)
    for columns in (2, 7, 30, 45, 60, 80, 200):
        text = table(workspace, columns, "report", path)
        assert max(map(cells, text.splitlines())) <= columns
        assert text.replace("\n", "").isprintable()
        if columns >= 30:
            assert "45.0 J" in line_of(text, "矩阵乘法")


def test_wide_characters_take_two_cells(workspace):
    text = table(workspace, 80, "report", import_awkward_names(workspace))
    wide, narrow = line_of(text, "矩阵乘法"), line_of(text, "=1+1")
    assert cells(wide[: wide.index("45.0 J")]) == narrow.index("30.0 J")


def test_a_long_name_keeps_its_end_and_the_interval_stays(workspace):
    path = import_calls(workspace, "a.jf", [("矩" * 200 + ".forward", 1, 20)])
    text = table(workspace, 80, "report", path)
    assert re.search(r"^\.\.\.矩+\.forward .* J to .* J$", text, re.MULTILINE)
    assert max(map(cells, text.splitlines())) <= 80


def test_a_comparison_fits_and_keeps_its_verdict(workspace):
    for path, watts in (("a.jf", 20), ("b.jf", 60)):
        import_calls(workspace, path, [("package.module." * 4 + "step", 1, watts)] * 3)
    for columns in (50, 80):
        text = table(workspace, columns, "compare", "a.jf", "b.jf")
        assert max(map(cells, text.splitlines())) <= columns
        assert re.search(r"step .*\+80(\.0)?%", text)


def test_colour_is_for_terminals_and_yields_to_no_color(workspace):
    path = import_awkward_names(workspace)
    coloured = Terminal(workspace, "report", path, columns=64).finish()
    plain = table(workspace, 64, "report", path)
    assert TINT.search(coloured) and "\x1b[31m" not in coloured
    assert TINT.sub("", coloured) == plain
    workspace.environment["COLUMNS"] = ""
    for variables in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        assert Terminal(workspace, "report", path, columns=64, **variables).finish() == plain


def test_a_file_has_no_colour_and_no_limit(workspace):
    path = import_awkward_names(workspace)
    Terminal(workspace, "report", path, "-o", "table.txt", columns=30).finish()
    assert (workspace.folder / "table.txt").read_text() == table(workspace, "", "report", path)


def test_an_estimate_has_few_digits_and_stays_marked_when_narrow(workspace):
    job = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"
    workspace.environment["COLUMNS"] = "40"
    shown = workspace.succeed("run", "-o", "run.jf", "--", "sh", "-c", job).stderr
    assert "ESTIMATED" in shown and "est. J" in shown
    assert max(cells(line) for line in shown.splitlines() if "jouleflow:" not in line) <= 40
    row = next(row for row in workspace.report()["rows"] if row["name"] == "(program)")
    wide = line_of(table(workspace, "", "report", "run.jf"), "(program)")
    _, net, low, high = (
        (number.replace(".", "").strip("0"), float(number) * (1e-3 if prefix else 1))
        for number, prefix in re.findall(r"([\d.]+) (m?)J", wide)
    )
    assert len(net[0]) <= 2
    assert net[1] == pytest.approx(row["net_joules"], rel=0.34)
    assert low[1] <= row["net_joules_low"] and row["net_joules_high"] <= high[1]


def test_with_no_reading_no_mark_is_explained(workspace):
    samples = ["time_s,sensor,energy_j", "0,cpu0,5", "3,cpu0,5"]
    path = import_tables(workspace, "run.jf", samples, ["start_s,end_s,name", "1,2,a"])
    for name in "table", "markdown", "latex":
        text = workspace.succeed("report", path, f"--format={name}").stdout
        assert "1.00 s" in text and "unresolved" not in text.lower()
