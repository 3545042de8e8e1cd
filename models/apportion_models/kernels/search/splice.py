"""Recombines routes with optional stops: where two share a pair of stops, one may take the other's
path between them. This changes a route's whole course, which the annealer's moves seldom do."""

from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array, brief, kernel, whole
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.rules import Rules
from apportion_models.kernels.search.route import LENGTH, PRIZE, Prices, energy

_MOST_REPLACED = 0.5  # Of a route. With more, every route soon becomes a copy of the best.


class Paths(NamedTuple):
    """Routes from the depot back to it, with their running totals."""

    stops: Array  # uint32 [p, n + 1]
    ends: Array  # int64 [p], the index of the depot at the end
    totals: Array  # [p, n + 1, 2], on arrival at each stop


@brief
def new_paths(count: int, n: int) -> Paths:
    stops = np.zeros((count, n + 1), np.uint32)
    return Paths(stops, np.ones(count, np.int64), np.zeros((count, n + 1, 2)))


@brief
def store(metric: Metric, rules: Rules, paths: Paths, row: int, stops: Array) -> None:
    path, totals, end = paths.stops[row], paths.totals[row], len(stops)
    for index in range(1, end + 1):
        stop = path[index] = stops[index] if index < end else stops[0]
        totals[index, LENGTH] = totals[index - 1, LENGTH] + distance(metric, path[index - 1], stop)
        totals[index, PRIZE] = totals[index - 1, PRIZE] + rules.prizes[stop]
    paths.ends[row] = end


@brief
def energies(rules: Rules, prices: Prices, paths: Paths, rows: Array) -> Array:
    out = np.empty(len(rows))
    for index, row in enumerate(rows):
        totals = paths.totals[row, paths.ends[row]]
        out[index] = energy(rules, prices, totals[LENGTH], totals[PRIZE])
    return out


@kernel
def _best_splice(
    rules: Rules, prices: Prices, paths: Paths, row: int, place: Array, donor: int, way: int
) -> tuple[float, int, int]:
    """The energy after the best splice of a donor driven forward (`way` 1) or backward (-1), and
    the donor's first and last index."""
    own, theirs, stops, end = (
        paths.totals[row],
        paths.totals[donor],
        paths.stops[donor],
        paths.ends[donor],
    )
    length, prize = own[paths.ends[row], LENGTH], own[paths.ends[row], PRIZE]
    best, finish = (np.inf, whole(0), whole(0)), end if way > 0 else 0
    for first in range(end - finish, finish, way):
        leaves = place[stops[first]]
        if leaves < 0 or paths.stops[row, leaves + 1] == stops[first + way]:
            continue
        furthest = leaves
        for last in range(first + way, finish + way, way):
            joins = paths.ends[row] if last == finish else place[stops[last]]
            if 0 <= joins < leaves or joins - leaves > _MOST_REPLACED * paths.ends[row]:
                break
            if joins <= furthest:
                continue
            furthest = joins
            longer = way * (theirs[last, LENGTH] - theirs[first, LENGTH])
            longer -= own[joins, LENGTH] - own[leaves, LENGTH]
            richer = way * (theirs[last, PRIZE] - theirs[first, PRIZE])
            richer -= own[joins, PRIZE] - own[leaves, PRIZE]
            if way < 0:
                richer += rules.prizes[stops[last]] - rules.prizes[stops[first]]
            after = energy(rules, prices, length + longer, prize + richer)
            if after < best[0]:
                best = (after, first, last)
    return best


@kernel
def splice(
    metric: Metric, rules: Rules, prices: Prices, paths: Paths, row: int, donors: Array, most: int
) -> int:
    """Make the best splice into a route, up to `most` times or until none gains. Counts them."""
    n, own = len(rules.prizes), paths.stops[row]
    place, child = np.empty(n, np.int64), np.empty(n + 1, np.uint32)
    for made in range(most):
        end, place[:] = paths.ends[row], -1
        for index in range(end):
            place[own[index]] = index
        length, prize = paths.totals[row, end, LENGTH], paths.totals[row, end, PRIZE]
        least, chosen, first, last = energy(rules, prices, length, prize) - 1e-9 * prize, -1, 0, 0
        for donor in donors:
            for way in range(1, -2 if metric.symmetric else 0, -2):
                after, start, stop = _best_splice(rules, prices, paths, row, place, donor, way)
                if after < least:
                    least, chosen, first, last = after, donor, start, stop
        if chosen < 0:
            return made
        size, joins = place[paths.stops[chosen, first]], place[paths.stops[chosen, last]] or end
        for index in range(size):
            child[index] = own[index]
        for index in range(first, last, 1 if last > first else -1):
            child[size], size = paths.stops[chosen, index], size + 1
        for index in range(joins, end):
            child[size], size = own[index], size + 1
        store(metric, rules, paths, row, child[:size])
    return most
