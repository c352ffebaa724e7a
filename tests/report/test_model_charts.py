"""The `roofline` and the `trade_off` of `report --format charts`."""

import json
import sys

import numpy as np
import onnx
import pytest

import jouleflow as jf
from support.awkward_names import NAMES
from support.commands import Workspace, assert_refused
from support.onnx_models import floats, make_model, node, save
from support.plans import plan_fields, tuner_result

SIDE = 128
X = floats(np.random.default_rng(1), SIDE, SIDE)
NODES = [node("MatMul", "x,w", "product"), node("Softmax", "product")]
RESULTS = [
    tuner_result("before", joules=0.5, latency_s=0.25, error=0),
    tuner_result("int8", device="cuda", batch=64, joules=None, within_budget=False),
    *(tuner_result(name, threads=2, chosen=name == NAMES[0]) for name in NAMES),
]


def charts(workspace, *arguments):
    return json.loads(workspace.succeed("report", *arguments, "--format=charts").stdout)


def shown(results):
    return [{k: v for k, v in result.items() if not k.endswith("seconds")} for result in results]


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("planned"))
    np.save(workspace.folder / "x.npy", X)
    model = save(workspace.folder, NODES, {"x": X}, {"w": X})
    trade_off = {"estimated": True, "net": False, "results": RESULTS}
    workspace.write("plan.json", json.dumps(plan_fields(model, trade_off=trade_off)))
    workspace.succeed("run", model, "--input=x=x.npy", "--plan=plan.json", "--repeat=500")
    return workspace


@pytest.mark.slow
def test_the_plots_have_each_operator_and_result(planned):
    report = jf.open(planned.folder / "model.jf").report()
    roofline, trade_off = report.plot(planned.folder / "a.pdf", "roofline,trade-off").get_axes()
    drawn = sorted(x for marks in roofline.collections for x, _ in marks.get_offsets())
    wanted = sorted(p["operations_per_byte"] for p in charts(planned, "model.jf")["roofline"])
    assert drawn == pytest.approx(wanted)
    within_budget = trade_off.lines[0].get_xydata()
    assert len(within_budget) == len(NAMES) + 1 and list(within_budget[0]) == [0, 0.5]
    assert trade_off.get_ylabel().startswith("Estimated energy")


def test_the_roofline_has_each_operator(planned):
    product, softmax = sorted(charts(planned, "model.jf")["roofline"], key=lambda p: p["subject"])
    assert (product["subject"], product["type"], softmax["type"]) == (
        "product",
        "MatMul",
        "Softmax",
    )
    assert product["operations_per_byte"] == pytest.approx(2 * SIDE**3 / (3 * X.nbytes), rel=1e-4)
    assert softmax["operations_per_byte"] == pytest.approx(X.size / (2 * X.nbytes), rel=1e-4)
    assert product["peak_operations_per_s"] == pytest.approx(
        softmax["peak_operations_per_s"], rel=1e-4
    )
    assert 0 < softmax["operations_per_s"] < softmax["peak_operations_per_s"]
    row = next(row for row in planned.report("model.jf")["rows"] if row["name"] == "product")
    assert product["joules"] == pytest.approx(row["joules"], rel=1e-4) and product["estimated"]


def test_a_run_with_a_plan_has_its_trade_off(planned):
    whole = charts(planned, "model.jf")
    assert whole["trade_off"] == {
        "model": "model.onnx",
        "goal": "energy",
        "metric": "relative",
        "max_error": 0.05,
        "estimated": True,
        "net": False,
        "results": shown(RESULTS),
    }
    subjects = {history["subject"] for history in whole["report"]["histories"]}
    assert subjects == {"jouleflow.Session.run", "product", "y"}
    seconds = whole["report"]["seconds"]
    middle = charts(planned, "model.jf", f"--from={seconds / 3:f}", f"--to={seconds / 2:f}")
    assert middle["trade_off"] == whole["trade_off"]


@pytest.mark.slow
def test_each_meter_that_a_session_runs_under_has_it(planned):
    script = """if True:
        import jouleflow as jf, numpy as np
        session = jf.Session("model.onnx", plan="plan.json")
        for name in "first", "second", "unused":
            with jf.Meter(f"{name}.jf"):
                if name != "unused":
                    session.run({"x": np.load("x.npy")})
    """
    assert planned.execute(sys.executable, "-c", script).returncode == 0
    for name in "first.jf", "second.jf":
        assert charts(planned, name)["trade_off"]["results"] == shown(RESULTS)
    unused = charts(planned, "unused.jf")
    assert unused["trade_off"] is None and unused["roofline"] == []


@pytest.mark.slow
@pytest.mark.parametrize("fixed_rows", [None, 2])
def test_the_tuner_writes_a_page(workspace, fixed_rows):
    model = make_model(NODES, {"x": X}, {"w": X})
    if fixed_rows:
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = fixed_rows
    onnx.save(model, workspace.folder / "model.onnx")
    np.save(workspace.folder / "x.npy", X[:12])
    tune = "tune", "model.onnx", "--input=x=x.npy", "--time-limit=2", "--max-error=0"
    tune += () if fixed_rows else ("--batch=16",)
    assert_refused(workspace.jouleflow(*tune, "--html=model.onnx"), 2, "is the model")
    assert_refused(workspace.jouleflow(*tune, "--html=a", "-o", "a"), 2, "both name a")
    workspace.succeed(*tune, "--html=tuned.html")
    plan = jf.Plan.load(workspace.folder / "model.plan.json")
    stored = json.loads(plan.to_json())["trade_off"]
    data = charts(workspace, "tuned.jf")
    assert data["trade_off"]["estimated"] and stored["results"][0]["name"] == "before"
    for key in "joules", "latency_s", "batch":
        wanted = pytest.approx([result[key] for result in stored["results"]], rel=1e-4)
        assert [result[key] for result in data["trade_off"]["results"]] == wanted
    assert [r["batch"] for r in stored["results"] if r["chosen"]] == [plan.batch]
    rows = fixed_rows or 16
    product = next(point for point in data["roofline"] if point["subject"] == "product")
    intensity = 2 * rows * SIDE**2 / (4 * (2 * rows * SIDE + SIDE**2))
    assert product["operations_per_byte"] == pytest.approx(intensity, rel=1e-4)
    assert '"within_budget"' in (workspace.folder / "tuned.html").read_text()
