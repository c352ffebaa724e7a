"""Threads across operators."""

import threading

import numpy as np
import pytest

import jouleflow as jf
from support.onnx_models import floats, node, save

X = floats(np.random.default_rng(0), 40_000)


def two_functions(folder, **options):
    nodes = [node("A", "x", "a", domain="my"), node("B", "x", "b", domain="my"), node("Sub", "a,b")]
    return jf.Session(save(folder, nodes, {"x": X}), **options)


def test_functions_that_do_not_need_each_other_overlap(tmp_path):
    both = threading.Barrier(2, timeout=30)
    operators = {"my.A": lambda x: (both.wait(), 3 * x)[1], "my.B": lambda x: (both.wait(), x)[1]}
    session = two_functions(tmp_path, threads=2, operators=operators)
    for _ in range(3):
        np.testing.assert_array_equal(session.run({"x": X})["y"], 3 * X - X)


def test_one_thread_runs_them_in_order_on_the_caller(tmp_path):
    calls = []
    operators = {
        f"my.{name}": lambda x, name=name: (calls.append((name, threading.get_ident())), x)[1]
        for name in "AB"
    }
    two_functions(tmp_path, threads=1, operators=operators).run({"x": X})
    assert calls == [("A", threading.get_ident()), ("B", threading.get_ident())]


def test_a_function_on_a_worker_cannot_wait_for_its_own_session(tmp_path):
    both = threading.Barrier(2, timeout=30)
    operators = {
        "my.A": lambda x: (both.wait(), x)[1],
        "my.B": lambda x: (both.wait(), session.run({"x": x}))[1],
    }
    session = two_functions(tmp_path, threads=2, operators=operators)
    with pytest.raises(jf.Error, match=r'node "b".*inside one of its own runs'):
        session.run({"x": X})


def sorting_branches(threads):
    """A sort of one row has no use for a second thread."""
    graph = jf.Graph()
    x, at = graph.placeholder("x", X.shape), graph.placeholder("at", X.shape, "int64")
    for branch in range(5):
        order = jf.ops.argsort(jf.ops.sin(x * (branch + 1)), axis=0)
        graph.output(f"y{branch}", jf.ops.take(order, at, axis=0, name=f"take{branch}"))
    return jf.Session(graph, threads=threads)


def test_branches_give_the_same_results_side_by_side():
    feeds = {"x": X, "at": np.arange(len(X))[::-1]}
    wanted, session = sorting_branches(1).run(feeds), sorting_branches(3)
    for _ in range(5):
        for name, result in session.run(feeds).items():
            np.testing.assert_array_equal(result, wanted[name])
    with pytest.raises(jf.Error, match=r'node "take\d".*40000'):
        session.run({"x": X, "at": feeds["at"] + 1})
    np.testing.assert_array_equal(session.run(feeds)["y4"], wanted["y4"])
