"""`jouleflow report --format fecom`."""

import json
import math

import pytest

from support.commands import ROOT, assert_refused, calls_of, rows_of
from support.fecom_files import KINDS, Machine, body, fecom_joules, names, write_experiment

CALLS = [("fit()", 100.2, 110.4), ("step()", 200.1, 200.1003), ("step()", 300.3, 301.1)]
MACHINE = Machine([call[1:] for call in CALLS])


def export(workspace, *options):
    return json.loads(workspace.succeed("report", "run.jf", "--format=fecom", *options).stdout)


def report_of(workspace, records):
    workspace.write("again.json", json.dumps(records))
    workspace.succeed("import", "fecom", "again.json", "-o", "again.jf")
    return workspace.report("again.jf")


def assert_same_calls(again, report):
    assert calls_of(again) == calls_of(report)
    for name in calls_of(report):
        got, want = rows_of(again)[name], rows_of(report)[name]
        assert set(got["by_kind"]) == set(want["by_kind"])
        for kind, energy in want["by_kind"].items():
            for key in ("joules", "net_joules"):
                assert got["by_kind"][kind][key] == pytest.approx(energy[key], abs=1e-5)


def import_runs(workspace, run_count, folder="e"):
    for run in range(run_count):
        records = [
            MACHINE.record(name, start, end + run, (round(start) - 30, round(end) + 20), (8, 1, 2))
            for name, start, end in CALLS
        ]
        write_experiment(workspace.folder / folder, run + 1, records)
    workspace.succeed("import", "fecom", folder, "-o", "run.jf")
    return workspace.report()


def import_csv(workspace, spans, sensors="s,cpu,0.01,0", seconds=10):
    """A counter at 10 W, and at 50 W in its second half."""
    samples = [
        f"{i / 100},s,{i / 10 + 0.4 * max(i - 50 * seconds, 0)}" for i in range(100 * seconds + 1)
    ]
    workspace.write("samples.csv", "\n".join(["time_s,sensor,energy_j", *samples]))
    workspace.write("spans.csv", "\n".join(["start_s,end_s,name,thread", *spans]))
    workspace.write("sensors.csv", f"sensor,kind,update_s,averaging_s\n{sensors}")
    files = [f"--{name}={name}.csv" for name in ("samples", "spans", "sensors")]
    workspace.succeed("import", "csv", *files, "-o", "run.jf")


def test_fecom_finds_the_same_joules_and_so_does_an_import(workspace):
    report = import_runs(workspace, 1)
    records = export(workspace)
    assert names(records) == [name for name, _, _ in CALLS]
    assert body(records[0])["input_sizes"]["args_size"] == 9
    for name in calls_of(report):
        for kind in KINDS:
            figures = [fecom_joules(record, kind) for record in records if name in record]
            energy = rows_of(report)[name]["by_kind"][kind]
            sums = [sum(column) for column in zip(*figures, strict=True)]
            assert sums == pytest.approx([energy["joules"], energy["net_joules"]], abs=1e-5)
    again = report_of(workspace, records)
    assert_same_calls(again, report)
    assert not rows_of(again)["step()"]["resolved"]


def test_several_runs_stay_apart_and_one_can_be_chosen(workspace):
    report = import_runs(workspace, 3, "data-size/lib/fit")
    records = export(workspace)
    assert names(records) == [name for name, _, _ in CALLS] * 3
    again = report_of(workspace, records)
    assert again["runs"] == 3
    assert_same_calls(again, report)
    times = [body(record)["times"] for record in export(workspace, "--run=2")]
    assert times == [body(record)["times"] for record in records[3:6]]
    assert_refused(workspace.jouleflow("report", "run.jf", "--format=fecom", "--run=4"), 2, "run 4")


def test_nested_and_concurrent_calls_keep_their_joules(workspace):
    import_csv(workspace, ["4,8,outer,1", "4.9,5.13,inner,1", "6,9,other,2"])
    records = export(workspace)
    assert names(records) == ["inner", "outer", "other"]
    gross = [fecom_joules(record, "cpu")[0] for record in records]
    assert gross == pytest.approx([7.5, 160, 150], abs=0.25)
    rows = rows_of(report_of(workspace, records))
    assert rows["inner"]["joules"] == pytest.approx(gross[0])
    assert rows["outer"]["inclusive"]["joules"] == pytest.approx(gross[1] - 50)
    assert rows["other"]["joules"] == pytest.approx(100)


def test_a_counter_and_a_gauge_of_one_kind_are_summed(workspace):
    lines = [f"{i / 10},a,{i},\n{i / 10},b,,{70 if i >= 50 else 20}" for i in range(101)]
    workspace.write("samples.csv", "\n".join(["time_s,sensor,energy_j,power_w", *lines]))
    workspace.write("spans.csv", "start_s,end_s,name\n4,9,f")
    workspace.write("sensors.csv", "sensor,kind\na,gpu\nb,gpu")
    files = [f"--{name}={name}.csv" for name in ("samples", "spans", "sensors")]
    workspace.succeed("import", "csv", *files, "-o", "run.jf")
    (record,) = export(workspace)
    assert fecom_joules(record, "gpu")[0] == pytest.approx(5 * 10 + 20 + 4 * 70, abs=6)


def test_a_missing_sensor_is_null_and_never_zero(workspace):
    import_csv(workspace, ["6,9,f,1"])
    (record,) = export(workspace)
    for kind in ("ram", "gpu"):
        assert {row[1] for row in json.loads(body(record)["energy_data"][kind])["data"]} == {None}
        assert math.isnan(fecom_joules(record, kind)[1])
    assert not body(record)["settings"]["estimated"]
    assert [sensor["kind"] for sensor in report_of(workspace, [record])["sensors"]] == ["cpu"]


def test_a_call_with_a_hole_in_it_is_unmeasured(workspace):
    inner = MACHINE.record("inner()", 100, 110, trace=(50, 130))
    write_experiment(
        workspace.folder / "e", 1, [inner, MACHINE.record("outer()", 80, 140, trace=(134, 160))]
    )
    workspace.succeed("import", "fecom", "e", "-o", "run.jf")
    assert [fecom_joules(record, "cpu") is None for record in export(workspace)] == [False, True]


def test_an_estimate_stays_an_estimate(workspace):
    _, report = workspace.measure("""
        import time, jouleflow
        with jouleflow.span("work"):
            while time.process_time() < 0.5:
                pass
    """)
    (record,) = export(workspace)
    assert body(record)["settings"]["estimated"]
    again = report_of(workspace, [record])
    assert again["estimated"]
    assert not rows_of(again)["work"]["resolved"]
    assert rows_of(again)["work"]["joules"] == pytest.approx(
        rows_of(report)["work"]["joules"], rel=0.15
    )


def test_a_run_with_no_calls_is_one_record(workspace):
    import_csv(workspace, [])
    (record,) = export(workspace)
    assert names([record]) == ["project-level"]
    assert fecom_joules(record, "cpu")[0] == pytest.approx(300, abs=0.6)


def test_a_recording_with_no_sensor_of_fecoms_kinds_is_refused(workspace):
    import_csv(workspace, [], sensors="s,other,0.01,0")
    assert_refused(workspace.jouleflow("report", "run.jf", "--format=fecom"), 2, "cpu, ram and gpu")


def test_calls_that_were_summed_are_not_passed_over(workspace):
    summed = ROOT / "tests/record/fixtures/format-3.jf"
    assert_refused(workspace.jouleflow("report", summed, "--format=fecom"), 2, "--max-size none")


@pytest.mark.slow
def test_past_the_limit_the_longest_calls_are_kept_and_every_name(workspace):
    spans = [f"{i / 10**4:.4f},{i / 10**4 + (1 + i % 3) / 10**5:.5f},f,1" for i in range(59_997)]
    import_csv(workspace, [*spans, "9,9.000001,rare,1"])
    result = workspace.succeed("report", "run.jf", "--format=fecom")
    assert "the longest 20000 calls have records, and 39998 have none" in result.stderr
    again = report_of(workspace, json.loads(result.stdout))
    assert calls_of(again) == {"f": 19_999, "rare": 1}
    assert rows_of(again)["f"]["seconds"] == pytest.approx(19_999 * 3e-5)
    assert any("without 39998 short calls" in warning for warning in again["warnings"])
