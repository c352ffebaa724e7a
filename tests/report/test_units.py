"""Joules per unit of work, and the parts of the total."""

import sqlite3
from contextlib import closing

import pytest

import jouleflow as jf
from support.commands import assert_refused, rows_of
from support.imports import import_calls


def counted_run(workspace, path, seconds, tokens):
    """It draws 50 W above idle for that long."""
    import_calls(workspace, path, [("generate", seconds, 50)])
    with closing(sqlite3.connect(workspace.folder / path)) as database, database:
        database.execute("INSERT INTO labels VALUES (1, 1, 'tokens', '', '')")
        database.execute("INSERT INTO counts VALUES (1, 1500000000, 1, ?)", (tokens,))
    return path


def test_a_count_divides_the_totals_and_the_rows(workspace):
    counted_run(workspace, "run.jf", 2, 400)
    plain, report = workspace.report(), workspace.report("run.jf", "--per=tokens")
    per = report["per"]
    assert plain["per"] is None and report["joules"] == plain["joules"]
    assert (per["unit"], per["amount"], per["source"]) == ("tokens", 400, "counted")
    assert (per["joules"], per["seconds"]) == pytest.approx((220 / 400, 4 / 400), rel=1e-3)
    assert per["net_joules_low"] < 0.25 < per["net_joules_high"] < 0.26
    assert rows_of(report)["generate"]["per"]["joules"] == pytest.approx(0.4, rel=0.01)
    table = workspace.succeed("report", "run.jf", "--per=tokens").stdout
    assert "400 tokens, counted by the job: 550 mJ and 10.0 ms per token" in table
    assert "400 tokens: 550 mJ" in workspace.succeed("report", "run.jf").stdout
    frame = jf.open(workspace.folder / "run.jf").report(per="tokens").to_pandas()
    assert frame["joules_per_unit"].sum() == pytest.approx(per["joules"])


def test_a_given_amount_is_called_so_and_a_clash_with_the_count_is_warned_of(workspace):
    counted_run(workspace, "run.jf", 2, 400)
    report = workspace.report("run.jf", "--per=requests=20")
    assert (report["per"]["source"], report["warnings"]) == ("given", [])
    assert report["per"]["joules"] == pytest.approx(11, rel=1e-3)
    table = workspace.succeed("report", "run.jf", "--per=tokens=1000").stdout
    assert "1000 tokens, as you gave: 220 mJ" in table and "the job counted 400" in table


def test_a_comparison_names_one_unit(workspace):
    paths = [counted_run(workspace, f"{side}.jf", 2, 400) for side in ("base", "new")]
    assert "joules per token," in workspace.jouleflow("compare", *paths, "--per=tokens").stdout
    assert "joules per GB," in workspace.jouleflow("compare", *paths, "--per=GB=2").stdout


def test_runs_of_unequal_size_give_a_ratio_whose_interval_ignores_their_size(workspace):
    paths = [counted_run(workspace, f"{s}.jf", s, 100 * s) for s in (1, 2, 6)]
    report = workspace.report(*paths, "--per=tokens")
    assert report["net_joules_high"] > 1.5 * report["net_joules"]
    for per in (report["per"], rows_of(report)["generate"]["per"]):
        assert 0.48 < per["net_joules_low"] < 0.5 < per["net_joules_high"] < 0.52
    dearer = counted_run(workspace, "dear.jf", 6, 100)
    per = workspace.report(*paths, dearer, "--per=tokens")["per"]
    assert per["net_joules"] == pytest.approx(50 * 15 / 1000, rel=0.01)
    assert per["net_joules_low"] < 0.5 and per["net_joules_high"] > 1.2


@pytest.mark.parametrize(
    ("per", "cause"),
    [
        ("samples", "the counts are tokens (0)"),
        ("tokens", "counted no tokens"),
        ("tokens=0", "above zero"),
        ("tokens=-5", "above zero"),
        ("tokens=many", "many"),
        ("tokens=nan", "nan"),
        ("=5", "names no unit"),
        ("", "names no unit"),
    ],
)
def test_a_unit_with_no_amount_is_refused(workspace, per, cause):
    counted_run(workspace, "run.jf", 1, 0)
    assert_refused(workspace.jouleflow("report", "run.jf", f"--per={per}"), 2, cause)


@pytest.mark.parametrize(
    ("sensors", "headline", "statuses"),
    [
        (
            {"gpu0": (20500, 0), "cpu0": (3010, 1)},
            ": GPU 41.0 kJ measured; CPU about 6.0 kJ estimated; RAM not covered\n"
            "  together 47.0 kJ, partly ESTIMATED",
            ("measured", "estimated", "not covered"),
        ),
        (
            {"gpu0": (100, 0), "gpu1": (62, 1), "ram0": (5, 0)},
            ": GPU 200 J measured and about 120 J estimated; CPU not covered; RAM 10.0 J measured",
            ("partly estimated", "not covered", "measured"),
        ),
        (
            {"cpu0": (30, 0), "cpu1": (20, 0)},
            "\n  CPU 100 J measured; RAM not covered\n",
            ("not covered", "measured", "not covered"),
        ),
    ],
)
def test_the_headline_gives_the_parts(workspace, sensors, headline, statuses):
    samples = [f"{t / 10},{n},{w * t / 10}" for t in range(21) for n, (w, _) in sensors.items()]
    described = [f"{name},{name[:3]},{estimated}" for name, (_, estimated) in sensors.items()]
    workspace.write("samples.csv", "\n".join(["time_s,sensor,energy_j", *samples]))
    workspace.write("sensors.csv", "\n".join(["sensor,kind,estimated", *described]))
    workspace.write("spans.csv", "start_s,end_s,name\n0.5,1,work")
    tables = (f"--{table}={table}.csv" for table in ("samples", "spans", "sensors"))
    workspace.succeed("import", "csv", *tables, "-o", "run.jf")
    report = jf.open(workspace.folder / "run.jf").report()
    assert headline in str(report)
    assert tuple(report.parts[kind].status for kind in ("gpu", "cpu", "ram")) == statuses
    assert sum(part.joules or 0 for part in report.parts.values()) == pytest.approx(report.joules)
