"""Merging the recordings of a job, against simulated ones whose truth is known."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from pytest import approx

import jouleflow as jf
from support import simulated_job as sim
from support.awkward_names import NAMES
from support.commands import assert_refused, calls_of, rows_of
from support.simulated_job import COLLECTIVE, Job


def merged(workspace, job, *options):
    job.write(workspace.folder / "job")
    return workspace.report("job", *options)


def warnings_of(report):
    return "\n".join(report["warnings"])


@pytest.mark.parametrize("kind", [{}, {"sensor": "perf"}, {"is_one_recording_a_node": True}])
def test_each_node_counts_once_and_each_rank_gets_its_own(workspace, kind):
    job = Job(**kind)
    report = merged(workspace, job, "--by=rank")
    assert (report["runs"], report["partial"], report["warnings"]) == (1, False, [])
    assert report["joules"] == approx(job.joules, rel=1e-3)
    assert report["seconds"] == approx(job.seconds)
    assert report["counts"] == {"tokens": 6 * sim.TOKENS}
    (found,) = report["jobs"]
    assert [node["ranks"] for node in found["nodes"]] == ["0-1", "2-3", "4-5"]
    for rank in found["ranks"]:
        number = rank["rank"]
        assert rank["node"] == f"n{number // 2}"
        assert rank["joules"] == rows_of(report)[f"rank {number}"]["joules"]
        assert rank["net_joules"] == approx(job.net_joules(number), rel=0.05)
        assert calls_of(rank) == {"compute": job.steps, COLLECTIVE: job.steps}
        assert rank["waiting_seconds"] == approx(job.busy_seconds(number)[1])
    waiting_s = sum(job.busy_seconds(rank)[1] for rank in range(6))
    assert found["waiting_joules"] == approx(waiting_s * (sim.WAIT_W + sim.IDLE_W / 2), rel=0.03)


@pytest.mark.slow
def test_rows_add_up_over_nodes(workspace):
    job = Job()
    assert calls_of(merged(workspace, job)) == {"compute": 120, COLLECTIVE: 120}
    rows = rows_of(workspace.report("job", "--by=node"))
    assert {name: row["joules"] for name, row in rows.items()} == approx(
        {f"n{node}": job.node_joules(node) for node in range(3)}, rel=1e-3
    )
    for key in ("tree", "site", "type", "phase"):
        assert workspace.report("job", "--by", key)["joules"] == approx(job.joules, rel=1e-3)


def test_an_estimate_adds_cpu_time_and_counts_idle_power_once(workspace):
    job = Job(sensor=None, straggler=1)
    report = merged(workspace, job)
    net = [job.busy_seconds(r)[0] * (sim.BUSY_W_PER_CPU - sim.IDLE_W_PER_CPU) for r in range(6)]
    idle_joules = 3 * job.seconds * sim.CPU_COUNT * sim.IDLE_W_PER_CPU
    assert report["estimated"] and report["joules"] == approx(idle_joules + sum(net), rel=2e-3)
    assert [rank["net_joules"] for rank in report["jobs"][0]["ranks"]] == approx(net, rel=2e-3)


def test_ranks_that_are_bound_to_their_own_cpus_each_bring_idle_power(workspace):
    paths = Job(nodes=1, sensor=None, steps=4).write(workspace.folder / "job")
    with closing(sqlite3.connect(paths[1])) as database, database:
        database.execute("INSERT INTO run VALUES (1, 'first_cpu', ?)", [sim.CPU_COUNT])
    (estimate,) = workspace.report("job")["sensors"]
    assert estimate["idle_watts"] == approx(2 * sim.CPU_COUNT * sim.IDLE_W_PER_CPU)


def test_a_gpu_is_charged_to_the_rank_that_uses_it(workspace):
    job = Job(nodes=2, has_gpus=True, straggler=0)
    rows = rows_of(merged(workspace, job, "--by=rank"))
    for rank in range(4):
        truth = sim.GPU_IDLE_W * job.seconds + sim.GPU_W * job.busy_seconds(rank)[0]
        assert rows[f"rank {rank}"]["by_kind"]["gpu"]["joules"] == approx(truth, rel=0.01)


@pytest.mark.parametrize(
    ("ahead_s", "has_collectives"), [(1.5, True), (-4, True), (7200, True), (-7200, False)]
)
def test_a_wrong_clock_changes_nothing(workspace, ahead_s, has_collectives):
    job = Job(clock_ahead_s={1: ahead_s}, has_collectives=has_collectives)
    report = merged(workspace, job)
    assert report["seconds"] == approx(job.seconds, abs=1e-3)
    assert report["joules"] == approx(job.joules, rel=1e-3)
    leads_s = [node["clock_ahead_seconds"] for node in report["jobs"][0]["nodes"]]
    assert leads_s == approx([0, ahead_s, 0], abs=1e-3)
    assert "The clock of n1" in warnings_of(report)
    stretch = workspace.report("job", "--from=2", "--to=4.1")
    assert stretch["seconds"] == approx(2.1)
    assert stretch["joules"] == approx(sum(job.node_joules(n, 2, 4.1) for n in range(3)), rel=3e-3)


def test_jobs_are_repeats_and_copies_count_once(workspace):
    job = Job(nodes=2)
    paths = job.write(workspace.folder / "job")
    Job(nodes=2, job_id="again").write(workspace.folder / "job", "again")
    shutil.copy(paths[1], workspace.folder / "copy.jf")
    report = workspace.report("job", "copy.jf", paths[0])
    assert report["runs"] == 2 and report["joules"] == approx(job.joules, rel=1e-3)
    assert "counts once" in warnings_of(report)
    assert_refused(workspace.jouleflow("report", "job", "-o", paths[0]), 2, "overwrite")


@pytest.mark.slow
def test_an_id_that_recurs_joins_only_what_overlaps(workspace):
    for start_s in (1.8e9, 1.8e9 + 60):
        job = Job(nodes=2, wall_start_s=start_s, keys={"job_id_recurs": 1})
        job.write(workspace.folder / "job", f"at{start_s:.0f}")
    report = workspace.report("job")
    assert report["runs"] == 2 and report["joules"] == approx(job.joules, rel=1e-3)


def damage_samples(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE sample_chunks SET data = x'ff'")


@pytest.mark.parametrize(
    ("spoil", "names_file"),
    [(lambda p: p.unlink(), False), (lambda p: p.write_text("?"), True), (damage_samples, True)],
)
def test_a_lost_node_is_named_and_never_passes_a_gate(workspace, spoil, names_file):
    job = Job()
    Job(job_id="base").write(workspace.folder / "base")
    for path in job.write(workspace.folder / "job")[4:]:
        spoil(path)
    report = workspace.report("job")
    assert report["partial"] and report["jobs"][0]["missing_ranks"] == "4-5"
    assert report["joules"] == approx(job.node_joules(0) + job.node_joules(1), rel=1e-3)
    assert ("job.5.jf" in warnings_of(report)) == names_file
    assert "PARTIAL" in workspace.succeed("report", "job").stdout
    assert_refused(workspace.jouleflow("compare", "base", "job"), 2, "partial", "ranks 4-5")
    with_repeat = workspace.report("base", "job")
    assert not with_repeat["partial"] and "ranks 4-5" in warnings_of(with_repeat)


def test_a_killed_node_counts_until_its_end(workspace):
    job = Job(killed_at_s={1: 4.1}, clock_ahead_s={1: 3600})
    report = merged(workspace, job)
    assert report["partial"] and "On n1, ranks 2-3 did not finish" in warnings_of(report)
    assert report["joules"] == approx(job.joules, rel=1e-3)
    assert report["seconds"] == approx(job.seconds, abs=1e-3)
    assert [node["finished"] for node in report["jobs"][0]["nodes"]] == [True, False, True]
    late = workspace.report("job", "--from=5")
    assert late["joules"] == approx(job.node_joules(0, 5) + job.node_joules(2, 5), rel=3e-3)


@pytest.mark.slow
def test_a_job_on_fewer_nodes_is_other_hardware(workspace):
    Job(job_id="base", keys={"rank_count": 0}).write(workspace.folder / "base")
    Job(nodes=2, keys={"rank_count": 0}).write(workspace.folder / "job")
    result = workspace.jouleflow("compare", "base", "job")
    assert result.returncode == 2 and "the number of nodes was 3, and then 2" in result.stderr


@pytest.mark.parametrize("later_id", ["job", "new id"])
def test_segments_add_up_without_the_queue(workspace, later_id):
    first = Job(nodes=2, keys={"allocation": "7", "outcome": "failed"})
    later = Job(2, steps=10, job_id=later_id, wall_start_s=1.8e9 + 86400)
    later.keys = {"allocation": "7", "segment": 1}
    later.write(workspace.folder / "job", "later")
    assert "no recording of segment 0" in warnings_of(workspace.report("job"))
    report = merged(workspace, first)
    assert (report["runs"], report["warnings"], report["jobs"][0]["segment_count"]) == (1, [], 2)
    assert report["seconds"] == approx(first.seconds + later.seconds)
    assert report["joules"] == approx(first.joules + later.joules, rel=1e-3)
    after = workspace.report("job", "--from", first.seconds)
    assert after["joules"] == approx(later.joules, rel=2e-3)


@pytest.mark.slow
def test_a_straggler_is_found_and_an_even_job_has_none(workspace):
    Job().write(workspace.folder / "even")
    assert workspace.report("even")["findings"] == []
    job = Job(straggler=3)
    report = merged(workspace, job)
    (finding,) = report["findings"]
    assert (finding["kind"], finding["title"]) == ("straggler", "The other ranks wait for rank 3")
    joules = [job.node_joules(node) for node in range(3)]
    assert report["jobs"][0]["node_imbalance"] == approx(
        3 * max(joules) / sum(joules) - 1, rel=0.01
    )
    assert workspace.report("job", "--by=phase")["findings"][0]["title"] == finding["title"]


@pytest.mark.slow
def test_timelines_are_aligned_and_bounded(workspace):
    job = Job(nodes=14, ranks_per_node=1, steps=6, clock_ahead_s={2: 3600})
    job.write(workspace.folder / "job")
    charts = json.loads(workspace.succeed("report", "job", "--format=charts").stdout)
    whole, *nodes = charts["timelines"]
    assert sum(whole["sensors"][0]["watts"]) * whole["step_s"] == approx(job.joules, rel=2e-3)
    assert [node["title"] for node in nodes] == [f"n{node}" for node in range(12)]
    assert [node["start_s"] for node in nodes] == approx([0] * 12, abs=1e-3)
    assert charts["job"]["node_count"] == 14


@pytest.mark.slow
def test_every_format_keeps_awkward_names_as_text(workspace):
    job = Job(len(NAMES), 1, steps=4, node_names=NAMES, call_name=NAMES[0], straggler=4)
    assert [node["name"] for node in merged(workspace, job)["jobs"][0]["nodes"]] == list(NAMES)
    texts = {
        name: workspace.succeed("report", "job", "--by=rank", "--format", name).stdout
        for name in ("table", "markdown", "latex", "method", "csv", "html", "trace", "fecom")
    }
    assert "\x1b" not in texts["table"] + texts["markdown"] + texts["latex"]
    assert NAMES[0] not in texts["html"] + texts["markdown"].replace(f"`{NAMES[0]}`", "")
    assert "7 ranks on 7 nodes" in texts["method"] and "waiting in collectives" in texts["markdown"]
    events = json.loads(texts["trace"])["traceEvents"]
    assert sum(event["name"] == COLLECTIVE for event in events) == 4 * len(NAMES)
    assert len(json.loads(texts["fecom"])) == 8 * len(NAMES)


def test_python_opens_a_folder(tmp_path):
    job = Job()
    job.write(tmp_path)
    report = jf.open(tmp_path).report("rank")
    assert not report.partial and report.joules == approx(job.joules, rel=1e-3)
    assert [rank.rows[0].calls for rank in report.jobs[0].ranks] == [job.steps] * 6
    assert "n2" in report.format("markdown")
