"""Changes to whole stretches of routes, which removing and inserting stops would seldom make. A
ruin follows each, to mend what it has broken. Each returns whether the move can go on."""

from apportion_models.declared import inlined, step
from apportion_models.jit import shared_step
from apportion_models.routing.fleet.model import DROP, PICKUP
from apportion_models.routing.fleet.plan.edits import reroute, spare_vehicle
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    draw,
    end_of,
    length_between,
    start_of,
)

_NEIGHBOURS_JOINED = 10


@step
def _list(plan: Plan, size: int, first: Index, bound: Index, is_forward: bool) -> int:
    """Add the nodes from `first` to just short of `bound` to the buffer, and return its size."""
    while first != bound:
        link = plan.links[first]
        plan.buffer[size], size, first = first, size + 1, link.after if is_forward else link.before
    return size


@step
def _splits_pairs(plan: Plan, first: Index) -> bool:
    """Whether a pair is on board when the vehicle reaches that node."""
    aboard, end = 0, end_of(plan, plan.links[first].vehicle)
    while first != end:
        if first < plan.n:
            aboard += int(plan.stops[first].role == DROP) - int(plan.stops[first].role == PICKUP)
        first = plan.links[first].after
    return aboard > 0


@inlined
def _between(plan: Plan, a: Index, b: Index) -> float:
    return length_between(plan, plan.links[a].place, plan.links[b].place)


@shared_step
def reconnect(plan: Plan, a: Index, most_longer: float) -> bool:
    """Make a neighbour follow stop `a`, by 2-opt within a route or 2-opt* between two (Potvin and
    Rousseau, 1995), unless that adds more than `most_longer`."""
    links = plan.links
    b = plan.neighbours[a, draw(plan, min(_NEIGHBOURS_JOINED, plan.neighbours.shape[1]))]
    ours, theirs, after_a = links[a].vehicle, links[b].vehicle, links[a].after
    if NOWHERE in (ours, theirs) or b in (a, after_a):
        return False
    may_reverse = not (plan.uses.time or plan.uses.pairs)
    is_reversed = ours == theirs or (may_reverse and draw(plan, 2) > 0)
    other = links[b].after if is_reversed else links[b].before
    longer = _between(plan, a, b) + _between(plan, other, after_a) - links[a].leg
    if longer - links[b if is_reversed else other].leg > most_longer or is_reversed > may_reverse:
        return False
    if ours == theirs:
        return _reverse(plan, a, b)
    if plan.uses.pairs and (_splits_pairs(plan, after_a) or _splits_pairs(plan, b)):
        return False
    our_end, their_start = end_of(plan, ours), start_of(plan, theirs)
    size = _list(plan, 0, links[start_of(plan, ours)].after, after_a, True)
    if is_reversed:
        middle = _list(plan, size, b, their_start, False)
        size = _list(plan, middle, links[our_end].before, a, False)
        size = _list(plan, size, other, end_of(plan, theirs), True)
    else:
        middle = _list(plan, size, b, end_of(plan, theirs), True)
        size = _list(plan, middle, links[their_start].after, b, True)
        size = _list(plan, size, after_a, our_end, True)
    return reroute(plan, ours, 0, middle) and reroute(plan, theirs, middle, size)


@step
def _reverse(plan: Plan, a: Index, b: Index) -> bool:
    """The stretch after the earlier of the two, up to the later."""
    links, vehicle = plan.links, plan.links[a].vehicle
    first = node = links[start_of(plan, vehicle)].after
    while node not in (a, b):
        node = links[node].after
    last = b if node == a else a
    size = _list(plan, _list(plan, 0, first, links[node].after, True), last, node, False)
    return reroute(
        plan, vehicle, 0, _list(plan, size, links[last].after, end_of(plan, vehicle), True)
    )


@shared_step
def change_vehicle(plan: Plan, stop: Index) -> bool:
    """Exchange the stop's route with that of another kind of vehicle, which may be unused."""
    links, ours = plan.links, plan.links[stop].vehicle
    if ours == NOWHERE:
        return False
    near = plan.neighbours[stop, draw(plan, plan.neighbours.shape[1])]
    kind = plan.stops[near].nearest_kind if draw(plan, 2) else draw(plan, len(plan.kinds))
    theirs = spare_vehicle(plan, kind) if draw(plan, 4) else links[near].vehicle
    if theirs == NOWHERE:
        theirs = plan.in_use[draw(plan, plan.in_use_count)]
    if plan.kinds[plan.vehicles[theirs].kind].family == plan.kinds[plan.vehicles[ours].kind].family:
        return False
    middle = _list(plan, 0, links[start_of(plan, ours)].after, end_of(plan, ours), True)
    size = _list(plan, middle, links[start_of(plan, theirs)].after, end_of(plan, theirs), True)
    return reroute(plan, theirs, 0, middle) and reroute(plan, ours, middle, size)
