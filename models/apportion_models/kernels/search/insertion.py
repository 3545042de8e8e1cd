"""Where a stop is best inserted. Only places beside its nearest visited neighbours are tried, with
a few others that neighbours do not reveal."""

import numpy as np

from apportion_models.kernels.jit import Array, Real, portable
from apportion_models.kernels.keys import below
from apportion_models.kernels.metric import distance
from apportion_models.kernels.neighbours import W
from apportion_models.kernels.rules import CLOSES, OPENS, SERVICE, Rules
from apportion_models.kernels.search.route import (
    CARRIED,
    DRIVEN,
    FINED,
    LATE_AFTER,
    LATE_BEFORE,
    LATEST,
    LEAVES,
    Prices,
    Route,
    fine,
    stop_of,
)
from apportion_models.kernels.walk import Terrain

_BLINKS = 48  # One of this many neighbours is overlooked, so that a repair is not always the same.
_VEHICLES_TRIED = 32
_ZERO, _NEVER = np.float32(0), np.float32(np.inf)


@portable
def _detour(terrain: Terrain, route: Route, stop: Real, previous: Real) -> Real:
    metric, rules = terrain.metric, terrain.rules
    inward = distance(metric, stop_of(rules, previous), stop)
    onward = distance(metric, stop, stop_of(rules, route.after[previous]))
    return inward + onward - route.leg[previous]


@portable
def place_on_route(
    terrain: Terrain, route: Route, stop: Real, gap: Real, beside: int
) -> tuple[Real, Real]:
    """The stop after which to insert, and the detour. `gap` is where the ruin left a long edge."""
    metric, graph, seen = terrain.metric, terrain.graph, 0
    best, least = gap, _detour(terrain, route, stop, gap)
    if metric.end == 0:  # The way to the end is not among the neighbours.
        detour = _detour(terrain, route, stop, route.before[0])
        best, least = route.before[0] if detour < least else best, min(detour, least)
    for k in range(W):
        near = graph.neighbours[stop, k]
        if route.visited[near]:
            length, previous = graph.lengths[stop, k], route.before[near]
            detour = distance(metric, previous, stop) + length - route.leg[previous]
            best, least = previous if detour < least else best, min(detour, least)
            length = length if metric.symmetric else distance(metric, near, stop)
            detour = length + distance(metric, stop, route.after[near]) - route.leg[near]
            best, least = near if detour < least else best, min(detour, least)
            seen += 1
            if seen == beside:
                break
    return best, least


@portable
def _overload_fine(rules: Rules, prices: Prices, route: Route, stop: Real, vehicle: Real) -> Real:
    over = route.tally[vehicle, CARRIED] + rules.loads[stop] - rules.bound
    return prices.misload * min(max(over, _ZERO), rules.loads[stop])


@portable
def _full_cost(
    rules: Rules,
    prices: Prices,
    route: Route,
    stop: Real,
    previous: Real,
    inward: Real,
    onward: Real,
) -> Real:
    """The detour, and the change in the vehicle's fine."""
    vehicle, detour, late = route.vehicle[previous], inward + onward - route.leg[previous], _ZERO
    if len(route.clock):
        times, clock, following = rules.times, route.clock, route.after[previous]
        start = max(clock[previous, LEAVES] + inward, times[stop, OPENS])
        arrival = min(start, times[stop, CLOSES]) + times[stop, SERVICE] + onward
        late = clock[previous, LATE_BEFORE] + clock[following, LATE_AFTER]
        late += max(start - times[stop, CLOSES], _ZERO) + max(
            arrival - clock[following, LATEST], _ZERO
        )
    carried = route.tally[vehicle, CARRIED] + rules.loads[stop]
    after = fine(rules, prices, carried, route.tally[vehicle, DRIVEN] + detour, late)
    return detour + (after - route.tally[vehicle, FINED])


@portable
def _try(
    terrain: Terrain,
    prices: Prices,
    route: Route,
    stop: Real,
    previous: Real,
    best: Real,
    least: Real,
) -> tuple[Real, Real]:
    metric, rules = terrain.metric, terrain.rules
    inward = distance(metric, stop_of(rules, previous), stop)
    onward = distance(metric, stop, stop_of(rules, route.after[previous]))
    if inward + onward - route.leg[previous] < least:
        cost = _full_cost(rules, prices, route, stop, previous, inward, onward)
        if cost < least:
            return previous, cost
    return best, least


@portable
def place_in_fleet(
    terrain: Terrain, prices: Prices, route: Route, stop: Real, gaps: Array, beside: int, key: Real
) -> Real:
    """The node after which to insert. Also tried: the `gaps`, both ends of their vehicles' routes,
    and, if all else is fined, those of other vehicles."""
    rules, n, vehicles = terrain.rules, len(terrain.rules.prizes), len(route.tally)
    best, least = np.uint32(n), _NEVER + rules.forfeit
    seen, blink = 0, below(key, 0, _BLINKS)
    for k in range(W):
        near = terrain.graph.neighbours[stop, k]
        if not route.visited[near] or k == blink:
            continue
        if _overload_fine(rules, prices, route, stop, route.vehicle[near]) < least:
            best, least = _try(terrain, prices, route, stop, route.before[near], best, least)
            best, least = _try(terrain, prices, route, stop, near, best, least)
            seen += 1
            if seen == beside:
                break
    offset = below(key, 1, vehicles) if vehicles > _VEHICLES_TRIED else 0
    for index in range(len(gaps) + min(vehicles, _VEHICLES_TRIED)):
        if index < len(gaps):
            gap = gaps[index]
            vehicle = route.vehicle[gap]
        else:
            if index == len(gaps) and least <= _detour(terrain, route, stop, best):
                break
            other = offset + index - len(gaps)
            vehicle = np.uint32(other if other < vehicles else other - vehicles)
            gap = np.uint32(0)
        if _overload_fine(rules, prices, route, stop, vehicle) < least:
            depot = np.uint32(n + vehicle)
            for side in range(2 + route.visited[gap]):
                previous = depot if side == 0 else route.before[depot] if side == 1 else gap
                best, least = _try(terrain, prices, route, stop, previous, best, least)
    return best
