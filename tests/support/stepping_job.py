"""A job that takes steps until the file `stop` appears, and logs when each one ended."""

import sys
import time
from pathlib import Path


def steps_done(folder):
    """The times at which the job's steps had ended."""
    log = folder / "steps"
    return [float(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def wait_for_steps(folder, seconds):
    """Until the job has gone on for this much longer."""
    from support.commands import wait_until

    wait_until(lambda: steps_done(folder))
    until = time.monotonic() + seconds
    wait_until(lambda: steps_done(folder)[-1] > until)


def take_steps():
    import jouleflow as jf

    deadline = time.monotonic() + 300
    with open("steps", "ab", buffering=0) as log:
        while not Path("stop").exists() and time.monotonic() < deadline:
            with jf.span("step"):
                time.sleep(0.01)
            log.write(b"%f\n" % time.monotonic())
    print("the job is done")


COMMAND = (sys.executable, __file__)

if __name__ == "__main__":
    take_steps()
