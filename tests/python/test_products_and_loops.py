"""`a @ b` and the steps of loops are calls, and behave as they do alone."""

import pytest

from support.commands import calls_of, rows_of
from support.interpreters import VERSIONS, assert_unchanged, find_python

LIBRARY = """
    import sys, time, warnings
    class Matrix:
        def __init__(self, name="m"): self.name = name
        def __repr__(self): return self.name
        def __matmul__(self, other):
            if other == 0: raise ValueError("no product")
            if other == 1: warnings.warn("careful", stacklevel=2)
            return NotImplemented if other == 2 else Matrix(f"({self}@{other})")
        def __rmatmul__(self, other): return Matrix(f"({other}r@{self})")
    class Buffer(Matrix):
        def __imatmul__(self, other):
            self.name += f"@={other}"
            return self
    class Loader:
        def __init__(self, items): self.items = items
        def __len__(self):
            print("len")
            return len(self.items)
        def __iter__(self): return _Steps(iter(self.items))
    class _Steps:
        def __init__(self, items): self.items = items
        def __iter__(self): return self
        def __next__(self):
            item = next(self.items)
            if item == "fail": raise ValueError("no batch")
            if item == "slow": time.sleep(0.2)
            return item
    class Layers:
        def __iter__(self): return iter("ab")
        def __setitem__(self, key, value): pass
    def rows(count):
        try:
            for n in range(count): print("sent", (yield n))
        finally: print("closed")
        return "done"
"""


def loop_calls(name, starts, steps, exhausted):
    calls = {
        f"{name}.__iter__": starts,
        f"{name}.__next__": steps,
        f"{name} (exhausted)": exhausted,
    }
    return {row: count for row, count in calls.items() if count}


# Each script, with the calls that it makes into the library.
SCRIPTS = {
    "products": (
        """
        import lib
        def shown(value):
            print("evaluated", value)
            return value
        class Mine(lib.Matrix):
            def __rmatmul__(self, other): return "mine"
        class Plain:
            def __matmul__(self, other): return "plain", type(self), type(other)
        a = lib.Matrix("a")
        print(shown(a) @ shown(a) @ shown(3), [3] @ a, a @ Mine(), Plain() @ a)
        def suspended(): yield a @ (yield)
        print(next(steps := suspended()), steps.send(5))
        """,
        {"lib.Matrix": 1, "lib.Matrix.__matmul__": 3, "lib.Matrix.__rmatmul__": 1},
    ),
    "products in place": (
        """
        import lib
        def shown(value):
            print("evaluated", value)
            return value
        class Holder:
            __hidden = lib.Buffer("h")
            __hidden @= 3
            def __repr__(self): return "holder"
            def __setattr__(self, name, value): print("set", name, value)
            def __getitem__(self, key): return print("get", key) or self.__hidden
            def __setitem__(self, key, value): print("set", key, value)
            def update(self): self.__hidden @= 4
        a = b = lib.Matrix("a")
        def update():
            global a
            if True: a @= a
        update(), Holder().update()
        shown(Holder())[shown(1):2] @= shown(5)
        table = {"key": [3]}
        table["key"] @= a
        print(a, b, table)
        """,
        {
            "lib.Matrix": 1,
            "lib.Buffer": 1,
            "lib.Buffer.__imatmul__": 3,
            "lib.Matrix.__matmul__": 1,
            "lib.Matrix.__rmatmul__": 1,
        },
    ),
    "failures": (
        """
        import traceback, lib
        a = lib.Matrix()
        def refused(): return (a
            @ 0)
        def unsupported(): return 1 + (a @ 2)
        def unmeasured(): return [] @ []
        def unbound(): b @= 1
        def updated(b=a): b @= 2
        def missing(): a.nome @= 1
        def frozen(): (a,)[0] @= 3
        def not_iterable():
            for _ in (
                a): pass
        def not_iterator(): next(empty)
        def bad_batch():
            for _ in (
                bad): pass
        def bad_in_comprehension(): return [x for _ in [1]
            for x in enumerate(bad)]
        def bad_argument(): zip(empty, a)
        empty, bad = lib.Loader([]), lib.Loader(["fail"])
        for case in (refused, unsupported, unmeasured, unbound, updated, missing, frozen,
                     not_iterable, not_iterator, bad_batch, bad_in_comprehension, bad_argument):
            try: case()
            except Exception: traceback.print_exc()
        a @ 1
        """,
        {
            "lib.Matrix": 1,
            "lib.Loader": 2,
            "lib.Matrix.__matmul__": 5,
            **loop_calls("lib.Loader", starts=3, steps=2, exhausted=0),
        },
    ),
    "loops": (
        """
        import lib
        loader = lib.Loader("abc")
        for x in loader: print(x)
        else: print("else")
        for x in loader: break
        print([x for x in loader], {x: y for x in "1" for y in loader}, *(x for x in loader))
        def again(): yield from loader
        print(list(again()), [x for x in lib.Layers()], [n for n in range(2)])
        """,
        {"lib.Loader": 1, "lib.Layers": 1, **loop_calls("lib.Loader", 6, 16, 5)},
    ),
    "loops through builtins": (
        """
        import copy, itertools, pickle, lib
        from itertools import islice as first
        loader = lib.Loader("abc")
        for n, (x, y) in enumerate(zip(loader, loader), start=1): print(n, x, y)
        print(list(first(loader, 2)), list(loader), *map(str.upper, loader))
        print(*itertools.chain(loader, "z"), next(iter(loader)))
        steps = iter(loader)
        print(type(steps), iter(steps) is steps, next(steps), *enumerate(steps))
        print(next(steps, loader) is loader)
        numbered = enumerate(loader)
        print(type(numbered), next(numbered), b"joule" in pickle.dumps(numbered))
        print(list(pickle.loads(pickle.dumps(numbered))), list(copy.deepcopy(numbered)))
        """,
        {"lib.Loader": 1, **loop_calls("lib.Loader", 9, 22, 6)},
    ),
    "the user's own iterables": (
        """
        import lib
        class Forwards:
            def __iter__(self): return iter(lib.Loader("ab"))
        class Yields(lib.Loader):
            def __iter__(self):
                for x in super().__iter__(): yield x
        class Inherits(lib.Loader): pass
        class Own:
            def __iter__(self): return iter("ab")
        for loader in Forwards(), Yields("ab"), Inherits("ab"), Own():
            print([x for x in loader])
        """,
        {"lib.Loader": 1, **loop_calls("lib.Loader", 3, 6, 3)},
    ),
    "generators": (
        """
        import inspect, lib
        for n in lib.rows(2): print(n)
        for n in lib.rows(2): break
        print("left")
        rows = lib.rows(1)
        print(inspect.isgenerator(rows), next(rows), next(rows, "end"))
        def relay(): print("returned", (yield from lib.rows(2)))
        steps = relay()
        print(next(steps), steps.send("this"), next(steps, "end"))
        next(steps := relay())
        steps.throw(KeyError("thrown"))
        """,
        {"lib.rows": 5, **loop_calls("lib.rows", 0, 6, 3)},
    ),
    "a loop's objects are freed on time": (
        """
        import gc, weakref, lib
        class Loader(lib.Loader):
            def __del__(self): print("freed")
        for x in Loader("a"): print(x)
        loader = lib.Loader([])
        loader.items.append(enumerate(loader))
        reference = weakref.ref(loader)
        class Marker:
            def __del__(self): print("collected")
        loader.items.append(Marker())
        del loader
        gc.collect()
        print(reference())
        """,
        {"lib.Loader": 1, **loop_calls("lib.Loader", 2, 1, 1)},
    ),
    "an iterator outlives many others": (
        """
        import lib
        steps = iter(lib.Loader("ab"))
        others = [lib.rows(1) for _ in range(3000) if lib.rows(1)]
        print(next(steps))
        """,
        {"lib.Loader": 1, "lib.rows": 6000, **loop_calls("lib.Loader", 1, 1, 0)},
    ),
}


@pytest.fixture(autouse=True)
def library(workspace):
    workspace.write("lib.py", LIBRARY)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", SCRIPTS)
def test_script(workspace, version, name):
    source, calls = SCRIPTS[name]
    workspace.write("script.py", source)
    assert_unchanged(workspace, find_python(version), ["script.py"], calls)


def test_progress_bars_pass_the_steps_through(workspace):
    _, report = workspace.measure(
        """
        import io, time, lib, tqdm.auto
        class SlowScreen(io.StringIO):
            def write(self, text): time.sleep(0.2 * ("2/2" in text))
        loader = lib.Loader(["slow", "quick"])
        bar = tqdm.tqdm(loader, file=SlowScreen(), mininterval=0)
        for _ in bar: assert bar.iterable is loader
        for _ in enumerate(tqdm.auto.tqdm(loader)): pass
        for _ in tqdm.tqdm(enumerate(loader), disable=True): pass
        for _ in tqdm.tqdm(tqdm.tqdm(loader)): pass
        for _ in tqdm.trange(3): pass
        next(iter(tqdm.tqdm(loader)))
        """,
        "--library=lib",
    )
    assert calls_of(report) == {"lib.Loader": 1, **loop_calls("lib.Loader", 4, 9, 4)}
    assert rows_of(report)["lib.Loader.__next__"]["seconds"] >= 5 * 0.2


def test_a_long_last_step_is_not_a_batch(workspace):
    """It is written to the recording while still open, under the name of a step."""
    workspace.write("slow.py", "import time\ndef rows():\n    yield\n    time.sleep(1.2)")
    _, report = workspace.measure("import slow\nfor _ in slow.rows(): pass", "--library=slow")
    assert calls_of(report) == {"slow.rows": 1, **loop_calls("slow.rows", 0, 1, 1)}
    assert rows_of(report)["slow.rows (exhausted)"]["seconds"] >= 1.2


def test_the_names_in_real_libraries(workspace):
    _, report = workspace.measure(
        """
        import numpy as np, pandas as pd, scipy.sparse, torch
        from sklearn.model_selection import KFold
        x, t = np.eye(4), torch.eye(4)
        x @ x, t @ t, torch.nn.Parameter(t) @ t, [1] * 4 @ x, x @ scipy.sparse.csr_array(x)
        x @= x
        t @= t
        frame = pd.DataFrame(x)
        frame @ x
        for _ in (*x, *[row for row in t], *[name for name in frame], *list(t.shape)): pass
        for _ in frame.iterrows(): pass
        for _ in enumerate(KFold(2).split(x)): pass
        for _ in frame.groupby(0): pass
        for workers in 0, 1:
            for _ in torch.utils.data.DataLoader(range(6), 2, num_workers=workers): pass
        """
    )
    assert {name: n for name, n in calls_of(report).items() if "__" in name or " " in name} == {
        "numpy.ndarray.__matmul__": 1,
        "numpy.ndarray.__rmatmul__": 1,
        "numpy.ndarray.__imatmul__": 1,
        "torch.Tensor.__matmul__": 3,
        "scipy.sparse.csr_array.__rmatmul__": 1,
        "pandas.DataFrame.__matmul__": 1,
        **loop_calls("pandas.DataFrame.iterrows", 0, 4, 1),
        **loop_calls("sklearn.model_selection.KFold.split", 0, 2, 1),
        **loop_calls("pandas.api.typing.DataFrameGroupBy", 1, 2, 1),
        **loop_calls("torch.utils.data.DataLoader", 2, 6, 2),
    }
