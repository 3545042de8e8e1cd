"""The faults of a dispatch's parts, each in words that follow the part's name."""

import math
from collections.abc import Iterator, Sized
from numbers import Integral, Real

import numpy as np

from apportion.dispatch import Break, Dispatch, Order, Span, Stop, Vehicle
from apportion.places import LatLng
from apportion_models.routing.fleet.dispatch.tables import has_times
from apportion_models.routing.validate import validate_places
from apportion_models.validation import RejectedError
from apportion_models.verification import number

MOST_ORDERS, MOST_VEHICLES, MOST_COPIES, MOST_DIMENSIONS = 50_000, 2000, 100_000, 16
_MOST_WINDOWS, _MOST_BREAKS, _MOST_RELOADS, _MOST_PRIORITY = 32, 8, 100, 10**6
_LARGEST = 1e15  # Beyond this, a float64 cannot tell whole numbers apart.
MOST_LISTED, _LONGEST_ID = 1000, 60
_REALS, _WHOLES, _LISTS = (float, int, Real), (int, Integral), (tuple, list, np.ndarray)
type Faults = Iterator[str]


def quoted(id: object) -> str:
    return repr(str(id)[:_LONGEST_ID])


def name_of(field: str, index: int, part: Order | Vehicle) -> str:
    return f"{field}[{index}] ({quoted(part.id)})"


def place_faults(instance: Dispatch) -> Faults:
    try:
        validate_places(instance.places, lambda place: f"place {place}", largest=_LARGEST)
    except RejectedError as error:
        yield str(error)
    if (durations := instance.durations) is None:
        return
    if len(durations) != len(instance.places):
        yield f"durations is for {len(durations)} places, and places has {len(instance.places)}"
    np.fill_diagonal(bad := ~(durations.values >= 0), False)
    if bad.any():
        i, j = divmod(int(bad.argmax()), len(bad))
        value = number(durations.values[i, j])
        yield f"durations has {value} from place {i} to place {j}; it must be at least 0"


def count_faults(field: str, entries: Sized, most: int) -> Faults:
    if len(entries) > most:
        yield f"{field} has {len(entries)} entries; the most is {most}"


def _is_amount(value: object, high: float = _LARGEST) -> bool:
    return isinstance(value, _REALS) and 0 <= float(value) <= high


def amount_faults(part: object, *fields: str, is_limit: bool = False) -> Faults:
    """A limit may be unset, or infinite."""
    for field in fields:
        value = getattr(part, field)
        if not (_is_amount(value) or (is_limit and value in (None, math.inf))):
            yield f"{field} is {value!r:.40}; it must be from 0 to {_LARGEST:g}"


def whole_faults(field: str, value: object, most: int, what: str = "a whole number") -> Faults:
    if not (isinstance(value, _WHOLES) and 0 <= int(value) <= most):
        yield f"{field} is {value!r:.40}; it must be {what} from 0 to {most}"


def _span(field: str, span: Span) -> Faults:
    if np.ndim(span) != 1 if not isinstance(span, tuple) else len(span) != 2:
        yield f"{field} is {span!r:.40}; it must be a start and an end"
        return
    start, end = span
    if not (_is_amount(start) and (_is_amount(end) or end == math.inf)):
        yield f"{field} is from {start!r:.40} to {end!r:.40}; times must be from 0 to {_LARGEST:g}"
    elif end < start:
        yield f"{field} ends at {number(end)}, before its start {number(start)}"


def list_faults(part: object, *fields: str) -> list[str]:
    return [
        f"{field} is {value!r:.40}; it must be a list"
        for field in fields
        if not isinstance(value := getattr(part, field), _LISTS)
    ]


def _common(part: Order | Vehicle, field: str) -> Faults:
    if not (part.id and isinstance(part.id, str)):
        yield f"id is {part.id!r:.40}; it must be text, and not empty"
    for index, value in enumerate(getattr(part, field)):
        if not (_is_amount(value) or (field == "capacity" and value == math.inf)):
            yield f"{field}[{index}] is {value!r:.40}; it must be from 0 to {_LARGEST:g}"


def vehicle_faults(vehicle: Vehicle, n: int) -> Faults:
    if faults := list_faults(vehicle, "capacity", "skills", "reload_places", "breaks"):
        yield from faults
        return
    yield from _common(vehicle, "capacity")
    yield from whole_faults("count", vehicle.count, 2**31 - 1)
    for field in ("start", "end"):
        if (place := getattr(vehicle, field)) is not None:
            yield from whole_faults(field, place, n - 1, "a place")
    for index, place in enumerate(vehicle.reload_places):
        yield from whole_faults(f"reload_places[{index}]", place, n - 1, "a place")
    if vehicle.max_stops is not None:
        yield from whole_faults("max_stops", vehicle.max_stops, 2**31 - 1)
    yield from _span("shift", vehicle.shift)
    yield from amount_faults(
        vehicle, "fixed_cost", "cost_per_length", "cost_per_time", "reload_time"
    )
    yield from amount_faults(vehicle, "max_duration", "max_length", is_limit=True)
    if (speed := vehicle.speed) is not None and not (_is_amount(speed) and speed >= 1 / _LARGEST):
        yield f"speed is {speed!r:.40}; it must be from {1 / _LARGEST:g} to {_LARGEST:g}"
    yield from count_faults("reload_places", vehicle.reload_places, _MOST_RELOADS)
    yield from count_faults("breaks", vehicle.breaks, _MOST_BREAKS)
    for index, rest in enumerate(vehicle.breaks):
        if not isinstance(rest, Break):
            yield f"breaks[{index}] is a {type(rest).__name__}; it must be a Break"
            continue
        for fault in (*_span("window", rest.window), *amount_faults(rest, "duration")):
            yield f"breaks[{index}].{fault}"


def order_faults(order: Order, n: int, vehicle_ids: set[str]) -> Faults:
    if faults := list_faults(order, "load", "skills", "vehicle_ids"):
        yield from faults
        return
    yield from _common(order, "load")
    yield from amount_faults(order, "release_time", *["penalty"] * (order.penalty is not None))
    yield from whole_faults("priority", order.priority, _MOST_PRIORITY)
    for id in order.vehicle_ids:
        if id not in vehicle_ids:
            yield f"vehicle_ids has {quoted(id)}, which no vehicle has"
    if order.pickup is None and order.delivery is None:
        yield "delivery is missing; an order needs a pickup, a delivery or both"
    for field, stop in (("pickup", order.pickup), ("delivery", order.delivery)):
        if isinstance(stop, Stop):
            for fault in _stop(stop, n):
                yield f"{field}.{fault}"
        elif stop is not None:
            yield f"{field} is a {type(stop).__name__}; it must be a Stop"


def _stop(stop: Stop, n: int) -> Faults:
    yield from whole_faults("place", stop.place, n - 1, "a place")
    yield from amount_faults(stop, "service_time", *["late_cost"] * (stop.late_cost is not None))
    yield from amount_faults(stop, "max_late", is_limit=True)
    if stop.max_late is not None and stop.late_cost is None:
        yield "max_late is set, and late_cost is not; give it a cost, which may be 0"
    if faults := list_faults(stop, "windows"):
        yield from faults
        return
    yield from count_faults("windows", stop.windows, _MOST_WINDOWS)
    for index, window in enumerate(stop.windows):
        yield from _span(f"windows[{index}]", window)


def dimension_faults(instance: Dispatch) -> Faults:
    first = ""
    for field, name in (("vehicles", "capacity"), ("orders", "load")):
        for index, part in enumerate(getattr(instance, field)):
            values = getattr(part, name)
            if not (isinstance(values, _LISTS) and len(values)):
                continue
            if not first:
                first, count = f"{name_of(field, index, part)}.{name}", len(values)
                yield from count_faults(first, values, MOST_DIMENSIONS)
            elif len(values) != count:
                own = f"{name_of(field, index, part)}.{name}"
                yield f"{own} has {len(values)} dimensions, and {first} has {count}"


def fleet_faults(instance: Dispatch) -> Faults:
    """Of vehicles and orders that are each well formed."""
    vehicles, orders = instance.vehicles, instance.orders
    if (copies := sum(min(each.count, len(orders)) for each in vehicles)) > MOST_COPIES:
        yield f"the vehicles have {copies} copies that could be used; the most is {MOST_COPIES}"
    if isinstance(instance.places, LatLng) and instance.durations is None:
        slow = [index for index, vehicle in enumerate(vehicles) if vehicle.speed is None]
        waits = (
            order.release_time or stop.service_time or len(stop.windows)
            for order in orders
            for stop in order.stops
        )
        if slow and (has_times(instance) or any(waits)):
            for index in slow:
                cause = "times on lat_lng need it, in metres for each unit of time, or durations"
                yield f"{name_of('vehicles', index, vehicles[index])}.speed is missing; {cause}"
