"""Findings of real processes: threads that do spin, and a stand-in GPU."""

import os
import platform
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support import cuda_machine
from support.nvml import configure

pytestmark = pytest.mark.paced

# A second thread does the same thing over and over, for one second of CPU time.
WAITER = """
#include <pthread.h>
#include <time.h>

static volatile double sum;

static void *wait_a_second(void *way) {
    for (struct timespec used = {0}; used.tv_sec < 1; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        for (int i = 0; i < 10000; i++)
            WAY;
    return way;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_a_second, NULL);
    return pthread_join(thread, NULL);
}
"""

PRODUCTS = """
import os, sys, time
import numpy as np

library, size, pause_s = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
a = np.ones((size, size), "f")
if library == "OpenMP":
    import torch
    torch.set_num_threads(2)
    a = torch.from_numpy(a)
multiply = lambda: a @ a
if library == "ONNX Runtime":
    import onnxruntime
    from onnx import helper
    ports = ([helper.make_tensor_value_info(name, 1, a.shape)] for name in "ab")
    graph = helper.make_graph([helper.make_node("MatMul", ["a", "a"], ["b"])], "g", *ports)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", os.getenv("SPIN", "1"))
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    multiply = lambda: session.run(None, {"a": a})
end_s = time.monotonic() + 6
while time.monotonic() < end_s:
    multiply()
    time.sleep(pause_s)
"""

REMEDIES = {
    "OpenMP": ("OMP_WAIT_POLICY", "PASSIVE"),
    "OpenBLAS": ("OPENBLAS_NUM_THREADS", "1"),
    "ONNX Runtime": ("SPIN", "0"),
}


def skip_unless_sampled(workspace):
    query = "SELECT 1 FROM series JOIN sample_chunks ON series = id WHERE quantity = 'job_spin'"
    with closing(sqlite3.connect(workspace.folder / "run.jf")) as database:
        if not database.execute(query).fetchone():
            pytest.skip("this machine does not allow perf_event_open")


def run_waiter(workspace, way):
    source = workspace.write("waiter.c", WAITER)
    program = workspace.folder / "waiter"
    subprocess.run(["cc", "-O2", "-pthread", f"-DWAY={way}", source, "-o", program], check=True)
    workspace.succeed("run", "-o", "run.jf", "--", program)
    skip_unless_sampled(workspace)
    return workspace.report()


def test_a_thread_that_spins(workspace):
    pause = "pause" if platform.machine() == "x86_64" else "isb"
    report = run_waiter(workspace, f'__asm__ volatile("{pause}; {pause}; {pause}; {pause}")')
    (finding,) = report["findings"]
    assert (finding["kind"], finding["estimated"], finding["row"]) == ("spinning", True, None)
    # All of the job is spinning, but for the moments before its thread is found.
    assert 0.6 * report["net_joules"] < finding["joules"] <= 1.01 * report["net_joules"]
    assert workspace.report("run.jf", "--by=phase")["findings"] == [finding]


@pytest.mark.slow
def test_a_thread_that_works(workspace):
    assert run_waiter(workspace, "sum += i")["findings"] == []


# Makes perf_event_open fail as it does in a container.
REFUSAL = """
#include <errno.h>

long syscall(long number, ...) {
    errno = EPERM;
    return -1;
}
"""


def test_sensors_says_when_spinning_cannot_be_seen(workspace):
    library = workspace.folder / "refusal.so"
    source = workspace.write("refusal.c", REFUSAL)
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    workspace.environment["LD_PRELOAD"] = str(library)
    advice = "Threads that spin cannot be found, since perf_event_open fails: Operation not"
    assert advice in workspace.succeed("sensors").stdout
    workspace.environment["JOULEFLOW_SKIP_SENSORS"] += ",spin"
    assert advice not in workspace.succeed("sensors").stdout


def run_products(workspace, library, size, pause_s):
    workspace.write("products.py", PRODUCTS)
    workspace.succeed("run", "-o", "run.jf", "products.py", library, size, pause_s)
    skip_unless_sampled(workspace)
    return [finding["title"] for finding in workspace.report()["findings"]]


@pytest.mark.slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a pool needs two CPUs to spin")
@pytest.mark.parametrize("library", REMEDIES)
def test_a_pool_spins_between_small_products_until_told_not_to(workspace, library):
    workspace.environment["OPENBLAS_NUM_THREADS"] = "2"
    spinning = [f"Threads of {library} spin while they wait"]
    assert run_products(workspace, library, 192, 0.004) == spinning
    assert run_products(workspace, library, 2500, 0) == []
    workspace.environment.update([REMEDIES[library]])
    assert run_products(workspace, library, 192, 0.004) == []


TRAINING = """
import time
import jouleflow as jf
from support import cuda_job as gpu

gpu.use()
for _ in range(20):
    with jf.phase("step"):
        gpu.wait()
        gpu.launch(0.06, watts=200)
        if not {prefetches}:
            gpu.wait()
    with jf.phase("data"):
        time.sleep(0.05)
gpu.wait()
"""


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    return cuda_machine.build_stand_ins(tmp_path_factory.mktemp("cuda"))


@pytest.fixture
def machine(workspace, stand_ins):
    return cuda_machine.fit_out(workspace, stand_ins)


@pytest.mark.slow
def test_a_trace_tells_a_starved_gpu_from_a_fed_one(machine):
    (finding,) = machine.measure(TRAINING.format(prefetches=False))[1]["findings"]
    assert finding["title"] == "gpu1 is idle while data loads"  # It is CUDA's first.
    assert "its trace" in finding["evidence"]
    assert finding["joules"] == pytest.approx(20 * 0.05 * 50, rel=0.2)
    assert machine.measure(TRAINING.format(prefetches=True))[1]["findings"] == []


LOADER = """
import time
import torch
from support import cuda_job as gpu

class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        time.sleep(0.1)
        return torch.ones(2)

model = torch.nn.Linear(2, 1)
batches = iter(torch.utils.data.DataLoader(Slow(), num_workers={workers}))
gpu.use()
for batch in batches:
    model(batch).sum().backward()
    gpu.launch(0.1, watts=200)
    gpu.wait()
"""


@pytest.mark.slow
def test_workers_cure_a_slow_loader(machine):
    findings = machine.measure(LOADER.format(workers=0))[1]["findings"]
    assert [(finding["kind"], finding["row"]) for finding in findings] == [("idle_gpu", "data")]
    assert findings[0]["joules"] == pytest.approx(40 * 0.1 * 50, rel=0.2)
    assert machine.measure(LOADER.format(workers=2))[1]["findings"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reasons", "titles"),
    [(0x1, []), (0x4, ["gpu0 is throttled by its power limit"]), (0x24, ["gpu0 is throttled"])],
)
def test_the_reason_for_throttling_is_named(machine, reasons, titles):
    configure(machine, "0", reasons=reasons)
    machine.succeed("run", "-o", "run.jf", "--", "sleep", "1.5")
    assert [finding["title"] for finding in machine.report()["findings"]] == titles
