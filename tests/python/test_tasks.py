"""Spans in coroutines, which overlap on one thread."""

import asyncio
import contextlib
import contextvars
import inspect
import json
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import jouleflow as jf
from support.commands import assert_refused, rows_of


def calls_by_path(report):
    path, calls = [], {}
    for row in report["rows"]:
        path[row["depth"] :] = [row["name"]]
        if row["calls"]:
            calls["/".join(path)] = row["calls"]
    return calls


def test_overlapping_requests_share_their_time_and_work_in_one_is_its_own(workspace, counter):
    result, report = workspace.measure(
        """
        import asyncio, json, time, jouleflow as jf
        from support.live_counter import draw

        async def request(name, done):
            with jf.span(name):
                await done.wait()
                if name == "b":
                    with jf.span("model"):
                        truth["model"] = draw(80, 0.3)

        async def spend(watts, *names):
            await asyncio.sleep(0.001)
            joules = await asyncio.to_thread(draw, watts, 0.4)
            for name in names:
                truth[name] = truth.get(name, 0) + joules / len(names)

        async def main():
            done = {name: asyncio.Event() for name in "ab"}
            tasks = [asyncio.create_task(request("a", done["a"]))]
            await spend(10, "a")
            tasks += [asyncio.create_task(request("b", done["b"]))]
            await spend(60, "a", "b")
            tasks += [asyncio.create_task(request("a", done["a"])) for _ in range(2)]
            await spend(40, "a", "a", "a", "b")
            done["b"].set()
            await spend(20, "a")
            done["a"].set()
            await asyncio.gather(*tasks)

        truth = {}
        asyncio.run(main())
        print(json.dumps(truth))
        """,
        "--no-calibration",
    )
    rows = rows_of(report)
    for name, joules in json.loads(result.stdout).items():
        assert rows[name]["net_joules"] == pytest.approx(joules, rel=0.12), name
    assert rows["a"]["calls"] == 3 and rows["a"]["own_seconds"] == pytest.approx(
        rows["a"]["seconds"]
    )
    assert rows["b"]["own_seconds"] == pytest.approx(
        rows["b"]["seconds"] - rows["model"]["seconds"]
    )


def test_calls_stay_beneath_their_own_request_among_thousands(workspace):
    workspace.write("lib.py", "def parse(): pass\ndef embed(): pass")
    result, _ = workspace.measure(
        """
        import asyncio, contextlib, random, time, lib, jouleflow as jf

        shared, seconds = jf.span("chat"), 0

        @jf.span("fetch")
        async def fetch():
            await asyncio.sleep(random.random() / 20)

        async def chat():
            global seconds
            async with shared:
                start = time.monotonic()
                await asyncio.gather(fetch(), fetch())
                lib.parse()
                seconds += time.monotonic() - start

        @contextlib.contextmanager
        def searching():
            with jf.span("search"):
                yield

        async def search():
            with searching():
                await asyncio.sleep(random.random())
                lib.embed()
            lib.parse()

        async def main():
            await asyncio.gather(*(job() for _ in range(2000) for job in (chat, search)))

        with jf.span("serve"):
            asyncio.run(main())
        print(seconds)
        """,
        "--library=lib",
    )
    tree = workspace.report("run.jf", "--by=tree")
    assert calls_by_path(tree) == {
        "serve": 1,
        "serve/chat": 2000,
        "serve/chat/fetch": 4000,
        "serve/chat/lib.parse": 2000,
        "serve/search": 2000,
        "serve/search/lib.embed": 2000,
        "serve/lib.parse": 2000,
    }
    assert rows_of(tree)["chat"]["seconds"] == pytest.approx(float(result.stdout), rel=0.02)
    late = workspace.report("run.jf", "--by=tree", f"--from={tree['seconds'] - 0.6}")
    assert calls_by_path(late).keys() <= calls_by_path(tree).keys()


def test_requests_that_a_killed_job_left_open_are_not_nested(workspace):
    workspace.write(
        "script.py",
        """
        import asyncio, os, jouleflow as jf

        async def request(number):
            with jf.span(f"request {number}"):
                await asyncio.sleep(60)

        async def main():
            tasks = [asyncio.create_task(request(number)) for number in range(50)]
            await asyncio.sleep(1.2)
            os.kill(os.getpid(), 9)

        asyncio.run(main())
        """,
    )
    assert workspace.jouleflow("run", "-o", "run.jf", "script.py").returncode == -signal.SIGKILL
    tree = workspace.report("run.jf", "--by=tree")
    assert calls_by_path(tree) == {f"request {number}": 1 for number in range(50)}
    assert all(row["seconds"] > 1.1 for row in tree["rows"] if row["calls"])
    with closing(sqlite3.connect(workspace.folder / "run.jf")) as database, database:
        database.execute("UPDATE task_chunks SET tasks = x'ff'")
    assert_refused(workspace.jouleflow("report", "run.jf"), 2, "a chunk of tasks")


@jf.span("stream")
async def stream(log):
    try:
        while True:
            try:
                with jf.span("decode"):
                    await asyncio.sleep(0)
                log.append((yield len(log)))
            except KeyError:
                log.append("thrown")
            if len(log) == 3:
                return
    finally:
        await asyncio.sleep(0)
        log.append("closed")


def test_an_async_generator_behaves_as_before_and_its_consumer_is_outside_it():
    async def consume():
        with jf.span("request"):
            async for _ in stream([]):
                with jf.span("send"):
                    pass

    async def main(sent, abandoned):
        await asyncio.gather(consume(), consume())
        driven = stream(sent)
        assert [await anext(driven), await driven.asend("a")] == [0, 1]
        assert await driven.athrow(KeyError()) == 2
        with pytest.raises(ValueError, match="unexpected"):
            await driven.athrow(ValueError("unexpected"))
        asyncio.get_running_loop().set_exception_handler(lambda _, error: abandoned.append(error))
        kept.append(stream(abandoned))
        await anext(kept[-1])

    assert inspect.isasyncgenfunction(stream)
    kept, meter = [], jf.Meter()
    for context in (jf.span("unmeasured"), meter):
        sent, abandoned = [], []
        with context:
            asyncio.run(main(sent, abandoned))
        assert (sent, abandoned) == (["a", "thrown", "closed"], ["closed"])
    rows = [vars(row) for row in meter.report("tree").rows]
    assert calls_by_path({"rows": rows}) == {
        "request": 2,
        "request/stream": 2,
        "request/stream/decode": 6,
        "request/send": 6,
        "stream": 2,
        "stream/decode": 4,
    }


def test_coroutines_of_any_event_loop_overlap():
    class Pause:
        def __await__(self):
            yield

    async def request(name):
        async with jf.span(name):
            await Pause()
            with jf.span(f"in {name}"):
                pass

    with jf.Meter() as meter:
        requests = [request("a"), request("b")]
        contexts = [contextvars.copy_context() for _ in requests]
        for _ in range(2):
            for context, coroutine in zip(contexts, requests, strict=True):
                with contextlib.suppress(StopIteration):
                    context.run(coroutine.send, None)
    rows = [vars(row) for row in meter.report("tree").rows]
    assert calls_by_path({"rows": rows}) == {"a": 1, "a/in a": 1, "b": 1, "b/in b": 1}


def test_a_sessions_run_is_beneath_the_request_that_made_it():
    graph = jf.Graph()
    graph.output("y", jf.ops.sigmoid(graph.placeholder("x", shape=(2,))))
    session = jf.Session(graph, threads=1)

    async def request(name, runs):
        with jf.span(name):
            await asyncio.sleep(0)
            for _ in range(runs):
                session.run({"x": np.zeros(2, np.float32)})
            await asyncio.sleep(0)

    async def main():
        await asyncio.gather(request("infers", 3), request("waits", 0))

    with jf.Meter() as meter:
        asyncio.run(main())
    paths = calls_by_path({"rows": [vars(row) for row in meter.report("tree").rows]})
    assert {path.split("/")[0] for path in paths if "/" in path} == {"infers"}
