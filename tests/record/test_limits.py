"""A small file takes little time and memory, whatever it claims. Past a limit, it is refused."""

import json
import os
import struct

import pytest

from support.commands import assert_refused, rows_of
from support.made_recordings import capped, changed_recording, chunk, set_key

S = 10**9
YEAR = 31_557_600 * S


def report(workspace, *options):
    result = capped(workspace, "report", "run.jf", "--format=json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def restart(database, length_ns):
    """Leaves a job from time 0 with a counter that has no samples, and no calls."""
    database.executescript("""
        DELETE FROM sample_chunks; DELETE FROM span_chunks; DELETE FROM labels; DELETE FROM counts;
        DELETE FROM arguments; DELETE FROM threads; DELETE FROM series WHERE id > 0;
        UPDATE run SET value = 0 WHERE key LIKE '%\\_ns' ESCAPE '\\';
        UPDATE series SET range = 0, unit = 1;
    """)
    set_key(database, "end_ns", length_ns)


def add_samples(database, steps):
    """Each is the nanoseconds and the counts since the last."""
    data = chunk(2 * number for step in steps for number in step)
    database.execute("INSERT INTO sample_chunks VALUES (1, 0, 0, 1, ?, ?)", (len(steps), data))


def add_labels(database, names):
    database.executemany("INSERT INTO labels VALUES (1, ?, ?, '', '')", enumerate(names))


def add_thread(database, number, spans, process_id=1):
    """Each span is its label, the nanoseconds since the last one's end, and its length."""
    data = chunk(
        n for label, gap, length in spans for n in (label, abs(2 * gap) - (gap < 0), length)
    )
    database.execute("INSERT INTO threads VALUES (1, ?, ?, ?)", (number, process_id, number + 2))
    database.execute(
        "INSERT INTO span_chunks VALUES (1, ?, 0, 1, ?, ?)", (number, len(spans), data)
    )


def steady_job(database, seconds=10):
    restart(database, seconds * S)
    add_samples(database, [(0, 0)] + [(S, 30)] * seconds)


def add_series(database, count):
    database.executemany(
        "INSERT INTO series SELECT run, ?, sensor, source, detail, kind, estimated, in_total,"
        " 'temperature', unit, 0, 0, 0, 0, 0, 0, 0 FROM series WHERE run = 1 AND id = 0",
        ((number,) for number in range(3, count)),
    )


def add_ranks(database, count):
    database.execute("CREATE TABLE process_ranks (run, process_id, rank)")
    database.executemany("INSERT INTO process_ranks VALUES (1, ?1 + 1, ?1)", zip(range(count)))


def lines(count, line="n{}=1"):
    return "\n".join(map(line.format, range(count)))


PAST_LIMITS = {
    "limit of 10 years": lambda database: set_key(database, "end_ns", 70 * YEAR),
    "limit of 16384 series": lambda database: add_series(database, 16385),
    "limit of 4096 ranks": lambda database: add_ranks(database, 4097),
    "limit of 64 parameters": lambda database: set_key(database, "parameters", lines(65)),
    "limit of 1024 notes": lambda database: set_key(database, "versions", lines(1025)),
    "start_ns": lambda database: set_key(database, "start_ns", -200 * YEAR),
    "the rank of a run": lambda database: set_key(database, "rank_count", 2**32),
    "the size of a chunk": lambda database: database.execute(
        "UPDATE span_chunks SET count = 1 << 32"
    ),
}


@pytest.mark.parametrize("cause", PAST_LIMITS)
def test_a_recording_past_a_limit_is_refused(workspace, cause):
    with changed_recording(workspace) as database:
        PAST_LIMITS[cause](database)
    assert_refused(capped(workspace, "report", "run.jf"), 2, "run.jf", cause)


@pytest.mark.slow
def test_nine_years_in_a_few_samples(workspace):
    """The call is isolated, and its tail lasts for years."""
    with changed_recording(workspace) as database:
        restart(database, 9 * YEAR)
        add_samples(database, [(0, 0)] + [(S // 10, 3)] * 100 + [(9 * YEAR, 50 * 9 * YEAR // S)])
        add_labels(database, ["(settling)", "fit", "(tail)"])
        add_thread(database, 0, [(0, 0, 9 * S), (1, 0, S), (2, 0, 8 * YEAR)])
    figures = report(workspace)
    assert figures["joules"] == pytest.approx(50 * 9 * YEAR / S, rel=1e-3)
    assert figures["isolated"][0]["tail_seconds"] == pytest.approx(8 * YEAR / S)
    for name in ("html", "trace", "fecom"):
        result = capped(workspace, "report", "run.jf", f"--format={name}")
        assert result.returncode == 0, result.stderr


def test_sixteen_million_ranks_that_are_only_announced(workspace):
    with changed_recording(workspace) as database:
        set_key(database, "rank_count", 2**24)
    assert any("1-16777215" in line for line in report(workspace)["warnings"])


@pytest.mark.slow
def test_a_long_name_in_many_places(workspace):
    with changed_recording(workspace) as database:
        steady_job(database)
        add_labels(database, ["x" * 400_000, *map(str, range(3000))])
        spans = [span for i in range(3000) for span in ((i + 1, 10, 3), (0, -2, 1))]
        add_thread(database, 0, spans)
    assert rows_of(report(workspace))["x" * 400_000]["calls"] == 3000


@pytest.mark.slow
def test_calls_that_wait_and_never_get_a_tail(workspace):
    with changed_recording(workspace) as database:
        steady_job(database)
        add_labels(database, ["(settling)", "fit"])
        pairs = [
            ((0, 1 - (9 * S - 4 * i) if i else 0, 1), (1, 0, 9 * S - 4 * i - 4))
            for i in range(200_000)
        ]
        add_thread(database, 0, [span for pair in pairs for span in pair])
    assert rows_of(report(workspace))["fit"]["calls"] == 200_000


def test_a_gauge_that_averages_over_the_whole_job(workspace):
    with changed_recording(workspace) as database:
        restart(database, 20 * S)
        database.execute("UPDATE series SET quantity = 'power', update_s = 0, averaging_s = 86400")
        add_samples(database, [(0, 30)] + [(S // 1500, 0)] * 30_000)
        add_labels(database, map(str, range(3000)))
        add_thread(database, 0, [(i, 0, S // 200) for i in range(3000)])
    assert report(workspace)["joules"] == pytest.approx(30 * 20, rel=0.01)


@pytest.mark.slow
def test_many_processes_of_many_ranks(workspace):
    with changed_recording(workspace) as database:
        steady_job(database)
        add_labels(database, ["step"])
        add_ranks(database, 512)
        for i in range(20_000):
            database.execute("INSERT INTO process_ranks VALUES (1, ?, ?)", (1000 + i, i % 512))
            add_thread(database, i, [(0, 1000 * i, 500)], process_id=1000 + i)
    assert rows_of(report(workspace))["step"]["calls"] == 20_000


@pytest.mark.slow
def test_many_counted_names(workspace):
    with changed_recording(workspace) as database:
        steady_job(database)
        add_labels(database, (f"tokens of request {i}" for i in range(100_000)))
        database.executemany("INSERT INTO counts VALUES (1, 1, ?, 2)", zip(range(100_000)))
    assert sum(report(workspace)["counts"].values()) == 200_000


@pytest.mark.slow
def test_many_metrics(workspace):
    count, one = 60_000, int.from_bytes(struct.pack(">d", 1), "little")
    with changed_recording(workspace) as database:
        steady_job(database)
        add_labels(database, ["metric", *(f"the accuracy of class {i}" for i in range(count))])
        database.execute("CREATE TABLE value_chunks (run, first_ns, last_ns, count, data)")
        data = chunk(number for i in range(count) for number in (i + 1, 0, 0, one))
        database.execute("INSERT INTO value_chunks VALUES (1, 0, 1, ?, ?)", (count, data))
    assert len(report(workspace)["metrics"]) == count


@pytest.mark.slow
def test_sums_of_one_long_chain_of_callers(workspace):
    count = 150_000
    nodes = (number for parent in range(count) for number in (4, parent, 1, 1, S, 1000, 1000))
    with changed_recording(workspace) as database:
        steady_job(database)
        add_labels(database, ["recurse"])
        database.executescript("""
            CREATE TABLE span_sums (run, start_ns, end_ns, view, data);
            CREATE TABLE sample_sums (run, series, start_ns, end_ns, amount, unread_ns);
        """)
        data = chunk([count, 0, *nodes])
        database.execute("INSERT INTO span_sums VALUES (1, 0, ?, 0, ?)", (S, data))
    assert rows_of(report(workspace, "--by=rank"))["rank 0"]["calls"] == count


def test_a_note_with_many_long_values(workspace):
    with changed_recording(workspace) as database:
        set_key(database, "notes", lines(1024, "kernel={}" + "x" * 4000))
    assert report(workspace)["notes"]["kernel"].endswith(" | ...")


def test_an_import_that_spans_decades_is_refused(workspace):
    workspace.write("samples.csv", "time_s,power_w\n0,30\n1700000000,30\n1700000001,30\n")
    workspace.write("spans.csv", "start_s,end_s,name\n1700000000,1700000001,fit\n")
    result = capped(
        workspace, "import", "csv", "--samples=samples.csv", "--spans=spans.csv", "-o", "run.jf"
    )
    assert_refused(result, 2, "samples.csv", "53.9 years", "limit of 10 years")
    assert not (workspace.folder / "run.jf").exists()


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: path.write_text("[" * 100_000), "maximum parsing depth"),
        (lambda path: (path.touch(), os.truncate(path, 3 << 30)), "limit of 2 GiB"),
        (os.mkfifo, "is not a file"),
    ],
)
def test_an_experiment_past_a_limit_is_refused(workspace, make, cause):
    make(workspace.folder / "experiment-1.json")
    result = capped(workspace, "import", "fecom", ".", "-o", "run.jf")
    assert_refused(result, 2, "experiment-1.json", cause)
