"""What the routing problems' verifiers share. They work in float64 on the caller's own numbers, and
share no code with the kernels."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from apportion.instances import (
    Routing,
)
from apportion.messages import Route
from apportion.places import Floats
from apportion_models.routing.legs import Stops, leg_lengths
from apportion_models.routing.terms import stop_name
from apportion_models.verification import BrokenConstraintError, exceeds, number

type Routes = Sequence[Sequence[int] | Stops]


class Answer(NamedTuple):
    objective: float
    routes: tuple[Route, ...]
    unvisited: Stops
    reserve: tuple[int, ...] = ()


def trace(
    instance: Routing, routes: Routes, is_fleet: bool = False
) -> tuple[list[tuple[Stops, Floats]], Stops]:
    """Each route's stops and legs, and the unvisited stops, once the routes can be driven."""
    n, end = len(instance.places), None if instance.open else instance.end
    past = instance.visited_stops
    start, ends = past[-1] if past else 0, end is not None
    if len(routes) != 1 and not is_fleet:
        raise BrokenConstraintError(f"there are {len(routes)} routes, and there must be one")
    for stops in routes:
        if len(stops) <= ends or stops[0] != start or (ends and stops[-1] != end):
            ending = f" and end at {stop_name(instance, instance.end)}" if ends else ""
            raise BrokenConstraintError(
                f"a route does not start at {stop_name(instance, start)}{ending}"
            )
    every = np.concatenate([*routes, [start]])  # Huge numbers make floats or objects of these.
    if every.min() < 0 or every.max() >= n:
        raise BrokenConstraintError(f"a route has a stop outside 0 to {n - 1}")
    bounds = np.cumsum([0, *map(len, routes)]).tolist()
    every = every.astype(np.int64)
    legs = leg_lengths(instance.places, every[:-1], every[1:])
    driven = [(every[a:b], legs[a : b - 1]) for a, b in pairwise(bounds)]
    inner = [stops[1 : len(stops) - ends] for stops, _ in driven]
    visits = np.bincount(np.concatenate([*inner, [*{0, end or 0, *past}]]), minlength=n)
    if visits.max() > 1:
        raise BrokenConstraintError(
            f"{stop_name(instance, int(visits.argmax()))} is visited more than once"
        )
    for stops, own in driven if np.isinf(legs).any() else ():
        if np.isinf(own).any():
            tail, head = (stop_name(instance, stop) for stop in stops[own.argmax() :][:2])
            raise BrokenConstraintError(f"there is no road from {tail} to {head}")
    for stop in instance.required_stops:
        if not visits[stop]:
            raise BrokenConstraintError(f"required {stop_name(instance, stop)} is not visited")
    return driven, np.flatnonzero(visits == 0)


def total_length(legs: Floats) -> float:
    length = float(sum(legs.tolist()))  # NumPy would warn where stand-ins for infinity overflow.
    if not math.isfinite(length):
        raise BrokenConstraintError("a route is too long to measure, as if there were no road")
    return length


def require_visited(instance: Routing, unvisited: Stops) -> None:
    if len(unvisited):
        raise BrokenConstraintError(f"{stop_name(instance, unvisited[0])} is not visited")


def require_short(length: float, limit: float | None, legs: Floats) -> None:
    if limit is not None and length > limit and exceeds(length, limit, legs):
        raise BrokenConstraintError(
            f"a route's length is {number(length)}, over max_length {number(limit)}"
        )


def trace_one(instance: Routing, routes: Routes) -> tuple[Route, Floats, Stops]:
    """The one route, its legs, and the unvisited stops."""
    ((stops, legs),), unvisited = trace(instance, routes)
    return Route(tuple(stops.tolist()), total_length(legs)), legs, unvisited


def prizes_on(route: Route, prizes: Floats) -> Floats:
    """The depot's counts once."""
    stops = route.stops
    return prizes[list(stops[:-1] if len(stops) > 1 and stops[-1] == 0 else stops)]
