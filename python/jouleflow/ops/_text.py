"""Operations on strings and text files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from jouleflow._builder import ShapeLike, as_dtype
from jouleflow._library import Error
from jouleflow._tensors import type_code
from jouleflow.graph import Graph, Value
from jouleflow.ops._operands import graph_of, integers, operation
from jouleflow.session import Session

_LIST = ("string", (None,))


def _strings(x: Value) -> Value:
    if x.dtype is not None and x.dtype.kind != "O":
        raise Error(f'"{x.name}" is {x.dtype}, but strings are needed')
    return x


def _alone(op_type: str, attributes: dict[str, Any]) -> Session:
    """A session of the one operator. Making it checks the attributes."""
    graph = Graph()
    texts = graph.placeholder("texts", None, "string")
    graph.output("result", graph.node(op_type, [texts], attributes)[0])
    return Session(graph, threads=1)


def _node(
    op_type: str,
    x: Value,
    outputs: Sequence[tuple[Any, ShapeLike | None]],
    name: str | None,
    **attributes: Any,
) -> tuple[Value, ...]:
    return x.graph.node(op_type, [_strings(x)], attributes, outputs=outputs, name=name)


def _delimiter(delimiter: str | None) -> str | None:
    if delimiter == "":
        raise Error("the delimiter is empty")
    return delimiter


@operation
def read_file(paths: Value, *, name: str | None = None) -> Value:
    """The text of each file."""
    return _node("jouleflow.ReadFile", paths, [("string", paths.shape)], name)[0]


@operation
def read_csv(
    path: Value,
    dtype: Any = "float32",
    *,
    header: bool = False,
    columns: Sequence[int] | Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    skip_lines: int = 0,
    empty_as_nan: bool = False,
    name: str | None = None,
) -> Value:
    """A matrix of float32, float64, int64 or string, with a row for each of the file's.

    `columns` are positions, or names in the header. Where the file leaves no doubt, the
    `delimiter` and the `decimal` mark need not be given.
    """
    attributes = {
        "to": type_code(as_dtype(dtype)),
        "header": header,
        "delimiter": _delimiter(delimiter),
        "decimal": decimal,
        "skip_lines": integers(skip_lines).item(),
        "empty_as_nan": empty_as_nan,
    }
    if columns is not None:
        if isinstance(columns, str) or len(columns) == 0:
            raise Error("columns must be a list of at least one position or name")
        if all(isinstance(column, str) for column in columns):
            attributes["column_names"] = list(columns)
        else:
            attributes["columns"] = integers(columns).tolist()
    _alone("jouleflow.ReadCsv", attributes)
    shape = (None, None if columns is None else len(columns))
    return _node("jouleflow.ReadCsv", path, [(dtype, shape)], name, **attributes)[0]


@operation
def split(
    x: Value, delimiter: str | None = None, maxsplit: int = -1, *, name: str | None = None
) -> Value:
    """The parts of all the strings, in one list. With no delimiter, it cuts at runs of spaces."""
    attributes = {"delimiter": _delimiter(delimiter), "maxsplit": integers(maxsplit).item()}
    return _node("jouleflow.Split", x, [_LIST], name, **attributes)[0]


def _broadcast(first: ShapeLike | None, second: ShapeLike | None) -> ShapeLike | None:
    if first is None or second is None:
        return None
    rank, shape = max(len(first), len(second)), list[int | str | None]()
    padded = [(*[1] * (rank - len(one)), *one) for one in (first, second)]
    for pair in zip(*padded, strict=True):
        sizes = set(pair) - {1}
        fixed = {size for size in sizes if isinstance(size, int)}
        if len(fixed) > 1:
            raise Error(f"the shapes {first} and {second} do not broadcast")
        shape.append(None if len(sizes) > 1 and not fixed else (fixed or sizes or {1}).pop())
    return shape


@operation
def concatenate_strings(x: Any, y: Any, *, name: str | None = None) -> Value:
    """Each string of x followed by that of y, with broadcasting."""
    graph = graph_of((x, y))
    x, y = _strings(graph._own(x)), _strings(graph._own(y))
    result = ("string", _broadcast(x.shape, y.shape))
    return graph.node("StringConcat", [x, y], outputs=[result], name=name)[0]


@operation
def substrings(x: Value, *, name: str | None = None) -> Value:
    """Every run of characters of all the strings, in one list."""
    return _node("jouleflow.Substrings", x, [_LIST], name)[0]


@operation
def find_all(x: Value, pattern: str, *, name: str | None = None) -> Value:
    """The matches in all the strings, as `re.findall`. With several groups, a column for each."""
    probe = _alone("jouleflow.FindAll", {"pattern": pattern})
    shape = (None, *probe.run({"texts": np.empty(0, object)})["result"].shape[1:])
    return _node("jouleflow.FindAll", x, [("string", shape)], name, pattern=pattern)[0]


@operation
def full_match(x: Value, pattern: str, *, name: str | None = None) -> Value:
    """Whether the whole of each string matches."""
    _alone("RegexFullMatch", {"pattern": pattern})
    return _node("RegexFullMatch", x, [(bool, x.shape)], name, pattern=pattern)[0]


@operation
def normalize(
    x: Value,
    form: Literal["NFC", "NFD", "NFKC", "NFKD"] = "NFC",
    *,
    case: Literal["lower", "upper"] | None = None,
    name: str | None = None,
) -> Value:
    """Each string in a normal form of Unicode, after the change of case if one is given."""
    if form not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise Error(f'form is {form!r}, not "NFC", "NFD", "NFKC" or "NFKD"')
    if case not in ("lower", "upper", None):
        raise Error(f'case is {case!r}, not "lower", "upper" or None')
    attributes = {"form": form, "case_change_action": case and case.upper()}
    return _node("jouleflow.Normalize", x, [("string", x.shape)], name, **attributes)[0]


class _Histogram:
    def __init__(self, op_type: str, summary: str) -> None:
        self._op_type, self.__doc__ = op_type, summary

    @operation
    def __call__(
        self,
        x: Value,
        delimiter: str | None = None,
        *,
        pattern: str | None = None,
        split: bool = True,
        ignore_case: bool = False,
        name: str | None = None,
    ) -> tuple[Value, Value]:
        if (delimiter is not None) + (pattern is not None) + (not split) > 1:
            raise Error("give only one of a delimiter, a pattern and split=False")
        attributes = {
            "delimiter": _delimiter(delimiter),
            "pattern": pattern,
            "split": split,
            "ignore_case": ignore_case,
        }
        _alone(self._op_type, attributes)
        words, counts = _node(self._op_type, x, [_LIST, ("int64", (None,))], name, **attributes)
        return words, counts


histogram = _Histogram(
    "jouleflow.Histogram", "The distinct words of strings and their counts, the commonest first."
)
file_histogram = _Histogram(
    "jouleflow.FileHistogram", "As `histogram`, over the lines of files of any size."
)


@operation
def word_piece(
    sentences: Value,
    tokenizer: str | os.PathLike[str],
    *,
    max_length: int | None = None,
    name: str | None = None,
) -> tuple[Value, Value, Value]:
    """Token ids, attention mask and token types: int64, with a padded row for each sentence.

    `tokenizer` is the path of a tokenizer.json, which is read now and kept in the graph.
    """
    attributes = {"tokenizer": Path(tokenizer).read_bytes(), "max_length": max_length}
    try:
        _alone("jouleflow.WordPiece", attributes)
    except Error as error:
        raise Error(f"{tokenizer}: {error}") from None
    rows = sentences.shape[0] if sentences.shape and sentences.ndim == 1 else None
    outputs = [("int64", (rows, None))] * 3
    ids, mask, types = _node("jouleflow.WordPiece", sentences, outputs, name, **attributes)
    return ids, mask, types
