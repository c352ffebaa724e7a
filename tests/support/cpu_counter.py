"""A RAPL package in a fixture tree, whose power follows the CPU time of a process."""

import contextlib
import os
import time
from pathlib import Path

from support.live_counter import LiveCounter


class CpuCounter(LiveCounter):
    """It draws `busy_watts` more while the main thread of the process `follows` is on a CPU.

    With `lag_s`, the counter trails the truth by that time constant, and does not say so.
    """

    def __init__(self, sysfs, idle_watts, busy_watts, lag_s=0):
        super().__init__(sysfs, idle_watts, range_joules=262143)
        self.busy_watts, self.lag_s, self.follows = busy_watts, lag_s, None

    def _count(self):
        start = before = time.monotonic()
        cpu_s = shown_s = 0
        with (self._zone / "energy_uj").open("r+b", 0) as file:
            while not self._stopping.wait(0.001):
                with contextlib.suppress(OSError):
                    schedstat = Path(f"/proc/{self.follows}/schedstat").read_bytes()
                    cpu_s = int(schedstat.split()[0]) * 1e-9
                now = time.monotonic()
                shown_s += (cpu_s - shown_s) * (now - before) / (now - before + self.lag_s)
                before = now
                joules = self.idle_watts * (now - start) + self.busy_watts * shown_s
                os.pwrite(file.fileno(), b"%-19d\n" % round(joules * 1e6), 0)
