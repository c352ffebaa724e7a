"""Running ONNX models on NumPy arrays."""

import ctypes
import os
import weakref
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jouleflow._library import Error, fallible, function


class _Options(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("threads", c_int), ("no_fusion", c_int))


class _Feed(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


_Handles = POINTER(c_void_p)

_type_name = function("jf_type_name", c_char_p, c_int)
_tensor_wrap = fallible("jf_tensor_wrap", c_int, c_int, POINTER(c_int64), c_void_p, _Handles)
_tensor_free = function("jf_tensor_free", None, c_void_p)
_tensor_type = function("jf_tensor_type", c_int, c_void_p)
_tensor_rank = function("jf_tensor_rank", c_int, c_void_p)
_tensor_dims = function("jf_tensor_dims", POINTER(c_int64), c_void_p)
_tensor_data = function("jf_tensor_data", c_void_p, c_void_p)
_graph_load = fallible("jf_graph_load_onnx", c_char_p, _Handles)
_graph_free = function("jf_graph_free", None, c_void_p)
_graph_input = function("jf_graph_input", c_void_p, c_void_p, c_size_t)
_graph_output = function("jf_graph_output", c_void_p, c_void_p, c_size_t)
_port_name = function("jf_port_name", c_char_p, c_void_p)
_port_type = function("jf_port_type", c_int, c_void_p)
_port_rank = function("jf_port_rank", c_int, c_void_p)
_port_dim = function("jf_port_dim", c_int64, c_void_p, c_int)
_port_dim_name = function("jf_port_dim_name", c_char_p, c_void_p, c_int)
_session_create = fallible("jf_session_create", c_void_p, POINTER(_Options), _Handles)
_session_free = function("jf_session_free", None, c_void_p)
_session_run = fallible("jf_session_run", c_void_p, POINTER(_Feed), c_size_t, _Handles)
_session_threads = function("jf_session_threads", c_int, c_void_p)
_session_isa = function("jf_session_isa", c_char_p, c_void_p)

_FREE = -1
_TYPE_NAMES = {code: name.decode() for code in range(32) if (name := _type_name(code))}
_DTYPES = {code: np.dtype(name) for code, name in _TYPE_NAMES.items() if name != "bfloat16"}
_TYPE_CODES = {dtype: code for code, dtype in _DTYPES.items()}


@dataclass(frozen=True)
class Port:
    """What a model declares about an input or an output.

    A free dimension is its name, or None if it has none. An undeclared dtype or shape is None.
    """

    name: str
    dtype: str | None
    shape: tuple[int | str | None, ...] | None


def _read_dim(port: int, axis: int) -> int | str | None:
    size, name = _port_dim(port, axis), _port_dim_name(port, axis)
    if size != _FREE:
        return int(size)
    return name.decode(errors="replace") if name else None


def _read_ports(port_at: Any, graph: c_void_p) -> tuple[Port, ...]:
    ports: list[Port] = []
    while port := port_at(graph, len(ports)):
        rank = _port_rank(port)
        shape = None if rank == _FREE else tuple(_read_dim(port, axis) for axis in range(rank))
        name = _port_name(port).decode(errors="surrogateescape")
        ports.append(Port(name, _TYPE_NAMES.get(_port_type(port)), shape))
    return tuple(ports)


class _Tensor:
    """Owns a jf_tensor. An array made from it keeps it alive."""

    def __init__(self, handle: int | None, borrowed: NDArray[Any] | None = None) -> None:
        self.handle = handle
        self._borrowed = borrowed
        weakref.finalize(self, _tensor_free, handle).atexit = False

    @classmethod
    def wrap(cls, name: str, value: ArrayLike) -> "_Tensor":
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise Error(f'input "{name}": {error}') from None
        dtype = array.dtype.newbyteorder("=")
        if dtype not in _TYPE_CODES:
            raise Error(f'input "{name}" is {array.dtype}, which is not supported')
        array = np.require(array, dtype, ("C_CONTIGUOUS", "ALIGNED"))
        handle = c_void_p()
        dims = (c_int64 * array.ndim)(*array.shape)
        try:
            _tensor_wrap(_TYPE_CODES[dtype], array.ndim, dims, array.ctypes.data, handle)
        except Error as error:
            raise Error(f'input "{name}": {error}') from None
        return cls(handle.value, array)

    def to_array(self, name: str) -> NDArray[Any]:
        code = _tensor_type(self.handle)
        if code not in _DTYPES:
            raise Error(f'output "{name}" is {_TYPE_NAMES[code]}, which NumPy does not have')
        self.__array_interface__ = {
            "version": 3,
            "typestr": _DTYPES[code].str,
            "shape": tuple(_tensor_dims(self.handle)[: _tensor_rank(self.handle)]),
            "data": (_tensor_data(self.handle), False),
        }
        return np.asarray(self)


def _free(session: c_void_p, graph: c_void_p) -> None:
    _session_free(session)
    _graph_free(graph)


class Session:
    """An ONNX model, ready to run.

        session = jf.Session("model.onnx", threads=2)
        logits = session.run({"image": batch})["logits"]

    `threads` defaults to what the process's affinity and CPU quota allow. With `fusion=False`
    every operator runs apart, which is slower but gives each its own row in a report. Threads
    may share a session; their runs take turns, without the GIL.
    """

    def __init__(
        self, model: str | os.PathLike[str], *, threads: int | None = None, fusion: bool = True
    ) -> None:
        if not isinstance(model, str | os.PathLike):
            raise TypeError(f"Session takes the path of an ONNX file, not {type(model).__name__}")
        path = os.fsencode(model)
        if b"\0" in path:
            raise Error("the model's path has a null character in it")
        if threads is not None and not 0 < threads < 2**31:
            raise Error(f"threads is {threads}, but must be a positive count")
        graph, self._handle = c_void_p(), c_void_p()
        # A daemon thread may still be in a run at exit, so nothing is freed then.
        weakref.finalize(self, _free, self._handle, graph).atexit = False
        _graph_load(path, graph)
        options = _Options(ctypes.sizeof(_Options), threads or 0, not fusion)
        _session_create(graph, options, self._handle)
        self._inputs = _read_ports(_graph_input, graph)
        self._outputs = _read_ports(_graph_output, graph)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._outputs

    @property
    def threads(self) -> int:
        return int(_session_threads(self._handle))

    @property
    def isa(self) -> str:
        """The kernels in use, such as "portable", "avx2" or "avx512"."""
        return str(_session_isa(self._handle).decode())

    def run(self, feeds: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Run on an array for each input, and return new arrays in the model's output order.

        Each input must have the dtype that the model declares; none is converted silently.
        """
        if not isinstance(feeds, Mapping) or not all(isinstance(name, str) for name in feeds):
            raise TypeError("run() takes a mapping from input names to arrays")
        inputs = {name: _Tensor.wrap(name, value) for name, value in feeds.items()}
        pairs = [
            _Feed(name.encode(errors="surrogateescape"), tensor.handle)
            for name, tensor in inputs.items()
        ]
        handles = (c_void_p * len(self._outputs))()
        _session_run(self._handle, (_Feed * len(pairs))(*pairs), len(pairs), handles)
        outputs = [_Tensor(handle) for handle in handles]
        return {
            port.name: tensor.to_array(port.name)
            for port, tensor in zip(self._outputs, outputs, strict=True)
        }

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Session cannot be copied or pickled; open the model again instead")
