"""Graphs of one node, whose inputs are given by place. None stands for one that is left out."""

import numpy as np
from onnx import helper

import jouleflow as jf
from support.onnx_models import assert_close, make_model, node, run_reference


def _save(folder, op_type, inputs, outputs, opset, constant, attributes):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    constants = {name: feeds.pop(name) for name in list(feeds)[1:]} if constant else {}
    domain, _, op_type = op_type.rpartition(".")
    step = node(op_type, ",".join(names), outputs, domain=domain or None, **attributes)
    model = make_model([step], feeds, constants, [x for x in outputs.split(",") if x], opset)
    for port, x in zip(model.graph.input, feeds.values(), strict=True):
        for dim, size in zip(port.type.tensor_type.shape.dim, x.shape, strict=True):
            dim.dim_value = size
    if domain:
        model.opset_import.append(helper.make_opsetid(domain, 1))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx", feeds


def run(folder, op_type, *inputs, outputs="y", opset=22, **attributes):
    """The first output."""
    path, feeds = _save(folder, op_type, inputs, outputs, opset, False, attributes)
    return next(iter(jf.Session(path, threads=2).run(feeds).values()))


def compare(folder, op_type, *inputs, outputs="y", opset=22, error=1e-5, **attributes):
    """Check against ONNX Runtime, with the inputs after the first as feeds, then as weights."""
    for constant in (False, True):
        path, feeds = _save(folder, op_type, inputs, outputs, opset, constant, attributes)
        got = jf.Session(path, threads=2).run(feeds)
        assert_close(got, run_reference(path, feeds), error, (op_type, attributes))
