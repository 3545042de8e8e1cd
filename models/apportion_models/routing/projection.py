"""A map of the stops drawn from their distances alone, which gives the policy its directions.

It is exact for points in the plane, whatever their scale, shift and rotation, and a rough picture
of a globe or a road matrix. No length or limit is ever taken from it.
"""

import numpy as np

from apportion_models.arrays import SingleTable
from apportion_models.jit import Array, Real, inner, kernel, whole
from apportion_models.routing.metric import MATRIX, Metric, shortest_paths, squared_chord


@inner
def _squared_from(metric: Metric, stop: Real, n: int) -> Array:
    if metric.kind == MATRIX:
        squared = shortest_paths(metric.matrix, stop, False)
        for j in range(n):
            squared[j] *= squared[j]
    else:
        squared = np.empty(n)
        for j in range(n):
            squared[j] = squared_chord(metric, stop, j)
    return squared


@kernel
def project(metric: Metric, n: int) -> SingleTable:
    """float32 [n, 2], centred, with a mean squared radius of one. Trilateration on three pivots."""
    projection = np.zeros((n, 2), np.float32)
    origin = np.argmax(_squared_from(metric, whole(0), n))
    from_origin = _squared_from(metric, origin, n)
    east = np.argmax(from_origin)
    span = from_origin[east]
    if span == 0:
        return projection
    x, y = _squared_from(metric, east, n), np.empty(n)
    for j in range(n):
        x[j] = ((from_origin[j] - x[j]) / span + 1) / 2
        y[j] = from_origin[j] / span - x[j] * x[j]
    north = np.argmax(y)
    height = np.sqrt(max(y[north], 1e-10))
    from_north = _squared_from(metric, north, n)
    for j in range(n):
        rise = (from_origin[j] + from_origin[north] - from_north[j]) / span
        y[j] = min(max((rise / 2 - x[j] * x[north]) / height, -height), height)
    centre_x, centre_y, spread = x.mean(), y.mean(), 1e-20
    for j in range(n):
        spread += (x[j] - centre_x) ** 2 + (y[j] - centre_y) ** 2
    radius = np.sqrt(spread / n)
    for j in range(n):
        projection[j, 0], projection[j, 1] = (x[j] - centre_x) / radius, (y[j] - centre_y) / radius
    return projection
