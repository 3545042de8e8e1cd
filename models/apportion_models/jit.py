"""The ways in which a function is compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import register_jitable
from numpy.typing import NDArray

from apportion_models.declared import AnyFunction, link
from apportion_models.kernel_cache import enable_cache

Array = NDArray[Any]
Real = Any  # A scalar whose width Numba infers.

whole = cast(Callable[[Any], int], np.int64)
"""Makes an index signed. On a constant, it stops Numba from compiling a callee for that value."""

unsigned = cast(Callable[[Any], int], np.uint32)
"""Makes an index unsigned, so that using it takes no test of its sign."""

# Not fastmath=True, which also lets the compiler assume that there is no infinity.
_FREE_ORDER = {"reassoc", "contract", "nsz", "arcp"}
# Without the runtime, Numba counts no references to the arrays that a step is handed.
_PORTABLE = {"forceinline": True, "_nrt": False, "error_model": "numpy"}


def kernel[Function: AnyFunction](function: Function) -> Function:
    """A CPU entry point: cached on disk, and run without the GIL. Its annotations are the types
    that it is compiled for ahead of a request, and that other kernels call it with."""
    return _compile(function, nogil=True)


def brief[Function: AnyFunction](function: Function) -> Function:
    """A kernel that keeps the GIL, because it takes less time than getting the GIL back."""
    return _compile(function, nogil=False)


def shared_step[Function: AnyFunction](function: Function) -> Function:
    """A large `step`, which is compiled once for all the kernels that call it."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def _compile[Function: AnyFunction](function: Function, **options: Any) -> Function:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    if dispatcher is not function:  # As it is under NUMBA_DISABLE_JIT.
        enable_cache(dispatcher, FunctionCache)
        link(dispatcher)
    return cast(Function, dispatcher)


def inner[Function: AnyFunction](function: Function) -> Function:
    """A step that may allocate, and that only kernels call. It compiles sooner for having no way in
    from Python."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return register_jitable(**options)(function)


def portable[Function: AnyFunction](function: Function) -> Function:
    """A step that allocates nothing, and so compiles for the CPU and for CUDA."""
    return register_jitable(**_PORTABLE, fastmath=False)(function)


def vectorised[Function: AnyFunction](function: Function) -> Function:
    """A portable step whose sums may be reordered. Never for lengths, which meet exact limits."""
    return register_jitable(**_PORTABLE, fastmath=_FREE_ORDER)(function)
