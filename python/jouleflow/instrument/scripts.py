"""Notes the file that each site lies in, so that a report can show its lines."""

import contextlib
import os
import re

from .native import hook

# IPython numbers the lines after these otherwise than they are written: a magic or a command that
# goes on in the next line, and a blank line beneath a cell's magic.
_SHIFTS_LINES = r"(?m)^(?:[\w \t,.]+=)?[ \t]*[%!].*\\\r?$|\A\s*%%(?!jouleflow).*\n[ \t\r]*\n"


def note_script(name: str, path: str, source: bytes) -> None:
    """`name` is what its sites have before their line. Code such as "<string>" has no file."""
    if path.startswith("<"):
        return
    with contextlib.suppress(OSError, ValueError):  # The working folder may be gone.
        absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        hook.note_script(name.encode(errors="replace"), os.fsencode(absolute), source)


def note_cell(name: str, notebook_path: str, source: str) -> None:
    """A cell is known by its own text, since a notebook's file changes whenever it is run."""
    if notebook_path.lower().endswith(".ipynb") and not re.search(_SHIFTS_LINES, source):
        note_script(name, notebook_path, source.encode(errors="replace").strip())
