"""A model, as the path of an ONNX file or as a Graph."""

import os
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_void_p
from typing import Protocol, runtime_checkable

from jouleflow._custom import Operator
from jouleflow._library import Error, fallible, function

_load_graph = fallible("jf_graph_load_onnx", c_char_p, POINTER(c_void_p))
free_graph = function("jf_graph_free", None, c_void_p)


@runtime_checkable
class Model(Protocol):
    """What a session can be made from, besides the path of an ONNX file."""

    def _for_session(self) -> tuple[c_void_p, Mapping[str, Operator]]:
        """A jf_graph for the session to own, and the Python functions of its operators."""


def c_path(path: str | os.PathLike[str]) -> bytes:
    if b"\0" in (encoded := os.fsencode(path)):
        raise Error("the path has a null character in it")
    return encoded


def load_model(model: str | os.PathLike[str] | Model) -> tuple[c_void_p, Mapping[str, Operator]]:
    """A jf_graph for `free_graph`, and the Python functions of its operators."""
    if isinstance(model, Model):
        return model._for_session()
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"a model is a Graph or the path of an ONNX file, not {type(model).__name__}"
        )
    _load_graph(c_path(model), graph := c_void_p())
    return graph, {}
