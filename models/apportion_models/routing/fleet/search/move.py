"""One move of ruin and recreate (Christiaens and Vanden Berghe, 2020).

A strict plan breaks no constraint, and leaves out what does not fit. Otherwise a constraint may be
broken at a rate, and every order that has a rank stays on a route.
"""

import math

from apportion_models.declared import inlined, step
from apportion_models.jit import shared_step, unsigned
from apportion_models.routing.fleet.plan.edits import (
    begin_move,
    drop_empty_trips,
    keep_move,
    spare_vehicle,
    undo_move,
    update_route,
)
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    ZERO,
    Index,
    Plan,
    draw,
    draw_share,
    start_of,
)
from apportion_models.routing.fleet.plan.totals import unbounded
from apportion_models.routing.fleet.search.params import MoveParams
from apportion_models.routing.fleet.search.recreate import find_placement, place, place_on
from apportion_models.routing.fleet.search.route_exchange import exchange_routes
from apportion_models.routing.fleet.search.route_moves import change_vehicle, reconnect
from apportion_models.routing.fleet.search.ruin import (
    add_absent_neighbours,
    add_if_absent,
    empty_route,
    open_gap,
    remove_strings,
    sort_waiting,
)

_DRAWS_FOR_CENTRE = 32
_NEW_ROUTE_BOOST = 4  # Multiplies the orders drawn for a new route, and the greed for them.


@step
def _on_broken_route(plan: Plan) -> Index:
    """So that mending can lead out of the focus. It is 0 if it is not a stop."""
    count, node = plan.in_use_count, ZERO
    first = draw(plan, count)
    for index in range(first, first + count):
        vehicle = plan.in_use[index if index < count else index - count]
        if plan.vehicles[vehicle].penalty:
            node = unsigned(start_of(plan, vehicle))
            for _ in range(1 + draw(plan, plan.vehicles[vehicle].stops)):
                node = plan.links[node].after
            break
    return node if node < plan.n else ZERO


@inlined
def _centre(plan: Plan) -> Index:
    """Every other one is an order that is missed, or on a route that breaks a constraint."""
    is_mending = (plan.broken or plan.absent_count) and draw(plan, 2) > 0
    if is_mending and not plan.broken:
        return unsigned(plan.absent[draw(plan, plan.absent_count)])
    stop = _on_broken_route(plan) if is_mending and len(plan.focus) else ZERO
    if stop:
        return stop
    for _ in range(_DRAWS_FOR_CENTRE if is_mending else 1):
        centres = plan.focus if len(plan.focus) else plan.by_rank
        centre = centres[draw(plan, len(centres))]
        if plan.uses.pairs and draw(plan, 2):
            centre = plan.stops[centre].partner or centre
        vehicle = plan.links[centre].vehicle
        if vehicle != NOWHERE and plan.vehicles[vehicle].penalty:
            break
    return unsigned(centre)


@step
def _change_routes(plan: Plan, centre: Index, roll: float, params: MoveParams) -> bool:
    """What some moves do before their strings. Returns whether the move can go on."""
    if roll < params.reconnect:
        return reconnect(plan, centre, params.reconnect_legs * plan.scale.leg / plan.scale.length)
    roll -= params.reconnect
    if roll < params.change_vehicle:
        return len(plan.kinds) == 1 or change_vehicle(plan, centre)
    vehicle = plan.links[centre].vehicle
    is_short = vehicle != NOWHERE and plan.vehicles[vehicle].stops <= params.longest_emptied
    if is_short and roll < params.change_vehicle + params.empty_route:
        empty_route(plan, vehicle)
    return True


@step
def _ruin(plan: Plan, centre: Index, roll: float, params: MoveParams) -> bool:
    """Returns whether the move can go on."""
    if len(plan.donor_routes) and not plan.is_strict and draw_share(plan) < params.exchange:
        if not exchange_routes(plan, centre, params.exchanged_routes):
            return False
    elif _change_routes(plan, centre, roll, params):
        remove_strings(plan, centre, params)
    else:
        return False
    for index in range(plan.touched_count):
        if plan.uses.reloads:
            drop_empty_trips(plan, plan.touched[index])
        update_route(plan, plan.touched[index])
    return True


@step
def _recreate(plan: Plan, allowed: float, greed: float, seed: Index, params: MoveParams) -> bool:
    """Returns whether the cost and the penalty end within `allowed`, less the weight left out. It
    gives up once they cannot. The first order goes to the vehicle `seed`, if there is one."""
    penalties = weights = 0.0
    for index in range(plan.waiting_count):
        penalties += plan.stops[plan.waiting[index]].penalty
        weights += plan.weights[plan.waiting[index]]
    for index in range(plan.waiting_count):
        order = plan.waiting[index]
        slack = allowed - (plan.cost - penalties + plan.penalty) - (plan.weight - weights)
        if plan.uses.detours and plan.broken > plan.totals_before[2]:
            slack = unbounded(plan)  # An insertion may mend what a removal has broken.
        details = plan.stops[order]
        penalties, weights = penalties - details.penalty, weights - plan.weights[order]
        if seed != NOWHERE and not index and place_on(plan, order, seed, slack):
            place(plan, order)
        elif slack <= 0:
            return False
        elif find_placement(
            plan, order, slack if details.rank else min(slack, greed * details.penalty), params
        ):
            place(plan, order)
        elif details.is_pinned or (details.rank and not plan.is_strict):
            return False
    return plan.cost + plan.penalty + plan.weight <= allowed


@shared_step
def make_move(plan: Plan, temperature: float, params: MoveParams) -> None:
    begin_move(plan)
    allowed = plan.cost + plan.penalty - temperature * math.log(1 - draw_share(plan))
    centre, roll, seed, greed = _centre(plan), draw_share(plan), NOWHERE, 1.0
    is_kept = _ruin(plan, centre, roll, params)
    if is_kept:
        is_new = roll > 1 - params.new_route
        kind = plan.stops[centre].nearest_kind if draw(plan, 2) else draw(plan, len(plan.kinds))
        spare = spare_vehicle(plan, kind)
        if spare != NOWHERE:
            open_gap(plan, spare, NOWHERE)
            seed = spare if is_new else NOWHERE
        if plan.uses.optional or plan.absent_count:
            boost = _NEW_ROUTE_BOOST if is_new else 1
            greed += boost * params.greed * draw_share(plan)
            add_if_absent(plan, centre)
            add_absent_neighbours(plan, centre, boost * (2 + draw(plan, params.added)))
        sort_waiting(plan, plan.absent_count > 0 and draw(plan, 2) > 0)
        is_kept = _recreate(plan, allowed, greed, seed, params)
    if is_kept:
        keep_move(plan)
    else:
        undo_move(plan)
