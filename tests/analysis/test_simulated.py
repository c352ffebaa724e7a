"""The attribution on simulated traces, one seed each. `make bench-accuracy` runs twenty."""

import importlib.util
import sys

import accuracy
import pytest
import simulate

from support.commands import ROOT

# Looser than the benchmark's limits on the mean, since this is a single trace.
MOST_MISPLACED = {"hopeless": 1.5, "inference": 0.1, "gpu-hidden-tail": 0.2, "gpu-status": 0.04}
MOST_MISPLACED |= {"async-part-lost": 0.6, "async-loop": 0.5, "async-gaps": 0.1}
SLOW = {"async-loop", "async-streams", "async-gaps"}


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW))
        for name in simulate.SCENARIOS
        if name != "async-untraced"
    ],
)
def test_energy_lands_on_the_right_rows(scenario):
    score = accuracy.score(scenario, seed=100)
    assert score.misplaced <= MOST_MISPLACED.get(scenario, 0.02)
    if scenario not in accuracy.KNOWN_FAILURES:
        assert sum(score.covered) >= 0.7 * len(score.covered)
    assert any(score.resolved) == (scenario not in ("hopeless", "async-part-lost"))


@pytest.mark.slow
def test_untraced_work_goes_to_the_call_that_waits(tmp_path):
    report = accuracy.report_of("async-untraced", 100, tmp_path)
    assert report.rows[0].name == "call6"
    assert report.rows[0].net_joules > 0.9 * report.net_joules


@pytest.mark.parametrize(
    ("scenario", "warning"),
    [("other-processes", "machine was busy"), ("gaps", "has a gap"), ("gpu-late", "ms late")],
)
def test_trouble_gets_its_warning(tmp_path, scenario, warning):
    assert any(warning in line for line in accuracy.report_of(scenario, 100, tmp_path).warnings)


@pytest.mark.parametrize("scenario", ["train-step", "gpu", "gpu-averaged"])
def test_a_clean_trace_gets_no_warning_and_no_background_row(tmp_path, scenario):
    report = accuracy.report_of(scenario, 100, tmp_path)
    assert report.warnings == []
    assert {row.name for row in report.rows if not row.calls} == {"(idle)", "(unattributed)"}


def test_the_first_scenarios_are_those_of_the_reference_simulator(tmp_path, monkeypatch):
    path = ROOT.parent / "shared/truth/simulate.py"
    if not path.exists():
        pytest.skip("the reference simulator is not beside this checkout")
    spec = importlib.util.spec_from_file_location("reference", path)
    reference = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "reference", reference)
    spec.loader.exec_module(reference)
    for name, scenario in reference.SCENARIOS.items():
        reference.write(scenario, tmp_path / "theirs", 1)
        simulate.write(simulate.SCENARIOS[name], tmp_path / "ours", 1)
        for table in (tmp_path / "theirs").iterdir():
            assert table.read_bytes() == (tmp_path / "ours" / table.name).read_bytes()
