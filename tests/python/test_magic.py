"""`%%jouleflow` in a real kernel that `jouleflow run` did not start."""

import json
import re
import sys

import pytest

from support.commands import JOULEFLOW, calls_of
from support.notebooks import write_notebook

EXECUTE = """
    import nbclient, nbformat
    book = nbformat.read("book.ipynb", 4)
    nbclient.NotebookClient(book, allow_errors=True).execute()
    nbformat.write(book, "done.ipynb")
"""

DEFINITIONS = """
    import asyncio, json, numpy as np, helper
    def train():
        return [np.ones(2) for _ in range(3)]
    class Model:
        def fit(self): return np.eye(2)
    model = Model()
    def show(report):
        print(json.dumps({f"{r.name} {r.site}".strip(): r.calls for r in report.rows if r.calls}))
"""


def execute(workspace, *sources, launcher=()):
    """For each cell, its outputs as text by kind: stdout, stderr, result or error."""
    workspace.write("helper.py", "import numpy\ndef zeros():\n    return numpy.zeros(1)")
    workspace.write("execute.py", EXECUTE)
    write_notebook(workspace, *sources)
    result = workspace.execute(*launcher, sys.executable, "execute.py")
    assert result.returncode == 0, result.stderr
    cells = []
    for cell in json.loads((workspace.folder / "done.ipynb").read_text())["cells"][1:]:
        cells.append(texts := {})
        for output in cell["outputs"]:
            kind = output.get("name") or ("error" if "traceback" in output else "result")
            parts = output.get("text") or output.get("traceback") or output["data"]["text/plain"]
            texts[kind] = texts.get(kind, "") + re.sub(r"\x1b\[[\d;]*m", "", "".join(parts))
    return cells


@pytest.mark.parametrize(
    ("setup", "defined_in", "launcher"),
    [
        (["%load_ext jouleflow", DEFINITIONS], 2, ()),
        ([DEFINITIONS, "import jouleflow"], 1, ()),
        pytest.param(
            [DEFINITIONS, "%load_ext jouleflow"],
            1,
            (JOULEFLOW, "run", "--"),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_it_sees_the_calls_in_earlier_code(workspace, setup, defined_in, launcher):
    *_, measured, shown, _, again, named = execute(
        workspace,
        *setup,
        """
        %%jouleflow --by site -o "my run.jf"

        x = len(train()) + len(model.fit()) + len(helper.zeros())
        await asyncio.sleep(0)
        int(np.sqrt(x + 3))
        """,
        "show(_jouleflow)\nx, _",
        "train();",
        "%%jouleflow report --by tree --library helper\nhelper.zeros();",
        "show(report)",
        launcher=launcher,
    )
    assert measured.keys() == {"result", "stdout"} and measured["result"] == "3"
    assert measured["stdout"].startswith("In[3]: ") and "numpy.sqrt" in measured["stdout"]
    assert json.loads(shown["stdout"]) == {
        f"numpy.ones In[{defined_in}]:3": 3,
        f"numpy.eye In[{defined_in}]:5": 1,
        "numpy.zeros helper.py:3": 1,
        "numpy.sqrt In[3]:5": 1,
    }
    assert shown["result"] == "(6, 3)"
    assert calls_of(workspace.report("my run.jf"))["numpy.ones"] == 3
    assert again.keys() == {"stdout"} and json.loads(named["stdout"]) == {"helper.zeros": 1}


def test_errors_and_other_magics_are_as_usual(workspace):
    failing = "\nkept = np.ones(2)\nnp.dot(kept, [1, 2, 3])"
    _, plain, _, measured, *cells = execute(
        workspace,
        DEFINITIONS,
        "#" + failing,
        "%load_ext jouleflow",
        "%%jouleflow" + failing,
        "%%jouleflow --by colour\nprint('ran')",
        "%%jouleflow -o absent/run.jf\nprint('ran')",
        "%%jouleflow\n%%capture\nnp.eye(1)",
        "%%time\n%%jouleflow\nnp.eye(1)",
        "get_ipython().run_cell_magic('jouleflow', '', 'np.eye(1)')",
    )
    assert measured["error"].rpartition("---->")[2] == plain["error"].rpartition("---->")[2]
    assert "In[4], line 3" in measured["error"] and "numpy.dot" in measured["stdout"]
    for cell, cause in zip(cells, ["colour", "absent/run.jf"], strict=False):
        assert "stdout" not in cell and cause in cell["stderr"]
    for cell in cells[2:]:
        assert cell["stdout"].count("numpy.eye") == 1 and not cell.keys() & {"error", "stderr"}


def test_a_cell_can_be_split_by_phase(workspace):
    cell = "%%jouleflow --by phase\nwith jf.phase('data'):\n    np.ones(2)"
    *_, shown = execute(workspace, "import jouleflow as jf, numpy as np", cell)
    assert re.search(r"^data +1 ", shown["stdout"], re.MULTILINE)
