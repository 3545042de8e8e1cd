"""Recombines routes with optional stops: where two share a pair of stops, one may take the other's
path between them. This changes a route's whole course, which the annealer's moves seldom do."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Indices, Integers, RealTables
from apportion_models.jit import Array, Real, brief, kernel, portable, whole
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.metric import Metric, distance
from apportion_models.routing.neighbours import insert_sorted
from apportion_models.routing.search.linked_route import LENGTH, LOAD, PRIZE, Penalties, energy

REQUIRED = 3  # The column after the route model's first three.
_MOST_REPLACED = 0.5  # Of a route. With more, every route soon becomes a copy of the best.


class Paths(NamedTuple):
    """Routes from the depot back to it, with their running totals."""

    stops: IndexTable  # [p, n + 1]
    ends: Integers  # [p], the index of the depot at the end
    totals: RealTables  # [p, n + 1, 4], on arrival at each stop; the depot counts at the end


@brief
def new_paths(count: int, n: int) -> Paths:
    stops = np.zeros((count, n + 1), np.uint32)
    return Paths(stops, np.ones(count, np.int64), np.empty((count, n + 1, 4)))


@brief
def store(metric: Metric, constraints: Constraints, paths: Paths, row: int, stops: Indices) -> None:
    path, totals, end = paths.stops[row], paths.totals[row], len(stops)
    totals[0, :] = 0.0
    for index in range(1, end + 1):
        stop = path[index] = stops[index] if index < end else stops[0]
        totals[index, LENGTH] = totals[index - 1, LENGTH] + distance(metric, path[index - 1], stop)
        totals[index, PRIZE] = totals[index - 1, PRIZE] + constraints.rewards[stop]
        totals[index, LOAD] = totals[index - 1, LOAD] + constraints.loads[stop]
        totals[index, REQUIRED] = totals[index - 1, REQUIRED] + constraints.required[stop]
    paths.ends[row] = end


@portable
def row_energy(constraints: Constraints, penalties: Penalties, paths: Paths, row: int) -> Real:
    totals, end = paths.totals, paths.ends[row]
    return energy(
        constraints,
        penalties,
        totals[row, end, LENGTH],
        totals[row, end, PRIZE],
        totals[row, end, LOAD],
    )


@brief
def ranked(
    constraints: Constraints, penalties: Penalties, paths: Paths, rows: Integers
) -> Integers:
    """The rows, least energy first."""
    order, energies = np.empty_like(rows), np.empty(len(rows))
    for index, row in enumerate(rows):
        insert_sorted(order, energies, index, row, row_energy(constraints, penalties, paths, row))
    return order


@portable
def _best_splice(
    constraints: Constraints,
    penalties: Penalties,
    paths: Paths,
    row: int,
    place: Array,
    donor: int,
    way: int,
) -> tuple[float, int, int]:
    """The energy after the best splice of a donor driven forward (`way` 1) or backward (-1), and
    the donor's first and last index."""
    own, theirs, stops = paths.totals[row], paths.totals[donor], paths.stops[donor]
    own_end, end = paths.ends[row], paths.ends[donor]
    best, finish = (np.inf, whole(0), whole(0)), end if way > 0 else 0
    for first in range(end - finish, finish, way):
        leaves = place[stops[first]]
        if leaves < 0 or paths.stops[row, leaves + 1] == stops[first + way]:
            continue
        furthest = leaves
        for last in range(first + way, finish + way, way):
            joins = own_end if last == finish else place[stops[last]]
            if 0 <= joins < leaves or joins - leaves > _MOST_REPLACED * own_end:
                break
            if joins <= furthest:
                continue
            furthest, low, high = joins, min(first, last), max(first, last)
            length = own[own_end, LENGTH] + (theirs[high, LENGTH] - theirs[low, LENGTH])
            length -= own[joins, LENGTH] - own[leaves, LENGTH]
            span = (leaves, joins - 1, low, high - 1)
            prize, load = _swapped(own, theirs, own_end, span, PRIZE), 0.0
            if constraints.quota:
                load = _swapped(own, theirs, own_end, span, LOAD)
            after = energy(constraints, penalties, length, prize, load)
            if (
                after < best[0]
                and _swapped(own, theirs, own_end, span, REQUIRED) == constraints.required_count
            ):
                best = (after, first, last)
    return best


@portable
def _swapped(own: Array, theirs: Array, end: int, span: tuple[int, ...], column: int) -> Real:
    """A route's total, with the stops between two that it shares replaced by the donor's."""
    leaves, joins, low, high = span
    ours = own[joins, column] - own[leaves, column]
    return own[end, column] + (theirs[high, column] - theirs[low, column] - ours)


@kernel
def splice(
    metric: Metric,
    constraints: Constraints,
    penalties: Penalties,
    paths: Paths,
    row: int,
    donors: Integers,
    most: int,
) -> None:
    """Make the best splice into a route, up to `most` times or until none gains."""
    n, own = len(constraints.rewards), paths.stops[row]
    place, child = np.empty(n, np.int64), np.empty(n + 1, np.uint32)
    for _ in range(most):
        end, place[:] = paths.ends[row], -1
        for index in range(end):
            place[own[index]] = index
        least, chosen, first, last = row_energy(constraints, penalties, paths, row), -1, 0, 0
        least -= 1e-9 * (abs(least) + paths.totals[row, end, PRIZE])
        for donor in donors:
            if donor == row:
                continue
            for way in range(1, -2 if metric.symmetric else 0, -2):
                after, start, stop = _best_splice(
                    constraints, penalties, paths, row, place, donor, way
                )
                if after < least:
                    least, chosen, first, last = after, donor, start, stop
        if chosen < 0:
            return
        size, joins = place[paths.stops[chosen, first]], place[paths.stops[chosen, last]] or end
        for index in range(size):
            child[index] = own[index]
        for index in range(first, last, 1 if last > first else -1):
            child[size], size = paths.stops[chosen, index], size + 1
        for index in range(joins, end):
            child[size], size = own[index], size + 1
        store(metric, constraints, paths, row, child[:size])
