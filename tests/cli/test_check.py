"""`jouleflow sensors --check` on counters whose power follows the checking process."""

import re
import signal

import pytest

from support.commands import JOULEFLOW, assert_refused
from support.cpu_counter import CpuCounter

pytestmark = pytest.mark.paced

BUSY_WATTS = 40
EXIT_STATUSES = {"agree": 0, "disagree": 1, "inconclusive": 2}


@pytest.fixture(autouse=True)
def leaves_no_file(workspace):
    workspace.environment["TMPDIR"] = str(workspace.folder)
    yield
    assert set(workspace.folder.iterdir()) <= {workspace.sysfs}


def check(workspace, lag_s):
    """The verdict, and each row's watts and true watts."""
    with (
        CpuCounter(workspace.sysfs, 30, BUSY_WATTS, lag_s) as counter,
        workspace.start(JOULEFLOW, "sensors", "--check", "--seconds=5") as process,
    ):
        counter.follows = process.pid
        output, errors = process.communicate()
    (verdict,) = re.findall(r"^Verdict: (\w+)", output, re.MULTILINE)
    assert process.returncode == EXIT_STATUSES[verdict]
    assert "in long blocks" in errors
    rows = re.findall(r"^(\w+, [a-z ]+?) +(\S+) +\S+ to +\S+ +(\d+)%", output, re.MULTILINE)
    assert len(rows) == 4, output
    if "other programs took the CPU" in output:
        assert min(int(share) for name, _, share in rows if "heavy" in name) <= 95
    else:
        assert (verdict == "disagree") == ("do not overlap" in output)
    return verdict, {name: (float(w), BUSY_WATTS * int(share) / 100) for name, w, share in rows}


def test_both_phases_find_the_known_watts(workspace):
    _, rows = check(workspace, lag_s=0)
    for name, (watts, true_watts) in rows.items():
        assert watts == pytest.approx(true_watts, abs=BUSY_WATTS / 5), name


def test_a_counter_that_smears_short_calls_does_not_pass(workspace):
    verdict, rows = check(workspace, lag_s=0.1)
    assert verdict != "agree"
    (heavy, true_heavy), (light, true_light) = (
        rows[f"{load}, interleaved"] for load in ("heavy", "light")
    )
    assert heavy - light < 0.7 * (true_heavy - true_light)


def test_an_estimate_is_not_checked(workspace):
    result = workspace.jouleflow("sensors", "--check")
    assert result.returncode == 2
    assert result.stdout.startswith("Verdict: inconclusive") and "estimate" in result.stdout


def test_nor_is_the_estimate_that_replaces_a_dead_counter(workspace):
    CpuCounter(workspace.sysfs, 30, BUSY_WATTS)
    result = workspace.jouleflow("sensors", "--check", "--seconds=2")
    assert result.returncode == 2
    assert "net watts" not in result.stdout and "estimate cannot be checked" in result.stdout


def test_ctrl_c_stops_it(workspace, counter):
    with workspace.start(JOULEFLOW, "sensors", "--check", "--seconds=600") as process:
        assert "in long blocks" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("", -signal.SIGINT)


def test_wrong_use_gets_one_line(workspace):
    assert_refused(workspace.jouleflow("sensors", "--seconds=5"), 2, "--check only")
    assert_refused(workspace.jouleflow("sensors", "--check", "--seconds=0"), 2, "from 2 to 600")
