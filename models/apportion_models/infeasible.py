"""Quick proofs that a well-formed instance has no solution."""

import math
from collections.abc import Callable

import numpy as np

from apportion.instances import (
    Orienteering,
    PrizeCollecting,
    Routing,
    StochasticPrizeCollecting,
    VehicleRouting,
)
from apportion.messages import Status
from apportion.places import Floats, Matrix
from apportion_models.kernels.jit import Array
from apportion_models.layout import lay_out
from apportion_models.legs import Stops
from apportion_models.problem import UnsolvedError
from apportion_models.reach import Judge, ruled_out
from apportion_models.terms import moment, number, stop_name
from apportion_models.verify import exceeds, falls_short, is_late

type Cause = str | Callable[[int], str]
"""What is wrong with a stop."""


def require_possible(instance: Routing) -> None:
    if isinstance(instance, VehicleRouting):
        _require_served(instance)
    elif isinstance(instance, Orienteering | PrizeCollecting):
        limit = instance.max_length if isinstance(instance, Orienteering) else None
        ending = [instance.end] if instance.end or _has_left(instance) else []
        must = np.array([*instance.required_stops, *ending * (not instance.open)], np.int64)
        past = instance.visited_stops if isinstance(instance, StochasticPrizeCollecting) else ()
        _require_reached(instance, must[~np.isin(must, past)] if past else must, limit)
        if isinstance(instance, PrizeCollecting):
            _require_quota(instance)
    elif isinstance(instance.places, Matrix) and np.isinf(instance.places.values).any():
        _require_reached(instance, np.arange(1, len(instance.places)), None)
        _require_two_roads(instance, instance.places.values)


def _has_left(instance: Routing) -> bool:
    return isinstance(instance, StochasticPrizeCollecting) and any(instance.visited_stops)


def _refuse(instance: Routing, stops: Stops, guilty: Array, cause: Cause) -> None:
    if guilty.any():
        stop = int(stops[guilty.argmax()])
        why = cause if isinstance(cause, str) else cause(stop)
        raise UnsolvedError(Status.INFEASIBLE, f"{stop_name(instance, stop)} {why}")


def _require(instance: Routing, stops: Stops, judge: Judge, cause: Cause) -> None:
    if len(stops):
        _refuse(instance, stops, ruled_out(instance, stops, judge), cause)


def _require_reached(instance: Routing, stops: Stops, limit: float | None) -> None:
    if isinstance(instance.places, Matrix):
        _require(instance, stops, lambda out, _: np.isinf(out), "cannot be reached from the start")
        _require(instance, stops, lambda _, back: np.isinf(back), "has no way on to the end")
    if limit is not None:
        cause = f"is too far for max_length {number(limit)}"
        _require(instance, stops, lambda out, back: exceeds(out + back, limit, out, back), cause)


def _require_two_roads(instance: Routing, values: Floats) -> None:
    if len(values) > 2 and not instance.open and not instance.end:
        missing = np.isinf(values) & np.isinf(values.T)
        np.fill_diagonal(missing, True)
        cause = "has roads to only one other stop, which would be visited twice"
        _refuse(instance, np.arange(len(values)), (~missing).sum(axis=1) < 2, cause)


def _require_quota(instance: PrizeCollecting) -> None:
    stops = lay_out(instance).stops[1:]
    if isinstance(instance.places, Matrix) and len(stops):
        stops = stops[~ruled_out(instance, stops, lambda out, back: np.isinf(out) | np.isinf(back))]
    sure = instance.prizes[[*{0, instance.end}]]
    if isinstance(instance, StochasticPrizeCollecting):
        if instance.prize_deviations[stops].any():
            return
        sure = np.array([instance.collected_prize])
    prizes = np.append(sure, instance.prizes[stops])
    if falls_short(total := float(prizes.sum()), instance.min_prize, prizes):
        cause = (
            f"min_prize is {number(instance.min_prize)}, "
            f"but all the stops in reach give only {number(total)}"
        )
        raise UnsolvedError(Status.INFEASIBLE, cause)


def _require_served(instance: VehicleRouting) -> None:
    stops, capacity = lay_out(instance).stops[1:], instance.capacity
    demands = instance.demands[stops]
    heavy = exceeds(demands, capacity, demands)
    over = f"over capacity {number(capacity)}"
    _refuse(
        instance, stops, heavy, lambda i: f"has a demand of {number(instance.demands[i])}, {over}"
    )
    _require_reached(instance, stops, instance.max_length)
    if len(instance.window_ends):
        _require_windows(instance, stops)
    if instance.max_vehicles is not None:
        _require_room(demands, capacity, instance.max_vehicles)


def _require_windows(instance: VehicleRouting, stops: Stops) -> None:
    opens, service = (
        column if len(column) else np.zeros(len(instance.places))
        for column in (instance.window_starts, instance.service_times)
    )
    closes, leaves = instance.window_ends, opens[0] + service[0]
    back_by = math.inf if instance.open else closes[instance.end]

    def too_late(outward: Floats, _: Floats) -> Array:
        return np.asarray(is_late(instance, leaves + outward, closes[stops], leaves, outward))

    def back_too_late(outward: Floats, homeward: Floats) -> Array:
        terms = np.maximum(leaves + outward, opens[stops]), service[stops], homeward
        return np.asarray(is_late(instance, np.sum(terms, axis=0), back_by, *terms))

    def window_ends(stop: int) -> str:
        return f"window ends at {moment(instance, closes[stop])}"

    _require(instance, stops, too_late, lambda i: f"cannot be reached before its {window_ends(i)}")
    end = stop_name(instance, instance.end)
    cause = f"cannot be served in time to reach {end}, whose {window_ends(instance.end)}"
    _require(instance, stops, back_too_late, cause)


def _require_room(demands: Floats, capacity: float, vehicles: int) -> None:
    """Among the `k * vehicles + 1` heaviest stops, some vehicle has to take k + 1."""
    if exceeds(total := demands.sum(), vehicles * capacity, demands, capacity):
        cause = (
            f"the demands sum to {number(total)}, "
            f"but max_vehicles {vehicles} carry {number(vehicles * capacity)}"
        )
        raise UnsolvedError(Status.INFEASIBLE, cause)
    sums = np.append(0, np.sort(demands)[::-1].cumsum())
    shared = np.arange(1, (len(demands) - 1) // vehicles + 1)
    lightest = sums[shared * vehicles + 1] - sums[shared * vehicles - shared]
    if (over := exceeds(lightest, capacity, demands)).any():
        k = shared[over.argmax()]
        raise UnsolvedError(
            Status.INFEASIBLE,
            f"no {k + 1} of the {k * vehicles + 1} heaviest stops fit in one vehicle, "
            f"so max_vehicles {vehicles} is too few",
        )
