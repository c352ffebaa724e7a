"""What `make gpu-check` runs on the first visible GPU. A failure does not stop the rest."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu_models

import jouleflow as jf

JOULEFLOW = Path(sys.executable).with_name("jouleflow")

# The check of the CPU's sensor cannot tell where there is none, as on most rented machines.
PARTS = [
    ("tests", [sys.executable, "-m", "pytest", "-q", "tests/cuda"], {}),
    ("benchmark", [sys.executable, "bench/gpu.py"], {}),
    ("sensors --check", [JOULEFLOW, "sensors", "--check"], {2: "inconclusive"}),
]


def main():
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    os.environ.update(CUDA_VISIBLE_DEVICES=first, JOULEFLOW_TEST_GPU="1", HF_HUB_OFFLINE="1")
    try:
        jf.Session(gpu_models.path("minilm"), device="cuda")
    except jf.Error as error:
        sys.exit(f"gpu-check: {error}")
    with ThreadPoolExecutor() as threads:
        list(threads.map(gpu_models.path, gpu_models.NAMES))
    subprocess.run([JOULEFLOW, "sensors"], check=True)
    verdicts = []
    for name, command, excused in PARTS:
        start = time.monotonic()
        status = subprocess.run(command, cwd=gpu_models.ROOT).returncode
        verdicts.append(
            (name, {0: "passed", **excused}.get(status, "FAILED"), time.monotonic() - start)
        )
    for name, verdict, seconds in verdicts:
        print(f"{name}: {verdict} in {seconds:.0f} s")
    return int(any(verdict == "FAILED" for _, verdict, _ in verdicts))


if __name__ == "__main__":
    sys.exit(main())
