"""The tuner's search, from Python and from the command."""

import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import jouleflow as jf
from support.commands import JOULEFLOW, assert_refused
from support.live_counter import LiveCounter, draw
from support.onnx_models import floats, node, run_reference, save

RANDOM = np.random.default_rng(0)
WIDTH, ROWS = 256, 48
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it has one CPU")


@pytest.fixture(autouse=True)
def no_sensor(workspace, monkeypatch):
    for name in ("JOULEFLOW_SYSFS", "JOULEFLOW_SKIP_SENSORS", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, workspace.environment[name])


def samples(count):
    return {"x": floats(RANDOM, count, ROWS, WIDTH)}


@pytest.fixture
def model(tmp_path):
    """The sum of three products, of which the first is nearly all."""
    scales = {"loud": 1, "faint": 0.01, "fainter": 0.001}
    weights = {f"{name} weights": floats(RANDOM, WIDTH, WIDTH) * s for name, s in scales.items()}
    nodes = [node("MatMul", f"x,{name} weights", name) for name in scales]
    return save(tmp_path, [*nodes, node("Sum", ",".join(scales))], samples(1), weights)


def fresh_errors(model, plan):
    tuned, exact = jf.Session(model, plan=plan), jf.Session(model)
    pairs = [(tuned.run(x)["y"], exact.run(x)["y"]) for x in map(samples, [1] * 20)]
    return [np.linalg.norm(got - want) / np.linalg.norm(want) for got, want in pairs]


def precisions_of(plan, *names):
    return [plan.choices[n].precision if n in plan.choices else plan.precision for n in names]


def quickly(model, feeds, **options):
    defaults = {"goal": "latency", "threads": 1, "time_limit_s": 2.5, "device": "cpu"}
    return jf.tune(model, feeds, **defaults | options)


@pytest.mark.paced
def test_the_budget_goes_to_the_operators_whose_error_matters_least(model, monkeypatch):
    """int16 is far faster than fp32 only where the CPU has it, so the budget rules it out too."""
    tuning = quickly(model, samples(16), max_error=3e-5, time_limit_s=4)
    if len(tuning.results) == 1:
        pytest.skip("this CPU has no narrow kernels")
    loud, fainter = precisions_of(tuning.plan, "loud", "fainter")
    assert (loud, fainter != "fp32") == ("fp32", True), str(tuning)
    assert 0 < max(fresh_errors(model, tuning.plan)) <= 3e-5
    before, *singles, mixed = tuning.results
    assert (before.name, before.error, mixed.name, mixed.chosen) == ("before", 0, "mixed", True)
    assert not any(single.within_budget for single in singles)
    assert mixed.error == tuning.plan.error and mixed.seconds < before.seconds
    assert tuning.estimated and "estimate" in str(tuning)


def test_what_fails_on_held_out_samples_is_not_chosen(model):
    """The samples that it tunes on look perfect, and all those that come later look bad."""
    seen = []

    def error(got, want):
        key = want["y"].tobytes()
        seen.extend([key] if key not in seen else [])
        return float(seen.index(key) >= 4 and not np.array_equal(got["y"], want["y"]))

    tuning = quickly(model, samples(8), metric=error, max_error=0.5)
    assert set(precisions_of(tuning.plan, "loud", "faint", "fainter")) == {"fp32"}
    assert len(seen) > 4 or len(tuning.results) == 1


@pytest.mark.parametrize("metric", ["cosine", "top1"])
def test_other_metrics_stand_in_for_the_relative_error(model, metric):
    feeds = samples(2)
    feeds["x"][1] = 2 * feeds["x"][0]  # Either gives the same errors.
    tuning = quickly(model, feeds, metric=metric, max_error=0.5, time_limit_s=2)
    one = {"x": feeds["x"][:1]}
    want = jf.Session(model).run(one)["y"].astype(np.float64)
    for result in (result for result in tuning.results if result.name in ("int8", "int16")):
        got = jf.Session(model, precision=result.name).run(one)["y"].astype(np.float64)
        cosine = np.vdot(got, want) / np.linalg.norm(got) / np.linalg.norm(want)
        disagreement = np.mean(got.argmax(-1) != want.argmax(-1))
        assert result.error == pytest.approx(1 - cosine if metric == "cosine" else disagreement)
        assert result.within_budget
    assert tuning.plan.metric == metric


def test_an_exception_in_the_callback_reaches_the_caller(model):
    if jf.Session(model).isa == "portable":
        pytest.skip("this CPU has no narrow kernels")
    with pytest.raises(ZeroDivisionError):
        quickly(model, samples(4), metric=lambda got, want: 1 / 0)


@pytest.mark.parametrize("value", [0, 1, np.nan])
def test_samples_that_can_show_no_error_narrow_nothing(model, value):
    tuning = quickly(model, {"x": np.full_like(samples(5)["x"], value)}, time_limit_s=1)
    assert (tuning.plan.precision, dict(tuning.plan.choices)) == ("fp32", {})
    assert "none can be held out" in str(tuning)
    assert ("NaNs or only zeros" in str(tuning)) == (value != 1)


def test_the_error_is_that_of_the_batch_that_the_plan_advises(tmp_path):
    """In a batch, small images go by Winograd's method, which errs more."""
    x, weights = floats(RANDOM, 32, 64, 8, 8), {"w": floats(RANDOM, 64, 64, 3, 3)}
    path = save(tmp_path, [node("Conv", "x,w", pads=[1] * 4)], {"x": x}, weights)
    plan = quickly(path, {"x": x}, batch=16, max_error=8e-4, time_limit_s=2).plan
    fresh = {"x": floats(RANDOM, 16, 64, 8, 8)}
    got, want = (jf.Session(path, plan=given).run(fresh)["y"] for given in (plan, None))
    assert np.linalg.norm(got - want) <= 8e-4 * np.linalg.norm(want)


@pytest.mark.paced
def test_a_slow_metric_gets_fewer_samples_and_no_more_time(model):
    calls = []
    quickly(
        model, samples(64), metric=lambda *_: calls.append(time.sleep(0.1)) or 0, time_limit_s=2
    )
    assert len(calls) <= 21


def test_a_sample_that_fails_is_named(tmp_path):
    indices = np.array([0, 1, 2, 9, 1])
    path = save(tmp_path, [node("Gather", "w,i")], {"i": indices}, {"w": floats(RANDOM, 3, 2)})
    with pytest.raises(jf.Error, match=r"sample 3: .*out of range"):
        quickly(path, {"i": indices}, time_limit_s=60)


def test_the_command_keeps_off_a_model_s_external_weights(model, workspace):
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights.data")
    for option in ("-o", "--export"):
        assert_refused(
            workspace.jouleflow("tune", model, option, "weights.data"), 2, "is the model"
        )


def test_samples_that_a_model_mixes_are_not_batched(tmp_path):
    x = floats(RANDOM, 8, 4)
    path = save(tmp_path, [node("Softmax", "x", axis=0)], {"x": x})
    assert quickly(path, {"x": x}, goal="throughput", time_limit_s=1).plan.batch == 1
    with pytest.raises(jf.Error, match="one by one"):
        quickly(path, {"x": x}, batch=4)


@pytest.mark.paced
def test_throughput_batches_what_has_a_cost_for_each_run(tmp_path):
    x = floats(RANDOM, 8, 4)
    path = save(tmp_path, [node("Wait", "x", domain="my")], {"x": x})
    operators = {"my.Wait": lambda x: (time.sleep(0.0002), x)[1]}
    start = time.monotonic()
    tuning = quickly(path, {"x": x}, goal="throughput", operators=operators, time_limit_s=2)
    assert tuning.plan.batch == 64 and time.monotonic() - start < 6
    assert tuning.results[-1].latency_s == 64 * tuning.results[-1].seconds


@pytest.mark.parametrize(
    ("feeds", "options", "cause"),
    [
        ({"a": (4, 2), "b": (3, 2)}, {}, '"b" has 3 samples, but "a" has 4'),
        ({"a": (4, 2)}, {}, '"b" is missing'),
        ({"a": (4, 2), "c": (4, 2)}, {}, 'no input "c", only: a, b'),
        ({"a": (0, 2), "b": (0, 2)}, {}, "one or more samples"),
        ({"a": (4, 2), "b": (1, 2)}, {"goal": "speed"}, "energy, latency or throughput"),
        ({"a": (4, 2), "b": (1, 2)}, {"time_limit_s": 0.1}, "1 s or more"),
        ({"a": (4, 2), "b": (1, 2)}, {"max_error": float("nan")}, "max_error is nan"),
    ],
)
def test_wrong_arguments_are_named(tmp_path, feeds, options, cause):
    x = floats(RANDOM, 1, 2)
    path = save(tmp_path, [node("Add", "a,b")], {"a": x, "b": x})
    with pytest.raises(jf.Error, match=cause):
        jf.tune(path, {name: floats(RANDOM, *shape) for name, shape in feeds.items()}, **options)


@needs_two_cpus
@pytest.mark.paced
def test_where_the_fastest_is_not_the_cheapest_the_goals_differ(workspace):
    """Two operators may run side by side. The second to start draws ten times as much."""
    busy = threading.Lock()

    def work(x):
        is_first = busy.acquire(blocking=False)
        draw(20 if is_first else 200, 0.01)
        if is_first:
            busy.release()
        return x

    feeds = {"x": floats(RANDOM, 2, 4)}
    nodes = [node("Work", "x", name, domain="my") for name in "ab"]
    path = save(workspace.folder, [*nodes, node("Add", "a,b")], feeds)
    options = {"operators": {"my.Work": work}, "batch": 1, "time_limit_s": 4, "device": "cpu"}
    with LiveCounter(workspace.sysfs, idle_watts=5, range_joules=10000):
        cheap, fast = (jf.tune(path, feeds, goal=goal, **options) for goal in ("energy", "latency"))
    assert (cheap.plan.threads, fast.plan.threads) == (1, 2), f"{cheap}{fast}"
    chosen = next(result for result in cheap.results if result.chosen)
    assert chosen.joules == pytest.approx(25 * chosen.seconds, rel=0.2) and not cheap.estimated


class SquareLawCounter(LiveCounter):
    """Its power grows with the square of the CPUs that the process `follows` keeps busy."""

    follows = None

    def _cpu_s(self):
        try:
            files = list(Path(f"/proc/{self.follows}/task").glob("*/schedstat"))
            return {file: int(file.read_bytes().split()[0]) * 1e-9 for file in files}
        except OSError:
            return {}

    def _count(self):
        joules, before, used = 0, time.monotonic(), {}
        with (self._zone / "energy_uj").open("r+b", 0) as file:
            while not self._stopping.wait(0.01):
                now, using = time.monotonic(), self._cpu_s()
                busy = sum(s - used.get(thread, s) for thread, s in using.items()) / (now - before)
                joules += (self.idle_watts + 20 * busy**2) * (now - before)
                before, used = now, using
                os.pwrite(file.fileno(), b"%-19d\n" % round(joules * 1e6), 0)


@needs_two_cpus
@pytest.mark.slow
@pytest.mark.paced
def test_the_same_holds_for_the_command_on_real_work(workspace):
    x = floats(RANDOM, 4, 512, 512)
    np.save(workspace.folder / "x.npy", x)
    path = save(workspace.folder, [node("MatMul", "x,w")], {"x": x}, {"w": x[0]})
    threads = {}
    with SquareLawCounter(workspace.sysfs, 2, range_joules=1e6) as sensor:
        for goal in ("energy", "latency"):
            options = [f"--goal={goal}", "--input=x=x.npy", "--time-limit=10", "--device=cpu"]
            with workspace.start(JOULEFLOW, "tune", path, *options) as process:
                sensor.follows = process.pid
                assert "estimate" not in process.communicate()[0]
            threads[goal] = jf.Plan.load(workspace.folder / "model.plan.json").threads
    assert threads["energy"] == 1 < threads["latency"]


def test_the_command_writes_a_plan_that_run_takes_and_a_model_that_others_do(model, workspace):
    np.save(workspace.folder / "x.npy", samples(8)["x"])
    options = ["--input", "x=x.npy", "--max-error", "0.05", "--time-limit", "3", "--device=cpu"]
    options += ["--export", "tuned.onnx", "--against", "onnxruntime", "-o", "plan.json"]
    done = workspace.succeed("tune", model, *options)
    for text in ("tuned for energy", "4 held-out samples", "tuned on it", "ONNX Runtime"):
        assert text in done.stdout
    assert " of 3 s, " in done.stderr and "wrote plan.json" in done.stderr
    assert max(fresh_errors(model, workspace.folder / "plan.json")) <= 0.05
    feeds = samples(1)
    got, want = (run_reference(path, feeds)[0] for path in (workspace.folder / "tuned.onnx", model))
    assert np.linalg.norm(got - want) <= 0.05 * np.linalg.norm(want)

    run = ["run", model, "--input=x=x.npy", "--repeat=3", "--plan", "plan.json"]
    assert "made on" not in workspace.succeed(*run).stderr
    assert_refused(workspace.jouleflow(*run, "--precision=fp32"), 125, "only one of the two")
    text = (workspace.folder / "plan.json").read_text()
    workspace.write("plan.json", text.replace(jf.Plan.from_json(text).cpu, "Another CPU"))
    assert "Another CPU" in workspace.succeed(*run).stderr
    with pytest.warns(RuntimeWarning, match="Another CPU"):
        jf.Session(model, plan=workspace.folder / "plan.json")
    save(workspace.folder, [node("Neg", "x")], feeds)
    assert_refused(workspace.jouleflow(*run), 125, "another model")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "model.onnx"], "is the model or an input"),
        (["--export", "x.npy"], "is the model or an input"),
        (["--export", "p", "-o", "p"], "both name p"),
        (["-o", "absent/plan.json"], "cannot write absent/plan.json"),
        (["-o", "."], "not a regular file"),
        (["--metric", "callback"], "jf.tune"),
        (["--max-error", "-1"], "--max-error"),
        (["--against", "other"], "onnxruntime"),
    ],
)
def test_the_command_refuses_before_it_searches(model, workspace, options, cause):
    np.save(workspace.folder / "x.npy", samples(2)["x"])
    assert_refused(workspace.jouleflow("tune", model, "--input=x=x.npy", *options), 2, cause)


def test_ctrl_c_leaves_no_file(model, workspace):
    np.save(workspace.folder / "x.npy", samples(8)["x"])
    scratch = workspace.folder / "scratch"
    scratch.mkdir()
    workspace.environment["TMPDIR"] = str(scratch)
    with workspace.start(JOULEFLOW, "tune", model, "--input=x=x.npy") as process:
        while not any(scratch.iterdir()):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert not any(scratch.iterdir()) and not (workspace.folder / "model.plan.json").exists()
