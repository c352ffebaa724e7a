"""A live job that outgrows --max-size. tests/meter/test_size_limit.c judges the figures."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

import jouleflow as jf
from support.commands import assert_refused, calls_of

LOOP = """
    import time, jouleflow as jf
    def train(epochs):
        for epoch in range(epochs):
            with jf.epoch(epoch):
                for step in range(20_000):
                    with jf.phase("forward"), jf.span("layer"), jf.span("product"):
                        jf.count("tokens", 8)
                time.sleep(0.25)
            jf.metric("loss", 1 / (epoch + 1))
"""


def size_of(workspace, name):
    return (workspace.folder / name).stat().st_size


def format_of(workspace, name):
    with closing(sqlite3.connect(workspace.folder / name)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_past_the_limit_calls_and_counts_stay_exact_in_every_output(workspace):
    result, report = workspace.measure(LOOP + "    train(8)", "--max-size", "600kB")
    assert size_of(workspace, "run.jf") <= 600_000
    assert format_of(workspace, "run.jf") == 3
    assert "size limit" in result.stderr
    assert calls_of(report) == {"layer": 160_000, "product": 160_000}
    assert report["counts"] == {"tokens": 8 * 160_000}
    assert calls_of(workspace.report("run.jf", "--by", "phase")) == {"forward": 160_000}
    assert list(calls_of(workspace.report("run.jf", "--by", "epoch")).values()) == [1] * 8
    tree = jf.open(workspace.folder / "run.jf").report("tree")
    assert {row.name: row.depth for row in tree.rows if row.calls} == {"layer": 0, "product": 1}
    assert "size limit" in workspace.succeed("report", "run.jf", "--format=html").stdout
    assert json.loads(workspace.succeed("report", "run.jf", "--format=trace").stdout)


def test_a_meter_takes_a_limit_and_one_that_joins_it_gets_its_sums(workspace):
    joined = """
    with jf.Meter("outer.jf", max_bytes=400_000):
        train(1)
        with jf.Meter("inner.jf"):
            train(5)
    """
    result = workspace.execute(sys.executable, workspace.write("script.py", LOOP + joined))
    assert (result.returncode, result.stderr) == (0, "")
    assert size_of(workspace, "outer.jf") <= 400_000
    assert calls_of(workspace.report("outer.jf"))["layer"] == 120_000
    inner = workspace.report("inner.jf")
    is_cut = any("even share" in warning for warning in inner["warnings"])
    assert calls_of(inner)["layer"] == pytest.approx(100_000, abs=20_000 * is_cut)


def test_each_run_of_a_series_has_the_limit(workspace):
    _, report = workspace.measure(LOOP + "    train(3)", "--max-size=300K", "--repeat=2")
    assert size_of(workspace, "run.jf") <= 600_000
    assert (report["runs"], calls_of(report)["layer"]) == (2, 60_000)


@pytest.mark.parametrize("size", ["none", "1.5 GiB", "100000", "2mb"])
def test_within_the_limit_a_recording_has_no_sums(workspace, size):
    workspace.succeed("run", "-o", "run.jf", "--max-size", size, "--", "true")
    assert format_of(workspace, "run.jf") == 2


@pytest.mark.parametrize("size", ["5", "-1GB", "", "1,5GB", "lots", "1e30", "nan", "2 PB"])
def test_a_size_that_makes_no_sense_is_refused(workspace, size):
    assert_refused(workspace.jouleflow("run", "--max-size", size, "--", "true"), 125, "500MB")


@pytest.mark.parametrize("size", [0, -1, 5000, float("nan")])
def test_so_is_one_for_a_meter(tmp_path, size):
    with pytest.raises(jf.Error, match="bytes"), jf.Meter(tmp_path / "run.jf", max_bytes=size):
        pass


@pytest.mark.slow
def test_an_inferred_epoch_ends_with_its_training(workspace):
    script = """
        import time, torch, jouleflow as jf
        model = torch.nn.Linear(2, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        loader = torch.utils.data.DataLoader(torch.ones(300, 2))
        def idle(steps):
            for _ in range(steps):
                for _ in range(10_000):
                    with jf.span("other"):
                        pass
                time.sleep(0.25)
        start = time.monotonic()
        for epoch in range(2):
            idle(4 * epoch)
            for batch in loader:
                model(batch).sum().backward()
                optimizer.step()
        print(time.monotonic() - start)
        idle(16)
    """
    result, _ = workspace.measure(script, "--max-size=200kB")
    rows = workspace.report("run.jf", "--by", "epoch")["rows"]
    in_epochs_s = sum(row["seconds"] for row in rows if row["calls"])
    assert -0.1 < in_epochs_s - float(result.stdout) < 2.5
