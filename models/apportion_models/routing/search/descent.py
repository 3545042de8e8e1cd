"""A short local search that needs no graph, for when there is no time to build one.

It works on a table of all distances, with 2-opt (Croes, 1958), cheapest insertion, and the removal
of the stops that give least for their detour.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Flags, Indices, Integers, Reals, RealTable
from apportion_models.jit import Real, inner, kernel, portable
from apportion_models.routing.constraints import FLEET, QUOTA, TOUR, Constraints
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.metric import MATRIX, Metric, tabulate
from apportion_models.routing.vectors import ascending


class DescentParams(NamedTuple):
    most_stops: int = 256
    """The work grows with their square, and beyond this a graph is quicker."""
    removed_share: float = 0.55
    """Of a route's stops, in each round. So many let it take another course."""
    leg_weight: float = 0.5
    """A stop is judged by its detour, plus this much of its two legs."""
    least_gain: float = 1e-12
    """Of the route's length. Anything less may be a rounding error."""


PARAMS = DescentParams()


class _Route(NamedTuple):
    stops: Integers  # [n + 1], from stop 0 back to it
    size: Integers  # [1], the place of that last one
    visited: Flags  # [n]
    detours: Reals  # [n], of each other stop's cheapest insertion
    tails: Integers  # [n], the stop after which that is


@kernel
def descend_without_graph(
    metric: Metric, constraints: Constraints, stops: Indices, cost: float, rounds: int
) -> tuple[Indices, float]:
    """With so many rounds of removal. Returns the same route and cost, unless it finds a better
    one."""
    n = len(constraints.rewards)
    if constraints.kind == FLEET or len(constraints.variances) or n > PARAMS.most_stops:
        return stops, cost
    table = metric.matrix if metric.kind == MATRIX else tabulate(metric, n)
    route = _Route(
        np.zeros(n + 1, np.int64),
        np.full(1, len(stops)),
        np.zeros(n, np.bool_),
        np.empty(n),
        np.empty(n, np.int64),
    )
    for place in range(len(stops)):
        route.stops[place], route.visited[stops[place]] = stops[place], True
    for turn in range(1 if constraints.kind == TOUR else 1 + rounds):
        if turn:
            _remove_worst(table, constraints, route)
        if metric.symmetric:
            _two_opt(table, route)
        if constraints.kind != TOUR:
            _insert_best(table, constraints, route)
        found = np.empty(route.size[0], np.uint32)
        for place in range(len(found)):
            found[place] = route.stops[place]
        found, found_cost = evaluate(metric, constraints, found)
        if found_cost < cost:
            stops, cost = found, found_cost
    return stops, cost


@portable
def _length(table: RealTable, route: _Route) -> float:
    length = 0.0
    for place in range(route.size[0]):
        length += table[route.stops[place], route.stops[place + 1]]
    return length


@portable
def _two_opt(table: RealTable, route: _Route) -> None:
    stops, size, improved = route.stops, route.size[0], True
    least_gain = PARAMS.least_gain * _length(table, route)
    while improved:
        improved = False
        for first in range(size - 2):
            a, b = np.uint32(stops[first]), np.uint32(stops[first + 1])
            most, last = least_gain - table[a, b], 0
            for place in range(first + 2, size):
                c, d = np.uint32(stops[np.uint32(place)]), np.uint32(stops[np.uint32(place + 1)])
                gain = table[c, d] - table[a, c] - table[b, d]
                if gain > most:
                    most, last = gain, place
            for step in range((last - first) // 2):
                low, high = first + 1 + step, last - step
                stops[low], stops[high], improved = stops[high], stops[low], True


@portable
def _rate(constraints: Constraints, stop: int, detour: float) -> float:
    """What a stop costs for what it brings."""
    if constraints.kind != QUOTA:
        return float(detour / (constraints.relative_prizes[stop] ** 2 + 1e-30))
    net, load = detour - constraints.rewards[stop], constraints.loads[stop] * constraints.per_load
    return float(net / (load + 1e-9) if net > 0 else net)


@inner
def _remove_worst(table: RealTable, constraints: Constraints, route: _Route) -> None:
    stops, size = route.stops, route.size[0]
    rates = np.empty(size - 1)
    for place in range(1, size):
        a, stop, b = stops[place - 1], stops[place], stops[place + 1]
        legs = (1 + PARAMS.leg_weight) * (table[a, stop] + table[stop, b])
        rates[place - 1] = -_rate(constraints, stop, legs - table[a, b])
    for index in ascending(rates)[: int(PARAMS.removed_share * size)]:
        route.visited[stops[index + 1]] = constraints.required[stops[index + 1]]
    kept = 0
    for place in range(size + 1):
        stops[kept] = stops[place]
        kept += route.visited[stops[place]]
    route.size[0] = kept - 1


@portable
def _try_edge(table: RealTable, route: _Route, a: Real, b: Real, stop: Real) -> None:
    detour = table[a, stop] + table[stop, b] - table[a, b]
    is_shorter = detour < route.detours[stop]
    route.tails[stop] = a if is_shorter else route.tails[stop]
    route.detours[stop] = detour if is_shorter else route.detours[stop]


@portable
def _try_all_edges(table: RealTable, route: _Route, stop: Real) -> None:
    route.detours[stop] = np.inf
    for place in range(route.size[0]):
        _try_edge(
            table, route, np.uint32(route.stops[place]), np.uint32(route.stops[place + 1]), stop
        )


@inner
def _insert_best(table: RealTable, constraints: Constraints, route: _Route) -> None:
    """Until nothing fits, or a quota is met and no other stop pays for itself."""
    stops, length, load = route.stops, _length(table, route), 0.0
    waiting, count = np.empty(len(table), np.uint32), 0
    for stop in range(len(table)):
        if route.visited[stop]:
            load += constraints.loads[stop]
        else:
            _try_all_edges(table, route, np.uint32(stop))
            waiting[count], count = stop, count + 1
    while True:
        chosen, least = (
            -1,
            0.0 if constraints.kind == QUOTA and load >= constraints.quota else np.inf,
        )
        for index in range(count):
            detour = route.detours[waiting[index]]
            rate = _rate(constraints, waiting[index], detour)
            if (rate < least) & (length + detour <= constraints.max_length):
                chosen, least = index, rate
        if chosen < 0:
            return
        new, waiting[chosen], count = waiting[chosen], waiting[count - 1], count - 1
        a, place = np.uint32(route.tails[new]), route.size[0]
        while place == route.size[0] or stops[place] != a:
            stops[place + 1], place = stops[place], place - 1
        stops[place + 1], route.visited[new], b = new, True, np.uint32(stops[place + 2])
        length, load = length + route.detours[new], load + constraints.loads[new]
        route.size[0] += 1
        for other in waiting[:count]:
            if route.tails[other] == a:
                _try_all_edges(table, route, other)
            else:
                _try_edge(table, route, a, new, other)
                _try_edge(table, route, new, b, other)
