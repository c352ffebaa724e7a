"""What a recorder makes of a launcher's variables, and where it records."""

import subprocess
import sys
import time

import pytest

from support.commands import JOULEFLOW, calls_of, wait_until
from support.launchers import (
    LOCAL_MPIRUN,
    needs_mpirun,
    open_mpi,
    query,
    recordings_in,
    srun,
    torchrun,
    with_variables,
)

UUID = "0b6f3c1e-57a2-4d0c-9a44-2f1d7c9e8b35"
BATCH = {"SLURM_JOB_ID": 77, "SLURM_PROCID": 0, "SLURM_NTASKS": 4}

NO_LOCKS = r"""
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#define WITHOUT_LOCKS(name) int name(int file, int command, void *argument) { \
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW || \
        command == F_OFD_GETLK || command == F_OFD_SETLK) \
        return errno = ENOLCK, -1; \
    return ((int (*)(int, int, void *))dlsym(RTLD_NEXT, #name))(file, command, argument); }
WITHOUT_LOCKS(fcntl) WITHOUT_LOCKS(fcntl64)
"""


def command(variables, *job):
    return [*with_variables(variables), JOULEFLOW, "run", "-o", "job.jf", *(job or ("--", "true"))]


def record(workspace, variables, *job):
    result = workspace.execute(*command(variables, *job))
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture
def lockless(workspace):
    """Every lock fails, as on NFS with no lock daemon."""
    renamed = "#define fcntl declared\n#define fcntl64 declared64\n#include <fcntl.h>\n"
    source = f"{renamed}#undef fcntl\n#undef fcntl64\n{NO_LOCKS}"
    library = workspace.folder / "no_locks.so"
    compiler = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o", library, "-ldl"]
    subprocess.run(compiler, input=source, text=True, check=True)
    workspace.environment["LD_PRELOAD"] = str(library)
    return workspace


@pytest.mark.parametrize(
    ("variables", "launcher", "rank", "count", "recurs"),
    [
        (open_mpi(3, 4), "mpirun", 3, 4, 0),
        (srun(1, 2), "srun", 1, 2, 0),
        (srun(1, 2, PMIX_RANK=1, PMIX_NAMESPACE="slurm.pmix.77.0"), "srun", 1, 2, 0),
        (srun(1, 2, PMI_RANK=1, PMI_SIZE=2), "srun", 1, 2, 0),
        (srun(1, 2) | open_mpi(5, 8), "mpirun", 5, 8, 0),
        (srun(1, 2) | torchrun(5, 8), "torchrun", 5, 8, 0),
        ({"PMI_RANK": 2, "PMI_SIZE": 3, "MPI_LOCALNRANKS": 1}, "mpirun", 2, 3, 1),
        ({"PMIX_RANK": 2, "PMIX_NAMESPACE": "prterun-a-9@1"}, "mpirun", 2, 0, 1),
        (torchrun(1, 2), "torchrun", 1, 2, 1),
        (torchrun(1, 2, UUID), "torchrun", 1, 2, 0),
    ],
)
def test_each_launcher_gives_a_rank(workspace, variables, launcher, rank, count, recurs):
    before_ns = time.time_ns()
    record(workspace, variables)
    assert recordings_in(workspace) == [f"job.{rank}.jf"]
    run = workspace.run_table(f"job.{rank}.jf")
    keys = ("launcher", "rank", "rank_count", "job_id_recurs")
    assert [run[key] for key in keys] == [launcher, rank, count, recurs]
    assert before_ns < run["started_unix_ns"] < time.time_ns()


@pytest.mark.parametrize(
    "variables",
    [
        BATCH,
        BATCH | {"SLURM_STEP_ID": 0xFFFFFFFA},  # The shell of salloc.
        srun(0, 1, SLURM_PTY_PORT=4000),
        {"RANK": 3},
        {"OMPI_COMM_WORLD_RANK": "../1"},
        {"OMPI_COMM_WORLD_RANK": 10**30},
    ],
)
def test_these_are_no_rank(workspace, variables):
    assert "(program)" in record(workspace, variables).stderr
    assert recordings_in(workspace) == ["job.jf"]
    assert workspace.run_table("job.jf")["launcher"] == ""


@pytest.mark.parametrize(
    ("first", "second", "are_one_job"),
    [
        (open_mpi(0, 2), open_mpi(1, 2) | srun(0, 1), True),
        (open_mpi(0, 2), open_mpi(1, 2, key="2-2"), False),
        (srun(0, 2), srun(1, 2, step=1), False),
        (srun(0, 2, JOULEFLOW_JOB="mine"), srun(1, 2, step=1, JOULEFLOW_JOB="mine"), True),
    ],
)
@pytest.mark.slow
def test_which_ranks_are_of_one_job(workspace, first, second, are_one_job):
    record(workspace, first)
    record(workspace, second)
    ids = {workspace.run_table(name)["job_id"] for name in ("job.0.jf", "job.1.jf")}
    assert len(ids) == (1 if are_one_job else 2)


def test_the_pattern_matches_a_job_with_its_segments_and_no_earlier_job(workspace):
    record(workspace, open_mpi(0, 2))
    record(workspace, srun(0, 2))
    last = record(workspace, srun(0, 2, SLURM_RESTART_COUNT=1))
    assert last.stderr.splitlines() == [
        "jouleflow: rank 0 is recorded in job.0.jf; the earlier one is now job.0~1.jf",
        "jouleflow: for the whole job: jouleflow report job.*.jf",
    ]
    runs = {name: workspace.run_table(name) for name in recordings_in(workspace)}
    assert {name: (run["allocation"], run["segment"]) for name, run in runs.items()} == {
        "job~1.0.jf": ("", 0),
        "job.0~1.jf": ("slurm-77", 0),
        "job.0.jf": ("slurm-77", 1),
    }


@pytest.mark.slow
def test_racing_jobs_keep_their_files_with_no_locks(lockless):
    record(lockless, srun(0, 2, step=9))
    wait = "touch ready$SLURM_STEP_ID; until test -e go; do sleep 0.05; done"
    jobs = [lockless.start(*command(srun(0, 2, step), "--", "sh", "-c", wait)) for step in range(5)]
    try:
        wait_until(lambda: len(list(lockless.folder.glob("ready*"))) == len(jobs))
        assert "unfinished" in lockless.succeed("report", "job.0~1.jf").stdout
    finally:
        (lockless.folder / "go").touch()
        errors = [job.communicate()[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0] * len(jobs), errors
    runs = [lockless.run_table(name) for name in recordings_in(lockless)]
    assert sorted((run["job_id"], run["finished"]) for run in runs) == [
        (f"slurm-77.{step}", 1) for step in (0, 1, 2, 3, 4, 9)
    ]


def test_each_repeat_is_a_job_of_its_own(workspace):
    record(workspace, srun(1, 2), "--repeat", "2", "--", "true")
    ids = query(workspace, "job.1.jf", "SELECT value FROM run WHERE key = 'job_id' ORDER BY run")
    assert ids == [("slurm-77.0#1",), ("slurm-77.0#2",)]


def test_a_meter_is_a_rank_too(workspace):
    source = (
        "import jouleflow as jf\n"
        "with jf.Meter('job.jf') as meter, jf.span('work'): pass\n"
        "print(meter.path.name, sum(row.calls for row in meter.report().rows))"
    )
    result = workspace.execute(*with_variables(srun(1, 2)), sys.executable, "-c", source)
    name, calls = result.stdout.split()
    assert (name, float(calls)) == ("job.1.jf", 1)
    assert workspace.run_table("job.1.jf")["job_id"] == "slurm-77.0"


@needs_mpirun
@pytest.mark.slow
def test_under_mpirun_a_node_speaks_once(workspace):
    workspace.write("train.py", "import jouleflow as jf\nwith jf.span('work'): pass")
    result = workspace.execute(*LOCAL_MPIRUN, "-n", 3, JOULEFLOW, "run", "train.py")
    assert result.stderr.splitlines() == [
        "jouleflow: rank 0 is recorded in train.0.jf, with this node's other 2 beside it",
        "jouleflow: for the whole job: jouleflow report train.*.jf",
    ]
    assert recordings_in(workspace) == [f"train.{rank}.jf" for rank in range(3)]
    assert len({workspace.run_table(name)["job_id"] for name in recordings_in(workspace)}) == 1
    assert calls_of(workspace.report("train.2.jf")) == {"work": 1}


@needs_mpirun
def test_around_mpirun_each_process_has_its_rank(workspace):
    script = 'echo "$$ $OMPI_COMM_WORLD_RANK"; exec sleep 0.6'
    result = record(workspace, {}, "--", *LOCAL_MPIRUN, "-n", "2", "sh", "-c", script)
    said = {tuple(map(int, line.split())) for line in result.stdout.splitlines()}
    assert set(query(workspace, "job.jf", "SELECT process_id, rank FROM process_ranks")) == said
    run = workspace.run_table("job.jf")
    assert (run["launcher"], run["rank_count"]) == ("mpirun", 2)
    assert not any("partial" in warning for warning in workspace.report("job.jf")["warnings"])


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [True, False])
def test_with_no_locks_only_a_killed_writers_commit_is_undone(lockless, is_killed):
    record(lockless, srun(0, 1))
    half_commit = f"""
        import os, sqlite3, time
        file = sqlite3.connect("file:job.0.jf?vfs=unix-none", uri=True)
        file.execute("PRAGMA cache_size = 1")
        file.execute("INSERT INTO warnings VALUES (1, 'A late warning.')")
        file.execute("UPDATE summary SET seconds = zeroblob(1000000)")
        open("writing", "w").close()
        if {is_killed}:
            os._exit(0)
        time.sleep(1)
        file.commit()
    """
    with lockless.start(sys.executable, lockless.write("writer.py", half_commit)) as writer:
        wait_until((lockless.folder / "writing").exists)
        assert ("A late warning." in lockless.report("job.0.jf")["warnings"]) != is_killed
        assert writer.wait() == 0
    assert recordings_in(lockless) == ["job.0.jf"]
