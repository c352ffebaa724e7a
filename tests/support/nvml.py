"""A machine whose NVML is the stand-in."""

import subprocess

from support.commands import ROOT


def build_stand_in(folder, *options):
    source = ROOT / "tests/sensor/nvml_stand_in.c"
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src", *options]
    subprocess.run(["cc", *flags, source, "-o", folder / "libnvidia-ml.so.1"], check=True)
    return str(folder)


def use_stand_in(workspace, stand_in):
    workspace.environment.update(LD_LIBRARY_PATH=stand_in, JOULEFLOW_SKIP_SENSORS="amdsmi")
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"):
        workspace.environment.pop(name, None)
    return workspace


def configure(machine, card="", **settings):
    for name, value in settings.items():
        machine.write(f"nvml/{card}/{name}", str(value))


def gpus_of(report):
    return {sensor["name"]: sensor for sensor in report["sensors"] if sensor["kind"] == "gpu"}
