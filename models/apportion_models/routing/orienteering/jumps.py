"""Jumps: routes that give up a part of another for a stop far from it.

Rollouts and the annealer both move between neighbours. So from a far depot they all enter by the
nearest stops, and they seldom trade one cluster for another.
"""

import numpy as np

from apportion_models.arrays import Indices, Key
from apportion_models.jit import Array, Real, inner, kernel, portable
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.metric import Metric, distance
from apportion_models.routing.search.linked_route import list_stops
from apportion_models.splitmix import below, uniform

_LONG = 2  # Times its stops' scale, from which a leg is long.
_LEAST_SAVING = 1e-6  # Of a long leg. Less may be rounding.
_DRAWS = 8  # Of the stop to jump to. The furthest from the route, for its prize, is taken.
_MOST_GREED = 1.0  # A stop is rated by its prize to a power from 1 to one more than this.


@portable
def _excess(data: ProblemData, tail: Real, head: Real) -> Real:
    """By which a leg is longer than the usual ones at its ends."""
    usual = _LONG * min(data.graph.scale[tail], data.graph.scale[head])
    return max(distance(data.metric, tail, head) - usual, 0.0)


@kernel
def travel(data: ProblemData, stops: Indices) -> float:
    """The length that a route spends on getting from one group of stops to another."""
    length = 0.0
    for place in range(len(stops)):
        length += _excess(data, stops[place - 1], stops[place])
    return length


@inner
def _uncross(data: ProblemData, stops: Array) -> None:
    """2-opt on the long legs, whose partners are no neighbours."""
    metric, size, is_changed = data.metric, len(stops), True
    while is_changed and metric.symmetric:
        is_changed = False
        for place in range(size):
            a, b = stops[place], stops[(place + 1) % size]
            if _excess(data, a, b) > 0:
                best, leg = place, distance(metric, a, b)
                most = _LEAST_SAVING * leg
                for other in range(size):
                    c, d = stops[other], stops[other + 1 if other + 1 < size else 0]
                    saved = (
                        leg
                        + distance(metric, c, d)
                        - distance(metric, a, c)
                        - distance(metric, b, d)
                    )
                    if saved > most and other != place:
                        best, most = other, saved
                low, high = min(place, best) + 1, max(place, best)
                is_changed |= low < high
                while low < high:
                    stops[low], stops[high], low, high = stops[high], stops[low], low + 1, high - 1


@inner
def _target(metric: Metric, constraints: Constraints, stops: Array, key: Key) -> int:
    """A stop that is not on the route, and that fits in one of its own; or else 0."""
    target, most = 0, 0.0
    for draw in range(1 + below(key, 0, _DRAWS)):
        stop = below(key, 1 + draw, len(constraints.rewards))
        away: Real = np.inf
        for other in stops:
            away = min(away, 0.0 if other == stop else distance(metric, other, stop))
        alone = distance(metric, 0, stop) + distance(metric, stop, 0)
        appeal: Real = away * constraints.rewards[stop]
        if alone <= constraints.max_length and appeal > most:
            target, most = stop, appeal
    return target


@inner
def _cut(metric: Metric, limit: float, stops: Array, target: int, key: Key) -> tuple[int, int]:
    """The places from which and up to which the route makes way for the target. It then leaves a
    random share of the length that the target alone would leave."""
    ends = np.zeros(len(stops) + 1)
    for place in range(len(stops)):
        ends[place + 1] = ends[place] + distance(
            metric, stops[place], stops[(place + 1) % len(stops)]
        )
    alone = distance(metric, 0, target) + distance(metric, target, 0)
    wanted = alone + (limit - alone) * uniform(key, 20) ** 0.5
    first = last = 1 + below(key, 21, len(stops))
    leftward = uniform(key, 22)
    for step in range(len(stops)):
        there = distance(metric, stops[first - 1], target) + distance(
            metric, target, stops[last % len(stops)]
        )
        if ends[first - 1] + there + ends[-1] - ends[last] <= wanted:
            break
        if first > 1 and (last == len(stops) or uniform(key, 23 + step) < leftward):
            first -= 1
        elif last < len(stops):
            last += 1
    return first, last


@kernel
def jump(data: ProblemData, stops: Indices, key: Key) -> tuple[Indices, float]:
    """A new route, and its cost."""
    metric, constraints = data.metric, data.constraints
    target = _target(metric, constraints, stops, key)
    if target:
        first, last = _cut(metric, constraints.max_length, stops, target, key)
        stops = np.concatenate((stops[:first], np.full(1, target, np.uint32), stops[last:]))
    return refill(data, stops, key)


@kernel
def refill(data: ProblemData, stops: Indices, key: Key) -> tuple[Indices, float]:
    """Uncross a route, and give the length that is left to the stops with the most prize for their
    detours. It takes time in proportion to the route's stops times the instance's."""
    metric, constraints, kept, n = (
        data.metric,
        data.constraints,
        stops.copy(),
        len(data.graph.scale),
    )
    _uncross(data, kept)
    after, room = np.zeros(n, np.uint32), constraints.max_length
    worth = constraints.relative_prizes ** (1 + _MOST_GREED * uniform(key, 19))
    detours, places = np.full(n, np.inf), np.zeros(n, np.uint32)
    for place in range(len(kept)):
        after[kept[place - 1]], worth[kept[place]] = kept[place], 0
    for stop in kept:
        room -= _offer_leg(metric, stop, after[stop], detours, places)
    while True:
        best, most = 0, 0.0
        for stop in range(1, n):
            if detours[stop] <= room and worth[stop] > most * max(detours[stop], 1e-200):
                best, most = stop, worth[stop] / max(detours[stop], 1e-200)
        if not best:
            return evaluate(metric, constraints, list_stops(after))
        previous, worth[best], room = places[best], 0, room - detours[best]
        after[previous], after[best] = best, after[previous]
        for stop in range(n):  # Those that wanted the same leg look only at its two parts.
            detours[stop] = np.inf if places[stop] == previous else detours[stop]
        _offer_leg(metric, previous, np.uint32(best), detours, places)
        _offer_leg(metric, np.uint32(best), after[best], detours, places)


@inner
def _offer_leg(metric: Metric, tail: Real, head: Real, detours: Array, places: Array) -> Real:
    """To each stop whose least detour it lowers. Returns its length."""
    leg = distance(metric, tail, head)
    for stop in range(len(detours)):
        detour = distance(metric, tail, stop) + distance(metric, stop, head) - leg
        if detour < detours[stop]:
            detours[stop], places[stop] = detour, tail
    return leg
