"""Judges an instance before any work is spent on it."""

import math
from collections.abc import Sized

import numpy as np

from apportion.instances import (
    Knapsack,
    Orienteering,
    PrizeCollecting,
    Routing,
    StochasticPrizeCollecting,
    VehicleRouting,
)
from apportion.messages import Status
from apportion.places import Floats, LatLng, Matrix, Rounding
from apportion_models.infeasible import require_possible
from apportion_models.problem import UnsolvedError
from apportion_models.terms import entry, moment, number, stop_name
from apportion_models.verify import BrokenRouteError, trace, verify

_LARGEST = 1e100  # Squares and sums of such numbers are still finite.
_LARGEST_ROUNDED = 1e15  # Beyond this, a float64 cannot tell whole numbers apart.
MAX_STOPS = 200_000


def validate(instance: Routing) -> None:
    """Raise `UnsolvedError` if the instance is malformed, or plainly has no solution."""
    _validate_weight(instance.weight)
    _validate_places(instance)
    _validate_options(instance)
    if isinstance(instance, Orienteering):
        _require_amounts(instance, "prizes")
        _require_number("max_length", instance.max_length, math.inf)
    if isinstance(instance, PrizeCollecting):
        _require_amounts(instance, "prizes", "penalties")
        _require_number("min_prize", instance.min_prize)
    if isinstance(instance, StochasticPrizeCollecting):
        _validate_journey(instance)
    if isinstance(instance, VehicleRouting):
        _validate_fleet(instance)
    require_possible(instance)
    if instance.initial_routes:
        # A plan needs no reserve, since the solver adds one.
        check = trace if isinstance(instance, StochasticPrizeCollecting) else verify
        try:
            check(instance, instance.initial_routes)
        except BrokenRouteError as error:
            raise _invalid(f"in initial_routes, {error}") from None


def _validate_weight(weight: float) -> None:
    if not 1 / _LARGEST <= weight <= _LARGEST:
        raise _invalid(f"weight is {weight:g}; it must be from {1 / _LARGEST:g} to {_LARGEST:g}")


def validate_knapsack(instance: Knapsack) -> None:
    _validate_weight(instance.weight)
    if len(instance.weights) > MAX_STOPS:
        raise _invalid(f"weights has {len(instance.weights)} items; the most is {MAX_STOPS}")
    if len(instance.values) != len(instance.weights):
        counts = (
            f"values has {len(instance.values)} entries and weights has {len(instance.weights)}"
        )
        raise _invalid(f"{counts}; each item needs one")
    _require_range("weights", instance.weights, 0, _LARGEST)
    _require_range("values", instance.values, 0, _LARGEST)
    _require_number("capacity", instance.capacity)


def _invalid(message: str) -> UnsolvedError:
    return UnsolvedError(Status.INVALID, message)


def _validate_places(instance: Routing) -> None:
    places = instance.places
    if isinstance(places, Matrix):
        bad = ~(places.values >= 0)
        np.fill_diagonal(bad, False)
        if bad.any():
            i, j = divmod(int(bad.argmax()), len(bad))
            raise _invalid(
                f"places.matrix.values has {number(places.values[i, j])} "
                f"from {stop_name(instance, i)} to {stop_name(instance, j)}; "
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


def _validate_options(instance: Routing) -> None:
    n = len(instance.places)
    if not 0 <= instance.end < n:
        raise _invalid(f"end is {instance.end}; it must be a stop from 0 to {n - 1}")
    if instance.open and instance.end:
        raise _invalid(f"open is true and end is {instance.end}; a route can have only one of them")
    _require_stops("required_stops", instance.required_stops, n)
    if instance.stop_ids:
        _require_length("stop_ids", instance.stop_ids, "places", n)
    if source := instance.source:
        _require_number("source.length_per_minute", source.length_per_minute, math.inf)
        if len(source.rows):
            _require_length("source.rows", source.rows, "places", n)


def _validate_journey(instance: StochasticPrizeCollecting) -> None:
    _require_amounts(instance, "prize_deviations")
    _require_number("collected_prize", instance.collected_prize)
    _require_stops("visited_stops", instance.visited_stops, len(instance.places))
    seen = {0, instance.end}
    for index, stop in enumerate(instance.visited_stops):
        if stop in seen and (index or stop):  # The list may start with the depot.
            cause = "which is the depot, the end, or listed before"
            raise _invalid(f"visited_stops[{index}] is {stop}, {cause}")
        seen.add(stop)


def _validate_fleet(instance: VehicleRouting) -> None:
    optional = ("service_times", "window_starts")
    _require_amounts(instance, "demands", *(f for f in optional if len(getattr(instance, f))))
    _require_number("capacity", instance.capacity)
    for stop in (0, instance.end):
        if instance.demands[stop]:
            demand = entry(instance, "demands", stop)
            raise _invalid(f"{demand}; where routes start or end it must be 0")
    if instance.max_vehicles is not None and instance.max_vehicles < 1:
        raise _invalid(f"max_vehicles is {instance.max_vehicles}; it must be at least 1, or unset")
    if instance.max_length is not None:
        _require_number("max_length", instance.max_length, math.inf)
    if len(ends := instance.window_ends):
        _require_amounts(instance, "window_ends", high=math.inf)
        if len(starts := instance.window_starts) and (starts > ends).any():
            stop = int((starts > ends).argmax())
            start = moment(instance, starts[stop])
            raise _invalid(f"{entry(instance, 'window_ends', stop)}, before its start {start}")


def _require_amounts(instance: Routing, *fields: str, high: float = _LARGEST) -> None:
    for field in fields:
        _require_length(field, values := getattr(instance, field), "places", len(instance.places))
        if not (good := (values >= 0) & (values <= high)).all():
            stop = int(good.argmin())
            raise _invalid(f"{entry(instance, field, stop)}; it must be from 0 to {high:g}")


def _require_number(field: str, value: float, high: float = _LARGEST) -> None:
    if not (0 <= value <= high and math.isfinite(value)):
        span = "finite and at least 0" if high == math.inf else f"from 0 to {high:g}"
        raise _invalid(f"{field} is {number(value)}; it must be {span}")


def _require_stops(field: str, stops: tuple[int, ...], n: int) -> None:
    for index, stop in enumerate(stops):
        if not 0 <= stop < n:
            raise _invalid(f"{field}[{index}] is {stop}; it must be a stop from 0 to {n - 1}")


def _require_length(field: str, values: Sized, other: str, n: int) -> None:
    if len(values) != n:
        raise _invalid(
            f"{field} has {len(values)} entries and {other} has {n}; "
            "each stop needs one, the depot included"
        )


def _require_range(field: str, values: Floats, low: float, high: float) -> None:
    good = (values >= low) & (values <= high)
    if not good.all():
        stop = good.argmin()
        raise _invalid(
            f"{field}[{stop}] is {number(values[stop])}; it must be from {low:g} to {high:g}"
        )
