"""The charts stay small whatever the recording, and what they leave out is accounted for."""

import json
from itertools import pairwise

import pytest

from support.imports import import_tables

pytestmark = pytest.mark.slow
MOST_BYTES = 6_000_000


def small_charts(workspace, *arguments):
    text = workspace.succeed("report", *arguments, "--format=charts").stdout
    assert len(text.replace("<", "\\u003c").encode()) < MOST_BYTES
    return json.loads(text)


def import_spans(workspace, spans, seconds, path="run.jf"):
    """Spans are (start, end, name, thread). A steady 50 W is drawn."""
    samples = (f"{step / 100},{step / 2}" for step in range(100 * seconds + 1))
    lines = (f"{start:.9f},{end:.9f},{name},{thread}" for start, end, name, thread in spans)
    return import_tables(
        workspace, path, ["time_s,energy_j", *samples], ["start_s,end_s,name,thread", *lines]
    )


def calls_in(timeline):
    return sum(sum(lane["calls"]) for lane in timeline["lanes"])


@pytest.mark.parametrize(
    ("count", "padding"), [(20_000, ""), (2000, "<" * 1500)], ids=["many", "long"]
)
def test_many_names_still_add_up(workspace, count, padding):
    step_s = 2 / count
    spans = [(i, i + 1, f"half {i}", 0) for i in (1, 2)]
    spans += [(1 + i * step_s, 1 + (i + 0.5) * step_s, f"{i}{padding}", 0) for i in range(count)]
    charts = small_charts(workspace, import_spans(workspace, spans, 4))
    report, tree = charts["report"], charts["tree"]
    for rows in (report["rows"], tree, charts["sites"]):
        assert sum(row["joules"] for row in rows) == pytest.approx(200, rel=1e-5)
        assert sum(row["calls"] for row in rows) == count + 2
    rest = report["rows"][-1]
    assert rest["name"].endswith(" more rows)")
    assert (rest["resolved"], rest["net_joules_low"]) == (False, None)
    assert any("cheapest are summed up" in warning for warning in report["warnings"])
    for index, half in enumerate(tree):
        if half["name"].startswith("half"):
            end = next((i for i in range(index + 1, len(tree)) if tree[i]["depth"] == 0), None)
            within_j = sum(row["inclusive"]["joules"] for row in tree[index + 1 : end])
            assert half["joules"] + within_j == pytest.approx(half["inclusive"]["joules"], rel=1e-5)
    assert calls_in(charts["timelines"][0]) == count + 2


def test_brief_calls_are_merged_and_long_ones_are_not(workspace):
    spans = [(3, 3.001, "alone", 0)]
    for i in range(150_000):
        spans += [(1 + i * 1e-5, 1 + (i + 0.2) * 1e-5, "minor", 0)]
        spans += [(1 + (i + 0.3) * 1e-5, 1 + (i + 0.9) * 1e-5, "major", 0)]
    (timeline,) = small_charts(workspace, import_spans(workspace, spans, 4))["timelines"]
    (lane,) = timeline["lanes"]
    assert sum(lane["calls"]) == len(spans)
    assert 30_000 < len(lane["calls"]) < 100_000
    assert timeline["names"] == ["major", "alone"]
    assert (lane["start_s"][-1], lane["end_s"][-1], lane["calls"][-1]) == (3, 3.001, 1)
    assert all(end <= start for end, start in zip(lane["end_s"], lane["start_s"][1:], strict=False))


def test_many_threads_share_lanes(workspace):
    spans = [(1 + i / 2000, 1 + (i + 2.5) / 2000, "request", i) for i in range(3000)]
    charts = small_charts(workspace, import_spans(workspace, spans, 4))
    (timeline,) = charts["timelines"]
    assert [lane["title"] for lane in timeline["lanes"]][48:] == ["2952 others"] * 3
    assert calls_in(timeline) == 3000


def test_calls_that_lie_too_deep_are_counted(workspace):
    spans = [(1 + i / 100, 3 - i / 100, "again", 0) for i in range(40)]
    charts = small_charts(workspace, import_spans(workspace, spans, 4))
    assert [lane["depth"] for lane in charts["timelines"][0]["lanes"]] == list(range(24))
    assert "has no lanes for 16 spans" in charts["report"]["warnings"][-1]


def test_many_runs(workspace):
    values = ",".join(map(str, range(20)))
    workspace.succeed(
        "sweep", "-o", "run.jf", f"--param=n={values}", "--repeat=1", "--", "true", "{n}"
    )
    charts = small_charts(workspace, "run.jf")
    assert [timeline["run"] for timeline in charts["timelines"]] == list(range(1, 13))
    assert all(timeline["title"].startswith("n=") for timeline in charts["timelines"])
    assert (len(charts["report"]["points"]), charts["comparison"]) == (20, None)


HISTORIES = """
import time
import jouleflow as jf
from support.series import add
for step in range(40):
    for node in range(1500):
        add(f"node {node}", "Conv", latency_s=step / 7, joules=step / 3, error=step / 9)
    time.sleep(0.05)
with jf.span("node 1499"):
    sum(range(10**7))
"""


def test_the_histories_of_the_costliest_subjects_are_kept_whole(workspace):
    workspace.measure(HISTORIES)
    report = small_charts(workspace, "run.jf")["report"]
    histories = report["histories"]
    assert histories[0]["subject"] == "node 1499"
    assert 600 < len(histories) < 4500
    assert len(histories) == 3 * len({history["subject"] for history in histories})
    assert all(a < b for history in histories for a, b in pairwise(history["values"]))
    assert f"The charts have {len(histories)} of the 4500 histories" in report["warnings"][-1]
