"""Checks a route in float64 on the caller's own numbers. It shares no code with the kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from apportion.instances import Floats, LatLng, Matrix, Orienteering, Places, Rounding, Tsp
from apportion.messages import Route

Stops = NDArray[np.int64]

_TOLERANCE = 1e-9
_EARTH_RADIUS = 6_371_008.8


class BrokenRouteError(Exception):
    """A route breaks a constraint of its instance."""


def verify(instance: Tsp | Orienteering, stops: Stops) -> tuple[float, Route]:
    """The objective and the route, for stops that run from the depot back to it."""
    n = len(instance.places)
    if len(stops) < 2 or stops[0] != 0 or stops[-1] != 0:
        raise BrokenRouteError("the route does not start and end at the depot")
    if stops.min() < 0 or stops.max() >= n:
        raise BrokenRouteError(f"the route has a stop outside 0 to {n - 1}")
    visits = np.bincount(stops[:-1], minlength=n)
    if visits.max() > 1:
        raise BrokenRouteError(f"stop {visits.argmax()} is visited more than once")
    legs = leg_lengths(instance.places, stops[:-1], stops[1:])
    length = float(sum(legs.tolist()))  # NumPy would warn where stand-ins for infinity overflow.
    if not math.isfinite(length):
        leg = legs.argmax()
        raise BrokenRouteError(f"there is no road from stop {stops[leg]} to stop {stops[leg + 1]}")
    route = Route(tuple(stops.tolist()), length)
    if isinstance(instance, Tsp):
        if visits.min() == 0:
            raise BrokenRouteError(f"stop {visits.argmin()} is not visited")
        return length, route
    limit = instance.max_length
    if length > limit:
        whole = limit.is_integer() and (legs == np.floor(legs)).all()
        if whole or length > limit * (1 + _TOLERANCE):
            raise BrokenRouteError(f"the route's length is {length}, over max_length {limit}")
    return float(instance.prizes[stops[:-1]].sum()), route


def leg_lengths(places: Places, tails: Stops, heads: Stops) -> Floats:
    if isinstance(places, Matrix):
        legs = places.values[tails, heads]
    elif isinstance(places, LatLng):
        legs = _haversine(np.radians(places.latitude), np.radians(places.longitude), tails, heads)
    elif places.rounding == Rounding.GEO:
        legs = _tsplib_geo(places.x, places.y, tails, heads)
    else:
        squared = (places.x[tails] - places.x[heads]) ** 2
        squared += (places.y[tails] - places.y[heads]) ** 2
        legs = np.sqrt(squared / 10 if places.rounding == Rounding.ATT else squared)
        if places.rounding == Rounding.NEAREST:
            legs = np.floor(legs + 0.5)
        elif places.rounding != Rounding.NONE:
            legs = np.ceil(legs)
    return np.where(tails == heads, 0.0, legs)


def _haversine(latitude: Floats, longitude: Floats, tails: Stops, heads: Stops) -> Floats:
    north = np.sin((latitude[tails] - latitude[heads]) / 2) ** 2
    east = np.sin((longitude[tails] - longitude[heads]) / 2) ** 2
    share = north + np.cos(latitude[tails]) * np.cos(latitude[heads]) * east
    return np.asarray(2 * _EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(share, 1))))


def _tsplib_geo(x: Floats, y: Floats, tails: Stops, heads: Stops) -> Floats:
    latitude, longitude = (
        3.141592 * (np.trunc(v) + 5 * (v - np.trunc(v)) / 3) / 180 for v in (x, y)
    )
    q1 = np.cos(longitude[tails] - longitude[heads])
    q2 = np.cos(latitude[tails] - latitude[heads])
    q3 = np.cos(latitude[tails] + latitude[heads])
    cosine = np.clip(0.5 * ((1 + q1) * q2 - (1 - q1) * q3), -1, 1)
    return np.asarray(np.floor(6378.388 * np.arccos(cosine) + 1))
