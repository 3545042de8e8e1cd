"""Which of the caller's stops the kernels see. Their stop 0 is where the route starts."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from apportion.instances import Routing
from apportion.places import LatLng, Matrix, Points
from apportion_models.jit import Array
from apportion_models.routing.hilbert_curve import CURVED_STOPS, curve_keys
from apportion_models.routing.legs import Stops


class Layout(NamedTuple):
    stops: Stops
    """The start, and then every stop that may be visited between it and the end."""
    end: int | None
    """None for an open route."""

    @property
    def is_closed(self) -> bool:
        return bool(self.end == self.stops.item(0))


def lay_out(instance: Routing) -> Layout:
    end, visited = None if instance.open else instance.end, instance.visited_stops
    layout = _in_order(len(instance.places), end)
    if end or visited:
        others = np.delete(layout.stops, [0, end or 0, *visited])
        return Layout(np.append(visited[-1] if visited else 0, others), end)
    return layout


@lru_cache(maxsize=8)
def _in_order(n: int, end: int | None) -> Layout:
    """Instances share it, and nothing writes to it."""
    return Layout(np.arange(n), end)


def numbered(instance: Routing) -> Layout:
    """In the kernels' order. On a large map, near stops then lie near in memory, and a rollout at a
    dead end finds the stops around it by their numbers."""
    layout = lay_out(instance)
    if len(layout.stops) <= CURVED_STOPS or isinstance(instance.places, Matrix):
        return layout
    keys = curve_keys(_flat_map(instance.places, layout.stops))
    keys[0] = -1
    return layout._replace(stops=layout.stops[keys.argsort()])


def _flat_map(places: Points | LatLng, stops: Stops) -> Array:
    if isinstance(places, LatLng):
        east = (places.longitude[stops] - places.longitude[0] + 180) % 360
        x, y = east * np.cos(np.radians(places.latitude[0])), places.latitude[stops]
    else:
        x, y = places.x[stops], places.y[stops]
    points = np.column_stack([x - x.mean(), y - y.mean()])
    return np.asarray(points / (np.abs(points).max() or 1.0), np.float32)


def to_routes(instance: Routing, ring: Array, is_fleet: bool) -> list[list[int]]:
    """The caller's routes, from a solution of the kernels."""
    layout = numbered(instance)
    stops: list[int] = layout.stops.take(ring).tolist()
    depot, ending = layout.stops.item(0), [] if layout.end is None else [layout.end]
    if not is_fleet:
        start = stops.index(depot)
        return [stops[start:] + stops[:start] + ending]
    cuts = [*(ring == 0).nonzero()[0].tolist(), len(stops)]
    return [stops[first:last] + ending for first, last in pairwise(cuts) if last - first > 1]


def given_routes(instance: Routing) -> list[Sequence[int]]:
    """An empty one stands for a vehicle that is not used."""
    return [route for route in instance.initial_routes if len(route)]


def to_ring(instance: Routing, routes: Sequence[Sequence[int]]) -> Array:
    """The reverse, for routes that have been verified."""
    layout = numbered(instance)
    index = np.zeros(len(instance.places), np.uint32)
    index[layout.stops] = np.arange(len(layout.stops))
    return index[[stop for route in routes for stop in (route if instance.open else route[:-1])]]
