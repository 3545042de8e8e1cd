"""Sets a whole plan up, and sums it afresh."""

import numpy as np

from apportion_models.declared import step
from apportion_models.jit import shared_step
from apportion_models.routing.fleet.plan.edits import note_absence, update_route
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    Rates,
    end_of,
    is_routed,
    length_between,
    start_of,
)

_FORBIDDEN, _UNBOUNDED = 1e100, 1e30  # Times usual costs.


@shared_step
def clear(plan: Plan) -> None:
    """Leave every order out. The totals wait for `recount`."""
    links = plan.links
    for node in range(len(links)):
        links[node].vehicle, plan.best[node].is_changed, plan.changed[node] = NOWHERE, True, node
    plan.changed_count = len(links)
    for stop in range(plan.n):
        link, details = links[stop], plan.stops[stop]
        link.place, link.service, link.load = details.place, details.service, plan.loads[stop, 0]
    for number in range(len(plan.kinds)):
        kind = plan.kinds[number]
        plan.spares[number], leg = kind.first_vehicle, length_between(plan, kind.start, kind.end)
        for vehicle in range(kind.first_vehicle, kind.end_vehicle):
            start, end = links[start_of(plan, vehicle)], links[end_of(plan, vehicle)]
            start.after, end.before = end_of(plan, vehicle), start_of(plan, vehicle)
            start.vehicle = end.vehicle = vehicle
            start.place, end.place, start.leg, start.opens = kind.start, kind.end, leg, kind.opens
            state, plan.is_listed[vehicle] = plan.vehicles[vehicle], False
            state.kind, state.stops, state.is_stale, state.length = number, 0, plan.has_tables, leg
            state.room = np.inf if plan.uses.load_table else plan.capacities[number, 0]
            state.overload = state.overtime = state.overlength = 0.0
            state.changes = 0
            state.late_cost = state.time_cost = state.cost = state.penalty = 0.0


@step
def _sum_route(plan: Plan, vehicle: Index) -> None:
    state, node = plan.vehicles[vehicle], start_of(plan, vehicle)
    length, load = 0.0, 0.0
    while node != end_of(plan, vehicle):
        link = plan.links[node]
        length, load, node = length + link.leg, load + link.load, link.after
    state.length, state.cost, state.penalty = length, 0.0, 0.0
    if not plan.uses.load_table:
        state.room = plan.capacities[state.kind, 0] - load


@shared_step
def recount(plan: Plan) -> None:
    """So that rounding errors cannot build up."""
    plan.cost = plan.penalty = 0.0
    plan.broken = plan.missed = plan.in_use_count = plan.absent_count = 0
    for stop in range(1, plan.n):
        plan.absent_at[stop] = NOWHERE
        if not is_routed(plan, stop):
            plan.cost += plan.stops[stop].penalty
            plan.missed += plan.stops[stop].rank
            note_absence(plan, stop)
    for vehicle in range(len(plan.vehicles)):
        plan.is_listed[vehicle] = plan.vehicles[vehicle].stops > 0
        if plan.is_listed[vehicle]:
            plan.in_use[plan.in_use_count] = vehicle
            plan.in_use_count += 1
            _sum_route(plan, vehicle)
            update_route(plan, vehicle)


@shared_step
def set_rates(plan: Plan, rates: Rates) -> None:
    plan.rates = rates
    for index in range(plan.in_use_count if plan.broken else 0):
        if plan.vehicles[plan.in_use[index]].penalty:
            update_route(plan, plan.in_use[index])


@step
def unbounded(plan: Plan) -> float:
    """More than any insertion costs, and less than any that a strict plan forbids."""
    return _UNBOUNDED * plan.scale.ceiling


@shared_step
def make_strict(plan: Plan, weight: float) -> None:
    """Leaving an order out then costs `weight` times its rank."""
    scale, plan.is_strict = plan.scale, True
    for stop in range(plan.n):
        plan.weights[stop] = weight * plan.stops[stop].rank
    set_rates(
        plan, Rates(_FORBIDDEN * scale.leg, _FORBIDDEN * scale.time, _FORBIDDEN * scale.length)
    )
