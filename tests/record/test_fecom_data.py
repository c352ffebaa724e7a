"""Agreement with FECoM's own analysis of its own data. Run with -s to see the differences."""

import csv
import json

import pytest

from support.commands import ROOT, rows_of
from support.fecom_files import KINDS, names

DATA = ROOT.parent / "shared/fecom"
TOLERANCE_J = {"cpu": 50, "ram": 6, "gpu": 100}

pytestmark = pytest.mark.skipif(not DATA.exists(), reason="../shared/fecom is absent")


def read(name):
    with (DATA / name).open() as file:
        return list(csv.DictReader(file))


def experiments():
    return sorted({line["path"] for line in read("expected.csv")}) if DATA.exists() else []


@pytest.mark.parametrize("path", experiments())
def test_gross_joules_agree_with_fecom(workspace, path):
    workspace.succeed("import", "fecom", DATA / path, "-o", "run.jf")
    report = workspace.report()
    rows = rows_of(report)
    files = [json.loads(file.read_text()) for file in (DATA / path).glob("experiment-*.json")]
    assert report["runs"] == len(files)
    assert sum(row["calls"] for row in rows.values()) * len(files) == sum(map(len, files))
    if not path.startswith("data-size"):
        assert {name for records in files for name in names(records)} <= set(rows)

    expected = {
        (line["function"], line["component"], line["metric"]): float(line["mean"])
        for line in read("expected.csv")
        if line["path"] == path and line["in_summary"] == "1"
    }
    called_once = {name for name, _, _ in expected if rows[name]["calls"] == 1}
    compared = [name for name in called_once if expected[name, "cpu", "seconds"] > 1]
    assert compared
    for name in called_once:
        assert rows[name]["seconds"] == pytest.approx(expected[name, "cpu", "seconds"])
        size = (rows[name]["arguments"] or {"bytes": 0})["bytes"]
        assert size / 2**20 == pytest.approx(expected[name, "cpu", "args_mib"])
    for kind in KINDS:
        worst_j = max(
            abs(rows[name]["by_kind"][kind]["joules"] - expected[name, kind, "gross_j"])
            for name in compared
        )
        print(f"{path}: {len(compared)} calls, {kind} within {worst_j:.2f} J")
        assert worst_j <= TOLERANCE_J[kind]


@pytest.mark.parametrize("path", ["raw/idle-500ms", "raw/idle-100ms"])
def test_idle_power_agrees_with_fecom(workspace, path):
    workspace.succeed("import", "fecom", DATA / path, "-o", "run.jf")
    watts = {sensor["kind"]: sensor["idle_watts"] for sensor in workspace.report()["sensors"]}
    expected = {
        line["component"]: float(line["mean"])
        / (1 if line["unit"] == "W" else float(line["interval_s"]))
        for line in read("expected-idle.csv")
        if line["path"] == path and line["method"].startswith("disjoint")
    }
    print(path, {kind: f"{watts[kind] / expected[kind] - 1:.2%}" for kind in KINDS})
    assert watts == pytest.approx(expected, rel=0.005)
