"""The ways in which a function is compiled."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Real = Any  # A scalar whose width Numba infers.
Function = TypeVar("Function", bound=Callable[..., Any])

whole = cast(Callable[[Any], int], np.int64)
"""Makes an index signed. On a constant, it stops Numba from compiling a callee for that value."""

# Not fastmath=True, which also lets the compiler assume that there is no infinity.
_FREE_ORDER = {"reassoc", "contract", "nsz", "arcp"}
# Without the runtime, Numba counts no references to the arrays that a step is handed.
_PORTABLE = {"forceinline": True, "_nrt": False, "error_model": "numpy"}


def _cache_folder() -> str | None:
    """Numba's cache misses a change to a helper in another file, so key it on all the sources."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("apportion")
    folder = Path(root, hashlib.sha256(os.fsencode(__file__) + sources).hexdigest()[:16])
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder) if os.access(folder, os.W_OK) else None


_CACHE_FOLDER = _cache_folder()


def kernel(function: Function) -> Function:
    """A CPU entry point: cached on disk, and run without the GIL."""
    return _compile(function, nogil=True)


def brief(function: Function) -> Function:
    """A kernel that keeps the GIL, because it takes less time than getting the GIL back."""
    return _compile(function, nogil=False)


def _compile(function: Function, nogil: bool) -> Function:
    return cached(numba.njit, function, nogil=nogil, error_model="numpy")


def cached(jit: Callable[..., Any], function: Function, **options: Any) -> Function:
    """Apply one of Numba's decorators, with this package's cache folder."""
    host_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = _CACHE_FOLDER  # type: ignore[attr-defined]
    try:
        return cast(Function, jit(cache=_CACHE_FOLDER is not None, **options)(function))
    finally:
        numba.config.CACHE_DIR = host_folder  # type: ignore[attr-defined]


def portable(function: Function) -> Function:
    """A step that allocates nothing, and so compiles for the CPU and for CUDA."""
    return register_jitable(**_PORTABLE, fastmath=False)(function)


def vectorised(function: Function) -> Function:
    """A portable step whose sums may be reordered. Never for lengths, which meet exact limits."""
    return register_jitable(**_PORTABLE, fastmath=_FREE_ORDER)(function)


def is_cached() -> bool:
    """Whether an earlier process has compiled these sources."""
    return _CACHE_FOLDER is not None and any(Path(_CACHE_FOLDER).glob("*/*.nbi"))
