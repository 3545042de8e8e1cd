"""Checks a vehicle routing instance, and looks for quick proofs that it has no solution."""

import math

import numpy as np

from apportion.instances import VehicleRouting
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.routing.fleet.textbook.compile import windows_of
from apportion_models.routing.fleet.textbook.verify import is_late
from apportion_models.routing.infeasible import refuse_stops, require_all, require_reached
from apportion_models.routing.layout import lay_out
from apportion_models.routing.legs import Stops
from apportion_models.routing.terms import entry, moment, stop_name
from apportion_models.routing.time_windows import lone_trips
from apportion_models.routing.validate import require_amounts
from apportion_models.validation import infeasible, invalid, require_number
from apportion_models.verification import exceeds, number


def validate_fleet(instance: VehicleRouting) -> None:
    _validate_numbers(instance)
    _require_served(instance)


def _validate_numbers(instance: VehicleRouting) -> None:
    optional = ("service_times", "window_starts")
    require_amounts(instance, "demands", *(f for f in optional if len(getattr(instance, f))))
    require_number("capacity", instance.capacity)
    for stop in (0, instance.end):
        if instance.demands[stop]:
            demand = entry(instance, "demands", stop)
            raise invalid(f"{demand}; where routes start or end it must be 0")
    if instance.max_vehicles is not None and instance.max_vehicles < 1:
        raise invalid(f"max_vehicles is {instance.max_vehicles}; it must be at least 1, or unset")
    if instance.max_length is not None:
        require_number("max_length", instance.max_length, math.inf)
    if len(ends := instance.window_ends):
        require_amounts(instance, "window_ends", high=math.inf)
        if len(starts := instance.window_starts) and (starts > ends).any():
            stop = int((starts > ends).argmax())
            start = moment(instance, starts[stop])
            raise invalid(f"{entry(instance, 'window_ends', stop)}, before its start {start}")


def _require_served(instance: VehicleRouting) -> None:
    stops, capacity = lay_out(instance).stops[1:], instance.capacity
    demands = instance.demands[stops]
    heavy = exceeds(demands, capacity, demands)
    over = f"over capacity {number(capacity)}"
    refuse_stops(
        instance, stops, heavy, lambda i: f"has a demand of {number(instance.demands[i])}, {over}"
    )
    require_reached(instance, stops, instance.max_length)
    if len(instance.window_ends):
        _require_windows(instance, stops)
    if instance.max_vehicles is not None:
        _require_room(demands, capacity, instance.max_vehicles)


def _require_windows(instance: VehicleRouting, stops: Stops) -> None:
    times, closes = windows_of(instance), instance.window_ends
    back_by = math.inf if instance.open else closes[instance.end]

    def too_late(outward: Floats, homeward: Floats) -> Array:
        arrivals, _ = lone_trips(times, stops, outward, homeward)
        return np.asarray(is_late(instance, arrivals, closes[stops], times, outward))

    def back_too_late(outward: Floats, homeward: Floats) -> Array:
        _, returns = lone_trips(times, stops, outward, homeward)
        return np.asarray(is_late(instance, returns, back_by, times, outward, homeward))

    def window_ends(stop: int) -> str:
        return f"window ends at {moment(instance, closes[stop])}"

    require_all(
        instance, stops, too_late, lambda i: f"cannot be reached before its {window_ends(i)}"
    )
    end = stop_name(instance, instance.end)
    cause = f"cannot be served in time to reach {end}, whose {window_ends(instance.end)}"
    require_all(instance, stops, back_too_late, cause)


def _require_room(demands: Floats, capacity: float, vehicles: int) -> None:
    """Among the `k * vehicles + 1` heaviest stops, some vehicle has to take k + 1."""
    if exceeds(total := demands.sum(), vehicles * capacity, demands, capacity):
        cause = (
            f"the demands sum to {number(total)}, "
            f"but max_vehicles {vehicles} carry {number(vehicles * capacity)}"
        )
        raise infeasible(cause)
    sums = np.append(0, np.sort(demands)[::-1].cumsum())
    shared = np.arange(1, (len(demands) - 1) // vehicles + 1)
    lightest = sums[shared * vehicles + 1] - sums[shared * vehicles - shared]
    if (over := exceeds(lightest, capacity, demands)).any():
        k = shared[over.argmax()]
        raise infeasible(
            f"no {k + 1} of the {k * vehicles + 1} heaviest stops fit in one vehicle, "
            f"so max_vehicles {vehicles} is too few",
        )
