"""Which of the caller's stops the kernels see. Their stop 0 is where the route starts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apportion.instances import Routing, StochasticPrizeCollecting, VehicleRouting
from apportion_models.kernels.jit import Array

Stops = NDArray[np.int64]


class Layout(NamedTuple):
    stops: Stops
    """The start, and then every stop that may be visited between it and the end."""
    end: int | None
    """None for an open route."""

    @property
    def is_closed(self) -> bool:
        return bool(self.end == self.stops[0])


def lay_out(instance: Routing) -> Layout:
    stops, end = np.arange(len(instance.places)), None if instance.open else instance.end
    visited = instance.visited_stops if isinstance(instance, StochasticPrizeCollecting) else ()
    if end or visited:
        stops = np.append(visited[-1] if visited else 0, np.delete(stops, [0, end or 0, *visited]))
    return Layout(stops, end)


def to_routes(instance: Routing, ring: Array) -> list[Stops]:
    """The caller's routes, from a solution of the kernels."""
    layout, start = lay_out(instance), ring.argmin()
    parts = [np.concatenate([ring[start:], ring[:start]])]
    if isinstance(instance, VehicleRouting):
        parts = [part for part in np.split(ring, np.flatnonzero(ring == 0)) if len(part) > 1]
    ending = np.array([] if layout.end is None else [layout.end], np.int64)
    return [np.concatenate([layout.stops[part], ending]) for part in parts]


def to_ring(instance: Routing, routes: Sequence[Sequence[int]]) -> Array:
    """The reverse, for routes that have been verified."""
    layout = lay_out(instance)
    index = np.zeros(len(instance.places), np.uint32)
    index[layout.stops] = np.arange(len(layout.stops))
    return index[[stop for route in routes for stop in (route if instance.open else route[:-1])]]
