"""PyTorch itself: its loaders here, and its steps in python/hook/torch_steps.c.

In a framework's loop this adds only what the framework has no event for.
"""

import os
import sys
from _thread import _local
from _weakref import ref
from types import ModuleType
from typing import Any

from ..native import hook
from . import track
from .taps import Adapter, Tap, listen, marking
from .track import CHECKPOINT, COMPILE, DATA, EVALUATION, NO_PHASE, UNNAMED, here

# Loaders that are in use together, as for training and validation.
_MOST_PASSES = 8


class _Pass:
    """One pass over a loader. It is an epoch once one of its batches reaches a backward pass."""

    def __init__(self) -> None:
        self.span = hook.begin_inferred(UNNAMED)
        self.iterator: ref[Any] | None = None  # None until its first batch.
        self.batches = 0
        self.samples = 0  # Delivered, and not yet trained on.
        self.trains = self.evaluates = False

    def is_spent(self) -> bool:
        is_gone = self.iterator is None or self.iterator() is None
        # One batch that is taken alone may still be trained on.
        return is_gone and (not self.samples if self.trains else self.batches != 1)


class _Loop(_local):
    """What is known of a loop that the user wrote."""

    def __init__(self) -> None:
        self.passes: list[_Pass] = []  # The last one gave the latest batch.
        self.compilation: track.Entry | None = None


_loop = _Loop()
os.register_at_fork(after_in_child=lambda: _Loop.__init__(_loop))


def _forget(one: _Pass) -> None:
    _loop.passes.remove(one)
    if not one.trains:
        hook.end_inferred(one.span)


def _begin_pass() -> _Pass:
    if len(_loop.passes) == _MOST_PASSES:
        _forget(_loop.passes[0])
    _loop.passes.append(_Pass())
    return _loop.passes[-1]


def _enter_loader(loader: object) -> track.Entry | None:
    if track.is_led_by(""):
        track.switch(NO_PHASE)
        _begin_pass()
    return track.enter(DATA)


def _pass_of(iterator: Any) -> _Pass:
    passes, is_new = _loop.passes, not iterator._num_yielded
    found = next((one for one in passes if one.iterator and one.iterator() is iterator), None)
    if found and is_new:
        _forget(found)
    if not found or is_new:
        found = next((one for one in passes if not one.iterator), None) or _begin_pass()
        found.iterator = ref(iterator)
    passes.remove(found)
    passes.append(found)
    return found


def _enter_batch(iterator: Any) -> tuple[track.Entry | None, _Pass | None]:
    if here.framework or hook.is_in_phase():
        return track.enter(DATA), None
    current = _loop.passes[-1] if _loop.passes else None
    is_new = not iterator._num_yielded
    if is_new or not (current and current.iterator and current.iterator() is iterator):
        current = _pass_of(iterator)
    if hook.note_batch() and current.batches and not current.trains:
        current.evaluates = True
        track.settle(EVALUATION)  # With its loss and its metrics.
    track.switch(NO_PHASE)
    return track.enter(DATA), current


def _leave_batch(entered: tuple[track.Entry | None, _Pass | None], batch: object) -> None:
    entry, current = entered
    track.leave(entry)
    if current and batch is not None:
        current.batches += 1
        current.samples += track.samples_in(batch)
        track.switch(UNNAMED)  # The forward pass, if it calls no module.
    # A loader that reads ahead, as Accelerate's does, runs out before its only batch is used.
    elif current and not current.trains and (current.evaluates or current.batches != 1):
        _forget(current)


def _claim_samples() -> int:
    """At a backward pass: how many samples a loader has given for it, or -1 with no loader."""
    passes = _loop.passes
    while passes and passes[-1].is_spent():
        _forget(passes[-1])
    if not passes:
        return -1
    current = passes[-1]
    if not current.trains:
        current.trains = True
        for older in passes[:-1]:
            _forget(older)
        track.set_epoch(current.span, here.epoch_number + 1)
    samples, current.samples = current.samples, 0
    return samples


def _do_nothing(*arguments: object) -> None:
    pass


def _begin_compiling(*arguments: object) -> None:
    _loop.compilation = track.enter(COMPILE)


def _end_compiling(*arguments: object) -> None:
    entry, _loop.compilation = _loop.compilation, None
    track.leave(entry)


def _adapt_steps(torch: Any) -> None:
    optimizers, autograd = sys.modules["torch.optim.optimizer"], torch.autograd
    hook.watch_steps(
        torch.nn.Module.__call__,
        torch.Tensor,
        torch.is_grad_enabled,
        torch._C._current_graph_task_id,
        track.samples_in,
        _claim_samples,
        track.is_first_rank,
    )
    for module in (autograd, autograd.graph):
        listen(module, "_engine_run_backward", hook.enter_backward, hook.leave_backward)
    optimizers.register_optimizer_step_pre_hook(Tap(_do_nothing, hook.before_step))
    optimizers.register_optimizer_step_post_hook(Tap(_do_nothing, hook.after_step))


def _adapt_loaders(module: ModuleType) -> None:
    listen(module, "DataLoader._get_iterator", _enter_loader, track.leave)
    listen(module, "_BaseDataLoaderIter.__next__", _enter_batch, _leave_batch)


def _adapt_dynamo(module: ModuleType) -> None:
    """Callbacks that were registered would not outlast `torch.compiler.reset`."""
    listen(module, "CompilationCallbackHandler.run_start_callbacks", _begin_compiling)
    listen(module, "CompilationCallbackHandler.run_end_callbacks", _end_compiling)


ADAPTERS: dict[str, Adapter] = {
    "torch": _adapt_steps,
    "torch.utils.data.dataloader": _adapt_loaders,
    # What a worker process does for each batch.
    "torch.utils.data._utils.fetch": marking(
        DATA, "_MapDatasetFetcher.fetch", "_IterableDatasetFetcher.fetch"
    ),
    "torch._dynamo.callback": _adapt_dynamo,
    "torch.serialization": marking(CHECKPOINT, "_save"),
    "safetensors.torch": marking(CHECKPOINT, "save_file"),
}
