"""A RAPL package in a fixture tree, whose counter follows a power that the job itself sets.

The job logs each change of power with its time, so the truth does not depend on scheduling.
"""

import os
import struct
import threading
import time
from pathlib import Path

_CHANGE = struct.Struct("dd")


def draw(watts, seconds):
    """For the job: draw this much above idle for a while. Returns the true net joules."""
    with open(Path(os.environ["JOULEFLOW_SYSFS"], "changes"), "ab", buffering=0) as log:
        start = time.monotonic()
        log.write(_CHANGE.pack(start, watts))
        time.sleep(seconds)
        end = time.monotonic()
        log.write(_CHANGE.pack(end, -watts))
    return watts * (end - start)


class LiveCounter:
    def __init__(self, sysfs, idle_watts, range_joules):
        self.idle_watts, self.wraps = idle_watts, 0
        self.jump_joules = 0
        self._range_uj = round(range_joules * 1e6)
        self._zone = sysfs / "class/powercap/intel-rapl:0"
        self._zone.mkdir(parents=True)
        (self._zone / "name").write_text("package-0\n")
        (self._zone / "max_energy_range_uj").write_text(f"{self._range_uj}\n")
        (self._zone / "energy_uj").write_text("0\n")
        self._log = sysfs / "changes"
        self._log.touch()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._count)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stopping.set()
        self._thread.join()

    def _count(self):
        start = time.monotonic()
        watts, offset_joules = self.idle_watts, -self.idle_watts * start
        with (
            self._log.open("rb", buffering=0) as log,
            (self._zone / "energy_uj").open("r+b", 0) as file,
        ):
            while not self._stopping.wait(0.001):
                now = time.monotonic()
                for when, step_watts in _CHANGE.iter_unpack(log.read()):
                    watts += step_watts
                    offset_joules -= step_watts * when
                self.wraps, value = divmod(
                    round((self.jump_joules + offset_joules + watts * now) * 1e6), self._range_uj
                )
                os.pwrite(file.fileno(), b"%-19d\n" % value, 0)
