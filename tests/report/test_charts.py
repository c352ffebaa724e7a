"""The JSON that the page and the plots draw."""

import json
from itertools import pairwise

import pytest

import jouleflow as jf
from support.awkward_names import NAMES, import_awkward_names
from support.commands import Workspace, assert_refused
from support.fecom_files import Machine, write_experiment
from support.imports import IDLE_WATTS, import_calls, import_tables
from support.tasks_job import TASKS_JOB

CALLS = [("step/load", 0.5, 10), ("step/matmul", 1, 80), ("save/load", 0.5, 20)]


def charts_of(workspace, *arguments):
    return json.loads(workspace.succeed("report", *arguments, "--format=charts").stdout)


def close_to(value):
    """The charts round to seven digits."""
    if isinstance(value, dict):
        return {key: close_to(member) for key, member in value.items()}
    if isinstance(value, list):
        return [close_to(member) for member in value]
    return pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value


def bars_of(timeline):
    """For each lane by its title and depth: the name, start, end and calls of each bar."""
    return {
        (lane["title"], lane["depth"]): [
            (timeline["names"][name], *rest)
            for name, *rest in zip(
                lane["name"], lane["start_s"], lane["end_s"], lane["calls"], strict=True
            )
        ]
        for lane in timeline["lanes"]
    }


def watts_at(timeline, seconds, series="watts"):
    return timeline["sensors"][0][series][int((seconds - timeline["start_s"]) / timeline["step_s"])]


def track_joules(timeline, sensor):
    return sum(filter(None, sensor["watts"])) * timeline["step_s"]


def assert_like_json(workspace, *arguments):
    charts = charts_of(workspace, *arguments)
    assert charts["report"] == close_to(workspace.report(*arguments))
    assert charts["tree"] == close_to(workspace.report(*arguments, "--by=tree")["rows"])
    assert charts["sites"] == close_to(workspace.report(*arguments, "--by=site")["rows"])
    return charts


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("charts"))
    import_calls(workspace, "a.jf", CALLS)
    import_calls(workspace, "b.jf", [(name, s, 2 * watts) for name, s, watts in CALLS])
    import_calls(workspace, "gpu.jf", CALLS, sensor="gpu0")
    return workspace


@pytest.mark.parametrize(
    "options",
    [(), ("b.jf", "--per=images=8"), ("--from=1.25", "--to=2", "--by=type"), ("--by=epoch",)],
)
def test_the_rows_are_those_of_each_grouping(jobs, options):
    assert assert_like_json(jobs, "a.jf", *options)["phases"] == []


def test_power_and_calls_over_time(jobs):
    (timeline,) = charts_of(jobs, "a.jf")["timelines"]
    (sensor,) = timeline["sensors"]
    assert (timeline["run"], timeline["title"], timeline["start_s"]) == (1, "a.jf", 0)
    assert len(sensor["watts"]) * timeline["step_s"] == pytest.approx(4)
    assert (sensor["name"], sensor["estimated"], sensor["in_total"]) == ("cpu0", False, True)
    assert sensor["idle_watts"] == pytest.approx(IDLE_WATTS, abs=0.1)
    assert [watts_at(timeline, s) for s in (0.5, 1.2, 2, 2.7, 3.5)] == [30, 40, 110, 50, 30]
    assert list(bars_of(timeline).values()) == [
        [("step", 1, 1.5, 1), ("step", 1.5, 2.5, 1), ("save", 2.5, 3, 1)],
        [
            ("load", 1.000001, 1.499999, 1),
            ("matmul", 1.500001, 2.499999, 1),
            ("load", 2.500001, 2.999999, 1),
        ],
    ]


def test_a_stretch_keeps_the_times_of_the_job(jobs):
    (timeline,) = charts_of(jobs, "a.jf", "--from=1.25", "--to=2")["timelines"]
    assert timeline["start_s"] == 1.25
    assert track_joules(timeline, timeline["sensors"][0]) == pytest.approx(65, rel=1e-3)
    assert next(iter(bars_of(timeline).values())) == [("step", 1.25, 1.5, 1), ("step", 1.5, 2, 1)]


def test_a_report_from_python_gives_the_same(jobs):
    path = jobs.folder / "a.jf"
    report = jf.open(path).report(by="tree", per="images=8", to_s=2)
    expected = charts_of(jobs, path, "--by=tree", "--per=images=8", "--to=2")
    assert json.loads(report.format("charts")) == expected


def test_two_files_are_compared(jobs):
    charts = charts_of(jobs, "a.jf", "b.jf", "--by=tree")
    expected = json.loads(jobs.jouleflow("compare", "a.jf", "b.jf", "--format=json").stdout)
    assert expected["result"] == "regression"
    assert charts["comparison"] == close_to(expected | {"base_title": "a.jf", "new_title": "b.jf"})
    assert [timeline["title"] for timeline in charts["timelines"]] == ["a.jf", "b.jf"]


def test_what_cannot_be_compared_is_not(jobs):
    assert charts_of(jobs, "a.jf", "b.jf", "gpu.jf")["comparison"] is None
    charts = charts_of(jobs, "a.jf", "gpu.jf")
    assert charts["comparison"] is None
    assert "There is no before and after: cannot compare" in charts["report"]["warnings"][-1]


def test_one_run_can_be_chosen(jobs):
    (timeline,) = charts_of(jobs, "a.jf", "b.jf", "--run=2")["timelines"]
    assert (timeline["run"], watts_at(timeline, 2)) == (2, 190)
    assert_refused(jobs.jouleflow("report", "a.jf", "--format=charts", "--run=2"), 2, "no run 2")


def test_a_gap_is_null_and_temperature_is_beside_it(workspace):
    times = [step / 10 for step in range(101) if not 40 < step < 60]
    samples = ["time_s,power_w,temperature_c", *(f"{s},{50 + s % 1},{40 + s}" for s in times)]
    import_tables(workspace, "run.jf", samples, ["start_s,end_s,name"])
    (timeline,) = charts_of(workspace, "run.jf")["timelines"]
    celsius = timeline["temperatures"][0]["celsius"]
    assert len(celsius) == len(timeline["sensors"][0]["watts"]) == 100
    assert [watts_at(timeline, 5, key) for key in ("watts", "least_watts", "most_watts")] == [
        None
    ] * 3
    assert 50 <= watts_at(timeline, 8.55) <= 51
    assert (celsius[20], celsius[50], celsius[80]) == (42, None, 48)
    assert timeline["lanes"] == []


def test_fecom_data(workspace):
    machine = Machine([(100, 110), (200, 204)])
    records = [machine.record("fit()", 100, 110), machine.record("predict()", 200, 204)]
    write_experiment(workspace.folder / "data", 1, records)
    workspace.succeed("import", "fecom", "data", "-o", "run.jf")
    charts = assert_like_json(workspace, "run.jf")
    (timeline,) = charts["timelines"]
    assert watts_at(timeline, 50) is None
    for track, sensor in zip(timeline["sensors"], charts["report"]["sensors"], strict=True):
        assert track_joules(timeline, track) == pytest.approx(sensor["joules"], rel=0.005)


def test_awkward_names_stay_text(workspace):
    charts = charts_of(workspace, import_awkward_names(workspace))
    assert charts["timelines"][0]["names"] == list(NAMES)
    assert {row["name"] for row in charts["tree"]} >= set(NAMES)


def test_a_long_name_is_cut_and_a_path_is_made_valid(workspace):
    import_calls(workspace, "run.jf", [("矩" * 1000, 0.5, 10)])
    (workspace.folder / "run.jf").rename(workspace.folder / "\udcff.jf")
    charts = charts_of(workspace, "\udcff.jf")
    (timeline,) = charts["timelines"]
    assert timeline["title"] == "?.jf"
    assert timeline["names"] == [charts["tree"][0]["name"]] == ["矩" * 666 + "…"]


def test_a_live_job_with_tasks_phases_and_an_estimate(workspace):
    workspace.measure(TASKS_JOB, "--label=one")
    charts = assert_like_json(workspace, "run.jf")
    assert charts["phases"] == close_to(workspace.report("run.jf", "--by=phase")["rows"])
    by_phase = charts_of(workspace, "run.jf", "--by=phase")
    assert (by_phase["phases"], by_phase["tree"]) == (charts["phases"], charts["tree"])
    (timeline,) = charts["timelines"]
    (sensor,) = timeline["sensors"]
    assert (timeline["title"], sensor["estimated"]) == ("one", True)
    assert track_joules(timeline, sensor) == pytest.approx(charts["report"]["joules"], rel=0.1)
    lanes = bars_of(timeline)
    assert lanes["phase", 0][0][0] == "forward"
    assert len(lanes["epoch", 0]) == 1
    depths = {bar[0]: depth for (_, depth), bars in lanes.items() for bar in bars}
    assert depths["a"] < depths["b"] < depths["a inner"] < depths["b inner"]
    assert all(a[2] <= b[1] for bars in lanes.values() for a, b in pairwise(bars))


def test_two_variants_are_compared(workspace):
    for path, label in (("a.jf", "old"), ("b.jf", "new"), ("c.jf", "old")):
        workspace.succeed("run", "-o", path, f"--label={label}", "--", "true")
    comparison = charts_of(workspace, "a.jf", "b.jf", "c.jf")["comparison"]
    keys = ("base_title", "base_runs", "new_title", "new_runs")
    assert [comparison[key] for key in keys] == ["old", 2, "new", 1]
    chosen = charts_of(workspace, "a.jf", "b.jf", "c.jf", "--where=label=new")
    assert [timeline["title"] for timeline in chosen["timelines"]] == ["new"]
    assert chosen["comparison"] is None


@pytest.mark.slow
def test_a_running_process_has_power_and_no_calls(workspace):
    with workspace.start("sh", "-c", "while :; do :; done") as process:
        try:
            workspace.succeed("run", "-o", "run.jf", "--pid", process.pid, "--duration=1")
        finally:
            process.kill()
    charts = assert_like_json(workspace, "run.jf")
    (timeline,) = charts["timelines"]
    assert timeline["lanes"] == []
    joules = track_joules(timeline, timeline["sensors"][0])
    assert joules == pytest.approx(charts["report"]["joules"], rel=0.1)


def test_a_recording_that_was_written_over_is_refused(workspace):
    path = workspace.folder / import_calls(workspace, "run.jf", CALLS)
    report = jf.open(path).report()
    path.write_bytes((workspace.folder / import_calls(workspace, "other.jf", CALLS)).read_bytes())
    with pytest.raises(jf.Error, match="was replaced after this report"):
        report.format("charts")
