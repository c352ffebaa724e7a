"""Running jouleflow with a pseudo-terminal as one of its streams."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import unicodedata
from contextlib import suppress

from support.commands import JOULEFLOW

TINT = re.compile(r"\x1b\[\d+m")


def cells(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in TINT.sub("", line))


class Terminal:
    def __init__(self, workspace, *arguments, stream="stdout", columns=80, shell=None, **variables):
        """With a shell's words, it runs that instead, with every stream on the terminal."""
        self._ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self._seen = b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr") if shell else [stream], theirs)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *shell] if shell else [JOULEFLOW, *map(str, arguments)],
            cwd=workspace.folder,
            env={**workspace.environment, "TERM": "xterm", "NO_COLOR": "", **variables},
            **{"stdout": subprocess.DEVNULL, **streams},
        )
        os.close(theirs)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def has_shown(self, text):
        if select.select([self._ours], [], [], 0)[0]:
            self._seen += os.read(self._ours, 65536)
        return text.encode() in self._seen

    def wait_for(self, text):
        while text.encode() not in self._seen:
            self._seen += os.read(self._ours, 65536)

    def finish(self):
        """All that was shown."""
        with suppress(OSError):
            while part := os.read(self._ours, 65536):
                self._seen += part
        os.close(self._ours)
        self.process.wait()
        return self._seen.decode().replace("\r\n", "\n")
