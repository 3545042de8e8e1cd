"""What the routing problems' verifiers share. They work in float64 on the caller's own numbers, and
share no code with the kernels."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from apportion.instances import (
    Routing,
)
from apportion.messages import Route
from apportion.places import Floats, Places
from apportion_models.routing.legs import Stops, leg_lengths
from apportion_models.routing.terms import stop_name
from apportion_models.verification import BrokenConstraintError, IncompleteError, exceeds, number

type Routes = Sequence[Sequence[int]]
_NONE = np.empty(0, np.int64)


class Answer(NamedTuple):
    objective: float
    routes: tuple[Route, ...]
    unvisited: Stops
    reserve: tuple[int, ...] = ()


class Trace(NamedTuple):
    """Of routes that can be driven."""

    driven: list[tuple[Stops, Floats]]
    """Each one's stops and legs."""
    unvisited: Stops


def trace(instance: Routing, routes: Routes, is_fleet: bool = False) -> Trace:
    return trace_all([instance], [routes], instance.places, is_fleet)[0]


def trace_all(
    instances: Sequence[Routing], solutions: Sequence[Routes], places: Places, is_fleet: bool
) -> list[Trace]:
    """`places` are those of all the instances, end to end. It raises if any solution is broken."""
    firsts = [0, *accumulate(len(instance.places) for instance in instances)]
    routes: list[Sequence[int]] = []
    shifts, ends, given = [], [], []
    for instance, own, first in zip(instances, solutions, firsts, strict=False):
        _require_ends(instance, own, is_fleet)
        routes += own
        shifts += [first] * len(own)
        ends += [not instance.open] * len(own)
        given += [first + stop for stop in {0, instance.end, *instance.visited_stops}]
    bounds = np.array([0, *accumulate(map(len, routes))])
    stops = np.fromiter(chain.from_iterable(routes), np.int64, bounds[-1])
    every = stops + np.array(shifts, np.int64).repeat(bounds[1:] - bounds[:-1])
    legs = leg_lengths(places, every[:-1], every[1:])
    is_between = np.ones(len(every), bool)
    is_between[bounds[:-1]] = is_between[bounds[1:][ends] - 1] = False
    visits = np.bincount(np.concatenate([every[is_between], given]), minlength=firsts[-1])
    if visits.max() > 1:
        row = bisect_right(firsts, stop := int(visits.argmax())) - 1
        name = stop_name(instances[row], stop - firsts[row])
        raise BrokenConstraintError(f"{name} is visited more than once")
    driven = ((stops[a:b], legs[a : b - 1]) for a, b in pairwise(bounds.tolist()))
    left_out, lacks_roads, traces = (visits == 0).nonzero()[0], np.isinf(legs).any(), []
    cuts = pairwise(left_out.searchsorted(firsts).tolist())
    for instance, own, first, (a, b) in zip(instances, solutions, firsts, cuts, strict=False):
        traces.append(Trace([*islice(driven, len(own))], left_out[a:b] - first if a < b else _NONE))
        if lacks_roads:
            _require_roads(instance, traces[-1])
        for stop in instance.required_stops:
            if not visits[first + stop]:
                raise IncompleteError(f"required {stop_name(instance, stop)} is not visited")
    return traces


def _require_ends(instance: Routing, routes: Routes, is_fleet: bool) -> None:
    past, ends, n = instance.visited_stops, not instance.open, len(instance.places)
    start = past[-1] if past else 0
    if len(routes) != 1 and not is_fleet:
        raise BrokenConstraintError(f"there are {len(routes)} routes, and there must be one")
    for stops in routes:
        if len(stops) <= ends or stops[0] != start or (ends and stops[-1] != instance.end):
            ending = f" and end at {stop_name(instance, instance.end)}" if ends else ""
            raise BrokenConstraintError(
                f"a route does not start at {stop_name(instance, start)}{ending}"
            )
    for stops in routes:
        if min(stops) < 0 or max(stops) >= n:
            raise BrokenConstraintError(f"a route has a stop outside 0 to {n - 1}")


def _require_roads(instance: Routing, traced: Trace) -> None:
    for stops, legs in traced.driven:
        if np.isinf(legs).any():
            tail, head = (stop_name(instance, stop) for stop in stops[legs.argmax() :][:2])
            raise BrokenConstraintError(f"there is no road from {tail} to {head}")


def total_length(legs: Floats) -> float:
    length = float(sum(legs.tolist()))  # NumPy would warn where stand-ins for infinity overflow.
    if not math.isfinite(length):
        raise BrokenConstraintError("a route is too long to measure, as if there were no road")
    return length


def require_visited(instance: Routing, unvisited: Stops) -> None:
    if len(unvisited):
        raise IncompleteError(f"{stop_name(instance, unvisited[0])} is not visited")


def require_short(length: float, limit: float | None, legs: Floats) -> None:
    if limit is not None and length > limit and exceeds(length, limit, legs):
        raise BrokenConstraintError(
            f"a route's length is {number(length)}, over max_length {number(limit)}"
        )


def only_route(traced: Trace) -> Route:
    ((stops, legs),) = traced.driven
    return Route(tuple(stops.tolist()), total_length(legs))


def prizes_on(traced: Trace, prizes: Floats) -> Floats:
    """Of its only route. The depot's counts once."""
    ((stops, _),) = traced.driven
    return prizes[stops[:-1] if len(stops) > 1 and stops[-1] == 0 else stops]
