"""The histories of a session's operators, and the alerts that they raise."""

import itertools
import math
import os
import threading
import time
import warnings

import numpy as np
import pytest

import jouleflow as jf
from support.live_counter import LiveCounter, draw
from support.onnx_models import floats, node, save

RANDOM = np.random.default_rng(0)
EVERY_RUN = jf.MonitorOptions(check_share=1)
X = floats(RANDOM, 8, 64)
WEIGHTS = {name: floats(RANDOM, 64, 64) / 8 for name in "uvw"}


def relative_error(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


@pytest.fixture
def layers(tmp_path):
    nodes = [node("MatMul", "x,u", "first"), node("Relu", "first", "relu")]
    nodes += [node("MatMul", "relu,v", "second"), node("Softmax", "second", "y")]
    return save(tmp_path, nodes, {"x": X}, WEIGHTS)


@pytest.fixture
def branches(tmp_path):
    """Two products that read one input each. The second ignores its first column."""
    nodes = [node("MatMul", "a,u", "steady"), node("MatMul", "b,v", "touchy")]
    nodes += [node("Add", "steady,touchy", "y")]
    weights = {**WEIGHTS, "v": np.vstack([np.zeros((1, 64), np.float32), WEIGHTS["v"][1:]])}
    return save(tmp_path, nodes, {"a": X, "b": X}, weights, outputs=("steady", "touchy", "y"))


def branch_feeds(outlier=0):
    """An outlier takes up the range of int8, and leaves the result in fp32 as it was."""
    b = floats(RANDOM, 8, 64)
    b[:, 0] = outlier
    return {"a": floats(RANDOM, 8, 64), "b": b}


def narrow_session(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        session = jf.Session(path, precision="int8", threads=1, **options)
    if session.precision != "int8":
        pytest.skip("this CPU has no int8 kernels")
    return session


def custom_session(folder, functions, **options):
    """A chain of Python functions, each named as in the mapping."""
    names = ["x", *functions]
    nodes = [node(b, a, b, domain="my") for a, b in itertools.pairwise(names)]
    path = save(folder, nodes, {"x": X}, outputs=names[-1:])
    operators = {f"my.{name}": function for name, function in functions.items()}
    return jf.Session(path, operators=operators, threads=1, **options)


def test_each_operator_has_a_bounded_history(layers):
    session = jf.Session(layers, monitor=jf.MonitorOptions(history=20, check_share=1))
    assert dict(session.monitor) == {}
    start = time.monotonic()
    for _ in range(50):
        session.run({"x": X})
    assert list(session.monitor) == ["first", "second", "y"]
    first, whole = session.monitor["first"], session.monitor.session
    assert (first.type, first.precision, first.device) == ("MatMul+Relu", "fp32", "cpu")
    assert (first.runs, whole.runs, len(first.latency), len(whole.latency)) == (50, 50, 20, 20)
    assert start < min(first.latency.times) < max(first.latency.times) < time.monotonic()
    assert all(0 < part < total for part, total in zip(first.latency, whole.latency, strict=True))
    assert np.allclose(np.multiply(first.throughput, first.latency), 2 * 8 * 64 * 64)
    assert np.allclose(np.multiply(first.bandwidth, first.latency), 4 * (64 + 8 + 8) * 64)
    assert np.allclose(np.multiply(whole.throughput, whole.latency), 4 * 8 * 64 * 64 + 8 * 64)
    peaks = np.divide(first.throughput, first.peak_share)
    assert np.allclose(peaks, peaks[0]) and 1e7 < peaks[0] < 1e15
    assert (len(first.energy), len(first.error)) == (0, 0)
    assert math.isnan(first.energy.median) and not first.energy.resolved
    for percent in (0, 12.5, 50, 99, 100):
        assert first.latency.percentile(percent) == pytest.approx(
            np.percentile(first.latency, percent)
        )
    latency = first.latency
    assert latency.trend == pytest.approx(np.median(latency[-6:]) / np.median(latency[:6]) - 1)


def test_a_fused_node_leads_to_the_operator_that_does_its_work(layers):
    session = jf.Session(layers)
    session.run({"x": X})
    assert session.monitor["relu"].name == "first"
    assert "absent" not in session.monitor and 3 not in session.monitor
    with pytest.raises(jf.Error, match="monitor=False"):
        _ = jf.Session(layers, monitor=False).monitor


def test_a_view_keeps_its_session_alive(layers):
    session = jf.Session(layers)
    session.run({"x": X})
    first = session.monitor["first"]
    del session
    assert len(first.latency) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monitor": jf.MonitorOptions(check_share=2)}, "check_share is 2"),
        ({"monitor": jf.MonitorOptions(drift_factor=0.5)}, "drift_factor is 0.5"),
        ({"monitor": jf.MonitorOptions(history=2**30)}, "1048576 points at most"),
        ({"max_error": math.nan}, "max_error is nan"),
        ({"max_error": 0.1, "monitor": False}, "needs the monitor"),
        ({"widen": True}, "needs a max_error"),
        ({"precision": {"relu": "int8"}}, 'no MatMul, Gemm or Conv named "relu"'),
    ],
)
def test_wrong_options_are_named(layers, options, cause):
    with pytest.raises(jf.Error, match=cause):
        jf.Session(layers, **options)


@pytest.mark.paced
def test_a_slowdown_is_put_down_to_its_operator(tmp_path):
    delays = {"before": 0.001, "slows": 0.001, "after": 0.001}

    def waiter(name):
        return lambda x: (time.sleep(delays[name]), x)[1]

    options = jf.MonitorOptions(drift_factor=4)
    session = custom_session(tmp_path, {name: waiter(name) for name in delays}, monitor=options)
    alerts = []
    session.monitor.on_alert(alerts.append)
    for run in range(80):
        delays["slows"] = 0.001 if run < 40 else 0.02
        session.run({"x": X})
    assert [(a.kind, a.operator, a.history) for a in alerts] == [
        ("drift", "slows", "latency"),
        ("drift", None, "latency"),
    ]
    assert alerts[0].value >= 0.02 > 4 * alerts[0].baseline
    assert str(alerts[0]).startswith('The latency of "slows" (my.slows) has risen from 0.00')
    assert session.monitor.alerts == tuple(alerts)
    assert session.monitor["slows"].drifts == 1 and session.monitor["slows"].latency.trend > 3
    session.monitor.reset_baselines()
    delays["slows"] = 0.008
    for _ in range(45):
        session.run({"x": X})
    assert len(alerts) == 2


def test_larger_inputs_are_no_drift(layers):
    session = jf.Session(layers, threads=1, monitor=jf.MonitorOptions(drift_factor=30))
    for rows in (1, 4000):
        for _ in range(45):
            session.run({"x": np.ones((rows, 64), np.float32)})
    assert session.monitor.alerts == ()
    assert session.monitor["first"].latency[-1] > 30 * session.monitor["first"].latency[30]


def test_errors_are_the_true_ones_and_checking_changes_no_result(branches):
    checked = narrow_session(branches, monitor=EVERY_RUN)
    plain, exact = narrow_session(branches, monitor=False), jf.Session(branches)
    for _ in range(3):
        feeds = branch_feeds()
        got, want = checked.run(feeds), exact.run(feeds)
        errors = {name: relative_error(got[name], want[name]) for name in got}
        for name in ("steady", "touchy"):
            assert checked.monitor[name].error[-1] == pytest.approx(errors[name], rel=1e-3)
        assert checked.monitor.session.error[-1] == pytest.approx(max(errors.values()), rel=1e-3)
        assert all(np.array_equal(got[name], array) for name, array in plain.run(feeds).items())
    assert (len(checked.monitor["y"].error), checked.monitor["steady"].precision) == (0, "int8")


def test_by_default_few_runs_are_checked(branches):
    session, feeds = narrow_session(branches), branch_feeds()
    session.run(feeds)
    assert len(session.monitor.session.error) == 0
    for _ in range(2000):
        session.run(feeds)
    assert 1 <= len(session.monitor.session.error) <= 11


def test_a_rise_in_error_is_put_down_to_its_operator(branches):
    session = narrow_session(branches, monitor=EVERY_RUN)
    for run in range(12):
        session.run(branch_feeds(outlier=0 if run < 8 else 100))
    risen = [alert for alert in session.monitor.alerts if alert.history == "error"]
    assert [alert.operator for alert in risen] == ["touchy", None]
    assert risen[0].value > 5 * risen[0].baseline


@pytest.mark.parametrize("widen", [False, True])
def test_an_error_past_the_budget_is_reported_and_on_request_mended(branches, widen):
    session = narrow_session(branches, monitor=EVERY_RUN, max_error=0.03, widen=widen)
    for _ in range(5):
        session.run(branch_feeds())
    assert session.monitor.session.over_budget == 0
    with pytest.warns(jf.BudgetWarning, match="over the budget of 0.03") as caught:
        for _ in range(4):
            session.run(branch_feeds(outlier=100))
    assert len(caught) == 1
    feeds = branch_feeds(outlier=100)
    error = relative_error(session.run(feeds)["touchy"], jf.Session(branches).run(feeds)["touchy"])
    assert (error < 0.03) == widen
    assert session.monitor.session.over_budget == (1 if widen else 5)
    widened = [alert.operator for alert in session.monitor.alerts if alert.kind == "widened"]
    assert widened == (["touchy"] if widen else [])
    assert session.monitor["steady"].precision == "int8"
    assert (session.monitor["touchy"].precision != "int8") == widen


def test_a_nan_in_an_input_has_no_error_and_widens_nothing(tmp_path):
    x, weights = floats(RANDOM, 1, 32, 6, 6), {"w": floats(RANDOM, 32, 32, 3, 3)}
    path = save(tmp_path, [node("Conv", "x,w")], {"x": x}, weights)
    session = narrow_session(path, monitor=EVERY_RUN, max_error=0.1, widen=True)
    x[0, 0, 0, 0] = np.nan
    for _ in range(3):
        session.run({"x": x})
    whole = session.monitor.session
    assert (whole.nans, whole.error, session.monitor["y"].error) == (3, (), ())
    assert session.monitor["y"].precision == "int8"


def test_the_budget_s_warning_can_be_made_an_error(branches):
    session = narrow_session(branches, monitor=EVERY_RUN, max_error=1e-6)
    with warnings.catch_warnings(), pytest.raises(jf.BudgetWarning):
        warnings.simplefilter("error")
        session.map([branch_feeds()])


def test_checks_call_no_custom_operator_twice(tmp_path):
    calls = []
    nodes = [node("Note", "x", "noted", domain="my"), node("MatMul", "noted,u")]
    operators = {"my.Note": lambda x: (calls.append(1), x)[1]}
    path = save(tmp_path, nodes, {"x": X}, WEIGHTS)
    session = narrow_session(path, monitor=EVERY_RUN, operators=operators)
    for _ in range(3):
        session.run({"x": X})
    assert (len(calls), len(session.monitor["y"].error)) == (3, 3)
    with pytest.warns(RuntimeWarning, match="cannot be held to its budget"):
        jf.Session(path, operators=operators, precision="int8", max_error=0.1)


@pytest.mark.parametrize("share", [None, 1])
@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_checks_find_the_weights_whole_in_plans_of_any_shape(tmp_path, precision, share):
    """Weights are freed once they are packed, and a check packs them again."""
    weights = {"w": floats(RANDOM, 48, 48, 3, 3), "t": floats(RANDOM, 96, 48)}
    nodes = [node("Conv", "x,w", "c", pads=[1] * 4), node("GlobalMaxPool", "c", "p")]
    nodes += [node("Flatten", "p", "f"), node("Transpose", "t", "u"), node("MatMul", "f,u")]
    path = save(tmp_path, nodes, {"x": floats(RANDOM, 1, 48, 4, 4)}, weights)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        options = jf.MonitorOptions(check_share=share)
        session = jf.Session(path, precision=precision, monitor=options)
    exact = jf.Session(path)
    for side in (4, 4, 32, 4, 32):
        feeds = {"x": floats(RANDOM, 1, 48, side, side)}
        assert relative_error(session.run(feeds)["y"], exact.run(feeds)["y"]) < 0.03
    assert max(session.monitor.session.error, default=0) < 0.03


def test_nans_overflows_and_failures_are_counted_where_they_arise(tmp_path):
    nodes = [node("Gather", "x,i", "picked"), node("Exp", "picked", "grown")]
    nodes += [node("Neg", "grown", "negated"), node("Add", "grown,negated", "y")]
    index = np.zeros(1, np.int64)
    session = jf.Session(save(tmp_path, nodes, {"x": X, "i": index}))
    for _ in range(3):
        session.run({"x": X, "i": index})
    session.run({"x": X + 1000, "i": index})
    with pytest.raises(jf.Error, match="out of range"):
        session.run({"x": X, "i": index + 99})
    with pytest.raises(jf.Error):
        session.run({"x": X})
    counts = {name: (o.overflows, o.nans, o.failures) for name, o in session.monitor.items()}
    assert counts == {"picked": (0, 0, 1), "grown": (1, 0, 0), "negated": (0, 0, 0), "y": (0, 1, 0)}
    whole = session.monitor.session
    assert (whole.runs, whole.nans, whole.failures, len(whole.latency)) == (6, 1, 2, 4)


def test_it_can_be_read_while_a_run_is_under_way(tmp_path):
    entered, released = threading.Event(), threading.Event()
    functions = {"quick": lambda x: x, "held": lambda x: (entered.set(), released.wait(60), x)[2]}
    session = custom_session(tmp_path, functions)
    runner = threading.Thread(target=session.run, args=({"x": X},))
    runner.start()
    assert entered.wait(60)
    assert (list(session.monitor), len(session.monitor["quick"].latency)) == (["quick"], 1)
    released.set()
    runner.join()


def test_replicas_share_the_histories(branches):
    session = narrow_session(branches, monitor=EVERY_RUN)
    session.map([branch_feeds() for _ in range(40)], workers=3)
    assert (session.monitor["touchy"].runs, len(session.monitor["touchy"].error)) == (40, 40)


def test_a_listener_may_use_the_session_and_may_fail(branches):
    session = narrow_session(branches, monitor=EVERY_RUN, max_error=1e-6)
    results = []
    session.monitor.on_alert(lambda alert: 1 / 0)
    session.monitor.on_alert(lambda alert: results.append(session.run(branch_feeds())))
    with pytest.warns(RuntimeWarning) as caught:
        session.run(branch_feeds())
    assert len(results) == 1 and "ZeroDivisionError" in str(caught[0].message)


def test_with_no_sensor_energy_is_marked_as_an_estimate(layers, tmp_path, monkeypatch):
    monkeypatch.setenv("JOULEFLOW_SYSFS", str(tmp_path))
    sizes = {jf.Session(layers, threads=1): floats(RANDOM, rows, 64) for rows in (4000, 1)}
    with jf.Meter(tmp_path / "run.jf") as meter:
        for _ in range(50):
            for session, x in sizes.items():
                session.run({"x": x})
    large, small = (session.monitor for session in sizes)
    energy = large["first"].energy
    assert energy.estimated and 0 < energy[-1] < large.session.energy[-1]
    assert small["first"].energy[-1] < energy[-1] / 3, "each session has its own"
    recorded = [h for h in meter.report().histories if h.quantity == "latency_s"]
    assert sum(history.subject == "first" for history in recorded) == 2


@pytest.mark.paced
def test_energy_comes_from_the_sensor_while_the_session_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("JOULEFLOW_SYSFS", str(tmp_path))
    spent = {"hot": [], "cool": []}

    def drawer(name, watts):
        def run(x):
            start = time.monotonic()
            net_joules = draw(watts, RANDOM.uniform(0.02, 0.05))
            spent[name].append(net_joules + 10 * (time.monotonic() - start))
            return x

        return run

    session = custom_session(tmp_path, {"hot": drawer("hot", 80), "cool": drawer("cool", 20)})
    with LiveCounter(tmp_path, 10, 10000), jf.Meter(tmp_path / "run.jf", period_s=0.004):
        for _ in range(20):
            session.run({"x": X})
        for name, joules in spent.items():
            energy = session.monitor[name].energy
            assert not energy.estimated
            assert energy[-1] == pytest.approx(np.mean(joules), rel=0.2)
        assert session.monitor["hot"].energy.resolved


def test_the_recording_keeps_the_histories_and_the_report_shows_them(branches, workspace):
    narrow_session(branches)
    np.save(workspace.folder / "x.npy", X)
    options = ["--input=a=x.npy", "--input=b=x.npy", "--precision=int8", "--repeat=50", "-orun.jf"]
    assert "Monitor" in workspace.succeed("run", branches, *options).stderr
    report = workspace.report()
    touchy = {h["quantity"]: h for h in report["histories"] if h["subject"] == "touchy"}
    assert {"latency_s", "operations_per_s", "bytes_per_s", "peak_share", "error"} <= set(touchy)
    assert 1e-3 < touchy["error"]["median"] < 3e-2
    rows = {row["name"]: row["calls"] for row in report["rows"]}
    assert rows["touchy"] == rows["jouleflow.Session.run"] == 50


def test_the_child_of_a_fork_keeps_watching(layers):
    session = jf.Session(layers)
    session.run({"x": X})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        session.run({"x": X})
        os._exit(session.monitor["first"].runs)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
