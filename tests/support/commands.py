"""Running the installed jouleflow as a user would."""

import json
import os
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from pathlib import Path

JOULEFLOW = str(Path(sys.executable).with_name("jouleflow"))
ROOT = Path(__file__).parents[2]


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self.sysfs = folder / "sys"
        self.environment = {
            **os.environ,
            "JOULEFLOW_SYSFS": str(self.sysfs),
            "JOULEFLOW_SKIP_SENSORS": "nvml,amdsmi",
            "XDG_STATE_HOME": str(folder / "state"),
            "PYTHONPATH": str(ROOT / "tests"),
            "COLUMNS": "",
            "JOULEFLOW_PROGRESS": "1",
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def start(self, *command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            list(map(str, command)), cwd=self.folder, env=self.environment, **pipes, **options
        )

    def execute(self, *command, stdin=""):
        with self.start(*command, stdin=subprocess.PIPE) as process:
            try:
                output, errors = process.communicate(stdin, timeout=600)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def jouleflow(self, *arguments, stdin=""):
        return self.execute(JOULEFLOW, *arguments, stdin=stdin)

    def succeed(self, *arguments):
        result = self.jouleflow(*arguments)
        assert result.returncode == 0, result.stderr
        return result

    def report(self, recording="run.jf", *options):
        report = json.loads(self.succeed("report", recording, "--format=json", *options).stdout)
        if report["joules"] is not None:
            for key in ("joules", "net_joules"):
                total = sum(row[key] for row in report["rows"])
                assert abs(total - report[key]) <= 1e-9 * abs(report["joules"]) + 1e-12
        return report

    def run_table(self, recording="run.jf"):
        with closing(sqlite3.connect(self.folder / recording)) as database:
            return dict(database.execute("SELECT key, value FROM run ORDER BY run"))

    def measure(self, source, *options):
        """Run a script, and return its result and its report."""
        self.write("script.py", source)
        return self.succeed("run", "-o", "run.jf", *options, "script.py"), self.report()


def rows_of(report):
    return {row["name"]: row for row in report["rows"]}


def calls_of(report):
    return {row["name"]: row["calls"] for row in report["rows"] if row["calls"]}


def assert_refused(result, exit_status, *causes):
    """It failed with one line that names the cause."""
    assert result.returncode == exit_status, result.stderr
    assert result.stderr.count("\n") == 1, result.stderr
    assert all(cause in result.stderr for cause in causes), result.stderr


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
