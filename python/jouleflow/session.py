"""Running graphs on NumPy arrays."""

import ctypes
import os
import warnings
import weakref
from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from numpy.typing import ArrayLike

from jouleflow._custom import CustomOperators, Operator
from jouleflow._library import Error, fallible, function, options_struct
from jouleflow._models import Model, free_graph, load_model
from jouleflow._ports import Port, input_ports, output_ports
from jouleflow._runs import Feeds, Outputs, runs
from jouleflow._tensors import Tensor

__all__ = ["MapError", "Port", "Session"]

_Handles = POINTER(c_void_p)
_Options = options_struct(
    threads=c_int,
    no_fusion=c_int,
    operators=c_void_p,
    operator_count=c_size_t,
    chooses_files=c_int,
    precision=c_int,
    consumes_graph=c_int,
    device=c_int,
)


_create = fallible("jf_session_create", c_void_p, c_void_p, _Handles)
_session_free = function("jf_session_free", None, c_void_p)
_start_replicas = fallible("jf_session_start_replicas", c_void_p, c_int)
_assign = fallible("jf_session_assign", c_void_p, c_char_p, c_void_p)
_threads = function("jf_session_threads", c_int, c_void_p)
_isa = function("jf_session_isa", c_char_p, c_void_p)
_precision = function("jf_session_precision", c_int, c_void_p)
_precision_name = function("jf_precision_name", c_char_p, c_int)
_parse_precision = fallible("jf_precision_parse", c_char_p, POINTER(c_int))
_parse_device = fallible("jf_device_parse", c_char_p, POINTER(c_int))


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
    free_graph(graph)


def _count(name: str, value: int | None) -> int:
    if value is not None and not 0 < value < 2**31:
        raise Error(f"{name} is {value}, but must be a positive count")
    return value or 0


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
        device: str = "cpu",
        fusion: bool = True,
        operators: Mapping[str, Operator] | None = None,
        chooses_files: bool = False,
    ) -> None:
        thread_count, wanted = _count("threads", threads), c_int()
        _parse_precision(str(precision).encode(errors="replace"), wanted)
        place = c_int()
        _parse_device(str(device).encode(errors="replace"), place)
        (graph, functions), self._handle = load_model(model), c_void_p()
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
            device=place,
        )
        _create(graph, ctypes.byref(options), self._handle)
        self._inputs, self._outputs = input_ports(graph), output_ports(graph)
        self._output_names = tuple(port.name for port in self._outputs)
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
        try:
            return runs.run(self._handle.value, self._output_names, {} if feeds is None else feeds)
        except Error as error:
            _with_cause(error, self._custom.take_exceptions())
            raise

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
        results = runs.map(
            self._handle.value, self._output_names, tuple(feeds), _count("workers", workers)
        )
        outputs = [result for result in results if not isinstance(result, Error)]
        if len(outputs) == len(results):
            return outputs
        raised = self._custom.take_exceptions()
        causes = [_with_cause(result, raised) for result in results if isinstance(result, Error)]
        raise MapError(results) from causes[0]

    def assign(self, name: str, value: ArrayLike) -> None:
        """Give a variable a copy of a new value, for this session's later runs."""
        tensor = Tensor.wrap(value, f'variable "{name}"')
        _assign(self._handle, name.encode(errors="surrogateescape"), tensor.handle)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Session cannot be copied or pickled; open the model again instead")
