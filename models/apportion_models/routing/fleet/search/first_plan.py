"""Makes a plan of a rollout. The policy sees one depot and one kind of vehicle, so each of its
routes is given a real vehicle here. What does not fit there is inserted wherever it does."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.declared import step
from apportion_models.jit import kernel
from apportion_models.routing.fleet.model import DROP
from apportion_models.routing.fleet.plan.edits import (
    begin_move,
    insert,
    keep_move,
    spare_vehicle,
    touch,
    undo_move,
    update_route,
)
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    is_routed,
    length_between,
    may_serve,
    start_of,
)
from apportion_models.routing.fleet.plan.totals import clear, recount, unbounded
from apportion_models.routing.fleet.search.params import THOROUGH
from apportion_models.routing.fleet.search.recreate import find_placement, place, place_on
from apportion_models.routing.fleet.search.resuming import ONLY_LOCKED, resume


@kernel
def realise(plan: Plan, rollout: Indices) -> None:
    """The result is the plan's best so far. In the rollout, stop 0 begins each route."""
    resume(plan, plan.planned, ONLY_LOCKED)
    plan.draws, first = 0, 1
    for last in range(1, len(rollout) + 1):
        if last == len(rollout) or rollout[last] == 0:
            _add_route(plan, rollout[first:last])
            first = last + 1
    insert_absent(plan)
    orders = plan.by_rank
    is_ranked = len(orders) > 0 and plan.stops[orders[0]].rank != plan.stops[orders[-1]].rank
    if plan.missed and is_ranked and not plan.uses.seats:
        build_afresh(plan)  # Lesser orders may have taken the room.


@kernel
def build_afresh(plan: Plan) -> None:
    """By insertion alone. The result is the best so far only if it beats that."""
    clear(plan)
    recount(plan)
    insert_absent(plan)


@step
def _vehicle_for(plan: Plan, stops: Indices) -> Index:
    """The one that costs least for the part of the load that it can take."""
    first, last, length = plan.stops[stops[0]].place, plan.stops[stops[-1]].place, 0.0
    load, best, least = 0.0, NOWHERE, np.inf
    for index in range(len(stops) * (len(plan.kinds) > 1)):
        here, there = plan.stops[stops[max(index - 1, 0)]], plan.stops[stops[index]]
        length += length_between(plan, here.place, there.place)
        load += plan.loads[stops[index], 0] * (not there.partner)
    for number in range(len(plan.kinds)):
        kind, vehicle = plan.kinds[number], spare_vehicle(plan, number)
        if vehicle != NOWHERE and may_serve(plan, stops[0], number):
            ends = length_between(plan, kind.start, first) + length_between(plan, last, kind.end)
            cost = kind.fixed_cost + kind.cost_per_length * (length + ends) + plan.scale.leg
            if load > plan.capacities[number, 0]:
                cost *= load / plan.capacities[number, 0]
            if cost < least:
                best, least = vehicle, cost
    return best


@step
def _add_route(plan: Plan, stops: Indices) -> None:
    vehicle = _vehicle_for(plan, stops) if len(stops) else NOWHERE
    if vehicle == NOWHERE:
        return
    begin_move(plan)
    touch(plan, vehicle)
    previous, kind = start_of(plan, vehicle), plan.vehicles[vehicle].kind
    for stop in stops[: plan.kinds[kind].max_stops]:
        details = plan.stops[stop]
        if may_serve(plan, stop, kind) and not (
            details.partner or details.is_hopeless or is_routed(plan, stop)
        ):
            insert(plan, stop, previous, details.first_window)
            previous = stop
    update_route(plan, vehicle)
    if plan.broken:
        undo_move(plan)
        begin_move(plan)
    for stop in stops:
        plan.waiting[plan.waiting_count] = stop
        plan.waiting_count += plan.stops[stop].role != DROP and is_routed(plan, stop)
    keep_move(plan)
    for stop in stops:
        details = plan.stops[stop]
        if not (is_routed(plan, stop) or details.is_hopeless or details.role == DROP):
            begin_move(plan)
            if place_on(plan, stop, vehicle, unbounded(plan)):
                _commit(plan, stop)


@step
def _commit(plan: Plan, order: Index) -> None:
    place(plan, order)
    plan.waiting[0], plan.waiting_count = order, 1
    if plan.broken > plan.totals_before[2]:
        undo_move(plan)
    else:
        keep_move(plan)


@kernel
def insert_absent(plan: Plan) -> None:
    """Into a strict plan, by their ranks."""
    for order in plan.by_rank:
        details = plan.stops[order]
        if not is_routed(plan, order):
            begin_move(plan)
            bound = unbounded(plan) if details.rank else details.penalty
            if find_placement(plan, order, bound, THOROUGH):
                _commit(plan, order)
