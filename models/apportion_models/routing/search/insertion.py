"""Where a stop is best inserted. Only places beside its nearest visited neighbours are tried, with
a few others that neighbours do not reveal."""

import numpy as np

from apportion_models.jit import Array, Real, portable
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.metric import distance
from apportion_models.routing.neighbours import W
from apportion_models.routing.search.linked_routes import (
    CARRIED,
    DRIVEN,
    LATE_AFTER,
    LATE_BEFORE,
    LATEST,
    LEAVES,
    VEHICLE_PENALTY,
    LinkedRoutes,
    Penalties,
    penalty,
    stop_of,
)
from apportion_models.routing.time_windows import visit
from apportion_models.splitmix import below

_BLINKS = 48  # One of this many neighbours is overlooked, so that a repair is not always the same.
_VEHICLES_TRIED = 32  # For a stop that fits nowhere nearby.
_ZERO, _NEVER = np.float32(0), np.float32(np.inf)


@portable
def _detour(data: ProblemData, route: LinkedRoutes, stop: Real, previous: Real) -> Real:
    metric, constraints = data.metric, data.constraints
    inward = distance(metric, stop_of(constraints, previous), stop)
    onward = distance(metric, stop, stop_of(constraints, route.after[previous]))
    return inward + onward - route.leg[previous]


@portable
def place_on_route(
    data: ProblemData, route: LinkedRoutes, stop: Real, gap: Real, beside: int
) -> tuple[Real, Real]:
    """The stop after which to insert, and the detour. `gap` is where the ruin left a long edge."""
    metric, graph, seen = data.metric, data.graph, 0
    best, least = gap, _detour(data, route, stop, gap)
    if metric.end == 0:  # The way to the end is not among the neighbours.
        detour = _detour(data, route, stop, route.before[0])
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
def _overload_penalty(
    constraints: Constraints, penalties: Penalties, route: LinkedRoutes, stop: Real, vehicle: Real
) -> Real:
    over = route.vehicle_totals[vehicle, CARRIED] + constraints.loads[stop] - constraints.capacity
    return penalties.load_violation * min(max(over, _ZERO), constraints.loads[stop])


@portable
def _full_cost(
    constraints: Constraints,
    penalties: Penalties,
    route: LinkedRoutes,
    stop: Real,
    previous: Real,
    inward: Real,
    onward: Real,
) -> Real:
    """The detour, and the change in the vehicle's penalty."""
    vehicle, detour, late = route.vehicle[previous], inward + onward - route.leg[previous], _ZERO
    if len(route.schedule):
        schedule, following = route.schedule, route.after[previous]
        leaves, warp = visit(constraints.times, stop, schedule[previous, LEAVES] + inward)
        late = schedule[previous, LATE_BEFORE] + schedule[following, LATE_AFTER]
        late += warp + max(leaves + onward - schedule[following, LATEST], _ZERO)
    carried = route.vehicle_totals[vehicle, CARRIED] + constraints.loads[stop]
    after = penalty(
        constraints, penalties, carried, route.vehicle_totals[vehicle, DRIVEN] + detour, late
    )
    return detour + (after - route.vehicle_totals[vehicle, VEHICLE_PENALTY])


@portable
def _try(
    data: ProblemData,
    penalties: Penalties,
    route: LinkedRoutes,
    stop: Real,
    previous: Real,
    best: Real,
    least: Real,
) -> tuple[Real, Real]:
    metric, constraints = data.metric, data.constraints
    inward = distance(metric, stop_of(constraints, previous), stop)
    onward = distance(metric, stop, stop_of(constraints, route.after[previous]))
    if inward + onward - route.leg[previous] < least:
        cost = _full_cost(constraints, penalties, route, stop, previous, inward, onward)
        if cost < least:
            return previous, cost
    return best, least


@portable
def place_in_fleet(
    data: ProblemData,
    penalties: Penalties,
    route: LinkedRoutes,
    stop: Real,
    gaps: Array,
    beside: int,
    key: Real,
) -> Real:
    """The node after which to insert. Also tried: the `gaps`, both ends of their vehicles' routes,
    and, if all else is penalised, those of other vehicles."""
    constraints, n, vehicles = (
        data.constraints,
        len(data.constraints.rewards),
        len(route.vehicle_totals),
    )
    best, least = np.uint32(n), _NEVER + constraints.skipping_cost
    seen, blink = 0, below(key, 0, _BLINKS)
    for k in range(W):
        near = data.graph.neighbours[stop, k]
        if not route.visited[near] or k == blink:
            continue
        if _overload_penalty(constraints, penalties, route, stop, route.vehicle[near]) < least:
            best, least = _try(data, penalties, route, stop, route.before[near], best, least)
            best, least = _try(data, penalties, route, stop, near, best, least)
            seen += 1
            if seen == beside:
                break
    offset = below(key, 1, vehicles) if vehicles > _VEHICLES_TRIED else 0
    for index in range(len(gaps) + min(vehicles, _VEHICLES_TRIED)):
        if index < len(gaps):
            gap = gaps[index]
            vehicle = route.vehicle[gap]
        else:
            if index == len(gaps) and least <= _detour(data, route, stop, best):
                break
            other = offset + index - len(gaps)
            vehicle = np.uint32(other if other < vehicles else other - vehicles)
            gap = np.uint32(0)
        if _overload_penalty(constraints, penalties, route, stop, vehicle) < least:
            depot = np.uint32(n + vehicle)
            for side in range(2 + route.visited[gap]):
                previous = depot if side == 0 else route.before[depot] if side == 1 else gap
                best, least = _try(data, penalties, route, stop, previous, best, least)
    return best
