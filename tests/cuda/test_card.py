"""NVML and CUPTI on a real card. Only `make gpu-check` runs these."""

import time

import gpu_models
import pytest
from gpu_energy import Counter

import jouleflow as jf
from support import gpus
from support.commands import rows_of

pytestmark = pytest.mark.skipif(not gpus.IS_REAL, reason="it needs a GPU; see `make gpu-check`")


@pytest.fixture
def machine(workspace):
    del workspace.environment["JOULEFLOW_SYSFS"], workspace.environment["JOULEFLOW_SKIP_SENSORS"]
    return workspace


def net_joules(row):
    return row["by_kind"]["gpu"]["net_joules"]


def test_the_meter_agrees_with_nvmls_own_counter():
    session = gpus.on_gpu(gpu_models.path("resnet50"), "fp16")
    feeds, counter = gpu_models.feeds("resnet50", batch=32), Counter()
    session.run(feeds)
    with jf.Meter(require_sensors="gpu") as meter:
        start_s, start_joules = counter.next_reading()
        while time.monotonic() < start_s + 6:
            session.run(feeds)
        joules = counter.next_reading()[1] - start_joules
    assert meter.report().by_kind["gpu"].joules == pytest.approx(joules, rel=0.1)


def test_cupti_charges_work_to_the_call_that_launched_it(machine):
    _, report = machine.measure(
        """
        import time, torch
        import jouleflow as jf

        a = torch.randn(8192, 8192, device="cuda")
        float((a @ a)[0, 0])
        for _ in range(4):
            time.sleep(0.5)
            with jf.span("launch"):
                for _ in range(20):
                    a.mm(a)
            with jf.span("wait"):
                torch.cuda.synchronize()
        """
    )
    rows = rows_of(report)
    launch, wait = (rows[name] for name in ("launch", "wait"))
    assert not [line for line in report["warnings"] if "trace" in line or "CUPTI" in line]
    assert wait["seconds"] > 3 * launch["seconds"]
    inclusive = {name: rows[name]["inclusive"]["net_joules"] for name in ("launch", "wait")}
    assert inclusive["launch"] > 2 * inclusive["wait"]


def test_the_plug_ins_kernels_are_charged_to_operators(machine):
    model = gpu_models.path("resnet50")
    machine.succeed(
        *("run", model, "--device=cuda", "--precision=fp16", "--dim=batch=32", "-o", "run.jf")
    )
    rows = [row for row in machine.report()["rows"] if row["calls"]]
    convolutions = sum(net_joules(row) for row in rows if row["type"].startswith("Conv"))
    assert convolutions > 0.4 * sum(map(net_joules, rows)) > 0
