"""Inserts orders, each where it costs least. Only a few places are tried: beside its neighbours,
where this move has made room, and further off if none of those is free of penalty."""

from apportion_models.declared import inlined, step
from apportion_models.jit import shared_step, unsigned, whole
from apportion_models.routing.fleet.plan.edits import (
    insert,
    insert_reload,
    spare_vehicle,
    touch,
    update,
)
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    draw,
    end_of,
    length_between,
    length_to,
    start_of,
)
from apportion_models.routing.fleet.search.insertion import (
    entry_cost,
    try_after,
    try_beside,
    try_route,
)
from apportion_models.routing.fleet.search.pairs import try_pair
from apportion_models.routing.fleet.search.params import MoveParams


@step
def _try_whole(plan: Plan, order: Index, vehicle: Index) -> None:
    cost = entry_cost(plan, order, vehicle)
    if cost < plan.least:
        if plan.stops[order].partner:
            try_pair(plan, order, vehicle, cost)
        else:
            try_route(plan, order, vehicle, cost)


@inlined
def _try_ends(plan: Plan, stop: Index, vehicle: Index, gap: Index) -> None:
    """And after `gap`, if that is still on this route. To leave the way between a depot and a stop
    costs at least twice what the new stop is further out."""
    cost = entry_cost(plan, stop, vehicle)
    if cost >= plan.least:
        return
    links, rate = plan.links, 2 * plan.kinds[plan.vehicles[vehicle].kind].cost_per_length
    start, last = start_of(plan, vehicle), links[end_of(plan, vehicle)].before
    remoteness = 0.0 if plan.uses.detours or plan.uses.open_sides else plan.stops[stop].remoteness
    if gap < plan.n and links[gap].vehicle == vehicle:
        try_after(plan, stop, gap, cost)
    for previous in (start, last):
        if cost + rate * (remoteness - links[previous].leg) < plan.least:
            try_after(plan, stop, previous, cost)
        if last == start:
            break


@inlined
def _try_beside_neighbours(plan: Plan, stop: Index, params: MoveParams) -> None:
    """The nearest that have room, and then a few that have not. They are listed first, with no
    branch, since whether one is on a route with room cannot be predicted."""
    links, vehicles, neighbours, buffer = plan.links, plan.vehicles, plan.neighbours, plan.buffer
    blink, last, width = (
        draw(plan, params.blinks),
        unsigned(len(vehicles) - 1),
        neighbours.shape[1],
    )
    load, roomy, full = links[stop].load, unsigned(0), unsigned(width)
    least_room = load - plan.least / (plan.rates.overload * plan.per_load[0])
    for k in range(width):
        near = buffer[roomy] = buffer[full] = neighbours[stop, unsigned(k)]
        vehicle = links[near].vehicle
        room, is_seen = vehicles[min(vehicle, last)].room, (vehicle != NOWHERE) & (k != blink)
        roomy = unsigned(roomy + (is_seen & (room >= load)))
        full = unsigned(full + (is_seen & (room < load) & (max(room, 0.0) > least_room)))
    seen, roomy_end, full_end = 0, whole(roomy), min(whole(full), width + params.beside_full)
    index = 0 if roomy_end else width
    while index < full_end:
        near = buffer[unsigned(index)]
        cost = entry_cost(plan, stop, links[near].vehicle)
        if cost < plan.least:
            try_beside(plan, stop, near, cost)
            seen += 1
        index = (
            width
            if index < width and (seen == params.beside or index + 1 == roomy_end)
            else index + 1
        )


@step
def _try_neighbours_routes(plan: Plan, order: Index, most: int) -> None:
    """Those that the move has not touched."""
    count, partner = 0, plan.stops[order].partner or order
    for k in range(2 * plan.neighbours.shape[1]):
        vehicle = plan.links[plan.neighbours[partner if k & 1 else order, k >> 1]].vehicle
        is_new = vehicle != NOWHERE and plan.vehicles[vehicle].stamp != plan.stamp
        for index in range(count):
            is_new &= plan.buffer[index] != vehicle
        if is_new:
            _try_whole(plan, order, vehicle)
            plan.buffer[count], count = vehicle, count + 1
            if count == most:
                return


@step
def _try_far(plan: Plan, order: Index, routes: int) -> None:
    """Some unused vehicles, and some routes anywhere."""
    kinds, count = len(plan.kinds), plan.in_use_count
    first = draw(plan, kinds)
    for index in range(-1 if kinds > routes else 0, min(kinds, routes)):
        kind = plan.stops[order].nearest_kind if index < 0 else (first + index) % kinds
        vehicle = spare_vehicle(plan, kind)
        if vehicle != NOWHERE:
            _try_whole(plan, order, vehicle)
    place = draw(plan, count)
    for _ in range(min(count, routes)):
        place = place + 1 if place + 1 < count else 0
        if plan.has_tables:
            _try_whole(plan, order, plan.in_use[place])
        else:
            _try_ends(plan, order, plan.in_use[place], NOWHERE)


@inlined
def _is_only_a_detour(plan: Plan, stop: Index) -> bool:
    """Whether the best placement costs little but its length and its own time."""
    link, details = plan.links[plan.placement.previous], plan.stops[stop]
    kind = plan.kinds[plan.vehicles[link.vehicle].kind]
    detour = length_to(plan, link.place, details.place) - link.leg
    detour += length_between(plan, details.place, plan.links[link.after].place)
    own = kind.cost_per_length * detour + kind.cost_per_time * details.service
    return bool(plan.least <= own + plan.scale.leg)


@step
def _try_seat(plan: Plan, order: Index) -> None:
    """Its planned vehicle, which may be nowhere near its neighbours."""
    seat = plan.stops[order].seat
    if seat and plan.seated[seat] != NOWHERE and (plan.change_cost or plan.stops[order].is_pinned):
        vehicle = plan.seated[seat]
        if plan.stops[order].is_pinned or plan.vehicles[vehicle].stamp != plan.stamp:
            _try_whole(plan, order, vehicle)


@shared_step
def find_placement(plan: Plan, order: Index, bound: float, params: MoveParams) -> bool:
    """Whether one was found that costs less than `bound`."""
    plan.least, is_pair = bound, plan.uses.pairs and plan.stops[order].partner > 0
    if not len(plan.vehicles):
        return False
    if plan.uses.seats:
        _try_seat(plan, order)
    if is_pair:
        for index in range(plan.touched_count):
            _try_whole(plan, order, plan.touched[index])
        _try_neighbours_routes(plan, order, params.pair_routes)
    else:
        _try_beside_neighbours(plan, order, params)
        for index in range(plan.gap_count):
            if plan.uses.reloads:
                _try_whole(plan, order, plan.touched[index])
            else:
                _try_ends(plan, order, plan.touched[index], plan.gaps[index])
    is_costly = plan.stops[order].rank and plan.least > params.far_legs * plan.scale.leg
    if is_costly and (plan.least >= bound or not (is_pair or _is_only_a_detour(plan, order))):
        _try_far(plan, order, params.far_routes)
    return plan.least < bound


@shared_step
def place_on(plan: Plan, order: Index, vehicle: Index, bound: float) -> bool:
    """As `find_placement`, on one route."""
    plan.least = bound
    _try_whole(plan, order, vehicle)
    return plan.least < bound


@shared_step
def place(plan: Plan, order: Index) -> None:
    """At `plan.placement`."""
    previous, window, second_previous, second_window, reload, reloads_first = plan.placement
    vehicle, following = plan.links[previous].vehicle, plan.links[previous].after
    touch(plan, vehicle)
    insert(plan, order, previous, window)
    if plan.uses.pairs and plan.stops[order].partner:
        following = plan.links[second_previous].after
        insert(plan, plan.stops[order].partner, second_previous, second_window)
    elif reload != NOWHERE:
        insert_reload(plan, reload, previous if reloads_first else order)
    update(plan, vehicle, plan.links[previous].after, plan.links[following].before)
