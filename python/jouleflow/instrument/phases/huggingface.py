"""The Trainer of Transformers, from the events that it sends to its callbacks."""

from types import ModuleType
from typing import Any

from . import track
from .taps import Adapter, entering, listen, mark, marking
from .track import CHECKPOINT, COMPILE, DATA, EVALUATION, FORWARD, OPTIMIZER, here

_NAME = "transformers"


def _on_event(
    handler: object, event: str, args: object, state: Any, *rest: object, **_: Any
) -> None:
    if not track.is_led_by(_NAME):
        return
    if event in ("on_step_begin", "on_substep_end"):
        track.switch(FORWARD)
    elif event == "on_pre_optimizer_step":
        track.continue_as(OPTIMIZER)
    elif event == "on_step_end":
        track.settle(OPTIMIZER)
        track.switch(track.NO_PHASE)
        track.count_steps(1)
    elif event == "on_epoch_begin":
        # The epoch goes on through the evaluation and the checkpoint that follow its end.
        track.begin_epoch(max(int(state.epoch or 0), here.epoch_number) + 1)
    elif event in ("on_train_begin", "on_epoch_end"):
        track.switch(track.NO_PHASE)


def _enter_loop(*arguments: object, **keywords: object) -> int | None:
    loop = track.enter_loop(_NAME)
    if loop is not None:
        track.switch(COMPILE)  # It clears memory, wraps the model, and makes the optimizer.
    return loop


def _leave_batches(entry: track.Entry, result: Any) -> None:
    track.leave(entry)
    if result and track.is_led_by(_NAME):
        track.count_samples(sum(map(track.samples_in, result[0])))


def _adapt_trainer(module: ModuleType) -> None:
    listen(module, "Trainer._inner_training_loop", _enter_loop, track.leave_loop)
    listen(module, "Trainer.get_batch_samples", entering(DATA), _leave_batches)
    mark(module, DATA, "Trainer._get_dataloader")
    mark(module, EVALUATION, "Trainer._evaluate", "Trainer.evaluation_loop")
    mark(module, CHECKPOINT, "Trainer._save_checkpoint", "Trainer._save")
    mark(module, CHECKPOINT, "Trainer._load_from_checkpoint", "Trainer._load_best_model")
    mark(module, CHECKPOINT, "Trainer._load_optimizer_and_scheduler")


ADAPTERS: dict[str, Adapter] = {
    "transformers.trainer": _adapt_trainer,
    "transformers.trainer_callback": lambda module: listen(
        module, "CallbackHandler.call_event", _on_event
    ),
    "accelerate.accelerator": marking(
        CHECKPOINT, "save_accelerator_state", "load_accelerator_state"
    ),
}
