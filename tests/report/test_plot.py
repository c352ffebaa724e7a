"""`jouleflow plot`, and `Report.plot`."""

import sys
import warnings
from xml.etree import ElementTree

import numpy
import pytest

import jouleflow as jf
from jouleflow._plot import plot
from support.awkward_names import NAMES, import_awkward_names
from support.commands import assert_refused
from support.imports import import_calls


def labels_of(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def texts_of(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def test_the_bars_and_the_line_are_the_reports_figures(workspace):
    path = import_calls(workspace, "run.jf", [("_load", 1, 10), ("fit", 1, 40)])
    report = jf.open(workspace.folder / path).report()
    rows, power, calls = report.plot(rows=2).get_axes()
    assert labels_of(rows) == ["fit", "_load"] and rows.get_xlabel() == "Measured net energy (J)"
    assert [bar.get_width() for bar in rows.patches] == pytest.approx([40, 10], rel=0.01)
    ends = rows.collections[0].get_segments()[0][:, 0]
    assert ends == pytest.approx([report.rows[0].net_joules_low, report.rows[0].net_joules_high])
    watts = numpy.interp([0.5, 1.5, 2.5], *power.lines[0].get_data())
    assert watts == pytest.approx([30, 40, 70], rel=0.01)
    assert {text.get_text() for text in calls.get_legend().get_texts()} == {"_load", "fit"}


@pytest.mark.slow
def test_a_comparison_shows_each_change(workspace):
    base = workspace.folder / import_calls(workspace, "base.jf", [("fit", 1, 10)])
    new = workspace.folder / import_calls(workspace, "new.jf", [("fit", 1, 50)])
    (axes,) = jf.open(base, new).report().plot(chart="comparison").get_axes()
    assert labels_of(axes) == ["(whole job)", "fit"]
    assert [line.get_xdata()[0] for line in axes.lines[-2:]] == pytest.approx([40, 100], rel=0.01)


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"needs matplotlib.*pip install matplotlib"):
        plot({}, None, [], None, None)


@pytest.mark.slow
def test_names_stay_text_with_no_warnings(workspace):
    # The user's list of fonts may be older than the CJK font. Making a list may print a notice.
    workspace.environment["MPLCONFIGDIR"] = str(workspace.folder / "matplotlib")
    workspace.execute(sys.executable, "-c", "import matplotlib.font_manager")
    path = import_awkward_names(workspace)
    for output in "names.svg", "names.pdf":
        assert workspace.succeed("plot", path, "--width=8", "-o", output).stderr == ""
    spelled = [name.replace("\x1b", "<U+001B>").replace("\x07", "<U+0007>") for name in NAMES]
    assert set(spelled) <= set(texts_of(workspace.folder / "names.svg"))
    text = workspace.execute("pdftotext", "names.pdf", "-").stdout
    assert all(name in text for name in ("50%_\\x", "$h$", "矩阵乘法", "<!--<script>"))
    assert "Type 3" not in workspace.execute("pdffonts", "names.pdf").stdout


@pytest.mark.slow
def test_a_character_that_no_font_has_is_spelled_out(workspace):
    path = import_calls(workspace, "run.jf", [("a\U00016a70", 1, 10), ("x" * 900, 1, 5)])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure = jf.open(workspace.folder / path).report().plot(workspace.folder / "a.pdf", "rows")
    assert labels_of(figure.get_axes()[0])[:2] == ["a<U+16A70>", "…" + "x" * 38]


@pytest.mark.slow
def test_a_sweep_and_its_variants_are_marked_as_estimates(workspace):
    workspace.succeed(
        "sweep", "--param=n=1,10,1000", "--repeat=2", "-o", "run.jf", "--", "echo", "{n}"
    )
    report = jf.open(workspace.folder / "run.jf").report()
    sweep, variants = report.plot(chart=["sweep", "variants"]).get_axes()
    values, joules = sweep.lines[0].get_data()
    assert list(values) == [1, 10, 1000] and sweep.get_xscale() == "log"
    assert list(joules) == pytest.approx([point.joules for point in report.points], rel=1e-5)
    assert labels_of(variants) == ["n=1", "n=10", "n=1000"]
    assert sweep.get_ylabel() == variants.get_xlabel() == "Estimated energy (J)"
    assert "estimate" in workspace.succeed("plot", "run.jf", "-o", "all.svg").stderr
    assert not any(
        "easured" in text or "$" in text for text in texts_of(workspace.folder / "all.svg")
    )


@pytest.mark.slow
def test_bad_requests_are_refused_and_leave_the_file(workspace):
    import_calls(workspace, "run.jf", [("fit", 1, 10)])
    kept = workspace.write("kept.svg", "kept")
    for arguments, cause in (
        ([], "-o FILE"),
        (["-o", "run.jf"], "overwrite the recording"),
        (["-o", "a.doc"], ".svg, .pdf or .png"),
        (["-o", "no/a.svg"], "no/a.svg"),
        (["-o", "kept.svg", "--chart=pie"], "the charts are rows, "),
        (["-o", "kept.svg", "--chart=roofline"], "needs the run of a model"),
        (["-o", "kept.svg", "--run=2"], "no run 2"),
        (["-o", "kept.svg", "--width=0"], "--width"),
    ):
        assert_refused(workspace.jouleflow("plot", "run.jf", *arguments), 2, cause)
    assert kept.read_text() == "kept"
