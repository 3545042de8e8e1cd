"""Keeps each route's loads, so that an insertion is judged in constant time. A trip runs from a
start or a reload to the next reload or the end. Its overload is what its fullest moment is over."""

from apportion_models.declared import inlined, step
from apportion_models.routing.fleet.model import COLLECTION, DELIVERY, PICKUP
from apportion_models.routing.fleet.plan.state import Index, Plan, end_of, start_of


@inlined
def overload(plan: Plan, kind: Index, dimension: Index, load: float) -> float:
    return float(max(load - plan.capacities[kind, dimension], 0.0) * plan.per_load[dimension])


@step
def update_loads(plan: Plan, vehicle: Index) -> float:
    """Returns its overload. Unless loads may rise, only the start's row is kept."""
    links, start, over = plan.links, start_of(plan, vehicle), 0.0
    for dimension in range(len(plan.per_load)):
        if plan.uses.rising_loads:
            over += _update_dimension(plan, vehicle, dimension)
            continue
        node, load = links[start].after, 0.0
        while node < plan.n:
            node, load = links[node].after, load + plan.loads[node, dimension]
        plan.load_table[start, dimension].before = plan.load_table[start, dimension].after = load
        over += overload(plan, plan.vehicles[vehicle].kind, dimension, load)
    return over


@step
def _update_dimension(plan: Plan, vehicle: Index, dimension: Index) -> float:
    links, stops, table = plan.links, plan.stops, plan.load_table
    start, end, kind = start_of(plan, vehicle), end_of(plan, vehicle), plan.vehicles[vehicle].kind
    node, collected, paired = start, 0.0, 0.0
    while node != end:
        if node >= plan.n:
            collected = 0.0
        elif stops[node].role == COLLECTION:
            collected += plan.loads[node, dimension]
        elif stops[node].role != DELIVERY:
            paired += plan.loads[node, dimension] * (1 if stops[node].role == PICKUP else -1)
        row = table[node, dimension]
        row.collected, row.aboard, node = collected, collected + paired, links[node].after
    to_deliver = most = over = 0.0
    while node != start:
        node = links[node].before
        row = table[node, dimension]
        row.to_deliver, row.aboard = to_deliver, row.aboard + to_deliver
        row.after = most = max(most, row.aboard)
        if node >= plan.n:
            over, to_deliver, most = over + overload(plan, kind, dimension, most), 0.0, 0.0
        elif stops[node].role == DELIVERY:
            to_deliver += plan.loads[node, dimension]
    while node != end:
        row = table[node, dimension]
        row.before = most = max(most * (node < plan.n), row.aboard)
        node = links[node].after
    return over


@step
def added_overload(plan: Plan, kind: Index, previous: Index, stop: Index) -> float:
    """By a delivery or a collection after `previous`."""
    added, is_delivery = 0.0, plan.stops[stop].role == DELIVERY
    for dimension in range(len(plan.per_load) * (not plan.stops[stop].is_pinned)):
        row = plan.load_table[previous, dimension]
        most = max(row.before, row.after)
        raised = (row.before if is_delivery else row.after) + plan.loads[stop, dimension]
        added += overload(plan, kind, dimension, max(most, raised))
        added -= overload(plan, kind, dimension, most)
    return added


@step
def overload_if_split(
    plan: Plan, kind: Index, previous: Index, stop: Index, reloads_first: bool
) -> float:
    """The change, if both a reload and the stop go after `previous`."""
    added, is_delivery = 0.0, plan.stops[stop].role == DELIVERY
    for dimension in range(len(plan.per_load)):
        row, load = plan.load_table[previous, dimension], plan.loads[stop, dimension]
        first, second = row.before - row.to_deliver, row.after - row.collected
        if reloads_first:
            second = max(second, (row.aboard - row.collected if is_delivery else second) + load)
        else:
            first = max(first, (first if is_delivery else row.aboard - row.to_deliver) + load)
        added += overload(plan, kind, dimension, first) + overload(plan, kind, dimension, second)
        added -= overload(plan, kind, dimension, max(row.before, row.after))
    return added


@step
def carry_past(plan: Plan, kind: Index, node: Index, pickup: Index, is_first: bool) -> float:
    """The overload that a pair adds to `node`'s trip, if it stays on board past that node. Call it
    for each node in turn, from the first on that trip."""
    added = 0.0
    for dimension in range(len(plan.per_load)):
        row, span = plan.load_table[node, dimension], plan.load_table[0, dimension]
        span.before = row.aboard if is_first else max(span.before, row.aboard)
        most = max(row.before, row.after)
        raised = max(most, span.before + plan.loads[pickup, dimension])
        added += overload(plan, kind, dimension, raised) - overload(plan, kind, dimension, most)
    return added
