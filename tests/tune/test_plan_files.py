"""Plan files, and the fingerprints that tie them to models."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest

import jouleflow as jf
from jouleflow import ops
from jouleflow.plan import Choice, Plan, fingerprint
from support.onnx_models import make_model, node
from support.plans import plan_fields, tuner_result

VERSION_1 = Path(__file__).parent / "fixtures" / "plan-v1.json"
WEIGHTS = np.arange(25, dtype=np.float32).reshape(5, 5)


def layers(weights=WEIGHTS, name="first", alpha=0.5, last="Sub", order=1):
    nodes = [
        node("MatMul", "x,w", name),
        node("LeakyRelu", name, "b", alpha=alpha),
        node(last, ",".join((name, "b")[::order])),
    ]
    return make_model(nodes, {"x": WEIGHTS}, {"w": weights})


def fingerprint_of(model):
    return fingerprint(jf.Graph.from_bytes(model.SerializeToString()))


def test_version_1_opens_and_is_written_back_the_same(tmp_path):
    plan = Plan.load(VERSION_1)
    assert plan.model_fingerprint == fingerprint_of(layers())
    assert (plan.model_name, plan.cpu, plan.cpu_count, plan.gpu) == (
        "two layers",
        "AMD EPYC",
        2,
        "",
    )
    assert (plan.goal, plan.metric, plan.precision) == ("throughput", "cosine", "fp32")
    assert (plan.max_error, plan.error, plan.service_error) == (0.05, 0.0125, math.inf)
    assert (plan.device, plan.isa, plan.threads, plan.batch) == ("cpu", "avx2", 2, 8)
    assert plan.choices == {
        "first": Choice("int8"),
        "größe": Choice("bf16"),
        "\udcffA": Choice("fp32", "winograd"),
    }
    plan.save(tmp_path / "plan.json")
    assert (tmp_path / "plan.json").read_bytes() == VERSION_1.read_bytes()
    assert pickle.loads(pickle.dumps(plan)) == plan
    with pytest.raises(AttributeError):
        plan.threads = 3


def test_a_file_as_windows_saves_it(tmp_path):
    path, text = tmp_path / "plan.json", VERSION_1.read_text("utf-8")
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert Plan.load(path) == Plan.load(VERSION_1)
    for encoding in "utf-16", "cp1252":
        path.write_text(text, encoding)
        with pytest.raises(jf.Error, match=r"plan\.json: .*UTF-8"):
            Plan.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "other"}, "it is not a plan"),
        ({"version": 2, "new": 1}, "has version 2, and Jouleflow .* reads up to 1"),
        ({"version": "1"}, '"version" must be a whole number'),
        ({"thread": 2}, '"thread" is not a key; those are .*threads'),
        ({"threads": 1025}, '"threads" must be a whole number from 0 to 1024'),
        ({"batch": 1.5}, '"batch" must be a whole number'),
        ({"batch": ...}, '"batch" is missing'),
        ({"max_error": -1}, '"max_error" must be a number'),
        ({"gpu": None}, '"gpu" must be a text'),
        ({"goal": "speed"}, 'the goal is "speed"; it can be energy, latency or throughput'),
        ({"isa": "sse"}, '"isa" is "sse"'),
        ({"choices": {}}, '"choices" must be a list'),
        ({"choices": ["a"]}, "choice 1: it must be like"),
        ({"choices": [{"node": "a"}]}, r'choice 1 \("a"\): "precision" is missing'),
        ({"choices": [{"node": "a", "precision": "int4"}]}, 'the precision is "int4"'),
        ({"choices": [{"node": "a", "kernal": "direct"}]}, '"kernal" is not a key'),
        ({"choices": [{"node": "a", "node_hex": "61"}]}, "it has both"),
        *(({"choices": [{"node_hex": x}]}, "pairs of digits") for x in ("6", "6100", "+1")),
        (
            {"choices": [{"node": "a", "precision": to} for to in ("int8", "fp32")]},
            'node "a" has two choices',
        ),
        ({"cpu": " " * 2**24}, "more than 16 MiB"),
    ],
)
def test_a_mistake_is_named(changes, message):
    fields = {key: v for key, v in (plan_fields(None) | changes).items() if v is not ...}
    with pytest.raises(jf.Error, match=message):
        Plan.from_json(json.dumps(fields))


def test_a_mistake_in_the_json_has_its_line():
    text = VERSION_1.read_text("utf-8")
    with pytest.raises(jf.Error, match=r"line 17, .*duplicate"):
        Plan.from_json(text.replace('"batch"', '"threads"'))


def test_each_part_of_a_model_counts():
    changes = [{}, {"name": "other"}, {"alpha": 0.25}, {"last": "Div"}, {"order": -1}]
    changes += [{"weights": WEIGHTS.T}, {"weights": WEIGHTS[None]}]
    changes += [{"weights": np.where(i == WEIGHTS, -WEIGHTS, WEIGHTS)} for i in range(25)]
    assert len({fingerprint_of(layers(**change)) for change in changes}) == len(changes)


def test_the_layout_of_a_file_does_not_count(tmp_path):
    model = layers()
    model.doc_string = model.graph.node[0].doc_string = model.graph.name = "other"
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert fingerprint(tmp_path / "m.onnx") == fingerprint_of(layers())


def built(inner_weight):
    graph = jf.Graph()
    x = graph.placeholder("x", ("rows", 5))
    w, shift = graph.constant(WEIGHTS), graph.variable("shift", 1, "float32")
    y, z = ops.cond(x.sum() > 0, lambda: (x @ w, x), lambda: (x * inner_weight + shift,) * 2)
    graph.output("y", ops.scan(lambda total, row: (total + row @ w,) * 2, w[0], y)[0])
    graph.output("z", z)
    graph.output("again", z)
    graph.output("words", graph.constant(["a", "bc"]))
    return graph


def test_a_built_graph_keeps_its_fingerprint_in_a_file(tmp_path):
    built(2).save(tmp_path / "m.onnx")
    assert fingerprint(tmp_path / "m.onnx") == fingerprint(built(2)) != fingerprint(built(3))


def test_a_trade_off_is_written_back_the_same():
    results = [tuner_result("before", joules=-0.25, error=None), tuner_result("é", chosen=True)]
    fields = plan_fields(None, trade_off={"estimated": False, "net": True, "results": results})
    assert json.loads(Plan.from_json(json.dumps(fields)).to_json()) == fields
    assert "trade_off" not in Plan.from_json(json.dumps(fields | {"trade_off": None})).to_json()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"net": 1}, '"net" must be true or false'),
        ({"results": {}}, '"results" must be a list'),
        ({"results": [tuner_result("a")] * 101}, "a list of up to 100"),
        ({"results": [tuner_result("a"), 3]}, "result 2: it must be keys and values"),
        ({"results": [tuner_result("a", joules="1")]}, '"joules" must be a number'),
        ({"results": [tuner_result("a", watts=1)]}, '"watts" is not a key'),
        ({"results": [{"name": "a"}]}, '"device" is missing'),
    ],
)
def test_a_wrong_trade_off_is_refused(changes, cause):
    trade_off = {"estimated": False, "net": False, "results": []} | changes
    with pytest.raises(jf.Error, match=f'"trade_off": .*{cause}'):
        Plan.from_json(json.dumps(plan_fields(None, trade_off=trade_off)))
