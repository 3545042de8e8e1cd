"""The one module that imports numba-cuda: kernel entry points, launches and device memory.

Each kernel finds its thread's share of the work, and hands it to the steps that the CPU runs too.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import config

from apportion_models.kernels.batch import Batch, Draw, draw_row, lean_stop, review_chain
from apportion_models.kernels.cache import enable_cache
from apportion_models.kernels.decoder import H, Scores
from apportion_models.kernels.jit import AnyFunction, Array
from apportion_models.kernels.rollout import LIVE_FEATURES, Rollouts
from apportion_models.kernels.walk import SLOTS, Trail

# numba-cuda 0.30 looks this name up on import, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402

SIMULATED = bool(config.ENABLE_CUDASIM)
# A rollout takes many registers. The simulator starts a Python thread for each one of a block.
_BLOCK = 1 if SIMULATED else 64
_OUT_OF_MEMORY = re.compile("out.of.memory|failed to allocate", re.IGNORECASE)

warnings.filterwarnings("ignore", "Grid size .* will likely result in GPU under-utilization")


def _kernel(function: AnyFunction) -> Any:
    dispatcher = cuda.jit(function)
    if not SIMULATED:
        from numba.cuda.dispatcher import CUDACache

        enable_cache(dispatcher, CUDACache)
    return dispatcher


@_kernel
def draw_rows(
    batch: Batch, draw: Draw, rows: Array, first: int, last: int, unvisited: Array, orders: Array
) -> None:
    """The last two are each thread's memory: float32 [threads, n] and uint32 [threads, 2, n]."""
    thread = cuda.grid(1)
    if first + thread < last:
        memory = Trail(
            unvisited[thread],
            orders[thread, 0],
            orders[thread, 1],
            cuda.local.array(SLOTS, np.uint32),
            cuda.local.array(SLOTS, np.uint32),
            cuda.local.array(SLOTS, np.float32),
        )
        scores = Scores(
            cuda.local.array(LIVE_FEATURES, np.float32),
            cuda.local.array(H, np.float32),
            cuda.local.array(SLOTS, np.float32),
        )
        draw_row(batch, draw, rows[first + thread], memory, scores)


@_kernel
def review_chains(batch: Batch, draw: Draw, group: int) -> None:
    if cuda.grid(1) < len(draw.keys):
        review_chain(batch, draw, group, cuda.grid(1))


@_kernel
def lean_stops(batch: Batch, draw: Draw, group: int) -> None:
    if cuda.grid(1) < len(batch.chain_of_stop):
        lean_stop(batch, draw, group, cuda.grid(1))


@_kernel
def gather_rows(out: Rollouts, rows: Array, stops: Array, sizes: Array) -> None:
    thread = cuda.grid(1)
    if thread < len(rows):
        sizes[thread] = out.sizes[rows[thread]]
        for place in range(sizes[thread]):
            stops[thread, place] = out.stops[rows[thread], place]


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
