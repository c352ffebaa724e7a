"""`jf.energy()`: the joules so far."""

import json
import pickle
import sys

import pytest

import jouleflow as jf

LOOP = """
    import json
    import jouleflow as jf
    from support.live_counter import draw

    def train():
        seen = [jf.energy()]
        for watts in [100, 0, 50, 0] * 4:
            draw(watts, 0.05)
            seen.append(jf.energy())
        draw(0, 0.1)
        last = jf.energy()
        print(json.dumps({"seen": [*seen, last], **vars(last)}))
"""


def test_it_is_none_when_nothing_measures():
    assert jf.energy() is None
    with jf.Meter() as meter:
        assert jf.energy() is not None
    assert jf.energy() is None
    assert meter.energy() is None


def test_it_is_a_number_to_any_logger():
    with jf.Meter():
        energy = jf.energy()
    assert float(f"{energy:.17g}") == json.loads(json.dumps(energy)) == energy.joules == energy + 0
    assert sum(energy.by_kind.values()) == pytest.approx(energy)
    assert vars(pickle.loads(pickle.dumps(energy))) == vars(energy)


@pytest.mark.parametrize("under", ["run", "meter"])
def test_it_rises_to_the_reports_figure(workspace, counter, under):
    if under == "run":
        result, report = workspace.measure(LOOP + "    train()")
    else:
        script = workspace.write("script.py", LOOP + "    with jf.Meter('run.jf'): train()")
        result, report = workspace.execute(sys.executable, script), workspace.report()
    last = json.loads(result.stdout)
    assert counter.wraps > 0
    assert last["seen"] == sorted(last["seen"])
    assert (last["estimated"], list(last["by_kind"])) == (False, ["cpu"])
    idle_joules_after = counter.idle_watts * (report["seconds"] - last["seconds"])
    assert last["seen"][-1] + idle_joules_after == pytest.approx(report["joules"], rel=0.02)
    assert last["net_joules"] == pytest.approx(report["net_joules"], rel=0.05)


def test_an_estimate_is_marked_and_a_joined_meter_has_its_own_start(workspace):
    source = """
        import json, time
        import jouleflow as jf
        from support.server import burn

        burn(0.2)
        with jf.Meter("part.jf") as meter:
            burn(0.3)
            time.sleep(0.05)
            part, whole = meter.energy(), jf.energy()
        print(json.dumps([part.net_joules, part, whole, whole.estimated]))
    """
    result, report = workspace.measure(source)
    part_net_joules, part, whole, estimated = json.loads(result.stdout)
    assert estimated
    assert part < whole <= report["joules"]
    assert part_net_joules == pytest.approx(workspace.report("part.jf")["net_joules"], rel=0.15)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_meters_workers_can_ask(workspace, method):
    source = f"""
        import multiprocessing, os
        import jouleflow as jf

        if __name__ == "__main__":
            environment = dict(os.environ)
            with jf.Meter():
                pool = multiprocessing.get_context({method!r}).Pool(1)
                assert jf.energy() <= pool.apply(jf.energy) <= jf.energy()
            with pool:
                assert pool.apply(jf.energy) is None
            assert os.environ == environment
    """
    result = workspace.execute(sys.executable, workspace.write("script.py", source))
    assert result.returncode == 0, result.stderr
