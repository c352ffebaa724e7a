"""PyTorch itself. In a framework's loop it adds only what the framework has no event for."""

import os
import sys
from _thread import _local
from _weakref import ref
from types import ModuleType
from typing import Any

from ..native import hook
from . import track
from .taps import Adapter, Tap, listen, marking
from .track import (
    BACKWARD,
    CHECKPOINT,
    COMPILE,
    DATA,
    EVALUATION,
    FORWARD,
    OPTIMIZER,
    UNNAMED,
    here,
)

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
        # The models called in this stretch, by id, and whether each was learning.
        self.models: dict[int, bool] = {}
        self.is_evaluating = False  # Some model has run twice without gradients.
        self.input_samples = 0
        self.uncounted_samples = 0  # Gradients are training only if an optimizer uses them.
        self.has_gradients = self.has_stepped = self.follows_backward = False
        self.optimizer_span = 0
        self.compilation: track.Entry | None = None


_loop = _Loop()
os.register_at_fork(after_in_child=lambda: _Loop.__init__(_loop))


def _restart(name: str | None) -> None:
    track.switch(name)
    _loop.models.clear()
    _loop.is_evaluating = _loop.follows_backward = False
    _loop.input_samples = 0


def _is_plain() -> bool:
    return not (here.framework or here.inside)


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
    if _is_plain():
        _restart(None)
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


def _enter_batch(iterator: object) -> tuple[track.Entry | None, _Pass | None]:
    if not _is_plain():
        return track.enter(DATA), None
    current = _pass_of(iterator)
    if current.evaluates and not current.trains and not any(_loop.models.values()):
        track.settle(EVALUATION)  # With its loss and its metrics.
    _restart(None)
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


def _is_in_autograd() -> bool:
    """On a GPU, the backward pass runs on threads of its own, and may recompute a forward pass."""
    return bool(sys.modules["torch"]._C._current_graph_task_id() >= 0)


def _enter_model(module: object, *inputs: object) -> track.Entry | None:
    state = vars(module)
    # A loss or a transform has no parts, and says nothing of what the loop is doing.
    if here.inside or not (state.get("_modules") or state.get("_parameters")) or _is_in_autograd():
        return None
    if here.framework:
        if here.stretch_name in (UNNAMED, OPTIMIZER):
            track.switch(FORWARD)
        return None
    has_gradients = sys.modules["torch"].is_grad_enabled()
    learns = bool(has_gradients and state.get("training"))
    models = _loop.models
    earlier = models.get(id(module))
    # Before any training, an earlier call may have been a trial, long ago.
    is_apart = earlier is not None and (earlier != learns or not _loop.has_stepped)
    if (
        not models
        or (has_gradients and (is_apart or _loop.is_evaluating))
        or (earlier and not learns)
    ):
        _restart(UNNAMED)
    elif earlier is not None and not has_gradients:
        _loop.is_evaluating = True
    models[id(module)] = learns
    if has_gradients and not _loop.input_samples:
        _loop.input_samples = track.samples_in(inputs)
    if not learns and _loop.passes:
        _loop.passes[-1].evaluates = True
    return track.enter(FORWARD if learns else EVALUATION)


def _note_training() -> None:
    _loop.has_gradients = True
    while _loop.passes and _loop.passes[-1].is_spent():
        _forget(_loop.passes[-1])
    if not _loop.passes:
        _loop.uncounted_samples += _loop.input_samples
    else:
        current = _loop.passes[-1]
        if not current.trains:
            current.trains = True
            for older in _loop.passes[:-1]:
                _forget(older)
            track.set_epoch(current.span, here.epoch_number + 1)
        _loop.uncounted_samples += current.samples
        current.samples = 0
    if _loop.has_stepped:
        track.count_samples(_loop.uncounted_samples)
        _loop.uncounted_samples = 0


def _enter_backward(*arguments: object, **keywords: object) -> track.Entry | None:
    if _is_in_autograd():
        return None
    if not here.inside:
        if not here.framework:
            _note_training()
        track.settle(FORWARD)  # With its loss.
        _restart(None)
    return track.enter(BACKWARD)


def _leave_backward(entry: track.Entry, result: object) -> None:
    track.leave(entry)
    if not here.inside:
        track.switch(UNNAMED)
        _loop.follows_backward = True


def _before_step(*arguments: object) -> None:
    """The span has no name until the step has ended, since no hook tells of an exception."""
    if not _is_plain():
        return
    hook.end_inferred(_loop.optimizer_span)
    if _loop.follows_backward and here.stretch:  # With the clipping of gradients.
        _loop.optimizer_span, here.stretch = here.stretch, 0
    else:
        _loop.optimizer_span = hook.begin_inferred(UNNAMED)
    _restart(None)


def _after_step(*arguments: object) -> None:
    if not _is_plain():
        return
    _restart(None)
    hook.name_phase(_loop.optimizer_span, OPTIMIZER)
    hook.end_inferred(_loop.optimizer_span)
    if _loop.has_gradients:
        track.count_steps(1)
        track.count_samples(_loop.uncounted_samples)
    _loop.optimizer_span = _loop.uncounted_samples = 0
    _loop.has_gradients, _loop.has_stepped = False, True


def _do_nothing(*arguments: object) -> None:
    pass


def _begin_compiling(*arguments: object) -> None:
    _loop.compilation = track.enter(COMPILE)


def _end_compiling(*arguments: object) -> None:
    entry, _loop.compilation = _loop.compilation, None
    track.leave(entry)


def _adapt_modules(module: Any) -> None:
    hook.watch_outermost_modules(module.Module.__call__, _enter_model, track.leave)


def _adapt_optimizers(module: Any) -> None:
    module.register_optimizer_step_pre_hook(Tap(_do_nothing, _before_step))
    module.register_optimizer_step_post_hook(Tap(_do_nothing, _after_step))


def _adapt_autograd(module: ModuleType) -> None:
    listen(module, "_engine_run_backward", _enter_backward, _leave_backward)


def _adapt_loaders(module: ModuleType) -> None:
    listen(module, "DataLoader._get_iterator", _enter_loader, track.leave)
    listen(module, "_BaseDataLoaderIter.__next__", _enter_batch, _leave_batch)


def _adapt_dynamo(module: ModuleType) -> None:
    """Callbacks that were registered would not outlast `torch.compiler.reset`."""
    listen(module, "CompilationCallbackHandler.run_start_callbacks", _begin_compiling)
    listen(module, "CompilationCallbackHandler.run_end_callbacks", _end_compiling)


ADAPTERS: dict[str, Adapter] = {
    "torch.nn.modules.module": _adapt_modules,
    "torch.optim.optimizer": _adapt_optimizers,
    "torch.autograd.graph": _adapt_autograd,
    "torch.autograd": _adapt_autograd,
    "torch.utils.data.dataloader": _adapt_loaders,
    # What a worker process does for each batch.
    "torch.utils.data._utils.fetch": marking(
        DATA, "_MapDatasetFetcher.fetch", "_IterableDatasetFetcher.fetch"
    ),
    "torch._dynamo.callback": _adapt_dynamo,
    "torch.serialization": marking(CHECKPOINT, "_save"),
    "safetensors.torch": marking(CHECKPOINT, "save_file"),
}
