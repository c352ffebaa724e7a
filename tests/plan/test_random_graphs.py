"""Seeded random graphs, which mix fusion, layouts and shared memory in ways that nobody chose."""

import numpy as np
import pytest

import jouleflow as jf
from support.onnx_models import assert_close, floats, node, run_reference, save

# Every value has this length on all axes but the first, so any two can meet, and a mix-up of axes
# gives wrong numbers rather than an error.
SIDE = 5


class RandomGraph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.values = [], {}, ["x"]
        recipes = [self.conv, self.conv, self.product, self.batch_norm, self.activate, self.combine]
        recipes += [self.combine, self.center, self.move, self.pool, self.shuffle, self.attend]
        for _ in range(self.random.integers(3, 14)):
            self.values.append(self.pick(*recipes)())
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
        return self.constant(np.asarray(floats(self.random, *shape) * np.float32(0.3)))

    def add(self, op_type, *inputs, **attributes):
        name = f"v{len(self.nodes)}"
        self.nodes.append(node(op_type, ",".join(inputs), name, **attributes))
        return name

    def conv(self):
        group, size = self.pick(1, SIDE), self.pick(1, 3)
        weights = self.weights(SIDE, SIDE // group, size, size)
        bias = self.pick([], [self.weights(SIDE)])
        return self.add("Conv", self.value(), weights, *bias, group=group, pads=[size // 2] * 4)

    def product(self):
        return self.add("MatMul", self.value(), self.pick(self.weights(SIDE, SIDE), "x"))

    def batch_norm(self):
        variance = self.constant(np.abs(floats(self.random, SIDE)) + 1)
        moments = [self.weights(SIDE) for _ in range(3)]
        return self.add("BatchNormalization", self.value(), *moments, variance)

    def activate(self):
        return self.add(self.pick("Relu", "Sigmoid", "HardSwish", "Neg", "Identity"), self.value())

    def combine(self):
        shape = self.pick((), (SIDE,), (SIDE, 1), (SIDE, 1, 1), (1, SIDE, SIDE, SIDE))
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
        name, axis = f"s{len(self.nodes)}", self.pick(1, 2, -1)
        parts = f"{name}a,{name}b"
        self.nodes.append(node("Split", self.value(), parts, axis=axis, num_outputs=2))
        return self.add("Concat", *reversed(parts.split(",")), axis=axis)

    def attend(self):
        queries, keys, values = (self.pick(self.value, self.move)() for _ in range(3))
        scores = self.add("MatMul", self.add("Mul", queries, self.weights()), keys)
        if self.pick(True, False):
            scores = self.add("Add", scores, self.pick(self.weights(SIDE), self.value()))
        weights = self.add("Softmax", scores, axis=self.pick(-1, -1, -1, 2))
        return self.add("MatMul", weights, values)


@pytest.mark.parametrize("first_seed", range(0, 600, 200))
def test_random_graphs_match_onnx_runtime(first_seed, tmp_path):
    for seed in range(first_seed, first_seed + 200):
        graph = RandomGraph(seed)
        feeds = {"x": floats(graph.random, 1 + seed % 2, SIDE, SIDE, SIDE)}
        path = save(tmp_path, graph.nodes, feeds, graph.constants, graph.outputs)
        wanted = run_reference(path, feeds)
        for fusion, threads in ((True, 3), (False, 1)):
            outputs = jf.Session(path, threads=threads, fusion=fusion).run(feeds)
            assert_close(outputs, wanted, 1e-4, f"seed {seed}, fusion {fusion}")
