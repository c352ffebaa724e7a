"""Running one script alone and measured, on each Python that is installed here."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import calls_of

VERSIONS = ["ours", *(pytest.param(f"3.{n}", marks=pytest.mark.slow) for n in range(10, 15))]


def find_python(version):
    if version == "ours":
        return sys.executable
    candidates = [
        shutil.which(f"python{version}"),
        *Path.home().glob(f".pyenv/versions/{version}.*/bin/python"),
    ]
    for path in filter(None, candidates):
        if subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            return path
    return pytest.skip(f"Python {version} is not installed")


def assert_unchanged(workspace, python, arguments, calls):
    plain = workspace.execute(python, *arguments)
    measured = workspace.jouleflow("run", "-o", "run.jf", "--library=lib", "--", python, *arguments)
    errors = measured.stderr.partition(f"\n{Path(python).name}: ")[0]
    for found, expected in [
        (errors, plain.stderr),
        (measured.stdout, plain.stdout),
        (measured.returncode, plain.returncode),
        (calls_of(workspace.report()), calls),
    ]:
        assert found == expected, f"{found}\nshould be\n{expected}"
