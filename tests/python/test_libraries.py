"""Real libraries: the names of their calls, and the tools that read the user's code."""

import pytest

from support.commands import calls_of

# A statement, and the name of the call that it makes last.
NAMES = [
    ("x = np.ones((4, 4))", "numpy.ones"),
    ("np.dot(x, x)", "numpy.dot"),
    ("np.exp(x)", "numpy.exp"),
    ("np.add.reduce(x)", "numpy.ufunc.reduce"),
    ("np.linalg.norm(x)", "numpy.linalg.norm"),
    ("np.random.rand(2)", "numpy.random.rand"),
    ("rng = np.random.default_rng(0)", "numpy.random.default_rng"),
    ("rng.normal()", "numpy.random.Generator.normal"),
    ("vectorized = np.vectorize(lambda value: value)", "numpy.vectorize"),
    ("vectorized(x)", "numpy.vectorize(<lambda>)"),
    ("x.sum()", "numpy.ndarray.sum"),
    ("np.ndarray.mean(x)", "numpy.ndarray.mean"),
    ("np.float32(1)", "numpy.float32"),
    ("functools.partial(np.zeros, 2)()", "numpy.zeros"),
    ("scipy.linalg.qr(x)", "scipy.linalg.qr"),
    ("scipy.special.erf(x)", "scipy.special.erf"),
    ("frame = pd.DataFrame(x)", "pandas.DataFrame"),
    ("frame.head()", "pandas.DataFrame.head"),
    ("groups = frame.groupby(0)", "pandas.DataFrame.groupby"),
    ("groups.mean()", "pandas.api.typing.DataFrameGroupBy.mean"),
    ("pd.concat([frame])", "pandas.concat"),
    ("scaler = sklearn.preprocessing.StandardScaler()", "sklearn.preprocessing.StandardScaler"),
    ("scaler.fit_transform(x)", "sklearn.preprocessing.StandardScaler.fit_transform"),
    ("svm = sklearn.svm.SVC()", "sklearn.svm.SVC"),
    ("svm.fit(x, [0, 1, 0, 1])", "sklearn.svm.SVC.fit"),
    ("t = torch.randn(4, 4)", "torch.randn"),
    ("layer = torch.nn.Linear(4, 4)", "torch.nn.Linear"),
    ("y = layer(t)", "torch.nn.Linear.__call__"),
    ("layer.weight.sum()", "torch.Tensor.sum"),
    ("F.relu(t)", "torch.nn.functional.relu"),
    ("F.linear(t, t)", "torch.nn.functional.linear"),
    ("F.gelu(t)", "torch.nn.functional.gelu"),
    ("torch.linalg.norm(t)", "torch.linalg.norm"),
    ("y[0, 0].backward()", "torch.Tensor.backward"),
    ("layer.parameters()", "torch.nn.Module.parameters"),
    ("adam = torch.optim.Adam([layer.weight])", "torch.optim.Adam"),
    ("torch.optim.lr_scheduler.StepLR(adam, 1)", "torch.optim.lr_scheduler.StepLR"),
    ("adam.step()", "torch.optim.Adam.step"),
    ("mapped = torch.vmap(torch.sin)", "torch.vmap"),
    ("mapped(t)", "torch.sin"),
    ("torch.sin(t)", "torch.sin"),
    ("torch.utils.data.DataLoader([1])", "torch.utils.data.DataLoader"),
    ("onnxruntime.SessionOptions()", "onnxruntime.SessionOptions"),
    ("onnxruntime.get_device()", "onnxruntime.get_device"),
]


def test_calls_have_their_public_names(workspace):
    imports = (
        "import functools, numpy as np, onnxruntime, pandas as pd, scipy.linalg, scipy.special,"
        " sklearn.preprocessing, sklearn.svm, torch, torch.nn.functional as F"
    )
    workspace.measure("\n".join([imports, *(statement for statement, _ in NAMES)]))
    rows = workspace.report("run.jf", "--by=site")["rows"]
    named = {row["site"]: row["name"] for row in rows if row["site"]}
    assert named == {f"script.py:{line}": name for line, (_, name) in enumerate(NAMES, 2)}


def test_pytorchs_compilers_keep_working(workspace):
    _, report = workspace.measure(
        """
        import torch
        def helper(x): return torch.sin(x).add(1)
        class Net(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(3, 3)
            def forward(self, x): return helper(self.layer(x)).relu()
        def broken(x):
            x = helper(x)
            print(x.sum().item())
            return torch.cos(x)
        graphs = []
        def backend(graph, inputs):
            graphs.append(graph)
            return graph
        net, x = Net(), torch.ones(2, 3)
        whole = torch.compile(net, fullgraph=True, backend=backend)
        step = torch.compile(helper, fullgraph=True, backend=backend)
        for _ in range(3):
            assert torch.equal(whole(x), net(x)) and torch.equal(step(x), helper(x))
        assert len(graphs) == 2
        assert torch.equal(torch.compile(broken, backend=backend)(x), broken(x))
        exported = torch.export.export(net, (x,)).module()
        script = getattr(torch.jit, "script", None) or torch.jit._script.script
        for other in script(net), torch.fx.symbolic_trace(net), exported:
            assert torch.equal(other(x), net(x))
        """
    )
    assert calls_of(report)["torch.compile(helper)"] == 3


@pytest.mark.slow
def test_tensorflow_names_and_graph_functions(workspace):
    _, report = workspace.measure(
        """
        import tensorflow as tf
        @tf.function
        def step(x):
            return tf.square(x) if tf.reduce_sum(x) > 0 else x
        x = tf.constant([[2.0]])
        for _ in range(3):
            assert step(x).numpy() == 4
        tf.nn.softmax(x), tf.random.normal([2]), tf.keras.layers.Dense(1)(x)
        """
    )
    calls = calls_of(report)
    assert calls["tensorflow.function(step)"] == 3
    expected = {"tensorflow.constant", "tensorflow.random.normal", "keras.layers.Dense.__call__"}
    assert expected <= calls.keys()


@pytest.mark.slow
def test_jax_transformations_keep_working(workspace):
    _, report = workspace.measure(
        """
        import jax, jax.numpy as jnp
        @jax.jit
        def step(x):
            print("traced")
            return jax.lax.scan(lambda total, row: (total + jnp.sum(row @ x), None), 0.0, x)[0]
        x = jnp.ones((2, 2))
        assert [step(x) for _ in range(3)] == [8, 8, 8]
        assert (jax.grad(step)(x) == 4).all()
        assert jax.vmap(lambda row: jnp.dot(row, row))(x).tolist() == [2, 2]
        """
    )
    calls = calls_of(report)
    assert calls["jax.jit(step)"] >= 3 and calls["jax.numpy.ones"] == 1
