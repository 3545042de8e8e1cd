"""Distances, computed on demand so that coordinates never become an n x n array."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Integers, Reals, RealTable
from apportion_models.jit import Real, brief, kernel, portable

MATRIX, PLANE, NEAREST, CEILING, ATT, TENTHS, THOUSANDTHS, SPHERE, GEO, ITEMS = range(10)
ENDED = 16  # Added to a kind of coordinates when the metric has an end.

_HALF, _ONE, _TEN, _THOUSAND = map(np.float32, (0.5, 1, 10, 1000))
# Up to about 70 km, three terms of the arcsine's series are right to 2e-13, and much faster.
_SMALL_ARC, _SIXTH, _THREE_FORTIETHS = np.float32(3e-5), np.float32(1 / 6), np.float32(3 / 40)


class Metric(NamedTuple):
    """Every route is a ring. For one that is open, or ends elsewhere than it starts, the way back
    to stop 0 is as long as the way to its end. For ITEMS, the way to an item is its weight."""

    kind: int
    coordinates: RealTable  # [n, 3]; on a globe, points on the sphere of diameter one
    matrix: RealTable  # [n, n], all finite; [0, 0] unless kind is MATRIX
    diameter: Real  # of the globe
    no_road: Real  # a distance this long stands for a road that is missing or of no use
    symmetric: bool
    end: int  # the stop that stands for the route's end, or -1
    to_end: Reals  # [n], the distances to that stop; empty if there is none


@portable
def squared_chord(metric: Metric, i: Real, j: Real) -> Real:
    x = metric.coordinates[i, 0] - metric.coordinates[j, 0]
    y = metric.coordinates[i, 1] - metric.coordinates[j, 1]
    z = metric.coordinates[i, 2] - metric.coordinates[j, 2]
    return x * x + y * y + z * z


@portable
def distance(metric: Metric, i: Real, j: Real) -> Real:
    if metric.kind == MATRIX:
        return metric.matrix[i, j]
    if metric.kind >= ITEMS:
        if metric.kind == ITEMS:
            return metric.coordinates[j, 0]
        if (j == metric.end) | (metric.symmetric & (i == metric.end)):
            return metric.to_end[i if j == metric.end else j]
    squared, kind = squared_chord(metric, i, j), metric.kind & (ENDED - 1)
    if kind == PLANE:
        return math.sqrt(squared)
    return ruled_distance(kind, metric.diameter, squared, i == j)


@portable
def ruled_distance(kind: int, diameter: Real, squared: Real, same_stop: bool) -> Real:
    # `math.floor` gives an integer on the CPU and a float on CUDA; times one, a float on both.
    if kind == NEAREST:
        return _ONE * math.floor(math.sqrt(squared) + _HALF)
    if kind == TENTHS:
        return _ONE * math.floor(_TEN * math.sqrt(squared)) / _TEN
    if kind == THOUSANDTHS:
        return _ONE * math.floor(_THOUSAND * math.sqrt(squared) + _HALF) / _THOUSAND
    if kind in (CEILING, ATT):
        return _ONE * math.ceil(math.sqrt(squared / _TEN if kind == ATT else squared))
    sine: Real = min(math.sqrt(squared), _ONE)
    if squared < _SMALL_ARC:
        arc = diameter * (sine + sine * squared * (_SIXTH + squared * _THREE_FORTIETHS))
    else:
        arc = diameter * math.asin(sine)
    return arc if kind == SPHERE or same_stop else _ONE * math.floor(arc + _ONE)


@kernel
def shortest_paths(matrix: RealTable, stop: int, inward: bool) -> Reals:
    """The shortest way from `stop` to each stop, or from each to `stop` (Dijkstra)."""
    n = len(matrix)
    lengths = np.full(n, np.inf)
    waiting = np.arange(n)
    lengths[stop] = 0.0
    closest = stop
    for left in range(n - 1, 0, -1):
        settled = waiting[closest]
        waiting[closest] = waiting[left]
        closest, shortest = 0, np.inf
        for place in range(left):
            j = waiting[place]
            road = matrix[j, settled] if inward else matrix[settled, j]
            lengths[j] = min(lengths[j], lengths[settled] + road)
            if lengths[j] < shortest:
                closest, shortest = place, lengths[j]
    return lengths


@brief
def distances(metric: Metric, tails: Integers, heads: Integers) -> Reals:
    lengths = np.empty(len(tails))
    for index in range(len(tails)):
        lengths[index] = distance(metric, tails[index], heads[index])
    return lengths


@kernel
def tabulate(metric: Metric, n: int) -> RealTable:
    """The distances between coordinates, as a matrix."""
    matrix = np.zeros((n, n))
    for i in range(n):
        for j in range(i):
            matrix[i, j] = matrix[j, i] = distance(metric, j, i)
    for i in range(0 if metric.symmetric else len(metric.to_end)):
        matrix[i, 0] = metric.to_end[i]
    return matrix


@brief
def lengths_to(metric: Metric, n: int, stop: int) -> Reals:
    lengths = np.empty(n)
    for i in range(n):
        lengths[i] = distance(metric, i, stop)
    return lengths


@brief
def radius_of(metric: Metric, n: int) -> float:
    """The longest way to stop 0."""
    radius = 0.0
    for i in range(n):
        radius = max(radius, distance(metric, i, 0))
    return radius
