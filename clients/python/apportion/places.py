"""Where the stops are."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Rounding(IntEnum):
    """How the distance between two points is measured: plainly, or by a benchmark set's rule."""

    NONE = 0
    NEAREST = 1
    CEILING = 2
    ATT = 3
    GEO = 4
    TENTHS = 5
    THOUSANDTHS = 6


def vector(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64, order="C")
    if array.ndim != 1:
        raise ValueError(
            f"{name} has shape {array.shape}; it must hold one number per stop or item"
        )
    return array


class Points:
    """Stops in the plane."""

    def __init__(self, x: ArrayLike, y: ArrayLike, rounding: Rounding = Rounding.NONE) -> None:
        self.x = vector("x", x)
        self.y = vector("y", y)
        self.rounding = rounding

    def __len__(self) -> int:
        return len(self.x)


class LatLng:
    """Stops on the Earth, in degrees. Distances are great-circle metres."""

    def __init__(self, latitude: ArrayLike, longitude: ArrayLike) -> None:
        self.latitude = vector("latitude", latitude)
        self.longitude = vector("longitude", longitude)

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


def as_places(places: Places | ArrayLike) -> Places:
    if isinstance(places, Places):
        return places
    array = np.asarray(places, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(
            f"places has shape {array.shape}; give (stops, 2) points, or a Points, LatLng or Matrix"
        )
    return Points(array[:, 0], array[:, 1])
