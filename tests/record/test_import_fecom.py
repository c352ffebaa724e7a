"""`jouleflow import fecom` on synthetic files."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from support.commands import assert_refused, calls_of, rows_of
from support.fecom_files import (
    EPOCH_NS,
    IDLE_WATTS,
    KINDS,
    Machine,
    body,
    frame,
    to_ns,
    write_experiment,
)

MACHINE = Machine([(100, 110), (200, 204), (300, 302)])


def three_calls():
    return [
        MACHINE.record("lib.fit()", 100, 110, sizes=(1000, 24, 7)),
        MACHINE.record("lib.Model(x).predict()", 200, 204, sizes=(None, 10, None)),
        MACHINE.record("lib.Model(x).predict()", 300, 302, sizes=(30, None, None)),
    ]


def imported(workspace, source="e", *options):
    workspace.succeed("import", "fecom", source, "-o", "run.jf", *options)
    return workspace.report()


def import_records(workspace, records):
    write_experiment(workspace.folder / "e", 1, records)
    return imported(workspace)


def query(workspace, sql):
    with closing(sqlite3.connect(workspace.folder / "run.jf")) as database:
        return database.execute(sql).fetchall()


def warns(report, *words):
    return any(all(word in warning for word in words) for warning in report["warnings"])


def test_a_call_is_the_integral_between_its_true_bounds(workspace):
    machine = Machine([(90, 130)])
    record = machine.record("f()", 100.2, 110.9, trace=(60, 140))
    row = rows_of(import_records(workspace, [record]))["f()"]
    assert row["seconds"] == pytest.approx(10.7)
    for kind in KINDS:
        assert row["by_kind"][kind]["joules"] == pytest.approx(machine.joules(kind, 100.2, 110.9))


def test_repeated_names_all_count_and_holes_are_left_out(workspace):
    report = import_records(workspace, three_calls())
    assert calls_of(report) == {"lib.fit()": 1, "lib.Model(x).predict()": 2}
    rows = rows_of(report)
    assert rows["lib.Model(x).predict()"]["by_kind"]["cpu"]["joules"] == pytest.approx(6 * 50)
    assert rows["lib.fit()"]["arguments"]["bytes"] == 1024
    assert rows["lib.Model(x).predict()"]["arguments"]["bytes"] == 20
    # The traces end 20 s after a call, and begin 30 s before the next.
    assert report["seconds"] == pytest.approx(16 + 2 * 50)
    assert rows["(between calls)"]["by_kind"]["cpu"]["joules"] == pytest.approx(100 * 30)
    assert [sensor["gap_seconds"] for sensor in report["sensors"]] == pytest.approx([86] * 3)
    assert warns(report, "86.0 s were not measured")
    assert not report["estimated"]
    temperatures = query(workspace, "SELECT sensor FROM series WHERE quantity = 'temperature'")
    assert temperatures == [("cpu0",), ("gpu0",)]


def test_the_baseline_is_clean_of_an_earlier_tail(workspace):
    machine = Machine([(70, 93), (100, 110)])
    report = import_records(workspace, [machine.record("f()", 100, 110)])
    watts = {sensor["kind"]: sensor["idle_watts"] for sensor in report["sensors"]}
    assert watts == pytest.approx(IDLE_WATTS, abs=0.1)
    assert rows_of(report)["f()"]["by_kind"]["cpu"]["net_joules"] == pytest.approx(200)


def test_intervals_hold_the_truth_however_short_the_call(workspace):
    chance = random.Random(1)
    starts = [100 * (i + 1) + chance.random() for i in range(24)]
    calls = [(start, start + 10 ** chance.uniform(-3, 1.5)) for start in starts]
    machine = Machine(calls)
    records = [
        machine.record(f"f{i}", start, end, trace=(round(start) - 15, round(end) + 5))
        for i, (start, end) in enumerate(calls)
    ]
    rows = rows_of(import_records(workspace, records))
    for i, (start, end) in enumerate(calls):
        cpu = rows[f"f{i}"]["by_kind"]["cpu"]
        truth = machine.net_joules("cpu", start, end)
        assert cpu["net_joules_low"] <= truth <= cpu["net_joules_high"]
        if not 0.5 < end - start < 10:
            assert rows[f"f{i}"]["resolved"] == (end - start >= 10)


def test_a_call_of_no_length_has_a_row(workspace):
    report = import_records(workspace, [*three_calls(), MACHINE.record("quick()", 400, 400)])
    assert rows_of(report)["quick()"]["calls"] == 1


def test_an_enclosing_call_has_what_the_traces_cover(workspace):
    machine = Machine([(100, 110)])
    inner = machine.record("inner()", 100, 110, trace=(50, 130))
    outer = machine.record("outer()", 80, 140, trace=(134, 160))
    report = import_records(workspace, [inner, outer])
    row = rows_of(report)["outer()"]
    assert row["seconds"] == 60
    assert row["by_kind"]["cpu"]["joules"] == pytest.approx(46 * 30)
    assert not row["resolved"]
    assert warns(report, "4.00 s of outer()")
    assert rows_of(report)["inner()"]["by_kind"]["cpu"]["joules"] == pytest.approx(500)


def test_traces_that_overlap_count_once(workspace):
    first = MACHINE.record("a", 100, 110, trace=(70, 190))
    second = MACHINE.record("b", 200, 204, trace=(150.25, 230.25))
    cpu = import_records(workspace, [first, second])["sensors"][0]
    assert cpu["gap_seconds"] == 0
    assert cpu["joules"] == pytest.approx(MACHINE.joules("cpu", 100, 204), abs=3)


def test_each_file_is_a_run_in_numeric_order_and_empty_ones_are_skipped(workspace):
    folder = workspace.folder / "e"
    for number in (10, 2, 1):
        write_experiment(folder, number, [Machine([]).record("f", 100, 100 + number)], indent=2)
    (folder / "experiment-3.json").touch()
    (folder / "experiment-4.json").write_text("[]\n")
    (folder / "experiment-5 (copy).json").write_text("[]")
    (folder / "skip_calls.json").write_text('["lib.quick()"]')
    (folder / "excluded_calls.json").write_text('[{"error": "no"}]')
    result = workspace.succeed("import", "fecom", "e", "-o", "run.jf")
    assert "warning: Skipped 2 empty experiment files: experiment-3.json, ex" in result.stderr
    report = workspace.report()
    assert report["runs"] == 3
    assert rows_of(report)["f"]["seconds"] == pytest.approx(13 / 3)
    ends = query(workspace, "SELECT value FROM run WHERE key = 'end_ns' ORDER BY run")
    assert ends == [(to_ns(101),), (to_ns(102),), (to_ns(110),)]
    for words in ("(copy)", "lib.quick()", "excluded_calls.json lists 1"):
        assert warns(report, words)


def older(record):
    times = body(record)["times"]
    for bound in ("start", "end"):
        times[f"{bound}_time_server"] = times.pop(f"{bound}_time_execution")
    body(record)["settings"] = {}
    del body(record)["cpu_temperatures"]


def with_unpacked_frames(record):
    frames = body(record)["energy_data"]
    frames.update({kind: json.loads(text) for kind, text in frames.items()})


def with_gpu_an_hour_off(record):
    table = json.loads(body(record)["energy_data"]["gpu"])
    rows = [[row[0] - 3600, *row[1:]] for row in table["data"]]
    body(record)["energy_data"]["gpu"] = frame(table["columns"], rows)


@pytest.mark.parametrize("change", [older, with_unpacked_frames, with_gpu_an_hour_off])
def test_variants_give_the_same_rows(workspace, change):
    clean = import_records(workspace, three_calls())
    records = three_calls()
    for record in records:
        change(record)
    workspace.write("saved.json", "\ufeff" + json.dumps(records, indent=1).replace("\n", "\r\n"))
    assert imported(workspace, "saved.json")["rows"] == clean["rows"]


def test_a_component_with_no_readings_is_absent_and_not_zero(workspace):
    records = three_calls()
    for record in records:
        body(record)["energy_data"]["ram"] = frame(["time_elapsed", "energy (J)"], [[0.5, None]])
    report = import_records(workspace, records)
    assert set(rows_of(report)["lib.fit()"]["by_kind"]) == {"cpu", "gpu"}
    assert warns(report, "no reading of the ram")


def test_a_call_that_lacks_one_component_says_so(workspace):
    records = three_calls()
    del body(records[0])["energy_data"]["gpu"]
    report = import_records(workspace, records)
    assert rows_of(report)["lib.fit()"]["joules"] == pytest.approx(10 * (50 + 6))
    assert not rows_of(report)["lib.fit()"]["resolved"]
    assert warns(report, "No trace of the gpu covers 10.00 s of lib.fit()")


def series(sizes):
    machine = Machine([])
    return [
        machine.record("fit()", 100 * i, 100 * i + i, sizes=(size, None, None))
        for i, size in enumerate(sizes, 1)
    ]


def test_a_data_size_series_has_a_row_for_each_position(workspace):
    write_experiment(workspace.folder / "data-size/lib/fit", 1, series([None] * 3))
    rows = rows_of(imported(workspace, "data-size"))
    assert [rows[f"fit()_{i}"]["seconds"] for i in range(3)] == [1, 2, 3]
    assert rows["fit()_0"]["arguments"] is None
    assert calls_of(workspace.report("run.jf", "--by=type")) == {"fit()": 3}


def test_a_series_that_has_left_its_folder_is_known_by_its_sizes(workspace):
    report = import_records(workspace, series([10, 20, 30, 40, 50]))
    assert rows_of(report)["fit()_4"]["arguments"]["bytes"] == 50
    assert warns(report, "--kind method-level")
    assert calls_of(imported(workspace, "e", "--kind=method-level")) == {"fit()": 5}
    assert calls_of(import_records(workspace, series([10] * 5))) == {"fit()": 5}


def refused(workspace, *causes, source="e", options=()):
    assert_refused(
        workspace.jouleflow("import", "fecom", source, "-o", "run.jf", *options), 2, *causes
    )
    assert not (workspace.folder / "run.jf").exists()


def test_folders_that_are_not_one_experiment_are_refused(workspace):
    refused(workspace, "cannot open e")
    workspace.write("e/notes.md", "")
    refused(workspace, "has no experiment-N.json")
    workspace.write("e/one/experiment-1.json", "")
    refused(workspace, "every experiment file in e/one is empty")
    refused(workspace, "is empty", source="e/one/experiment-1.json")
    write_experiment(workspace.folder / "e/two", 1, three_calls())
    refused(workspace, "2 different experiments", "e/one, e/two")
    refused(workspace, 'no kind "big"', source="e/two", options=["--kind=big"])
    refused(workspace, "named like", source="e/two", options=["-o", "e/two/experiment-1.json"])


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["times", "end_time_execution"], EPOCH_NS, "ends before it starts"),
        (["times", "start_time_execution"], "soon", '"start_time_execution"'),
        (["energy_data"], None, '"energy_data"'),
        (["energy_data", "cpu"], "{", 'frame "cpu": it is not JSON'),
        (["energy_data", "cpu"], frame(["time_elapsed"], []), 'no column "energy (J)"'),
        (["energy_data", "ram"], [[1, "x"]], "not a table"),
        *(
            (["energy_data", "ram"], frame(["time_elapsed", "energy (J)"], rows), cause)
            for rows, cause in [
                ([[1, 1], [2, "x"]], 'row 2: its "energy (J)" is not a number'),
                ([[2, 1], [1, 1]], "row 2: its time is earlier"),
                ([[1, -1]], "negative"),
                ([[1, 1e300]], "more than a sensor can read"),
                ([[1e300, 1]], "no usable time"),
            ]
        ),
    ],
)
def test_a_damaged_record_is_named(workspace, path, value, cause):
    records = three_calls()
    place = body(records[1])
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    write_experiment(workspace.folder / "e", 7, records)
    refused(workspace, "experiment-7.json: record 2", cause)


def test_a_file_that_is_cut_off_is_named(workspace):
    workspace.write("e/experiment-1.json", json.dumps(three_calls())[:5000])
    refused(workspace, "experiment-1.json is cut off")


def write_logs(workspace, zone_hours=-3.5, mark="."):
    """A minute of an idle machine."""

    def local(seconds):
        zone = timezone(timedelta(hours=zone_hours))
        return datetime.fromtimestamp(EPOCH_NS / 1e9 + seconds, zone)

    perf = [
        f"{0.5 * i:14.9f};{joules:.2f};Joules;power/energy-{event}/;500000000;100.00;;\n"
        for i in range(1, 121)
        for event, joules in (("pkg", 15), ("ram", 2.5))
    ]
    head = f"# started on {local(0).ctime()}\n\n"
    workspace.write("e/perf.txt", head + "".join(perf).replace(".", mark))
    gpu = [f"{local(0.5 * i):%Y/%m/%d %H:%M:%S.%f}"[:-3] + ", 20.00 W, 31\n" for i in range(121)]
    workspace.write("e/nvidia_smi.txt", "".join(gpu))
    heat = [f"{i}.0;30.0;{float(to_ns(i))!r}\n" for i in range(9)]
    workspace.write("e/cpu_temperature.txt", "".join(heat))
    workspace.write("e/start_times.txt", f"PERF_START {EPOCH_NS}\nNVIDIA_SMI_START {EPOCH_NS}")
    return workspace.folder / "e"


def assert_an_idle_minute(report, kinds=KINDS):
    assert report["seconds"] == pytest.approx(60)
    joules = {sensor["kind"]: sensor["joules"] for sensor in report["sensors"]}
    assert joules == pytest.approx({kind: 60 * IDLE_WATTS[kind] for kind in kinds})
    assert report["net_joules"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("zone_hours", "mark"), [(-3.5, "."), (5.75, ","), (0, ".")])
def test_raw_logs_are_set_to_unix_time(workspace, zone_hours, mark):
    write_logs(workspace, zone_hours, mark)
    report = imported(workspace)
    assert_an_idle_minute(report)
    assert report["warnings"] == []
    assert workspace.run_table()["start_ns"] == EPOCH_NS


@pytest.mark.parametrize("keep_file", [False, True])
@pytest.mark.parametrize(
    ("name", "kinds", "warning"),
    [
        ("start_times.txt", KINDS, "taken as UTC"),
        ("perf.txt", ["gpu"], "no reading of the cpu"),
        ("nvidia_smi.txt", ["cpu", "ram"], "no reading of the gpu"),
    ],
)
def test_any_raw_log_may_be_missing_or_empty(workspace, name, kinds, warning, keep_file):
    path = write_logs(workspace) / name
    path.write_text("") if keep_file else path.unlink()
    report = imported(workspace)
    assert_an_idle_minute(report, kinds)
    assert warns(report, warning)


def test_raw_logs_with_failed_reads_a_change_of_clock_and_half_a_line(workspace):
    folder = write_logs(workspace, zone_hours=0)
    perf = (folder / "perf.txt").read_text().replace(";2.50;", ";<not supported>;")
    lines = perf.splitlines(True)
    workspace.write("e/perf.txt", "".join(lines[:10] + lines[11:]) + "    60.5;15")
    gpu = (folder / "nvidia_smi.txt").read_text().replace(" 22:14:", " 21:14:").splitlines(True)
    gpu[10] = gpu[10].replace("20.00 W", "[N/A]")
    workspace.write("e/nvidia_smi.txt", "".join(gpu))
    workspace.write("e/execution_log.txt", "function_executed;time_stamp\nf();10:00:00\n")
    report = imported(workspace)
    gaps = {
        sensor["kind"]: (sensor["gap_seconds"], sensor["joules"]) for sensor in report["sensors"]
    }
    assert gaps == {"cpu": (0.5, pytest.approx(1785)), "gpu": (1, pytest.approx(59 * 20))}
    assert warns(report, "execution_log.txt names 1")


def test_a_damaged_raw_log_is_named(workspace):
    folder = write_logs(workspace)
    (folder / "perf.txt").write_text((folder / "perf.txt").read_text().replace("2.50", "2.5x", 1))
    refused(workspace, 'perf.txt, line 4: "2.5x" is not a number')
    refused(workspace, "import its folder", source="e/perf.txt")
