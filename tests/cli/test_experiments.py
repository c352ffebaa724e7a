"""`run --repeat`, `sweep` and `run --isolate`, as a user meets them."""

import signal
import sqlite3
from contextlib import closing

import pytest

import jouleflow as jf
from support.commands import JOULEFLOW, assert_refused, calls_of, rows_of, wait_until

# Logs each start, and then does as a file named after the number of that start says.
COUNTING = """
    import os, signal, sys, time
    import jouleflow as jf
    with open("starts", "a") as log:
        print(*sys.argv[1:], file=log)
    number = len(open("starts").readlines())
    for _ in range(number):
        with jf.span("step"):
            jf.count("items", 2)
    if os.path.exists(f"{number}.do"):
        exec(open(f"{number}.do").read())
"""


def starts(workspace):
    path = workspace.folder / "starts"
    return path.read_text().splitlines() if path.exists() else []


def repeat(workspace, *options):
    return workspace.jouleflow("run", "-o", "run.jf", *options, "script.py")


@pytest.fixture
def counting(workspace):
    workspace.write("script.py", COUNTING)
    return workspace


def test_repeats_give_means_and_leave_out_the_warm_ups(counting):
    result = repeat(counting, "--repeat=3", "--warmup=2")
    assert result.returncode == 0 and "means of 3 runs" in result.stderr
    report = counting.report()
    assert (len(starts(counting)), report["runs"], len(report["each_run"])) == (5, 3, 3)
    assert calls_of(report) == {"step": (3 + 4 + 5) / 3}
    assert report["counts"] == {"items": 8}
    assert report["joules"] == pytest.approx(sum(run["joules"] for run in report["each_run"]) / 3)
    with closing(sqlite3.connect(counting.folder / "run.jf")) as database:
        assert database.execute("SELECT joules FROM summary").fetchall() == [
            (pytest.approx(report["joules"]),)
        ]


def test_each_run_reads_a_redirected_file_from_its_start(workspace):
    workspace.write("input", "a line\n")
    result = workspace.execute("sh", "-c", f"{JOULEFLOW} run --repeat 2 -- cat < input")
    assert result.stdout == "a line\n" * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_series_resumes(counting, number):
    # The job goes on to exit with 0, and its run must not count even so.
    counting.write(
        "3.do",
        """
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: sys.exit(0))
        parent = os.getppid()
        open("waiting", "w").close()
        while os.getppid() == parent:
            time.sleep(0.01)
        """,
    )
    with counting.start(JOULEFLOW, "run", "-o", "run.jf", "--repeat=4", "script.py") as process:
        wait_until((counting.folder / "waiting").exists)
        process.send_signal(number)
        process.communicate()
    assert process.returncode == -number
    report = counting.report()
    assert report["runs"] == 2 and "run.jf has only 2 of its 4 runs." in report["warnings"]

    assert "resuming run.jf, which has 2 of 4 runs" in repeat(counting, "--repeat=4").stderr
    report = counting.report()
    assert (len(starts(counting)), report["runs"]) == (5, 4)
    assert calls_of(report) == {"step": (1 + 2 + 4 + 5) / 4}
    assert [path.name for path in counting.folder.glob("*.jf")] == ["run.jf"]


def test_a_failure_stops_the_series_which_resumes_only_when_asked(counting):
    counting.write("2.do", "sys.exit(7)")
    assert repeat(counting, "--repeat=3").returncode == 7
    report = counting.report()
    assert (len(starts(counting)), report["runs"]) == (2, 1)
    assert any("1 failed" in line for line in report["warnings"])
    kept = (counting.folder / "run.jf").read_bytes()

    assert repeat(counting, "--repeat=3", "--resume").returncode == 0
    assert calls_of(counting.report()) == {"step": pytest.approx((1 + 3 + 4) / 3)}

    (counting.folder / "run.jf").write_bytes(kept)
    assert "resuming" not in repeat(counting, "--repeat=3").stderr
    assert (counting.folder / "run~1.jf").read_bytes() == kept


def test_a_finished_series_can_be_extended_but_never_mixed_with_another(counting):
    repeat(counting, "--repeat=2")
    repeat(counting, "--repeat=3", "--resume")
    assert (len(starts(counting)), counting.report()["runs"]) == (3, 3)
    counting.write("script.py", COUNTING + "    pass")
    assert_refused(repeat(counting, "--repeat=4", "--resume"), 125, "cannot resume run.jf")
    assert counting.report()["runs"] == 3


def test_a_changed_script_or_restart_begins_an_interrupted_series_again(counting):
    for number in (2, 4):
        counting.write(f"{number}.do", "os.kill(os.getpid(), signal.SIGKILL)")
    assert repeat(counting, "--repeat=2").returncode == -signal.SIGKILL
    assert "resuming" not in repeat(counting, "--repeat=2", "--restart").stderr
    counting.write("script.py", COUNTING + "    pass")
    assert "resuming" not in repeat(counting, "--repeat=2").stderr
    assert [counting.report(name)["runs"] for name in ("run~1.jf", "run~2.jf", "run.jf")] == [
        1,
        1,
        2,
    ]


def test_a_command_that_cannot_start_leaves_the_earlier_recording(counting):
    repeat(counting)
    before = (counting.folder / "run.jf").read_bytes()
    result = counting.jouleflow("run", "--repeat=2", "-o", "run.jf", "--", "no-such-command")
    assert result.returncode == 127
    assert [path.read_bytes() for path in counting.folder.glob("*.jf")] == [before]


def sweep_order(workspace, seed):
    (workspace.folder / "starts").unlink(missing_ok=True)
    grid = ["--param", "n=1,2,10", "--param=kind=a b, {n}", "--repeat=2", f"--seed={seed}"]
    log = 'echo "$0" >> starts'
    workspace.succeed("sweep", *grid, "-o", "run.jf", "--", "sh", "-c", log, "{n}/{kind}/{other}")
    return starts(workspace)


def test_a_sweep_runs_each_point_once_a_round_in_a_shuffled_order(workspace):
    order = sweep_order(workspace, 1)
    points = [f"{n}/{kind}/{{other}}" for n in (1, 2, 10) for kind in ("a b", "{n}")]
    assert sorted(order[:6]) == sorted(order[6:]) == sorted(points)
    assert order[:6] != order[6:]
    assert sweep_order(workspace, 2) != order == sweep_order(workspace, 1)
    report = workspace.report()
    assert [(point["parameters"], point["runs"]) for point in report["points"]] == [
        ({"n": n, "kind": kind}, 2) for n in (1, 2, 10) for kind in ("a b", "{n}")
    ]
    assert workspace.report("run.jf", "--where=n=10")["runs"] == 4
    assert jf.open(workspace.folder / "run.jf").report(where={"n": 1, "kind": "a b"}).runs == 2
    assert_refused(workspace.jouleflow("report", "run.jf", "--where=n=3"), 2, "n=3")
    assert_refused(workspace.jouleflow("compare", "run.jf", "run~1.jf"), 2, "--where")


def test_a_sweep_goes_on_past_a_point_that_fails(workspace):
    command = ["-o", "run.jf", "--repeat=2", "--", "sh", "-c", "echo >> starts; exit {status}"]
    assert workspace.jouleflow("sweep", "--param=status=0,3,00", *command).returncode == 3
    assert (len(starts(workspace)), workspace.report()["runs"]) == (5, 4)


@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_with_a_failure_begins_again_whatever_its_order(workspace, seed):
    command = ["sweep", f"--seed={seed}", "--param=command=true,absent,false", "--", "{command}"]
    assert workspace.jouleflow(*command).returncode in (1, 127)
    assert workspace.report("sweep.jf")["runs"] == 1
    assert "resuming" not in workspace.jouleflow(*command).stderr


def test_a_sweep_over_scripts_notices_that_one_has_changed(workspace):
    for name in "ab":
        workspace.write(f"{name}.py", "pass")
    command = ["sweep", "--resume", "--param=script=a,b", "{script}.py"]
    workspace.succeed(*command)
    workspace.write("b.py", "print()")
    assert_refused(workspace.jouleflow(*command), 2, "cannot resume sweep.jf")


def test_a_sweep_fits_how_each_call_grows(workspace, counter):
    workspace.write(
        "script.py",
        """
        import sys
        import jouleflow as jf
        from support.live_counter import draw
        n = int(sys.argv[1])
        for name, seconds in ("flat", 0.2), ("linear", 0.1 * n), ("square", 0.07 * n * n):
            with jf.span(name):
                draw(50, seconds)
        """,
    )
    result = workspace.succeed("sweep", "--param=n=1,2,3", "-o", "run.jf", "script.py", "{n}")
    assert "grow with n" in result.stderr
    fits = {fit["name"]: fit for fit in workspace.report()["growth"]}
    for name, exponent in ("flat", 0), ("linear", 1), ("square", 2):
        assert fits[name]["exponent"] == pytest.approx(exponent, abs=0.4)
    assert fits["linear"]["joules_per_unit"] == pytest.approx(8, rel=0.3)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["sweep", "--", "true"], 2, "needs a --param"),
        (["sweep", "--param=n=1,2", "--", "true"], 2, "has no {n}"),
        (["sweep", "--param=n", "--", "echo", "{n}"], 2, "NAME=VALUE"),
        (["sweep", "--param=n=1,,2", "--", "echo", "{n}"], 2, "empty value"),
        (["sweep", "--param=n=1,1", "--", "echo", "{n}"], 2, "twice"),
        (["sweep", "--param=n=1", "--param=n=2", "--", "echo", "{n}"], 2, "twice"),
        (
            ["sweep", *(f"--param={n}=0,1,2,3,4,5,6" for n in "abcde"), "--", "{a}{b}{c}{d}{e}"],
            2,
            "up to 10000 points",
        ),
        (["sweep", "--param=n=1", "model.onnx"], 2, "script or a command"),
        (["run", "--param=n=1", "--", "true"], 125, "sweep"),
        (["run", "--repeat=0", "--", "true"], 125, "--repeat"),
        (["run", "--isolate=", "--", "true"], 125, "name of a call"),
        (["run", "--warmup=1", "model.onnx"], 125, "scripts and commands"),
    ],
)
def test_a_wrong_experiment_is_refused_before_it_starts(workspace, arguments, status, cause):
    assert_refused(workspace.jouleflow(*arguments), status, cause)
    assert not list(workspace.folder.glob("*.jf"))


def test_an_isolated_call_is_measured_with_its_tail(workspace, counter):
    result, report = workspace.measure(
        """
        import os
        import jouleflow as jf
        from support.live_counter import draw
        with jf.span("model.fit()"):
            print(draw(60, 0.5), flush=True)
            if not os.fork():
                print(draw(20, 1), flush=True)
                os._exit(0)
        os.wait()
        with jf.span("model.fit()"), jf.span("model.refit"):
            pass
        """,
        *("--isolate=fit", "--isolate=absent", "--isolate-calls=1", "--settle=4.5"),
    )
    call_j, tail_j = map(float, result.stdout.split())
    (call,) = report["isolated"]
    assert (call["name"], call["calls"]) == ("model.fit()", 1)
    assert call["net_joules"] == pytest.approx(call_j, rel=0.2)
    assert call["with_tail"]["net_joules"] == pytest.approx(call_j + tail_j, rel=0.1)
    assert call["tail_seconds"] == pytest.approx(1, abs=0.4)
    rows = rows_of(report)
    assert rows["(settling)"]["seconds"] > 4 and rows["model.fit()"]["calls"] == 2
    calls_j = rows["model.fit()"]["joules"] + rows["model.refit"]["joules"]
    assert report["sum_of_calls"]["joules"] == pytest.approx(calls_j)
    assert any("after the first 1 ran without waits" in line for line in report["warnings"])
    assert "no call named absent" in result.stderr


def test_ctrl_c_ends_the_wait_before_an_isolated_call(workspace):
    result, report = workspace.measure(
        """
        import signal
        import jouleflow as jf
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3, 0.3)
        try:
            with jf.span("fit"):
                pass
        except KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, 0)
            print("interrupted")
        """,
        "--isolate=fit()",
    )
    assert result.stdout == "interrupted\n" and report["isolated"] == []
    assert any("cut short" in line for line in report["warnings"])
