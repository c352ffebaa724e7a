"""`jouleflow import csv` with clean files, files as spreadsheets save them, and wrong ones."""

import random
import re
import sqlite3
from contextlib import closing

import pytest

from support.commands import assert_refused, calls_of, rows_of

WATTS = {"load": 20, "café step": 80}
CALLS = [(1.125, 2.5, "load"), (3.0, 4.25, "café step"), (4.5, 5.0, "load")]


def counter_joules(time_s):
    busy = (WATTS[name] * max(0, min(time_s, end) - start) for start, end, name in CALLS)
    return 900 + 30 * time_s + sum(busy)


CLEAN = {
    "samples": "time_s,sensor,energy_j\n"
    + "".join(f"{i / 200},cpu0,{counter_joules(i / 200):.2f}\n" for i in range(1201)),
    "spans": "start_s,end_s,name,thread\n" + "".join(f"{a},{b},{n},main\n" for a, b, n in CALLS),
    "sensors": "sensor,kind,update_s,averaging_s\ncpu0,cpu,0.0001,0\n",
}
SPANS = "start_s,end_s,name\n"
ENERGY = "time_s,sensor,energy_j\n"


def run_import(workspace, *options, stdin="", **changed):
    arguments = []
    for table, text in {**CLEAN, **changed}.items():
        if text is not None:
            content = text if isinstance(text, bytes) else text.encode()
            (workspace.folder / f"{table}.csv").write_bytes(content)
            arguments += [f"--{table}", f"{table}.csv"]
    return workspace.jouleflow("import", "csv", *arguments, "-o", "run.jf", *options, stdin=stdin)


def imported(workspace, *options, **changed):
    result = run_import(workspace, *options, **changed)
    assert result.returncode == 0, result.stderr
    report = workspace.report()
    assert all(warning in result.stderr for warning in report["warnings"])
    return report


def assert_true_joules(report):
    assert calls_of(report) == {"load": 2, "café step": 1}
    assert report["seconds"] == pytest.approx(6)
    assert report["joules"] == pytest.approx(317.5, rel=1e-3)
    assert rows_of(report)["load"]["seconds"] == pytest.approx(1.875)
    assert rows_of(report)["load"]["net_joules"] == pytest.approx(37.5, rel=0.01)
    assert rows_of(report)["café step"]["net_joules"] == pytest.approx(100, rel=0.01)


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def each_number(change):
    return lambda text: re.sub(r"\d+\.\d+", lambda number: change(number[0]), text)


def in_header(change):
    return lambda text: change(text[: text.index("\n")]) + text[text.index("\n") :]


def shuffled(text):
    header, *rows = text.splitlines(keepends=True)
    return header + "".join(random.Random(1).sample(rows, len(rows)))


def with_units(text):
    header, *rows = (line.split(",") for line in text.splitlines())
    units = [{"_s": "s", "_j": "J"}.get(name[-2:], "") for name in header]
    rows = [map(" ".join, zip(row, units, strict=True)) for row in rows]
    return "\n".join(map(",".join, [header, [unit and f"[{unit}]" for unit in units], *rows]))


SAVED_FORMS = {
    "byte order mark, CR LF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR, no last ending": lambda text: text.rstrip().replace("\n", "\r"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "tabs and an empty column": each_line(lambda line: line.replace(",", "\t\t")),
    "titles": lambda text: 'Run 7; 12" laptop,,\nname,sensor test\n,,\n' + text,
    "empty rows and columns": each_line(lambda line: f",{line},,\n\n,,,"),
    "remarks": each_line(lambda line: f"{line}\n# checked"),
    "header in words": in_header(lambda line: re.sub(r"_(\w)\b", r" (\1) ", line.upper())),
    "other columns": each_line(lambda line: f'"a,\tb",{",".join(line.split(",")[::-1])}'),
    "quoted": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "padded": each_line(lambda line: line.replace(",", "\u00a0, \u00a0")),
    "scientific": each_number(lambda number: f"{float(number):.6E}"),
    "thousands": each_number(lambda number: f'"{float(number):,}"'),
    "quoted decimal commas": each_number(
        lambda number: f'"{float(number):_}"'.replace(".", ",").replace("_", ".")
    ),
    "joined": lambda text: text[: text.index("\n") + 1] + "\ufeff" + text,
    "units": with_units,
    "shuffled": shuffled,
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_result(workspace, form):
    clean = imported(workspace)
    saved = imported(workspace, **{name: SAVED_FORMS[form](text) for name, text in CLEAN.items()})
    assert_true_joules(saved)
    assert saved["warnings"] == clean["warnings"]
    for name, row in rows_of(clean).items():
        assert rows_of(saved)[name]["joules"] == pytest.approx(row["joules"], abs=1e-6)


def test_dates_give_the_same_joules_as_small_times(workspace):
    def dated(text, time_count):
        pattern = r"(?m)^" + r"(\d)(\.\d+)," * time_count
        return re.sub(pattern, lambda row: re.sub(r"(\d)\.", r"176666780\1.", row[0]), text)

    files = {"samples": dated(CLEAN["samples"], 1), "spans": dated(CLEAN["spans"], 2)}
    assert_true_joules(imported(workspace, **files))


def test_sensors_are_described_by_their_names_or_by_the_file(workspace):
    rows = (f"{i / 100},GPU 0,70\n{i / 100},wall,200\n" for i in range(601))
    samples = "time_s,sensor,power_w\n" + "".join(rows)
    report = imported(workspace, samples=samples, sensors=None)
    kinds = {sensor["name"]: (sensor["kind"], sensor["source"]) for sensor in report["sensors"]}
    assert kinds == {"GPU 0": ("gpu", "csv"), "wall": ("other", "csv")}
    assert report["joules"] == pytest.approx(270 * 6, rel=1e-3)
    report = imported(workspace, samples=samples, sensors="sensor,in_total\nGPU 0,FALSE\nwall,\n")
    assert report["joules"] == pytest.approx(200 * 6, rel=1e-3)


def test_one_sensor_needs_no_column_and_may_wrap(workspace):
    rows = (f"{i / 200},{counter_joules(i / 200) % 100:.2f}\n" for i in range(1201))
    samples = "time_s,energy_j\n" + "".join(rows)
    report = imported(workspace, samples=samples, sensors="sensor,range_j\nram0,100\n")
    assert_true_joules(report)
    assert [(sensor["name"], sensor["kind"]) for sensor in report["sensors"]] == [("ram0", "ram")]


def test_threads_and_types(workspace):
    spans = 'start_s,end_s,name,thread,type\n1,3,"a, ""b""",x,Conv\n2,4,NA,y,Conv\n'
    assert calls_of(imported(workspace, spans=spans)) == {'a, "b"': 1, "NA": 1}
    assert calls_of(workspace.report("run.jf", "--by=type")) == {"Conv": 2}


def test_no_spans(workspace):
    report = imported(workspace, spans=SPANS)
    assert calls_of(report) == {}
    assert report["joules"] == pytest.approx(317.5, rel=1e-3)


def test_a_later_number_or_the_option_settles_the_decimal_mark(workspace):
    spans = "start_s;end_s;name\n1,125;2,500;load\n"
    assert_refused(run_import(workspace, spans=spans), 2, '"1,125" is ambiguous', "--decimal")
    report = imported(workspace, spans=spans + "3;3,5;other\n")
    assert rows_of(report)["load"]["seconds"] == pytest.approx(1.375)
    report = imported(workspace, "--decimal=point", spans=spans.replace(",", "."))
    assert rows_of(report)["load"]["seconds"] == pytest.approx(1.375)


def test_a_pipe(workspace):
    assert_true_joules(imported(workspace, "--spans=/dev/stdin", stdin=CLEAN["spans"], spans=None))


WARNINGS = [
    ("spans", SPANS + "1,2,a\n5,7,b\n", "1 of 2 spans reach outside the samples"),
    ("spans", SPANS + "1,2,a\n1,2,a\n", "repeat another exactly (first on line 3)"),
    ("spans", SPANS + "1,2,a\n2,3,a\n3.1,3.1,b\n", "rounded to 0.1 s"),
    ("spans", "start_s,end_s,name,Thread ID\n1,2,a,7\n", '"Thread ID" was ignored'),
    ("sensors", "sensor,kind,update_ms\ncpu0,cpu,1\n", "meant as update_s"),
    ("sensors", CLEAN["sensors"] + "gpu0,gpu,,\n", "gpu0 is in the sensors file but has no"),
    ("samples", CLEAN["samples"] + "1,gpu0,5\n2,gpu0,6\n", "gpu0 is not in the sensors file"),
    ("samples", CLEAN["samples"] + "1,gpu0,NA\n", "Every reading of gpu0 failed"),
    ("samples", CLEAN["samples"] + "0.5,cpu0,915.01\n", "(first at 0.5 s)"),
]


@pytest.mark.parametrize(("table", "text", "warning"), WARNINGS, ids=[w[2] for w in WARNINGS])
def test_doubts_are_kept_as_warnings(workspace, table, text, warning):
    assert warning in "\n".join(imported(workspace, **{table: text})["warnings"])


def numbered(row, count):
    return "".join(row.format(i) for i in range(count))


REFUSALS = [
    ("samples", "", "is empty"),
    ("samples", ENERGY, "too few readings"),
    ("samples", "0,cpu0,1\n", 'no header: line 1 is "0,cpu0,1"'),
    ("samples", "time_ms,sensor,energy_j\n", "lacks time_s"),
    ("samples", "time_s,sensor,energy_uj\n", "neither energy_j"),
    ("samples", "time_s,energy_j,Energy (J)\n", "two columns are named energy_j"),
    ("samples", CLEAN["samples"].encode("utf-16"), 'save the file as "CSV UTF-8"'),
    ("samples", CLEAN["samples"].encode("utf-16-le"), "line 1: this is not UTF-8"),
    ("samples", ENERGY + "0,cpu0,5 mJ\n", 'line 2, column energy_j: "5 mJ" is not a plain number'),
    ("samples", ENERGY + "s,,mJ\n", 'line 2, column energy_j: "mJ" is not this column'),
    ("samples", ENERGY + "0,cpu0,#DIV/0!\n", '"#DIV/0!"'),
    ("samples", ENERGY + "0,cpu0,-1\n", "leave a failed reading empty"),
    ("samples", ENERGY + "0,cpu0,1e13\n", '"1e13" is too large'),
    ("samples", ENERGY + "1766667803123,cpu0,1\n", '"1766667803123" is too large'),
    ("samples", ENERGY + ",cpu0,1\n", "gives no time"),
    ("samples", ENERGY + "0,,1\n", "names no sensor"),
    ("samples", ENERGY + '0.5,cpu0,"1,5"\n', "decimal point, which line 2 uses"),
    ("samples", ENERGY + "0,5,cpu0,1\n", "4 cells, but the header has 3"),
    ("samples", ENERGY + "0,cpu0,1\n1,cpu", "line 3: the file ends in the middle"),
    ("samples", ENERGY + numbered("1.77E+09,cpu0,{}\n", 9), "times were rounded"),
    ("samples", ENERGY + numbered("{0},cpu0,3\n{0}.5,cpu0,2\n", 9), "running total"),
    ("samples", ENERGY + numbered("0,cpu{},1\n", 1025), "limit of 1024 sensors"),
    ("samples", CLEAN["samples"].replace("cpu0", "cpu_0"), '"cpu_0" is not in sensors.csv'),
    ("samples", "time_s,power_w,gpu_busy\n0,1,75\n", "share from 0 to 1"),
    ("spans", CLEAN["spans"].encode("latin-1"), "line 3: this is not UTF-8"),
    ("spans", SPANS + "2,0.5,a\n", 'line 2, column end_s: "0.5" is before the start'),
    ("spans", SPANS + "1,2,\n", "names no span"),
    ("spans", SPANS + '1,2,"a\n3,4,b\n', "line 2, cell 3: its quote is not closed"),
    ("spans", SPANS + '1,2,"a\n3,4,"b"\n', "line 2, cell 3: a quote is out of place"),
    ("spans", SPANS + "2,4,b\n1,3,a\n", '"b" starts inside "a" (line 3)'),
    ("spans", SPANS + "1766667803,1766667805,a\n", "their clocks likely differ"),
    ("spans", SPANS + "1000,5000,a\n", "their units or clocks likely differ"),
    ("spans", SPANS + "1,1,a\n1,2,b\n2,2,a\n", "the times look rounded"),
    ("spans", SPANS + "3,4,a\n4,5,b\n7,9,Total\n", "row of sums"),
    ("spans", SPANS + "1,2," + "é" * 2049, "limit of 4096 bytes"),
    ("spans", "start_s,end_s,name,thread\n" + numbered("1,2,a,{}\n", 65537), "65536 threads"),
    ("sensors", "sensor,kind\ncpu0,cpus\n", "write cpu, ram, gpu or other"),
    ("sensors", "sensor,kind\ncpu0,cpu\ncpu0,gpu\n", "already on line 2"),
    ("sensors", "sensor,update_s\ncpu0,-1\n", "not from 0 to"),
    ("sensors", "sensor,in_total\ncpu0,maybe\n", "neither yes nor no"),
]


@pytest.mark.parametrize(("table", "text", "cause"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_refusals_name_the_cause_and_leave_the_folder_alone(workspace, table, text, cause):
    earlier = workspace.write("run.jf", "earlier")
    assert_refused(run_import(workspace, **{table: text}), 2, f"{table}.csv", cause)
    assert list(workspace.folder.glob("run*")) == [earlier]
    assert earlier.read_text() == "earlier"


def test_wrong_command_lines(workspace):
    assert_refused(workspace.jouleflow("import"), 2, "needs a format")
    assert_refused(workspace.jouleflow("import", "xlsx"), 2, '"xlsx"')
    assert_refused(run_import(workspace, spans=None), 2, "needs --spans")
    assert_refused(run_import(workspace, "more.csv"), 2, '"more.csv"')
    assert_refused(run_import(workspace, "--decimal=dot"), 2, "point or comma")
    assert_refused(run_import(workspace, "--spans=lost.csv"), 2, "lost.csv", "No such file")
    assert_refused(run_import(workspace, "--spans=."), 2, "Is a directory")
    assert_refused(run_import(workspace, "-o", "spans.csv"), 2, "one of the files to import")


def test_the_earlier_file_is_kept_and_the_summary_is_stored(workspace):
    workspace.write("run.jf", "earlier")
    assert "run~1.jf" in run_import(workspace).stderr
    assert (workspace.folder / "run~1.jf").read_text() == "earlier"
    with closing(sqlite3.connect(workspace.folder / "run.jf")) as database:
        query = "SELECT calls, net_joules FROM summary_rows WHERE name = 'load'"
        assert database.execute(query).fetchall() == [(2, pytest.approx(37.5, rel=0.01))]
