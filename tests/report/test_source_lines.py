"""The `sources` of `report --format charts`."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

import jouleflow as jf
from support.awkward_names import NAMES
from support.commands import Workspace
from support.notebooks import write_notebook

LIBRARY = """
import time
def work(seconds=0):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
def rest(): pass
def call(function): function()
"""

MAIN = f"""\
import lib
import parts.windows, parts.latin, parts.japanese, parts.marked, parts.old_mac
# Too far above.
# Two above.
def inner():
\tlib.work(0.05)
lib.call(inner)
lib.rest(); lib.work(0.01)  # {" ".join(NAMES)}
lib.rest()  # {"é" * 500}
# One below.
# Two below.
# Too far below.
"""

PARTS = {
    "windows": b"import lib\r\n\x0c\r\nlib.work(0.002)\r\n",
    "latin": "# -*- coding: latin-1 -*-\nimport lib\nlib.work(0.002)  # größe".encode("latin-1"),
    "japanese": "\n# coding=shift_jis\nimport lib; lib.work(0.002)  # 行列".encode("shift_jis"),
    "marked": b"\xef\xbb\xbfimport lib\nlib.work(0.002)\n",
    "old_mac": b"import lib\rlib.work(0.002)\r",
}

EXECUTE = "import nbclient, nbformat; nbclient.execute(nbformat.read('book.ipynb', 4))"


def sources(workspace, *arguments):
    text = workspace.succeed("report", *(arguments or ["run.jf"]), "--format=charts").stdout
    return {file["path"]: file for file in json.loads(text)["sources"]}


def texts(file):
    return {line["number"]: line["text"] for line in file["lines"]}


def assert_has_no_text(file, cause):
    assert cause in file["note"]
    assert file["lines"] and all(line["text"] is None and line["calls"] for line in file["lines"])


def run(workspace, script, *options):
    workspace.write("lib.py", LIBRARY)
    workspace.succeed("run", "-o", "run.jf", "--library=lib", *options, script)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("project"))
    workspace.write("main.py", MAIN)
    for name, content in PARTS.items():
        workspace.write(f"parts/{name}.py", "").write_bytes(content)
    run(workspace, "main.py")
    return workspace


@pytest.fixture
def moved(project, tmp_path):
    """A copy of the project, with nothing left at the paths that its recording has."""
    workspace = Workspace(shutil.copytree(project.folder, tmp_path / "moved"))
    edit(workspace, "UPDATE scripts SET path = ?", str(tmp_path / "gone.py"))
    return workspace


def edit(workspace, statement, *values):
    with closing(sqlite3.connect(workspace.folder / "run.jf")) as database, database:
        database.execute(statement, values)


def test_lines_have_the_joules_of_their_calls(project):
    files = sources(project)
    assert next(iter(files)) == "main.py" and files["main.py"]["note"] is None
    lines = {line["number"]: line for line in files["main.py"]["lines"]}
    assert list(lines) == list(range(4, 12))
    assert [lines[n]["calls"] for n in lines] == [0, 0, 1, 1, 2, 1, 0, 0]
    assert lines[5]["joules"] is None and lines[5]["resolved"] is None
    assert lines[8]["names"] == ["lib.work", "lib.rest"]
    rows = project.report("run.jf", "--by=site")["rows"]

    def own_joules(*numbers):
        sites = [f"main.py:{number}" for number in numbers]
        return pytest.approx(sum(row["joules"] for row in rows if row["site"] in sites), rel=1e-4)

    assert lines[6]["joules"] == own_joules(6) and lines[8]["joules"] == own_joules(8)
    assert lines[7]["joules"] == own_joules(6, 7) and lines[7]["own_joules"] == own_joules(7)
    assert lines[7]["net_joules_low"] < lines[7]["net_joules"] < lines[7]["net_joules_high"]


def test_a_script_elsewhere_does_not_give_its_path_away(workspace, tmp_path_factory):
    script = tmp_path_factory.mktemp("private") / "jobs/train.py"
    script.parent.mkdir()
    script.write_text("import math\nmath.factorial(9)")
    workspace.succeed("run", "-o", "run.jf", "--library=math", script)
    assert texts(sources(workspace)[".../jobs/train.py"])[2] == "math.factorial(9)"
    assert (
        script.parents[1].name
        not in workspace.succeed("report", "run.jf", "--format=charts").stdout
    )


def test_text_is_as_python_read_it_from_any_folder(project, workspace):
    files = sources(workspace, shutil.copy(project.folder / "run.jf", workspace.folder))
    shown, written = texts(files["main.py"]), MAIN.split("\n")
    assert [shown[n] for n in (6, 8)] == [written[5], written[7]]
    assert shown[9] == "lib.rest()  # " + "é" * 113 + "…"
    assert texts(files["parts/windows.py"]) == {1: "import lib", 2: "\f", 3: "lib.work(0.002)"}
    assert texts(files["parts/latin.py"])[3].endswith("# größe")
    assert texts(files["parts/japanese.py"])[3].endswith("# 行列")
    for name in "marked", "old_mac":
        assert texts(files[f"parts/{name}.py"]) == {1: "import lib", 2: "lib.work(0.002)"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("context", "kept"), [("", 400), (f"# {'<' * 1000}\n" * 4, 50)], ids=["short", "long"]
)
def test_only_the_costliest_lines_of_a_long_script_are_kept(workspace, context, kept):
    workspace.write("long.py", "import lib\n" + f"lib.rest()\n{context}" * 999 + "lib.work(0.1)")
    run(workspace, "long.py")
    data = json.loads(workspace.succeed("report", "run.jf", "--format=charts").stdout)
    lines = [line for line in data["sources"][0]["lines"] if line["calls"]]
    assert len(lines) == kept and lines[-1]["text"] == "lib.work(0.1)"
    assert f"The source lines are the costliest {kept} of 1000." in data["report"]["warnings"]


def test_the_recording_holds_no_text(project):
    assert b"Two above" not in (project.folder / "run.jf").read_bytes()


def test_no_source(project):
    for file in sources(project, "run.jf", "--no-source").values():
        assert_has_no_text(file, "left out")
    report = jf.open(project.folder / "run.jf").report()
    assert "Two above" in report.format("charts")
    assert "Two above" not in report.format("charts", source=False)


def test_a_moved_project_is_found_beside_its_recording(moved, workspace):
    assert texts(sources(workspace, "moved/run.jf")["main.py"])[7] == "lib.call(inner)"


@pytest.mark.parametrize(
    ("replace", "cause"),
    [
        (lambda path: path.write_text("\n" + MAIN), "differs"),
        (lambda path: path.write_text(MAIN.replace("0.05", "0.06")), "differs"),
        (lambda path: path.write_text("#" * (5 << 20)), "too large"),
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: None, "not where it ran"),
    ],
)
def test_another_file_in_its_place_gives_a_note(moved, replace, cause):
    (moved.folder / "main.py").unlink()
    replace(moved.folder / "main.py")
    files = sources(moved)
    assert_has_no_text(files["main.py"], cause)
    assert files["parts/latin.py"]["note"] is None


def test_a_recording_cannot_show_a_file_that_did_not_run(moved):
    (moved.folder / "main.py").unlink()
    secret = moved.write("secret.txt", "hunter2\n" * 20)
    for digest in "160-0000000000000000", "160", "":
        edit(
            moved,
            "UPDATE scripts SET path = ?, digest = ? WHERE name = 'main.py'",
            str(secret),
            digest,
        )
        assert_has_no_text(sources(moved)["main.py"], "differs")


def test_runs_of_two_versions_have_no_text(project, moved):
    edit(moved, "UPDATE scripts SET digest = '1-2' WHERE name = 'main.py'")
    edit(moved, "UPDATE run SET value = 'another' WHERE key = 'job_id'")
    files = sources(moved, "run.jf", project.folder / "run.jf")
    assert_has_no_text(files["main.py"], "Several versions")
    assert files["parts/latin.py"]["note"] is None


@pytest.mark.slow
def test_a_meter_that_joins_a_run_knows_its_scripts(workspace):
    script = "import jouleflow, lib\nwith jouleflow.Meter('part.jf'):\n    lib.work()"
    run(workspace, workspace.write(os.fsdecode(b"caf\xe9.py"), script).name)
    assert texts(sources(workspace, "part.jf")["caf?.py"])[3] == "    lib.work()"


@pytest.mark.slow
def test_cells_are_found_in_a_notebook_that_was_saved_again(workspace):
    cells = ["import lib", "%%time\nsize = 'größe'\nlib.work()", "lib.rest()", "lib.rest(\n)"]
    cells += ["!true \\\n--more\nlib.rest()", "%%time\n\nlib.rest()"]
    book = json.loads(write_notebook(workspace, *cells).read_text())
    book["cells"][4]["source"] = "\n \nlib.rest(\n)\n"
    workspace.write("book.ipynb", json.dumps(book))
    run(workspace, "book.ipynb")
    book["cells"][3]["source"] = ["lib.rest()  # Edited."]
    book["cells"].reverse()
    workspace.write("book.ipynb", json.dumps(book, indent=3))
    files = sources(workspace)
    assert texts(files["book.ipynb[2]"]) == dict(enumerate(cells[1].split("\n"), 1))
    assert files["book.ipynb[2]"]["lines"][2]["names"] == ["lib.work"]
    assert_has_no_text(files["book.ipynb[3]"], "differs")
    for shifted in files["book.ipynb[5]"], files["book.ipynb[6]"]:
        assert_has_no_text(shifted, "names no file")
        assert list(texts(shifted)) == [2]
    assert [(x["text"], x["calls"]) for x in files["book.ipynb[4]"]["lines"]] == [
        ("lib.rest(", 1),
        (")", 0),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("names_its_file", [True, False])
def test_a_cell_in_a_kernel(workspace, names_its_file):
    workspace.write("lib.py", LIBRARY)
    workspace.write("helper.py", "import lib\ndef help():\n    lib.rest()")
    cell = "%%jouleflow -o run.jf --library lib\nhelper.help()\nlib.work()"
    book = write_notebook(workspace, "%load_ext jouleflow", "import lib, helper", cell)
    workspace.environment["JPY_SESSION_NAME"] = str(book) if names_its_file else ""
    result = workspace.execute(sys.executable, "-c", EXECUTE)
    assert result.returncode == 0, result.stderr
    files = sources(workspace)
    assert texts(files["helper.py"])[3] == "    lib.rest()"
    if names_its_file:
        assert texts(files["In[3]"])[3] == "lib.work()"
        assert files["In[3]"]["lines"][2]["names"] == ["lib.work"]
    else:
        assert_has_no_text(files["In[3]"], "names no file")
