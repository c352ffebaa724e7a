"""Seeded random graphs, which mix fusion, layouts and shared memory in ways that nobody chose."""

import itertools

import numpy as np
import onnx
import pytest

import jouleflow as jf
from support.onnx_models import assert_close, floats, node, run_reference, save


class RandomGraph:
    """Every value has the length `side` on all axes but the first, so any two can meet, and a
    mix-up of axes gives wrong numbers rather than an error."""

    def __init__(self, seed, side):
        self.random, self.side, self.numbers = np.random.default_rng(seed), side, itertools.count()
        self.nodes, self.constants, self.values = [], {}, ["x"]
        recipes = [self.conv, self.conv, self.product, self.batch_norm, self.activate, self.combine]
        recipes += [self.combine, self.center, self.move, self.pool, self.shuffle, self.attend]
        recipes += [self.block, self.block, self.normalize, self.index, self.widen, self.select]
        self.recipes = recipes
        compound = [self.branches, self.branches, self.branches, self.choose, self.repeat]
        for _ in range(self.random.integers(3, 14)):
            self.values.append(self.pick(*recipes, *compound)())
        self.outputs = list(dict.fromkeys([self.values[-1], self.pick(*self.values[1:])]))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def value(self):
        return self.pick(*self.values, *self.values[-1:] * len(self.values))

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = array
        return name

    def weights(self, *shape):
        return self.constant(np.asarray(floats(self.random, *shape) * np.float32(1.5 / self.side)))

    def name(self):
        return f"v{next(self.numbers)}"

    def add(self, op_type, *inputs, **attributes):
        name = self.name()
        self.nodes.append(node(op_type, ",".join(inputs), name, **attributes))
        return name

    def conv(self):
        group, size = self.pick(1, self.side), self.pick(1, 3)
        weights = self.weights(self.side, self.side // group, size, size)
        bias = self.pick([], [self.weights(self.side)])
        return self.add("Conv", self.value(), weights, *bias, group=group, pads=[size // 2] * 4)

    def product(self):
        return self.add("MatMul", self.value(), self.pick(self.weights(self.side, self.side), "x"))

    def batch_norm(self, x=None):
        variance = self.constant(np.abs(floats(self.random, self.side)) + 1)
        moments = [self.weights(self.side) for _ in range(3)]
        return self.add("BatchNormalization", x or self.value(), *moments, variance)

    def activate(self, x=None):
        kinds = "Relu", "Sigmoid", "HardSwish", "Neg", "Identity", "Tanh", "LeakyRelu", "Abs", "Elu"
        return self.add(self.pick(*kinds), x or self.value())

    def combine(self):
        shape = self.pick(
            (),
            (self.side,),
            (self.side, 1),
            (self.side, 1, 1),
            (1, self.side, self.side, self.side),
        )
        operands = [self.value(), self.pick(self.weights(*shape), self.pick(*self.values))]
        self.random.shuffle(operands)
        op_type = self.pick("Add", "Add", "Add", "Mul", "Sub", "Max", "Sum")
        return self.add(op_type, *operands, *[self.value()] * (op_type == "Sum"))

    def center(self):
        axes = self.constant(self.random.permutation([1, 2, 3])[: self.pick(1, 2)])
        mean = self.add("ReduceMean", self.value(), axes, keepdims=self.pick(0, 1))
        if self.nodes[-1].attribute[0].i == 0:
            mean = self.add("ReduceMax", mean, self.constant(np.array([0])), keepdims=0)
        return self.add("Sub", self.value(), mean)

    def move(self):
        if self.pick(True, False):
            return self.add("Reshape", self.value(), self.add("Shape", self.value()))
        return self.add("Transpose", self.value(), perm=[0, *self.random.permutation([1, 2, 3])])

    def pool(self):
        op_type = self.pick("MaxPool", "AveragePool")
        return self.add(op_type, self.value(), kernel_shape=[3, 2], pads=[1, 1, 1, 0])

    def shuffle(self):
        name, axis = self.name(), self.pick(1, 2, -1)
        parts = f"{name}a,{name}b"
        self.nodes.append(node("Split", self.value(), parts, axis=axis, num_outputs=2))
        return self.add("Concat", *reversed(parts.split(",")), axis=axis)

    def attend(self):
        queries, keys, values = (self.pick(self.value, self.move)() for _ in range(3))
        scores = self.add("MatMul", self.add("Mul", queries, self.weights()), keys)
        if self.pick(True, False):
            scores = self.add("Add", scores, self.pick(self.weights(self.side), self.value()))
        weights = self.add("Softmax", scores, axis=self.pick(-1, -1, -1, 2))
        return self.add("MatMul", weights, values)

    def block(self):
        """A product with all that it can take on as it stores its result."""
        host = self.pick(self.conv, self.product, self.dense)()
        if self.pick(True, False):
            host = self.batch_norm(host)
        for _ in range(self.pick(0, 1, 2)):
            bias = self.weights(*self.pick((self.side,), (self.side, 1, 1)))
            host = self.add("Add", host, self.pick(bias, self.pick(*self.values)))
        return self.pick(self.activate, self.gelu, self.silu)(host)

    def dense(self):
        x = self.value()
        weights = self.weights(self.side, self.side), self.weights(self.side)
        rows = self.add("Gemm", self.add("Flatten", x, axis=3), *weights, transB=self.pick(0, 1))
        return self.add("Reshape", rows, self.add("Shape", x))

    def gelu(self, x):
        root, one, half = (self.constant(np.float32(number)) for number in (2**0.5, 1, 0.5))
        doubled = self.add("Add", self.add("Erf", self.add("Div", x, root)), one)
        return self.add("Mul", self.add("Mul", x, doubled), half)

    def silu(self, x):
        return self.add("Mul", x, self.add("Sigmoid", x))

    def normalize(self):
        x, last, one = self.value(), self.constant(np.array([-1])), self.constant(np.float32(1))
        if self.pick(True, False):
            return self.add("LayerNormalization", x, self.weights(self.side), epsilon=0.5)
        centred = self.add("Sub", x, self.add("ReduceMean", x, last))
        variance = self.add("ReduceMean", self.add("Mul", centred, centred), last)
        scaled = self.add("Div", centred, self.add("Sqrt", self.add("Add", variance, one)))
        return self.add("Mul", scaled, self.weights(self.side))

    def index(self):
        x, axis, kind = self.value(), self.pick(1, 2, 3), self.pick("Gather", "CumSum", "Pad")
        if kind == "Gather":
            return self.add(kind, x, self.constant(self.random.permutation(self.side)), axis=axis)
        if kind == "CumSum":
            return self.add(kind, self.add("Tanh", x), self.constant(np.array(axis)))
        pads, first, end, axes = (self.constant(np.array(a)) for a in ([1, 0], [0], [-1], [axis]))
        return self.add("Slice", self.add(kind, x, pads, "", axes, mode="edge"), first, end, axes)

    def widen(self):
        wide = self.add("Cast", self.value(), to=onnx.TensorProto.DOUBLE)
        return self.add("CastLike", self.add("Softmax", wide, axis=self.pick(1, -1)), "x")

    def select(self):
        positive = self.add("Greater", "x", self.constant(np.float32(0)))
        return self.add("Where", positive, self.value(), self.pick(*self.values))

    def branches(self):
        """Chains that do not need each other, and so can run side by side."""
        start, ends = len(self.values), []
        for _ in range(self.pick(2, 3, 5)):
            for _ in range(self.pick(1, 2, 3)):
                self.values.append(self.pick(*self.recipes)())
            ends.append(self.values[-1])
            del self.values[start:]
        return self.add("Mean", *ends)

    def subgraph(self, inputs, more_outputs=()):
        """Moves a new recipe's nodes to a graph of their own, which reads the values around it."""
        start = len(self.nodes)
        result = self.add("Tanh", self.pick(*self.recipes)())
        nodes, self.nodes = self.nodes[start:], self.nodes[:start]
        ports = [
            onnx.helper.make_tensor_value_info(name, type_, dims) for name, type_, dims in inputs
        ]
        outputs = map(onnx.helper.make_empty_tensor_value_info, [*more_outputs, result])
        return onnx.helper.make_graph(nodes, result, ports, list(outputs))

    def choose(self):
        total = self.add("ReduceMax", "x", keepdims=0)
        condition = self.add("Greater", total, self.constant(np.float32(3.1)))
        bodies = {name: self.subgraph([]) for name in ("then_branch", "else_branch")}
        return self.add("If", condition, **bodies)

    def repeat(self):
        first, types = self.value(), onnx.TensorProto
        count, goes_on, carried = (self.name() for _ in range(3))
        inputs = [(count, types.INT64, []), (goes_on, types.BOOL, []), (carried, types.FLOAT, None)]
        self.values.append(carried)
        body = self.subgraph(inputs, [goes_on])
        self.values.pop()
        rounds, yes = self.constant(np.array(self.pick(0, 1, 3))), self.constant(np.array(True))
        return self.add("Loop", rounds, yes, first, body=body)


def check(folder, seed, side, batches):
    graph = RandomGraph(seed, side)
    feeds = [{"x": floats(graph.random, batch, side, side, side)} for batch in batches]
    path = save(folder, graph.nodes, feeds[0], graph.constants, graph.outputs)
    wanted = {id(one): run_reference(path, one) for one in feeds}
    for fusion in (True, False):
        note = f"seed {seed}, fusion {fusion}"
        alone = jf.Session(path, threads=1, fusion=fusion)
        results = [alone.run(one) for one in feeds]
        for one, outputs in zip(feeds, results, strict=True):
            assert_close(outputs, wanted[id(one)], 2e-4, note)
        # A plan's schedule may change after its first runs. No bit of a result may.
        threaded = jf.Session(path, threads=2 + seed % 3, fusion=fusion)
        again = [threaded.run(one) for one in feeds * 4] + threaded.map(feeds)
        for outputs, same in zip(again, results * 5, strict=True):
            assert all(np.array_equal(outputs[name], same[name]) for name in same), note


@pytest.mark.parametrize("seeds", [range(125), range(125, 250)], ids=str)
def test_small_graphs_agree_in_every_way_of_running(seeds, tmp_path):
    for seed in seeds:
        check(tmp_path, seed, side=5, batches=(1, 2))


def test_graphs_large_enough_to_share_out_agree_too(tmp_path):
    for seed in range(1000, 1024):
        check(tmp_path, seed, side=18, batches=(3, 1))
    for seed in range(2000, 2004):
        check(tmp_path, seed, side=33, batches=(1,))
