"""A model, as the path of an ONNX file or as a Graph."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from ctypes import c_void_p
from typing import Protocol, runtime_checkable

from jouleflow import _builder
from jouleflow._custom import Operator
from jouleflow._files import c_path


@runtime_checkable
class Model(Protocol):
    """What a session can be made from, besides the path of an ONNX file."""

    def _for_session(self) -> tuple[c_void_p, Mapping[str, Operator]]:
        """A jf_graph for the session to own, and the Python functions of its operators."""


def load_model(model: str | os.PathLike[str] | Model) -> tuple[c_void_p, Mapping[str, Operator]]:
    """A jf_graph for `_builder.free`, and the Python functions of its operators."""
    if isinstance(model, Model):
        return model._for_session()
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"a model is a Graph or the path of an ONNX file, not {type(model).__name__}"
        )
    _builder.load(c_path(model), graph := c_void_p())
    return graph, {}


@contextlib.contextmanager
def graph_of(model: str | os.PathLike[str] | Model) -> Iterator[c_void_p]:
    graph, _ = load_model(model)
    try:
        yield graph
    finally:
        _builder.free(graph)
