"""The installed `jouleflow` command, which becomes the C program."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "_native", "bin", "jouleflow")
    # Python ignores these two as it starts, and the job would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(program, [program, *sys.argv[1:]], {**os.environ, "JOULEFLOW_PYTHON": sys.executable})


if __name__ == "__main__":
    main()
