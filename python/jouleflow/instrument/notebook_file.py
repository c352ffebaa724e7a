"""Reads the code cells of a Jupyter notebook, in nbformat 3 or 4."""

import json
from typing import Any, NamedTuple


class NotebookError(Exception):
    """The notebook cannot be run. The message names the cause."""


class Cell(NamedTuple):
    source: str
    may_fail: bool


def _member(parent: Any, key: str, kind: type, default: Any = None) -> Any:
    value = parent.get(key, default) if isinstance(parent, dict) else None
    if not isinstance(value, kind):
        raise NotebookError(f'it is not a notebook: "{key}" is missing or of the wrong type')
    return value


def _check_language(metadata: dict[str, Any]) -> None:
    language = (
        _member(metadata, "kernelspec", dict, {}).get("language")
        or _member(metadata, "language_info", dict, {}).get("name")
        or metadata.get("language")
    )
    if language and "python" not in str(language).lower():
        raise NotebookError(f"it is written in {language}, and only Python notebooks can be run")


def _source(cell: dict[str, Any], key: str) -> str:
    lines = [cell[key]] if isinstance(cell.get(key), str) else _member(cell, key, list)
    if not all(isinstance(line, str) for line in lines):
        raise NotebookError(f'it is not a notebook: a cell\'s "{key}" is not text')
    return "".join(lines)


def read_cells(path: str) -> list[Cell]:
    """The cells that Jupyter would run and number: those that have code and are not skipped."""
    try:
        with open(path, "rb") as file:
            notebook = json.load(file)
    except (ValueError, RecursionError) as error:
        raise NotebookError(f"it is not a notebook, since it is not JSON ({error})") from None
    except OSError as error:
        raise NotebookError(error.strerror) from None
    version = _member(notebook, "nbformat", int)
    if version not in (3, 4):
        raise NotebookError(f"it is in nbformat {version}, and only 3 and 4 can be read")
    _check_language(_member(notebook, "metadata", dict, {}))
    cells = []
    for sheet in _member(notebook, "worksheets", list) if version == 3 else [notebook]:
        for cell in _member(sheet, "cells", list):
            if _member(cell, "cell_type", str) != "code":
                continue
            source = _source(cell, "input" if version == 3 else "source")
            tags = _member(_member(cell, "metadata", dict, {}), "tags", list, [])
            if source.strip() and "skip-execution" not in tags:
                cells.append(Cell(source, "raises-exception" in tags))
    return cells
