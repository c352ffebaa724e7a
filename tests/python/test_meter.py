"""The Python API of the measuring side."""

import asyncio
import json
import time

import pytest

import jouleflow as jf
from support.commands import calls_of
from support.live_counter import draw


@pytest.fixture(autouse=True)
def use_workspace(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    for name in ("JOULEFLOW_SYSFS", "JOULEFLOW_SKIP_SENSORS", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, workspace.environment[name])


def rows_by_name(report):
    return {row.name: row for row in report.rows}


def test_a_meter_reports_its_spans_and_counts(counter):
    with jf.Meter("run.jf", require_sensors=["cpu"]) as meter, jf.span("load"):
        joules = draw(80, 1)
        jf.count("tokens", 512)
    report = meter.report()
    assert rows_by_name(report)["load"].net_joules == pytest.approx(joules, rel=0.05)
    assert (report.counts, report.estimated) == ({"tokens": 512}, False)
    assert "512 tokens" in str(report)
    assert jf.open("run.jf").report() == report
    table = report.to_pandas().set_index("name")
    assert table.loc["load", "calls"] == 1 and not table["estimated"].any()


def test_a_span_decorates_functions_and_does_nothing_unmeasured():
    @jf.span("countdown")
    def countdown(n):
        """Doc."""
        return n and countdown(n - 1)

    @jf.span("nap")
    async def nap(seconds):
        await asyncio.sleep(seconds)
        return seconds

    async def naps():
        return await asyncio.gather(nap(0.1), nap(0.2))

    assert (countdown(3), countdown.__doc__) == (0, "Doc.")
    jf.count("tokens")
    with jf.Meter() as meter:
        countdown(11)
        assert asyncio.run(naps()) == [0.1, 0.2]
        with pytest.raises(KeyError), jf.span("fails"):
            raise KeyError
        time.sleep(0.1)
    report = meter.report()
    rows = rows_by_name(report)
    assert (rows["countdown"].calls, rows["nap"].calls, report.counts) == (12, 2, {})
    assert rows["nap"].seconds >= 0.1 and rows["fails"].seconds <= report.seconds - 0.3
    assert rows["nap"].own_seconds >= 0.2


def test_a_span_on_a_generator_lasts_until_it_is_exhausted():
    @jf.span("batches")
    def batches():
        for number in range(2):
            time.sleep(0.05)
            yield number

    with jf.Meter() as meter:
        assert list(batches()) == [0, 1]
    assert rows_by_name(meter.report())["batches"].seconds >= 0.1


def test_errors_name_their_cause():
    with pytest.raises(jf.Error, match=r"absent\.jf"):
        jf.open("absent.jf")
    with pytest.raises(jf.Error, match="gpu sensor is required"), jf.Meter(require_sensors="gpu"):
        pass
    with pytest.raises(jf.Error, match="only after"):
        jf.Meter().report()
    with pytest.raises(TypeError, match="must be a string"):
        jf.span(print)
    with pytest.raises(ValueError, match="nan"):
        jf.count("tokens", float("nan"))


def test_under_run_a_meter_joins_the_parent(workspace, counter):
    result, report = workspace.measure(
        """
        import json
        import jouleflow as jf
        from support.live_counter import draw
        with jf.span("before"):
            draw(100, 0.5)
        with jf.Meter("inner.jf") as meter, jf.span("inside"):
            joules = draw(50, 1)
        draw(100, 0.2)
        print(json.dumps([joules, meter.report().net_joules]))
        """
    )
    truth, reported = json.loads(result.stdout)
    assert reported == pytest.approx(truth, rel=0.05)
    assert calls_of(workspace.report("inner.jf")) == {"inside": 1}
    assert calls_of(report) == {"before": 1, "inside": 1}
