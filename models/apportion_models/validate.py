"""Judges an instance before any work is spent on it."""

import math

import numpy as np

from apportion.instances import Floats, LatLng, Matrix, Orienteering, Places, Rounding
from apportion.messages import Status
from apportion_models.kernels.metric import shortest_paths
from apportion_models.problem import UnsolvedError
from apportion_models.terrain import Routing

_LARGEST = 1e100  # Squares and sums of such numbers are still finite.
_LARGEST_ROUNDED = 1e15  # Beyond this, a float64 cannot tell whole numbers apart.
MAX_STOPS = 200_000


def validate(instance: Routing) -> None:
    """Raise `UnsolvedError` if the instance is malformed, or plainly has no route."""
    _validate_places(instance.places)
    if isinstance(instance, Orienteering):
        _require_length("prizes", instance.prizes, "places", len(instance.places))
        _require_range("prizes", instance.prizes, 0, _LARGEST)
        if not 0 <= instance.max_length < math.inf:
            raise _invalid(f"max_length is {instance.max_length}; it must be finite and at least 0")
    elif isinstance(instance.places, Matrix):
        _require_connected(instance.places.values)


def _invalid(message: str) -> UnsolvedError:
    return UnsolvedError(Status.INVALID, message)


def _validate_places(places: Places) -> None:
    if isinstance(places, Matrix):
        bad = ~(places.values >= 0)
        np.fill_diagonal(bad, False)
        if bad.any():
            i, j = np.unravel_index(bad.argmax(), bad.shape)
            raise _invalid(
                f"places.matrix.values has {places.values[i, j]} from stop {i} to stop {j}; "
                "a distance must be at least 0, or infinity for a missing road"
            )
    elif isinstance(places, LatLng):
        _require_length("places.lat_lng.longitude", places.longitude, "latitude", len(places))
        _require_range("places.lat_lng.latitude", places.latitude, -90, 90)
        _require_range("places.lat_lng.longitude", places.longitude, -180, 180)
    else:
        _require_length("places.points.y", places.y, "x", len(places))
        largest = _LARGEST_ROUNDED if places.rounding else _LARGEST
        _require_range("places.points.x", places.x, -largest, largest)
        _require_range("places.points.y", places.y, -largest, largest)
        if not isinstance(places.rounding, Rounding):
            raise _invalid(f"places.points.rounding is {places.rounding!r}; it must be a Rounding")
    if not 1 <= len(places) <= MAX_STOPS:
        raise _invalid(f"places has {len(places)} stops; it must have from 1 to {MAX_STOPS}")


def _require_length(field: str, values: Floats, other: str, n: int) -> None:
    if len(values) != n:
        raise _invalid(
            f"{field} has {len(values)} entries and {other} has {n}; "
            "each stop needs one, the depot included"
        )


def _require_range(field: str, values: Floats, low: float, high: float) -> None:
    good = (values >= low) & (values <= high)
    if not good.all():
        stop = good.argmin()
        raise _invalid(f"{field}[{stop}] is {values[stop]}; it must be from {low:g} to {high:g}")


def _require_connected(values: Floats) -> None:
    missing = np.isinf(values)
    if not missing.any():
        return
    roads = np.where(missing, np.inf, 0.0)
    np.fill_diagonal(roads, 0.0)
    for inward, cause in ((False, "cannot be reached from"), (True, "has no way back to")):
        cut_off = np.isinf(shortest_paths(roads, 0, inward))
        if cut_off.any():
            raise UnsolvedError(Status.INFEASIBLE, f"stop {cut_off.argmax()} {cause} the depot")
    if len(values) > 2:
        np.fill_diagonal(missing, True)
        dead_ends = (~(missing & missing.T)).sum(axis=1) < 2
        if dead_ends.any():
            cause = "has roads to only one other stop, which would be visited twice"
            raise UnsolvedError(Status.INFEASIBLE, f"stop {dead_ends.argmax()} {cause}")
