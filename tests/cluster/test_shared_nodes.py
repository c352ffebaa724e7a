"""Ranks that share a node, each with its own recorder."""

import sys

import pytest

from support.commands import JOULEFLOW, rows_of, wait_until
from support.launchers import LOCAL_MPIRUN, needs_mpirun, open_mpi, query, with_variables
from support.nvml import build_stand_in, configure, use_stand_in

pytestmark = pytest.mark.slow

DRAWING = """
    import pathlib
    import jouleflow as jf
    from support.live_counter import draw
    def work():
        with jf.span("work"):
            pathlib.Path("working").touch()
            draw(40, 1.2)
"""


def one_of_two(rank):
    local = {"OMPI_COMM_WORLD_LOCAL_RANK": rank, "OMPI_COMM_WORLD_LOCAL_SIZE": 2}
    return with_variables(open_mpi(rank, 2) | local)


@needs_mpirun
@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ([JOULEFLOW, "run"], "work()"),
        ([sys.executable], "with jf.Meter('job.jf'): work()"),
    ],
)
def test_a_late_rank_gets_the_idle_power_too(workspace, counter, command, ending):
    workspace.write("job.py", f"{DRAWING}    {ending}")
    late = ["sh", "-c", 'sleep 0.$((7 * OMPI_COMM_WORLD_RANK)); "$@"; true', "sh"]
    workspace.execute(*LOCAL_MPIRUN, "-n", 2, *late, *command, "job.py")
    runs = [workspace.run_table(f"job.{rank}.jf") for rank in range(2)]
    assert all(run["idle_end_ns"] - run["idle_start_ns"] >= 0.3e9 for run in runs)
    for rank in range(2):
        idle_watts = workspace.report(f"job.{rank}.jf")["sensors"][0]["idle_watts"]
        assert idle_watts == pytest.approx(30, rel=0.05)


def test_one_that_comes_after_the_wait_claims_no_idle_stretch(workspace, counter):
    workspace.write("job.py", f"{DRAWING}    work(); work()")
    with workspace.start(*one_of_two(0), JOULEFLOW, "run", "job.py") as first:
        wait_until((workspace.folder / "working").exists)
        workspace.execute(*one_of_two(1), JOULEFLOW, "run", "-o", "job.jf", "--", "true")
        first.communicate()
    late = workspace.run_table("job.1.jf")
    assert late["idle_start_ns"] == late["idle_end_ns"]


@needs_mpirun
def test_a_busy_rank_is_not_another_process(workspace, counter):
    source = """
        import os, threading, time
        from support.live_counter import draw
        if os.environ["OMPI_COMM_WORLD_RANK"] == "0":
            time.sleep(3)
        else:
            time.sleep(0.5)
            drawing = threading.Thread(target=draw, args=(20, 2))
            drawing.start()
            while drawing.is_alive():
                pass
    """
    workspace.write("job.py", source)
    workspace.execute(*LOCAL_MPIRUN, "-n", 2, JOULEFLOW, "run", "job.py")
    # Of the 40 J. A machine with other work on it blurs the split.
    assert 10 < rows_of(workspace.report("job.0.jf"))["(other ranks)"]["net_joules"] < 45
    assert "(other ranks)" not in rows_of(workspace.report("job.1.jf"))


@needs_mpirun
def test_ranks_note_their_cards_and_may_share_one(workspace, tmp_path_factory):
    stand_in = build_stand_in(tmp_path_factory.mktemp("nvml"))
    configure(use_stand_in(workspace, stand_in), count=2, architecture=5)
    script = """
        mkdir -p nvml/0 nvml/1; printf ' %s' $$ >> nvml/0/pids
        test $OMPI_COMM_WORLD_RANK = 0 || echo $$ > nvml/1/pids
        sleep 1.5
    """
    command = [JOULEFLOW, "run", "-o", "job.jf", "--", "sh", "-c", script]
    workspace.execute(*LOCAL_MPIRUN, "-n", 2, *command)
    names = ("job.0.jf", "job.1.jf")
    cards = [query(workspace, name, "SELECT sensor FROM gpu_users ORDER BY 1") for name in names]
    assert cards == [[("gpu0",)], [("gpu0",), ("gpu1",)]]
    assert not [text for text in workspace.report(names[0])["warnings"] if "another job" in text]
