"""ONNX's back-end interface, for `onnx.backend.test.BackendTest` and tools like it.

It needs the package `onnx`. What the engine lacks is a `jf.Error` that says "not supported".
"""

from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_size_t
from itertools import count, takewhile
from typing import Any

import numpy as np
import onnx  # type: ignore[import-not-found,unused-ignore]
from onnx.backend.base import namedtupledict  # type: ignore[import-not-found,unused-ignore]

from jouleflow._library import Error, quick_function
from jouleflow._recipe import EncodedModel
from jouleflow._tensors import as_array
from jouleflow.session import Session

__all__ = ["Prepared", "operators", "prepare", "run_model", "run_node", "supports_device"]

_NEWEST_OPSET = 29

_operator_name = quick_function("jf_operator_name", c_char_p, c_size_t)


def operators() -> list[str]:
    """The engine's operators, in order. Those of other domains have theirs in front."""
    return sorted(name.decode() for name in takewhile(bool, map(_operator_name, count())))


def _as_array(value: Any) -> Any:
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else as_array(value)


def _by_name(names: Sequence[str], inputs: Any) -> dict[str, Any]:
    if isinstance(inputs, Mapping):
        return {name: _as_array(value) for name, value in inputs.items()}
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise Error(f"{len(values)} inputs were given, but {len(names)} are needed")
    return {name: _as_array(value) for name, value in zip(names, values, strict=True)}


class Prepared:
    """A model that is ready to run, as ONNX's `BackendRep`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._names = [port.name for port in session.outputs]
        self._outputs: Any = namedtupledict("Outputs", self._names)

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """Takes a list of arrays in the model's order, a mapping by name, or a single array.

        The outputs can be indexed by place and by name.
        """
        results = self.session.run(_by_name([port.name for port in self.session.inputs], inputs))
        outputs: tuple[Any, ...] = self._outputs(*(results[name] for name in self._names))
        return outputs


def supports_device(device: str) -> bool:
    return device.split(":")[0] == "CPU"


def prepare(model: Any, device: str = "CPU", **options: Any) -> Prepared:
    """Takes an `onnx.ModelProto`. The options `threads`, `fusion` and `operators` are `Session`'s.

    Others are ignored, since ONNX's test runner passes its tolerances here.
    """
    if not supports_device(device):
        raise Error(f"the device {device} is not supported")
    known = {name: options[name] for name in ("threads", "fusion", "operators") if name in options}
    return Prepared(Session(EncodedModel(model.SerializeToString()), **known))


def run_model(model: Any, inputs: Any, device: str = "CPU", **options: Any) -> tuple[Any, ...]:
    return prepare(model, device, **options).run(inputs)


def _describe(name: str, array: Any) -> Any:
    dtype = np.dtype(object) if array.dtype.kind in "UST" else array.dtype.newbyteorder("=")
    element = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    return onnx.helper.make_tensor_value_info(name, element, array.shape)


def run_node(
    node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **options: Any
) -> tuple[Any, ...]:
    """Runs an `onnx.NodeProto`, at the option `opset_version` or else at the newest opset.

    The outputs' types and shapes are inferred, so `outputs_info` is not needed.
    """
    helper = onnx.helper
    feeds = _by_name([name for name in node.input if name], inputs)
    ports = [_describe(name, array) for name, array in feeds.items()]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opset = helper.make_opsetid("", options.get("opset_version", _NEWEST_OPSET))
    graph = helper.make_graph([node], node.op_type, ports, outputs)
    return run_model(helper.make_model(graph, opset_imports=[opset]), feeds, device, **options)
