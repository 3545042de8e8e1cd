"""A Hilbert curve, along which near stops are mostly near in order."""

import numpy as np

from apportion_models.arrays import Integers, SingleTable
from apportion_models.jit import kernel, whole

CURVED_STOPS = 2000
"""With more stops than this, given by coordinates, the kernels' numbering follows the curve."""

_BITS = 20  # Of each coordinate.


@kernel
def curve_keys(points: SingleTable) -> Integers:
    """Each one's place on the curve. `points` is float32 [n, 2]."""
    side = 1 << _BITS
    low = np.float64(points.min())
    cells = (side - 1) / (points.max() - low + 1e-6)
    keys = np.empty(len(points), np.int64)
    for i in range(len(points)):
        x, y = whole((points[i, 0] - low) * cells), whole((points[i, 1] - low) * cells)
        key = 0
        for bit in range(_BITS - 1, -1, -1):
            right, up = x >> bit & 1, y >> bit & 1
            key = 4 * key + (3 * right ^ up)
            turn, mirror = (x ^ y) * (1 - up), (side - 1) * right * (1 - up)
            x, y = x ^ turn ^ mirror, y ^ turn ^ mirror
        keys[i] = key
    return keys
