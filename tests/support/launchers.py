"""Starting ranks: with real launchers, and with only their variables."""

import shutil
import socket
import sqlite3
import sys
from contextlib import closing

import pytest

MPIRUN = [
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    *("--bind-to", "none"),
    *("--mca", "btl", "self,vader"),
]
LOCAL_MPIRUN = [*MPIRUN, "--mca", "oob_tcp_if_include", "lo"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]

needs_mpirun = pytest.mark.skipif(not shutil.which("mpirun"), reason="mpirun is not installed")


def open_mpi(rank, count, key="1-1"):
    return {
        "OMPI_COMM_WORLD_RANK": rank,
        "OMPI_COMM_WORLD_SIZE": count,
        "OMPI_COMM_WORLD_LOCAL_RANK": 0,
        "OMPI_COMM_WORLD_LOCAL_SIZE": 1,
        "OMPI_MCA_ess_base_jobid": 2077032449,
        "OMPI_MCA_orte_precondition_transports": key,
    }


def srun(rank, count, step=0, **more):
    return {
        "SLURM_JOB_ID": 77,
        "SLURM_STEP_ID": step,
        "SLURM_PROCID": rank,
        "SLURM_STEP_NUM_TASKS": count,
        "SLURM_STEP_TASKS_PER_NODE": f"1(x{count})",
        "SLURM_NODEID": rank,
        "SLURM_LOCALID": 0,
        **more,
    }


def torchrun(rank, count, run_id="none"):
    return {
        "RANK": rank,
        "WORLD_SIZE": count,
        "LOCAL_RANK": 0,
        "LOCAL_WORLD_SIZE": 1,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": 29500,
        "TORCHELASTIC_RUN_ID": run_id,
    }


def with_variables(variables):
    return ["env", *(f"{name}={value}" for name, value in variables.items())]


def on_loopback():
    """The options that keep torchrun's rendezvous on this machine."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return ["--master-addr=127.0.0.1", f"--master-port={listener.getsockname()[1]}"]


def query(workspace, recording, sql):
    with closing(sqlite3.connect(workspace.folder / recording)) as database:
        return database.execute(sql).fetchall()


def recordings_in(workspace):
    return sorted(path.name for path in workspace.folder.glob("*.jf*"))
