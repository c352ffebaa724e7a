"""Recordings changed with SQL, and commands run under caps on memory and time."""

import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from support.commands import JOULEFLOW, ROOT

MOST_BYTES, MOST_CPU_S = 1 << 30, 20


@contextmanager
def changed_recording(workspace):
    """Makes run.jf: one run of the stored sweep, in which `step` draws 48 J above idle."""
    path = shutil.copy(ROOT / "tests/record/fixtures/format-2.jf", workspace.folder / "run.jf")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")
        with database:
            database.execute("DELETE FROM run WHERE run > 1 OR key = 'planned_runs'")
            yield database


def set_key(database, key, value):
    database.execute("INSERT OR REPLACE INTO run VALUES (1, ?, ?)", (key, value))


def chunk(numbers):
    """Base-128 numbers. A signed one that is not negative must be given doubled."""
    data = bytearray()
    for number in numbers:
        while number >= 128:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return bytes(data)


def capped(workspace, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_S, MOST_CPU_S))

    return subprocess.run(
        [JOULEFLOW, *arguments],
        cwd=workspace.folder,
        env=workspace.environment,
        capture_output=True,
        text=True,
        timeout=300,
        preexec_fn=cap,
        check=False,
    )
