"""Opening a recording runs nothing in it, and changes nothing but to undo its own last commit."""

import os
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from support.commands import assert_refused, rows_of
from support.made_recordings import capped, changed_recording

ENDLESS = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT max(x) FROM c"
HUGE = "printf('%.900000000c', 'x')"
JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


def contents(workspace):
    return {path.name: path.read_bytes() for path in workspace.folder.iterdir()}


def assert_whole(workspace):
    assert rows_of(workspace.report())["step"]["net_joules"] == pytest.approx(48, rel=0.03)


@pytest.mark.parametrize(
    "definition, cause",
    [
        (f"VIEW warnings AS SELECT 1 AS run, 1 AS rowid, ({ENDLESS}) AS text", "prohibited"),
        (f"TABLE warnings (run, text AS ({HUGE}))", "computed"),
        (f"TABLE warnings (run, text DEFAULT ({HUGE}))", "computed"),
        ("VIRTUAL TABLE warnings USING fts5(run, text)", "no such module"),
    ],
)
def test_a_table_that_would_run_is_refused(workspace, definition, cause):
    with changed_recording(workspace) as database:
        database.executescript(f"DROP TABLE warnings; CREATE {definition}")
    before = contents(workspace)
    assert_refused(capped(workspace, "report", "run.jf"), 2, "run.jf", cause)
    assert contents(workspace) == before


def test_what_a_user_added_is_left_alone(workspace):
    with changed_recording(workspace) as database:
        database.executescript(f"""
            CREATE VIEW mine AS {ENDLESS};
            CREATE TABLE notes (id, text AS ({HUGE}), day DEFAULT CURRENT_DATE);
            CREATE VIRTUAL TABLE search USING fts5(text);
            CREATE INDEX by_name ON labels (lower(name));
            CREATE TRIGGER wipe AFTER UPDATE ON run BEGIN DELETE FROM labels; END;
        """)
    before = contents(workspace)
    assert_whole(workspace)
    workspace.succeed("report", "run.jf", "--format=html")
    workspace.jouleflow("compare", "run.jf", "run.jf")
    assert contents(workspace) == before


def test_pages_that_share_their_children_are_refused(workspace):
    """Five pages, each of which lists the next 400 times, seem to hold 10^13 rows."""
    with changed_recording(workspace) as database:
        database.execute("INSERT INTO warnings VALUES (1, 'Once.')")
        database.executescript("CREATE TABLE plain AS SELECT * FROM warnings; DROP TABLE warnings")
        database.executescript("ALTER TABLE plain RENAME TO warnings")
        database.executescript("".join(f"CREATE TABLE t{i} (x);" for i in range(5)))
        roots = dict(database.execute("SELECT name, rootpage FROM sqlite_master"))
    chain = [roots["warnings"], *(roots[f"t{i}"] for i in range(5))]
    path = workspace.folder / "run.jf"
    data = bytearray(path.read_bytes())
    pages = [slice(4096 * (number - 1), 4096 * number) for number in chain]
    data[pages[-1]] = data[pages[0]]
    for page, child in zip(pages, chain[1:], strict=False):
        header = struct.pack(">BHHHBI", 5, 0, 400, 4088, 0, child) + struct.pack(">H", 4088) * 400
        data[page] = header.ljust(4088, b"\0") + struct.pack(">IB3x", child, 1)
    path.write_bytes(data)
    assert_refused(capped(workspace, "report", "run.jf"), 2, "more than fits in its size")


def leave_half_a_commit(workspace):
    """As a killed recorder does. Gives the journal, and the bytes from before the commit."""
    with changed_recording(workspace):
        pass
    path, journal = workspace.folder / "run.jf", workspace.folder / "run.jf-journal"
    whole = path.read_bytes()
    writing = shutil.copy(path, workspace.folder / "writing.jf")
    with closing(sqlite3.connect(writing, isolation_level=None)) as database:
        database.executescript("""
            PRAGMA cache_size = 1; BEGIN; DELETE FROM labels; DELETE FROM span_chunks;
            INSERT INTO warnings VALUES (1, zeroblob(100000));
        """)
        shutil.copy(writing, path)
        shutil.copy(f"{writing}-journal", journal)
    assert path.read_bytes() != whole
    os.utime(journal, (0, 0))
    return journal, whole


def test_its_own_journal_is_rolled_back(workspace):
    journal, whole = leave_half_a_commit(workspace)
    assert_whole(workspace)
    assert (workspace.folder / "run.jf").read_bytes() == whole and not journal.exists()


def test_a_journal_cannot_delete_another_file(workspace):
    journal, _ = leave_half_a_commit(workspace)
    name = bytes(workspace.write("thesis.tex", "Years of work"))
    with journal.open("ab") as file:
        file.write(name + struct.pack(">II", len(name), sum(name)) + JOURNAL_MAGIC)
    os.utime(journal, (0, 0))
    before = contents(workspace)
    result = capped(workspace, "report", "run.jf")
    assert contents(workspace) == before
    assert_refused(result, 2, "run.jf-journal is not the journal of a recording")


@pytest.mark.parametrize("ending", ["journal", "wal"])
def test_a_pipe_beside_it_is_not_opened(workspace, ending):
    with changed_recording(workspace):
        os.mkfifo(workspace.folder / "pipe")
    (workspace.folder / "pipe").rename(workspace.folder / f"run.jf-{ending}")
    assert_refused(capped(workspace, "report", "run.jf"), 2, f"run.jf-{ending} is not the journal")


def test_a_newer_release_is_named_before_its_tables_are_read(workspace):
    with changed_recording(workspace) as database:
        database.executescript("DROP TABLE run; PRAGMA user_version = 99")
    assert_refused(capped(workspace, "report", "run.jf"), 2, "has format 99", "upgrade")
