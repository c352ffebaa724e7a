"""`--format latex`, and what pdflatex makes of it."""

import string

import pytest

from support.awkward_names import import_awkward_names
from support.imports import import_calls

PREAMBLES = ["", r"\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs,array,hyperref}"]


def latex(workspace, *arguments):
    return workspace.succeed("report", *arguments, "--format=latex").stdout


def test_the_caption_says_measured_or_estimated(workspace):
    text = latex(workspace, import_calls(workspace, "run.jf", [("fit_all", 1, 40)]))
    assert r"\caption{Energy of samples.csv, measured: 130 J in 3.00 s." in text
    assert r"\texttt{fit{\char95}all} & 1 & 1.00 s & 70.0 J & " in text
    workspace.measure("sum(range(2_000_000))")
    text = latex(workspace, "run.jf")
    assert r"\caption{Energy of script.py, estimated: " in text and "measured" not in text
    assert " & ? & " in text and "means unresolved" in text


def typeset(workspace, tables, preamble=""):
    """The text of the PDF, without its spaces."""
    (workspace.folder / "tables.tex").write_text(tables)
    body = r"\begin{document}\listoftables\input{tables}\end{document}"
    workspace.write("paper.tex", r"\documentclass{article}" + preamble + body)
    for _ in "the captions are written", "and read again":
        result = workspace.execute("pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex")
        assert result.returncode == 0, result.stdout
    log = (workspace.folder / "paper.log").read_text(errors="replace")
    assert "Overfull" not in log and "Missing character" not in log
    return "".join(workspace.execute("pdftotext", "-raw", "paper.pdf", "-").stdout.split())


@pytest.mark.slow
@pytest.mark.parametrize("preamble", PREAMBLES)
def test_names_stay_text(workspace, preamble):
    signs = string.punctuation.translate(str.maketrans("", "", "\"',/`"))
    calls = [(name, 0.1, 10) for name in (signs, "a--b<<c", "naïve", "ðЖ😀", "x" * 900 + "end")]
    tables = latex(workspace, import_awkward_names(workspace))
    tables += latex(workspace, import_calls(workspace, "run.jf", calls), "--by=tree")
    text = typeset(workspace, tables, preamble)
    for name in (
        "</script><script>window.injected=1</script>",
        "<!--<script>",
        "=1+1",
        "50%_\\x",
        "<U+001B>[31mred<U+001B>]0;title<U+0007>",
        "<U+77E9><U+9635><U+4E58><U+6CD5>",
        '*d*[e](f)"g",$h$&{i}#j~^',
        signs,
        "a--b<<c",
        "<U+00F0><U+0416><U+1F600>",
        "..." + "x" * 117 + "end",
    ):
        assert name in text
    assert "<U+00EF>" not in text


@pytest.mark.slow
def test_variants_and_a_comparison_compile(workspace):
    workspace.write(
        "50%_#模.py", "import jouleflow as jf; jf.metric('$loss_1', 2); jf.count('a&b', 4)"
    )
    for label in "[a_1]", "*{b":
        workspace.succeed("run", f"--label={label}", "-o", f"{label}.jf", "50%_#模.py")
    tables = latex(workspace, "[a_1].jf", "*{b.jf", "--per=a&b")
    tables += workspace.jouleflow("compare", "[a_1].jf", "*{b.jf", "--format=latex").stdout
    text = typeset(workspace, tables)
    assert "Energyof50%_#<U+6A21>.py,estimated,byvariant" in text
    assert "[a_1]" in text and "*{b" in text and "(wholejob)" in text and "inconclusive" in text
