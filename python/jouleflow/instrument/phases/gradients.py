"""DistributedDataParallel's wait for its gradients, at the end of a backward pass.

It reduces them on other threads as they come, and waits in a final callback of the autograd engine.
Those run in the order in which they were queued. So one that is queued as the pass reaches the
model's output runs before the wait, and one that this queues in turn runs after it.
"""

import sys
from types import ModuleType
from typing import Any

from ..collectives import COLLECTIVE_TYPE
from ..native import hook
from .taps import Adapter, listen

_NAME = "torch.nn.parallel.DistributedDataParallel (all_reduce)"


class _Wait:
    """It lives in one step's graph, so nothing is added to the model."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._is_queued = False
        self._span = 0

    def reach_output(self, gradients: object) -> None:
        if not self._torch.compiler.is_compiling() and not self._is_queued:
            self._is_queued = True
            self._torch.autograd.Variable._execution_engine.queue_callback(self._begin)

    def _begin(self) -> None:
        self._torch.autograd.Variable._execution_engine.queue_callback(self._end)
        self._span = hook.begin_call(_NAME, COLLECTIVE_TYPE)

    def _end(self) -> None:
        span, self._span, self._is_queued = self._span, 0, False
        hook.end_call(span)

    def __del__(self, end_call: Any = hook.end_call) -> None:
        """The engine runs no more callbacks after a wait that fails."""
        end_call(self._span)


def _if_reducing(model: Any, output: object) -> object:
    is_compiled = getattr(model, "_use_python_reducer", False)
    return model if model.require_backward_grad_sync and not is_compiled else None


def _watch_output(model: object, output: object) -> None:
    wait = _Wait(sys.modules["torch"])
    for tensor in sys.modules["torch.nn.parallel.distributed"]._find_tensors(output):
        if tensor.grad_fn is not None:
            tensor.grad_fn.register_prehook(wait.reach_output)


def _adapt(module: ModuleType) -> None:
    listen(module, "DistributedDataParallel._post_forward", _if_reducing, _watch_output)


ADAPTERS: dict[str, Adapter] = {"torch.nn.parallel.distributed": _adapt}
