"""Where a thread is in its training.

A phase that is one call is entered and left, and may lie within another. Beneath those runs a
single stretch, which lasts from one event to the next. It may get its name only at its end.
"""

import math
import os
import sys
from _thread import _local
from collections.abc import Mapping
from typing import Any

from ..native import hook

DATA, COMPILE, FORWARD, BACKWARD = "data", "compile", "forward", "backward"
OPTIMIZER, STEP, EVALUATION, CHECKPOINT = "optimizer", "step", "evaluation", "checkpoint"
UNNAMED = ""
_LOOP = "(loop)"  # As JF_FRAMEWORK_LOOP.

# Any other phase within one is a part of it, as a model that a data set runs is of data.
_MAY_HOLD = {
    FORWARD: (DATA, COMPILE, BACKWARD, CHECKPOINT),
    BACKWARD: (COMPILE,),
    EVALUATION: (DATA, COMPILE, CHECKPOINT),
}
_DEEPEST_BATCH = 4

Entry = tuple[int, str]


class _Place(_local):
    inside = ""  # The innermost phase that was entered.
    stretch = 0
    stretch_name: str | None = None  # None while there is no stretch.
    framework = ""  # Whose loop is running, if any.
    epoch = epoch_number = 0


here = _Place()
# A worker starts within the phase that made it.
os.register_at_fork(after_in_child=lambda: vars(here).clear())


def enter(phase: str) -> Entry | None:
    outer = here.inside
    if outer and phase not in _MAY_HOLD.get(outer, ()):
        return None
    if phase == EVALUATION and here.framework:
        switch(None)
    here.inside = phase
    return hook.begin_inferred(phase), outer


def leave(entry: Entry | None, result: object = None) -> None:
    if entry:
        span, here.inside = entry
        hook.end_inferred(span)


def switch(name: str | None) -> None:
    """End the stretch, and unless the name is None, begin another."""
    if here.stretch:
        hook.end_inferred(here.stretch)
    here.stretch = 0 if name is None else hook.begin_inferred(name)
    here.stretch_name = name


def settle(phase: str) -> bool:
    """Name the stretch, if there is one with no name."""
    if here.stretch_name != UNNAMED:
        return False
    hook.name_phase(here.stretch, phase)
    here.stretch_name = phase
    return True


def continue_as(phase: str) -> None:
    """A stretch with no name was the start of this phase."""
    if not settle(phase) and here.stretch_name != phase:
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
    if here.framework or here.inside:
        return None
    switch(None)
    here.framework, here.epoch_number = framework, 0
    return hook.begin_inferred(_LOOP)


def leave_loop(span: int, result: object) -> None:
    switch(None)
    hook.end_inferred(span)
    set_epoch(0, 0)
    here.framework = ""


def is_led_by(framework: str) -> bool:
    return here.framework == framework and not here.inside


def count_steps(steps: int) -> None:
    """The ranks of a distributed job take each step together, so one counts it."""
    distributed: Any = sys.modules.get("torch.distributed")
    is_distributed = hasattr(distributed, "is_initialized") and distributed.is_initialized()
    if not is_distributed or distributed.get_rank() == 0:
        hook.count_inferred("steps", steps)


def count_samples(samples: int) -> None:
    hook.count_inferred("samples", samples)


def samples_in(batch: Any, axes: int = 1, depth: int = 0) -> int:
    """The length of a batch's first array over its leading axes, or 0. It never waits for a GPU."""
    kind = type(batch)
    if hasattr(kind, "shape"):
        try:
            return math.prod(int(batch.shape[axis]) for axis in range(axes))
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
