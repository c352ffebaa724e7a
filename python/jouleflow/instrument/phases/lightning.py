"""Lightning, under both of its names, from the hooks that it calls on its callbacks."""

from _thread import _local
from types import ModuleType
from typing import Any

from . import track
from .taps import Adapter, listen, mark, marking
from .track import CHECKPOINT, COMPILE, DATA, EVALUATION, FORWARD, OPTIMIZER

_NAME = "lightning"
_batch = _local()


def _on_hook(trainer: Any, hook_name: str, *arguments: Any, **keywords: object) -> None:
    if not track.is_led_by(_NAME):
        return
    if hook_name == "on_train_batch_start":
        track.switch(FORWARD)
        track.count_samples(track.samples_in(arguments[0]))
        _batch.first_step = trainer.global_step
    elif hook_name == "on_before_optimizer_step":
        track.continue_as(OPTIMIZER)
    elif hook_name == "on_train_batch_end":
        track.switch(track.NO_PHASE)
        track.count_steps(trainer.global_step - _batch.first_step)


def _begin_epoch(loop: Any) -> None:
    """An epoch that is resumed in its middle has no hook for its start."""
    if track.is_led_by(_NAME):
        track.switch(track.NO_PHASE)
        track.begin_epoch(loop.trainer.current_epoch + 1)


def _adapt_fit_loop(module: ModuleType) -> None:
    listen(module, "_FitLoop.run", lambda loop: track.enter_loop(_NAME), track.leave_loop)
    listen(module, "_FitLoop.on_advance_start", _begin_epoch)
    mark(module, DATA, "_FitLoop.setup_data")


def _adapt_strategy(module: ModuleType) -> None:
    mark(module, DATA, "Strategy.batch_to_device")
    mark(module, COMPILE, "Strategy.setup_optimizers")
    mark(module, CHECKPOINT, "Strategy.save_checkpoint", "Strategy.load_checkpoint")


_BY_MODULE: dict[str, Adapter] = {
    "trainer.call": lambda module: listen(module, "_call_callback_hooks", _on_hook),
    "trainer.connectors.data_connector": marking(DATA, "_DataConnector.prepare_data"),
    "loops.fit_loop": _adapt_fit_loop,
    "loops.evaluation_loop": marking(EVALUATION, "_EvaluationLoop.run"),
    "loops.prediction_loop": marking(EVALUATION, "_PredictionLoop.run"),
    "loops.fetchers": marking(
        DATA, "_PrefetchDataFetcher.__iter__", "_PrefetchDataFetcher.__next__"
    ),
    "strategies.strategy": _adapt_strategy,
    "callbacks.model_checkpoint": marking(CHECKPOINT, "ModelCheckpoint._save_checkpoint"),
}
ADAPTERS = {
    f"{package}.{module}": adapter
    for package in ("lightning.pytorch", "pytorch_lightning")
    for module, adapter in _BY_MODULE.items()
}
