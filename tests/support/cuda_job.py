"""What a job does with the stand-in CUDA driver."""

import ctypes

KERNEL, COPY, FILL, PEER_COPY = 10, 1, 2, 22

driver = ctypes.CDLL("libcuda.so.1")
driver.stand_in_launch.argtypes = [ctypes.c_uint32, ctypes.c_size_t, *[ctypes.c_double] * 2]


def use(device=0):
    context = ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device) == 0
    assert driver.cuCtxSetCurrent(context) == 0


def launch(seconds, watts=0, stream=1, kind=KERNEL):
    assert driver.stand_in_launch(kind, stream, seconds, watts) == 0


def wait():
    assert driver.cuCtxSynchronize() == 0


def cupti():
    return ctypes.CDLL("libcupti.so")


def variable(library, name):
    return ctypes.c_int.in_dll(library, f"stand_in_{name}")
