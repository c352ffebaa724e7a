"""Running graphs on NumPy arrays."""

import ctypes
import os
import warnings
import weakref
from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike, NDArray

from jouleflow._batch import Batch
from jouleflow._custom import CustomOperators, Operator
from jouleflow._library import Error, fallible, function, options_struct
from jouleflow._ports import Port, input_ports, output_ports
from jouleflow._tensors import Tensor

__all__ = ["MapError", "Port", "Session"]

Feeds = Mapping[str, ArrayLike]
Outputs = dict[str, NDArray[Any]]

_Handles = POINTER(c_void_p)
_Options = options_struct(
    threads=c_int,
    no_fusion=c_int,
    operators=c_void_p,
    operator_count=c_size_t,
    chooses_files=c_int,
    precision=c_int,
    consumes_graph=c_int,
)


class _Feed(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


class _MapItem(ctypes.Structure):
    _fields_ = (
        ("feeds", POINTER(_Feed)),
        ("feed_count", c_size_t),
        ("outputs", _Handles),
        ("status", c_int),
        ("message", c_void_p),
        ("worker", c_int),
    )


_graph_load = fallible("jf_graph_load_onnx", c_char_p, _Handles)
_graph_free = function("jf_graph_free", None, c_void_p)
_create = fallible("jf_session_create", c_void_p, c_void_p, _Handles)
_session_free = function("jf_session_free", None, c_void_p)
_run = fallible("jf_session_run", c_void_p, POINTER(_Feed), c_size_t, _Handles)
_map = fallible("jf_session_map", c_void_p, POINTER(_MapItem), c_size_t, c_int)
_start_replicas = fallible("jf_session_start_replicas", c_void_p, c_int)
_assign = fallible("jf_session_assign", c_void_p, c_char_p, c_void_p)
_threads = function("jf_session_threads", c_int, c_void_p)
_isa = function("jf_session_isa", c_char_p, c_void_p)
_precision = function("jf_session_precision", c_int, c_void_p)
_precision_name = function("jf_precision_name", c_char_p, c_int)
_parse_precision = fallible("jf_precision_parse", c_char_p, POINTER(c_int))
_free_text = function("jf_text_free", None, c_void_p)


@runtime_checkable
class Model(Protocol):
    """What a session can be made from, besides the path of an ONNX file."""

    def _for_session(self) -> tuple[c_void_p, Mapping[str, Operator]]:
        """A jf_graph for the session to own, and the Python functions of its operators."""


class MapError(Error):
    """Some inputs of `Session.map` failed. `results` has the outputs, or the error, of each."""

    def __init__(self, results: list[Outputs | Error]) -> None:
        failed = [index for index, result in enumerate(results) if isinstance(result, Error)]
        first = f"input {failed[0]}: {results[failed[0]]}"
        super().__init__(f"{len(failed)} of {len(results)} inputs failed; {first}")
        self.results = results

    def __reduce__(self) -> tuple[Any, ...]:
        return MapError, (self.results,)


def _free(session: c_void_p, graph: c_void_p) -> None:
    _session_free(session)
    _graph_free(graph)


def _count(name: str, value: int | None) -> int:
    if value is not None and not 0 < value < 2**31:
        raise Error(f"{name} is {value}, but must be a positive count")
    return value or 0


def _load(model: str | os.PathLike[str] | Model) -> tuple[c_void_p, Mapping[str, Operator]]:
    if isinstance(model, Model):
        return model._for_session()
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"Session takes a Graph or the path of an ONNX file, not {type(model).__name__}"
        )
    path, graph = os.fsencode(model), c_void_p()
    if b"\0" in path:
        raise Error("the model's path has a null character in it")
    _graph_load(path, graph)
    return graph, {}


class _Run:
    """The C arguments of one run, and all that they point to."""

    def __init__(self, feeds: Feeds, output_count: int) -> None:
        if not isinstance(feeds, Mapping) or not all(isinstance(name, str) for name in feeds):
            raise TypeError("a run takes a mapping from input names to arrays")
        self._inputs = [Tensor.wrap(value, f'input "{name}"') for name, value in feeds.items()]
        names = (name.encode(errors="surrogateescape") for name in feeds)
        handles = (tensor.handle for tensor in self._inputs)
        self.feeds = (_Feed * len(feeds))(*map(_Feed, names, handles))
        self.outputs = (c_void_p * output_count)()

    def as_item(self) -> _MapItem:
        return _MapItem(self.feeds, len(self.feeds), self.outputs)


def _take_outputs(handles: Any, ports: tuple[Port, ...]) -> Outputs:
    tensors = [Tensor(handle) for handle in handles[: len(ports)]]
    return {port.name: tensor.to_array() for port, tensor in zip(ports, tensors, strict=True)}


def _with_cause(error: Error, raised: Mapping[str, BaseException]) -> Error:
    for text, exception in raised.items():
        if not isinstance(exception, Exception):
            raise exception
        if str(error).endswith(text):
            error.__cause__ = exception
    return error


class Session:
    """A graph or an ONNX model, ready to run.

        session = jf.Session("model.onnx", threads=2)
        logits = session.run({"image": batch})["logits"]

    `threads` defaults to what the process's affinity and CPU quota allow. `precision` is that of
    products and convolutions with constant weights: "fp32", "bf16" or "int8". With `fusion=False`
    every operator runs apart, which is slower but gives each its own row in a report. `operators`
    gives Python functions for operator types, such as {"my.Scale": scale}. A graph reads only
    the files whose paths are its inputs, unless it `chooses_files`. Threads may share a session;
    their runs take turns, without the GIL.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model,
        *,
        threads: int | None = None,
        precision: str = "fp32",
        fusion: bool = True,
        operators: Mapping[str, Operator] | None = None,
        chooses_files: bool = False,
    ) -> None:
        thread_count, wanted = _count("threads", threads), c_int()
        _parse_precision(str(precision).encode(errors="replace"), wanted)
        (graph, functions), self._handle = _load(model), c_void_p()
        # A daemon thread may still be in a run at exit, so nothing is freed then.
        weakref.finalize(self, _free, self._handle, graph).atexit = False
        self._custom = CustomOperators({**functions, **(operators or {})})
        options = _Options(
            threads=thread_count,
            no_fusion=not fusion,
            operators=ctypes.addressof(self._custom.table),
            operator_count=len(self._custom.table),
            chooses_files=chooses_files,
            precision=wanted,
            consumes_graph=not isinstance(model, Model),
        )
        _create(graph, ctypes.byref(options), self._handle)
        self._inputs, self._outputs = input_ports(graph), output_ports(graph)
        if self.precision != precision:
            lack = f"the {self.isa} kernels of this CPU have no {precision}"
            warnings.warn(f"{lack}, so the session runs in {self.precision}", RuntimeWarning, 2)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._outputs

    @property
    def threads(self) -> int:
        return int(_threads(self._handle))

    @property
    def precision(self) -> str:
        """The one in use. Where the CPU lacks the one asked for, it is the next wider."""
        return str(_precision_name(_precision(self._handle)).decode())

    @property
    def isa(self) -> str:
        """The kernels in use: "portable", "avx2", "avx512" or "neon"."""
        return str(_isa(self._handle).decode())

    def run(self, feeds: Feeds | None = None) -> Outputs:
        """Run on an array for each input, and return new arrays in the model's output order.

        Each input must have the dtype that the model declares; none is converted silently.
        """
        run = _Run({} if feeds is None else feeds, len(self._outputs))
        try:
            _run(self._handle, run.feeds, len(run.feeds), run.outputs)
        except Error as error:
            _with_cause(error, self._custom.take_exceptions())
            raise
        return _take_outputs(run.outputs, self._outputs)

    def start_workers(self, workers: int | None = None) -> None:
        """Start the replicas of `map` now, rather than at its first call."""
        _start_replicas(self._handle, _count("workers", workers))

    def map(self, feeds: Iterable[Feeds], workers: int | None = None) -> list[Outputs]:
        """Run on each of the feeds, several at once, and return their outputs in the same order.

        Each worker is one thread, and all share the weights. By default there are `threads`.
        If any run fails, the others still finish, and the `MapError` has their results.
        """
        if isinstance(feeds, Mapping):
            raise TypeError("map() takes a list of mappings, one for each run")
        feeds = list(feeds)
        errors: list[Error | None] = [None] * len(feeds)
        if batch := Batch.of(feeds, len(self._outputs)):
            batch.fill(items := (_MapItem * len(feeds))())
        else:
            runs = [self._prepare(one) for one in feeds]
            errors = [run if isinstance(run, Error) else None for run in runs]
            ready = [run.as_item() for run in runs if isinstance(run, _Run)]
            items = (_MapItem * len(ready))(*ready)
        try:
            _map(self._handle, items, len(items), _count("workers", workers))
            if batch:
                return batch.take_outputs([port.name for port in self._outputs])
        except Error:
            if not any(item.message for item in items):
                raise
        finished = map(self._finish, items)
        results = [error or next(finished) for error in errors]
        outputs = [result for result in results if not isinstance(result, Error)]
        if len(outputs) == len(results):
            return outputs
        raised = self._custom.take_exceptions()
        causes = [_with_cause(result, raised) for result in results if isinstance(result, Error)]
        raise MapError(results) from causes[0]

    def _prepare(self, feeds: Feeds) -> _Run | Error:
        try:
            return _Run(feeds, len(self._outputs))
        except Error as error:
            return error

    def _finish(self, item: _MapItem) -> Outputs | Error:
        if item.status == 0:
            return _take_outputs(item.outputs, self._outputs)
        message = ctypes.string_at(item.message) if item.message else b"out of memory"
        _free_text(item.message)
        return Error(message.decode(errors="replace"))

    def assign(self, name: str, value: ArrayLike) -> None:
        """Give a variable a copy of a new value, for this session's later runs."""
        tensor = Tensor.wrap(value, f'variable "{name}"')
        _assign(self._handle, name.encode(errors="surrogateescape"), tensor.handle)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Session cannot be copied or pickled; open the model again instead")
