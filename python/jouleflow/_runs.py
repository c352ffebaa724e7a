"""Loads the C half of `Session.run` and `Session.map`."""

import importlib.machinery
import importlib.util
from collections.abc import Mapping
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jouleflow._library import LIBRARY_HANDLE, NATIVE_FOLDER, Error
from jouleflow._tensors import Tensor

Feeds = Mapping[str, ArrayLike]
Outputs = dict[str, NDArray[Any]]


class _RunsModule(Protocol):
    def run(self, session: int | None, names: tuple[str, ...], feeds: Feeds, /) -> Outputs: ...
    def map(
        self, session: int | None, names: tuple[str, ...], feeds: tuple[Feeds, ...], workers: int, /
    ) -> list[Outputs | Error]: ...


def _wrap(name: str, value: ArrayLike) -> Tensor:
    return Tensor.wrap(value, f'input "{name}"')


def _unwrap(handle: int, owner: object) -> NDArray[Any]:
    return Tensor(handle, owner, is_lent=True).to_array()


def _load() -> _RunsModule:
    path = str(NATIVE_FOLDER / "lib" / "_runs.abi3.so")
    loader = importlib.machinery.ExtensionFileLoader(f"{__package__}._native._runs", path)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=path)
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    module.set_up(
        LIBRARY_HANDLE, np.ndarray, np.generic, np.asarray, Error, Mapping, _wrap, _unwrap
    )
    return cast(_RunsModule, module)


runs = _load()
