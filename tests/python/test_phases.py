"""Phases and epochs: those that users mark, and those of plain PyTorch loops."""

import json
import sys

import pytest

import jouleflow as jf
from support.commands import Workspace, calls_of, rows_of


def phases_of(workspace, by="phase"):
    return workspace.report("run.jf", "--by", by)


def test_marked_phases_get_their_energy_and_leave_the_calls_alone(workspace, counter):
    result, by_name = workspace.measure("""
        import json, jouleflow as jf
        from support.live_counter import draw

        truth = dict.fromkeys(["data", "step", "(no phase)", "epoch 1", "epoch 2"], 0)
        with jf.span("train"):
            for epoch in (2, 1):
                with jf.epoch(epoch):
                    for phase, watts in [("data", 20), ("step", 40 * epoch)] * 2:
                        with jf.phase(phase):
                            joules = draw(watts, 0.15)
                        truth[phase] += joules
                        truth[f"epoch {epoch}"] += joules
            truth["(no phase)"] = draw(50, 0.3)
        print(json.dumps(truth))
    """)
    by_phase, by_epoch = phases_of(workspace), phases_of(workspace, "epoch")
    rows = rows_of(by_phase) | rows_of(by_epoch)
    for name, joules in json.loads(result.stdout).items():
        assert rows[name]["net_joules"] == pytest.approx(joules, rel=0.15), name
    assert calls_of(by_phase) == {"data": 4, "step": 4}
    assert [row["name"] for row in by_epoch["rows"][:2]] == ["epoch 2", "epoch 1"]
    assert by_phase["joules"] == pytest.approx(by_name["joules"], rel=0.02)
    assert calls_of(by_name) == calls_of(phases_of(workspace, "tree")) == {"train": 1}
    assert "`report --by phase` or `--by epoch`" in result.stderr
    compared = workspace.jouleflow("compare", "run.jf", "run.jf", "--by", "phase")
    assert "step" in compared.stdout, compared.stderr


def test_a_meter_reports_phases_and_says_when_there_are_none():
    @jf.phase("data")
    def load():
        raise KeyError

    with jf.Meter() as meter:
        for _ in range(2):
            with pytest.raises(KeyError):
                load()
    assert {row.name: row.calls for row in meter.report("phase").rows if row.calls} == {"data": 2}
    assert any("No epoch was recorded" in line for line in meter.report("epoch").warnings)
    with pytest.raises(ValueError, match="brackets"):
        jf.phase("(idle)")


LOOPS = """
    import pickle, time, traceback, torch, jouleflow as jf
    from torch import nn
    from torch.utils.data import DataLoader, Dataset

    class Slow(Dataset):
        def __len__(self):
            return 10
        def __getitem__(self, index):
            time.sleep(0.01)
            return torch.ones(4), index % 2

    model, teacher, loss_of = nn.Linear(4, 2), nn.Linear(4, 2).eval(), nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)

    def validate():
        model.eval()
        for x, y in DataLoader(Slow(), 5):
            loss_of(model(x), y)
        model.train()

    def train(loader):
        for epoch in range(2):
            for index, (x, y) in enumerate(loader):
                with torch.no_grad():
                    target = teacher(x)
                loss = loss_of(model(x) - target, y)
                time.sleep(0.01)
                loss.backward()
                if index % 2:
                    optimizer.step()
                    optimizer.zero_grad()
                if index == 1:
                    validate()
            torch.save({"model": model, "optimizer": optimizer, "loader": loader}, "model.pt")

    with jf.Meter("loop.jf"):
        train(DataLoader(Slow(), 3))
        time.sleep(0.2)

    with jf.Meter("workers.jf"):
        list(DataLoader(Slow(), 5, num_workers=2))

    with jf.Meter("marked.jf"), jf.epoch(7):
        for x, y in DataLoader(Slow(), 5):
            with jf.phase("mine"):
                loss_of(model(x), y).backward()
            optimizer.step()
            jf.count("samples", 100)

    with jf.Meter("tensors.jf"):
        for _ in range(3):
            with torch.no_grad():
                model(torch.ones(50, 4))
            def closure():
                loss = model(torch.ones(6, 4)).sum()
                loss.backward()
                return loss
            optimizer.step(closure)

    with jf.Meter("faults.jf"):
        for fail in [lambda: model(torch.ones(3)), lambda: torch.ones(1).backward(),
                     lambda: optimizer.step(lambda: 1 / 0), lambda: torch.save(lambda: 0, "x.pt")]:
            try:
                fail()
            except Exception:
                assert "instrument" not in traceback.format_exc()
            time.sleep(0.2)
        model(torch.ones(4))
"""


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("loops"))
    _, report = workspace.measure(LOOPS)
    assert not any("phases" in warning for warning in report["warnings"])
    return workspace


def test_a_plain_loop_is_split_into_phases_and_epochs(loops):
    report = loops.report("loop.jf", "--by", "phase")
    # Each pass over a loader has a start, its batches, and a step that finds no more.
    assert calls_of(report) == {
        "data": 2 * (6 + 4),
        "forward": 8,
        "backward": 8,
        "optimizer": 4,
        "evaluation": 4,
        "checkpoint": 2,
    }
    rows = rows_of(report)
    assert rows["data"]["own_seconds"] >= 0.4
    assert rows["forward"]["own_seconds"] >= 0.08
    assert report["counts"] == {"steps": 4, "samples": 20}

    by_epoch = loops.report("loop.jf", "--by", "epoch")
    assert calls_of(by_epoch) == {"epoch 1": 1, "epoch 2": 1}
    seconds = [row["seconds"] for row in by_epoch["rows"][:2]]
    assert min(seconds) >= 0.24
    assert sum(seconds) <= by_epoch["seconds"] - 0.2


def test_the_calls_and_the_checkpoint_are_as_without_phases(loops):
    calls = calls_of(loops.report("loop.jf"))
    assert calls["torch.Tensor.backward"] == 8
    assert calls["torch.utils.data.DataLoader.__next__"] == 12
    assert calls["torch.save"] == 2
    assert not {"data", "forward", "", "epoch 1"} & calls.keys()
    assert b"jouleflow" not in (loops.folder / "model.pt").read_bytes().lower()


def test_workers_belong_to_data(loops):
    assert calls_of(loops.report("workers.jf", "--by", "phase")) == {"data": 4 + 2}


def test_the_users_marks_and_counts_overrule_the_inferred_ones(loops):
    report = loops.report("marked.jf", "--by", "phase")
    assert {"mine": 2, "optimizer": 2}.items() <= calls_of(report).items()
    assert "backward" not in calls_of(report)
    assert report["counts"] == {"steps": 2, "samples": 200}
    assert calls_of(loops.report("marked.jf", "--by", "epoch")) == {"epoch 7": 1}


def test_a_loop_with_a_closure_and_no_loader(loops):
    report = loops.report("tensors.jf", "--by", "phase")
    phases = ("evaluation", "forward", "backward", "optimizer")
    assert calls_of(report) == dict.fromkeys(phases, 3)
    assert report["counts"] == {"steps": 3, "samples": 18}


def test_an_exception_ends_its_phase(loops):
    report = loops.report("faults.jf", "--by", "phase")
    assert {"forward", "backward", "checkpoint"} <= calls_of(report).keys()
    assert rows_of(report)["(python)"]["own_seconds"] >= 0.6
    assert "steps" not in report["counts"]


@pytest.mark.slow
def test_compiled_code_has_the_same_graphs_and_a_compile_phase(workspace):
    source = """
        import torch
        from torch._dynamo.utils import counters

        model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU())
        optimizer = torch.optim.Adam(model.parameters())
        compiled = torch.compile(model, backend="aot_eager", fullgraph=True)

        @torch.compile(backend="aot_eager")
        def step(x):
            model(x).sum().backward()
            optimizer.step()

        for x in torch.utils.data.DataLoader(torch.ones(8, 4), 2):
            compiled(x).sum().backward()
            optimizer.step()
        torch.compiler.reset()
        for x in torch.utils.data.DataLoader(torch.ones(8, 4), 2):
            step(x)
        print(counters["stats"]["unique_graphs"], sum(counters["graph_break"].values()))
    """
    result, _ = workspace.measure(source)
    report = phases_of(workspace)
    assert calls_of(report)["compile"] >= 2
    assert calls_of(report)["backward"] == 8
    assert report["counts"] == {"steps": 8, "samples": 16}
    workspace.environment["JOULEFLOW_PHASES"] = "0"
    assert workspace.measure(source)[0].stdout == result.stdout
    assert not calls_of(phases_of(workspace))


def test_a_module_of_the_users_may_be_called_datasets(workspace):
    workspace.write("datasets/__init__.py", "")
    workspace.write("datasets/digits.py", "import numpy\ndef load(): return numpy.ones(3)")
    workspace.write("lightning.py", "import numpy\ndef load(): return numpy.ones(3)")
    source = "import datasets.digits, lightning; datasets.digits.load(); lightning.load()"
    assert calls_of(workspace.measure(source)[1]) == {"numpy.ones": 2}
    _, report = workspace.measure(source, "--library", "datasets")
    assert calls_of(report) == {"numpy.ones": 1, "datasets.digits.load": 1}


@pytest.mark.slow
def test_a_meter_finds_the_phases_of_a_loop_with_accelerate(workspace):
    workspace.write(
        "script.py",
        """
        import torch, jouleflow as jf
        from accelerate import Accelerator

        accelerator = Accelerator(gradient_accumulation_steps=2, cpu=True)
        model = torch.nn.Linear(4, 1)
        loader = torch.utils.data.DataLoader(torch.ones(10, 4), 3)
        model, optimizer, loader = accelerator.prepare(
            model, torch.optim.SGD(model.parameters(), 0.1), loader
        )
        with jf.Meter("run.jf", phases=True):
            for epoch in range(3):
                for x in loader:
                    with accelerator.accumulate(model):
                        accelerator.backward(model(x).sum())
                        optimizer.step()
                        optimizer.zero_grad()
                with torch.no_grad():
                    for x in loader:
                        model(x)
            accelerator.save_state("state")
    """,
    )
    result = workspace.execute(sys.executable, "script.py")
    assert result.returncode == 0, result.stderr
    report = phases_of(workspace)
    expected = {"forward": 12, "backward": 12, "optimizer": 6, "evaluation": 12, "checkpoint": 1}
    assert expected.items() <= calls_of(report).items()
    assert report["counts"] == {"steps": 6, "samples": 30}
    assert calls_of(phases_of(workspace, "epoch")) == {"epoch 1": 1, "epoch 2": 1, "epoch 3": 1}
