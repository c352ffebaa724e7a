"""Finding the cheapest way to run a graph within an error budget."""

import ctypes
import math
import os
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from jouleflow import _builder
from jouleflow._custom import CustomOperators, Operator
from jouleflow._library import (
    Error,
    enum_name,
    enum_value,
    fallible,
    function,
    options_struct,
    positive_count,
    text_from,
)
from jouleflow._models import Model, load_model
from jouleflow._ports import output_ports
from jouleflow._progress import with_progress
from jouleflow._runs import Feeds, Outputs
from jouleflow._tensors import Tensor
from jouleflow.plan import Plan, plan_json

__all__ = ["Result", "Tuning", "tune"]

ErrorFunction = Callable[[Outputs, Outputs], float]

_ErrorFunction = ctypes.CFUNCTYPE(
    c_double, c_void_p, POINTER(c_void_p), POINTER(c_void_p), c_size_t
)
_Options = options_struct(
    goal=c_int,
    metric=c_int,
    max_error=c_double,
    time_limit_s=c_double,
    counts_net=c_bool,
    devices=c_uint,
    threads=c_int,
    batch=c_int,
    model_name=c_char_p,
    error_function=_ErrorFunction,
    error_context=c_void_p,
    progress=c_void_p,
    progress_context=c_void_p,
    operators=c_void_p,
    operator_count=c_size_t,
)
_FIGURES = ("joules", "seconds", "cpu_seconds", "latency_s", "error")


class _Feed(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


class _Result(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        *((name, c_int) for name in ("device", "threads", "batch")),
        *((name, c_double) for name in _FIGURES),
        *((name, c_bool) for name in ("within_budget", "chosen")),
    )


_tune = fallible("jf_tune", c_void_p, c_void_p, c_size_t, c_void_p, POINTER(c_void_p))
_plan = function("jf_tuning_plan", c_void_p, c_void_p)
_result = function("jf_tuning_result", POINTER(_Result), c_void_p, c_size_t)
_warning = function("jf_tuning_warning", c_char_p, c_void_p, c_size_t)
_is_estimated = function("jf_tuning_is_estimated", c_bool, c_void_p)
_format = fallible("jf_tuning_format", c_void_p, c_void_p, POINTER(c_char_p))
_free = function("jf_tuning_free", None, c_void_p)


@dataclass(frozen=True)
class Result:
    """One of the settings that were compared in the end. A figure that was not found is None."""

    name: str
    """ "before", "mixed", or a precision."""
    device: str
    threads: int
    batch: int
    joules: float | None
    """This and the next two are for each sample."""
    seconds: float | None
    cpu_seconds: float | None
    latency_s: float | None
    """For each run."""
    error: float | None
    within_budget: bool
    chosen: bool


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. `str` gives the table that the command prints."""

    plan: Plan
    results: tuple[Result, ...]
    """The first is what a session does with no plan."""
    estimated: bool
    """Whether any part of the joules is an estimate."""
    warnings: tuple[str, ...]
    _table: str = field(repr=False)

    def __str__(self) -> str:
        return self._table


def _result_from(raw: _Result) -> Result:
    figures = {name: None if math.isnan(x := getattr(raw, name)) else x for name in _FIGURES}
    return Result(
        raw.name.decode(),
        enum_name("device", raw.device),
        raw.threads,
        raw.batch,
        within_budget=raw.within_budget,
        chosen=raw.chosen,
        **figures,
    )


def _tuning_from(handle: c_void_p) -> Tuning:
    results = takewhile(bool, (_result(handle, index) for index in count()))
    warnings = takewhile(bool, (_warning(handle, index) for index in count()))
    return Tuning(
        Plan.from_json(plan_json(_plan(handle))),
        tuple(_result_from(result.contents) for result in results),
        _is_estimated(handle),
        tuple(warning.decode(errors="replace") for warning in warnings),
        text_from(_format, handle, None),
    )


def _in_c(metric: ErrorFunction, names: list[str], raised: list[BaseException]) -> Any:
    def outputs(handles: Any) -> Outputs:
        lent = (Tensor(handles[index], is_lent=True) for index in range(len(names)))
        return {name: tensor.to_array().copy() for name, tensor in zip(names, lent, strict=True)}

    def call(_context: object, got: Any, want: Any, _count: int) -> float:
        try:
            return float(metric(outputs(got), outputs(want)))
        except BaseException as exception:
            raised.append(exception)
            return math.nan

    return _ErrorFunction(call)


def tune(
    model: str | os.PathLike[str] | Model,
    samples: Feeds,
    *,
    goal: str = "energy",
    max_error: float = 0.01,
    metric: str | ErrorFunction = "relative",
    time_limit_s: float = 60,
    net: bool = False,
    device: str | None = None,
    threads: int | None = None,
    batch: int | None = None,
    operators: Mapping[str, Operator] | None = None,
) -> Tuning:
    """Find the plan that best meets a goal: "energy", "latency" or "throughput".

        tuning = jf.tune("model.onnx", {"image": images}, max_error=1e-2)
        session = jf.Session("model.onnx", plan=tuning.plan)

    The first axis of each array lists the samples. `metric` is "relative", "cosine", "top1", or a
    function of one sample's outputs and of those in fp32 that gives an error. With `net`, energy is
    the part above idle power. What is not given of `device`, `threads` and `batch` is searched for.
    """
    if max_error < 0 or time_limit_s == 0:
        raise Error("max_error must be 0 or more, and time_limit_s must be 1 or more")
    options = _Options(
        goal=enum_value("goal", goal),
        metric=enum_value("metric", "callback" if callable(metric) else metric),
        max_error=max_error or -1,
        time_limit_s=time_limit_s,
        counts_net=net,
        devices=0 if device is None else 1 << enum_value("device", device),
        threads=positive_count("threads", threads),
        batch=positive_count("batch", batch),
        model_name=os.fsencode(Path(model).name) if isinstance(model, str | os.PathLike) else b"",
    )
    tensors = {name: Tensor.wrap(array, f'input "{name}"') for name, array in samples.items()}
    feeds = (_Feed * len(tensors))(
        *(_Feed(name.encode(errors="surrogateescape"), x.handle) for name, x in tensors.items())
    )
    raised: list[BaseException] = []
    (graph, functions), handle = load_model(model), c_void_p()

    def search(progress: Any) -> None:
        options.progress = ctypes.cast(progress, c_void_p)
        _tune(graph, feeds, len(feeds), ctypes.byref(options), handle)

    try:
        custom = CustomOperators({**functions, **(operators or {})})
        options.operators, options.operator_count = (
            ctypes.addressof(custom.table),
            len(custom.table),
        )
        if callable(metric):
            names = [port.name for port in output_ports(graph)]
            options.error_function = _in_c(metric, names, raised)
        with_progress(search)
        return _tuning_from(handle)
    except Error:
        if raised:
            raise raised[0] from None
        raise
    finally:
        _free(handle)
        _builder.free(graph)
