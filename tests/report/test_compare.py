"""`jouleflow compare`. bench/compare.py measures its rates of error."""

import json
import math
import statistics

import compare as simulated
import pytest
from scipy import stats

import jouleflow as jf
from support.commands import Workspace, assert_refused
from support.imports import import_calls

FIT_WATTS = {"base": [100, 102, 98, 101], "same": [99, 101, 102], "more": [112, 115, 111, 114, 113]}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("runs"))
    workspace.sides = {
        side: [
            import_calls(
                workspace,
                f"{side}{i}.jf",
                [("load", 8, 70 + 6 * (i % 2)), ("fit", 2, watts), (f"only_{side}", 0.1, 50)],
            )
            for i, watts in enumerate(values)
        ]
        for side, values in FIT_WATTS.items()
    }
    return workspace


def compare(runs, base, new, *options):
    result = runs.jouleflow(
        "compare", *runs.sides[base], "--to", *runs.sides[new], "--format=json", *options
    )
    found = json.loads(result.stdout)
    assert result.returncode == found["regression"]
    return found, {row["name"]: row for row in found["rows"]}


def test_a_rise_in_one_call_is_found_with_its_size(runs):
    found, rows = compare(runs, "base", "more")
    base, new = ([2 * (30 + watts) for watts in FIT_WATTS[side]] for side in ("base", "more"))
    test, fit = stats.ttest_ind(new, base, equal_var=False), rows["fit"]
    assert found["regression"] and found["rows"][0] is fit and fit["verdict"] == "higher"
    assert fit["p_value"] == pytest.approx(test.pvalue, rel=0.05)
    assert fit["p_value"] < fit["adjusted_p_value"] < 0.01
    interval = [limit / statistics.mean(base) for limit in test.confidence_interval()]
    assert [fit["change_low"], fit["change_high"]] == pytest.approx(interval, rel=0.01)
    pooled = math.sqrt((3 * statistics.variance(base) + 4 * statistics.variance(new)) / 7)
    effect = (statistics.mean(new) - statistics.mean(base)) / pooled * (1 - 3 / 27)
    assert fit["effect_size"] == pytest.approx(effect, rel=0.01)
    assert rows["load"]["verdict"] == found["total"]["verdict"] == "no clear change"


def test_only_a_rise_above_the_limit_fails(runs):
    assert compare(runs, "base", "more", "--fail-above", "5%")[0]["regression"]
    found, rows = compare(runs, "base", "more", "--fail-above=11%")
    assert found["regression"] and rows["fit"]["change"] < 0.11 < rows["fit"]["net_change"]
    found, rows = compare(runs, "base", "more", "--fail-above=14")
    assert not found["regression"] and rows["fit"]["verdict"] == "higher"
    found, rows = compare(runs, "more", "base")
    assert not found["regression"] and rows["fit"]["verdict"] == "lower"


def test_a_call_that_was_replaced_is_named_and_fails_nothing(runs):
    found, rows = compare(runs, "base", "same")
    assert not found["regression"]
    assert (rows["only_base"]["verdict"], rows["only_same"]["verdict"]) == ("removed", "added")


def test_runs_that_prove_little_are_inconclusive(runs):
    noisy = [
        import_calls(runs, f"noisy{w}.jf", [("load", 8, w), ("fit", 2, 100)]) for w in (60, 120)
    ]
    result = runs.jouleflow("compare", *runs.sides["base"], "--to", *noisy)
    assert_refused(result, 2, "inconclusive", "too varied")
    assert "inconclusive" in result.stdout and "No regression" not in result.stdout


def test_a_longer_wait_for_the_machine_is_no_regression(runs):
    calls = [[("(settling)", seconds, 40), ("fit", 2, 100)] for seconds in (4, 9)]
    paths = [import_calls(runs, f"wait{i}.jf", one) for i, one in enumerate(calls)]
    total = jf.compare(*(runs.folder / path for path in paths)).total
    assert total.change == pytest.approx(0, abs=0.01) and not total.regression


@pytest.mark.parametrize("options", [[], ["--repeat=2"]])
def test_a_job_that_crashed_passes_no_gate_and_joins_no_mean(workspace, options):
    workspace.succeed("run", "-o", "base.jf", "--", "true")
    result = workspace.jouleflow("run", *options, "-o", "new.jf", "--", "false")
    assert "The job failed" in result.stderr
    assert_refused(workspace.jouleflow("compare", "base.jf", "new.jf"), 2, "new.jf has no complete")
    assert workspace.report("base.jf", "new.jf")["runs"] == 1


def test_one_run_a_side_can_pass_only_if_it_has_many_calls(runs):
    assert_refused(runs.jouleflow("compare", "base0.jf", "base0.jf"), 2, "Too few runs")
    path = import_calls(runs, "loop.jf", [("load", 0.2, 70), ("fit", 0.2, 100)] * 20)
    result = runs.succeed("compare", path, path)
    assert "No regression" in result.stdout and "--repeat" in result.stdout


def test_python_gives_the_same(runs):
    base, more = ([runs.folder / name for name in runs.sides[side]] for side in ("base", "more"))
    result = jf.compare(jf.open(*base), more, fail_above=0.05)
    assert result.regression and (result.base_runs, result.new_runs) == (4, 5)
    assert result.rows[0].change == compare(runs, "base", "more")[1]["fit"]["change"]
    assert "REGRESSION" in str(result)
    with pytest.raises(ValueError, match="for 5%"):
        jf.compare(base, more, fail_above=5)


def test_only_like_is_compared_with_like(runs):
    runs.succeed("run", "-o", "estimate.jf", "--", "true")
    import_calls(runs, "gpu.jf", [("fit", 2, 100)], "gpu0")
    for pair in ["estimate.jf", "base0.jf"], ["base0.jf", "--to", "base1.jf", "estimate.jf"]:
        assert_refused(runs.jouleflow("compare", *pair), 2, "an estimate with a measurement")
    assert_refused(runs.jouleflow("compare", "base0.jf", "gpu.jf"), 2, "different parts")
    result = runs.jouleflow("compare", "estimate.jf", "estimate.jf")
    assert_refused(result, 2, "inconclusive: Too few runs")
    assert "ESTIMATED" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["base0.jf"], "two recordings"),
        (["base0.jf", "base1.jf", "base2.jf"], "--to"),
        (["base0.jf", "absent.jf"], "absent.jf"),
        (["base0.jf", "base1.jf", "--fail-above=0.05"], "percentage"),
        (["base0.jf", "base1.jf", "--fail-above=-5%"], "percentage"),
        (["base0.jf", "base1.jf", "--by=tree"], "by name"),
        (["base0.jf", "base1.jf", "--format=fecom"], "table, json, latex, markdown"),
        (["base0.jf", "base1.jf", "-o", "base1.jf"], "overwrite"),
    ],
)
def test_a_wrong_request_is_refused(runs, arguments, cause):
    assert_refused(runs.jouleflow("compare", *arguments), 2, cause)


@pytest.mark.parametrize("runs_each", [1, 4])
def test_simulated_runs(runs_each):
    case = simulated.Case("train-step", runs_each, seconds=4, drift=0.005)
    assert simulated.trial(case, seed=1000) == (False, False, True, True)
