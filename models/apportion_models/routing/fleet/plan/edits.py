"""Edits to a plan. They come in moves. A move logs what it touches, so that it is kept or undone in
time that does not grow with the instance."""

import numpy as np

from apportion_models.declared import inlined, step
from apportion_models.jit import shared_step, unsigned
from apportion_models.routing.fleet.model import DROP
from apportion_models.routing.fleet.plan.lateness import late_cost
from apportion_models.routing.fleet.plan.loading import update_loads
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    draw,
    end_of,
    is_change,
    is_locked,
    is_reload,
    is_routed,
    length_between,
    may_reload,
    may_serve,
    start_of,
)
from apportion_models.routing.fleet.plan.timing import overtime, time_cost, update_times
from apportion_models.routing.time_windows import CLOSES, OPENS


@inlined
def begin_move(plan: Plan) -> None:
    plan.stamp, plan.weight = plan.stamp + 1, 0.0
    plan.link_count = plan.touched_count = plan.waiting_count = plan.gap_count = 0
    plan.totals_before = plan.cost, plan.penalty, plan.broken, plan.missed


@inlined
def _log(plan: Plan, node: Index) -> None:
    """Write first and count after, since a branch here would often be mispredicted."""
    count, stamp, link = unsigned(plan.link_count), plan.stamp, plan.links[node]
    plan.logged_links[count], plan.logged_nodes[count] = link, node
    plan.link_count, link.stamp = count + (link.stamp != stamp), stamp


@inlined
def touch(plan: Plan, vehicle: Index) -> None:
    state, count = plan.vehicles[vehicle], unsigned(plan.touched_count)
    if state.stamp != plan.stamp:
        plan.logged_vehicles[count], plan.touched[count] = state, vehicle
        plan.touched_count, state.stamp = count + 1, plan.stamp


@inlined
def _link(plan: Plan, tail: Index, head: Index) -> float:
    first, second = plan.links[tail], plan.links[head]
    leg = length_between(plan, first.place, second.place)
    first.after, second.before, first.leg = head, tail, leg
    return leg


@inlined
def _count_absence(plan: Plan, stop: Index, sign: int) -> None:
    details = plan.stops[stop]
    plan.cost, plan.missed = plan.cost + sign * details.penalty, plan.missed + sign * details.rank
    plan.weight += sign * plan.weights[stop]


@step
def remove(plan: Plan, node: Index) -> None:
    """The vehicle has been touched. Its costs wait for `update`."""
    link = plan.links[node]
    previous, following, state = link.before, link.after, plan.vehicles[link.vehicle]
    _log(plan, previous)
    _log(plan, node)
    _log(plan, following)
    old = plan.links[previous].leg + link.leg
    state.length += _link(plan, previous, following) - old
    state.room, link.vehicle = state.room + link.load, NOWHERE
    if node < plan.n:
        state.stops -= 1
        state.changes -= is_change(plan, node, state.kind)
        _count_absence(plan, node, 1)


@step
def insert(plan: Plan, node: Index, previous: Index, window: Index) -> None:
    """As `remove`."""
    link, vehicle, following = (
        plan.links[node],
        plan.links[previous].vehicle,
        plan.links[previous].after,
    )
    state, old = plan.vehicles[vehicle], plan.links[previous].leg
    _log(plan, previous)
    _log(plan, node)
    _log(plan, following)
    state.length += _link(plan, previous, node) + _link(plan, node, following) - old
    state.room, link.vehicle = state.room - link.load, vehicle
    if node < plan.n:
        state.stops += 1
        state.changes += is_change(plan, node, state.kind)
        _count_absence(plan, node, -1)
        if plan.uses.time:
            link.window = window
            link.opens, link.closes = plan.windows[window, OPENS], plan.windows[window, CLOSES]


@step
def insert_reload(plan: Plan, place: Index, previous: Index) -> None:
    """There are two nodes for each stop, and no trip stays empty, so one is soon found."""
    node = unsigned(plan.first_reload)
    while is_routed(plan, node):
        node = unsigned(plan.first_reload + draw(plan, len(plan.links) - plan.first_reload))
    _log(plan, node)
    link, kind = plan.links[node], plan.kinds[plan.vehicles[plan.links[previous].vehicle].kind]
    link.place, link.service, link.opens, link.closes = place, kind.reload_time, 0.0, np.inf
    insert(plan, node, previous, 0)


@step
def drop_empty_trips(plan: Plan, vehicle: Index) -> None:
    links = plan.links
    node, end = links[start_of(plan, vehicle)].after, end_of(plan, vehicle)
    while node != end:
        following = links[node].after
        if node >= plan.n and (following >= plan.n or links[node].before >= plan.n):
            remove(plan, node)
        node = following


@shared_step
def _update_tables(plan: Plan, vehicle: Index, first: Index, last: Index) -> float:
    """Returns what the route's duration costs."""
    state = plan.vehicles[vehicle]
    kind, cost = plan.kinds[state.kind], 0.0
    if plan.uses.load_table:
        state.overload = update_loads(plan, vehicle)
    if plan.uses.time:
        route = update_times(plan, vehicle, first, last)
        state.overtime, state.time_cost = overtime(kind, route), time_cost(plan, kind, route)
        if plan.uses.lateness:
            state.late_cost = late_cost(plan, vehicle, 0, plan.placement)
        cost = kind.cost_per_time * route.duration + state.late_cost
    return cost


@step
def update(plan: Plan, vehicle: Index, first: Index, last: Index) -> None:
    """Bring a vehicle's costs up to date, after edits to the nodes from `first` to `last`."""
    state = plan.vehicles[vehicle]
    kind, rates, cost, penalty = plan.kinds[state.kind], plan.rates, 0.0, 0.0
    if plan.has_tables:
        if state.is_stale:
            first, last, state.is_stale = start_of(plan, vehicle), end_of(plan, vehicle), False
        cost = _update_tables(plan, vehicle, first, last)
    if not state.stops:
        state.overload = state.overtime = state.overlength = state.time_cost = cost = 0.0
        state.length = plan.links[start_of(plan, vehicle)].leg
        state.room = np.inf if plan.uses.load_table else plan.capacities[state.kind, 0]
        plan.spares[state.kind] = min(plan.spares[state.kind], vehicle)
    else:
        if not plan.uses.load_table:
            state.overload = max(-state.room, 0.0) * plan.per_load[0]
        state.overlength = max(state.length - kind.max_length, 0.0)
        cost += kind.fixed_cost + kind.cost_per_length * state.length
        cost += plan.change_cost * state.changes
        penalty = rates.overload * state.overload + rates.overtime * state.overtime
        penalty += rates.overlength * state.overlength
    plan.cost += cost - state.cost
    plan.broken += int(penalty > 0) - int(state.penalty > 0)
    plan.penalty = plan.penalty + (penalty - state.penalty) if plan.broken else 0.0
    state.cost, state.penalty = cost, penalty


@inlined
def update_route(plan: Plan, vehicle: Index) -> None:
    update(plan, vehicle, start_of(plan, vehicle), end_of(plan, vehicle))


@inlined
def refresh(plan: Plan, vehicle: Index) -> None:
    """Before its rows of the tables are read. Its costs are right already."""
    state = plan.vehicles[vehicle]
    if state.is_stale:
        state.is_stale = False
        _update_tables(plan, vehicle, start_of(plan, vehicle), end_of(plan, vehicle))
        if not state.stops:
            state.overtime = state.time_cost = 0.0


@shared_step
def reroute(plan: Plan, vehicle: Index, first: int, last: int) -> bool:
    """Give a vehicle the nodes in `plan.buffer[first:last]`, which are on routes now. Returns
    whether it may have them. If not, the move has to be undone."""
    touch(plan, vehicle)
    state, previous = plan.vehicles[vehicle], start_of(plan, vehicle)
    kind, length, load, stops, may = plan.kinds[state.kind], 0.0, 0.0, 0, True
    state.changes = 0
    _log(plan, previous)
    for place in range(first, last + 1):
        node = plan.buffer[place] if place < last else end_of(plan, vehicle)
        _log(plan, node)
        link = plan.links[node]
        length, load, link.vehicle = length + _link(plan, previous, node), load + link.load, vehicle
        if node < plan.n:
            stops, may = stops + 1, may and may_serve(plan, node, state.kind)
            state.changes += is_change(plan, node, state.kind)
            if is_locked(plan, node):
                may &= plan.stops[node].lock == stops and not is_change(plan, node, state.kind)
        elif is_reload(plan, node):
            link.service, may = kind.reload_time, may and may_reload(plan, state.kind, link.place)
        previous = node
    state.length, state.stops = length, stops
    state.room = np.inf if plan.uses.load_table else plan.capacities[state.kind, 0] - load
    return may and stops <= kind.max_stops


@step
def undo_move(plan: Plan) -> None:
    links, logged, nodes = plan.links, plan.logged_links, plan.logged_nodes
    for index in range(unsigned(plan.link_count)):
        links[nodes[index]] = logged[index]
    for index in range(unsigned(plan.touched_count)):
        vehicle = plan.touched[index]
        plan.vehicles[vehicle] = plan.logged_vehicles[index]
        state = plan.vehicles[vehicle]
        state.is_stale = plan.has_tables
        if not state.stops:
            plan.spares[state.kind] = min(plan.spares[state.kind], vehicle)
    plan.cost, plan.penalty, plan.broken, plan.missed = plan.totals_before


@shared_step
def keep_move(plan: Plan) -> None:
    for index in range(unsigned(plan.link_count)):
        node = plan.logged_nodes[index]
        kept, plan.changed[plan.changed_count] = plan.best[node], node
        plan.changed_count, kept.is_changed = plan.changed_count + (not kept.is_changed), True
    for index in range(plan.touched_count):
        vehicle = plan.touched[index]
        if not plan.is_listed[vehicle]:
            plan.is_listed[vehicle], plan.in_use[plan.in_use_count] = True, vehicle
            plan.in_use_count += 1
    for index in range(plan.waiting_count if plan.absent_count or plan.missed else 0):
        note_absence(plan, plan.waiting[index])
    keep_if_best(plan)


@step
def note_absence(plan: Plan, order: Index) -> None:
    place, is_absent = plan.absent_at[order], plan.stops[order].rank and not is_routed(plan, order)
    if is_absent and place == NOWHERE:
        plan.absent[plan.absent_count], plan.absent_at[order] = order, plan.absent_count
        plan.absent_count += 1
    elif not is_absent and place != NOWHERE:
        plan.absent_count -= 1
        moved = plan.absent[place] = plan.absent[plan.absent_count]
        plan.absent_at[moved], plan.absent_at[order] = place, NOWHERE


@step
def keep_if_best(plan: Plan) -> None:
    if plan.broken or plan.missed > plan.best_missed:
        return
    if plan.missed < plan.best_missed or plan.cost < plan.best_cost:
        plan.best_missed, plan.best_cost = plan.missed, plan.cost
        for index in range(unsigned(plan.changed_count)):
            link, kept = plan.links[plan.changed[index]], plan.best[plan.changed[index]]
            kept.after, kept.place, kept.window = link.after, link.place, link.window
            kept.is_changed = False
        plan.changed_count = 0


@step
def spare_vehicle(plan: Plan, kind: Index) -> Index:
    """One with no route, or NOWHERE."""
    vehicle, end = plan.spares[kind], plan.kinds[kind].end_vehicle
    while vehicle < end and plan.vehicles[vehicle].stops:
        vehicle = unsigned(vehicle + 1)
    plan.spares[kind] = vehicle
    return vehicle if vehicle < end and plan.opens_routes else NOWHERE


@inlined
def order_of(plan: Plan, stop: Index) -> Index:
    is_second = plan.uses.pairs and plan.stops[stop].role == DROP and plan.stops[stop].partner
    return unsigned(plan.stops[stop].partner if is_second else stop)
