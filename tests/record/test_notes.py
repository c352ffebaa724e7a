"""What a recording notes of its machine and its code."""

import os
import platform
import sys

import numpy
import pytest

import jouleflow as jf


def notes_of(workspace, *job):
    workspace.succeed("run", "-o", "run.jf", *(job or ("--", "true")))
    return workspace.report()["notes"]


def versions_of(workspace, path="run.jf"):
    notes = workspace.report(path)["notes"]
    return {name[8:]: value for name, value in notes.items() if name.startswith("version.")}


def git(workspace, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    result = workspace.execute("git", *identity, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def commit(workspace, folder="."):
    git(workspace, "-C", folder, "commit", "--allow-empty", "-m", folder)
    return git(workspace, "-C", folder, "rev-parse", "HEAD")


OWN_VERSIONS = {"jouleflow": jf.__version__, "python": platform.python_version()}


def test_the_machine_is_noted_and_what_cannot_be_read_is_left_out(workspace):
    notes = notes_of(workspace)
    assert set(notes) - {"git_commit"} == {"cpu_count", "cpu_name", "kernel", "version.jouleflow"}
    assert notes["kernel"] == platform.release()
    assert notes["cpu_count"] == str(len(os.sched_getaffinity(0)))
    for cpu, governor in enumerate(["powersave", "powersave", "performance"]):
        workspace.write(f"sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor", governor)
    assert notes_of(workspace)["cpu_governor"] == "powersave, performance"


def test_the_commit_is_found_however_git_keeps_it(workspace):
    git(workspace, "init")
    assert "git_commit" not in notes_of(workspace)
    first = commit(workspace)
    assert notes_of(workspace)["git_commit"] == first
    git(workspace, "worktree", "add", "-b", "side/branch", "linked")
    second = commit(workspace, "linked")
    git(workspace, "pack-refs", "--all")
    script = workspace.write("linked/deep/job.py", "pass")
    assert notes_of(workspace, script)["git_commit"] == second
    git(workspace, "checkout", "--detach")
    assert notes_of(workspace)["git_commit"] == first
    workspace.write(".git/HEAD", "ref: refs/../HEAD")
    assert "git_commit" not in notes_of(workspace)


def test_versions_are_those_of_the_measured_libraries_that_were_imported(workspace):
    workspace.write("silent/__init__.py", "def __getattr__(name): raise SystemExit(name)")
    workspace.write("silent-1.2.dist-info/METADATA", "")
    workspace.write("unmeasured.py", "__version__ = '9'")
    workspace.environment["A_SECRET"] = "from-the-environment"
    source = """
        import sys, numpy, unmeasured
        import importlib
        importlib.import_module("silent")
        assert "importlib.metadata" not in sys.modules
    """
    notes_of(workspace, "--library=silent", workspace.write("job.py", source), "from-an-argument")
    assert versions_of(workspace) == {**OWN_VERSIONS, "numpy": numpy.__version__, "silent": "1.2"}
    assert b"from-" not in (workspace.folder / "run.jf").read_bytes()


def test_a_job_that_is_killed_has_noted_its_versions(workspace):
    workspace.write("job.py", "import os, numpy\nnumpy.ones(1)\nos.kill(os.getpid(), 9)")
    workspace.jouleflow("run", "-o", "run.jf", "job.py")
    assert versions_of(workspace) == {**OWN_VERSIONS, "numpy": numpy.__version__}


@pytest.mark.parametrize("is_under_run", [False, True])
def test_each_meter_of_a_process_notes_versions(workspace, is_under_run):
    source = """
        import numpy, jouleflow as jf
        for name in "ab":
            with jf.Meter(f"{name}.jf"):
                pass
    """
    script = workspace.write("job.py", source)
    workspace.succeed("run", script) if is_under_run else workspace.execute(sys.executable, script)
    expected = {**OWN_VERSIONS, "numpy": numpy.__version__}
    assert versions_of(workspace, "a.jf") == versions_of(workspace, "b.jf") == expected


def test_the_table_says_in_which_notes_runs_differ(workspace):
    workspace.write("job.py", "import mine")
    for label, version in ("old", "1.10"), ("new", "1.1"):
        workspace.write("mine.py", f"__version__ = '{version}'")
        workspace.succeed("run", "--library=mine", "--label", label, "-o", f"{label}.jf", "job.py")
    table = workspace.succeed("report", "old.jf", "new.jf").stdout
    differences = [line for line in table.splitlines() if "differ" in line]
    assert differences == ["The runs differ in version.mine: 1.10 in old; 1.1 in new"]
    report = jf.open(workspace.folder / "old.jf", workspace.folder / "new.jf").report()
    assert report.notes["version.mine"] == "1.10 | 1.1"
    assert [variant.notes["version.mine"] for variant in report.variants] == ["1.10", "1.1"]
