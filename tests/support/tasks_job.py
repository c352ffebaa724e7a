"""A job with tasks that overlap, in a phase and an epoch, and then with some CPU time."""

TASKS_JOB = """
import asyncio, time
import jouleflow as jf

async def serve(name):
    with jf.span(name):
        await asyncio.sleep(0.02)
        with jf.span(name + " inner"):
            await asyncio.sleep(0.02)

async def main():
    await asyncio.gather(serve("a"), serve("b"))

with jf.epoch(1), jf.phase("forward"):
    asyncio.run(main())
with jf.span("spin"):
    while time.process_time() < 0.4:
        pass
"""
