"""Notes the file that each site lies in, so that a report can show its lines."""

import contextlib
import os

from .native import hook


def note_script(name: str, path: str, source: bytes) -> None:
    """`name` is what its sites have before their line. Code such as "<string>" has no file."""
    if path.startswith("<"):
        return
    with contextlib.suppress(OSError, ValueError):  # The working folder may be gone.
        absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        hook.note_script(name.encode(errors="replace"), os.fsencode(absolute), source)


def note_cell(name: str, notebook_path: str, source: str) -> None:
    """A cell is known by its own text, since a notebook's file changes whenever it is run."""
    if notebook_path.lower().endswith(".ipynb"):
        note_script(name, notebook_path, source.encode(errors="replace").strip())
