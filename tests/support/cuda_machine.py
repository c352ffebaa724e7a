"""A machine with two stand-in GPUs that idle at 50 W."""

import subprocess
import sys
from pathlib import Path

from support.commands import ROOT


def installed_by_nvidia(pattern):
    """The files of the CUDA toolkit and of NVIDIA's wheels that match, such as include/cuda.h."""
    wheels = [folder for path in sys.path for folder in Path(path).glob("nvidia/*")]
    folders = [Path("/usr/local/cuda"), *wheels]
    return sorted({path.resolve() for folder in folders for path in folder.glob(pattern)})


def build_library(source, library, *options):
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src"]
    command = ["cc", *flags, ROOT / "tests" / source, f"-Wl,-soname,{library.name}", *options]
    subprocess.run([*command, "-o", library], check=True)
    return library


def build_stand_ins(folder):
    build_library("sensor/nvml_stand_in.c", folder / "libnvidia-ml.so.1")
    driver = build_library("meter/cuda_stand_in.c", folder / "libcuda.so.1")
    build_library("meter/cupti_stand_in.c", folder / "libcupti.so", driver)
    return folder


def fit_out(workspace, stand_ins):
    workspace.environment = {
        name: value for name, value in workspace.environment.items() if not name.startswith("CUDA")
    }
    workspace.environment.update(LD_LIBRARY_PATH=str(stand_ins), JOULEFLOW_SKIP_SENSORS="amdsmi")
    # PyTorch brings a real CUPTI, which would be found first and cannot work on this driver.
    workspace.environment["JOULEFLOW_CUPTI"] = str(stand_ins / "libcupti.so")
    workspace.write("nvml/count", "2")
    workspace.write("nvml/milliwatts", "50000")
    for card in range(2):
        workspace.write(f"nvml/{card}/uuid", f"GPU-ab{card}0cdef-0123-4567-890a-0102030405ff")
    return workspace
