"""A vehicle routing instance, in the kernels' terms."""

import math

import numpy as np

from apportion.instances import VehicleRouting
from apportion_models.jit import Array
from apportion_models.routing.clock import KERNELS_SHARE, leeway
from apportion_models.routing.compile import (
    TOLERANCE,
    is_whole,
    length_limit,
    padded,
    per_load_of,
    tour_constraints,
)
from apportion_models.routing.constraints import FLEET, Constraints
from apportion_models.routing.distances import has_whole_distances, measure_places, ways_home
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric, distances, lengths_to
from apportion_models.routing.time_windows import CLOSES, OPENS, lone_trips


def fleet_constraints(instance: VehicleRouting, layout: Layout) -> tuple[Metric, Constraints]:
    n = len(layout.stops)
    times = _timetable(instance, layout)
    loads = instance.demands[layout.stops]
    max_length = math.inf if instance.max_length is None else instance.max_length
    closes = _latest_arrivals(instance, times[:, CLOSES])
    useful = padded(min(max_length, closes[0]) if len(times) else max_length)
    if max_length == math.inf and not len(times):
        useful = math.inf
    metric, reach = measure_places(instance.places, layout, useful)
    if metric.end == 0:  # A vehicle that is not used drives nowhere.
        metric.to_end[0] = metric.matrix[:1, :1] = 0.0
    if len(times) and not (has_whole_distances(metric) and is_whole(times)):
        times[:, CLOSES] = closes
    if len(times):  # The kernels' clock starts with the day, so that their sums lose no digits.
        window = [OPENS, CLOSES]
        times[:, window] = np.maximum(times[:, window] - times[0, OPENS], 0)
    capacity = instance.capacity * (1 if is_whole(instance.capacity, loads) else 1 + TOLERANCE)
    vehicles, limit = min(instance.max_vehicles or n, n), length_limit(metric, max_length, reach)
    nearness = distances(metric, np.zeros(n, np.int64), np.arange(n))
    home = _safe_ways_home(metric, nearness, limit, times)
    if len(times):
        nearness = np.maximum(nearness, times[:, OPENS])
    return metric, tour_constraints(n)._replace(
        kind=FLEET,
        max_length=limit,
        infeasible_cost=4 * n * reach or 1.0,
        return_lengths=home,
        loads=loads,
        per_load=per_load_of(loads),
        capacity=capacity,
        vehicles=vehicles,
        spare_capacity=(vehicles + (vehicles == n) * n) * capacity - float(loads.sum()),
        times=times,
        seed_order=(1 + np.argsort(nearness[1:], kind="stable")).astype(np.uint32),
    )


def _safe_ways_home(metric: Metric, outward: Array, limit: float, times: Array) -> Array:
    """A vehicle has to get back, and the stops on a shorter way may be taken by then. So it counts
    on the direct road, from every stop that it could serve on a trip of its own."""
    home = lengths_to(metric, len(outward), 0)
    alone = outward + home <= limit
    if len(times):
        alone &= lone_trips(times, np.arange(len(home)), outward, home)[1] <= times[0, CLOSES]
    return home if alone[1:].all() else np.where(alone, home, ways_home(metric, len(home)))


def windows_of(instance: VehicleRouting) -> Array:
    """`times` for the caller's own stops. The instance has `window_ends`."""
    columns = instance.window_starts, instance.window_ends, instance.service_times
    return np.column_stack([c if len(c) else np.zeros(len(instance.places)) for c in columns])


def _timetable(instance: VehicleRouting, layout: Layout) -> Array:
    """The constraints' `times`: empty when no window closes, since a route is then never late."""
    if not np.isfinite(instance.window_ends).any():
        return np.empty((0, 3))
    times = windows_of(instance)
    times[0, CLOSES] = math.inf if layout.end is None else times[layout.end, CLOSES]
    return times[layout.stops]


def _latest_arrivals(instance: VehicleRouting, closes: Array) -> Array:
    """The ends of windows with their tolerance."""
    starts = np.sort(np.append(0, instance.window_starts))
    return np.asarray(closes + KERNELS_SHARE * leeway(starts, closes))
