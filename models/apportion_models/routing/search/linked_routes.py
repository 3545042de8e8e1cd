"""The route model of every routing problem: rings of stops, edited by insertion and removal.

A single route is one ring through stop 0. A fleet has a ring for each vehicle v, through node
n + v, which stands at the depot; node 0 is then unused. Each edit is logged, so a rejected move is
undone in time that does not grow with the instance.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Flags, IndexTable, Indices, Reals, RealTable
from apportion_models.jit import Array, Real, brief, kernel, portable
from apportion_models.routing.constraints import FLEET, Constraints
from apportion_models.routing.metric import Metric, distance
from apportion_models.routing.time_windows import (
    CLOSES,
    first_departure,
    visit,
    visit_backward,
)

LENGTH, PRIZE, LOAD, PENALTY, BROKEN = range(5)  # A solution's totals. BROKEN counts vehicles.
CARRIED, DRIVEN, LATE, VEHICLE_PENALTY = range(4)  # A vehicle's totals.
LEAVES, LATE_BEFORE, LATEST, LATE_AFTER = range(4)  # A node's schedule.
MOST_EDITS = 160  # More than a move removes and inserts.
_ZERO = np.float32(0)


class LinkedRoutes(NamedTuple):
    """Over m nodes and v vehicles. A single route has no vehicles."""

    after: Indices  # [m]
    before: Indices  # [m]
    leg: Reals  # [m], from each visited node to the next
    visited: Flags  # [m]
    totals: Reals  # [5]
    vehicle: Indices  # [m]
    vehicle_totals: RealTable  # [v, 4]
    schedule: RealTable  # [m, 4]; empty without time windows
    log: IndexTable  # [MOST_EDITS, 2], the stop inserted or removed, and the node before it
    logged: RealTable  # [MOST_EDITS, 6], their legs and their vehicle's totals before the edit


class Penalties(NamedTuple):
    """What the annealer pays for each unit, as well as the prizes that it gives up. A solution may
    break a constraint for a while."""

    length: Real
    excess: Real  # More, for length over the limit.
    load: Real  # A reward.
    load_violation: Real  # For load short of the quota, or over the capacity.
    late: Real


@portable
def energy(
    constraints: Constraints, penalties: Penalties, length: Real, prize: Real, load: Real
) -> Real:
    """Of a single route."""
    broken = penalties.excess * (length - min(length, constraints.max_length))
    broken += penalties.load_violation * max(constraints.quota - load, _ZERO)
    return penalties.length * length + broken - prize - penalties.load * load


@portable
def total_energy(constraints: Constraints, penalties: Penalties, totals: Array) -> Real:
    if constraints.kind == FLEET:
        return totals[LENGTH] + totals[PENALTY]
    return energy(constraints, penalties, totals[LENGTH], totals[PRIZE], totals[LOAD])


@portable
def penalty(
    constraints: Constraints, penalties: Penalties, carried: Real, driven: Real, late: Real
) -> Real:
    """Of one vehicle. Its penalties are positive, so it is zero only if the vehicle breaks
    nothing."""
    over = penalties.load_violation * max(carried - constraints.capacity, _ZERO)
    return (
        over
        + penalties.excess * max(driven - constraints.max_length, _ZERO)
        + penalties.late * late
    )


@portable
def stop_of(constraints: Constraints, node: Real) -> Real:
    return node if node < len(constraints.rewards) else np.uint32(0)


@portable
def _link(route: LinkedRoutes, tail: Real, head: Real, leg: Real) -> None:
    route.after[tail], route.before[head], route.leg[tail] = head, tail, leg


@kernel
def link_routes(
    metric: Metric, constraints: Constraints, stops: Indices, vehicles: int
) -> LinkedRoutes:
    """`stops` hold at most `vehicles` routes. The totals are left to `recompute_totals`."""
    n = len(constraints.rewards)
    m = n + vehicles
    route = LinkedRoutes(
        np.zeros(m, np.uint32),
        np.zeros(m, np.uint32),
        np.zeros(m),
        np.zeros(m, np.bool_),
        np.zeros(5),
        np.zeros(m, np.uint32),
        np.zeros((vehicles, 4)),
        np.zeros((m if len(constraints.times) else 0, 4)),
        np.empty((MOST_EDITS, 2), np.uint32),
        np.empty((MOST_EDITS, 6)),
    )
    for depot in range(n, m):
        route.after[depot] = route.before[depot] = depot
        route.vehicle[depot] = depot - n
    first: Real = np.uint32(n - 1)
    node = first
    for place, stop in enumerate(stops):
        if stop == 0 or place == 0:
            first = node = np.uint32(first + 1) if vehicles else stop
        following = stops[place + 1] if place + 1 < len(stops) else stops[0]
        head = first if following == 0 and vehicles else following
        _link(route, node, head, distance(metric, stop, following))
        route.visited[node], route.vehicle[node], node = node < n, route.vehicle[first], head
    return route


@brief
def list_stops(after: Indices, n: int) -> Indices:
    """The stops of each ring that is in use, from the depot on."""
    stops, size = np.zeros(len(after), np.uint32), 0
    for depot in range(n, len(after)) if len(after) > n else range(1):
        node = after[depot]
        size += node != depot
        while node != depot:
            stops[size], size, node = node, size + 1, after[node]
    return stops[: max(size, 1)]


@portable
def update_schedule(constraints: Constraints, route: LinkedRoutes, vehicle: Real) -> Real:
    """Forward and backward along the vehicle's ring. Returns its time warp."""
    times, schedule, depot = (
        constraints.times,
        route.schedule,
        np.uint32(len(constraints.rewards) + vehicle),
    )
    zero = _ZERO * constraints.skipping_cost
    leaves, late, node = first_departure(times), zero, depot
    while True:
        schedule[node, LEAVES], schedule[node, LATE_BEFORE] = leaves, late
        arrival, node = leaves + route.leg[node], route.after[node]
        if node == depot:
            break
        leaves, warp = visit(times, node, arrival)
        late += warp
    latest, later = times[0, CLOSES], zero
    while True:
        schedule[node, LATEST], schedule[node, LATE_AFTER], node = latest, later, route.before[node]
        if node == depot:
            return late + max(arrival - times[0, CLOSES], _ZERO)
        latest, warp = visit_backward(times, node, route.leg[node], latest)
        later += warp


@portable
def update_penalty(
    constraints: Constraints, penalties: Penalties, route: LinkedRoutes, vehicle: Real
) -> None:
    """Bring a vehicle's schedule and penalty up to date, after edits to its ring."""
    vehicle_totals = route.vehicle_totals
    if len(route.schedule):
        vehicle_totals[vehicle, LATE] = update_schedule(constraints, route, vehicle)
    old = vehicle_totals[vehicle, VEHICLE_PENALTY]
    new = penalty(
        constraints,
        penalties,
        vehicle_totals[vehicle, CARRIED],
        vehicle_totals[vehicle, DRIVEN],
        vehicle_totals[vehicle, LATE],
    )
    route.totals[PENALTY] += new - old
    route.totals[BROKEN] += np.float32(new > _ZERO) - np.float32(old > _ZERO)
    vehicle_totals[vehicle, VEHICLE_PENALTY] = new


@portable
def recompute_totals(constraints: Constraints, penalties: Penalties, route: LinkedRoutes) -> None:
    """Sum afresh, for new penalties, and so that rounding errors cannot build up."""
    totals, vehicle_totals = route.totals, route.vehicle_totals
    totals[LENGTH] = totals[PENALTY] = totals[BROKEN] = _ZERO
    for vehicle in range(max(len(vehicle_totals), 1)):
        depot = np.uint32(len(constraints.rewards) + vehicle if len(vehicle_totals) else 0)
        length, prize, load = route.leg[depot], constraints.rewards[0], constraints.loads[0]
        stop = route.after[depot]
        while stop != depot:
            length, prize = length + route.leg[stop], prize + constraints.rewards[stop]
            load, stop = load + constraints.loads[stop], route.after[stop]
        totals[LENGTH], totals[PRIZE], totals[LOAD] = totals[LENGTH] + length, prize, load
        if len(vehicle_totals):
            vehicle_totals[vehicle, CARRIED], vehicle_totals[vehicle, DRIVEN] = load, length
            vehicle_totals[vehicle, VEHICLE_PENALTY] = _ZERO
            update_penalty(constraints, penalties, route, vehicle)


@portable
def _log_edit(
    constraints: Constraints,
    route: LinkedRoutes,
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
    if len(route.vehicle_totals):
        vehicle = route.vehicle[stop] = route.vehicle[previous]
        for column in range(4):
            route.logged[edit, 2 + column] = route.vehicle_totals[vehicle, column]
        route.vehicle_totals[vehicle, CARRIED] += sign * constraints.loads[stop]
        route.vehicle_totals[vehicle, DRIVEN] += longer
    else:
        route.totals[PRIZE] += sign * constraints.rewards[stop]
        route.totals[LOAD] += sign * constraints.loads[stop]


@portable
def remove(
    metric: Metric, constraints: Constraints, route: LinkedRoutes, edit: int, stop: Real
) -> None:
    previous, following = route.before[stop], route.after[stop]
    shortcut = distance(metric, stop_of(constraints, previous), stop_of(constraints, following))
    longer = shortcut - route.leg[previous] - route.leg[stop]
    _log_edit(constraints, route, edit, stop, previous, longer, np.float32(-1))
    _link(route, previous, following, shortcut)


@portable
def insert(
    metric: Metric,
    constraints: Constraints,
    route: LinkedRoutes,
    edit: int,
    stop: Real,
    previous: Real,
) -> None:
    following = route.after[previous]
    inward = distance(metric, stop_of(constraints, previous), stop)
    onward = distance(metric, stop, stop_of(constraints, following))
    _log_edit(
        constraints,
        route,
        edit,
        stop,
        previous,
        inward + onward - route.leg[previous],
        np.float32(1),
    )
    _link(route, previous, stop, inward)
    _link(route, stop, following, onward)


@portable
def roll_back(constraints: Constraints, route: LinkedRoutes, edits: int) -> None:
    """All but the totals, which the caller has kept."""
    for edit in range(edits - 1, -1, -1):
        stop, previous = route.log[edit, 0], route.log[edit, 1]
        if route.visited[stop]:
            _link(route, previous, route.after[stop], route.logged[edit, 1])
        else:
            _link(route, stop, route.after[previous], route.logged[edit, 0])
            _link(route, previous, stop, route.logged[edit, 1])
        route.visited[stop] = not route.visited[stop]
        if len(route.vehicle_totals):
            vehicle = route.vehicle[stop] = route.log[edit, 0] = route.vehicle[previous]
            for column in range(4):
                route.vehicle_totals[vehicle, column] = route.logged[edit, 2 + column]
    for edit in range(
        edits if len(route.schedule) else 0
    ):  # The log now lists the edits' vehicles.
        vehicle, is_first = route.log[edit, 0], True
        for earlier in range(edit):
            is_first &= route.log[earlier, 0] != vehicle
        if is_first:
            update_schedule(constraints, route, vehicle)
