"""Instances as callers build them. Stop 0 is the depot, and per-stop arrays include it.

Builders only fix the shape of an array. The solver judges the values, so that a bad instance gets
its own status and the rest of its batch is solved.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Rounding(IntEnum):
    """How the distance between two points is measured: plainly, or by one of TSPLIB's rules."""

    NONE = 0
    NEAREST = 1
    CEILING = 2
    ATT = 3
    GEO = 4


def _vector(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64, order="C")
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {array.shape}; it must hold one number per stop")
    return array


class Points:
    """Stops in the plane."""

    def __init__(self, x: ArrayLike, y: ArrayLike, rounding: Rounding = Rounding.NONE) -> None:
        self.x = _vector("x", x)
        self.y = _vector("y", y)
        self.rounding = rounding

    def __len__(self) -> int:
        return len(self.x)


class LatLng:
    """Stops on the Earth, in degrees. Distances are great-circle metres."""

    def __init__(self, latitude: ArrayLike, longitude: ArrayLike) -> None:
        self.latitude = _vector("latitude", latitude)
        self.longitude = _vector("longitude", longitude)

    def __len__(self) -> int:
        return len(self.latitude)


class Matrix:
    """`values[i, j]` is the distance from i to j, or infinity where there is no road."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.asarray(values, dtype=np.float64, order="C")
        if self.values.ndim != 2 or self.values.shape[0] != self.values.shape[1]:
            raise ValueError(f"matrix has shape {self.values.shape}; it must be square")

    def __len__(self) -> int:
        return len(self.values)


Places = Points | LatLng | Matrix


def _places(places: Places | ArrayLike) -> Places:
    if isinstance(places, Places):
        return places
    array = np.asarray(places, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(
            f"places has shape {array.shape}; give (stops, 2) points, or a Points, LatLng or Matrix"
        )
    return Points(array[:, 0], array[:, 1])


class Tsp:
    """Visit every stop once and return to the depot, by the shortest route."""

    def __init__(self, places: Places | ArrayLike, *, id: str = "") -> None:
        self.places = _places(places)
        self.id = id


class Orienteering:
    """Collect the most prize on a route from the depot and back, at most `max_length` long."""

    def __init__(
        self, places: Places | ArrayLike, prizes: ArrayLike, max_length: float, *, id: str = ""
    ) -> None:
        self.places = _places(places)
        self.prizes = _vector("prizes", prizes)
        self.max_length = float(max_length)
        self.id = id


@dataclass(frozen=True)
class Malformed:
    """Holds the place in a batch of a message that describes no instance."""

    id: str
    message: str
    source: bytes
    """The serialised message, so that it can be passed on to a server unchanged."""


Instance = Tsp | Orienteering | Malformed
