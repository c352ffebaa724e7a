"""Paths for the library, and the one way in which the package writes an output."""

import os
from ctypes import c_char_p, c_size_t

from jouleflow._library import Error, fallible

_write = fallible("jf_output_write", c_char_p, c_char_p, c_size_t)
_check = fallible("jf_output_check", c_char_p)


def c_path(path: str | os.PathLike[str]) -> bytes:
    if b"\0" in (encoded := os.fsencode(path)):
        raise Error("the path has a null character in it")
    return encoded


def check_output(path: str | os.PathLike[str]) -> None:
    """Refuse now, before long work, a path that `write_output` would refuse."""
    _check(c_path(path))


def write_output(path: str | os.PathLike[str], content: bytes) -> None:
    """An earlier file is replaced whole or not at all, and never if it is a recording."""
    _write(c_path(path), content, len(content))
