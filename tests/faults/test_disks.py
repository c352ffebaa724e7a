"""A disk that is full or read-only, and a recording that is taken away."""

import json
import shlex
import sys

import pytest

from support import stepping_job
from support.commands import JOULEFLOW, calls_of
from support.stepping_job import steps_done, wait_for_steps

JOB = shlex.join(stepping_job.COMMAND)
FILL = "cat /dev/zero > disk/filler 2> /dev/null"
AWAIT_STEPS = "until [ -s steps ]; do sleep 0.1; done"
IN_METER = """
    import sys, time, jouleflow as jf
    with jf.Meter("disk/run.jf") as meter:
        for step in range(3):
            with jf.span("step"):
                time.sleep(0.01)
        exec(sys.argv[1])
    print("saved the model")
    print(meter.report())
"""


@pytest.fixture
def on_disk(workspace):
    """Runs shell lines, with a file system of 1 MB of their own at `disk`."""
    apart = ("unshare", "--map-root-user", "--mount", "sh", "-c")
    (workspace.folder / "disk").mkdir()
    (workspace.folder / "spare").mkdir()
    workspace.environment["TMPDIR"] = str(workspace.folder / "spare")
    mount = "mount -t tmpfs -o size=1m none disk"
    if workspace.execute(*apart, mount).returncode:
        pytest.skip("this user cannot mount a file system")
    define = f'jouleflow() {{ {shlex.quote(JOULEFLOW)} "$@"; }}'
    return lambda *lines: workspace.execute(*apart, "\n".join((define, mount, *lines)))


def test_a_disk_that_fills_up_leaves_the_job_and_a_report_of_the_rest(workspace, on_disk):
    result = on_disk(
        f"jouleflow run -o disk/run.jf -- {JOB} &",
        "until jouleflow report disk/run.jf 2>&1 | grep -q step; do sleep 0.1; done",
        f"{FILL}; sleep 2; touch stop; wait $!; echo status $?; cp disk/run.jf* .",
    )
    assert result.stdout == "the job is done\nstatus 0\n", result.stderr
    said = " ".join(result.stderr.split())
    assert "disk is full; the recording lacks the last" in said
    assert "step" in said
    report = workspace.report()
    assert 0 < calls_of(report)["step"] < len(steps_done(workspace.folder))
    assert any("could write no more" in warning for warning in report["warnings"])


def test_a_disk_that_has_room_again_loses_nothing(workspace, on_disk):
    result = on_disk(
        f"jouleflow run -o disk/run.jf -- {JOB} &",
        f"{AWAIT_STEPS}; {FILL}; sleep 1.5; rm disk/filler; touch stop; wait $!; cp disk/run.jf .",
    )
    assert result.stdout == "the job is done\n", result.stderr
    report = workspace.report()
    assert calls_of(report)["step"] == len(steps_done(workspace.folder))
    assert not any("unfinished" in warning for warning in report["warnings"])


@pytest.mark.parametrize(
    ("spoil", "cause"), [("mount -o remount,ro disk", "Read-only"), (FILL, "No space left")]
)
def test_a_folder_that_takes_no_file_gives_way_to_a_temporary_one(workspace, on_disk, spoil, cause):
    result = on_disk(
        "jouleflow run -o disk/run.jf -- true 2> /dev/null; cp disk/run.jf earlier.jf",
        spoil,
        "jouleflow run -o disk/run.jf -- echo ran; echo status $?",
        "ls disk/*.jf; cmp disk/run.jf earlier.jf",
    )
    assert (result.returncode, result.stdout) == (0, "ran\nstatus 0\ndisk/run.jf\n"), result.stderr
    (spare,) = (workspace.folder / "spare").glob("*/run.jf")
    assert f"recorded in {spare}" in result.stderr
    assert any(cause in warning for warning in workspace.report(spare)["warnings"])


@pytest.mark.parametrize(("job_status", "status"), [(0, 125), (3, 3)])
def test_with_nowhere_to_write_the_job_still_runs(on_disk, job_status, status):
    result = on_disk(
        "mount -o remount,ro disk; export TMPDIR=disk",
        f"jouleflow run -o disk/run.jf -- sh -c 'echo ran; exit {job_status}'",
    )
    assert (result.returncode, result.stdout) == (status, "ran\n")
    assert "nothing was recorded: cannot create disk/run.jf: Read-only" in result.stderr


@pytest.mark.parametrize(
    ("before", "within", "warning"),
    [
        ("mount -o remount,ro disk", "pass", "instead"),
        ("", f"import os; os.system('{FILL}')", "disk is full"),
    ],
)
def test_a_meter_warns_and_the_program_goes_on(workspace, on_disk, before, within, warning):
    script = workspace.write("script.py", IN_METER)
    result = on_disk(before, shlex.join((sys.executable, str(script), within)))
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("saved the model\n")
    assert "RuntimeWarning" in result.stderr and warning in result.stderr
    assert warning in " ".join(result.stdout.split())


def test_a_meter_with_nowhere_to_write_runs_its_block(workspace, on_disk):
    script = workspace.write("script.py", IN_METER)
    result = on_disk(
        "mount -o remount,ro disk; export TMPDIR=disk",
        shlex.join((sys.executable, str(script), "pass")),
    )
    assert result.stdout == "saved the model\n"
    assert "without being measured" in result.stderr and "nothing was recorded" in result.stderr


def test_a_meter_whose_file_is_deleted_fails_only_in_its_report(workspace):
    (workspace.folder / "disk").mkdir()
    script = workspace.write("script.py", IN_METER)
    result = workspace.execute(sys.executable, script, "meter.path.unlink()")
    assert result.stdout == "saved the model\n"
    assert "RuntimeWarning" in result.stderr and "moved or deleted" in result.stderr


def test_a_job_outlives_its_deleted_recording(workspace):
    with workspace.start(JOULEFLOW, "run", "-o", "run.jf", "--", *stepping_job.COMMAND) as run:
        wait_for_steps(workspace.folder, 0)
        (workspace.folder / "run.jf").unlink()
        wait_for_steps(workspace.folder, 0.7)
        (workspace.folder / "stop").touch()
        output, errors = run.communicate()
    assert (run.returncode, output) == (125, "the job is done\n")
    assert "moved or deleted" in errors


def test_no_run_or_import_destroys_an_earlier_recording(workspace):
    workspace.write("samples.csv", "time_s,sensor,energy_j\n0,cpu0,0\n1,cpu0,10\n")
    workspace.write("spans.csv", "name,start_s,end_s\nwork,0.2,0.7\n")
    in_meter = "import jouleflow as jf\nwith jf.Meter('run.jf'): pass"
    kept = []
    for command in (
        (JOULEFLOW, "run", "-o", "run.jf", "--", "true"),
        (JOULEFLOW, "run", "-o", "run.jf", "--repeat", "2", "--", "true"),
        (sys.executable, "-c", in_meter),
        (JOULEFLOW, "import", "csv", "--samples=samples.csv", "--spans=spans.csv", "-o", "run.jf"),
        (JOULEFLOW, "run", "-o", "run.jf", "--", "true"),
    ):
        result = workspace.execute(*command)
        assert result.returncode == 0, result.stderr
        kept.append((workspace.folder / "run.jf").read_bytes())
    assert [(workspace.folder / f"run~{n}.jf").read_bytes() for n in range(1, 5)] == kept[:-1]
    assert json.loads(workspace.succeed("report", "run~2.jf", "--format=json").stdout)["runs"] == 2
