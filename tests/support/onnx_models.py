"""Small ONNX models for tests, and ONNX Runtime as their reference."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

onnxruntime.disable_telemetry_events()


def node(op_type, inputs, outputs="y", **attributes):
    """Inputs and outputs are names, with commas between. The node is named after its outputs."""
    return helper.make_node(op_type, inputs.split(","), outputs.split(","), outputs, **attributes)


def make_model(nodes, inputs, constants=None, outputs=("y",), opset=20):
    """A model whose inputs have the types and ranks of these arrays, and free dimensions."""
    ports = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim
        )
        for name, array in inputs.items()
    ]
    weights = [
        numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "test", ports, results, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def save(folder, *arguments, **keywords):
    path = folder / "model.onnx"
    onnx.save(make_model(*arguments, **keywords), path)
    return path


def run_reference(path, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return session.run(None, feeds)


def assert_close(outputs, wanted, most_error, note=None):
    """Compare a session's outputs with a list of arrays, by relative error."""
    for got, want in zip(outputs.values(), wanted, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), note
        wrong = np.linalg.norm((got.astype(np.float64) - want).ravel())
        assert wrong <= most_error * np.linalg.norm(want.astype(np.float64).ravel()) + 1e-6, note


def floats(random, *shape):
    return np.asarray(random.standard_normal(shape), np.float32)
