"""Compilers keep working on the user's code, and what they compile is one call."""

import sys

import pytest

from support.commands import calls_of


def calls_in(workspace, file):
    rows = workspace.report("run.jf", "--by=site")["rows"]
    return sorted(
        (row["name"], row["calls"]) for row in rows if (row["site"] or "").startswith(file)
    )


TORCH_MODEL = """
    import torch
    def helper(x, w):
        for n, scale in enumerate([1, 2]):
            x = torch.sin(x @ w) * (scale + n)
        x @= w
        return x + sum([row.sum() for row in x]) + next(iter(x))
    def broken(x, layer):
        x = torch.sin(x) @ (print(end="") or x)
        for weight in layer.parameters():
            x = x + (weight.sum() if weight.sum() > 0 else 0)
        return torch.cos(x)
    class Net(torch.nn.Module):
        def forward(self, x):
            for layer in self.layers:
                x = layer(x).relu()
            return x @ self.w
"""


@pytest.mark.slow
def test_pytorch(workspace):
    workspace.write("model.py", TORCH_MODEL)
    source = """
        import copy, torch
        from model import *
        torch.manual_seed(0)
        net, x, graphs = Net(), torch.rand(3, 3), []
        net.layers, net.w = torch.nn.ModuleList([torch.nn.Linear(3, 3)]), torch.nn.Parameter(x)
        def backend(graph, inputs):
            graphs.append([str(node.target).split(" at ")[0] for node in graph.graph.nodes])
            return graph
        class Holder: w = x
        def update(holder):
            holder.w @= x
        step = torch.compile(helper, fullgraph=True, backend=backend)
        whole = torch.compile(net, fullgraph=True, backend=backend)
        parts = torch.compile(broken, backend=backend)
        in_place = copy.deepcopy(net)
        in_place.compile(backend=backend)
        for _ in range(3):
            print(step(x, x), whole(x), parts(x, net), in_place(x))
        torch.compile(update, fullgraph=True, backend=backend)(holder := Holder())
        script = getattr(torch.jit, "script", None) or torch.jit._script.script
        print(script(net)(x), torch.fx.symbolic_trace(net).code, holder.w, graphs)
        print([str(node.target) for node in torch.export.export(net, (x,)).graph.nodes])
        print(torch.compiler.disable(lambda: torch.tan(x))())
        """
    result, report = workspace.measure(source)
    assert result.stdout == workspace.execute(sys.executable, "script.py").stdout
    calls = calls_of(report)
    assert [calls[f"torch.compile({name})"] for name in ("helper", "Net", "broken")] == [3] * 3
    assert calls["torch.nn.Module.__call__"] == 3 and calls["torch.tan"] == 1
    assert calls_in(workspace, "model.py") == []


@pytest.mark.slow
def test_jax(workspace):
    pytest.importorskip("jax")
    workspace.write(
        "model.py",
        """
        import jax.numpy as jnp, numpy as np
        def loss(w, x):
            for _ in range(2): x = jnp.tanh(x @ w)
            return x.sum() / np.prod(x.shape)
        """,
    )
    result, report = workspace.measure(
        """
        import jax, model
        w, step = jax.numpy.eye(3), jax.jit(model.loss)
        for size in 1, 2, 2: print(step(w, w[:size]).block_until_ready())
        print(jax.lax.scan(lambda carry, x: (carry, model.loss(w, x)), 0, w))
        print(jax.vmap(step, (None, 0))(w, w), step.lower(w, w).compile()(w, w))
        print(jax.grad(model.loss)(w, w), w @ w)
        """
    )
    assert result.stdout == workspace.execute(sys.executable, "script.py").stdout
    calls = calls_of(report)
    assert calls["jax.jit(loss)"] == calls["jax.Array.block_until_ready"] == 3
    assert calls["jax.grad(loss)"] == calls["jax.vmap(loss)"] == calls["jax.lax.scan"] == 1
    # Only `grad` runs the function for its values.
    assert calls_in(workspace, "model.py") == [
        ("jax.Array.__matmul__", 2),
        ("jax.Array.sum", 1),
        ("jax.numpy.tanh", 2),
        ("numpy.prod", 1),
    ]


@pytest.mark.slow
def test_tensorflow(workspace):
    workspace.write(
        "model.py",
        """
        import keras, numpy as np, tensorflow as tf
        def converted(x, data):
            for _ in tf.range(2): x = x @ x
            for batch in data: x @= tf.square(batch)
            return x
        def plain(x): return tf.square(x) @ x
        class Net(keras.Model):
            @tf.autograph.experimental.do_not_convert
            def call(self, x): return keras.ops.relu(x)
        class Callback(keras.callbacks.Callback):
            def on_epoch_end(self, *arguments): np.ones(1)
        """,
    )
    result, report = workspace.measure(
        """
        import model, tensorflow as tf
        x = tf.eye(2) * 2
        data = tf.data.Dataset.from_tensors(x).repeat(2).map(model.plain)
        converted, plain = tf.function(model.converted), tf.function(model.plain, autograph=False)
        for batch in data: print(converted(x, data), plain(batch))
        plain.get_concrete_function(tf.eye(3))
        net = model.Net()
        net.compile("sgd", "mse")
        print(net.fit(x, x, epochs=2, verbose=0, callbacks=[model.Callback()]).history, x @ x)
        """
    )
    assert result.stdout == workspace.execute(sys.executable, "script.py").stdout
    calls = calls_of(report)
    assert calls["tensorflow.function(converted)"] == calls["tensorflow.function(plain)"] == 2
    assert calls["tensorflow.data.Dataset.__iter__"] == calls["tensorflow.Tensor.__matmul__"] == 1
    assert calls["tensorflow.data.Dataset.__next__"] == 2
    assert calls_in(workspace, "model.py") == [
        ("numpy.ones", 2),
        ("tensorflow.autograph.experimental.do_not_convert", 1),
    ]


COPIED = """
    import numpy as np
    def kernel(x, rows):
        for n, row in enumerate(rows):
            x = x @ rows + np.sum(row) * n
        return x
"""


@pytest.mark.slow
def test_numba(workspace):
    pytest.importorskip("numba")
    workspace.write("model.py", COPIED)
    source = "import model, numba, numpy as np\nprint(numba.njit(model.kernel)(*[np.eye(2)] * 2))"
    assert workspace.measure(source)[0].stdout == "[[2. 1.]\n [1. 2.]]\n"
    assert calls_in(workspace, "model.py") == []


def test_cloudpickle(workspace):
    workspace.measure(
        COPIED + "    import cloudpickle\n    cloudpickle.dump(kernel, open('f', 'wb'))"
    )
    load = "import pickle, numpy; print(pickle.load(open('f', 'rb'))(*[numpy.eye(2)] * 2))"
    assert workspace.execute(sys.executable, "-c", load).stdout == "[[2. 1.]\n [1. 2.]]\n"
