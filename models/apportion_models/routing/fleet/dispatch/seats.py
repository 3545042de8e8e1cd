"""Puts a dispatch's earlier plan and its variations into the fleet model."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.jit import Array
from apportion_models.routing.fleet.dispatch.tables import Tables
from apportion_models.routing.fleet.dispatch.union import Union
from apportion_models.routing.fleet.itinerary import START, STOP, packed
from apportion_models.routing.fleet.search.variations import Variation


def add_plan(union: Union, tables: Tables, stops: Array, kinds: Array) -> Indices:
    """Fills in the seats, locks and variations, and returns the plan as an itinerary."""
    families, firsts = dict[str, int](), tables.first_stops
    kinds["family"] = [families.setdefault(kind.vehicle.id, len(families)) for kind in union.kinds]
    kinds["seat"], kinds["variation"] = zip(*(kind[2:] for kind in union.kinds), strict=True)
    for number, change in enumerate(union.changes):
        added = change.added_orders
        stops["variation"][firsts[added.start] : firsts[added.stop]] = number
    if not union.seats:
        return np.empty(0, np.uint32)
    stops["seat"][firsts[:-1]] = [union.seat_of.get(order.id, 0) for order in union.orders]
    kind_of = {kind.seat: index for index, kind in enumerate(union.kinds[: union.base_kinds])}
    steps = []
    for number, seat in enumerate(union.seats, 1):
        visits = tables.planned_stops(seat.visits)
        steps += [packed(START, kind_of[number], 0), *(packed(STOP, stop, 0) for stop in visits)]
        if seat.locked:
            _lock(stops, visits[: seat.locked], number)
    return np.array(steps, np.uint32)


def _lock(stops: Array, locked: list[int], seat: int) -> None:
    """A pair whose pickup is locked is two stops apart, of which the second is pinned to the
    seat."""
    stops["lock"][locked] = np.arange(1, len(locked) + 1)
    partners = stops["partner"][locked]
    drops = partners[(partners > 0) & (stops["lock"][partners] == 0)]
    stops["partner"][drops] = stops["partner"][drops - 1] = 0
    stops["is_pinned"][drops], stops["seat"][drops], stops["rank"][drops] = True, seat, 1
    stops["is_hopeless"][drops] = stops["is_hopeless"][locked] = False


def variations_of(union: Union, tables: Tables) -> list[Variation]:
    firsts, variations = tables.first_stops.tolist(), []
    for change in union.changes[1:]:
        removed, added = (
            [stop for order in sorted(orders) for stop in range(firsts[order], firsts[order + 1])]
            for orders in (change.removed_orders, change.added_orders)
        )
        arrays = (
            np.array(each, np.uint32)
            for each in (removed, sorted(change.removed_kinds), removed + added)
        )
        variations.append(
            Variation(next(arrays), next(arrays), next(arrays), bool(change.added_kinds))
        )
    return variations
