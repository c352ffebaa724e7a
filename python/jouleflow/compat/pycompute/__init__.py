"""bzCompute's interface on Jouleflow's engine: `import jouleflow.compat.pycompute as pyCompute`."""

from jouleflow.compat.pycompute.algorithms import DFS, Postorder
from jouleflow.compat.pycompute.error import Exception as Exception
from jouleflow.compat.pycompute.graph import Graph, Operation, Variable, constant, placeholder
from jouleflow.compat.pycompute.KernelOperations import (
    add,
    argmax,
    argmin,
    argsort,
    average,
    custom_op,
    difference,
    dot,
    log,
    matmul,
    mean,
    median,
    mse,
    relu,
    sigmoid,
    tensor_sum,
)
from jouleflow.compat.pycompute.runtime.domain_decomposition import MasterSession
from jouleflow.compat.pycompute.runtime.session import SequentialSession
from jouleflow.compat.pycompute.runtime.session_2x import Session2x, StringSession2x
from jouleflow.compat.pycompute.runtime.string_session import StringSession
from jouleflow.compat.pycompute.text_processing import StringOperations as text_ops
from jouleflow.compat.pycompute.text_processing import graph as text

__all__ = [
    "DFS",
    "Graph",
    "MasterSession",
    "Operation",
    "Postorder",
    "SequentialSession",
    "Session2x",
    "StringSession",
    "StringSession2x",
    "Variable",
    "add",
    "argmax",
    "argmin",
    "argsort",
    "average",
    "constant",
    "custom_op",
    "default_graph",
    "difference",
    "dot",
    "get_default_graph",
    "get_default_string_graph",
    "log",
    "matmul",
    "mean",
    "median",
    "mse",
    "placeholder",
    "relu",
    "sigmoid",
    "string_default_graph",
    "tensor_sum",
    "text",
    "text_ops",
]

name = "pyCompute"
default_graph, string_default_graph = Graph._current, text.Graph._current


def get_default_graph() -> Graph:
    return default_graph


def get_default_string_graph() -> text.Graph:
    return string_default_graph
