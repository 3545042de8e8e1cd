"""Optimal routes for tiny instances, by dynamic programming over sets of stops."""

import numpy as np

from apportion_models.kernels.jit import Array, kernel, whole
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.rules import Rules


@kernel
def _shortest_through(lengths: Array) -> tuple[Array, Array]:
    """For each set and last stop: the shortest path from the depot, and the stop before the last.

    Stop j is bit j - 1 of a set.
    """
    n = len(lengths)
    shortest = np.full((1 << (n - 1), n), np.inf)
    previous = np.zeros(shortest.shape, np.uint8)
    shortest[0, 0] = 0.0
    for visited in range(1, len(shortest)):
        for last in range(1, n):
            if visited >> (last - 1) & 1:
                before, best, best_stop = visited ^ 1 << (last - 1), np.inf, 0
                for stop in range(n):
                    length = shortest[before, stop] + lengths[stop, last]
                    best_stop, best = stop if length < best else best_stop, min(length, best)
                shortest[visited, last], previous[visited, last] = best, best_stop
    return shortest, previous


@kernel
def solve_exactly(metric: Metric, rules: Rules) -> tuple[Array, float]:
    """The best route's stops, from the depot on, and its cost. Of equal prizes, the shortest."""
    n = len(rules.prizes)
    lengths = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            lengths[i, j] = distance(metric, i, j)
    shortest, previous = _shortest_through(lengths)
    best, chosen, last = (np.inf, np.inf), 0, 0
    for visited in range(len(shortest) - 1 if rules.visit_all else 0, len(shortest)):
        prize = 0.0
        for stop in range(1, n):
            prize += rules.prizes[stop] * (visited >> (stop - 1) & 1)
        for stop in range(n):
            length = shortest[visited, stop] + lengths[stop, 0]
            if length <= rules.limit and (-prize, length) < best:
                best, chosen, last = (-prize, length), visited, stop
    backward, size = np.zeros(n, np.uint32), 0
    while last != 0:
        backward[size], size = last, size + 1
        chosen, last = chosen ^ 1 << (last - 1), whole(previous[chosen, last])
    return backward[: size + 1][::-1].copy(), best[1] if rules.visit_all else best[
        0
    ] - rules.prizes[0]
