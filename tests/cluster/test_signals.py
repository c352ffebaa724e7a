"""A scheduler's signal reaches the job once, and the recording is finished."""

import os
import signal
import time
from pathlib import Path

import pytest

from support.commands import JOULEFLOW, wait_until
from support.launchers import LOCAL_MPIRUN, needs_mpirun, srun, with_variables

# The descriptor gets a byte for each delivery, where Python's own handler could merge two.
COUNTING_JOB = """
    import os, pathlib, signal, sys, time
    if "setsid" in sys.argv:
        os.setsid()
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda *_: None)
    rank = os.environ.get("OMPI_COMM_WORLD_RANK", "0")
    pathlib.Path(f"ready{rank}").touch()
    got = os.read(reading, 1)
    time.sleep(0.2 if rank == "1" else 0.5)
    os.close(writing)
    pathlib.Path(f"got{rank}").write_bytes(got + os.read(reading, 9))
"""


def family_of(process_id):
    tasks = Path(f"/proc/{process_id}/task").iterdir()
    children = [int(word) for task in tasks for word in (task / "children").read_text().split()]
    return [process_id, *(member for child in children for member in family_of(child))]


def send_in_turn(process_ids, number):
    for process_id in process_ids:
        os.kill(process_id, number)
        time.sleep(0.03)


SENDERS = {
    "recorder": os.kill,
    "group": os.killpg,
    "parents first": lambda recorder, number: send_in_turn(family_of(recorder), number),
    "children first": lambda recorder, number: send_in_turn(family_of(recorder)[::-1], number),
}


def assert_got_once(workspace, rank, number):
    assert (workspace.folder / f"got{rank}").read_bytes() == bytes([number])
    run = workspace.run_table(f"job.{rank}.jf")
    assert run["finished"] == 1 and "outcome" not in run


@pytest.mark.parametrize(
    ("number", "place"),
    [
        (signal.SIGTERM, "group"),
        pytest.param(signal.SIGUSR1, "group", marks=pytest.mark.slow),
        pytest.param(signal.SIGTERM, "setsid", marks=pytest.mark.slow),
        pytest.param(signal.SIGUSR1, "setsid", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("sender", SENDERS)
def test_a_signal_arrives_once(workspace, sender, number, place):
    workspace.write("job.py", COUNTING_JOB)
    command = [*with_variables(srun(0, 2)), JOULEFLOW, "run", "job.py", place]
    with workspace.start(*command, start_new_session=True) as recorder:
        wait_until((workspace.folder / "ready0").exists)
        SENDERS[sender](recorder.pid, number)
        assert recorder.wait(60) == 0
    assert_got_once(workspace, 0, number)


@needs_mpirun
@pytest.mark.slow
@pytest.mark.paced
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_mpirun_forwards_a_signal_once(workspace, number):
    workspace.write("job.py", COUNTING_JOB)
    with workspace.start(*LOCAL_MPIRUN, "-n", 2, JOULEFLOW, "run", "job.py") as mpirun:
        wait_until(lambda: len(list(workspace.folder.glob("ready*"))) == 2)
        mpirun.send_signal(number)
        mpirun.communicate(timeout=60)
    for rank in range(2):
        assert_got_once(workspace, rank, number)
