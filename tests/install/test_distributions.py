"""The wheel, the sdist and a git URL, each in a new environment outside the checkout."""

import json
import os
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import jouleflow as jf
from support import maps
from support.commands import ROOT, Workspace, calls_of
from support.interpreters import find_python

pytestmark = pytest.mark.slow

SCRIPT = """
    import numpy as np
    for _ in range(7):
        np.linalg.inv(np.eye(40))
"""
BUNDLED = {
    "chart.js",
    "jansson",
    "libcsv",
    "libmicrohttpd",
    "nanopb",
    "pcre2",
    "sqlite3",
    "utf8proc",
}


class Environment(Workspace):
    """A new virtual environment, which sees nothing of the checkout or of the tests' own."""

    def __init__(self, folder, python=sys.executable):
        super().__init__(folder)
        self.python = folder / "venv/bin/python"
        del self.environment["PYTHONPATH"]
        self.environment["PATH"] = f"{self.python.parent}{os.pathsep}{os.defpath}"
        self.check(python, "-m", "venv", "--without-pip", "venv")

    def check(self, *command):
        result = self.execute(*command)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def install(self, *arguments):
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        self.check(*pip, "install", "--no-compile", *arguments)

    def install_from_source(self, source):
        """For speed, it is not optimised, and such builds share their objects."""
        self.environment |= {
            "TMPDIR": str(self.folder),
            "CCACHE_BASEDIR": str(self.folder),
            "CCACHE_DIR": str(ROOT / "build/ccache"),
            "CMAKE_C_COMPILER_LAUNCHER": shutil.which("ccache") or "",
        }
        self.install("-Ccmake.build-type=None", source)

    def jouleflow(self, *arguments, stdin=""):
        return self.execute(self.python.with_name("jouleflow"), *arguments, stdin=stdin)


def assert_the_main_job_runs(environment):
    where = environment.check(environment.python, "-c", "import jouleflow as j; print(j.__file__)")
    assert Path(where).is_relative_to(environment.folder)

    _, report = environment.measure(SCRIPT)
    assert calls_of(report)["numpy.linalg.inv"] == 7
    assert report["joules"] > 0

    environment.succeed("report", "run.jf", "--format=html", "-o", "run.html")
    page = (environment.folder / "run.html").read_text()
    assert "numpy.linalg.inv" in page and "Chart.js" in page

    wanted = maps.save_network(environment, 8)
    options = ["--input", "x=x.npy", "--save-outputs", "out", "-o", "model.jf"]
    environment.succeed("run", "model.onnx", *options)
    np.testing.assert_allclose(maps.outputs(environment)["y"], wanted, atol=1e-4)
    assert "MatMul" in calls_of(environment.report("model.jf", "--by=type"))

    use = (
        "import jouleflow as jf, numpy as np; "
        "np.save('y', jf.Session('model.onnx').run({'x': np.load('x.npy')})['y'])"
    )
    environment.check(environment.python, "-c", use)
    np.testing.assert_allclose(np.load(environment.folder / "y.npy"), wanted, atol=1e-4)


@pytest.fixture(scope="module")
def wheel():
    for path in (ROOT / "dist").glob(f"jouleflow-{jf.__version__}-*.whl"):
        return path
    return pytest.skip("there is no wheel: `make wheel` builds it, with micromamba")


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("wheel"))
    environment.install(wheel)
    return environment


def test_from_the_wheel(from_wheel):
    assert_the_main_job_runs(from_wheel)


def test_the_same_wheel_on_a_later_python(wheel, tmp_path):
    environment = Environment(tmp_path, find_python("3.13"))
    environment.install(wheel)
    assert_the_main_job_runs(environment)


def test_auditwheel_accepts_the_wheel(wheel, workspace):
    assert re.search(r"-cp310-abi3-manylinux_2_28_\w+\.whl$", wheel.name)
    audit = json.loads(
        workspace.execute(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout
    )
    assert int(re.match(r"manylinux_2_(\d+)_", audit["overall_tag"])[1]) <= 28
    assert not audit["external_libs"]


def test_the_wheel_needs_only_glibc_and_shares_no_symbol_of_what_it_bundles(from_wheel):
    (native,) = from_wheel.folder.glob("venv/lib/*/site-packages/jouleflow/_native")
    binaries = [native / "bin/jouleflow", *native.glob("lib/*.so")]
    assert len(binaries) >= 4
    for binary in binaries:
        headers = from_wheel.check("objdump", "-p", binary)
        for needed in re.findall(r"NEEDED +(\S+)", headers):
            assert re.match(r"ld-linux|lib(c|dl|jouleflow|m|pthread|rt)\.so", needed), binary
        for path in re.findall(r"R(?:UN)?PATH +(\S+)", headers):
            assert all(folder.startswith("$ORIGIN") for folder in path.split(":")), binary
        symbols = from_wheel.check("nm", "-D", binary)
        assert not re.findall(r" (?:sqlite3|json|csv|pb|pcre2|utf8proc|MHD)_\w+", symbols), binary


def test_the_wheel_holds_the_licences_of_what_it_bundles(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {Path(name).stem for name in archive.namelist() if ".dist-info/licenses/" in name}
    assert names >= {"LICENSE", "LGPL-2.1", *BUNDLED}


def test_the_wheel_maps_on_several_ranks_once_its_plug_in_is_built(from_wheel):
    wanted = maps.save_network(from_wheel, 50)
    command = [*maps.mpirun(from_wheel, "-n", 2), "jouleflow", "map", "model.onnx"]
    command += ["--input", "x=x.npy", "--save-outputs", "out"]
    refused = from_wheel.execute(*command)
    assert refused.returncode == 2 and "python -m jouleflow.build_mpi" in refused.stderr
    from_wheel.check("python", "-m", "jouleflow.build_mpi")
    from_wheel.check(*command)
    np.testing.assert_allclose(maps.outputs(from_wheel)["y"], wanted, atol=1e-4)


def test_from_the_sdist(tmp_path):
    environment = Environment(tmp_path)
    environment.check(sys.executable, "-m", "build", "--sdist", "-n", "-o", tmp_path, ROOT)
    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        tops = {Path(name).parts[1] for name in archive.getnames()}
    assert {"LICENSE", "docs", "tests"} <= tops and not {".venv", "build", "dist"} & tops
    environment.install_from_source(sdist)
    assert_the_main_job_runs(environment)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_from_a_git_url(tmp_path):
    environment = Environment(tmp_path)
    environment.install_from_source(f"git+{ROOT.as_uri()}")
    assert_the_main_job_runs(environment)
