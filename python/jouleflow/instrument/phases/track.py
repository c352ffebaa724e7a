"""What the adapters share. python/hook/place.h says how a thread's phases follow each other."""

import os
import sys
from _thread import _local
from collections.abc import Mapping
from typing import Any

from ..native import hook

NO_PHASE, UNNAMED, DATA, COMPILE, FORWARD, BACKWARD = range(6)
OPTIMIZER, STEP, EVALUATION, CHECKPOINT, _FRAMEWORK_LOOP = range(6, 11)

_DEEPEST_BATCH = 4

Entry = int

enter, leave = hook.enter_phase, hook.leave_phase
switch, settle = hook.switch_stretch, hook.settle_stretch


class _Place(_local):
    framework = ""  # Whose loop is running, if any.
    epoch = epoch_number = 0


here = _Place()
os.register_at_fork(after_in_child=lambda: vars(here).clear())


def continue_as(phase: int) -> None:
    """A stretch with no name was the start of this phase."""
    if not settle(phase):
        switch(phase)


def set_epoch(span: int, number: int) -> None:
    """Make an unnamed span the epoch, in place of the last."""
    hook.end_inferred(here.epoch)
    hook.name_epoch(span, number)
    here.epoch, here.epoch_number = span, number


def begin_epoch(number: int) -> None:
    set_epoch(hook.begin_inferred(UNNAMED), number)


def enter_loop(framework: str) -> int | None:
    """From here on, a framework says what the phases are. A loop within a phase is part of that."""
    if not is_led_by(""):
        return None
    hook.set_led(True)
    here.framework, here.epoch_number = framework, 0
    return hook.begin_inferred(_FRAMEWORK_LOOP)


def leave_loop(span: int, result: object) -> None:
    hook.set_led(False)
    hook.end_inferred(span)
    set_epoch(0, 0)
    here.framework = ""


def is_led_by(framework: str) -> bool:
    return here.framework == framework and not hook.is_in_phase()


def is_first_rank() -> bool:
    """The ranks of a distributed job take each step together, so one counts it."""
    distributed: Any = sys.modules.get("torch.distributed")
    is_distributed = hasattr(distributed, "is_initialized") and distributed.is_initialized()
    return not is_distributed or distributed.get_rank() == 0


def count_steps(steps: int) -> None:
    if is_first_rank():
        hook.count_inferred("steps", steps)


def count_samples(samples: int) -> None:
    hook.count_inferred("samples", samples)


def samples_in(batch: Any, axes: int = 1, depth: int = 0) -> int:
    """The length of a batch's first array over one or two axes, or 0. It never waits for a GPU."""
    kind = type(batch)
    if kind is not list and hasattr(kind, "shape"):
        try:
            shape = batch.shape
            return int(shape[0]) if axes == 1 else int(shape[0]) * int(shape[1])
        except (IndexError, TypeError, ValueError, RuntimeError):  # A scalar, or of unknown shape.
            return 0
    if issubclass(kind, (list, tuple)):
        if depth and batch and type(batch[0]) is str:
            return len(batch)
        parts = batch
    elif issubclass(kind, Mapping):
        parts = batch.values()
    else:
        return 0
    for part in parts if depth < _DEEPEST_BATCH else ():
        if samples := samples_in(part, axes, depth + 1):
            return samples
    return 0
