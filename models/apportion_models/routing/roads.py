"""Makes a caller's matrix fit for the kernels, and finds out what kind it is."""

import math
from collections.abc import Iterator

import numpy as np

from apportion_models.jit import Array

_LONGEST_ROAD = 1e120  # Its square, and a penalty made from it, are still finite.
_BAND = 128  # Rows. A large matrix is judged in the cache, and only until one band settles it.


def _bands(matrix: Array) -> Iterator[slice]:
    return (slice(first, first + _BAND) for first in range(0, len(matrix), _BAND))


def is_symmetric(matrix: Array) -> bool:
    return all(
        np.array_equal(matrix[band, band.start :].T, matrix[band.start :, band])
        for band in _bands(matrix)
    )


def has_whole_roads(matrix: Array, no_road: float) -> bool:
    parts = (matrix[band] for band in _bands(matrix))
    return all(((roads == np.floor(roads)) | (roads >= no_road)).all() for roads in parts)


def finite_matrix(values: Array, useful: float, other_costs: float) -> tuple[Array, float, float]:
    """Missing roads, and stand-ins such as 1e18, become the least penalty that keeps the order of
    all solutions, so that sums lose no precision. Also returns the smallest such penalty, and a
    length that only a route over a missing road exceeds."""
    matrix = np.minimum(values, _LONGEST_ROAD)
    factor = 2.0 * len(matrix)
    missing = values > min(useful, np.finfo(float).max)
    np.fill_diagonal(matrix, 0.0)
    np.fill_diagonal(missing, False)
    matrix[missing] = 0.0
    longest, stand_in = float(matrix.max()), math.inf
    if useful == math.inf:  # Otherwise lengths meet a limit, and have to stay as they are.
        second = float(matrix.max(where=matrix < longest, initial=0.0))
        if second and (enough := 2 * factor * second + 2 * other_costs) < longest:
            matrix[matrix == longest] = longest = stand_in = enough
    reach = min(factor * longest, useful) or min(1.0, useful)
    matrix[missing] = penalty = 2 * reach or 1.0
    return matrix, min(stand_in, penalty), reach
