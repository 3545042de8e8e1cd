"""Finds the stops that no route can include, on the caller's own numbers."""

from collections.abc import Callable

import numpy as np

from apportion.instances import Routing
from apportion.places import Floats, Matrix, Points
from apportion_models.jit import Array
from apportion_models.routing.layout import lay_out
from apportion_models.routing.legs import Stops, leg_lengths
from apportion_models.routing.metric import shortest_paths

Judge = Callable[[Floats, Floats], Array]
"""From each stop's distance from the start and to the end, to whether that rules it out."""
_MOST_ROUNDED_STOPS = 2000  # Beyond this, the table of all distances is too large for a proof.


def ruled_out(instance: Routing, stops: Stops, judge: Judge, proof: bool = True) -> Array:
    """On a matrix the way through other stops may be shorter than the direct one. With rounded
    points it may be too, by a little, which only a `proof` looks into."""
    places, layout = instance.places, lay_out(instance)
    start, end, n = int(layout.stops[0]), layout.end, len(places)
    outward = leg_lengths(places, np.full(len(stops), start), stops)
    homeward = np.zeros(len(stops))
    if end is not None:
        homeward = leg_lengths(places, stops, np.full(len(stops), end))
    with np.errstate(over="ignore"):
        verdict = judge(outward, homeward)
        if not verdict.any():
            return verdict
        if isinstance(places, Matrix):
            roads = np.require(places.values, requirements="W")
        elif not (proof and isinstance(places, Points) and places.rounding):
            return verdict
        elif n > _MOST_ROUNDED_STOPS:
            return np.zeros_like(verdict)
        else:
            roads = leg_lengths(places, *np.ogrid[:n, :n])
        homeward = homeward if end is None else shortest_paths(roads, end, True)[stops]
        return judge(shortest_paths(roads, start, False)[stops], homeward)
