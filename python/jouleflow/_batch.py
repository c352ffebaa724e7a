"""The arrays of a map, crossing to C and back a list at a time, which is far quicker."""

import ctypes
import operator
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jouleflow._library import Error, fallible, quick_function
from jouleflow._tensors import _CODES_OF_DTYPES, Tensor

Addresses = NDArray[np.uintp]

_wrap_each = fallible(
    "jf_tensor_wrap_each", c_int, c_int, POINTER(c_int64), c_void_p, c_size_t, c_void_p
)
_free_each = quick_function("jf_tensor_free_each", None, c_void_p, c_size_t)
_data_if_alike = quick_function("jf_tensor_data_if_alike", c_int, c_void_p, c_size_t, c_void_p)
_form = operator.attrgetter("__class__", "dtype", "shape")


def _row_addresses(table: Addresses) -> Addresses:
    start, step = table.ctypes.data, table.shape[1] * table.itemsize
    return np.arange(len(table), dtype=np.uintp) * np.uintp(step) + np.uintp(start)


def _to_arrays(handles: Addresses) -> list[NDArray[Any]]:
    tensors, data = list(map(Tensor, handles.tolist())), np.empty_like(handles)
    is_alike = _data_if_alike(handles.ctypes.data, len(handles), data.ctypes.data)
    first = tensors[0].to_array()
    if not is_alike or first.dtype not in _CODES_OF_DTYPES:
        return [first, *map(Tensor.to_array, tensors[1:])]
    interface = tensors[0].__array_interface__
    for tensor, address in zip(tensors, data.tolist(), strict=True):
        tensor.__array_interface__ = {**interface, "data": (address, False)}
    return list(map(np.asarray, tensors))


class Batch:
    """Feeds that all have the same names, and for each name plain arrays of one dtype and shape."""

    def __init__(self, run_count: int, input_count: int, output_count: int) -> None:
        self._inputs = np.zeros((input_count, run_count), np.uintp)
        self._feeds = np.zeros((run_count, 2 * input_count), np.uintp)
        self.outputs = np.zeros((run_count, output_count), np.uintp)
        self._borrowed: list[object] = []

    def __del__(self, free_each: Any = _free_each) -> None:
        free_each(self._inputs.ctypes.data, self._inputs.size)

    @classmethod
    def of(cls, feeds: Sequence[Mapping[str, Any]], output_count: int) -> "Batch | None":
        """None for any other feeds, right or wrong."""
        if set(map(type, feeds)) != {dict} or len(set(map(len, feeds))) != 1:
            return None
        batch = cls(len(feeds), len(feeds[0]), output_count)
        try:
            for index, name in enumerate(feeds[0]):
                batch._wrap(index, name, [one[name] for one in feeds])
        except (AttributeError, BufferError, Error, KeyError, TypeError, ValueError):
            return None
        return batch

    def _wrap(self, index: int, name: str, arrays: list[Any]) -> None:
        ((kind, dtype, shape),) = set(map(_form, arrays))
        if kind is not np.ndarray:
            raise TypeError
        # This refuses an array that is not contiguous.
        addresses = map(ctypes.addressof, map(ctypes.c_char.from_buffer, arrays))
        data, handles = np.fromiter(addresses, np.uintp, len(arrays)), self._inputs[index]
        code, dims = _CODES_OF_DTYPES[dtype], (c_int64 * len(shape))(*shape)
        _wrap_each(code, len(dims), dims, data.ctypes.data, len(data), handles.ctypes.data)
        self._borrowed += [arrays, c_name := c_char_p(name.encode(errors="surrogateescape"))]
        self._feeds[:, 2 * index] = ctypes.cast(c_name, c_void_p).value or 0
        self._feeds[:, 2 * index + 1] = handles

    def fill(self, items: Any) -> None:
        """Set the first three fields of each jf_map_item, which are as wide as a pointer."""
        fields = np.frombuffer(items, np.uintp).reshape(len(items), -1)
        fields[:, 0], fields[:, 1] = _row_addresses(self._feeds), len(self._inputs)
        fields[:, 2] = _row_addresses(self.outputs)

    def take_outputs(self, names: Sequence[str]) -> list[dict[str, NDArray[Any]]]:
        """After a map in which no run failed."""
        results: list[dict[str, NDArray[Any]]] = [{} for _ in range(len(self.outputs))]
        for name, handles in zip(names, self.outputs.T.copy(), strict=True):
            for result, array in zip(results, _to_arrays(handles), strict=True):
                result[name] = array
        return results
