"""Adding records to an experiment file, which is never left half written."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path

from jouleflow._files import write_output


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # FECoM's loader stumbles over any other file in the folder, so there is no lock file.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _joined(path: Path, records: str) -> str:
    earlier = path.read_text("utf-8-sig").strip() if path.exists() else ""
    parsed = json.loads(earlier or "[]")
    if not isinstance(parsed, list):
        raise ValueError("it is not a list")
    return f"{earlier[:-1]},\n{records[1:]}" if parsed else records


def append_records(path: Path, records: str) -> None:
    """Add a JSON list to the file's. Raises ValueError if the file holds something else."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path.parent):
        write_output(path, _joined(path, records).encode())
