"""Finds the cheapest places for a pickup and its delivery on one route. For each place of the
pickup, the delivery moves along the route, and the prefix between them grows by one node."""

from typing import NamedTuple

import numpy as np

from apportion_models.declared import step
from apportion_models.jit import shared_step, unsigned
from apportion_models.routing.fleet.plan.loading import carry_past
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Placement,
    Plan,
    end_of,
    is_locked,
    length_between,
    length_to,
    start_of,
)
from apportion_models.routing.fleet.plan.timing import (
    close,
    extend,
    own_segment,
    prefix,
    time_cost,
    travel_time,
    window_segment,
)
from apportion_models.routing.fleet.search.insertion import (
    detour_cost,
    is_too_early,
    is_too_late,
    offer,
)


class _Pickup(NamedTuple):
    stop: Index
    previous: Index
    window: Index
    detour: float
    leg: float
    """To the next node."""


@step
def _least_detour(plan: Plan, stop: Index, vehicle: Index, cost: float) -> float:
    """What the stop alone would add, wherever its windows allow. A pair adds no less."""
    links, place, least = plan.links, plan.stops[stop].place, np.inf
    previous, end = start_of(plan, vehicle), end_of(plan, vehicle)
    while previous != end and not (plan.uses.time and is_too_late(plan, stop, previous, cost)):
        link = links[previous]
        if not (plan.uses.time and is_too_early(plan, stop, link.after, cost)):
            onward = length_between(plan, place, links[link.after].place)
            least = min(least, length_to(plan, link.place, place) + onward - link.leg)
        previous = link.after
    return float(least)


@step
def _may_overload(plan: Plan, pickup: Index, vehicle: Index) -> bool:
    may = plan.uses.reloads
    for dimension in range(len(plan.per_load) * plan.uses.rising_loads):
        most = (
            plan.load_table[start_of(plan, vehicle), dimension].after
            + plan.loads[pickup, dimension]
        )
        may |= most > plan.capacities[plan.vehicles[vehicle].kind, dimension]
    return may


@shared_step
def try_pair(plan: Plan, pickup: Index, vehicle: Index, cost: float) -> None:
    """`cost` is that of entering the vehicle."""
    links, details, kind = plan.links, plan.stops[pickup], plan.kinds[plan.vehicles[vehicle].kind]
    for_drop = -np.inf if plan.uses.detours else _least_detour(plan, details.partner, vehicle, cost)
    if for_drop == np.inf or cost + kind.cost_per_length * for_drop >= plan.least:
        return
    previous, end, is_tight = (
        start_of(plan, vehicle),
        end_of(plan, vehicle),
        _may_overload(plan, pickup, vehicle),
    )
    while previous != end and not (plan.uses.time and is_too_late(plan, pickup, previous, cost)):
        link = links[previous]
        if not (
            is_locked(plan, link.after)
            or (plan.uses.time and is_too_early(plan, pickup, link.after, cost))
        ):
            inward = length_to(plan, link.place, details.place)
            onward = length_between(plan, details.place, links[link.after].place)
            detour = inward + onward - link.leg
            if plan.uses.detours or cost + detour_cost(plan, vehicle, detour) < plan.least:
                travel = travel_time(plan, kind, link.place, details.place, inward)
                for window in range(details.first_window, details.end_window):
                    if plan.uses.time:
                        extend(
                            plan, kind, previous, 0, travel, window_segment(plan, pickup, window)
                        )
                    own = _Pickup(pickup, previous, unsigned(window), detour, onward)
                    _try_drops(plan, own, cost, for_drop, is_tight)
        previous = link.after


@step
def _try_drops(plan: Plan, own: _Pickup, cost: float, for_drop: float, is_tight: bool) -> None:
    """Node 0 holds the prefix up to the node that the delivery is tried after."""
    pickup, first, window, detour, leg = own
    links, drop, vehicle = plan.links, plan.stops[pickup].partner, plan.links[first].vehicle
    state, details = plan.vehicles[vehicle], plan.stops[drop]
    kind, node, previous, over = plan.kinds[state.kind], first, pickup, 0.0
    least_detour = 0.0 if plan.uses.detours else detour_cost(plan, vehicle, detour)
    apart = 0.0 if plan.uses.detours else detour_cost(plan, vehicle, detour + for_drop)
    while True:
        if node >= plan.n:  # The overload of the trip before is settled.
            cost += over
        if is_tight:
            is_first = node == first or node >= plan.n
            over = plan.rates.overload * carry_past(plan, state.kind, node, pickup, is_first)
        least, following = cost + over + least_detour, links[node].after
        if plan.uses.time:
            least += plan.rates.overtime * max(prefix(plan, 0, 0).warp - state.overtime, 0.0)
        if least >= plan.least or (plan.uses.time and is_too_late(plan, drop, 0, least)):
            return
        here, there = links[previous].place, links[following].place
        if not (plan.uses.time and is_too_early(plan, drop, following, least)):
            to_drop = length_to(plan, here, details.place)
            onward = length_between(plan, details.place, there)
            total = cost + over + detour_cost(plan, vehicle, detour + to_drop + onward - leg)
            to_drop = travel_time(plan, kind, here, details.place, to_drop)
            onward = travel_time(plan, kind, details.place, there, onward)
            for second in range(details.first_window, details.end_window):
                timed = total
                if plan.uses.time and total < plan.least:
                    extend(plan, kind, 0, drop, to_drop, window_segment(plan, drop, second))
                    route = close(plan, kind, drop, onward, following)
                    timed += time_cost(plan, kind, route) - state.time_cost
                offer(
                    plan,
                    pickup,
                    timed,
                    Placement(first, window, previous, unsigned(second), NOWHERE, False),
                )
        if following == end_of(plan, vehicle):
            return
        if plan.uses.time:
            travel = travel_time(plan, kind, here, there, leg)
            extend(plan, kind, 0, 0, travel, own_segment(plan, following))
        least_detour = apart
        node, previous, leg = following, following, links[following].leg
