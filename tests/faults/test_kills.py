"""SIGKILL of the job or of its recorder, at any moment."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import stepping_job
from support.commands import JOULEFLOW, Workspace, calls_of, wait_until
from support.stepping_job import steps_done, wait_for_steps

pytestmark = pytest.mark.paced

# Its process id is known before Python has started.
RUN = (JOULEFLOW, "run", "-o", "run.jf", "--", "sh", "-c", 'echo $$ > pid; exec "$@"', "-")


def segments_made_by(process_id):
    heading, *lines = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines())
    segments = [dict(zip(heading, line, strict=True)) for line in lines]
    return [segment for segment in segments if segment["cpid"] == str(process_id)]


def job_id_in(workspace):
    path = workspace.folder / "pid"
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
    return int(path.read_text())


def kill_job(workspace, delay_s):
    with workspace.start(*RUN, *stepping_job.COMMAND) as recorder:
        job_id = job_id_in(workspace)
        time.sleep(delay_s)
        os.kill(job_id, signal.SIGKILL)
        recorder.communicate()
    assert recorder.returncode == -signal.SIGKILL
    steps = len(steps_done(workspace.folder))
    assert steps <= calls_of(workspace.report()).get("step", 0) <= steps + 1
    assert not segments_made_by(recorder.pid)


def kill_recorder(workspace, delay_s):
    with workspace.start(*RUN, *stepping_job.COMMAND) as recorder:
        time.sleep(delay_s)
        killed = time.monotonic()
        recorder.kill()
        recorder.wait()
        has_job = (workspace.folder / "pid").exists()
        if has_job:
            wait_for_steps(workspace.folder, 0.1)
        (workspace.folder / "stop").touch()
        assert recorder.stdout.read() == "the job is done\n" or not has_job
    if not has_job and not (workspace.folder / "run.jf").exists():
        return
    report = workspace.report()
    assert any("unfinished" in warning for warning in report["warnings"])
    safe_steps = [ended for ended in steps_done(workspace.folder) if ended < killed - 1]
    assert calls_of(report).get("step", 0) >= len(safe_steps)
    wait_until(lambda: not segments_made_by(recorder.pid))


@pytest.mark.parametrize("count", [6, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kill", [kill_job, kill_recorder])
def test_a_kill_loses_at_most_the_last_second(tmp_path, kill, count):
    def trial(number):
        # The start, when files are being made, gets more than its share.
        delay_s = 2.5 * random.Random(number).random() ** 2
        (tmp_path / str(number)).mkdir()
        kill(Workspace(tmp_path / str(number)), delay_s)

    with ThreadPoolExecutor(6) as pool:
        assert len(list(pool.map(trial, range(count)))) == count


def test_shared_memory_is_private_and_goes_with_its_last_process(workspace):
    with workspace.start(*RUN, *stepping_job.COMMAND) as recorder:
        wait_for_steps(workspace.folder, 0)
        (segment,) = segments_made_by(recorder.pid)
        recorder.kill()
        os.kill(job_id_in(workspace), signal.SIGKILL)
    assert int(segment["perms"], 8) & 0o777 == 0o600
    wait_until(lambda: not segments_made_by(recorder.pid))

    # As if a recorder had been killed just as it made one.
    make = (
        f"import ctypes; ctypes.CDLL(None).shmget(0, ctypes.c_size_t({segment['size']}), 0o10600)"
    )
    with workspace.start(stepping_job.COMMAND[0], "-c", make) as maker:
        pass
    assert segments_made_by(maker.pid)
    workspace.succeed("run", "--", "true")
    assert not segments_made_by(maker.pid)


def test_the_journal_of_a_deleted_recording_does_no_harm(workspace):
    workspace.measure("import jouleflow as jf\nwith jf.span('first'): pass")
    half_commit = """
        import os, sqlite3
        database = sqlite3.connect("run.jf")
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE labels SET name = zeroblob(100000)")
        os._exit(0)
    """
    workspace.execute(stepping_job.COMMAND[0], workspace.write("half.py", half_commit))
    (workspace.folder / "run.jf").unlink()
    assert (workspace.folder / "run.jf-journal").exists()
    _, report = workspace.measure("import jouleflow as jf\nwith jf.span('second'): pass")
    assert calls_of(report) == {"second": 1}
