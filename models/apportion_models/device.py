"""Finds out whether a GPU can be used."""

import ctypes
from importlib.util import find_spec

from numba import config

DEVICES = ("auto", "cpu", "cuda")


class DeviceError(Exception):
    """The GPU cannot be used. The message says why."""


def find_gpu() -> str:
    """The GPU's name."""
    if find_spec("numba_cuda") is None:
        raise DeviceError("numba-cuda is not installed; install the `gpu` extra")
    try:
        # numba-cuda would take half a second to find that there is no driver.
        if not config.ENABLE_CUDASIM:  # type: ignore[attr-defined]
            ctypes.CDLL("libcuda.so.1")
        from apportion_models import cuda

        return cuda.device_name()
    except Exception as error:  # The driver, its bindings and the compiler share no error class.
        cause = " ".join(str(error).split())[:300]
        raise DeviceError(f"no usable GPU: {cause or type(error).__name__}") from None
