"""Hostile and very large models, each in a process with a cap on its memory and its CPU time."""

import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

from support.onnx_models import make_model, node

HEAD = '<ir_version: 10, opset_import: ["": 20, "my": 1]>'
FUNCTION = '<domain: "my", opset_import: ["": 20, "my": 1]>'
X = {"x": np.zeros((1, 1), np.float32)}

RUN_UNDER_CAPS = """
import resource, sys
import numpy as np, jouleflow as jf
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    graph = jf.Graph.load(sys.argv[1]) if sys.argv[2:] else sys.argv[1]
    if sys.argv[2:]:
        graph.to_bytes()
    print(jf.Session(graph, threads=1).run({"x": np.ones((1, 1), np.float32)})["y"].sum())
except jf.Error as error:
    print(error)
"""


def outcome(folder, model, *also_saves):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    command = [sys.executable, "-c", RUN_UNDER_CAPS, path, *also_saves]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


def parse(body, constants="", functions=""):
    constants = f"<{constants}>" if constants else ""
    return onnx.parser.parse_model(
        f"{HEAD} g (float[1, 1] x) => (y) {constants} {{ {body} }} {functions}"
    )


def repeated(message, field, item, count):
    """Quicker than adding each: a parser joins messages that follow one another."""
    message.MergeFromString(type(message)(**{field: [item]}).SerializeToString() * count)


def calling(innermost, doublings=14):
    """A model that calls a function with this body 2**doublings times."""
    functions = "".join(
        f"{FUNCTION} F{i} (x) => (y) {{ a = my.F{i + 1}(x)\n y = my.F{i + 1}(a) }}"
        for i in range(doublings)
    )
    last = f"{FUNCTION} F{doublings} (x) => (y) {{ {innermost} }}"
    return parse("y = my.F0(x)", functions=functions + last)


def weights_in_a_function():
    model = calling("w = Constant<value = float[1] {0}>()\n y = Add(x, w)")
    weights = onnx.numpy_helper.from_array(np.zeros(100_000, np.float32))
    model.functions[-1].node[0].attribute[0].t.CopyFrom(weights)
    return model


def long_name_of_a_call():
    model = calling("y = Neg(x)")
    model.functions[-2].node[0].name = "n" * 500_000
    return model


def idle_fields_in_a_function():
    model = calling("y = Neg(x)")
    repeated(model.functions[-1], "attribute", "", 100_000)
    return model


def subgraphs_in_a_function():
    branch = "b () => (z) { z = Neg(x) }"
    return calling(f"y = If(x) <then_branch = {branch}, else_branch = {branch}>")


def deep_subgraphs():
    model = parse("y = If(x)")
    inner = model.graph.node[0]
    for _ in range(33):
        inner = inner.attribute.add(name="then_branch", type="GRAPH").g.node.add(op_type="If")
    return model


def many_attributes():
    model = parse("y = Neg(x)")
    repeated(model.graph.node[0], "attribute", onnx.AttributeProto(), 1001)
    return model


def many_nodes():
    model = parse("y = Neg(x)")
    repeated(model.graph, "node", onnx.NodeProto(op_type="A"), 1_000_000)
    return model


def many_outputs():
    model = parse("y = Neg(x)")
    repeated(model.graph, "output", model.graph.output[0], 100_000)
    return model


def many_domains():
    model = parse("y = Neg(x)")
    model.opset_import.extend(helper.make_opsetid(f"d{i}", 1) for i in range(1000))
    return model


def weights_for_every_stage():
    chain = "".join(f"w{i + 1} = Neg(w{i})\n" for i in range(1000))
    stages = "".join(
        f"a{i} = RandomNormalLike(x{i})\n x{i + 1} = Add(a{i}, w1000)\n" for i in range(1000)
    )
    return parse(f"x0 = Neg(x)\n {chain} {stages} y = Neg(x1000)", "float w0 = {1}")


def loop(count, condition, inner="next = Identity(v)"):
    return (
        f"Loop({count}, {condition}, x) <body = b (int64 i, bool go, v) => (go, next) {{{inner}}}>"
    )


def counted_loop():
    return parse("y = " + loop("count", '""'), f"int64 count = {{{2**62}}}")


def endless_loop():
    return parse("y = " + loop('""', "yes"), "bool yes = {1}")


def loops_in_a_loop():
    inner = "next = " + loop("count", '""').replace("next", "last").replace("go", "on")
    return parse("y = " + loop("count", '""', inner), "int64 count = {10000000}")


def scan_of_nothing():
    scan = "y = Scan<num_scan_inputs = 1, body = b (v) => (u) { u = Neg(v) }>(empty)"
    return parse("empty = ConstantOfShape(dims)\n" + scan, f"int64[2] dims = {{{2**39}, 0}}")


def filled(count):
    return lambda: parse("y = ConstantOfShape(dims)", f"int64[1] dims = {{{count}}}")


def shape_from_a_huge_constant():
    body = """big = ConstantOfShape<value = int64[1] {1}>(dims)
        one = ReduceMax(big)
        y = Reshape(x, one)"""
    return parse(body, f"int64[1] dims = {{{2**28}}}")


def window_of_padding():
    side = 2**20
    pool = f'LpPool<kernel_shape = [{side}, {side}], auto_pad = "SAME_UPPER">'
    return parse(f"image = Reshape(x, dims)\n y = {pool}(image)", "int64[4] dims = {1, 1, 1, 1}")


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (weights_in_a_function, "expands to more than 256 MiB plus 16 times the size"),
        slow(long_name_of_a_call, "expands to more than 256 MiB"),
        slow(idle_fields_in_a_function, "reading it takes more than 50000000 steps"),
        (subgraphs_in_a_function, "more than 10000 subgraphs"),
        slow(deep_subgraphs, "nest more than 32 deep"),
        slow(many_attributes, "more than 1000 attributes"),
        slow(many_nodes, "more than 1000000 nodes"),
        slow(many_outputs, "more than 100000 inputs and outputs"),
        slow(many_domains, "more than 1000 domains"),
        slow(weights_for_every_stage, "repeat nodes of weights with more than 1000000"),
        (counted_loop, "more than 10000000 rounds"),
        slow(endless_loop, "more than 10000000 rounds"),
        (loops_in_a_loop, "more than 10000000 rounds"),
        (scan_of_nothing, "more than 10000000 rounds"),
        (filled(2**39), "out of memory"),
        slow(filled(2**62), "is too large"),
        (shape_from_a_huge_constant, "more than 1 GiB ahead"),
        (window_of_padding, "more elements than its inputs"),
    ],
)
def test_past_a_limit(tmp_path, make, cause):
    assert cause in outcome(tmp_path, make())


@pytest.mark.slow
def test_one_stretch_of_external_data_named_many_times(tmp_path):
    np.zeros(2**18, np.float32).tofile(tmp_path / "weights")
    model = parse("y = Neg(x)")
    for i in range(10_000):
        tensor = model.graph.initializer.add(name=f"w{i}", dims=[2**18], data_type=1)
        tensor.data_location = tensor.EXTERNAL
        tensor.external_data.add(key="location", value="weights")
    assert "expands to more than 256 MiB" in outcome(tmp_path, model)


def chain_of_products(count):
    nodes = [node("MatMul", f"x{i or ''},w", f"x{i + 1}") for i in range(count)]
    return make_model([*nodes, node("Identity", f"x{count}")], X, {"w": np.float32([[1]])}), 1


def fan_of_products(count):
    nodes = [node("MatMul", "x,w", f"p{i}") for i in range(count // 2)]
    nodes += [node("Relu", f"p{i}", f"r{i}") for i in range(count // 2)]
    nodes.append(node("Concat", ",".join(f"r{i}" for i in range(count // 2)), axis=0))
    return make_model(nodes, X, {"w": np.float32([[1]])}), count // 2


def many_results(count):
    nodes = [node("Abs", "x", f"a{i}") for i in range(count // 4)]
    names = [step.name for step in nodes]
    return make_model([*nodes, node("Neg", "x")], X, outputs=["y", *names]), -1


def branch_of_shared_weights(count):
    weights = {f"w{i}": np.float32(1) for i in range(count)}
    result = helper.make_empty_tensor_value_info("z")
    body = helper.make_graph([node("Sum", ",".join(weights), "z")], "b", [], [result])
    choice = node("If", "c", then_branch=body, else_branch=body)
    return make_model([node("Cast", "x", "c", to=9), choice], X, weights), count


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [chain_of_products, fan_of_products, many_results, branch_of_shared_weights]
)
def test_large_graphs_take_no_quadratic_time(tmp_path, make):
    model, wanted = make(200_000)
    assert float(outcome(tmp_path, model, "also saves")) == wanted
