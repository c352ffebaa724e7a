"""Finds, without building the wheel, a call that would keep it from linking against glibc 2.28."""

import re
import subprocess
from pathlib import Path

from jouleflow._library import NATIVE_FOLDER

# Older headers turn these into other calls.
RENAMED = re.compile(r"__isoc23_\w+|[fl]?stat(at)?(64)?|mknod(at)?")


def versioned_symbols(kind, *binaries):
    """Pairs of a name and the minor version of the glibc that brought it."""
    listed = subprocess.check_output(["nm", "-D", kind, *binaries], text=True)
    return [(name, int(minor)) for name, minor in re.findall(r"(\w+)@+GLIBC_2\.(\d+)", listed)]


def test_every_call_into_glibc_was_there_in_2_28():
    glibc = set(re.findall(r"/\S+/lib[cm][.-]\S+", Path("/proc/self/maps").read_text()))
    old = {name for name, minor in versioned_symbols("--defined-only", *glibc) if minor <= 28}
    binaries = [NATIVE_FOLDER / "bin/jouleflow", *NATIVE_FOLDER.glob("lib/*.so")]
    used = dict(versioned_symbols("--undefined-only", *binaries))
    assert "pthread_create" in used and "gettid" not in old
    newer = {name for name, minor in used.items() if minor > 28 and name not in old}
    assert not {name for name in newer if not RENAMED.fullmatch(name)}
