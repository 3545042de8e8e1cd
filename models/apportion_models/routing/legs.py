"""Distances in float64 from the caller's own numbers, for the verifier."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from apportion.places import Floats, LatLng, Matrix, Places, Points, Rounding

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
        elif places.rounding == Rounding.THOUSANDTHS:
            legs = np.floor(1000 * legs + 0.5) / 1000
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


def joined(all_places: Sequence[Places]) -> Places | None:
    """End to end; None unless they are coordinates that are all measured alike."""
    points = [each for each in all_places if isinstance(each, Points)]
    if len(points) == len(all_places) and len({each.rounding for each in points}) == 1:
        x, y = (
            np.concatenate([each.x for each in points]),
            np.concatenate([each.y for each in points]),
        )
        return Points(x, y, points[0].rounding)
    globe = [each for each in all_places if isinstance(each, LatLng)]
    if len(globe) == len(all_places):
        latitude = np.concatenate([each.latitude for each in globe])
        return LatLng(latitude, np.concatenate([each.longitude for each in globe]))
    return None


def radii_of(places: Places, sizes: Sequence[int]) -> list[float]:
    """For joined places: how far each instance's farthest stop is from its first."""
    firsts = np.cumsum([0, *sizes[:-1]])
    legs = leg_lengths(places, firsts.repeat(sizes), np.arange(len(places)))
    radii: list[float] = np.maximum.reduceat(legs, firsts).tolist()
    return radii
