"""`--format markdown`, for reports and comparisons."""

import json

import pytest

import jouleflow as jf
from support.awkward_names import NAMES, import_awkward_names
from support.imports import import_calls
from support.power_scripts import Step, import_steps

PROVOKING = ("@octocat", "#1", "www.example.com", ":smile:", "a\\|b", "`x", "_y_", "1.", "<b>")


def markdown(workspace, *arguments):
    return workspace.succeed("report", *arguments, "--format=markdown").stdout


def test_a_report_has_its_headline_rows_and_footprint(workspace):
    calls = [(f"call{n}", 0.1, 100 - n) for n in range(20)]
    text = markdown(workspace, import_calls(workspace, "run.jf", calls), "--carbon-intensity=360")
    assert text.startswith("### Energy: measured\n\n`samples.csv`: 301 J measured in 4.00 s")
    assert "\n| `call0` | 1 | 100 ms | 13.0 J | 4.3% | 10.0 J |" in text
    assert "`call14`" in text and "`call15`" not in text and "| `(7 more rows)` | 5 |" in text
    assert "\nFootprint: 83.6 mWh, 30.1 mg CO2e\n" in text
    assert "`(20 more rows)`" in markdown(workspace, "run.jf", "--rows=2")


def test_a_finding_has_its_evidence(workspace):
    wait = Step("data", 1, 50, "(phase)", {"gpu_busy": 0})
    work = Step("step", 1, 250, "(phase)", {"gpu_busy": 1})
    quiet = Step(None, 1, 50, "", {"gpu_busy": 0})
    text = markdown(workspace, import_steps(workspace, [quiet, *[wait, work] * 4, quiet]))
    title, evidence = text.split("\nFinding: ")[1].split("\n\n- ")
    assert title.endswith("200 J at stake") and "4.00 s of 10.00 s" in evidence


def test_an_estimate_and_its_unresolved_rows_are_marked(workspace):
    workspace.measure("sum(range(2_000_000))")
    text = markdown(workspace, "run.jf")
    assert text.startswith("### Energy: estimated\n") and "measured" not in text
    assert "| est. J |" in text and "| ? |" in text and "\n? Unresolved" in text
    assert "\nWarning: No CPU sensor" in text and " `jouleflow sensors` says" in text


def test_a_comparison_leads_with_its_result(workspace):
    for side, watts in ("base", 10), ("new", 50):
        for n in range(3):
            import_calls(workspace, f"{side}{n}.jf", [("fit", 1, watts + n / 10)])
    base, new = ([workspace.folder / f"{side}{n}.jf" for n in range(3)] for side in ("base", "new"))
    result = workspace.jouleflow("compare", *base, "--to", *new, "--format=markdown")
    assert result.returncode == 1
    assert result.stdout.startswith("### Energy: regression\n\nRegression: a clear rise")
    (line,) = (line for line in result.stdout.splitlines() if line.startswith("| `fit` |"))
    assert "| 40.1 J | 80.1 J | +99." in line and line.endswith("| **higher: REGRESSION** |")
    assert jf.compare(base, new).format("markdown") == result.stdout


@pytest.mark.slow
def test_commands_that_take_turns_give_only_markdown(workspace):
    result = workspace.jouleflow(
        "compare", "--run", "echo a", "echo b", "--repeat=1", "--format=markdown"
    )
    assert result.returncode == 2
    assert result.stdout.startswith("### Energy: inconclusive\n")
    assert "\nESTIMATED from paired CPU time" in result.stdout


def nodes_of(value):
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            yield from nodes_of(child)


def read_by_pandoc(workspace, text):
    """The code spans, once it is clear that the rest holds nothing but plain words."""
    result = workspace.execute("pandoc", "--from=gfm", "--to=json", stdin=text)
    nodes = list(nodes_of(json.loads(result.stdout)["blocks"]))
    kinds = {node["t"] for node in nodes}
    assert "Table" in kinds
    assert not kinds & {"Link", "Image", "RawInline", "RawBlock", "Emph", "Span", "OrderedList"}
    assert not any(set(node["c"]) & set("@#$<>\x1b") for node in nodes if node["t"] == "Str")
    return [node["c"][1] for node in nodes if node["t"] == "Code"]


@pytest.mark.slow
def test_names_stay_text(workspace):
    code = read_by_pandoc(workspace, markdown(workspace, import_awkward_names(workspace)))
    spelled = [name.replace("\x1b", "<U+001B>").replace("\x07", "<U+0007>") for name in NAMES]
    assert code[1:8] == spelled[::-1]

    calls = [(name, 0.1, 10) for name in (*PROVOKING, "x" * 900 + "end")]
    import_calls(workspace, "run.jf", calls)
    code = read_by_pandoc(workspace, markdown(workspace, "run.jf"))
    assert {name.replace("\\|", "\\<U+007C>") for name in PROVOKING} <= set(code)
    assert "..." + "x" * 117 + "end" in code


@pytest.mark.slow
def test_names_stay_text_in_sentences(workspace):
    words = " ".join(PROVOKING[::-1][1:] + NAMES)
    import_calls(workspace, "run.jf", [("fit", 1, 10)])
    code = read_by_pandoc(
        workspace, markdown(workspace, "run.jf", f"--per={words.replace('=', '')}=5")
    )
    assert {"@octocat", "#1", "www.example.com", "矩阵乘法", "<!--<script>"} <= set(code)
