"""Distances in float64 from the caller's own numbers, for the verifier."""

import numpy as np
from numpy.typing import NDArray

from apportion.places import Floats, LatLng, Matrix, Places, Rounding

Stops = NDArray[np.int64]

_EARTH_RADIUS = 6_371_008.8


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
        elif places.rounding == Rounding.TENTHS:
            legs = np.floor(10 * legs) / 10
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
