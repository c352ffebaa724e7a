"""Each finding on a fault whose joules are known, and on near misses."""

import sqlite3
from contextlib import closing

import pytest

import jouleflow as jf
from support.awkward_names import NAMES
from support.power_scripts import Step, import_steps

IDLE_W, BUSY_W = 50, 250
QUIET = Step("", 1, IDLE_W)


def findings_of(workspace, *paths, **options):
    return jf.open(*(workspace.folder / path for path in paths)).report(**options).findings


def training(load_s=1.0, work_s=1.0, rounds=4, load="data", busy_in_load=0, type="(phase)"):
    load_watts = IDLE_W + busy_in_load * (BUSY_W - IDLE_W)
    pair = [
        Step(load, load_s, load_watts, type, {"gpu_busy": busy_in_load}),
        Step("step", work_s, BUSY_W, type, {"gpu_busy": 1}),
    ]
    return [QUIET, *pair * rounds, QUIET]


def without_readings(steps):
    return [Step(step.name, step.seconds, step.watts, step.type) for step in steps]


@pytest.mark.parametrize(
    ("steps", "row", "source"),
    [
        (training(), "data", "utilisation"),
        (without_readings(training(load="load_batch", type="")), "load_batch", "power"),
    ],
)
def test_a_gpu_that_waits_for_data(workspace, steps, row, source):
    (finding,) = findings_of(workspace, import_steps(workspace, steps))
    assert (finding.kind, finding.row, finding.estimated) == ("idle_gpu", row, False)
    assert finding.joules == pytest.approx(4 * IDLE_W, rel=0.02)
    assert "4.00 s of 10.00 s" in finding.evidence
    assert source in finding.evidence


def test_waits_shorter_than_a_reading_give_an_upper_bound(workspace):
    path = import_steps(workspace, training(0.05, 0.05, rounds=80), window_s=0.2)
    (finding,) = findings_of(workspace, path)
    assert finding.joules == pytest.approx(4 * IDLE_W, rel=0.02)
    assert finding.estimated
    assert "up to" in finding.evidence


@pytest.mark.parametrize(
    "steps",
    [
        training(busy_in_load=1),
        without_readings(training(busy_in_load=0.5)),
        training(load_s=0.1, work_s=2),
        training(load="checkpoint"),
        training(load="load_model", type=""),
        training(work_s=0),
        without_readings(training(work_s=0)),
    ],
    ids=["prefetched", "lighter work", "brief", "saving", "no data", "unused", "unused, by power"],
)
def test_a_gpu_that_is_not_starved(workspace, steps):
    assert findings_of(workspace, import_steps(workspace, steps)) == []


def test_a_worker_that_reads_ahead_is_not_waited_for(workspace):
    steps = training(load="checkpoint")
    steps.insert(1, Step("data", 0.05, IDLE_W, "(phase)"))
    path = import_steps(workspace, steps, more_spans=[(1, 9, "data", "(phase)", "worker")])
    assert findings_of(workspace, path) == []


def heating(slow_s=0.2, slow_calls=20, name="step"):
    hot = {"throttled": 1, "temperature_c": 91}
    return [
        QUIET,
        *[Step(name, 0.1, BUSY_W)] * 20,
        *[Step(name, slow_s, 150, "", hot)] * slow_calls,
    ]


def test_throttling_costs_the_idle_power_of_the_lost_time(workspace):
    (finding,) = findings_of(workspace, import_steps(workspace, heating()))
    assert (finding.kind, finding.title, finding.row) == ("throttling", "gpu0 is throttled", "step")
    assert finding.joules == pytest.approx(20 * 0.1 * IDLE_W, rel=0.01)
    assert all(part in finding.evidence for part in ("4.00 s", "91 C", "200 ms against 100 ms"))


def test_throttling_with_nothing_to_compare_gives_an_upper_bound(workspace):
    (finding,) = findings_of(workspace, import_steps(workspace, heating(4, 1)))
    assert finding.joules == pytest.approx(4 * IDLE_W, rel=0.01)
    assert "at most" in finding.evidence


@pytest.mark.parametrize("steps", [heating(slow_s=0.1), heating(slow_calls=2)])
def test_throttling_that_is_harmless_or_brief(workspace, steps):
    assert findings_of(workspace, import_steps(workspace, steps)) == []


def relabel(workspace, path, column, quantity, sensor):
    """The CSV has no column for some quantities, so another one stands in."""
    with closing(sqlite3.connect(workspace.folder / path)) as database, database:
        change = "UPDATE series SET quantity = ?, sensor = ? WHERE quantity = ?"
        database.execute(change, (quantity, sensor, column))
    return path


def test_a_cpu_counts_its_throttling(workspace):
    steps = [Step("", 0.01, BUSY_W, "", {"gpu_contexts": count}) for count in range(1, 401)]
    path = import_steps(workspace, [QUIET, *steps], sensor="cpu0")
    (finding,) = findings_of(
        workspace, relabel(workspace, path, "gpu_contexts", "throttle_count", "cpu0")
    )
    assert (finding.title, finding.row) == ("cpu0 is throttled", None)
    assert finding.joules == pytest.approx(4 * IDLE_W, rel=0.01)


@pytest.mark.parametrize(("spinning_cpus", "joules"), [(1, [4 * 20]), (0.2, [])])
def test_spinning_has_its_share_of_the_measured_joules(workspace, spinning_cpus, joules):
    """Two CPUs are busy for 4 s, at 20 W each."""
    times_s = [i / 100 for i in range(1, 401)]
    readings = [{"job_cpu_s": 2 * s, "machine_cpu_s": spinning_cpus * s} for s in times_s]
    steps = [Step("serve", 0.01, IDLE_W + 40, "", one) for one in readings]
    path = import_steps(workspace, [QUIET, *steps], sensor="cpu0")
    relabel(workspace, path, "machine_cpu", "job_spin", "spin-openmp")
    findings = findings_of(workspace, path)
    assert [finding.joules for finding in findings] == pytest.approx(joules, rel=0.01)
    assert all("OMP_WAIT_POLICY" in finding.advice for finding in findings)


SIZES = (1, 2, 4, 8)


def sweep(workspace, net_watts_of, bytes_of=None, parameter="n"):
    """Runs of one second's call with no idle power, so that its joules are its watts."""
    for n in SIZES:
        steps = [Step("", 0.3, 0), Step("solve", 1, net_watts_of(n)), Step("", 0.3, 0)]
        path = import_steps(workspace, steps, f"{n}.jf", "cpu0")
        with closing(sqlite3.connect(workspace.folder / path)) as database, database:
            if parameter:
                database.execute("DELETE FROM run WHERE key = 'parameters'")
                database.execute("INSERT INTO run VALUES (1, 'parameters', ?)", [f"n={n}"])
            if bytes_of:
                database.execute("INSERT INTO arguments VALUES (1, 0, '', 1, ?)", [bytes_of(n)])
    return [f"{n}.jf" for n in SIZES]


@pytest.mark.parametrize("parameter", ["n", None])
def test_energy_that_grows_with_the_square(workspace, parameter):
    paths = sweep(workspace, lambda n: 10 * n * n, lambda n: 1000 * n, parameter)
    (finding,) = findings_of(workspace, *paths)
    assert (finding.kind, finding.row) == ("growth", "solve")
    assert finding.joules == pytest.approx(sum(10 * n * (n - 1) for n in SIZES) / 4, rel=0.01)
    assert f"{parameter or 'argument bytes'} to the power 2.00" in finding.evidence
    for by in ("site", "type", "tree", "phase", "epoch"):
        assert findings_of(workspace, *paths, by=by) == [finding]


@pytest.mark.parametrize(
    ("watts_of", "bytes_of"),
    [
        (lambda n: 10 * n, None),
        (lambda n: n * (10 + n.bit_length()), None),
        (lambda n: 10 * n * n, lambda n: 1000 * n * n),
        ({1: 10, 2: 9, 4: 300, 8: 100}.get, None),
    ],
    ids=["linear", "n log n", "the side of a matrix", "noise"],
)
def test_energy_that_keeps_step_with_its_input(workspace, watts_of, bytes_of):
    assert findings_of(workspace, *sweep(workspace, watts_of, bytes_of)) == []


def test_findings_are_ordered_and_the_same_in_every_view(workspace):
    path = import_steps(workspace, training() + heating())
    findings = findings_of(workspace, path)
    assert [finding.kind for finding in findings] == ["idle_gpu", "throttling"]
    for by in ("site", "type", "tree", "phase", "epoch"):
        assert findings_of(workspace, path, by=by) == findings
    assert [finding.kind for finding in findings_of(workspace, path, from_s=10)] == ["throttling"]
    table = workspace.succeed("report", path).stdout
    assert "gpu0 is idle while data loads; 200 J at stake" in table
    assert "gpu0 is throttled; 100 J estimated at stake" in table


def test_repeats_give_the_mean_and_drop_an_accident(workspace):
    hot = import_steps(workspace, heating(), "hot.jf")
    cool = [import_steps(workspace, heating(slow_calls=0), f"{i}.jf") for i in range(3)]
    (finding,) = findings_of(workspace, cool[0], hot)
    assert finding.joules == pytest.approx(50, rel=0.01)
    assert finding.evidence.startswith("In 1 of 2 runs, most in run 2.")
    assert findings_of(workspace, hot, *cool) == []


@pytest.mark.parametrize("name", [*NAMES, "%s%n" * 1000])
def test_names_stay_text(workspace, name):
    report = jf.open(workspace.folder / import_steps(workspace, heating(name=name))).report()
    assert report.findings[0].row == name
    assert name in report.findings[0].evidence
    assert "\x1b" not in str(report)
