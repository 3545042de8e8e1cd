"""Removes strings of stops from routes near each other (Christiaens and Vanden Berghe, 2020), and
chooses which orders to insert, and in which order."""

from apportion_models.declared import inlined, step
from apportion_models.jit import unsigned
from apportion_models.routing.fleet.plan.edits import order_of, remove, touch
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    draw,
    end_of,
    is_locked,
    is_routed,
    start_of,
)
from apportion_models.routing.fleet.search.params import MoveParams

_SAME_ROUTE = 8  # One move in this many may take several strings from one route.
_MOST_SPARED = 4  # Stops in the middle of a string.
_RANDOM, _LARGEST, _FARTHEST, _NEAREST, _NARROWEST, _EARLIEST, _LATEST = 4, 8, 10, 11, 13, 14, 15
"""Draws below each of these choose that order. Those of time need windows."""


@inlined
def _onward(plan: Plan, node: Index, vehicle: Index) -> Index:
    """A string may run on from a route's last stop to its first."""
    following = plan.links[node].after
    return start_of(plan, vehicle) if following == end_of(plan, vehicle) else following


@inlined
def open_gap(plan: Plan, vehicle: Index, previous: Index) -> None:
    """Entry i of the gaps belongs to entry i of the touched vehicles."""
    touch(plan, vehicle)
    for index in range(plan.touched_count):
        if plan.touched[index] == vehicle:
            plan.gaps[index] = previous
        elif index >= plan.gap_count:
            plan.gaps[index] = NOWHERE
    plan.gap_count = plan.touched_count


@step
def take_out(plan: Plan, node: Index) -> None:
    """A reload, or a stop with the rest of its order."""
    remove(plan, node)
    if node < plan.n:
        plan.waiting[plan.waiting_count] = order_of(plan, node)
        plan.waiting_count += 1
        if plan.uses.pairs and plan.stops[node].partner:
            remove(plan, plan.stops[node].partner)


@step
def empty_route(plan: Plan, vehicle: Index) -> None:
    """Of all that is not locked."""
    start = start_of(plan, vehicle)
    open_gap(plan, vehicle, start)
    while plan.links[start].after != end_of(plan, vehicle):
        following = plan.links[start].after
        if is_locked(plan, following):
            start = following
        else:
            take_out(plan, following)


@step
def _remove_string(plan: Plan, node: Index, longest: int) -> None:
    links, vehicle = plan.links, plan.links[node].vehicle
    start, size, spared, spared_at = start_of(plan, vehicle), 1 + draw(plan, longest), 0, -1
    if size > 1 and draw(plan, 2):
        spared, spared_at = 1 + draw(plan, _MOST_SPARED), 1 + draw(plan, size - 1)
    for _ in range(draw(plan, size + spared) + 1):
        node = links[end_of(plan, vehicle) if node == start else node].before
    touch(plan, vehicle)
    for index in range(size):
        for _ in range(spared if index == spared_at else 0):
            node = _onward(plan, node, vehicle)
        following = _onward(plan, node, vehicle)
        if following == start or is_locked(plan, following):
            node = following
        else:
            take_out(plan, following)
            while links[node].vehicle == NOWHERE:  # It was that stop's partner.
                node = links[node].before
    open_gap(plan, vehicle, node)


@step
def remove_strings(plan: Plan, centre: Index, params: MoveParams) -> None:
    left, first, is_apart = 1 + draw(plan, params.strings), plan.gap_count, draw(plan, _SAME_ROUTE)
    for k in range(-1, plan.neighbours.shape[1]):
        node = centre if k < 0 else plan.neighbours[centre, unsigned(k)]
        vehicle = plan.links[node].vehicle
        is_skipped = vehicle == NOWHERE
        for index in range(first, plan.gap_count if is_apart else 0):
            is_skipped |= plan.touched[index] == vehicle
        if not is_skipped:
            _remove_string(plan, node, params.longest)
            left -= 1
            if not left:
                return


@step
def add_if_absent(plan: Plan, stop: Index) -> None:
    order = order_of(plan, stop)
    is_wanted = stop != 0 and not (is_routed(plan, order) or plan.stops[order].is_hopeless)
    for index in range(plan.waiting_count if is_wanted else 0):
        is_wanted &= plan.waiting[index] != order
    plan.waiting[plan.waiting_count] = order
    plan.waiting_count += is_wanted


@step
def add_absent_neighbours(plan: Plan, centre: Index, draws: int) -> None:
    width = plan.neighbours.shape[1]
    for _ in range(draws if width else 0):
        near = plan.waiting[draw(plan, plan.waiting_count)] if plan.waiting_count else centre
        add_if_absent(plan, plan.neighbours[near, draw(plan, 1 + draw(plan, width))])


@inlined
def _sort_key(plan: Plan, order: Index, rule: int) -> float:
    details = plan.stops[order]
    if rule < _RANDOM:
        return float(draw(plan, 2**16))
    if rule < _LARGEST:
        return float(-details.size)
    if rule < _NEAREST:
        return float(-details.remoteness if rule < _FARTHEST else details.remoteness)
    if rule < _NARROWEST:
        return float(details.closes - details.opens)
    return float(details.opens if rule < _EARLIEST else -details.closes)


@step
def sort_waiting(plan: Plan, by_weight: bool) -> None:
    """By a rule that is drawn as often as in the paper, or the heaviest weight first."""
    waiting, keys = plan.waiting, plan.sort_keys
    rule = draw(plan, _LATEST if plan.uses.time else _NEAREST)
    for count in range(plan.waiting_count):
        order, place = waiting[count], unsigned(count)
        key = -plan.weights[order] if by_weight else _sort_key(plan, order, rule)
        while place and keys[unsigned(place - 1)] > key:
            below = unsigned(place - 1)
            waiting[place], keys[place], place = waiting[below], keys[below], below
        waiting[place], keys[place] = order, key
