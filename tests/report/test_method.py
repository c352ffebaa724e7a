"""The statement of hardware, sensors and method."""

import platform
import re
import sqlite3
from contextlib import closing

import pytest

import jouleflow as jf
from support.imports import import_calls, import_tables


def test_an_import_claims_no_hardware_and_every_output_agrees(workspace):
    paths = [import_calls(workspace, f"{n}.jf", [("fit", 1, 40 + n)], "gpu0") for n in range(3)]
    method = workspace.report(*paths)["method"]
    assert method.startswith("Energy was measured, from readings imported into Jouleflow")
    assert "covers the GPU (gpu0), read about every 10 ms" in method
    assert "no separate reading for the CPU and memory" in method
    assert "means of 3 runs" in method and "the spread between runs, but not" in method
    assert not any(word in method for word in ("hardware", "Linux", "estimate", "calibration"))
    assert workspace.succeed("report", *paths, "--format=method").stdout == method + "\n"
    assert jf.open(*(workspace.folder / path for path in paths)).report().method == method
    stretch = workspace.report(paths[0], "--from=1", "--to=2")["method"]
    assert "of one run, from 1 s to 2 s" in stretch and "not for the spread" in stretch


def test_a_gap_is_stated_and_does_not_stretch_the_period(workspace):
    readings = (f"{step / 100},cpu0,{30 + step % 2}" for step in range(800) if not 200 < step < 600)
    samples, spans = ["time_s,sensor,power_w", *readings], ["start_s,end_s,name", "1,7,fit"]
    method = workspace.report(import_tables(workspace, "run.jf", samples, spans))["method"]
    assert "read about every 10 ms" in method
    assert re.search(r"Readings were missing for (4|3\.9\d) s of cpu0", method)


def test_an_estimate_is_never_called_a_measurement(workspace):
    _, report = workspace.measure("import numpy; numpy.ones(9).sum()")
    method, notes = report["method"], report["notes"]
    assert method.startswith(f"Energy was estimated with Jouleflow {jf.__version__}.")
    assert "measure" not in method and "off by a factor of 3" in method
    assert notes["cpu_name"] in method and f"numpy {notes['version.numpy']}" in method
    assert f"Python {platform.python_version()}" in method

    workspace.succeed("report", "run.jf", "--format=fecom", "-o", "records.json")
    workspace.succeed("import", "fecom", "records.json", "-o", "imported.jf")
    method = workspace.report("imported.jf")["method"]
    assert "measure" not in method and "the CPU (estimated from imported figures)" in method
    assert "taken from the imported records" in method and "by integrating power" in method

    with closing(sqlite3.connect(workspace.folder / "run.jf")) as database, database:
        notes = "version.jouleflow=0.0.1\ngpu_names=H100, H100, \x1b[1mcard"
        database.execute("UPDATE run SET value = ? WHERE key = 'notes'", [notes])
    method = workspace.report()["method"]
    assert f"Jouleflow 0.0.1, and analysed with version {jf.__version__}." in method
    assert ", 2 H100 GPUs and ?[1mcard." in method


@pytest.mark.slow
def test_a_sensor_and_its_calibration_are_named(workspace, counter):
    workspace.succeed("run", "-o", "run.jf", "--", "sleep", "0.2")
    method = workspace.report()["method"]
    assert method.startswith("Energy was measured with") and "the CPU (RAPL)" in method
    assert "taken from readings in which the job was not at work." in method
    workspace.succeed("calibrate", "--seconds=2", "--force")
    workspace.succeed("run", "-o", "run.jf", "--", "sleep", "0.2")
    report = workspace.report()
    assert f"a calibration of {report['calibration']['date'][:10]}." in report["method"]
