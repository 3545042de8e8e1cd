"""Turns plans into itineraries, and back."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.declared import step
from apportion_models.jit import kernel, unsigned
from apportion_models.routing.fleet.itinerary import BREAK, RELOAD, START, STOP, packed, unpacked
from apportion_models.routing.fleet.model import Kind
from apportion_models.routing.fleet.plan.edits import (
    begin_move,
    insert,
    insert_reload,
    keep_if_best,
    refresh,
    spare_vehicle,
)
from apportion_models.routing.fleet.plan.segments import Segment, join
from apportion_models.routing.fleet.plan.state import Index, Plan, end_of, start_of
from apportion_models.routing.fleet.plan.timing import (
    between_breaks,
    break_segment,
    leg_time,
    own_segment,
    prefix,
    suffix,
    time_cost,
)
from apportion_models.routing.fleet.plan.totals import clear, make_strict, recount


@kernel
def load(plan: Plan, itinerary: Indices) -> None:
    """The plan becomes strict, and the best so far is this one."""
    clear(plan)
    begin_move(plan)
    previous, plan.opens_routes = unsigned(0), True
    for entry in itinerary:
        what, number, detail = unpacked(entry)
        if what == START:
            previous = start_of(plan, spare_vehicle(plan, number))
        elif what != BREAK:
            if what == STOP:
                insert(plan, number, previous, plan.stops[number].first_window + detail)
            else:
                insert_reload(plan, number, previous)
            previous = plan.links[previous].after
    plan.broken = 0
    make_strict(plan, plan.scale.ceiling)
    recount(plan)
    forget_best(plan)


@step
def forget_best(plan: Plan) -> None:
    """The plan as it stands becomes the best so far, even if it seems to pass a limit."""
    broken, plan.broken, plan.best_missed = plan.broken, 0, plan.missed + 1
    keep_if_best(plan)
    plan.broken = broken


@step
def _step_of(plan: Plan, node: Index, place: Index, window: Index) -> int:
    if node >= plan.n:
        return packed(RELOAD, place, 0)
    return packed(STOP, node, (window - plan.stops[node].first_window) * plan.uses.time)


@kernel
def best_itinerary(plan: Plan) -> Indices:
    """Without its breaks."""
    steps, size, best = np.empty(len(plan.links), np.uint32), 0, plan.best
    for vehicle in range(len(plan.vehicles)):
        node, end = best[start_of(plan, vehicle)].after, end_of(plan, vehicle)
        steps[size], size = packed(START, plan.vehicles[vehicle].kind, 0), size + (node != end)
        while node != end:
            steps[size] = _step_of(plan, node, best[node].place, best[node].window)
            size, node = size + 1, best[node].after
    return steps[:size].copy()


@kernel
def with_breaks(plan: Plan, itinerary: Indices) -> Indices:
    """The itinerary is loaded into the plan, unless no vehicle has breaks."""
    if plan.layers == 1:
        return itinerary
    load(plan, itinerary)
    steps = np.empty(len(itinerary) + plan.in_use_count * plan.layers, np.uint32)
    first = len(steps)
    for index in range(plan.in_use_count - 1, -1, -1):
        first = _list_backward(plan, plan.in_use[index], steps, first)
    return steps[first:]


@step
def _around(plan: Plan, kind: Kind, node: Index, first: int, served: int, last: int) -> Segment:
    """The node with breaks `first` up to `served` before it, and those up to `last` after it."""
    segment = own_segment(plan, node)
    for number in range(served - 1, first - 1, -1):
        segment = join(break_segment(plan, kind, number), 0.0, segment)
    for number in range(served, last):
        segment = join(segment, 0.0, break_segment(plan, kind, number))
    return segment


@step
def _list_backward(plan: Plan, vehicle: Index, steps: Indices, place: int) -> int:
    """Write a route's steps to end before `place`, and return where they begin. At each node, the
    breaks go where the prefixes say that the whole route costs least."""
    refresh(plan, vehicle)
    links, kind = plan.links, plan.kinds[plan.vehicles[vehicle].kind]
    end, count, least, layer = end_of(plan, vehicle), kind.break_count, np.inf, 0
    node = links[end].before
    travel = leg_time(plan, kind, node)
    unbroken = join(prefix(plan, node, 0), travel, suffix(plan, end, count))
    for taken in range(count + 1):
        layered = join(prefix(plan, node, taken), travel, suffix(plan, end, taken))
        if time_cost(plan, kind, layered) < least:
            least, layer = time_cost(plan, kind, layered), taken
    ending = suffix(plan, end, layer)
    for before in range(count + 1):
        if time_cost(plan, kind, between_breaks(plan, kind, unbroken, before)) <= least:
            layer = 0
    while node != start_of(plan, vehicle):
        previous, onward, least, chosen = links[node].before, ending, np.inf, (layer, layer)
        for first in range(layer, -1, -1):
            for served in range(first, layer + 1):
                own = _around(plan, kind, node, first, served, layer)
                rest = join(own, leg_time(plan, kind, node), onward)
                route = join(prefix(plan, previous, first), leg_time(plan, kind, previous), rest)
                if time_cost(plan, kind, route) < least:
                    least, chosen, ending = time_cost(plan, kind, route), (first, served), rest
        first, served = chosen
        for number in range(layer, first - 1, -1):
            place -= 1
            if number == served:
                steps[place] = _step_of(plan, node, links[node].place, links[node].window)
            else:
                steps[place] = packed(BREAK, number - (number > served), number < served)
        node, layer = previous, first
    steps[place - 1] = packed(START, plan.vehicles[vehicle].kind, 0)
    return place - 1
