"""Scripts as FECoM patches them, after the change of import."""

import json
import pickle
import sys
import textwrap

import pytest

from support.commands import calls_of, rows_of
from support.fecom_files import Machine, body, fecom_joules, names, write_experiment

FOLDER = "data/energy-dataset/method-level/demo/net"
HEAD = """
import sys, time
from jouleflow.compat.fecom.patching.patching_config import EXPERIMENT_DIR
from jouleflow.compat.fecom.measurement.execution import before_execution as before
from jouleflow.compat.fecom.measurement.execution import after_execution as after
from jouleflow.compat.fecom.experiment.experiment_kinds import ExperimentKinds
FILE = EXPERIMENT_DIR / ExperimentKinds.METHOD_LEVEL.value / "demo/net" / "experiment-1.json"

def patched(name, work=lambda: None, **arguments):
    started = before(experiment_file_path=FILE, function_to_run=name)
    result = work()
    after(start_times=started, experiment_file_path=FILE, function_to_run=name, **arguments)
    return result
"""


def write(workspace, source):
    workspace.environment["TMPDIR"] = str(workspace.folder / "tmp")
    (workspace.folder / "tmp").mkdir(exist_ok=True)
    workspace.write("script.py", HEAD + textwrap.dedent(source))


def run(workspace, source, status=0):
    write(workspace, source)
    result = workspace.execute(sys.executable, "script.py")
    assert result.returncode == status, result.stderr
    return result


def records(workspace, folder=FOLDER, number=1):
    return json.loads((workspace.folder / folder / f"experiment-{number}.json").read_text())


def imported(workspace, folder=FOLDER):
    workspace.succeed("import", "fecom", folder, "-o", "again.jf")
    return workspace.report("again.jf")


def test_calls_are_measured_and_only_sizes_are_kept(workspace, counter):
    result = run(
        workspace,
        """
        from support.live_counter import draw
        print(patched("lib.fit()", lambda: draw(40, 1), function_args=["secret" * 100],
                      function_kwargs={"f": lambda: 0}, method_object=b"x" * 5000))
        assert "lib.fit()" in FILE.read_text()
        patched("lib.quick()")
        """,
    )
    assert result.stderr == ""
    fit, quick = records(workspace)
    assert "secret" not in json.dumps(fit)
    assert body(fit)["input_sizes"] == {
        "args_size": len(pickle.dumps(["secret" * 100])),
        "kwargs_size": None,
        "object_size": len(pickle.dumps(b"x" * 5000)),
    }
    net_joules = fecom_joules(fit, "cpu")[1]
    assert net_joules == pytest.approx(float(result.stdout), rel=0.25)
    assert fecom_joules(quick, "cpu")[0] < 5
    assert rows_of(imported(workspace))["lib.fit()"]["net_joules"] == pytest.approx(
        net_joules, rel=0.1
    )
    assert [path.name for path in (workspace.folder / FOLDER).iterdir()] == ["experiment-1.json"]
    assert not list((workspace.folder / "tmp").iterdir())


def test_earlier_records_stay_and_an_estimate_says_so(workspace):
    earlier = [Machine([]).record("earlier()", 100, 110)]
    write_experiment(workspace.folder / FOLDER, 1, earlier, indent=2)
    for _ in range(2):
        assert run(workspace, 'patched("new()")').stderr.count("an estimate") == 1
    assert records(workspace)[:1] == earlier
    assert [body(record)["settings"].get("estimated") for record in records(workspace)[1:]] == [
        1,
        1,
    ]
    report = imported(workspace)
    assert calls_of(report) == {"earlier()": 1, "new()": 2}
    assert report["estimated"]
    assert rows_of(report)["earlier()"]["joules"] == pytest.approx(550)


def test_a_damaged_file_is_left_alone_and_the_records_are_kept(workspace):
    damaged = workspace.write(f"{FOLDER}/experiment-1.json", '[{"cut": ')
    result = run(workspace, 'patched("a()"); patched("b()")')
    assert damaged.read_text() == '[{"cut": '
    (spare,) = (workspace.folder / "tmp").iterdir()
    assert str(spare) in result.stderr
    assert names(json.loads(spare.read_text())) == ["a()", "b()"]


def test_nested_calls_exceptions_threads_and_workers(workspace):
    run(
        workspace,
        """
        import multiprocessing, threading
        patched("outer()", lambda: patched("inner()"))
        try:
            patched("fails()", lambda: 1 / 0)
        except ZeroDivisionError:
            pass
        for kind in (threading.Thread, multiprocessing.get_context("fork").Process):
            worker = kind(target=patched, args=[kind.__name__])
            worker.start()
            worker.join()
        patched("never_ends()", lambda: (patched("last()"), sys.exit(3)))
        """,
        status=3,
    )
    assert names(records(workspace)) == ["inner()", "outer()", "Thread", "ForkProcess", "last()"]


def test_under_run_the_calls_are_in_the_recording_too(workspace):
    write(
        workspace,
        """
        from jouleflow.compat.fecom import after_execution, before_execution
        from jouleflow.compat.fecom.client.client_config import EXPERIMENT_DIR
        from jouleflow.compat.fecom.server.local_execution import after_execution
        whole = before_execution(experiment_file_path=FILE, enable_skip_calls=False)
        patched("lib.fit()", function_args=[b"x" * 1000], project_metadata={})
        for _ in range(2):
            started = before_execution()
            time.sleep(0.01)
            after_execution(start_times=started, experiment_file_path=FILE, function_to_run="old()")
        after_execution(start_times=whole, experiment_file_path=FILE, enable_skip_calls=False)
        """,
    )
    workspace.succeed("run", "-o", "run.jf", "script.py")
    assert names(records(workspace)) == ["lib.fit()", "old()", "old()", "project-level"]
    report = workspace.report()
    assert calls_of(report) == {"lib.fit()": 1, "old()": 2, "project-level": 1}
    assert 1000 < rows_of(report)["lib.fit()"]["arguments"]["bytes"] < 1100


def test_a_warm_up_leaves_no_record(workspace):
    write(workspace, 'patched("lib.fit()")')
    workspace.succeed("run", "--warmup=1", "script.py")
    assert names(records(workspace)) == ["lib.fit()"]


def test_a_hot_loop_is_bounded(workspace):
    result = run(
        workspace,
        """
        def loop():
            for _ in range(5000):
                patched("step()")
        patched("train()", loop)
        """,
    )
    assert "step() has had 1000 short calls" in result.stderr
    assert names(records(workspace)) == ["step()"] * 1000 + ["train()"]


def test_a_data_size_experiment(workspace):
    run(
        workspace,
        """
        from jouleflow.compat.fecom.experiment.experiments import DataSizeExperiment
        from jouleflow.compat.fecom.experiment.run import run_experiments
        def prepare(fraction):
            return [bytes(int(3000 * fraction))], None, None
        experiment = DataSizeExperiment(
            "demo/pack", EXPERIMENT_DIR, 3, prepare, "zlib.compress(*args)", "pack()", "import zlib"
        )
        run_experiments(experiment, count=2, start=4)
        """,
    )
    report = imported(workspace, "data/energy-dataset/data-size/demo/pack")
    assert report["runs"] == 2
    assert [rows_of(report)[f"pack()_{i}"]["arguments"]["bytes"] // 1000 for i in range(3)] == [
        1,
        2,
        3,
    ]


@pytest.mark.slow
def test_a_call_inside_a_tensorflow_function(workspace):
    pytest.importorskip("tensorflow")
    result = run(
        workspace,
        """
        import tensorflow as tf
        @tf.function
        def double(x):
            return patched("tf.add()", lambda: tf.add(x, x), function_args=[x])
        print(int(double(tf.constant(2))))
        """,
    )
    assert result.stdout == "4\n"
    assert "AutoGraph could not" not in result.stderr
    assert names(records(workspace)) == ["tf.add()"]
