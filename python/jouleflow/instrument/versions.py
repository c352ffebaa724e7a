"""Notes the versions of Python and of the measured libraries that the job has imported."""

import contextlib
import os
import sys
from collections.abc import Iterable

from .native import hook
from .passive import attribute_of, text_of


def _stated_version(module: object) -> str:
    # Transformers is a lazy module, which keeps its plain attributes apart.
    objects = attribute_of(module, "_objects")
    kept_apart = objects.get("__version__") if type(objects) is dict else None
    return text_of(module, "__version__") or (kept_apart if type(kept_apart) is str else "")


def _installed_version(name: str, module: object) -> str:
    """From the name of the folder that pip puts beside a package. Reading it needs no import."""
    folder, file = os.path.split(text_of(module, "__file__"))
    start, end = name.lower() + "-", ".dist-info"
    with contextlib.suppress(OSError, ValueError):
        for entry in os.listdir(os.path.dirname(folder) if file == "__init__.py" else folder):
            if entry.lower().startswith(start) and entry.endswith(end):
                return entry[len(start) : -len(end)]
    return ""


class Versions:
    """Notes each version once."""

    def __init__(self) -> None:
        self._noted: set[str] = set()
        self._module_count = 0

    def _note(self, name: str, version: str) -> None:
        if version and name not in self._noted:
            self._noted.add(name)
            hook.note_version(name, version)

    def note_imported(self, libraries: Iterable[str], *, reads_folders: bool = False) -> None:
        if len(sys.modules) == self._module_count:
            return
        self._module_count = len(sys.modules)
        self._note("python", sys.version.partition(" ")[0])
        for library in libraries:
            name = library.partition(".")[0]
            if name in self._noted or sys.modules.get(library) is None:
                continue
            module = sys.modules.get(name)
            self._note(name, _stated_version(module))
            if reads_folders and name not in self._noted:
                self._note(name, _installed_version(name, module))
