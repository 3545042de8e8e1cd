"""Checks what all routing instances have: places, ends and labels."""

import math
from collections.abc import Sized

import numpy as np

from apportion.instances import (
    Routing,
)
from apportion.places import LatLng, Matrix, Rounding
from apportion_models.routing.terms import entry, stop_name
from apportion_models.validation import (
    LARGEST,
    MAX_SIZE,
    invalid,
    require_number,
    require_range,
)
from apportion_models.verification import number

_LARGEST_ROUNDED = 1e15  # Beyond this, a float64 cannot tell whole numbers apart.


def validate_routing(instance: Routing) -> None:
    _validate_places(instance)
    _validate_options(instance)


def _validate_places(instance: Routing) -> None:
    places = instance.places
    if isinstance(places, Matrix):
        bad = ~(places.values >= 0)
        np.fill_diagonal(bad, False)
        if bad.any():
            i, j = divmod(int(bad.argmax()), len(bad))
            raise invalid(
                f"places.matrix.values has {number(places.values[i, j])} "
                f"from {stop_name(instance, i)} to {stop_name(instance, j)}; "
                "a distance must be at least 0, or infinity for a missing road"
            )
    elif isinstance(places, LatLng):
        require_length("places.lat_lng.longitude", places.longitude, "latitude", len(places))
        require_range("places.lat_lng.latitude", places.latitude, -90, 90)
        require_range("places.lat_lng.longitude", places.longitude, -180, 180)
    else:
        require_length("places.points.y", places.y, "x", len(places))
        largest = _LARGEST_ROUNDED if places.rounding else LARGEST
        require_range("places.points.x", places.x, -largest, largest)
        require_range("places.points.y", places.y, -largest, largest)
        if not isinstance(places.rounding, Rounding):
            raise invalid(f"places.points.rounding is {places.rounding!r}; it must be a Rounding")
    if not 1 <= len(places) <= MAX_SIZE:
        raise invalid(f"places has {len(places)} stops; it must have from 1 to {MAX_SIZE}")


def _validate_options(instance: Routing) -> None:
    n = len(instance.places)
    if not 0 <= instance.end < n:
        raise invalid(f"end is {instance.end}; it must be a stop from 0 to {n - 1}")
    if instance.open and instance.end:
        raise invalid(f"open is true and end is {instance.end}; a route can have only one of them")
    require_stops("required_stops", instance.required_stops, n)
    if instance.stop_ids:
        require_length("stop_ids", instance.stop_ids, "places", n)
    if source := instance.source:
        require_number("source.length_per_minute", source.length_per_minute, math.inf)
        if len(source.rows):
            require_length("source.rows", source.rows, "places", n)


def require_amounts(instance: Routing, *fields: str, high: float = LARGEST) -> None:
    for field in fields:
        require_length(field, values := getattr(instance, field), "places", len(instance.places))
        if not (good := (values >= 0) & (values <= high)).all():
            stop = int(good.argmin())
            raise invalid(f"{entry(instance, field, stop)}; it must be from 0 to {high:g}")


def require_stops(field: str, stops: tuple[int, ...], n: int) -> None:
    for index, stop in enumerate(stops):
        if not 0 <= stop < n:
            raise invalid(f"{field}[{index}] is {stop}; it must be a stop from 0 to {n - 1}")


def require_length(field: str, values: Sized, other: str, n: int) -> None:
    if len(values) != n:
        raise invalid(
            f"{field} has {len(values)} entries and {other} has {n}; "
            "each stop needs one, the depot included"
        )
