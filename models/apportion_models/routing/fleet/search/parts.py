"""Cuts a plan into parts that chains can work on side by side. A part is a band of the map, with
the routes whose middles lie in it and a share of the unused vehicles. Parts' itineraries and costs
add up to those of a whole plan."""

import math

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.jit import kernel, whole
from apportion_models.routing.fleet.itinerary import START, STOP, unpacked
from apportion_models.routing.fleet.model import restricted
from apportion_models.routing.fleet.model_list import ModelList

_BANDS = 1024  # In which the routes' places across the map are counted.


@kernel
def part_of(
    models: ModelList, row: int, itinerary: Indices, angle: float, part: int, parts: int
) -> tuple[ModelList, Indices]:
    """A model in which every other part's orders are hopeless, and this part's itinerary."""
    model = models.rows[row]
    stops, kinds, n = model.stops.copy(), model.kinds.copy(), len(model.stops)
    across = np.empty(n)
    for stop in range(n):
        lead = stops[min(stop, stops[stop].partner or stop)]
        across[stop] = math.tanh((lead.x * math.cos(angle) + lead.y * math.sin(angle)) / 2)
    route_of, middles, sizes, routes = np.full(n, -1), np.zeros(n), np.zeros(n), 0
    for entry in itinerary:
        what, number, _ = unpacked(entry)
        routes += what == START
        if what == STOP:
            route_of[number], sizes[routes] = routes, sizes[routes] + 1
            middles[routes] += (across[number] - middles[routes]) / sizes[routes]
    bands, below = np.empty(n, np.int64), np.zeros(_BANDS + 1, np.int64)
    for stop in range(1, n):
        place = across[stop] if route_of[stop] < 0 else middles[route_of[stop]]
        bands[stop] = min(int((place + 1) / 2 * _BANDS), _BANDS - 1)
        below[bands[stop] + 1] += 1
    for band in range(_BANDS):
        below[band + 1] += below[band]
    is_ours = np.zeros(n, np.bool_)  # By route.
    for stop in range(1, n):
        details, middle = stops[stop], below[bands[stop]] + below[bands[stop] + 1]
        if min(middle * parts // (2 * (n - 1)), parts - 1) != part:
            details.is_hopeless, details.rank, details.penalty = True, 0, 0.0
        elif route_of[stop] >= 0:
            is_ours[route_of[stop]] = True
    own, size, used, routes = np.empty_like(itinerary), 0, np.zeros((len(kinds), 2), np.int64), 0
    for entry in itinerary:
        what, number, _ = unpacked(entry)
        if what == START:
            routes += 1
            used[number, int(is_ours[routes])] += 1
        own[size], size = entry, size + is_ours[routes]
    counts = np.empty(len(kinds), np.int64)
    for number, kind in enumerate(kinds):
        unused = (
            whole(kind.end_vehicle) - whole(kind.first_vehicle) - used[number, 0] - used[number, 1]
        )
        counts[number] = used[number, 1] + (unused + (part + number) % parts) // parts
    return ModelList(restricted(model, stops, kinds, counts)), own[:size]
