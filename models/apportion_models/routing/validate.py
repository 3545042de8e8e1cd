"""Checks what all routing instances have: places, ends and labels."""

import math
from collections.abc import Callable, Sequence, Sized
from functools import partial

import numpy as np

from apportion.instances import (
    Routing,
)
from apportion.places import LatLng, Matrix, Places, Points, Rounding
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
_MOST_LATITUDE, _MOST_LONGITUDE = 90, 180


def all_in_range(instances: Sequence[Routing], amounts: Sequence[str]) -> bool:
    """Whether all their coordinates and amounts surely are, at one look for each field."""
    places = [instance.places for instance in instances]
    points = [each for each in places if isinstance(each, Points)]
    globe = [each for each in places if isinstance(each, LatLng)]
    fields = [
        (
            [each.x for each in points] + [each.y for each in points],
            -_LARGEST_ROUNDED,
            _LARGEST_ROUNDED,
        ),
        ([each.latitude for each in globe], -_MOST_LATITUDE, _MOST_LATITUDE),
        ([each.longitude for each in globe], -_MOST_LONGITUDE, _MOST_LONGITUDE),
        *(([getattr(each, field) for each in instances], 0, LARGEST) for field in amounts),
    ]
    together = ((np.concatenate(arrays), low, high) for arrays, low, high in fields if arrays)
    return all(
        low <= values.min(initial=0) and values.max(initial=0) <= high
        for values, low, high in together
    )


def validate_routing(instance: Routing, amounts: Sequence[str], in_range: bool) -> None:
    """Unless `all_in_range` has said so, each number is looked at."""
    validate_places(instance.places, partial(stop_name, instance), in_range)
    _validate_options(instance)
    for field in amounts:
        require_length(field, getattr(instance, field), "places", len(instance.places))
        if not in_range:
            require_amounts(instance, field)


def validate_places(
    places: Places,
    name_of: Callable[[int], str],
    in_range: bool = False,
    largest: float = LARGEST,
    field: str = "places",
) -> None:
    if isinstance(places, Matrix):
        bad = ~(places.values >= 0)
        np.fill_diagonal(bad, False)
        if bad.any():
            i, j = divmod(int(bad.argmax()), len(bad))
            raise invalid(
                f"{field}.matrix.values has {number(places.values[i, j])} "
                f"from {name_of(i)} to {name_of(j)}; "
                "a distance must be at least 0, or infinity for a missing road"
            )
    elif isinstance(places, LatLng):
        require_length(f"{field}.lat_lng.longitude", places.longitude, "latitude", len(places))
        if not in_range:
            for name, most in (("latitude", _MOST_LATITUDE), ("longitude", _MOST_LONGITUDE)):
                require_range(f"{field}.lat_lng.{name}", getattr(places, name), -most, most)
    else:
        require_length(f"{field}.points.y", places.y, "x", len(places))
        if not in_range:
            largest = _LARGEST_ROUNDED if places.rounding else largest
            require_range(f"{field}.points.x", places.x, -largest, largest)
            require_range(f"{field}.points.y", places.y, -largest, largest)
        if not isinstance(places.rounding, Rounding):
            raise invalid(f"{field}.points.rounding is {places.rounding!r}; it must be a Rounding")
    if not 1 <= len(places) <= MAX_SIZE:
        raise invalid(f"{field} has {len(places)} stops; it must have from 1 to {MAX_SIZE}")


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
