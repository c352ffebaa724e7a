"""A measured script behaves as it does alone, on every Python that is installed here."""

import sys

import pytest

from support.interpreters import VERSIONS, assert_unchanged, find_python

LIBRARY = """
    import sys, warnings
    def add(a, b=0): return a + b
    def make(): return lambda: None
    def fail(): raise ValueError("no")
    def apply(function): return function()
    def warn(): warnings.warn("careful", stacklevel=2)
    def callers_locals(): return sorted(sys._getframe(1).f_locals)
    class Nothing:
        def __radd__(self, other): return other
    class Model:
        def fit(self, data=None): return self
        def check(self): raise ValueError("unfit")
        def __call__(self, x): return self.forward(x)
        @classmethod
        def load(cls): return cls()
"""

# Each script, with the calls that it makes into the library.
SCRIPTS = {
    "callables with code behind their attributes": (
        """
        import lib
        class Proxy:
            def __getattribute__(self, name): raise RuntimeError(name)
            def __call__(self): return 1
        class Lazy:
            __name__ = __self__ = property(lambda self: print("evaluated"))
            def __call__(self): return 2
        class Cached:
            __name__ = __import__("functools").cached_property(lambda self: print("evaluated"))
            def __call__(self): return 3
        print(Cached()())
        class Incomparable(type):
            def __eq__(self, other): raise RuntimeError("compared")
            __hash__ = type.__hash__
        class Model(lib.Model, metaclass=Incomparable): pass
        print(Proxy()(), Lazy()(), Model().fit() is None)
        """,
        {"lib.Model.fit": 1},
    ),
    "a loader that changes the code is obeyed": (
        """
        import importlib.machinery, importlib.util, pathlib, lib
        class Loader(importlib.machinery.SourceFileLoader):
            def source_to_code(self, data, path): return compile(data + b" + 1", path, "exec")
        pathlib.Path("changed.py").write_text("value = 1")
        spec = importlib.util.spec_from_loader("changed", Loader("changed", "changed.py"))
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        print(lib.add(module.value))
        """,
        {"lib.add": 1},
    ),
    "a callable with slots is freed on time": (
        """
        class Named:
            __slots__ = ()
            __name__ = "named"
            def __call__(self): pass
            def __del__(self): print("freed")
        Named()()
        print("after")
        """,
        {},
    ),
    "warnings show once": (
        """
        import lib
        def warn(): lib.warn()
        warn()
        import helper
        warn()
        print(helper is 1, "\\d")
        """,
        {"lib.warn": 2},
    ),
    "positions": (
        """
        import asyncio, lib
        from lib import add as plus
        def decorated(default=lib.add(1)): return default
        async def later(): return plus(3)
        def numbers(): yield plus((yield))
        class Holder:
            __hidden = plus(4)
        print(plus(plus(1), b=2), [plus(n) for n in range(2)], (lambda: plus(*[1], **{"b": 2}))())
        print(asyncio.run(later()), f"{plus(5)=}", Holder._Holder__hidden)
        print(next(steps := numbers()), steps.send(6))
        """,
        {"lib.add": 10},
    ),
    "more positions": (
        """
        import asyncio, contextlib, lib as other
        import lib
        @lib.apply
        def made(): return lib.add(1)
        @lib.add(lambda function: function, lib.Nothing())
        class Decorated(lib.apply(lambda: object), metaclass=lib.apply(lambda: type)): pass
        async def numbers():
            yield other.add(1)
        async def gather():
            return [lib.add(n) async for n in numbers()], await asyncio.sleep(0, lib.add(2))
        table = {lib.add(n): {lib.add(n)} for n in lib.add([1], [2]) if lib.add(n)}
        table[lib.add(1)] |= {lib.add(7) if lib.add(0) else lib.add(8)}
        with contextlib.nullcontext(lib.add(1)) as one:
            assert lib.add(one) and (found := lib.add(2)), lib.add(3)
        match lib.add(1):
            case 1 if lib.add(1): print(made, table, found, asyncio.run(gather()))
        while lib.add(0): pass
        print(sum(lib.add(n) for n in range(2)), [lib.add, print][0](1), getattr(lib, "add")(1))
        del table[lib.add(1)]
        try: raise KeyError(lib.add(1))
        except lib.apply(lambda: KeyError): pass
        """,
        {"lib.add": 27, "lib.apply": 4, "lib.Nothing": 1},
    ),
    "replaced builtins": (
        """
        "Doc."
        from __future__ import annotations
        import lib
        __builtins__ = {"print": print}
        def later(): print(lib.add(1), __doc__)
        later()
        """,
        {"lib.add": 1},
    ),
    "inheritance": (
        """
        import lib
        class Mine(lib.Model):
            def fit(self): return super().fit()
            def forward(self, x): return lib.add(x, 1)
        class Plain(lib.Model): pass
        print(Mine().fit()(1), Plain.load().fit().fit() is not None, lib.Model() is not None)
        """,
        {
            "lib.Model.fit": 3,
            "lib.Model.__call__": 1,
            "lib.add": 1,
            "lib.Model.load": 1,
            "lib.Model": 1,
        },
    ),
    "arguments once": (
        """
        import lib
        batches = iter(range(5))
        lib.Model().fit(next(batches))
        print(list(batches))
        """,
        {"lib.Model": 1, "lib.Model.fit": 1},
    ),
    "main module": (
        """
        "Doc."
        import inspect, sys, lib
        print(__name__, __file__, __doc__, __spec__, __package__, type(__loader__), sys.argv)
        print(sorted(globals()), sys.path, len(inspect.stack()), "sitecustomize" in sys.modules)
        """,
        {},
    ),
    "frames": (
        """
        from __future__ import annotations
        import collections, inspect, lib
        def f(a: lib.add(1)) -> lib.add(2):
            b = 2
            return lib.callers_locals(), eval("a + b")
        print(f(1), f.__annotations__, inspect.getsource(f), collections.namedtuple("P", "x"))
        lib.warn()
        print(1 is 1)
        """,
        {"lib.callers_locals": 1, "lib.warn": 1},
    ),
    "chained traceback": (
        """
        import lib
        def train(model):
            return (model
                .fit()
                .check()
                .fit())
        print("first")
        lib.apply(
            lambda: train(lib.Model()))
        """,
        {"lib.apply": 1, "lib.Model": 1, "lib.Model.fit": 1, "lib.Model.check": 1},
    ),
    "wrong arguments": ("import lib\nlib.add(*3)", {}),
    "not callable": ("import lib\nlib.sys()", {}),
    "missing method": (
        "import lib\n(lib.Model()\n  .fit()\n  .fot())",
        {"lib.Model": 1, "lib.Model.fit": 1},
    ),
    "syntax error": ("import lib\nlib.add(", {}),
    "broken import": ("import helper_with_bad_syntax", {}),
    "failing import": ("import helper_that_fails", {"lib.fail": 1}),
    "exit": ("import sys, lib\nsys.exit(lib.add(3))", {"lib.add": 1}),
    "interrupt": ("raise KeyboardInterrupt", {}),
    "finalizers": (
        """
        import atexit, lib
        class File:
            def close(self, write=__import__("os").write): write(1, b"closed")
            def __del__(self): self.close()
        file = File()
        atexit.register(lambda: lib.add(1))
        """,
        {"lib.add": 1},
    ),
    "lifetimes": (
        """
        import gc, weakref, lib
        def make():
            class Temporary(lib.Model): pass
            model = Temporary().fit()
            return weakref.ref(model), weakref.ref(Temporary)
        model, kind = make()
        print(model())
        gc.collect()
        print(kind())
        """,
        {"lib.Model.fit": 1},
    ),
    "a new function at a freed one's address": (
        """
        import lib
        def mine(): return lambda: None
        for make in [lib.make, mine] * 50: make()()
        """,
        {"lib.make": 50, "lib.make.<locals>.<lambda>": 50},
    ),
    "code objects": (
        """
        import lib
        def f(x): return [lib.add(x), lambda: lib.add(x)]
        print(f.__code__.co_names, f(1)[1].__code__.co_names, f.__code__.co_code)
        """,
        {"lib.add": 1},
    ),
    "workers": (
        """
        import multiprocessing, threading, lib, helper
        def work(): lib.add(helper.twice(1))
        if __name__ == "__main__":
            contexts = map(multiprocessing.get_context, ("fork", "spawn"))
            workers = [context.Process(target=work) for context in contexts]
            for worker in [*workers, threading.Thread(target=work)]:
                worker.start()
                worker.join()
        """,
        {"lib.add": 6},
    ),
}


@pytest.fixture(params=VERSIONS)
def python(request):
    return find_python(request.param)


@pytest.fixture(autouse=True)
def modules(workspace):
    workspace.write("lib.py", LIBRARY)
    workspace.write("helper.py", "import lib\ndef twice(x): return lib.add(x, x)")
    workspace.write("helper_with_bad_syntax.py", "def f(:")
    workspace.write("helper_that_fails.py", "import lib\nlib.fail()")


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(workspace, python, name):
    source, calls = SCRIPTS[name]
    workspace.write("script.py", source)
    assert_unchanged(workspace, python, ["script.py", "--flag"], calls)


def test_module_as_main(workspace, python):
    workspace.write("tool/__main__.py", "import sys, lib\nprint(sys.argv, lib.add(1))\nlib.fail()")
    assert_unchanged(workspace, python, ["-m", "tool"], {"lib.add": 1, "lib.fail": 1})


@pytest.mark.parametrize(
    "ending", ["sys.exit(3)", "lib.add(lambda: 0).fail", "print(sorted(globals()))"]
)
def test_command(workspace, python, ending):
    source = f"import sys, lib\nprint(sys.argv, lib.add(1), flush=True)\n{ending}"
    assert_unchanged(workspace, python, ["-c", source, "a"], {"lib.add": source.count("lib.add")})


def test_the_report_says_why_it_has_no_calls(workspace):
    workspace.write("script.py", "import json")
    workspace.succeed("run", "-o", "run.jf", "--", sys.executable, "-uI", "script.py")
    assert any("option -I" in warning for warning in workspace.report()["warnings"])
    assert "no call into lbi" in workspace.succeed("run", "--library=lbi", "script.py").stderr


def test_the_users_own_sitecustomize_still_runs(workspace, python):
    workspace.write("custom/sitecustomize.py", "import sys\nsys.customised = True")
    workspace.environment["PYTHONPATH"] = str(workspace.folder / "custom")
    workspace.write("script.py", "import sys, lib\nlib.add(sys.customised)")
    assert_unchanged(workspace, python, ["script.py"], {"lib.add": 1})


def test_nothing_changed_is_written(workspace):
    workspace.environment.pop("PYTHONDONTWRITEBYTECODE", None)
    workspace.measure("import helper\nhelper.twice(1)", "--library=lib")
    written = [path for path in workspace.folder.rglob("*") if path.is_file()]
    assert any(path.match("helper.*.pyc") for path in written)
    assert not any(b"__jouleflow__" in path.read_bytes() for path in written)


@pytest.mark.slow
def test_an_old_python_runs_and_the_report_says_why_it_has_no_calls(workspace):
    result, report = workspace.measure("print('ran')", "--python", find_python("3.8"))
    assert result.stdout == "ran\n"
    assert any("only Python 3.10" in warning for warning in report["warnings"])
