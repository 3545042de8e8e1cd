"""Distances, worked out without the product's code."""

import math

import numpy as np

from apportion import LatLng, Matrix, Rounding


def leg(places, i, j):
    if i == j:
        return 0.0
    if isinstance(places, Matrix):
        return float(places.values[i, j])
    if isinstance(places, LatLng):
        a, b = (unit_vector(places.latitude[k], places.longitude[k]) for k in (i, j))
        return 6_371_008.8 * math.atan2(np.linalg.norm(np.cross(a, b)), a @ b)
    length = math.hypot(places.x[i] - places.x[j], places.y[i] - places.y[j])
    rules = {Rounding.NONE: length, Rounding.NEAREST: int(length + 0.5)}
    return (rules | {Rounding.CEILING: math.ceil(length)})[places.rounding]


def unit_vector(latitude, longitude):
    north, east = math.radians(latitude), math.radians(longitude)
    return np.array([math.cos(east), math.sin(east), math.tan(north)]) * math.cos(north)
