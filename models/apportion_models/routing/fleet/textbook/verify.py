"""Scores a fleet's routes on the caller's own numbers. It shares no code with the kernels."""

from typing import Any

import numpy as np

from apportion.instances import VehicleRouting
from apportion.messages import Route
from apportion.places import Floats
from apportion_models.routing.clock import leeway
from apportion_models.routing.legs import Stops
from apportion_models.routing.terms import moment, stop_name
from apportion_models.routing.verify import (
    Answer,
    Trace,
    require_short,
    require_visited,
    total_length,
)
from apportion_models.verification import BrokenConstraintError, exceeds, number


def verify_fleet(instance: VehicleRouting, traced: Trace) -> Answer:
    driven, unvisited = traced
    used = [route for route in driven if len(route[0]) > 2 - instance.open]
    if len(used) > (instance.max_vehicles or len(used)):
        raise BrokenConstraintError(
            f"{len(used)} vehicles are used, over max_vehicles {instance.max_vehicles}"
        )
    routes = []
    for stops, legs in used:
        demands, length = instance.demands[stops], total_length(legs)
        load = float(demands.sum())
        if load > instance.capacity and exceeds(load, instance.capacity, demands):
            raise BrokenConstraintError(
                f"the route with {stop_name(instance, stops[1])} has load {number(load)}, "
                f"over capacity {number(instance.capacity)}"
            )
        require_short(length, instance.max_length, legs)
        routes.append(Route(tuple(stops.tolist()), length, load, _arrivals(instance, stops, legs)))
    require_visited(instance, unvisited)
    return Answer(
        total_length(np.array([route.length for route in routes])), tuple(routes), unvisited
    )


def _arrivals(instance: VehicleRouting, stops: Stops, legs: Floats) -> tuple[float, ...]:
    opens, service = (
        column[stops].tolist() if len(column) else [0.0] * len(stops)
        for column in (instance.window_starts, instance.service_times)
    )
    times = [opens[0]]
    for place, leg in enumerate(legs.tolist()):
        times.append(max(times[-1], opens[place]) + service[place] + leg)
    if len(instance.window_ends):
        closes = instance.window_ends[stops]
        if (late := is_late(instance, np.array(times), closes, legs, opens, service)).any():
            place = late.argmax()
            raise BrokenConstraintError(
                f"{stop_name(instance, stops[place])} is reached at "
                f"{moment(instance, times[place])}, "
                f"after its window ends at {moment(instance, closes[place])}"
            )
    return tuple(times)


def is_late(instance: VehicleRouting, times: Floats, closes: Any, *terms: Any) -> Any:
    """Whether times, which are sums of `terms`, are after these ends of windows."""
    late = times > closes
    if not late.any() or all((np.floor(each) == each).all() for each in (closes, *terms)):
        return late
    starts = np.sort(np.append(0, instance.window_starts))
    return times - np.minimum(closes, times) > leeway(starts, np.minimum(closes, times))
