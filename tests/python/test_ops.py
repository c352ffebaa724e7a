"""`--ops`: PyTorch's modules and operators in the tree of calls."""

import sys

import pytest

from support.commands import calls_of


def paths_of(workspace):
    """The calls of each row of the tree, by the names from the root down."""
    calls, path = {}, []
    for row in workspace.report("run.jf", "--by=tree")["rows"]:
        path[row["depth"] :] = [row["name"]]
        calls[tuple(path)] = calls.get(tuple(path), 0) + row["calls"]
    return calls


def test_modules_and_operators_nest_and_nothing_else_changes(workspace):
    source = """
        import copy, hashlib, io, threading, torch, traceback
        from torch import nn
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.body, self.head = nn.Sequential(nn.Linear(4, 4), nn.ReLU()), nn.Linear(4, 1)
            def forward(self, x): return self.head(self.body(x))
        torch.manual_seed(0)
        net, x = Net(), torch.ones(2, 4)
        net.body(x)
        for _ in range(3): net(x).sum().backward()
        twin = copy.deepcopy(net)
        worker = threading.Thread(target=twin, args=[x])
        worker.start(), worker.join()
        for _ in range(2): nn.MSELoss()(x, x)
        try: net(x.T)
        except RuntimeError: print(traceback.format_exc())
        torch.save(net, saved := io.BytesIO())
        saved.seek(0)
        loaded = torch.load(saved, weights_only=False)
        print(net.head.weight.grad, net.state_dict(), sorted(vars(loaded)), len(saved.getvalue()))
        with torch.profiler.profile() as profile: torch.tan(x)
        print([event.name for event in profile.events() if "aten" in event.name])
        """
    result, report = workspace.measure(source, "--ops")
    assert result.stdout == workspace.execute(sys.executable, "script.py").stdout
    calls, paths = calls_of(report), paths_of(workspace)
    body = ("torch.nn.Module.__call__", "Net", "torch.nn.Sequential.__call__", "Net.body")
    assert paths[(*body, "Net.body.0", "aten::linear", "aten::addmm")] == 4
    assert paths[(*body, "Net.body.1", "aten::relu")] == 3
    assert paths["torch.Tensor.backward", "AddmmBackward0"] == 6
    assert paths["Net#2", "torch.nn.Sequential.__call__", "Net#2.body", "Net#2.body.1"] == 1
    assert calls["Sequential.0"] == calls["aten::tan"] == 1 and calls["MSELoss"] == 2
    assert calls_of(workspace.report("run.jf", "--by=type"))["Linear"] == 1 + 6 + 2 + 1
    assert not any("--ops" in warning for warning in report["warnings"])


@pytest.mark.slow
def test_a_compiled_region_stays_one_call(workspace):
    _, report = workspace.measure(
        """
        import torch, warnings
        warnings.filterwarnings("error", ".*hooks")
        class Net(torch.nn.Module):
            def forward(self, x): return self.layer(x).tan()
        def make():
            net = Net()
            net.layer = torch.nn.Linear(3, 3)
            return net
        x, in_place = torch.ones(2, 3), make()
        whole = torch.compile(make(), fullgraph=True, backend="aot_eager")
        in_place.compile(fullgraph=True, backend="aot_eager")
        outer = torch.nn.Sequential(torch.compile(make(), fullgraph=True, backend="aot_eager"))
        for _ in range(2):
            for model in whole, in_place, outer: model(x).sum().backward()
        """,
        "--ops",
    )
    calls = calls_of(report)
    assert calls["torch.compile(Net)"] == calls["Net"] == calls["Sequential.0"] == 2
    assert calls["CompiledFunctionBackward"] == 6
    assert not {"aten::tan", "aten::addmm", "aten::mm", "Net.layer"} & calls.keys()


def test_the_report_says_when_it_cannot_work(workspace):
    workspace.write("torch/__init__.py", "import torch.nn.modules.module, torch.later")
    workspace.write("torch/nn/modules/module.py", "class Module: pass")
    workspace.write("torch/later.py", "")
    workspace.write("torch/include/ATen/record_function.h", "class RecordFunctionCallback {};")
    warnings = " ".join(workspace.measure("import torch", "--ops")[1]["warnings"])
    assert "cannot show PyTorch's modules" in warnings
    assert "operators: this version's observer interface" in warnings
    workspace.write("jax.py", "")
    warnings = " ".join(workspace.measure("import jax", "--ops")[1]["warnings"])
    assert "only PyTorch's" in warnings
