"""`jf.phase` on generators and coroutines."""

import asyncio
import time

import pytest

import jouleflow as jf


def seconds_of(meter):
    return {row.name: row.seconds for row in meter.report("phase").rows}


def test_a_generator_is_in_its_phase_only_while_it_runs(tmp_path):
    @jf.phase("data")
    def batches():
        for number in range(3):
            time.sleep(0.05)
            yield number

    with jf.Meter(tmp_path / "run.jf") as meter:
        start, consumer_s = time.monotonic(), 0
        for _ in batches():
            turn = time.monotonic()
            time.sleep(0.1)
            consumer_s += time.monotonic() - turn
        whole_s = time.monotonic() - start
    assert 0.15 <= seconds_of(meter)["data"] <= whole_s - consumer_s


def test_a_decorated_generator_still_takes_values_and_errors():
    ends = []

    @jf.phase("data")
    def echo():
        try:
            yield (yield 1)
        except KeyError:
            return "caught"
        finally:
            ends.append(True)

    generator = echo()
    assert (next(generator), generator.send(2)) == (1, 2)
    with pytest.raises(StopIteration, match="caught"):
        generator.throw(KeyError())
    generator = echo()
    next(generator)
    generator.close()
    assert len(ends) == 2


@pytest.mark.parametrize("overlap", [False, True])
def test_a_coroutine_is_in_its_phase_and_an_overlap_is_warned_of(tmp_path, overlap):
    @jf.phase("prefill")
    async def prefill():
        await asyncio.sleep(0.1)

    async def decode():
        with jf.phase("decode"):
            await asyncio.sleep(0.1)

    @jf.phase("serve")
    async def serve():
        if overlap:
            await asyncio.gather(prefill(), decode())
        else:
            await asyncio.create_task(prefill())
            await decode()

    with jf.Meter(tmp_path / "run.jf") as meter:
        asyncio.run(serve())
    assert seconds_of(meter)["prefill"] >= 0.09
    assert any("overlapped" in warning for warning in meter.report("phase").warnings) == overlap
