"""Real jobs of PyTorch and mpi4py, and the calls in which their ranks wait."""

import pytest

from support.commands import JOULEFLOW, calls_of, rows_of
from support.launchers import (
    LOCAL_MPIRUN,
    TORCHRUN,
    needs_mpirun,
    on_loopback,
    query,
    recordings_in,
    srun,
    with_variables,
)

pytestmark = pytest.mark.slow

GRADIENTS = "torch.nn.parallel.DistributedDataParallel (all_reduce)"

# Rank 1 is late for each of five steps.
TRAINING = """
    import pathlib, time, torch
    import torch.distributed as dist
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    torch.manual_seed(rank)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 2))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with model.no_sync():
        model(torch.rand(4, 8)).sum().backward()
    dist.barrier()
    for _ in range(5):
        loss = model(torch.rand(4, 8)).square().sum()
        time.sleep(0.3 * rank)
        loss.backward()
        optimizer.step()
    for _ in range(rank + 1):
        torch.eye(2)
    dist.all_reduce(loss.detach())
    dist.broadcast(loss.detach(), 0, async_op=True).wait()
    pathlib.Path(f"weights{rank}").write_text(str(model.module.weight.tolist()))
    dist.barrier()
    dist.destroy_process_group()
"""


@pytest.fixture
def training(workspace):
    workspace.write("train.py", TRAINING)
    workspace.environment["GLOO_SOCKET_IFNAME"] = "lo"
    return workspace


def collectives_in(report):
    return {row["name"]: row["calls"] for row in report["rows"] if row["type"] == "collective"}


def test_torchrun_starts_a_recorder_for_each_rank(training):
    launcher = [*TORCHRUN, "--nproc-per-node=2"]
    assert training.execute(*launcher, *on_loopback(), "train.py").returncode == 0
    unmeasured = (training.folder / "weights0").read_text()
    result = training.execute(
        *launcher, *on_loopback(), "--no-python", JOULEFLOW, "run", "train.py"
    )
    assert result.returncode == 0, result.stderr
    assert (training.folder / "weights0").read_text() == unmeasured
    early, late = (training.report(f"train.{rank}.jf") for rank in range(2))
    assert collectives_in(early) == {
        GRADIENTS: 5,
        "torch.distributed.barrier": 2,
        "torch.distributed.all_reduce": 1,
        "torch.distributed.broadcast": 1,
        "torch.distributed.Work.wait": 1,
    }
    assert rows_of(early)[GRADIENTS]["seconds"] > 1.2 > 2 * rows_of(late)[GRADIENTS]["seconds"]


def test_torchrun_on_two_nodes_shares_a_folder(training):
    launcher = [*TORCHRUN, "--nnodes=2", *on_loopback()]
    nodes = [
        training.start(
            *("env", f"JOULEFLOW_NODE={name}", JOULEFLOW, "run", "-o", "job.jf", "--"),
            *(*launcher, f"--node-rank={number}", "train.py"),
        )
        for number, name in enumerate("ab")
    ]
    errors = [node.communicate(timeout=300)[1] for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0], errors
    names = recordings_in(training)
    assert names == ["job.a.jf", "job.b.jf"]
    ranks = [query(training, name, "SELECT DISTINCT rank FROM process_ranks") for name in names]
    assert ranks == [[(0,)], [(1,)]]
    assert len({training.run_table(name)["job_id"] for name in names}) == 1


@needs_mpirun
def test_mpi4py_is_measured_by_default(workspace):
    pytest.importorskip("mpi4py")
    source = """
        import numpy
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        world.Barrier()
        assert world.allreduce(world.Get_rank()) == 1
        world.Iallreduce(MPI.IN_PLACE, numpy.ones(2)).Wait()
    """
    workspace.write("job.py", source)
    result = workspace.execute(*LOCAL_MPIRUN, "-n", 2, JOULEFLOW, "run", "job.py")
    assert result.returncode == 0, result.stderr
    report = workspace.report("job.1.jf")
    assert calls_of(report)["mpi4py.MPI.Comm.Iallreduce"] == 1
    assert collectives_in(report) == {
        "mpi4py.MPI.Comm.Barrier": 1,
        "mpi4py.MPI.Comm.allreduce": 1,
        "mpi4py.MPI.Request.Wait": 1,
    }


@pytest.mark.parametrize("variables", [{}, srun(0, 1)], ids=["alone", "in srun"])
def test_around_torchrun_the_calls_are_reported_per_rank(training, variables):
    result = training.execute(
        *(*with_variables(variables), JOULEFLOW, "run", "-o", "job.jf", "--"),
        *(*TORCHRUN, "--nproc-per-node=2", *on_loopback(), "train.py"),
    )
    assert result.returncode == 0, result.stderr
    (name,) = recordings_in(training)
    (job,) = training.report(name)["jobs"]
    calls = {rank["rank"]: calls_of(rank) for rank in job["ranks"]}
    assert {rank: found["torch.eye"] for rank, found in calls.items()} == {0: 1, 1: 2}
    for found in calls.values():
        assert (found["torch.Tensor.backward"], found[GRADIENTS]) == (6, 5)
