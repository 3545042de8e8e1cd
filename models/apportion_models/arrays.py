"""Annotations that give Numba an array's type too. Every array is contiguous."""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

Flags = Annotated[NDArray[Any], numba.boolean[::1]]
Integers = Annotated[NDArray[Any], numba.int64[::1]]
Indices = Annotated[NDArray[Any], numba.uint32[::1]]
Reals = Annotated[NDArray[Any], numba.float64[::1]]
"""float32 on a GPU, as are the other real numbers."""
Singles = Annotated[NDArray[Any], numba.float32[::1]]
Keys = Annotated[NDArray[Any], numba.uint64[::1]]
Offsets = Annotated[NDArray[Any], numba.int32[::1]]

ByteTable = Annotated[NDArray[Any], numba.uint8[:, ::1]]
CountTable = Annotated[NDArray[Any], numba.uint16[:, ::1]]
OffsetTable = Annotated[NDArray[Any], numba.int32[:, ::1]]
IntegerTable = Annotated[NDArray[Any], numba.int64[:, ::1]]
IndexTable = Annotated[NDArray[Any], numba.uint32[:, ::1]]
RealTable = Annotated[NDArray[Any], numba.float64[:, ::1]]
SingleTable = Annotated[NDArray[Any], numba.float32[:, ::1]]

IndexTables = Annotated[NDArray[Any], numba.uint32[:, :, ::1]]
RealTables = Annotated[NDArray[Any], numba.float64[:, :, ::1]]
SingleTables = Annotated[NDArray[Any], numba.float32[:, :, ::1]]

Key = Annotated[Any, numba.uint64]
"""Of a stream of random numbers."""


def record_type(**fields: Any) -> np.dtype[Any]:
    return np.dtype([*fields.items()], align=True)
