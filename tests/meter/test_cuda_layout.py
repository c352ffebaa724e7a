"""Our declarations for CUDA and CUPTI, against NVIDIA's headers and library where installed.

JOULEFLOW_TEST_CUPTI_HEADERS adds folders, such as those of the wheels for CUDA 11 and 12.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.commands import ROOT
from support.cuda_machine import installed_by_nvidia

TOOLKIT = Path("/usr/local/cuda/include")
RECORDS = {"KERNEL": "Kernel", "COPY": "Memcpy", "FILL": "Memset", "PEER_COPY": "MemcpyPtoP"}
OURS = (ROOT / "src/meter/cuda/api.h").read_text()
FUNCTIONS = re.findall(r"X\(JF_\w+, int, (\w+),", OURS)

HEADERS = [
    *installed_by_nvidia("include/cupti.h"),
    *TOOLKIT.parent.glob("extras/CUPTI/include/cupti.h"),
    *(
        Path(folder, "cupti.h")
        for folder in os.environ.get("JOULEFLOW_TEST_CUPTI_HEADERS", "").split(":")
        if folder
    ),
]


@pytest.mark.parametrize("header", HEADERS, ids=str)
def test_records_and_constants_are_those_of_the_headers(header):
    if not (TOOLKIT / "cuda.h").exists():
        pytest.skip("CUPTI's headers need those of the CUDA toolkit")
    text = (header.parent / "cupti_activity.h").read_text()
    newest = [
        f"-D{ours}=CUpti_Activity{theirs}"
        f"{max(map(int, re.findall(rf'}} CUpti_Activity{theirs}([0-9]+);', text)))}"
        for ours, theirs in RECORDS.items()
    ]
    folders = [header.parent, TOOLKIT, ROOT / "include", ROOT / "src"]
    source = ROOT / "tests/meter/cuda_layout.c"
    command = ["cc", "-fsyntax-only", *newest, *(f"-I{folder}" for folder in folders), source]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def assert_exports(library, names):
    listed = subprocess.run(["nm", "-D", library], capture_output=True, text=True, check=True)
    assert names and names <= set(re.findall(r" T (\w+)", listed.stdout))


@pytest.mark.parametrize("library", installed_by_nvidia("lib*/libcupti.so.*"), ids=str)
def test_cupti_has_our_functions(library):
    assert_exports(library, {name for name in FUNCTIONS if name.startswith("cupti")})


def test_the_driver_has_our_functions():
    stub = TOOLKIT.parent / "lib64/stubs/libcuda.so"
    if not stub.exists():
        pytest.skip("the CUDA toolkit is not installed")
    assert_exports(stub, {name for name in FUNCTIONS if not name.startswith("cupti")})
