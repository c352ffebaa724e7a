"""Samples of the sizes and shapes of arguments."""

import pytest

from support.commands import rows_of


@pytest.fixture(autouse=True)
def library(workspace):
    workspace.write("lib.py", "def take(*values, **named): pass\ndef grow(items): items *= 2")


def assert_sampled(workspace, setup, cases):
    """Each case is a statement, with the bytes and shapes of its one call, or None."""
    workspace.write("setup.py", setup)
    statements = ["from setup import *", *(statement for statement, _ in cases)]
    workspace.measure("\n".join(statements), "--library=lib")
    found = {
        statements[int(row["site"].partition(":")[2]) - 1]: (
            row["arguments"] and (row["arguments"]["bytes"], row["arguments"]["shapes"])
        )
        for row in workspace.report("run.jf", "--by=site")["rows"]
        if (row["site"] or "").startswith("script.py")
    }
    assert found == dict(cases)


def test_numpy_and_containers(workspace):
    setup = """
        import collections, numpy as np
        from lib import *
        x, n = np.zeros((2, 3), "f"), np.arange(5)
        records = np.zeros(2, [("secret", "i4")])
        endless = [x]
        endless.append(endless)
        Pair = collections.namedtuple("Pair", "a b")
        """
    assert_sampled(
        workspace,
        setup,
        [
            ("take(x, 1, n)", (64, "float32[2, 3], int64[5]")),
            ("take(x, axis=0, out=n)", (64, "float32[2, 3], out=int64[5]")),
            ("take(*[x], **{'b': x})", (48, "float32[2, 3], b=float32[2, 3]")),
            ("x.dot(x.T)", (48, "float32[2, 3], float32[3, 2]")),
            ("n @ n[:]", (80, "int64[5], int64[5]")),
            ("take([x, (n, None)])", (64, "[float32[2, 3], [int64[5]]]")),
            ("take(Pair(n, 1), {'secret': n})", (80, "[int64[5]], {int64[5]}")),
            ("take(collections.UserDict(a=n))", (40, "{int64[5]}")),
            ("take([n] * 10**6)", (4e7, "[int64[5], int64[5], int64[5], ... 1000000 items]")),
            ("take(endless)", (72, "[float32[2, 3], [float32[2, 3], [float32[2, 3]]]]")),
            ("take(records, b'secret')", (14, "void32[2], bytes[6]")),
            ("grow([n])", (40, "[int64[5]]")),
            ("take(1, 'secret', [0.5] * 1000)", None),
        ],
    )
    assert b"secret" not in (workspace.folder / "run.jf").read_bytes()


def test_nothing_of_the_users_runs(workspace):
    setup = """
        import numpy as np, sys
        from lib import *
        def trap(*arguments): sys.exit("the user's code ran")
        class Meta(type): __eq__ = __hash__ = __instancecheck__ = trap
        class Array(np.ndarray):
            shape = nbytes = dtype = property(trap)
            __getattribute__ = __len__ = trap
        class Items(list): __iter__ = __len__ = __getitem__ = trap
        class Table(dict): __iter__ = __len__ = values = trap
        class Proxy(metaclass=Meta): __getattribute__ = __len__ = __bool__ = trap
        class Foreign: shape, __matmul__ = property(trap), trap
        x = np.ones(2)
        hidden = x.view(Array)
        """
    assert_sampled(
        workspace,
        setup,
        [
            ("take(hidden)", (16, "float64[2]")),
            ("take(Items([x]), Table(a=x))", (32, "[float64[2]], {float64[2]}")),
            ("take(x, Proxy(), [Proxy()] * 9, map(trap, [x]))", (16, "float64[2]")),
            ("take(x, Foreign())", None),
        ],
    )


def test_torch_pandas_and_scipy(workspace):
    setup = """
        import pandas as pd, scipy.sparse, sys, torch
        from lib import *
        from torch._subclasses import FakeTensorMode
        class Watched(torch.Tensor):
            @classmethod
            def __torch_function__(cls, *arguments, **keywords): sys.exit("a subclass saw it")
        class Mode(torch.overrides.TorchFunctionMode):
            def __torch_function__(self, *arguments, **keywords): sys.exit("a mode saw it")
        t, mode = torch.ones(2, 3, dtype=torch.bfloat16), Mode()
        watched, weight, sparse = t.as_subclass(Watched), torch.nn.Parameter(t), t.to_sparse()
        fake = FakeTensorMode().from_tensor(t)
        proxy = torch.fx.Proxy(torch.fx.Graph().placeholder("p"))
        frame = pd.DataFrame({"a": [1, 2, 3], "b": [0.5] * 3})
        csr = scipy.sparse.csr_array([[1.0, 0], [0, 2.0]])
        coo, lil = csr.tocoo(), csr.tolil()
        """
    assert_sampled(
        workspace,
        setup,
        [
            ("t.add(weight)", (24, "bfloat16[2, 3], bfloat16[2, 3]")),
            ("take(watched)", (12, "bfloat16[2, 3]")),
            ("with mode: take(t)", (12, "bfloat16[2, 3]")),
            ("take(t, fake)", None),
            ("take(t, sparse)", None),
            ("take(t, proxy); assert len(proxy.node.graph.nodes) == 1", None),
            ("frame.head()", (48, "DataFrame[3, 2]")),
            ("take(frame['a'])", (24, "Series[3]")),
            ("take(csr)", (16 + 8 + 12, "sparse float64[2, 2]")),
            ("take(coo)", (16 + 8 + 8, "sparse float64[2, 2]")),
            ("take(t, lil)", None),
        ],
    )


@pytest.mark.slow
def test_tensorflow_keras_and_jax(workspace):
    pytest.importorskip("jax")
    setup = """
        import jax, keras, tensorflow as tf
        from lib import *
        t, text = tf.ones([2, 3]), tf.constant(["secret"])
        variable, weight, symbol = tf.Variable(t), keras.Variable(t), keras.Input([3])
        a, key, gone = jax.numpy.ones(4), jax.random.key(0), jax.numpy.ones(2)
        gone.delete()
        """
    assert_sampled(
        workspace,
        setup,
        [
            ("take(t, variable, weight)", (72, ", ".join(["float32[2, 3]"] * 3))),
            ("take(t, text)", None),
            ("take(t, symbol)", None),
            ("a.sum()", (16, "float32[4]")),
            ("take(key, gone)", (16, "uint32[2], float32[2]")),
        ],
    )


def test_the_mean_is_right_for_sizes_that_repeat_or_change(workspace):
    workspace.write("sizes.py", "def periodic(x): pass\ndef late(x): pass\ndef few(x): pass")
    _, report = workspace.measure(
        """
        import random, sizes, time
        random.seed(0)
        state = random.getstate()
        for n in range(64_000):
            sizes.periodic(bytes(1000 * (n % 2)))
            sizes.late(bytes(1000) if n >= 48_000 else None)
            if n % 2000 == 0: time.sleep(0.02)
        for n in range(5): sizes.few(bytes(n))
        assert random.getstate() == state
        """,
        "--library=sizes",
    )
    means = {
        name: row["arguments"]["bytes"] for name, row in rows_of(report).items() if row["calls"]
    }
    # The standard error is 22 bytes. A fixed stride would give 0 or 1000.
    assert means["sizes.periodic"] == pytest.approx(500, abs=120)
    assert means["sizes.late"] == pytest.approx(250, abs=5)
    assert means["sizes.few"] == 2


@pytest.mark.parametrize("folder", [".", "site-packages"])
def test_a_signal_during_a_sample_reaches_the_script(workspace, folder):
    workspace.write(f"{folder}/alarm.py", "def interrupt(*ignored): raise TimeoutError")
    result, _ = workspace.measure(
        """
        import lib, signal, sys
        sys.path.append("site-packages")
        import alarm
        signal.signal(signal.SIGALRM, alarm.interrupt)
        large = [[[b""] * 9] * 9] * 256
        for _ in range(20):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.002)
                for _ in range(100_000): lib.take(large)
                print("lost")
            except TimeoutError: pass
        """,
        "--library=lib",
    )
    assert result.stdout == ""
