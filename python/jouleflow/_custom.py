"""Python functions as operators."""

import contextlib
import ctypes
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from jouleflow._library import ErrorStruct
from jouleflow._tensors import Tensor

Operator = Callable[..., Any]

_Handles = POINTER(c_void_p)
_Run = ctypes.CFUNCTYPE(
    c_int, c_void_p, _Handles, c_size_t, _Handles, c_size_t, POINTER(ErrorStruct)
)
_BAD_ARGUMENT = 1


class _CustomOperator(ctypes.Structure):
    _fields_ = (("type", c_char_p), ("run", _Run), ("context", c_void_p))


def _call(function: Operator, inputs: list[int | None], outputs: Any, output_count: int) -> None:
    # The function may keep what it is given, so that cannot be the session's own memory.
    copies = [Tensor(Tensor(one, is_lent=True).copy_handle()) if one else None for one in inputs]
    result = function(*(copy and copy.to_array() for copy in copies))
    is_several = isinstance(result, tuple) or (output_count > 1 and isinstance(result, list))
    results = result if is_several else [result]
    if len(results) != output_count:
        raise ValueError(f"it gave {len(results)} results for {output_count} outputs")
    for index, value in enumerate(results):
        outputs[index] = Tensor.wrap(value, f"result {index}").copy_handle()


def _describe(error: BaseException) -> str:
    """One printable line, which passes through a jf_error unchanged."""
    text = type(error).__name__
    with contextlib.suppress(Exception):
        text += f": {error}"
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split())[:200])


class CustomOperators:
    """The table for jf_session_options, and the exceptions that its functions have raised."""

    def __init__(self, functions: Mapping[str, Operator]) -> None:
        for name, function in functions.items():
            if not callable(function):
                raise TypeError(f"the operator {name} must be a function, not {function!r}")
        self._raised: dict[str, BaseException] = {}
        entries = [
            _CustomOperator(name.encode(), _Run(self._runner(function, self._raised)))
            for name, function in functions.items()
        ]
        self.table = (_CustomOperator * len(entries))(*entries)

    @staticmethod
    def _runner(function: Operator, raised: dict[str, BaseException]) -> Callable[..., int]:
        def run(_: int, inputs: Any, count: int, outputs: Any, output_count: int, err: Any) -> int:
            try:
                # After Ctrl-C or sys.exit(), the rest of a map is not worth computing.
                if not all(isinstance(error, Exception) for error in list(raised.values())):
                    return _BAD_ARGUMENT
                _call(function, inputs[:count], outputs, output_count)
            except BaseException as error:
                text = _describe(error)
                raised[text] = error
                err.contents.message = text.encode()
                return _BAD_ARGUMENT
            return 0

        return run

    def take_exceptions(self) -> dict[str, BaseException]:
        """Those since the last call, by the text that stands for each in a failure's message."""
        taken = {text: self._raised.pop(text, None) for text in list(self._raised)}
        return {text: error for text, error in taken.items() if error is not None}
