"""Loads libjouleflow, and turns its statuses into exceptions."""

import ctypes
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

NATIVE_FOLDER = Path(__file__).parent / "_native"

_library = ctypes.CDLL(str(NATIVE_FOLDER / "lib" / "libjouleflow.so"))
LIBRARY_HANDLE: int = _library._handle


class Error(Exception):
    """A failure in the library. The message names the cause."""


class SystemRefusal(Error):
    """JF_SYSTEM: the operating system refused, as when a disk is full."""


_JF_SYSTEM = 7


class ErrorStruct(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char * 1024))


def function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """Bind a C function that cannot fail. Calls release the GIL."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, _library))


def quick_function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """Bind one that returns at once. It keeps the GIL, which could take milliseconds to regain."""
    return ctypes.PYFUNCTYPE(result, *arguments)((name, _library))


def span_function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """Bind one that is quick, but under `--sync` waits for GPU work that may need the GIL."""
    bind = function if "JOULEFLOW_SYNC" in os.environ else quick_function
    return bind(name, result, *arguments)


def options_struct(**fields: Any) -> Callable[..., ctypes.Structure]:
    """Describe a struct of options. What this returns makes one, with its size filled in."""
    layout = {"_fields_": [("size", ctypes.c_size_t), *fields.items()]}
    kind = type("Options", (ctypes.Structure,), layout)
    return functools.partial(kind, size=ctypes.sizeof(kind))


def fallible(name: str, *arguments: Any) -> Callable[..., None]:
    """Bind a C function that returns a status. Leave out its last argument, the jf_error."""
    bound = function(name, ctypes.c_int, *arguments, ctypes.POINTER(ErrorStruct))

    def call(*values: Any) -> None:
        error = ErrorStruct()
        if status := bound(*values, error):
            kind = SystemRefusal if status == _JF_SYSTEM else Error
            raise kind(error.message.decode(errors="replace"))

    return call


free_text = function("jf_text_free", None, ctypes.c_void_p)


def text_from(make: Callable[..., None], *arguments: Any) -> str:
    """Call a fallible function whose last argument receives a text for jf_text_free, or NULL."""
    text = ctypes.c_char_p()
    make(*arguments, ctypes.byref(text))
    try:
        return (text.value or b"").decode(errors="replace")
    finally:
        free_text(text)


def positive_count(name: str, value: int | None, bits: int = 32) -> int:
    """For a signed C integer in which 0 asks for the default."""
    if value is not None and not 0 < value < 2 ** (bits - 1):
        raise Error(f"{name} is {value}, but must be a positive count")
    return value or 0


@functools.cache
def enum_name(enumeration: str, value: int) -> str:
    """The name of a value of jf_precision, for "precision", and so on."""
    return str(function(f"jf_{enumeration}_name", ctypes.c_char_p, ctypes.c_int)(value).decode())


@functools.cache
def enum_value(enumeration: str, name: str) -> int:
    """The reverse. Its error lists the names that there are."""
    parse = fallible(f"jf_{enumeration}_parse", ctypes.c_char_p, ctypes.POINTER(ctypes.c_int))
    parse(str(name).replace("\0", "?").encode(errors="replace"), value := ctypes.c_int())
    return value.value


__version__: str = function("jf_version", ctypes.c_char_p)().decode()
