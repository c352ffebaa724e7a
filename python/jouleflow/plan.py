"""Plans: the settings that the tuner found for one model on one machine."""

import ctypes
import functools
import os
import types
import weakref
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from jouleflow._files import c_path
from jouleflow._library import enum_name, fallible, function, text_from
from jouleflow._models import Model, graph_of

if TYPE_CHECKING:
    from jouleflow._against import RuntimeRow

__all__ = ["Choice", "Plan", "fingerprint"]


class ChoiceStruct(ctypes.Structure):
    _fields_ = (("node", c_char_p), ("precision", c_int), ("kernel", c_int))


class _Plan(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("model_name", "model_fingerprint", "cpu", "gpu")),
        *((name, c_int) for name in ("cpu_count", "goal", "metric")),
        *((name, c_double) for name in ("max_error", "error", "service_error")),
        ("device", c_int),
        ("isa", c_char_p),
        *((name, c_int) for name in ("threads", "batch", "precision")),
        ("choices", POINTER(ChoiceStruct)),
        ("choice_count", c_size_t),
    )


_load = fallible("jf_tuned_plan_load", c_char_p, POINTER(c_void_p))
_save = fallible("jf_tuned_plan_save", c_void_p, c_char_p)
_decode = fallible("jf_tuned_plan_decode", c_char_p, c_size_t, POINTER(c_void_p))
_encode = fallible("jf_tuned_plan_encode", c_void_p, POINTER(c_char_p))
_export = fallible("jf_tuned_plan_export", c_void_p, c_void_p, c_char_p, POINTER(c_char_p))
_fingerprint = fallible("jf_graph_fingerprint", c_void_p, c_char_p)
_free = function("jf_tuned_plan_free", None, c_void_p)


def plan_json(handle: int | c_void_p) -> str:
    """The content of the file of a jf_tuned_plan."""
    return text_from(_encode, handle)


def fingerprint(model: str | os.PathLike[str] | Model) -> str:
    """The `model_fingerprint` that a plan for this Graph or ONNX file must have."""
    text = ctypes.create_string_buffer(17)
    with graph_of(model) as graph:
        _fingerprint(graph, text)
    return text.value.decode()


class Choice(NamedTuple):
    """How one MatMul, Gemm or Conv is to run."""

    precision: str
    kernel: str = "auto"


@dataclass(frozen=True, init=False, eq=False)
class Plan:
    """What `jf.tune` or `Plan.load` gives. docs/tuning/plans.md describes the fields."""

    model_name: str
    model_fingerprint: str
    cpu: str
    cpu_count: int
    gpu: str
    goal: str
    metric: str
    max_error: float
    error: float
    service_error: float
    device: str
    isa: str
    threads: int
    batch: int
    precision: str

    def __init__(self) -> None:
        raise TypeError("a Plan comes from jf.tune or Plan.load")

    @classmethod
    def _adopt(cls, handle: c_void_p) -> "Plan":
        """The plan takes over a jf_tuned_plan."""
        plan, own = cls.__new__(cls), ctypes.cast(handle, c_void_p).value
        weakref.finalize(plan, _free, own).atexit = False
        vars(plan)["_struct"] = _Plan.from_address(own or 0)
        for field in fields(cls):
            value = getattr(plan._fields, field.name)
            if field.type is str:
                value = value.decode() if isinstance(value, bytes) else enum_name(field.name, value)
            vars(plan)[field.name] = value
        return plan

    @property
    def _fields(self) -> _Plan:
        struct: _Plan = vars(self)["_struct"]
        return struct

    @property
    def _handle(self) -> c_void_p:
        """The jf_tuned_plan, which lasts as long as this object."""
        return c_void_p(ctypes.addressof(self._fields))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Plan":
        _load(c_path(path), handle := c_void_p())
        return cls._adopt(handle)

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        encoded = text.encode(errors="surrogatepass")
        _decode(encoded, len(encoded), handle := c_void_p())
        return cls._adopt(handle)

    @functools.cached_property
    def choices(self) -> Mapping[str, Choice]:
        """By the node's name. The operators that are not listed run in `precision`."""
        return types.MappingProxyType(
            {
                choice.node.decode(errors="surrogateescape"): Choice(
                    enum_name("precision", choice.precision),
                    enum_name("kernel_choice", choice.kernel),
                )
                for choice in self._fields.choices[: self._fields.choice_count]
            }
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """An earlier file is replaced whole or not at all."""
        _save(self._handle, c_path(path))

    def export(self, model: str | os.PathLike[str] | Model, path: str | os.PathLike[str]) -> str:
        """Write the model as standard ONNX, with this plan's quantisation spelt out.

        Returns a note on the operators that had to stay float32, which is empty if none did.
        """
        with graph_of(model) as graph:
            return text_from(_export, self._handle, graph, c_path(path))

    def against(
        self,
        runtime: str,
        model: str | os.PathLike[str],
        inputs: Mapping[str, ArrayLike],
        *,
        exported: str | os.PathLike[str] | None = None,
        batch: int | None = None,
        time_limit_s: float = 10,
    ) -> list["RuntimeRow"]:
        """Measure a runtime at its defaults, on the model and on its export, beside this plan.

        The first axis of each input lists the samples. `batch` defaults to the plan's. Each
        runtime runs at least twice, even if that takes longer than the limit.
        """
        from jouleflow._against import against  # It needs sessions, which need plans.

        return against(runtime, model, inputs, self, exported, batch, time_limit_s)

    def to_json(self) -> str:
        return plan_json(self._handle)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan.from_json, (self.to_json(),)
