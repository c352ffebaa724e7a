"""Running graphs on NumPy arrays."""

import atexit
import ctypes
import os
import warnings
import weakref
from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from numpy.typing import ArrayLike, NDArray

from jouleflow import _builder, _tasks
from jouleflow._alerts import Listeners
from jouleflow._custom import CustomOperators, Operator
from jouleflow._library import (
    Error,
    enum_name,
    enum_value,
    fallible,
    function,
    options_struct,
    positive_count,
)
from jouleflow._models import Model, load_model
from jouleflow._ports import Port, input_ports, output_ports
from jouleflow._recipe import ModelFile, Recipe
from jouleflow._runs import Feeds, Outputs, runs
from jouleflow._tensors import Tensor, as_array
from jouleflow.meter import BEFORE_STOPPING
from jouleflow.monitor import Monitor, MonitorOptions
from jouleflow.plan import ChoiceStruct, Plan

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
    choices=c_void_p,
    choice_count=c_size_t,
    plan=c_void_p,
    no_monitor=c_int,
    history_length=c_size_t,
    check_share=c_double,
    drift_factor=c_double,
    max_error=c_double,
    widens=c_int,
    max_rounds=c_int64,
)


_create = fallible("jf_session_create", c_void_p, c_void_p, _Handles)
_session_free = function("jf_session_free", None, c_void_p)
_start_replicas = fallible("jf_session_start_replicas", c_void_p, c_int)
_assign = fallible("jf_session_assign", c_void_p, c_char_p, c_void_p)
_threads = function("jf_session_threads", c_int, c_void_p)
_isa = function("jf_session_isa", c_char_p, c_void_p)
_precision = function("jf_session_precision", c_int, c_void_p)
_device = function("jf_session_device", c_int, c_void_p)
_monitor = function("jf_session_monitor", c_void_p, c_void_p)
_warning = function("jf_session_warning", c_char_p, c_void_p)


_MONITORED: "weakref.WeakValueDictionary[int, Session]" = weakref.WeakValueDictionary()


@atexit.register
def _flush_monitors() -> None:
    for reference in _MONITORED.valuerefs():
        if session := reference():
            session.monitor.flush()


BEFORE_STOPPING.append(_flush_monitors)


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
    _builder.free(graph)


def _positive(name: str, value: float | None) -> float:
    if value is not None and not value > 0:
        raise Error(f"{name} is {value}, but must be above 0")
    return value or 0


def _monitor_fields(monitor: bool | MonitorOptions) -> dict[str, Any]:
    if not isinstance(monitor, MonitorOptions):
        return {"no_monitor": not monitor}
    share = monitor.check_share
    return {
        "history_length": positive_count("history", monitor.history),
        "check_share": -1 if share == 0 else _positive("check_share", share),
        "drift_factor": _positive("drift_factor", monitor.drift_factor),
    }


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
    products and convolutions with constant weights, such as "int8"; or a mapping from the names of
    some of them to theirs. A `plan` from the tuner, or the path of one, gives those and the
    `device`. If an output's error passes `max_error`, or the plan's budget, the session warns, and
    with `widen` it moves the operators at fault to a wider precision.

    With `fusion=False` every operator runs apart, which is slower but gives each its own row in a
    report. `operators` gives Python functions for operator types, such as {"my.Scale": scale}. A
    graph reads only the files whose paths are its inputs, unless it `chooses_files`. A run fails if
    its loops take more than `max_rounds` together, 10 million by default. Threads may share a
    session; their runs take turns, without the GIL. A pickle holds the model, these options and
    the variables.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model,
        *,
        threads: int | None = None,
        precision: str | Mapping[str, str] | None = None,
        device: str = "cpu",
        plan: Plan | str | os.PathLike[str] | None = None,
        monitor: bool | MonitorOptions = True,
        max_error: float | None = None,
        widen: bool = False,
        fusion: bool = True,
        operators: Mapping[str, Operator] | None = None,
        chooses_files: bool = False,
        max_rounds: int | None = None,
    ) -> None:
        self._plan = plan if plan is None or isinstance(plan, Plan) else Plan.load(plan)
        by_node = precision if isinstance(precision, Mapping) else {}
        wanted = "fp32" if precision is None or isinstance(precision, Mapping) else precision
        if plan is not None and isinstance(precision, str):
            raise Error("a plan has its own precisions, so give only one of the two")
        choices = (ChoiceStruct * len(by_node))(
            *(
                ChoiceStruct(node.encode(errors="surrogateescape"), enum_value("precision", name))
                for node, name in by_node.items()
            )
        )
        options = _Options(
            threads=positive_count("threads", threads),
            no_fusion=not fusion,
            chooses_files=chooses_files,
            precision=enum_value("precision", wanted),
            consumes_graph=not isinstance(model, Model),
            device=enum_value("device", device),
            choices=ctypes.addressof(choices),
            choice_count=len(choices),
            plan=self._plan and self._plan._handle,
            max_error=_positive("max_error", max_error),
            widens=widen,
            max_rounds=positive_count("max_rounds", max_rounds, bits=64),
            **_monitor_fields(monitor),
        )
        (graph, functions), self._handle = load_model(model), c_void_p()
        # A daemon thread may still be in a run at exit, so nothing is freed then.
        weakref.finalize(self, _free, self._handle, graph).atexit = False
        functions = {**functions, **(operators or {})}
        self._recipe = Recipe(
            graph if isinstance(model, Model) else ModelFile(model),
            {
                "threads": threads,
                "precision": dict(by_node) if isinstance(precision, Mapping) else precision,
                "device": device,
                "plan": self._plan,
                "monitor": monitor,
                "max_error": max_error,
                "widen": widen,
                "fusion": fusion,
                "operators": functions,
                "chooses_files": chooses_files,
                "max_rounds": max_rounds,
            },
        )
        self._custom = CustomOperators(functions)
        options.operators = ctypes.addressof(self._custom.table)
        options.operator_count = len(self._custom.table)
        _create(graph, ctypes.byref(options), self._handle)
        self._inputs, self._outputs = input_ports(graph), output_ports(graph)
        self._output_names = tuple(port.name for port in self._outputs)
        watcher = _monitor(self._handle)
        self._listeners = Listeners(watcher) if watcher else None
        self._waiting = self._listeners.waiting if self._listeners else ()
        if watcher:
            _MONITORED[watcher] = self
        if warning := _warning(self._handle):
            warnings.warn(warning.decode(errors="replace"), RuntimeWarning, 2)
        if self._plan is None and self.precision != wanted:
            place = f"the {self.isa} kernels of this CPU have" if device == "cpu" else "the GPU has"
            lack = f"{place} no {wanted}, so the session runs in {self.precision}"
            warnings.warn(lack, RuntimeWarning, 2)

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
        return enum_name("precision", _precision(self._handle))

    @property
    def device(self) -> str:
        return enum_name("device", _device(self._handle))

    @property
    def plan(self) -> Plan | None:
        return self._plan

    @property
    def monitor(self) -> Monitor:
        """The recent latency, throughput, energy and error of each operator, by its name."""
        if self._listeners is None:
            raise Error("this session was made with monitor=False")
        return Monitor(self, _monitor(self._handle), self._listeners)

    @property
    def isa(self) -> str:
        """The kernels in use: "portable", "avx2", "avx512", "amx" or "neon"."""
        return str(_isa(self._handle).decode())

    def run(self, feeds: Feeds | None = None) -> Outputs:
        """Run on an array for each input, and return new arrays in the model's output order.

        Each input must have the dtype that the model declares; none is converted silently.
        """
        if _tasks.are_used:
            _tasks.resume()
        try:
            outputs = runs.run(
                self._handle.value, self._output_names, {} if feeds is None else feeds
            )
        except Error as error:
            _with_cause(error, self._custom.take_exceptions())
            raise
        if self._waiting and self._listeners:
            self._listeners.tell()
        return outputs

    def start_workers(self, workers: int | None = None) -> None:
        """Start the replicas of `map` now, rather than at its first call."""
        _start_replicas(self._handle, positive_count("workers", workers))

    def map(self, feeds: Iterable[Feeds], workers: int | None = None) -> list[Outputs]:
        """Run on each of the feeds, several at once, and return their outputs in the same order.

        Each worker is one thread, and all share the weights. By default there are `threads`.
        If any run fails, the others still finish, and the `MapError` has their results.
        """
        if isinstance(feeds, Mapping):
            raise TypeError("map() takes a list of mappings, one for each run")
        if _tasks.are_used:
            _tasks.resume()
        results = runs.map(
            self._handle.value, self._output_names, tuple(feeds), positive_count("workers", workers)
        )
        if self._listeners:
            self._listeners.tell()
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
        self._recipe.variables[name] = as_array(value).copy()

    def __reduce__(self) -> tuple[Any, ...]:
        recipe = self._recipe
        return _remade, (recipe.model(), recipe.options, dict(recipe.variables))


def _remade(model: Model, options: dict[str, Any], variables: dict[str, NDArray[Any]]) -> Session:
    session = Session(model, **options)
    for name, value in variables.items():
        session.assign(name, value)
    return session
