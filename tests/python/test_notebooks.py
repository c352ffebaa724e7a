"""`jouleflow run` with a notebook, and with the tools that run one."""

import json
import signal
import subprocess
import sys

import pytest

from support.commands import calls_of
from support.notebooks import calls_by_site, notebook, write_notebook

LIBRARY = "def add(a, b=0): return a + b\ndef fail(): raise ValueError('no')\nabs = add"


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """An environment with neither IPython nor Jouleflow."""
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python"


@pytest.fixture(params=["with IPython", "without"])
def python(request, bare_python):
    return sys.executable if request.param == "with IPython" else bare_python


@pytest.fixture(autouse=True)
def library(workspace):
    workspace.write("lib.py", LIBRARY)


def run(workspace, python, *arguments):
    options = ("-o", "run.jf", "--library=lib", "--python", python)
    return workspace.jouleflow("run", *options, *(arguments or ["book.ipynb"]))


def test_cells_run_in_order_and_their_calls_have_sites(workspace, python):
    workspace.write("work/lib.py", LIBRARY)
    workspace.write("work/data.txt", "21")
    book = write_notebook(
        workspace,
        """
        import asyncio, inspect, pickle, sys, lib
        from lib import abs
        def twice(x):
            return lib.add(x, x)
        """,
        "",
        ("print('skipped')", "skip-execution"),
        "# From the notebook's own folder.\ntwice(abs(int(open('data.txt').read())))",
        "await asyncio.sleep(0)\ndisplay('shown')\nlib.add(1);",
        ("lib.fail()", "raises-exception"),
        """
        assert pickle.loads(pickle.dumps(twice)) is twice and twice.__code__.co_names[0] == "lib"
        print(__name__, sys.argv[1:], inspect.getsource(twice).split()[-2:])
        """,
        name="work/book.ipynb",
    )
    before = book.read_bytes()
    result = run(workspace, python, "work/book.ipynb", "--fast")
    assert result.returncode == 0, result.stderr
    assert result.stdout == "Out[2]: 42\n'shown'\n__main__ ['--fast'] ['lib.add(x,', 'x)']\n"
    assert calls_by_site(workspace.report("run.jf", "--by=site")) == {
        ("work/book.ipynb[1]:4", "lib.add"): 1,
        ("work/book.ipynb[2]:2", "lib.add"): 1,
        ("work/book.ipynb[3]:3", "lib.add"): 1,
        ("work/book.ipynb[4]:1", "lib.fail"): 1,
    }
    assert book.read_bytes() == before


@pytest.mark.parametrize(
    ("cell", "status", "shown"),
    [
        ("x = 1\nlib.fail()  # why", 1, ["book.ipynb[2]", "line 2", "# why", "ValueError: no"]),
        ("x = (1,\nlib.add(2 3))", 1, ["book.ipynb[2]", "lib.add(2 3)", "SyntaxError"]),
        ("import sys\nsys.exit(3)", 3, []),
        pytest.param("exit()", 0, [], marks=pytest.mark.slow),
        pytest.param("raise KeyboardInterrupt", -signal.SIGINT, ["Key"], marks=pytest.mark.slow),
    ],
)
def test_a_cell_that_fails_or_exits_ends_the_run(workspace, python, cell, status, shown):
    write_notebook(workspace, "import lib\nprint(lib.add(1))", cell, "print('too far')")
    result = run(workspace, python)
    assert (result.returncode, result.stdout) == (status, "1\n"), result.stderr
    errors = result.stderr.partition("\nbook.ipynb: ")[0]
    assert all(text in errors for text in shown) and bool(errors) == bool(shown), errors
    assert "instrument" not in errors
    assert calls_of(workspace.report())["lib.add"] == 1


def test_products_and_loops_in_cells(workspace):
    cells = "import numpy as np\nx = np.eye(2)", "x @= x", "for row in x:\n    row @ x"
    write_notebook(workspace, *cells)
    assert run(workspace, sys.executable).returncode == 0
    calls = calls_by_site(workspace.report("run.jf", "--by=site"))
    assert calls["book.ipynb[2]:1", "numpy.ndarray.__imatmul__"] == 1
    assert calls["book.ipynb[3]:2", "numpy.ndarray.__matmul__"] == 2


def test_magics_and_commands_work_and_their_code_is_measured(workspace):
    workspace.write("tool.py", "import lib\nlib.add(1)")
    write_notebook(
        workspace,
        "%autosave 60\nimport lib\nwords = !echo a b\n!echo {words[0]}\n%time x = lib.add(1)",
        "%%time\ny = 1\nlib.add(x, y)",
        "%%capture\nprint('hidden')\nlib.add(3)",
        "%run tool.py\n%timeit -q -n 3 -r 2 lib.add(4)",
    )
    result = run(workspace, sys.executable)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("a b\n") and "hidden" not in result.stdout
    assert "Wall time" in result.stdout and "Out[2]: 2" in result.stdout
    assert calls_by_site(workspace.report("run.jf", "--by=site")) == {
        ("book.ipynb[1]:5", "lib.add"): 1,
        ("book.ipynb[2]:3", "lib.add"): 1,
        ("book.ipynb[3]:3", "lib.add"): 1,
        ("book.ipynb[4]:2", "lib.add"): 6,
        ("tool.py:2", "lib.add"): 1,
    }


@pytest.mark.slow
@pytest.mark.parametrize("first", ["%matplotlib inline", "pass"])
def test_plots_are_drawn_inline(workspace, first):
    write_notebook(workspace, first, "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()")
    result = run(workspace, sys.executable)
    assert result.returncode == 0 and result.stdout.startswith("<Figure size"), result.stderr


@pytest.mark.parametrize("line", ["%matplotlib inline", "files = !ls", "%%time\n1"])
def test_without_ipython_a_magic_is_refused_before_any_cell_runs(workspace, bare_python, line):
    write_notebook(workspace, "print(7\n% 2)", line)
    result = run(workspace, bare_python)
    assert (result.returncode, result.stdout) == (125, "")
    assert "line 1 of cell 2" in result.stderr and "needs IPython" in result.stderr


CLEAN = notebook("import lib\nprint(lib.add('caf', 'é'))")
SOURCE = CLEAN["cells"][1]["source"]
VERSION_3 = {"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "code", "input": SOURCE}]}]}
ONE_STRING = {"nbformat": 4, "cells": [{"cell_type": "code", "source": "\r\n".join(SOURCE)}]}


@pytest.mark.parametrize(
    ("content", "encoding"),
    [(CLEAN, "utf-8-sig"), (CLEAN, "utf-16"), (VERSION_3, "utf-8"), (ONE_STRING, "utf-8")],
)
def test_other_ways_to_save_a_notebook(workspace, bare_python, content, encoding):
    text = json.dumps(content, ensure_ascii=False)
    (workspace.folder / "book.ipynb").write_text(text, encoding=encoding)
    assert run(workspace, bare_python).stdout == "café\n"


def test_a_locale_that_lacks_a_character_fails_no_cell(workspace, bare_python):
    workspace.write("book.ipynb", json.dumps(CLEAN))
    workspace.environment["PYTHONIOENCODING"] = "ascii"
    assert run(workspace, bare_python).stdout == "caf\\xe9\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not JSON"),
        ('{\n<<<<<<< HEAD\n"cells": []}', "line 2"),
        ("[1]", '"nbformat" is missing'),
        ('{"nbformat": 2}', "nbformat 2"),
        ('{"nbformat": 4, "cells": [{"cell_type": "code", "source": [1]}]}', "not text"),
        (json.dumps(notebook("x <- 1", kernelspec={"language": "R"})), "written in R"),
    ],
)
def test_a_bad_file_is_refused(workspace, content, cause):
    workspace.write("book.ipynb", content)
    result = run(workspace, sys.executable)
    message = result.stderr.splitlines()[0]
    assert result.returncode == 125 and "cannot run book.ipynb" in message and cause in message


@pytest.mark.parametrize(
    "tool",
    [
        "-c __import__('nbclient.cli').cli.main() book.ipynb",  # This is `jupyter execute`.
        pytest.param("-m nbconvert --execute --to notebook book.ipynb", marks=pytest.mark.slow),
        pytest.param("-m papermill book.ipynb out.ipynb", marks=pytest.mark.slow),
    ],
)
def test_cells_that_another_tool_runs_are_measured(workspace, tool):
    write_notebook(workspace, "import lib\ndef f():\n    lib.add(1)", "f(), f()\nlib.add(2)")
    command = ("--", sys.executable, *tool.split())
    workspace.succeed("run", "-o", "run.jf", "--library=lib", *command)
    calls = calls_by_site(workspace.report("run.jf", "--by=site"))
    assert calls == {("In[1]:3", "lib.add"): 2, ("In[2]:2", "lib.add"): 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "site"), [("script.py", "script.py:2"), ("book.ipynb", "book.ipynb[2]:1")]
)
def test_a_file_that_ipython_runs_is_measured(workspace, file, site):
    write_notebook(workspace, "import lib", "lib.add(1)")
    workspace.write("script.py", "import lib\nlib.add(1)")
    command = ("--", sys.executable, "-m", "IPython", file)
    workspace.succeed("run", "-o", "run.jf", "--library=lib", *command)
    assert calls_by_site(workspace.report("run.jf", "--by=site")) == {(site, "lib.add"): 1}
