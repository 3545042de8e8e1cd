"""The route model of every routing problem: a ring of stops, edited by insertion and removal.

Each edit is logged, so a rejected move is undone in time that does not grow with the route. A new
constraint adds its running total to `totals`, and its price to `energy`.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array, Real, kernel, portable
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.rules import Rules

LENGTH, PRIZE = range(2)
MOST_EDITS = 64  # More than a move removes and inserts.


class Route(NamedTuple):
    after: Array  # uint32 [n]
    before: Array  # uint32 [n]
    leg: Array  # real [n], from each visited stop to the next
    visited: Array  # bool [n]; the depot always is
    totals: Array  # real [2]
    log: Array  # uint32 [MOST_EDITS, 2], the stop inserted or removed, and the one before it
    logged_legs: Array  # real [MOST_EDITS, 2], their legs before the edit


class Prices(NamedTuple):
    """What the annealer pays for a route, as well as the prizes it gives up."""

    length: Real  # For each unit.
    excess: Real  # More, for each unit over the limit. A route may be too long for a while.


@portable
def energy(rules: Rules, prices: Prices, length: Real, prize: Real) -> Real:
    return prices.length * length + prices.excess * (length - min(length, rules.limit)) - prize


@kernel
def new_route(metric: Metric, rules: Rules, stops: Array) -> Route:
    n = len(rules.prizes)
    route = Route(
        np.zeros(n, np.uint32),
        np.zeros(n, np.uint32),
        np.zeros(n),
        np.zeros(n, np.bool_),
        np.zeros(2),
        np.empty((MOST_EDITS, 2), np.uint32),
        np.empty((MOST_EDITS, 2)),
    )
    previous = stops[-1]
    for stop in stops:
        _link(route, previous, stop, distance(metric, previous, stop))
        route.visited[stop], previous = True, stop
    retotal(rules, route)
    return route


@kernel
def list_stops(after: Array) -> Array:
    """The stops of a ring, from the depot on."""
    stops, size = np.zeros(len(after), np.uint32), 1
    while after[stops[size - 1]] != 0:
        stops[size] = after[stops[size - 1]]
        size += 1
    return stops[:size]


@portable
def retotal(rules: Rules, route: Route) -> None:
    """Sum afresh, so that rounding errors cannot build up."""
    length, prize, stop = route.leg[0], rules.prizes[0], route.after[0]
    while stop != 0:
        length, prize, stop = (
            length + route.leg[stop],
            prize + rules.prizes[stop],
            route.after[stop],
        )
    route.totals[LENGTH], route.totals[PRIZE] = length, prize


@portable
def _link(route: Route, tail: Real, head: Real, leg: Real) -> None:
    route.after[tail], route.before[head], route.leg[tail] = head, tail, leg


@portable
def _note(route: Route, edit: int, stop: Real, previous: Real) -> None:
    route.log[edit, 0], route.log[edit, 1] = stop, previous
    route.logged_legs[edit, 0], route.logged_legs[edit, 1] = route.leg[stop], route.leg[previous]


@portable
def remove(metric: Metric, rules: Rules, route: Route, edit: int, stop: Real) -> None:
    previous, following = route.before[stop], route.after[stop]
    shortcut = distance(metric, previous, following)
    _note(route, edit, stop, previous)
    route.totals[LENGTH] += shortcut - route.leg[previous] - route.leg[stop]
    route.totals[PRIZE] -= rules.prizes[stop]
    _link(route, previous, following, shortcut)
    route.visited[stop] = False


@portable
def insert(
    metric: Metric, rules: Rules, route: Route, edit: int, stop: Real, previous: Real
) -> None:
    following = route.after[previous]
    inward, onward = distance(metric, previous, stop), distance(metric, stop, following)
    _note(route, edit, stop, previous)
    route.totals[LENGTH] += inward + onward - route.leg[previous]
    route.totals[PRIZE] += rules.prizes[stop]
    _link(route, previous, stop, inward)
    _link(route, stop, following, onward)
    route.visited[stop] = True


@portable
def roll_back(route: Route, edits: int, length: Real, prize: Real) -> None:
    for edit in range(edits - 1, -1, -1):
        stop, previous = route.log[edit, 0], route.log[edit, 1]
        if route.visited[stop]:
            _link(route, previous, route.after[stop], route.logged_legs[edit, 1])
        else:
            _link(route, stop, route.after[previous], route.logged_legs[edit, 0])
            _link(route, previous, stop, route.logged_legs[edit, 1])
        route.visited[stop] = not route.visited[stop]
    route.totals[LENGTH], route.totals[PRIZE] = length, prize
