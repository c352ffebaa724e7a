"""Real ways to spread a job over processes and threads."""

import socket
import sys

import pytest

from support.commands import calls_of


def assert_unchanged(workspace, *command):
    """Returns the calls of the measured run."""
    plain = workspace.execute(sys.executable, *command)
    assert plain.returncode == 0 and plain.stdout, plain.stderr
    measured = workspace.succeed("run", "-o", "run.jf", "--", sys.executable, *command)
    assert measured.stdout == plain.stdout
    return calls_of(workspace.report())


@pytest.mark.slow
def test_torchrun_with_two_ranks(workspace):
    workspace.write(
        "train.py",
        """
        import torch, torch.distributed as dist
        dist.init_process_group("gloo")
        torch.manual_seed(dist.get_rank())
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(5):
            loss = model(torch.randn(8, 4)).square().mean()
            loss.backward()
            optimizer.step()
        total = loss.detach()
        dist.all_reduce(total)
        if dist.get_rank() == 0:
            print(total.item())
        dist.destroy_process_group()
        """,
    )
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    workspace.environment["GLOO_SOCKET_IFNAME"] = "lo"
    options = ("--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}")
    calls = assert_unchanged(workspace, "-m", "torch.distributed.run", *options, "train.py")
    assert calls["torch.nn.parallel.DistributedDataParallel.__call__"] == 10
    assert calls["torch.Tensor.backward"] == calls["torch.optim.SGD.step"] == 10
    assert calls["torch.distributed.all_reduce"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_dataloader_workers(workspace, method):
    workspace.write(
        "script.py",
        f"""
        import numpy as np, torch
        class Squares(torch.utils.data.Dataset):
            def __len__(self): return 12
            def __getitem__(self, index): return np.square(index)
        def collate(items): return torch.tensor(items)
        if __name__ == "__main__":
            loader = torch.utils.data.DataLoader(
                Squares(), 4, num_workers=2, collate_fn=collate, multiprocessing_context="{method}"
            )
            for batch in loader:
                print(batch.tolist())
        """,
    )
    calls = assert_unchanged(workspace, "script.py")
    assert (calls["numpy.square"], calls["torch.tensor"]) == (12, 3)
    assert calls["torch.utils.data.DataLoader.__next__"] == 3


def test_a_package_with_pools_of_threads_and_processes(workspace):
    workspace.write("tool/__init__.py", "")
    workspace.write("tool/work.py", "import numpy as np\ndef root(x): return float(np.sqrt(x))")
    workspace.write(
        "tool/__main__.py",
        """
        import concurrent.futures as futures
        import joblib, numpy as np
        from .work import root
        with futures.ThreadPoolExecutor(4) as pool:
            print(sum(pool.map(lambda x: np.cbrt(x), range(400))))
        print(joblib.Parallel(2, backend="loky")(joblib.delayed(root)(x) for x in range(10)))
        # loky sends a lambda by value, and what is pickled has no hooks.
        print(joblib.Parallel(2)(joblib.delayed(lambda x: np.exp(root(x)))(x) for x in range(5)))
        """,
    )
    assert assert_unchanged(workspace, "-m", "tool") == {"numpy.cbrt": 400, "numpy.sqrt": 15}


@pytest.mark.parametrize("option", ["-x", "-Bx"])
def test_python_may_skip_the_first_line(workspace, option):
    workspace.write("script.py", "print('skipped')\nimport numpy\nprint(numpy.ones(1))")
    assert assert_unchanged(workspace, option, "script.py") == {"numpy.ones": 1}
