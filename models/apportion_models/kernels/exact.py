"""Optimal routes for tiny instances, by dynamic programming over sets of stops."""

import numpy as np

from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.jit import Array, kernel, whole
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.rules import FLEET, SELECTION, Rules, allows, carry, set_out

EXACT_STOPS = 12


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
def _table(metric: Metric, n: int) -> Array:
    lengths = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            lengths[i, j] = distance(metric, i, j)
    return lengths


@kernel
def _best_route(lengths: Array, rules: Rules) -> Array:
    """Of equal costs, the shortest. With no feasible route, the nearest miss."""
    n = len(lengths)
    shortest, previous = _shortest_through(lengths)
    best, chosen, last = (np.inf, np.inf, np.inf), 0, 0
    for visited in range(len(shortest) - 1 if rules.visit_all else 0, len(shortest)):
        prize, load, owed = 0.0, rules.loads[0], rules.owed
        for stop in range(1, n):
            if visited >> (stop - 1) & 1:
                prize, load = prize + rules.prizes[stop], load + rules.loads[stop]
                owed -= rules.required[stop]
        for stop in range(n if load >= rules.bound and not owed else 0):
            length = shortest[visited, stop] + lengths[stop, 0]
            cost = -prize if rules.kind == SELECTION else length - prize
            rank = (max(length - rules.limit, 0.0), cost, length)
            if length < np.inf and rank < best:
                best, chosen, last = rank, visited, stop
    route, size = np.zeros(n, np.uint32), 0
    while last != 0:
        size += 1
        route[n - size] = last
        chosen, last = chosen ^ 1 << (last - 1), whole(previous[chosen, last])
    return route[n - size - 1 :]


@kernel
def _feasible_routes(lengths: Array, rules: Rules) -> tuple[Array, Array]:
    """For each set: the least length of a vehicle's route, and its stops at four bits each.

    Depth first. A path is dropped if the shortest yet through its stops to its last is no later.
    """
    n = len(lengths)
    least, orders = np.full(1 << (n - 1), np.inf), np.zeros(1 << (n - 1), np.int64)
    known = np.full((len(least), n, 2), np.inf)
    paths = [(whole(0), whole(0), set_out(rules, rules.spare))]
    while paths:
        visited, order, haul = paths.pop()
        here = order & 15
        length = haul.length + lengths[here, 0]
        if length < least[visited] and allows(rules, haul, here, whole(0), lengths[here, 0], 0.0):
            least[visited], orders[visited] = length, order
        for stop in range(1, n):
            leg, more = lengths[here, stop], visited | 1 << (stop - 1)
            if more != visited and allows(rules, haul, here, stop, leg, 0.0):
                onward, rival = carry(rules, haul, here, stop, leg), known[more, stop]
                if onward.length < rival[0] or onward.time < rival[1]:
                    paths.append((more, order << 4 | stop, onward))
                if onward.length < rival[0]:
                    rival[0], rival[1] = onward.length, onward.time
    return least, orders


@kernel
def _best_routes(lengths: Array, rules: Rules) -> Array:
    """The best partition into routes. With none, one route through all the stops."""
    n, (least, orders) = len(lengths), _feasible_routes(lengths, rules)
    vehicles, left = min(rules.vehicles, n - 1), len(least) - 1
    total = np.full((vehicles + 1, len(least)), np.inf)
    first_route = np.zeros(total.shape, np.int64)
    for count in range(vehicles + 1):
        total[count, 0] = 0.0
        for stops in range(1, len(least) if count else 0):
            lowest, part = stops & -stops, stops
            while part:
                length = least[part] + total[count - 1, stops ^ part]
                if part & lowest and length < total[count, stops]:
                    total[count, stops], first_route[count, stops] = length, part
                part = (part - 1) & stops
    if total[vehicles, left] == np.inf:
        return np.arange(n).astype(np.uint32)
    route, start = np.zeros(2 * n, np.uint32), 2 * n
    while left:
        order, left = orders[first_route[vehicles, left]], left ^ first_route[vehicles, left]
        while order:
            start -= 1
            route[start], order = order & 15, order >> 4
        start, vehicles = start - 1, vehicles - 1
    return route[min(start, 2 * n - 1) :]


@kernel
def solve_exactly(metric: Metric, rules: Rules) -> tuple[Array, float]:
    """The best solution's stops, and its cost. Not for uncertain prizes."""
    lengths = _table(metric, len(rules.prizes))
    stops = _best_routes(lengths, rules) if rules.kind == FLEET else _best_route(lengths, rules)
    return appraised(metric, rules, stops)
