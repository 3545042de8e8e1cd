"""A single route as a ring of stops through stop 0, edited by insertion and removal. Each edit is
logged, so a rejected move is undone in time that does not grow with the instance."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Flags, IndexTable, Indices, Reals, RealTable
from apportion_models.jit import Array, Real, brief, kernel, portable
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.metric import Metric, distance

LENGTH, PRIZE, LOAD = range(3)  # A route's totals.
MOST_EDITS = 160  # More than a move removes and inserts.
_ZERO = np.float32(0)


class LinkedRoute(NamedTuple):
    after: Indices  # [n]
    before: Indices  # [n]
    leg: Reals  # [n], from each visited stop to the next
    visited: Flags  # [n]
    totals: Reals  # [3]
    log: IndexTable  # [MOST_EDITS, 2], the stop inserted or removed, and the stop before it
    logged: RealTable  # [MOST_EDITS, 2], their legs before the edit


class Penalties(NamedTuple):
    """What the annealer pays for each unit, as well as the prizes that it gives up. A route may
    break a constraint for a while."""

    length: Real
    excess: Real  # More, for length over the limit.
    load: Real  # A reward.
    load_violation: Real  # For load short of the quota.


@portable
def energy(
    constraints: Constraints, penalties: Penalties, length: Real, prize: Real, load: Real
) -> Real:
    broken = penalties.excess * (length - min(length, constraints.max_length))
    broken += penalties.load_violation * max(constraints.quota - load, _ZERO)
    return penalties.length * length + broken - prize - penalties.load * load


@portable
def total_energy(constraints: Constraints, penalties: Penalties, totals: Array) -> Real:
    return energy(constraints, penalties, totals[LENGTH], totals[PRIZE], totals[LOAD])


@portable
def _link(route: LinkedRoute, tail: Real, head: Real, leg: Real) -> None:
    route.after[tail], route.before[head], route.leg[tail] = head, tail, leg


@kernel
def link_route(metric: Metric, constraints: Constraints, stops: Indices) -> LinkedRoute:
    """The totals are left to `recompute_totals`."""
    n = len(constraints.rewards)
    route = LinkedRoute(
        np.zeros(n, np.uint32),
        np.zeros(n, np.uint32),
        np.zeros(n),
        np.zeros(n, np.bool_),
        np.zeros(3),
        np.empty((MOST_EDITS, 2), np.uint32),
        np.empty((MOST_EDITS, 2)),
    )
    for place, stop in enumerate(stops):
        following = stops[place + 1] if place + 1 < len(stops) else stops[0]
        _link(route, stop, following, distance(metric, stop, following))
        route.visited[stop] = True
    return route


@brief
def list_stops(after: Indices) -> Indices:
    """From stop 0 on."""
    stops, size, stop = np.zeros(len(after), np.uint32), 1, after[0]
    while stop:
        stops[size], size, stop = stop, size + 1, after[stop]
    return stops[:size]


@portable
def recompute_totals(constraints: Constraints, route: LinkedRoute) -> None:
    """Sum afresh, so that rounding errors cannot build up."""
    length, prize, load = route.leg[0], constraints.rewards[0], constraints.loads[0]
    stop = route.after[0]
    while stop:
        length, prize = length + route.leg[stop], prize + constraints.rewards[stop]
        load, stop = load + constraints.loads[stop], route.after[stop]
    route.totals[LENGTH], route.totals[PRIZE], route.totals[LOAD] = length, prize, load


@portable
def _log_edit(
    constraints: Constraints,
    route: LinkedRoute,
    edit: int,
    stop: Real,
    previous: Real,
    longer: Real,
    sign: Real,
) -> None:
    """Log an edit that is about to be made, and add it to the totals."""
    route.log[edit, 0], route.log[edit, 1] = stop, previous
    route.logged[edit, 0], route.logged[edit, 1] = route.leg[stop], route.leg[previous]
    route.totals[LENGTH] += longer
    route.visited[stop] = sign > _ZERO
    route.totals[PRIZE] += sign * constraints.rewards[stop]
    route.totals[LOAD] += sign * constraints.loads[stop]


@portable
def remove(
    metric: Metric, constraints: Constraints, route: LinkedRoute, edit: int, stop: Real
) -> None:
    previous, following = route.before[stop], route.after[stop]
    shortcut = distance(metric, previous, following)
    longer = shortcut - route.leg[previous] - route.leg[stop]
    _log_edit(constraints, route, edit, stop, previous, longer, np.float32(-1))
    _link(route, previous, following, shortcut)


@portable
def insert(
    metric: Metric,
    constraints: Constraints,
    route: LinkedRoute,
    edit: int,
    stop: Real,
    previous: Real,
) -> None:
    following = route.after[previous]
    inward, onward = distance(metric, previous, stop), distance(metric, stop, following)
    longer = inward + onward - route.leg[previous]
    _log_edit(constraints, route, edit, stop, previous, longer, np.float32(1))
    _link(route, previous, stop, inward)
    _link(route, stop, following, onward)


@portable
def roll_back(route: LinkedRoute, edits: int) -> None:
    """All but the totals, which the caller has kept."""
    for edit in range(edits - 1, -1, -1):
        stop, previous = route.log[edit, 0], route.log[edit, 1]
        if route.visited[stop]:
            _link(route, previous, route.after[stop], route.logged[edit, 1])
        else:
            _link(route, stop, route.after[previous], route.logged[edit, 0])
            _link(route, previous, stop, route.logged[edit, 1])
        route.visited[stop] = not route.visited[stop]
