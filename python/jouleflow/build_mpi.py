"""Builds the MPI plug-in for `jouleflow map` against the MPI that is installed here.

No one build suits every MPI, so the wheel holds the plug-in's source instead.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from jouleflow._library import NATIVE_FOLDER

SOURCES = NATIVE_FOLDER / "src"
INSTALLED_PLUGIN = NATIVE_FOLDER / "lib" / "libjouleflow_mpi.so"


def _compile(compiler: str, plugin: Path) -> None:
    flags = ["-std=c11", "-O2", "-shared", "-fPIC", f"-I{SOURCES}"]
    try:
        subprocess.run([compiler, *flags, SOURCES / "mpi" / "plugin.c", "-o", plugin], check=True)
    except OSError as error:
        sys.exit(
            f"cannot run {compiler}: {error.strerror}; load your cluster's MPI module, "
            "install libopenmpi-dev, or name the compiler with --mpicc"
        )
    except subprocess.CalledProcessError:
        sys.exit(f"{compiler} could not build the plug-in")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m jouleflow.build_mpi", description=__doc__)
    parser.add_argument("--mpicc", default="mpicc", metavar="PROGRAM", help="MPI's C compiler")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=INSTALLED_PLUGIN,
        metavar="FILE",
        help="by default, inside this package",
    )
    arguments = parser.parse_args()
    plugin = arguments.output.absolute()
    try:
        # Running ranks may have the earlier file mapped, so it is replaced and never rewritten.
        with tempfile.TemporaryDirectory(dir=plugin.parent) as folder:
            draft = Path(folder, plugin.name)
            _compile(arguments.mpicc, draft)
            os.replace(draft, plugin)
    except OSError as error:
        sys.exit(f"cannot write {plugin}: {error.strerror}; choose another file with -o")
    print(f"Built {plugin}")
    if plugin != INSTALLED_PLUGIN:
        print(f"To use it, set JOULEFLOW_MPI_PLUGIN={plugin} for every rank.")


if __name__ == "__main__":
    main()
