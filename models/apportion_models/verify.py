"""Checks an answer in float64 on the caller's own numbers. It shares no code with the kernels."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from apportion.instances import (
    Knapsack,
    Orienteering,
    PrizeCollecting,
    Routing,
    StochasticPrizeCollecting,
    VehicleRouting,
)
from apportion.messages import Route
from apportion.places import Floats
from apportion_models.legs import Stops, leg_lengths
from apportion_models.terms import moment, number, stop_name

_TOLERANCE = 1e-9
_CLOCK_ROUNDING = 64  # Steps of a float64 by which a time may be off: 15 microseconds in Unix time.
_SURE = 3  # Standard deviations by which a plan's expected prize exceeds the quota.


class BrokenRouteError(Exception):
    """An answer breaks a constraint of its instance."""


class Answer(NamedTuple):
    objective: float
    routes: tuple[Route, ...]
    unvisited: Stops
    reserve: tuple[int, ...] = ()


def exceeds(total: Any, limit: Any, *terms: Any) -> Any:
    """Whether a sum of `terms` is over a limit: at all if they are whole, else by over 1e-9."""
    over = total > limit
    if not np.any(over) or all((np.floor(each) == each).all() for each in (limit, *terms)):
        return over
    return total > limit * (1 + _TOLERANCE)


def is_late(instance: VehicleRouting, times: Floats, closes: Any, *terms: Any) -> Any:
    """Whether times, which are sums of `terms`, are after these ends of windows. The tolerance is
    of the time since the latest start of any window, so it does not grow with the clock."""
    late = times > closes
    if not late.any() or all((np.floor(each) == each).all() for each in (closes, *terms)):
        return late
    starts = np.sort(np.append(0, instance.window_starts))
    closes = np.minimum(closes, times)  # Leaves no infinity.
    since = closes - starts[np.searchsorted(starts, closes, "right") - 1]
    return times - closes > _TOLERANCE * since + _CLOCK_ROUNDING * np.spacing(closes)


def falls_short(total: float, quota: float, *terms: Any) -> bool:
    if total >= quota or all((np.floor(each) == each).all() for each in (quota, *terms)):
        return total < quota
    return total < quota * (1 - _TOLERANCE)


def verify(instance: Routing, routes: Sequence[Sequence[int] | Stops]) -> Answer:
    """For stochastic prize-collecting, the one route is the whole plan."""
    driven, unvisited = trace(instance, routes)
    if isinstance(instance, VehicleRouting):
        return _verify_fleet(instance, driven, unvisited)
    ((stops, legs),) = driven
    route = Route(tuple(stops.tolist()), _length(legs))
    if isinstance(instance, StochasticPrizeCollecting):
        return _verify_plan(instance, stops, legs, unvisited)
    if not isinstance(instance, Orienteering | PrizeCollecting):
        _require_visited(instance, unvisited)
        return Answer(route.length, (route,), unvisited)
    prizes = instance.prizes[stops[:-1] if len(stops) > 1 and stops[-1] == 0 else stops]
    prize = float(prizes.sum())
    if isinstance(instance, Orienteering):
        _require_short(route.length, instance.max_length, legs)
        return Answer(prize, (route,), unvisited)
    if falls_short(prize, instance.min_prize, prizes):
        raise BrokenRouteError(
            f"the prize is {number(prize)}, short of min_prize {number(instance.min_prize)}"
        )
    return Answer(route.length + float(instance.penalties[unvisited].sum()), (route,), unvisited)


def trace(
    instance: Routing, routes: Sequence[Sequence[int] | Stops]
) -> tuple[list[tuple[Stops, Floats]], Stops]:
    """Each route's stops and legs, and the unvisited stops, once the routes can be driven."""
    n, end = len(instance.places), None if instance.open else instance.end
    past = instance.visited_stops if isinstance(instance, StochasticPrizeCollecting) else ()
    start, ends = past[-1] if past else 0, end is not None
    if len(routes) != 1 and not isinstance(instance, VehicleRouting):
        raise BrokenRouteError(f"there are {len(routes)} routes, and there must be one")
    for stops in routes:
        if len(stops) <= ends or stops[0] != start or (ends and stops[-1] != end):
            ending = f" and end at {stop_name(instance, instance.end)}" if ends else ""
            raise BrokenRouteError(
                f"a route does not start at {stop_name(instance, start)}{ending}"
            )
    every = np.concatenate([*routes, [start]])  # Huge numbers make floats or objects of these.
    if every.min() < 0 or every.max() >= n:
        raise BrokenRouteError(f"a route has a stop outside 0 to {n - 1}")
    bounds = np.cumsum([0, *map(len, routes)]).tolist()
    every = every.astype(np.int64)
    legs = leg_lengths(instance.places, every[:-1], every[1:])
    driven = [(every[a:b], legs[a : b - 1]) for a, b in pairwise(bounds)]
    inner = [stops[1 : len(stops) - ends] for stops, _ in driven]
    visits = np.bincount(np.concatenate([*inner, [*{0, end or 0, *past}]]), minlength=n)
    if visits.max() > 1:
        raise BrokenRouteError(
            f"{stop_name(instance, int(visits.argmax()))} is visited more than once"
        )
    for stops, own in driven if np.isinf(legs).any() else ():
        if np.isinf(own).any():
            tail, head = (stop_name(instance, stop) for stop in stops[own.argmax() :][:2])
            raise BrokenRouteError(f"there is no road from {tail} to {head}")
    for stop in instance.required_stops:
        if not visits[stop]:
            raise BrokenRouteError(f"required {stop_name(instance, stop)} is not visited")
    return driven, np.flatnonzero(visits == 0)


def verify_items(instance: Knapsack, items: Stops) -> float:
    if len(np.unique(items)) < len(items):
        raise BrokenRouteError("an item is chosen more than once")
    weights = instance.weights[items]
    if exceeds(weight := weights.sum(), instance.capacity, weights):
        raise BrokenRouteError(
            f"the weight is {number(weight)}, over capacity {number(instance.capacity)}"
        )
    return float(instance.values[items].sum())


def _length(legs: Floats) -> float:
    length = float(sum(legs.tolist()))  # NumPy would warn where stand-ins for infinity overflow.
    if not math.isfinite(length):
        raise BrokenRouteError("a route is too long to measure, as if there were no road")
    return length


def _require_visited(instance: Routing, unvisited: Stops) -> None:
    if len(unvisited):
        raise BrokenRouteError(f"{stop_name(instance, unvisited[0])} is not visited")


def _require_short(length: float, limit: float | None, legs: Floats) -> None:
    if limit is not None and length > limit and exceeds(length, limit, legs):
        raise BrokenRouteError(
            f"a route's length is {number(length)}, over max_length {number(limit)}"
        )


def _verify_fleet(
    instance: VehicleRouting, driven: list[tuple[Stops, Floats]], unvisited: Stops
) -> Answer:
    _require_visited(instance, unvisited)
    used = [route for route in driven if len(route[0]) > 2 - instance.open]
    if len(used) > (instance.max_vehicles or len(used)):
        raise BrokenRouteError(
            f"{len(used)} vehicles are used, over max_vehicles {instance.max_vehicles}"
        )
    routes = []
    for stops, legs in used:
        demands, length = instance.demands[stops], _length(legs)
        load = float(demands.sum())
        if load > instance.capacity and exceeds(load, instance.capacity, demands):
            raise BrokenRouteError(
                f"the route with {stop_name(instance, stops[1])} has load {number(load)}, "
                f"over capacity {number(instance.capacity)}"
            )
        _require_short(length, instance.max_length, legs)
        routes.append(Route(tuple(stops.tolist()), length, load, _arrivals(instance, stops, legs)))
    return Answer(_length(np.array([route.length for route in routes])), tuple(routes), unvisited)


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
            raise BrokenRouteError(
                f"{stop_name(instance, stops[place])} is reached at "
                f"{moment(instance, times[place])}, "
                f"after its window ends at {moment(instance, closes[place])}"
            )
    return tuple(times)


def _verify_plan(
    instance: StochasticPrizeCollecting, stops: Stops, legs: Floats, unvisited: Stops
) -> Answer:
    """Index k stands for leaving the plan after k of its stops."""
    plan = stops[: len(stops) - (not instance.open)]
    prizes = np.append(instance.collected_prize, instance.prizes[plan[1:]])
    quota = instance.min_prize
    surplus = prizes.cumsum() - quota
    deviation = np.sqrt(np.append(0, instance.prize_deviations[plan[1:]] ** 2).cumsum())
    as_expected = surplus >= (-_TOLERANCE * quota if (np.append(prizes, quota) % 1).any() else 0)
    if len(unvisited) and not (as_expected[-1] and max(surplus[-1], 0) >= _SURE * deviation[-1]):
        raise BrokenRouteError(f"the plan is not sure to collect min_prize {number(quota)}")
    uncertain = special.ndtr(surplus / np.where(deviation > 0, deviation, 1))
    met = np.where(deviation > 0, uncertain, as_expected)
    earliest = max(np.flatnonzero(np.isin(plan, instance.required_stops)), default=0)
    met[:earliest], met[-1], as_expected[:earliest], as_expected[-1] = 0, 1, False, True
    met = np.minimum.accumulate(met[::-1])[::-1]
    lengths = np.append(0, legs[: len(plan) - 1].cumsum())
    if not instance.open:
        lengths += leg_lengths(instance.places, plan, np.full(len(plan), instance.end))
    later = np.append(instance.penalties[plan[:0:-1]].cumsum()[::-1], 0)
    costs = lengths + later + instance.penalties[unvisited].sum()
    expected = np.diff(met, prepend=0) @ np.minimum.accumulate(costs[::-1])[::-1]
    last = as_expected.argmax() + costs[as_expected.argmax() :].argmin()
    route = Route((*plan[: last + 1].tolist(), *stops[len(plan) :].tolist()), float(lengths[last]))
    return Answer(float(expected), (route,), unvisited, tuple(plan[last + 1 :].tolist()))
