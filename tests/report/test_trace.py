"""`report --format trace`, as JSON and as Perfetto reads it."""

import json

import pytest

import jouleflow as jf
from support.awkward_names import NAMES, import_awkward_names
from support.imports import import_calls, import_tables
from support.tasks_job import TASKS_JOB

CALLS = [("step/load", 0.5, 10), ("step/matmul", 1, 80), ("save/load", 0.5, 20)]


def trace_of(workspace, *arguments):
    return workspace.succeed("report", *arguments, "--format=trace").stdout


def events_of(trace, phase):
    return [event for event in json.loads(trace)["traceEvents"] if event["ph"] == phase]


def import_gap(workspace):
    times = [step / 10 for step in range(101) if not 40 < step < 60]
    samples = ["time_s,power_w,temperature_c", *(f"{s},{50 + s % 1},{40 + s}" for s in times)]
    return import_tables(workspace, "run.jf", samples, ["start_s,end_s,name", "3,7,across"])


def test_spans_have_times_and_joules(workspace):
    trace = trace_of(workspace, import_calls(workspace, "run.jf", CALLS))
    spans = events_of(trace, "X")
    assert [(span["name"], span["ts"], span["dur"]) for span in spans[:4]] == [
        ("step", 1_000_000, 500_000),
        ("load", 1_000_001, 499_998),
        ("step", 1_500_000, 1_000_000),
        ("matmul", 1_500_001, 999_998),
    ]
    expected = {"joules_at_mean_power": 22.5, "net_joules_at_mean_power": 7.5, "machine_joules": 20}
    assert spans[1]["args"] == pytest.approx(expected, rel=0.01)
    assert spans[5]["args"] == pytest.approx(expected | {"machine_joules": 25}, rel=0.01)
    assert jf.open(workspace.folder / "run.jf").report(by="tree").format("trace") == trace


def test_a_stretch_and_one_run_of_several(workspace):
    files = [import_calls(workspace, path, CALLS) for path in ("a.jf", "b.jf")]
    names = {event["args"]["name"] for event in events_of(trace_of(workspace, *files), "M")}
    assert {"run 1 (a.jf): sensors", "run 2 (b.jf): sensors"} < names
    trace = trace_of(workspace, *files, "--run=2", "--from=2", "--to=2.25")
    assert [(span["name"], span["ts"], span["dur"]) for span in events_of(trace, "X")] == [
        ("step", 2_000_000, 250_000),
        ("matmul", 2_000_000, 250_000),
    ]
    counters = events_of(trace, "C")
    assert (counters[0]["ts"], counters[-1]["ts"]) == (2_000_000, 2_250_000)
    assert {counter["args"]["W"] for counter in counters} == {110}


def test_a_gap_is_marked_and_is_never_zero(workspace):
    trace = trace_of(workspace, import_gap(workspace))
    *gaps, call = events_of(trace, "X")
    assert [gap["name"] for gap in gaps] == ["no reading"] * 2
    for gap in gaps:
        assert (gap["ts"], gap["dur"]) == pytest.approx((4e6, 2e6), abs=3e5)
    assert "machine_joules" not in call["args"]
    assert all(value >= 40 for event in events_of(trace, "C") for value in event["args"].values())


def test_awkward_names_stay_text(workspace):
    trace = trace_of(workspace, import_awkward_names(workspace))
    assert [span["name"] for span in events_of(trace, "X")] == list(NAMES)
    assert "\x1b" not in trace


@pytest.mark.slow
def test_the_shortest_spans_are_left_out_past_the_limit(workspace):
    spans = [
        f"{i}e-4,{i}.{3 if i % 2 else 6}e-4,{'brief' if i % 2 else 'long'}" for i in range(520_000)
    ]
    samples = ["time_s,energy_j", *(f"{s},{30 * s}" for s in range(53))]
    import_tables(workspace, "run.jf", samples, ["start_s,end_s,name", "0,52,all", *spans])
    result = workspace.succeed("report", "run.jf", "--format=trace")
    assert "warning: The trace leaves out the 20001 shortest spans" in result.stderr
    counts = [result.stdout.count(f'"name":"{name}"') for name in ("all", "long", "brief")]
    assert counts == [1, 260_000, 239_999]
    assert '"spans_left_out":20001' in result.stdout
    with pytest.warns(UserWarning, match="leaves out the 20001 shortest"):
        jf.open(workspace.folder / "run.jf").report().format("trace")
    assert workspace.succeed("report", "run.jf", "--format=trace", "--to=1").stderr == ""


@pytest.fixture(scope="module")
def perfetto():
    reader = pytest.importorskip("support.perfetto_reader")
    with pytest.importorskip("support.browser").chromium() as driver:

        def read(trace):
            opened = reader.Perfetto(driver, trace)
            assert opened.complaints() == []
            return opened

        yield read


@pytest.mark.slow
def test_perfetto_reads_calls_and_power(workspace, perfetto):
    files = [import_calls(workspace, "a.jf", CALLS), import_awkward_names(workspace)]
    trace = perfetto(trace_of(workspace, *files))
    slices = trace.query("""
        SELECT slice.name, depth, ts, EXTRACT_ARG(slice.arg_set_id, 'args.machine_joules')
        FROM slice JOIN thread_track ON track_id = thread_track.id JOIN thread USING (utid)
        JOIN process USING (upid) ORDER BY process.name, ts""")
    assert slices[2:4] == [("step", 0, 1_500_000_000, 110), ("matmul", 1, 1_500_001_000, 110)]
    for (read, *_), name in zip(slices[6:], NAMES, strict=True):
        # Perfetto 52 leaves the escapes of JSON in a name.
        assert read == name or json.loads(f'"{read}"') == name
    assert trace.query("""
        SELECT process.name AS owner, track.name, MIN(value), MAX(value) FROM counter
        JOIN process_counter_track track ON track_id = track.id JOIN process USING (upid)
        GROUP BY track.id ORDER BY 1""") == [
        ("run 1 (a.jf): sensors", "cpu0 power W", 30, 110),
        ("run 2 (names.jf): sensors", "cpu0 power W", 30, 100),
    ]


@pytest.mark.slow
def test_perfetto_reads_temperature_and_gaps(workspace, perfetto):
    trace = perfetto(trace_of(workspace, import_gap(workspace)))
    tracks = trace.query("SELECT name FROM counter_track ORDER BY 1")
    assert tracks == [("cpu0 estimated power W",), ("cpu0 temperature °C",)]
    assert trace.query("SELECT COUNT(*) FROM slice WHERE name = 'no reading'") == [(2,)]


@pytest.mark.slow
def test_perfetto_reads_tasks_phases_and_an_estimate(workspace, perfetto):
    _, report = workspace.measure(TASKS_JOB)
    trace = perfetto(trace_of(workspace, "run.jf"))
    slices = trace.query("""
        SELECT name, dur / 1e9, category, EXTRACT_ARG(arg_set_id, 'args.estimated') FROM slice""")
    assert {name: seconds for name, seconds, category, _ in slices if category == "call"} == (
        pytest.approx({row["name"]: row["seconds"] for row in report["rows"] if row["calls"]})
    )
    assert sorted(category for _, _, category, _ in slices if category != "call") == [
        "epoch",
        "phase",
    ]
    assert all(estimated for *_, estimated in slices)
    ((track,),) = trace.query("SELECT name FROM counter_track")
    assert track.endswith(" estimated power W")
    assert ("script.py",) in trace.query("SELECT name FROM process")
