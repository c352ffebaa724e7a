"""Categories, labels, metrics and the CSV of runs, as a user meets them."""

import csv
import io
import os
import sys

import pandas
import pytest

import jouleflow as jf
from support.commands import JOULEFLOW, assert_refused
from support.imports import import_calls


def record(workspace, path, label, source="pass", *options):
    workspace.write(f"{path}.py", "import jouleflow as jf\n" + source)
    return workspace.succeed("run", "-o", path, "--label", label, *options, f"{path}.py")


def runs_csv(workspace, *arguments):
    return workspace.succeed("report", *arguments, "--format=runs").stdout


def test_a_sweep_of_categories_keeps_their_order_and_their_spelling(workspace):
    grid = ["--param=model=small,large", "--param=n=1e-3,007,0x10", "--label={model}-net"]
    table = workspace.succeed("sweep", *grid, "-o", "run.jf", "--", "true", "{model}{n}").stderr
    variants = workspace.report()["variants"]
    assert [(variant["label"], variant["parameters"]) for variant in variants] == [
        (f"{model}-net", {"model": model, "n": n})
        for model in ("small", "large")
        for n in (0.001, "007", "0x10")
    ]
    assert variants[5]["change"] == pytest.approx(variants[5]["joules"] / variants[0]["joules"] - 1)
    assert table.index("small-net model=small n=1e-3") < table.index("large-net model=large")
    assert workspace.report()["growth"] == []
    recording = jf.open(workspace.folder / "run.jf")
    assert recording.report(where={"n": 0.001, "label": "large-net"}).runs == 1
    assert recording.report(where={"model": "small"}).label == "small-net"
    refused = workspace.jouleflow("report", "run.jf", "--where=n=7", "--where=model=small")
    assert_refused(refused, 2, "no run has n=7 and model=small")


def test_where_prefers_the_spelling_that_was_given(workspace):
    workspace.succeed("sweep", "--param=python=3.1,3.10", "-o", "run.jf", "--", "true", "{python}")
    assert len(workspace.report()["points"]) == 2
    assert workspace.report("run.jf", "--where=python=3.10")["runs"] == 1


def test_a_sweep_of_categories_resumes_but_not_under_another_label(workspace):
    values = "a=b,模型," + os.fsdecode(b"\xff")
    command = ["--resume", f"--param=kind={values}", "-o", "run.jf", "--"]
    command += ["sh", "-c", 'echo >> starts; [ "$0" != a=b ] || [ -e mended ]', "{kind}"]

    def sweep(label):
        with workspace.start(JOULEFLOW, "sweep", "--label", label, *command, errors="replace") as p:
            return p.communicate()[1]

    assert "exit status 1" in sweep("x")
    workspace.write("mended", "")
    assert "cannot resume" in sweep("y")
    assert "has 2 of 3 runs" in sweep("x")
    assert (workspace.folder / "starts").read_text().count("\n") == 4
    kinds = [variant["parameters"]["kind"] for variant in workspace.report()["variants"]]
    assert kinds == ["a=b", "模型", "?"]


def test_labelled_recordings_are_set_side_by_side(workspace):
    score = "jf.metric('score', {}, better='lower'); jf.count('items', {})".format
    record(workspace, "a.jf", "base", score(2, 1), "--repeat=2")
    record(workspace, "b.jf", "lean", score(1, 1000))
    report = workspace.report("a.jf", "b.jf", "--per=items")
    base, lean = report["variants"]
    assert (base["label"], base["runs"], lean["label"]) == ("base", 2, "lean")
    assert lean["estimated"]
    assert lean["joules_low"] < lean["joules"] / 2 < lean["joules"] * 2 < lean["joules_high"]
    assert lean["per"]["joules"] == pytest.approx(lean["joules"] / 1000)
    assert lean["change"] == pytest.approx(lean["joules"] / 1000 / base["joules"] - 1)
    expected = {"mean": 2, "deviation": 0, "runs": 2, "better": "lower", "unbeaten": False}
    assert base["metrics"] == {"score": expected}
    assert lean["metrics"]["score"]["unbeaten"]
    assert not any("different jobs" in warning for warning in report["warnings"])
    table = workspace.succeed("report", "a.jf", "b.jf", "--per=items").stdout
    for part in ("means of 3 runs of 2 variants", "(lower score is better)", "per unit: items"):
        assert part in table
    assert workspace.report("a.jf", "b.jf", "--where=label=lean")["joules"] == lean["joules"]
    recording = jf.open(workspace.folder / "a.jf", workspace.folder / "b.jf")
    assert [variant.metrics["score"].mean for variant in recording.report().variants] == [2, 1]
    frame = pandas.read_csv(io.StringIO(recording.runs_csv(per="items")))
    assert list(frame.joules_per_unit) == pytest.approx(list(frame.joules / frame["count.items"]))
    import_calls(workspace, "c.jf", [("dot", 1, 70)])
    assert workspace.report("a.jf", "c.jf")["variants"][1]["change"] is None
    assert_refused(workspace.jouleflow("compare", "a.jf", "b.jf", "--to", "c.jf"), 2, "label")


def test_a_label_is_one_line(workspace):
    assert_refused(workspace.jouleflow("run", "--label=a\nb", "--", "true"), 125, "one line")
    assert not list(workspace.folder.glob("*.jf"))


def test_the_last_value_of_a_metric_counts_whatever_its_type(workspace):
    source = """
        import warnings, numpy, torch, jouleflow as jf
        warnings.simplefilter("error")
        jf.metric("before", 1)
        with jf.Meter("run.jf", label="mine"):
            for step in range(1000):
                jf.metric("step", step)
            jf.metric("half", numpy.float16(0.5))
            jf.metric("array", numpy.array([3]))
            jf.metric("tensor", torch.tensor(2.0, requires_grad=True) * 2)
            jf.metric("loss", 0.1)
            jf.metric("loss", float("nan"))
            jf.metric("many", numpy.ones(2))
    """
    result = workspace.execute(sys.executable, workspace.write("job.py", source))
    assert result.returncode == 0, result.stderr
    report = jf.open(workspace.folder / "run.jf").report()
    means = {name: metric.mean for name, metric in report.metrics.items()}
    assert means == {"step": 999, "half": 0.5, "array": 3, "tensor": 4, "loss": None}
    assert report.label == "mine"
    assert "not finite" in str(report)
    assert any("many is left out" in warning for warning in report.warnings)


def test_an_unmeasured_metric_does_not_touch_its_value():
    class OnGpu:
        reads = 0

        def item(self):
            self.reads += 1

    jf.metric("accuracy", value := OnGpu())
    assert value.reads == 0
    with pytest.raises(ValueError, match="'higher' or 'lower'"):
        jf.metric("accuracy", 1, better="max")


def test_the_csv_has_a_row_for_each_run_and_leaves_the_missing_empty(workspace):
    import_calls(workspace, "gpu.jf", [("dot", 1, 70)], sensor="gpu0")
    source = "jf.metric('joules', -2.5); jf.count('joules', 7)"
    record(workspace, "a.jf", "base", source)
    workspace.succeed("sweep", "--param=joules=-1,-O2", "-o", "s.jf", "--", "true", "{joules}")
    files = ["gpu.jf", "a.jf", "s.jf"]
    text = runs_csv(workspace, *files)
    other_spelling = workspace.succeed("report", *files, "--format=csv", "--by=run")
    assert (other_spelling.stdout, text[:4]) == (text, "run,")
    assert "estimate" in other_spelling.stderr
    gpu, script, *swept = csv.DictReader(io.StringIO(text))
    assert float(gpu["gpu_joules"]) == float(gpu["joules"]) == pytest.approx(160, abs=1)
    assert float(gpu["net_joules_low"]) <= float(gpu["net_joules"]) == pytest.approx(70, abs=1)
    missing = ("label", "cpu_joules", "cpu_estimated", "count.joules", "metric.joules")
    assert {gpu[column] for column in missing} == {""}
    assert (script["count.joules"], script["metric.joules"]) == ("7", "-2.5")
    assert sorted(row["param.joules"] for row in swept) == ["'-O2", "-1"]
    frame = pandas.read_csv(io.StringIO(text))
    assert list(frame.columns) == list(gpu)
    assert list(frame.estimated) == [False, True, True, True]
    each_run = workspace.report(*files)["each_run"]
    assert list(frame.joules) == pytest.approx([run["joules"] for run in each_run])
    assert_refused(workspace.jouleflow("report", "a.jf", "--by=run"), 2, "--format csv")


def test_users_text_stays_text_in_the_csv(workspace):
    formulas, others = ["=1+1", "+1", " -1", "@A1", "\t=1", "\uff1d1"], ['a,"b"', "模型"]
    workspace.environment["LABELS"] = "|".join(formulas + others)
    source = """
        import os, jouleflow as jf
        for number, label in enumerate(os.environ["LABELS"].split("|")):
            with jf.Meter(f"{number}.jf", label=label):
                jf.metric('=two\\r\\n"lines",', number)
    """
    assert workspace.execute(sys.executable, workspace.write("job.py", source)).returncode == 0
    runs_csv(workspace, *(f"{number}.jf" for number in range(8)), "-o", "runs.csv")
    assert (workspace.folder / "runs.csv").read_bytes().startswith(b"\xef\xbb\xbfrun,")
    frame = pandas.read_csv(workspace.folder / "runs.csv")
    assert list(frame.run) == list(range(1, 9))
    assert list(frame.label) == ["'" + formula for formula in formulas] + others
    assert list(frame['metric.=two\r\n"lines",']) == list(range(8))
