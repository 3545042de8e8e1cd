"""The one module that imports numba-cuda: compiling, launches and device memory."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import config

from apportion_models.declared import AnyFunction
from apportion_models.kernel_cache import enable_cache

# numba-cuda 0.30 looks this name up on import, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda as cuda  # noqa: E402

SIMULATED = bool(config.ENABLE_CUDASIM)
# A rollout takes many registers. The simulator starts a Python thread for each one of a block.
_BLOCK = 1 if SIMULATED else 64
_OUT_OF_MEMORY = re.compile("out.of.memory|failed to allocate", re.IGNORECASE)

warnings.filterwarnings("ignore", "Grid size .* will likely result in GPU under-utilization")


def gpu_kernel(function: AnyFunction) -> Any:
    dispatcher = cuda.jit(function)
    if not SIMULATED:
        from numba.cuda.dispatcher import CUDACache

        enable_cache(dispatcher, CUDACache)
    return dispatcher


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    kernel[-(-threads // _BLOCK), _BLOCK](*arguments)


def upload(value: Any) -> Any:
    """Every array in a nest of named tuples."""
    if isinstance(value, tuple):
        return type(value)(*map(upload, value))
    return cuda.to_device(value) if isinstance(value, np.ndarray) else value


def allocate(shape: int | tuple[int, ...], dtype: type) -> Any:
    return cuda.device_array(shape, dtype)


def wait() -> None:
    cuda.synchronize()


def device_name() -> str:
    """Raises numba-cuda's own error, with the cause, if there is no usable GPU."""
    if SIMULATED:
        return "the CUDA simulator"
    name = cuda.current_context().device.name
    return name.decode() if isinstance(name, bytes) else str(name)


@contextmanager
def memory_errors() -> Iterator[None]:
    """The driver, cuda-core and ONNX Runtime each have their own class for a full device."""
    try:
        yield
    except Exception as error:
        if _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError(str(error)) from None
        raise
