"""`jouleflow compare --run`. bench/gate.py measures its rates of error on real work."""

import json
import shlex
import signal
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
from scipy import stats

import jouleflow as jf
from support.commands import JOULEFLOW, assert_refused, wait_until
from support.onnx_models import make_model, node

# It uses a set CPU time however busy the machine is, and notes each turn.
SPIN = """
    import sys, time
    print("spinning", file=sys.stdout)
    with open("turns", "a") as turns:
        turns.write(sys.argv[1])
    while time.process_time() < float(sys.argv[2]):
        pass
    time.sleep(float(sys.argv[3]))
"""


def spin(workspace, name, cpu_s, sleep_s=0):
    workspace.write("spin.py", SPIN)
    return f"{shlex.quote(sys.executable)} -IS spin.py {name} {cpu_s} {sleep_s}"


def gate(workspace, base, new, *options):
    result = workspace.jouleflow("compare", "--run", base, new, "--format=json", *options)
    assert result.stdout, result.stderr
    found = json.loads(result.stdout)
    assert result.returncode == ["pass", "regression", "inconclusive"].index(found["result"])
    return found


def test_more_work_fails_as_paired_cpu_time(workspace):
    base, new = spin(workspace, "b", 0.1), spin(workspace, "n", 0.14)
    found = gate(workspace, base, new, "--fail-above=5%", "--keep=kept/runs")
    total = found["total"]
    assert found["result"] == "regression" and found["paired"] and found["estimated"]
    assert found["compared"] == "cpu_seconds"
    assert total["change"] == pytest.approx(0.4, abs=0.08)
    assert total["base_cpu_seconds"] == pytest.approx(0.1, abs=0.02)
    turns = (workspace.folder / "turns").read_text()
    assert turns == "bn" + ("bnnb" * 99)[: 2 * found["base_runs"]]

    paths = [workspace.folder / f"kept/runs/{side}.jf" for side in ("base", "new")]
    again = jf.compare(*paths, fail_above=0.05)
    assert again.regression and again.total.change == total["change"]
    assert "paired CPU time" in str(again)
    assert not jf.compare(*paths, fail_above=0.6).regression

    base_j, new_j = (
        np.array([run.net_joules for run in jf.open(path).report().each_run]) for path in paths
    )
    middle = stats.trim_mean(2 * (new_j - base_j) / (new_j + base_j), 0.2)
    assert total["change"] == pytest.approx(middle / (1 - middle / 2))


def test_equal_work_passes_though_one_side_waits_and_leaves_no_files(workspace):
    workspace.environment["TMPDIR"] = str(workspace.folder / "scratch")
    (workspace.folder / "scratch").mkdir()
    base, new = spin(workspace, "b", 0.1), spin(workspace, "n", 0.1, sleep_s=0.2)
    found = gate(workspace, base, new, "--fail-above=20%", "--warmup=0")
    assert found["result"] == "pass" and found["base_runs"] >= 6
    assert any("longer" in warning for warning in found["warnings"])
    assert not list(workspace.folder.glob("**/*.jf*"))
    assert not list((workspace.folder / "scratch").iterdir())


@pytest.mark.parametrize("limit", ["--repeat=2", "--time-limit=0.1"])
def test_too_few_pairs_are_inconclusive(workspace, limit):
    found = gate(workspace, spin(workspace, "b", 0.05), spin(workspace, "n", 0.15), limit)
    assert found["inconclusive"] and "Too few runs" in found["doubt"] and not found["regression"]


def test_scripts_are_compared_call_by_call_and_per_unit(workspace):
    workspace.write(
        "job.py",
        """
        import sys, time, jouleflow as jf
        with jf.span("fit"):
            while time.process_time() < 0.6:
                pass
        jf.count("tokens", int(sys.argv[1]))
        """,
    )
    options = "--per=tokens", "--repeat=4", "--warmup=0", "--fail-above=10%"
    found = gate(workspace, "job.py 300", "job.py 100", *options)
    assert found["regression"] and found["per"] == "tokens"
    assert found["total"]["change"] == pytest.approx(2, rel=0.25)
    assert "fit" in [row["name"] for row in found["rows"]]


def test_models_are_compared_per_inference(workspace):
    weights, x = {"w": np.eye(256, dtype=np.float32)}, np.ones((128, 256), np.float32)
    np.save(workspace.folder / "x.npy", x)
    for name, count in ("small", 1), ("large", 4):
        names = ["x", *(f"h{i}" for i in range(count - 1)), "y"]
        nodes = [node("MatMul", f"{names[i]},w", names[i + 1]) for i in range(count)]
        model = make_model(nodes, {"x": x}, weights)
        (workspace.folder / f"{name}.onnx").write_bytes(model.SerializeToString())
    options = "--input", "x=x.npy", "--threads=1", "--repeat=3", "--warmup=0"
    found = gate(workspace, "small.onnx", "jouleflow run large.onnx --precision fp32", *options)
    assert found["per"] == "inference" and found["total"]["change"] > 1
    assert found["total"]["base_cpu_seconds"] < 0.05


def test_a_sensor_is_used_where_there_is_one(workspace, counter):
    def draw(watts):
        code = f"from support.live_counter import draw; draw({watts}, 0.3)"
        return shlex.join([sys.executable, "-S", "-c", code])

    found = gate(workspace, draw(50), draw(200), "--repeat=3", "--warmup=0")
    assert found["compared"] == "joules" and found["paired"] and not found["estimated"]
    assert found["total"]["new_joules"] - found["total"]["base_joules"] == pytest.approx(
        45, rel=0.2
    )


@pytest.mark.parametrize("warm_up", ["--warmup=0", "--warmup=1"])
def test_a_command_that_fails_is_inconclusive(workspace, warm_up):
    result = workspace.jouleflow("compare", "--run", "true", "true && exit 3", warm_up)
    assert result.returncode == 2 and not result.stdout
    assert "inconclusive: the new command failed with exit status 3" in result.stderr


def test_a_script_may_follow_variables_whose_values_are_not_recorded(workspace):
    workspace.write("job.py", "import os; assert os.environ['KEY'] == 'very private'")
    command = "KEY='very private' job.py"
    gate(workspace, command, command, "--time-limit=1ms", "--warmup=0", "--keep=.")
    assert workspace.run_table("new.jf")["program"] == "job.py"
    assert b"private" not in (workspace.folder / "new.jf").read_bytes()


def test_the_result_never_replaces_a_kept_recording(workspace):
    options = "--repeat=1", "--warmup=0", "--keep=kept", "-o", "kept/new.jf"
    result = workspace.jouleflow("compare", "--run", "true", "true", *options)
    assert_refused(result, 2, "would overwrite")
    assert not list(workspace.folder.glob("kept/*"))


def test_a_signal_stops_it_and_leaves_no_files(workspace):
    workspace.environment["TMPDIR"] = str(workspace.folder)
    command = "touch started; exec sleep 60"
    with workspace.start(JOULEFLOW, "compare", "--run", "true", command, "--warmup=0") as process:
        wait_until((workspace.folder / "started").exists)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    assert not list(workspace.folder.glob("jouleflow-*"))


@pytest.fixture
def recorded(workspace):
    for side in "base", "new":
        command = shlex.split(spin(workspace, "b", 0.1))
        workspace.succeed("run", "--repeat=3", "-o", f"{side}.jf", "--", *command)
    return workspace


def test_other_hardware_is_inconclusive(recorded):
    def result_with(key, value, *options):
        copy = recorded.folder / "other.jf"
        copy.write_bytes((recorded.folder / "new.jf").read_bytes())
        with closing(sqlite3.connect(copy)) as database, database:
            database.execute("UPDATE run SET value = ? WHERE key = ?", (value, key))
        return recorded.jouleflow("compare", "base.jf", "other.jf", "--fail-above=90%", *options)

    host, boot = recorded.run_table("new.jf")["node_id"].split("/")
    for key, value in ("cpu_name", "Another CPU"), ("cpu_count", 999), ("node_id", "far/away"):
        result = result_with(key, value)
        assert result.returncode == 2 and "inconclusive" in result.stdout
        assert "different hardware" in result.stderr
    assert result_with("cpu_name", "Another CPU", "--across-machines").returncode == 2
    assert result_with("node_id", "far/away", "--across-machines").returncode == 0
    assert result_with("node_id", f"{host}/rebooted").returncode == 0
    assert result_with("node_id", f"container/{boot}").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--run", "true"], "two commands"),
        (["--run", "python", "a.py", "python", "b.py"], "in quotes"),
        (["--run", "true", " "], "new command is empty"),
        (["--run", "true", "model.onnx"], "not one of each"),
        (["--run", "absent.onnx", "absent.onnx"], "absent.onnx"),
        (["--run", "true", "true", "--threads=2"], "ONNX models only"),
        (["--run", "true", "true", "--repeat=0"], "--repeat"),
        (["--run", "true", "true", "--format=xml"], "table, json, latex, markdown"),
        (["--run", "true", "true", "--keep=/dev/null/runs"], "cannot create"),
        (["--run", "true", "true", "--time-limit=5x"], "2.5s, 5m"),
        (["--run", "true", "true", "-o", "absent/result"], "cannot write absent/result"),
        (["--run", "true", "true", "-o", "."], "folder"),
        (["a.jf", "b.jf", "--repeat=3"], "--run"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_runs(workspace, arguments, cause):
    assert_refused(workspace.jouleflow("compare", *arguments), 2, cause)
