"""NumPy arrays as jf_tensors and back, sharing their memory where they can."""

import ctypes
import itertools
import os
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jouleflow._library import Error, fallible, quick_function

_Handles = POINTER(c_void_p)

_type_name = quick_function("jf_type_name", c_char_p, c_int)
_wrap = fallible("jf_tensor_wrap", c_int, c_int, POINTER(c_int64), c_void_p, _Handles)
_copy = fallible("jf_tensor_copy", c_void_p, _Handles)
_free = quick_function("jf_tensor_free", None, c_void_p)
_type = quick_function("jf_tensor_type", c_int, c_void_p)
_rank = quick_function("jf_tensor_rank", c_int, c_void_p)
_dims = quick_function("jf_tensor_dims", POINTER(c_int64), c_void_p)
_count = quick_function("jf_tensor_element_count", c_size_t, c_void_p)
_data = quick_function("jf_tensor_data", c_void_p, c_void_p)

TYPE_NAMES = {code: name.decode() for code in range(32) if (name := _type_name(code))}
TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}
_STRING, _BFLOAT16 = TYPE_CODES["string"], TYPE_CODES["bfloat16"]
_DTYPES = {
    code: np.dtype(name) for code, name in TYPE_NAMES.items() if code not in (_STRING, _BFLOAT16)
}
_CODES_OF_DTYPES = {dtype: code for code, dtype in _DTYPES.items()}


def as_array(value: Any) -> NDArray[Any]:
    """Strings become objects, since NumPy's fixed-width ones lose trailing null characters."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise Error("it has masked elements; give them values with filled()")
        return value
    if hasattr(value, "__dlpack__"):
        try:
            return np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError) as error:
            raise ValueError(f"NumPy cannot share it through DLPack: {error}") from None
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    return np.asarray(value, object if isinstance(first, str | bytes | os.PathLike) else None)


def type_code(dtype: np.dtype[Any]) -> int:
    if dtype.kind in "OUST":
        return _STRING
    code = _CODES_OF_DTYPES.get(dtype) or _CODES_OF_DTYPES.get(dtype.newbyteorder("="))
    if not code and dtype.name != "bfloat16":
        raise Error(f"{dtype} is not supported")
    return code or _BFLOAT16


def _encoded(text: object) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, bytes | os.PathLike):
        return os.fsencode(text)
    kind = type(text).__name__
    raise Error(f"it must be an array of numbers or of strings, but holds an object of type {kind}")


def _string_elements(array: NDArray[Any]) -> tuple[NDArray[np.uintp], bytes]:
    """The jf_strings, and the bytes that they point into."""
    texts = [_encoded(text) for text in array.ravel().tolist()]
    joined, lengths = b"".join(texts), list(map(len, texts))
    start = ctypes.cast(c_char_p(joined), c_void_p).value
    starts = list(itertools.accumulate(lengths, initial=start))[:-1]
    return np.column_stack([np.array(starts, np.uintp), np.array(lengths, np.uintp)]), joined


def bfloat16_dtype() -> np.dtype[Any]:
    try:
        import ml_dtypes  # type: ignore[import-not-found,unused-ignore]
    except ImportError:
        raise Error("it is bfloat16, for which NumPy needs the package ml_dtypes") from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


class Tensor:
    """A jf_tensor, which this frees unless it is lent. An array made from it keeps it alive."""

    __slots__ = ("__array_interface__", "_borrowed", "_is_lent", "handle")

    def __init__(self, handle: int | None, borrowed: object = None, is_lent: bool = False) -> None:
        self.handle, self._borrowed, self._is_lent = handle, borrowed, is_lent

    # At exit, the module's globals may be gone before its objects.
    def __del__(self, free: Any = _free) -> None:
        if not self._is_lent:
            free(self.handle)

    @classmethod
    def wrap(cls, value: Any, role: str) -> "Tensor":
        """The role, such as 'input "x"', begins the message of a failure."""
        try:
            array = as_array(value)
            code, dims, handle = type_code(array.dtype), array.shape, c_void_p()
            texts = None
            if code == _STRING:
                array, texts = _string_elements(array)
            elif not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
                array = np.array(array, array.dtype.newbyteorder("="), order="C")
            _wrap(code, len(dims), (c_int64 * len(dims))(*dims), array.ctypes.data, handle)
        except (Error, ValueError) as error:
            raise Error(f"{role}: {error}") from None
        return cls(handle.value, (array, texts))

    def copy_handle(self) -> int | None:
        """A jf_tensor that shares nothing with this one, for C to free."""
        handle = c_void_p()
        _copy(self.handle, handle)
        return handle.value

    def _strings(self) -> NDArray[Any]:
        count = _count(self.handle)
        fields = (c_size_t * (2 * count)).from_address(_data(self.handle))[:]
        strings = np.empty(count, object)
        strings[:] = [
            text.decode(errors="surrogateescape")
            for text in map(ctypes.string_at, fields[::2], fields[1::2])
        ]
        return strings

    def to_array(self) -> NDArray[Any]:
        code, shape = _type(self.handle), tuple(_dims(self.handle)[: _rank(self.handle)])
        if code == _STRING:
            return self._strings().reshape(shape)
        self.__array_interface__ = {
            "version": 3,
            "typestr": "<u2" if code == _BFLOAT16 else _DTYPES[code].str,
            "shape": shape,
            "data": (_data(self.handle), False),
        }
        array = np.asarray(self)
        return array.view(bfloat16_dtype()) if code == _BFLOAT16 else array
