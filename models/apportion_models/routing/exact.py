"""Optimal routes for tiny instances, by dynamic programming over sets (Held and Karp, 1962)."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.jit import Array, inner, kernel, whole
from apportion_models.routing.constraints import (
    SELECTION,
    Constraints,
)
from apportion_models.routing.data_list import DataList
from apportion_models.routing.metric import Metric, distance

EXACT_STOPS = 12  # The work doubles with each stop, and here it passes that of a search.


@inner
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


@inner
def distance_table(metric: Metric, n: int) -> Array:
    lengths = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            lengths[i, j] = distance(metric, i, j)
    return lengths


@inner
def _best_route(lengths: Array, constraints: Constraints) -> Array:
    """Of equal costs, the shortest. With no feasible route, the nearest miss."""
    n = len(lengths)
    shortest, previous = _shortest_through(lengths)
    best, chosen, last = (np.inf, np.inf, np.inf), 0, 0
    for visited in range(len(shortest) - 1 if constraints.visit_all else 0, len(shortest)):
        prize, load, required_left = 0.0, constraints.loads[0], constraints.required_count
        for stop in range(1, n):
            if visited >> (stop - 1) & 1:
                prize, load = prize + constraints.rewards[stop], load + constraints.loads[stop]
                required_left -= constraints.required[stop]
        for stop in range(n if load >= constraints.quota and not required_left else 0):
            length = shortest[visited, stop] + lengths[stop, 0]
            cost = -prize if constraints.kind == SELECTION else length - prize
            rank = (max(length - constraints.max_length, 0.0), cost, length)
            if length < np.inf and rank < best:
                best, chosen, last = rank, visited, stop
    route, size = np.zeros(n, np.uint32), 0
    while last != 0:
        size += 1
        route[n - size] = last
        chosen, last = chosen ^ 1 << (last - 1), whole(previous[chosen, last])
    return route[n - size - 1 :]


@kernel
def optimal_route(metric: Metric, constraints: Constraints) -> Indices:
    """Of a single route with certain prizes."""
    return _best_route(distance_table(metric, len(constraints.rewards)), constraints)


@kernel
def optimal_routes(held: DataList) -> list[Indices]:
    return [optimal_route(data.metric, data.constraints) for data in held.rows]
