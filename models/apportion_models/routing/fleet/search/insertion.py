"""Finds the cheapest place for an order with one stop. Each step leaves what it finds in
`plan.placement`, if that costs less than `plan.least`."""

import numpy as np

from apportion_models.declared import inlined, step
from apportion_models.jit import unsigned
from apportion_models.routing.fleet.plan.edits import refresh
from apportion_models.routing.fleet.plan.lateness import late_cost
from apportion_models.routing.fleet.plan.loading import added_overload, overload_if_split
from apportion_models.routing.fleet.plan.segments import Segment, finish
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    ZERO,
    Index,
    Placement,
    Plan,
    end_of,
    is_change,
    is_locked,
    length_between,
    length_to,
    may_serve,
    start_of,
)
from apportion_models.routing.fleet.plan.timing import (
    close,
    extend,
    prefix,
    prefix_if_released,
    suffix,
    time_cost,
    travel_time,
    window_segment,
)


@inlined
def entry_cost(plan: Plan, stop: Index, vehicle: Index) -> float:
    """What it costs to give the vehicle this order, wherever on its route."""
    state, load = plan.vehicles[vehicle], plan.links[stop].load
    over = min(max(load - state.room, 0.0), load)
    cost = float(plan.rates.overload * plan.per_load[0] * over)
    if cost >= plan.least:
        return cost
    kind = plan.kinds[state.kind]
    if state.stops + (plan.uses.pairs and plan.stops[stop].partner > 0) >= kind.max_stops:
        return np.inf
    if not state.stops:
        cost += kind.fixed_cost + kind.cost_per_length * state.length
    if not may_serve(plan, stop, state.kind):
        return np.inf
    cost += plan.change_cost * is_change(plan, stop, state.kind)
    if plan.has_tables:
        refresh(plan, vehicle)
        if plan.uses.load_table and not plan.uses.rising_loads:
            over = added_overload(plan, state.kind, start_of(plan, vehicle), stop)
            cost += plan.rates.overload * over
    return cost


@inlined
def detour_cost(plan: Plan, vehicle: Index, detour: float) -> float:
    state = plan.vehicles[vehicle]
    kind = plan.kinds[state.kind]
    over = max(state.length + detour - kind.max_length, 0.0) - state.overlength
    return float(kind.cost_per_length * detour + plan.rates.overlength * over)


@inlined
def is_too_late(plan: Plan, stop: Index, previous: Index, cost: float) -> bool:
    """Whether the vehicle leaves `previous` too late for the stop, and so every later node."""
    late = finish(prefix(plan, previous, 0)) - plan.stops[stop].closes
    return bool(late > 0 and cost + plan.rates.overtime * late >= plan.least)


@inlined
def is_too_early(plan: Plan, stop: Index, following: Index, cost: float) -> bool:
    """Whether the stop opens too late for what follows."""
    details, kind = plan.stops[stop], plan.kinds[plan.vehicles[plan.links[following].vehicle].kind]
    late = details.opens + details.service - suffix(plan, following, kind.break_count).latest
    return bool(late > 0 and cost + plan.rates.overtime * late >= plan.least)


@inlined
def offer(plan: Plan, order: Index, cost: float, placement: Placement) -> None:
    """`cost` has all but the lateness."""
    if plan.uses.lateness and cost < plan.least:
        vehicle = plan.links[placement.previous].vehicle
        cost += late_cost(plan, vehicle, order, placement) - plan.vehicles[vehicle].late_cost
    if cost < plan.least:
        plan.least, plan.placement = cost, placement


@inlined
def try_between(
    plan: Plan, stop: Index, previous: Index, cost: float, inward: float, onward: float
) -> None:
    """`cost` is that of entering the vehicle."""
    link = plan.links[previous]
    if is_locked(plan, link.after):
        return
    total = cost + detour_cost(plan, link.vehicle, inward + onward - link.leg)
    if not plan.has_tables:  # With no branch to mispredict.
        best = previous if total < plan.least else plan.placement.previous
        plan.least, plan.placement = (
            min(plan.least, total),
            Placement(best, ZERO, ZERO, ZERO, NOWHERE, False),
        )
    elif total < plan.least:
        _try_tables(plan, stop, previous, total, inward, onward)
        if plan.uses.reloads and plan.least > total:
            _try_reloads(plan, stop, previous, cost)


@inlined
def try_after(plan: Plan, stop: Index, previous: Index, cost: float) -> None:
    link, place = plan.links[previous], plan.links[stop].place
    onward = length_between(plan, place, plan.links[link.after].place)
    try_between(plan, stop, previous, cost, length_to(plan, link.place, place), onward)


@inlined
def try_beside(plan: Plan, stop: Index, near: Index, cost: float) -> None:
    links, place = plan.links, plan.links[stop].place
    link = links[near]
    inward, onward = (
        length_to(plan, links[link.before].place, place),
        length_between(plan, place, links[link.after].place),
    )
    there = length_between(plan, place, link.place)
    back = there if plan.metric.symmetric else length_between(plan, link.place, place)
    try_between(plan, stop, link.before, cost, inward, there)
    try_between(plan, stop, near, cost, back, onward)


@step
def _try_tables(
    plan: Plan, stop: Index, previous: Index, cost: float, inward: float, onward: float
) -> None:
    link, details = plan.links[previous], plan.stops[stop]
    state, following = plan.vehicles[link.vehicle], link.after
    if plan.uses.rising_loads:
        cost += plan.rates.overload * added_overload(plan, state.kind, previous, stop)
        if cost >= plan.least:
            return
    if not plan.uses.time:
        plan.least, plan.placement = cost, Placement(previous, ZERO, ZERO, ZERO, NOWHERE, False)
        return
    kind, source = plan.kinds[state.kind], previous
    inward = travel_time(plan, kind, link.place, details.place, inward)
    onward = travel_time(plan, kind, details.place, plan.links[following].place, onward)
    if details.release:
        source = prefix_if_released(plan, kind, previous, details.release)
    for window in range(details.first_window, details.end_window):
        extend(plan, kind, source, stop, inward, window_segment(plan, stop, window))
        route = close(plan, kind, stop, onward, following)
        total = cost + (time_cost(plan, kind, route) - state.time_cost)
        offer(plan, stop, total, Placement(previous, unsigned(window), ZERO, ZERO, NOWHERE, False))


@step
def _try_reloads(plan: Plan, stop: Index, previous: Index, cost: float) -> None:
    """With a new reload just before the stop, or just after it."""
    link, place = plan.links[previous], plan.links[stop].place
    kind = plan.kinds[plan.vehicles[link.vehicle].kind]
    for index in range(kind.first_reload, kind.end_reload):
        depot = plan.reload_places[index]
        if previous < plan.n:
            _try_reload(plan, stop, previous, cost, depot, place, True)
        if link.after < plan.n:
            _try_reload(plan, stop, previous, cost, place, depot, False)


@step
def _try_reload(
    plan: Plan, stop: Index, previous: Index, cost: float, a: Index, b: Index, reloads_first: bool
) -> None:
    """`a` and `b` are the two new places, in order."""
    link, details, depot = plan.links[previous], plan.stops[stop], a if reloads_first else b
    state, last = plan.vehicles[link.vehicle], plan.links[link.after].place
    inward, middle = length_between(plan, link.place, a), length_between(plan, a, b)
    onward, kind = length_between(plan, b, last), plan.kinds[state.kind]
    cost += detour_cost(plan, link.vehicle, inward + middle + onward - link.leg)
    if cost - plan.rates.overload * state.overload >= plan.least:
        return
    cost += plan.rates.overload * overload_if_split(plan, state.kind, previous, stop, reloads_first)
    release, source = max(plan.releases[previous], details.release * reloads_first), previous
    reload = Segment(kind.reload_time, 0.0, release, np.inf)
    inward, middle = (
        travel_time(plan, kind, link.place, a, inward),
        travel_time(plan, kind, a, b, middle),
    )
    onward = travel_time(plan, kind, b, last, onward)
    if plan.uses.time and details.release and not reloads_first and cost < plan.least:
        source = prefix_if_released(plan, kind, previous, details.release)
    for window in range(details.first_window, details.end_window):
        total, own = cost, window_segment(plan, stop, window)
        if plan.uses.time and cost < plan.least:
            extend(plan, kind, source, stop, inward, reload if reloads_first else own)
            extend(plan, kind, stop, stop, middle, own if reloads_first else reload)
            route = close(plan, kind, stop, onward, link.after)
            total += time_cost(plan, kind, route) - state.time_cost
        offer(
            plan,
            stop,
            total,
            Placement(previous, unsigned(window), ZERO, ZERO, depot, reloads_first),
        )


@step
def try_route(plan: Plan, stop: Index, vehicle: Index, cost: float) -> None:
    """Everywhere on it."""
    previous, end = start_of(plan, vehicle), end_of(plan, vehicle)
    while previous != end:
        following = plan.links[previous].after
        if plan.uses.time and is_too_late(plan, stop, previous, cost):
            return
        if not (plan.uses.time and is_too_early(plan, stop, following, cost)):
            try_after(plan, stop, previous, cost)
        previous = following
