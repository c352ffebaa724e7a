"""What it takes to make a session again in another process, which may lack the model's file."""

import os
from collections.abc import Mapping
from ctypes import c_void_p
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from jouleflow import _builder
from jouleflow._custom import Operator
from jouleflow._library import Error
from jouleflow._models import graph_of


@dataclass(frozen=True)
class EncodedModel:
    """A model as the content of an ONNX file."""

    content: bytes

    def _for_session(self) -> tuple[c_void_p, Mapping[str, Operator]]:
        _builder.decode(self.content, len(self.content), graph := c_void_p())
        return graph, {}


def _version_of(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


class ModelFile:
    """A session keeps only packed weights of a file's, so its pickle reads the file again."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.path.realpath(path)
        self._version = _version_of(self._path)

    def encode(self) -> bytes:
        if self._version is None or _version_of(self._path) != self._version:
            raise Error(
                f"the session cannot be pickled: {self._path} has changed or gone since it was made"
            )
        with graph_of(self._path) as graph:
            return _builder.encoded(graph)


@dataclass
class Recipe:
    source: ModelFile | c_void_p  # Or the session's own jf_graph, if that is still whole.
    options: dict[str, Any]
    variables: dict[str, NDArray[Any]] = field(default_factory=dict)

    def model(self) -> EncodedModel:
        source = self.source
        return EncodedModel(
            source.encode() if isinstance(source, ModelFile) else _builder.encoded(source)
        )
