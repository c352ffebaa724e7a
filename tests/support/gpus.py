"""The GPU of the tests: a real one under `make gpu-check`, and otherwise an emulated one."""

import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import jouleflow as jf
from support.commands import ROOT

IS_REAL = os.environ.get("JOULEFLOW_TEST_GPU") == "1"
SYSTEM_HEADERS = [Path("/usr/include"), *Path("/usr/include").glob("*-linux-gnu")]

only_emulated = pytest.mark.skipif(IS_REAL, reason="it looks inside the emulated GPU")


def toolkit_headers():
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    folder = Path(nvcc).resolve().parents[1] / "include"
    has_cudnn = any((place / "cudnn.h").exists() for place in [folder, *SYSTEM_HEADERS])
    if not (folder / "cublasLt.h").exists() or not has_cudnn:
        pytest.skip("the emulated GPU needs the headers of the CUDA toolkit and of cuDNN")
    return folder


def build_emulated_plugin():
    """src/cuda and its emulator as one unit, which is kept until a source changes."""
    emulator, library = ROOT / "tests/cuda/emulator", ROOT / "build/emulated/plugin.so"
    sources = sorted([*emulator.glob("*.cpp"), *(ROOT / "src/cuda").glob("*.cu")])
    read = [*emulator.rglob("*"), *(ROOT / "src/cuda").iterdir(), ROOT / "src/device/plugin.h"]
    if library.exists() and all(file.stat().st_mtime < library.stat().st_mtime for file in read):
        return library
    library.parent.mkdir(parents=True, exist_ok=True)
    draft = library.with_suffix(f".{os.getpid()}")
    command = ["c++", "-std=c++17", "-O1", "-march=native", "-fopenmp-simd", "-ftree-vectorize"]
    command += ["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic,--no-undefined"]
    # A GPU faults on a misaligned access. A fortified longjmp refuses to change stacks.
    command += ["-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-U_FORTIFY_SOURCE"]
    command += ["-fno-strict-aliasing", "-isystem", toolkit_headers(), f"-I{emulator}"]
    command += [f"-I{ROOT}/src", f"-I{ROOT}/include", "-xc++", "-", "-o", draft]
    unit = "".join(f'#include "{source}"\n' for source in sources)
    subprocess.run(command, input=unit, text=True, check=True)
    return draft.replace(library)


def on_gpu(path, precision="fp32", **options):
    options = {"threads": 2, "monitor": False, **options}
    return jf.Session(path, device="cuda", precision=precision, **options)


def measure(session, feeds):
    with jf.Meter() as meter:
        outputs = session.run(feeds)
    return outputs, meter.report()


def fallbacks(report):
    return [warning for warning in report.warnings if "ran on the CPU" in warning]


class Log:
    """Counts the lines that a stand-in has written to a file since the last look."""

    def __init__(self, path):
        self.path = path
        path.write_text("")

    def take(self):
        events = Counter(self.path.read_text().splitlines())
        self.path.write_text("")
        return events
