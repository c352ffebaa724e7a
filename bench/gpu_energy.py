"""NVML's counter of the first visible GPU, read with none of Jouleflow's code."""

import ctypes
import time


class Counter:
    def __init__(self):
        # CUDA and NVML number the cards differently, but agree on their bus addresses.
        driver, address = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(32)
        self.nvml, self.card = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
        call(driver.cuInit, 0)
        call(driver.cuDeviceGetPCIBusId, address, len(address), 0)
        call(self.nvml.nvmlInit_v2)
        call(self.nvml.nvmlDeviceGetHandleByPciBusId_v2, address, ctypes.byref(self.card))

    def joules(self):
        millijoules = ctypes.c_ulonglong()
        call(self.nvml.nvmlDeviceGetTotalEnergyConsumption, self.card, ctypes.byref(millijoules))
        return millijoules.value / 1000

    def next_reading(self):
        """The time and the joules at the counter's next update. It has about ten a second."""
        stale, deadline = self.joules(), time.monotonic() + 5
        while (joules := self.joules()) == stale:
            if time.monotonic() > deadline:
                raise RuntimeError("NVML's energy counter does not move")
            time.sleep(0.002)
        return time.monotonic(), joules


def call(function, *arguments):
    if status := function(*arguments):
        raise RuntimeError(f"{function.__name__} failed with status {status}")
