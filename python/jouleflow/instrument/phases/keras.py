"""Keras, from the events that it sends to its callbacks; and the compilers of its back ends."""

import functools
import itertools
from _thread import _local
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from . import track
from .taps import Adapter, Tap, entering, listen, mark, marking
from .track import CHECKPOINT, COMPILE, DATA, EVALUATION, FORWARD, OPTIMIZER, STEP, here

_ON_TORCH, _ON_JAX, _ON_TENSORFLOW = "keras on torch", "keras on jax", "keras on tensorflow"
_TF_GENERATORS = ("generator_py_func", "generator_next_fn")
_JAX_COMPILER_EVENTS = "/jax/core/compile/"


class _State(_local):
    def __init__(self) -> None:
        self.first_step = 0
        self.last_step: int | None = None  # Of the epoch, where that is known.
        self.compilations: list[track.Entry | None] = []


_state = _State()


def _is_fitting() -> bool:
    return here.framework.startswith("keras") and track.is_led_by(here.framework)


def _on_epoch_begin(callbacks: Any, epoch: int, *logs: object, **named: object) -> None:
    if _is_fitting():
        track.switch(track.NO_PHASE)
        track.begin_epoch(int(epoch) + 1)
        steps = (getattr(callbacks, "params", None) or {}).get("steps")
        _state.last_step = int(steps) - 1 if steps else None


def _before_callbacks(*arguments: object, **keywords: object) -> bool | None:
    if not _is_fitting():
        return None
    track.switch(track.NO_PHASE)
    return True


def _turn_to_data(*arguments: object) -> None:
    """Between its steps, TensorFlow drops iterators, and can wait seconds for their threads."""
    if here.framework == _ON_TENSORFLOW and _is_fitting():
        track.switch(DATA)


def _on_batch_begin(callbacks: object, batch: int, *logs: object, **named: object) -> int | None:
    return int(batch) if _before_callbacks() else None


def _begin_step(first_step: int, result: None) -> None:
    _state.first_step = first_step
    track.switch(FORWARD if here.framework == _ON_TORCH else STEP)


def _on_batch_end(callbacks: object, batch: int, *logs: object, **named: object) -> None:
    if not _is_fitting():
        return
    last_step = int(batch) if _state.last_step is None else min(int(batch), _state.last_step)
    track.count_steps(last_step - _state.first_step + 1)
    track.settle(OPTIMIZER)
    # JAX's step goes on after its call has returned.
    if here.framework != _ON_JAX:
        track.switch(track.NO_PHASE)


def _adapt_callbacks(module: ModuleType) -> None:
    listen(module, "CallbackList.on_epoch_begin", _on_epoch_begin)
    listen(module, "CallbackList.on_epoch_end", _before_callbacks, _turn_to_data)
    listen(module, "CallbackList.on_train_end", _before_callbacks, _turn_to_data)
    listen(module, "CallbackList.on_train_batch_begin", _on_batch_begin, _begin_step)
    listen(module, "CallbackList.on_train_batch_end", _on_batch_end)


def _leave_batch(entry: track.Entry, batch: object) -> None:
    track.leave(entry)
    if _is_fitting():
        track.count_samples(track.samples_in(batch))


def _leave_batches(entry: track.Entry, result: Any) -> None:
    track.leave(entry)
    if result and _is_fitting():
        track.count_samples(sum(map(track.samples_in, result[-1])))


def _adapt_epoch_iterator(module: ModuleType) -> None:
    mark(module, DATA, "EpochIterator.__init__", "EpochIterator.reset")
    listen(module, "EpochIterator.__next__", entering(DATA), _leave_batches)


def _adapt_trainer(framework: str, module: ModuleType) -> None:
    for kind in ("Trainer", "TensorFlowTrainer", "JAXTrainer", "TorchTrainer", "Model"):
        listen(
            module, f"{kind}.fit", lambda *_, **__: track.enter_loop(framework), track.leave_loop
        )
        mark(module, EVALUATION, f"{kind}.evaluate", f"{kind}.predict")


def _adapt_tensorflow_trainer(module: ModuleType) -> None:
    _adapt_trainer(_ON_TENSORFLOW, module)
    mark(module, DATA, "TFEpochIterator.__init__")
    listen(module, "TFEpochIterator.__next__", _turn_to_data)


def _adapt_jax_trainer(module: Any) -> None:
    """The step takes its batch from an iterator that it is given."""
    _adapt_trainer(_ON_JAX, module)
    get_iterator: Callable[[object], Iterator[Any]] = module.JAXEpochIterator._get_iterator
    take_batch = Tap(next, entering(DATA), _leave_batch)
    take_batches = Tap(next, entering(DATA), _leave_stacked_batches)

    @functools.wraps(get_iterator)
    def get_tapped_iterator(self: Any) -> Iterator[Any]:
        take = take_batch if self.steps_per_execution == 1 else take_batches
        return map(take, itertools.repeat(iter(get_iterator(self))))

    module.JAXEpochIterator._get_iterator = get_tapped_iterator


def _leave_stacked_batches(entry: track.Entry, batches: Any) -> None:
    """Several steps' batches come in a list, or else along a new first axis."""
    track.leave(entry)
    if batches is None or not _is_fitting():
        return
    if type(batches).__name__ == "PartialBatchList":
        track.count_samples(sum(map(track.samples_in, batches)))
    else:
        track.count_samples(track.samples_in(batches, axes=2))


def _enter_value(optional: object, *arguments: object, **keywords: object) -> bool | None:
    return _is_fitting() or None


def _leave_value(entered: bool, value: object) -> None:
    # With several steps in one execution, the value is their metrics, which have no length.
    track.count_samples(track.samples_in(value))


def _enter_python_function(registry: Any, token: str, *arguments: object) -> track.Entry | None:
    """A generator that feeds a data set runs on TensorFlow's threads."""
    is_generator = getattr(registry.get(token), "__name__", "") in _TF_GENERATORS
    return track.enter(DATA) if is_generator else None


def _begin_jax_event(event: str, *arguments: object, **keywords: object) -> None:
    if event.startswith(_JAX_COMPILER_EVENTS):
        _state.compilations.append(track.enter(COMPILE))


def _end_jax_event(event: str, *arguments: object, **keywords: object) -> None:
    if event.startswith(_JAX_COMPILER_EVENTS) and _state.compilations:
        track.leave(_state.compilations.pop())


def _adapt_jax(module: ModuleType) -> None:
    listen(module, "record_scalar", _begin_jax_event)
    listen(module, "record_event_duration_secs", _end_jax_event)


ADAPTERS: dict[str, Adapter] = {
    "keras.src.callbacks.callback_list": _adapt_callbacks,
    "keras.src.trainers.epoch_iterator": _adapt_epoch_iterator,
    "keras.src.trainers.trainer": marking(
        COMPILE, "BaseTrainer._symbolic_build", "Trainer._symbolic_build"
    ),
    "keras.src.trainers.data_adapters.py_dataset_adapter": marking(DATA, "get_index"),
    "keras.src.backend.torch.trainer": functools.partial(_adapt_trainer, _ON_TORCH),
    "keras.src.backend.tensorflow.trainer": _adapt_tensorflow_trainer,
    "keras.src.backend.jax.trainer": _adapt_jax_trainer,
    "keras.src.saving.saving_lib": marking(CHECKPOINT, "save_model", "save_weights_only"),
    "keras.src.legacy.saving.legacy_h5_format": marking(CHECKPOINT, "save_model_to_hdf5"),
    # Keras 2, which fetches its batches within the compiled step.
    "tf_keras.src.callbacks": _adapt_callbacks,
    "tf_keras.src.engine.training": functools.partial(_adapt_trainer, _ON_TENSORFLOW),
    "tf_keras.src.saving.saving_api": marking(CHECKPOINT, "save_model", "save_weights"),
    "tensorflow.python.data.ops.iterator_ops": marking(
        DATA, "OwnedIterator.get_next_as_optional", "OwnedIterator._next_internal"
    ),
    "tensorflow.python.data.ops.optional_ops": lambda module: listen(
        module, "_OptionalImpl.get_value", _enter_value, _leave_value
    ),
    "tensorflow.python.ops.script_ops": lambda module: listen(
        module, "FuncRegistry.__call__", _enter_python_function, track.leave
    ),
    "tensorflow.python.eager.polymorphic_function.tracing_compilation": marking(
        COMPILE, "_create_concrete_function"
    ),
    "jax._src.dispatch": _adapt_jax,
}
