"""Takes up an itinerary that may not fit the model: an earlier plan, or the answer to another
variation. As much of each route is kept as still fits."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.declared import step
from apportion_models.jit import kernel, unsigned, whole
from apportion_models.routing.fleet.itinerary import RELOAD, START, STOP, unpacked
from apportion_models.routing.fleet.model import DROP
from apportion_models.routing.fleet.plan.edits import (
    begin_move,
    drop_empty_trips,
    insert,
    insert_reload,
    keep_move,
    remove,
    spare_vehicle,
    touch,
    undo_move,
    update_route,
)
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    end_of,
    is_routed,
    may_reload,
    may_serve,
)
from apportion_models.routing.fleet.plan.storing import forget_best, load
from apportion_models.routing.fleet.plan.totals import recount, unbounded
from apportion_models.routing.fleet.search.recreate import place, place_on
from apportion_models.routing.fleet.search.window_choice import choose_windows

WHOLE, IN_ANY_WINDOWS, _IN_TURN, ONLY_LOCKED = range(4)
"""The ways to take up a route, in the order tried."""


@kernel
def resume(plan: Plan, itinerary: Indices, first_way: int) -> None:
    """The plan becomes strict, and the best so far. It is broken only if its locks cannot be
    kept."""
    load(plan, itinerary[:0])
    first = 0
    for last in range(1, len(itinerary) + 1):
        if last == len(itinerary) or unpacked(itinerary[last])[0] == START:
            vehicle = _vehicle_like(plan, unpacked(itinerary[first])[1])
            for way in range(first_way, ONLY_LOCKED + 1):
                if vehicle == NOWHERE or _take_up(plan, vehicle, itinerary[first + 1 : last], way):
                    break
                if way < ONLY_LOCKED:
                    undo_move(plan)
            keep_move(plan)
            first = last
    recount(plan)
    forget_best(plan)


@step
def _vehicle_like(plan: Plan, kind: Index) -> Index:
    """Of that kind, or of one that has replaced it."""
    vehicle, old = spare_vehicle(plan, kind), plan.kinds[kind]
    for number in range(len(plan.kinds) * (vehicle == NOWHERE)):
        other = plan.kinds[number]
        if vehicle == NOWHERE and other.family == old.family and other.seat == old.seat:
            vehicle = spare_vehicle(plan, number)
    return vehicle


@step
def _take_up(plan: Plan, vehicle: Index, steps: Indices, way: int) -> bool:
    """Returns whether the route breaks nothing."""
    begin_move(plan)
    touch(plan, vehicle)
    state, end = plan.vehicles[vehicle], end_of(plan, vehicle)
    for entry in steps:
        what, number, detail = unpacked(entry)
        if what == RELOAD and way < _IN_TURN and may_reload(plan, state.kind, number):
            insert_reload(plan, number, plan.links[end].before)
        if what != STOP:
            continue
        details = plan.stops[number]
        is_bound = details.lock > 0 or details.is_pinned
        if not (is_bound or (way != ONLY_LOCKED and _may_add(plan, vehicle, number))):
            if details.role == DROP and details.partner and is_routed(plan, details.partner):
                remove(plan, details.partner)
        elif way < _IN_TURN:
            insert(plan, number, plan.links[end].before, details.first_window + detail)
        elif way == ONLY_LOCKED and details.is_pinned and _fits_somewhere(plan, vehicle, number):
            place(plan, number)
        elif not _append(plan, vehicle, number) and not is_bound:
            remove(plan, number)
            if details.role == DROP:
                remove(plan, details.partner)
    drop_empty_trips(plan, vehicle)
    update_route(plan, vehicle)
    if way == IN_ANY_WINDOWS and plan.uses.time:
        choose_windows(plan, vehicle)
    return not state.penalty and state.stops <= plan.kinds[state.kind].max_stops


@step
def _fits_somewhere(plan: Plan, vehicle: Index, stop: Index) -> bool:
    update_route(plan, vehicle)
    return place_on(plan, stop, vehicle, unbounded(plan))


@step
def _may_add(plan: Plan, vehicle: Index, stop: Index) -> bool:
    details, state = plan.stops[stop], plan.vehicles[vehicle]
    if details.is_hopeless or (details.role == DROP and not is_routed(plan, details.partner)):
        return False
    return may_serve(plan, stop, state.kind) and bool(
        state.stops < plan.kinds[state.kind].max_stops
    )


@step
def _append(plan: Plan, vehicle: Index, stop: Index) -> bool:
    """In its first window that fits, and after a reload only if it needs one. Returns whether the
    route breaks nothing. If it does, the stop is still there."""
    state, details, end = plan.vehicles[vehicle], plan.stops[stop], end_of(plan, vehicle)
    kind, last = plan.kinds[state.kind], plan.links[end].before
    for index in range(
        whole(kind.first_reload) - 1, kind.end_reload if last < plan.n else kind.first_reload
    ):
        if index >= kind.first_reload:
            insert_reload(plan, plan.reload_places[index], last)
        for window in range(details.first_window, details.end_window):
            insert(plan, stop, plan.links[end].before, window)
            update_route(plan, vehicle)
            if not state.penalty:
                return True
            remove(plan, stop)
        if index >= kind.first_reload:
            remove(plan, plan.links[end].before)
    insert(plan, stop, last, details.first_window)
    return False


@kernel
def focus_on_changes(plan: Plan, changed: Indices) -> None:
    """Moves will begin at the orders that are not on a route, and around them and `changed`."""
    width, count = plan.neighbours.shape[1], 0
    focus = np.empty((len(plan.by_rank) + len(changed)) * (1 + width), np.uint32)
    for index in range(len(plan.by_rank) + len(changed)):
        is_order = index < len(plan.by_rank)
        stop = plan.by_rank[index] if is_order else changed[index - len(plan.by_rank)]
        if is_order and (is_routed(plan, stop) or (len(changed) and not plan.stops[stop].rank)):
            continue
        for k in range(-1, width):
            near = stop if k < 0 else plan.neighbours[stop, unsigned(k)]
            focus[count], count = near, count + (near > 0 and not plan.stops[near].is_hopeless)
    plan.focus = focus[:count].copy()


@kernel
def focus_on_all(plan: Plan) -> None:
    plan.focus = plan.focus[:0]


@kernel
def earlier_plan(plan: Plan) -> Indices:
    return plan.planned
