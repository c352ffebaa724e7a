"""Operations on text. They give Python's strings, lists and dicts."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import jouleflow as jf
from jouleflow import ops
from jouleflow.compat.pycompute.text_processing.graph import File as File
from jouleflow.compat.pycompute.text_processing.graph import Graph as Graph
from jouleflow.compat.pycompute.text_processing.graph import Operation as Operation
from jouleflow.compat.pycompute.text_processing.graph import array as array
from jouleflow.compat.pycompute.text_processing.graph import string as string


@functools.lru_cache(64)
def _session(function: Callable[..., Any], count: int, **options: Any) -> jf.Session:
    graph = jf.Graph()
    made = function(*(graph.placeholder(f"x{i}", None, "string") for i in range(count)), **options)
    for index, value in enumerate(made if isinstance(made, tuple) else [made]):
        graph.output(f"y{index}", value)
    return jf.Session(graph)


def _apply(function: Callable[..., Any], *texts: Any, **options: Any) -> list[Any]:
    feeds = {f"x{index}": np.array(text, object) for index, text in enumerate(texts)}
    return list(_session(function, len(texts), **options).run(feeds).values())


def _counted(texts: Any, **options: Any) -> dict[str, int]:
    words, counts = _apply(ops.histogram, texts, **options)
    return dict(zip(words.tolist(), counts.tolist(), strict=True))


class _Unary(Operation):
    def __init__(self, input_x: Any, name: str) -> None:
        super().__init__([input_x], name)


class split(Operation):
    def __init__(self, input_x: Any, delimiter: Any, name: str) -> None:
        super().__init__([input_x, delimiter], name)

    def compute(self, *inputs: Any) -> Any:
        return _apply(ops.split, inputs[0], delimiter=inputs[1])[0].tolist()


class array_split(split):
    """The parts of all the strings of a list."""

    def compute(self, *inputs: Any) -> Any:
        return super().compute(list(inputs[0]), inputs[1])


class re_match(Operation):
    def __init__(self, input_x: Any, re: Any, name: str) -> None:
        super().__init__([input_x, re], name)

    def compute(self, *inputs: Any) -> Any:
        (found,) = _apply(ops.find_all, inputs[0], pattern=inputs[1])
        return found.tolist() if found.ndim == 1 else list(map(tuple, found.tolist()))


class histogram(_Unary):
    """Its words are the parts between single spaces."""

    def compute(self, *inputs: Any) -> Any:
        return _counted(inputs[0], delimiter=" ")


class histogram_ignore_case(_Unary):
    def compute(self, *inputs: Any) -> Any:
        return _counted(inputs[0], delimiter=" ", ignore_case=True)


class array_histogram(_Unary):
    """Counts the items of a list, or the characters of a string."""

    def compute(self, *inputs: Any) -> Any:
        items = list(inputs[0])
        if all(isinstance(item, str) for item in items):
            return _counted(items, split=False)
        # Such as the tuples of a pattern with several groups.
        item_of = {repr(item): item for item in items}
        counts = _counted(list(map(repr, items)), split=False)
        return {item_of[text]: count for text, count in counts.items()}


class concatenate(Operation):
    """Joins two strings, or two lists."""

    def __init__(self, input_x: Any, input_y: Any, name: str) -> None:
        super().__init__([input_x, input_y], name)

    def compute(self, *inputs: Any) -> Any:
        if all(isinstance(one, str) for one in inputs):
            return _apply(ops.concatenate_strings, *inputs)[0].item()
        return inputs[0] + inputs[1]


class substrings(_Unary):
    def compute(self, *inputs: Any) -> Any:
        if not isinstance(inputs[0], str):
            raise TypeError(f"substrings takes a string, not a {type(inputs[0]).__name__}")
        return _apply(ops.substrings, inputs[0])[0].tolist()


class custom_op(Operation):
    def __init__(self, op_func: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(args, name)
        self.op_func, self.kwargs = op_func, kwargs

    def compute(self, *inputs: Any) -> Any:
        return self.op_func(*inputs, **self.kwargs)


class read_csv(Operation):
    """A matrix; `as_x_y` parts off its last column, and a header gives {"header":, "data":}."""

    def __init__(
        self,
        filename: Any,
        convert_to_float: bool = True,
        first_row_header: bool = False,
        as_x_y: bool = False,
        name: str = "read_csv",
    ) -> None:
        super().__init__([filename], name)
        self.convert_to_float, self.first_row_header = convert_to_float, first_row_header
        self.as_x_y = as_x_y

    def compute(self, *inputs: Any) -> Any:
        dtype = "float32" if self.convert_to_float else "string"
        (table,) = _apply(ops.read_csv, inputs[0], dtype=dtype, header=self.first_row_header)
        data = (table[:, :-1], table[:, -1]) if self.as_x_y else table
        if not self.first_row_header:
            return data
        return {"header": _apply(ops.read_csv, inputs[0], dtype="string")[0][0], "data": data}
