"""What a jf_graph declares about its inputs and outputs."""

from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

from jouleflow._library import function
from jouleflow._tensors import TYPE_NAMES

_graph_input = function("jf_graph_input", c_void_p, c_void_p, c_size_t)
_graph_output = function("jf_graph_output", c_void_p, c_void_p, c_size_t)
_port_name = function("jf_port_name", c_char_p, c_void_p)
_port_type = function("jf_port_type", c_int, c_void_p)
_port_rank = function("jf_port_rank", c_int, c_void_p)
_port_dim = function("jf_port_dim", c_int64, c_void_p, c_int)
_port_dim_name = function("jf_port_dim_name", c_char_p, c_void_p, c_int)

_FREE = -1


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


def read_port(port: int) -> Port:
    rank = _port_rank(port)
    shape = None if rank == _FREE else tuple(_read_dim(port, axis) for axis in range(rank))
    name = _port_name(port).decode(errors="surrogateescape")
    return Port(name, TYPE_NAMES.get(_port_type(port)), shape)


def _read_ports(port_at: Any, graph: c_void_p) -> tuple[Port, ...]:
    ports: list[Port] = []
    while port := port_at(graph, len(ports)):
        ports.append(read_port(port))
    return tuple(ports)


def input_ports(graph: c_void_p) -> tuple[Port, ...]:
    return _read_ports(_graph_input, graph)


def output_ports(graph: c_void_p) -> tuple[Port, ...]:
    return _read_ports(_graph_output, graph)
