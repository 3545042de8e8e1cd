"""The cost of any sequence of stops, which starts at stop 0 and does not list the way back.

A sequence that breaks a constraint costs at least the ceiling, and more the worse it is.
"""

import math
from collections.abc import Sequence

import numpy as np

from apportion_models.kernels.jit import Array, Real, brief, portable, whole
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.rules import (
    CLOSES,
    FLEET,
    QUOTA,
    TOUR,
    Rules,
    carry,
    has_enough,
    service_start,
    set_out,
)

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


@portable
def _over(value: Real, limit: Real) -> Real:
    """From 0 within the limit, toward 1 far beyond it."""
    return (value - limit) / value if value > limit else _ZERO


@portable
def _broken(rules: Rules, breach: Real) -> Real:
    return rules.ceiling * (_ONE + breach)


@portable
def _best_beginning(metric: Metric, rules: Rules, stops: Array, steps: int) -> tuple[int, Real]:
    """A route with optional stops ends wherever that is best. So a dead end is cut off."""
    haul, prize, here = set_out(rules, rules.spare), rules.prizes[0], stops[0]
    size, least, total = whole(0), rules.ceiling, haul.length
    for place in range(steps):
        if place:
            haul = carry(rules, haul, here, stops[place], distance(metric, here, stops[place]))
            here = stops[place]
            prize += rules.prizes[here]
        total = haul.length + distance(metric, here, stops[0])
        cost = total + (rules.forfeit - prize) if rules.kind == QUOTA else -prize
        if cost < least and total <= rules.limit and haul.load >= rules.bound and not haul.owed:
            size, least = place + 1, cost
    if size:
        return size, least
    breach = _over(total, rules.limit) + _over(rules.bound, haul.load) + np.float32(haul.owed)
    return steps, _broken(rules, breach)


@portable
def _expected_cost(metric: Metric, rules: Rules, stops: Array, steps: int) -> Real:
    """Go back along the plan. A vehicle that meets the quota at a stop pays the cheapest ending
    from there on, and one that never does pays the last."""
    haul, prize = set_out(rules, rules.spare), rules.prizes[0]
    for place in range(1, steps):
        here, stop = stops[place - 1], stops[place]
        haul = carry(rules, haul, here, stop, distance(metric, here, stop))
        prize += rules.prizes[stop]
    total = haul.length + distance(metric, stops[steps - 1], stops[0])
    if total > rules.limit or not (has_enough(rules, haul) or steps == len(rules.loads)):
        return _broken(rules, _HALF + _over(total, rules.limit) + np.float32(haul.owed))
    length, load, variance = haul.length, haul.load, haul.variance
    cheapest = expected = total + (rules.forfeit - prize)
    met = _ONE
    for place in range(steps - 1, 0, -1):
        stop, before = stops[place], stops[place - 1]
        if rules.required[stop]:
            break
        length, prize = length - distance(metric, before, stop), prize - rules.prizes[stop]
        load, variance = load - rules.loads[stop], variance - rules.variances[stop]
        if variance > _ZERO:
            margin = (load - rules.bound) / math.sqrt(variance + variance)
            met = min(met, np.float32(_HALF + _HALF * math.erf(margin)))
        elif load < rules.bound:
            break
        ending = min(
            cheapest, length + distance(metric, before, stops[0]) + (rules.forfeit - prize)
        )
        expected, cheapest = expected - met * (cheapest - ending), ending
    return expected


@portable
def _fleet_cost(metric: Metric, rules: Rules, stops: Array, steps: int) -> Real:
    haul, routes = set_out(rules, rules.spare), 0
    total = breach = haul.length
    for place in range(1, steps + 1):
        here, stop = stops[place - 1], stops[place if place < steps else 0]
        leg = distance(metric, here, stop)
        total += leg
        if len(rules.times):
            breach += _over(service_start(rules, haul, here, stop, leg), rules.times[stop, CLOSES])
        if stop == 0:
            breach += _over(haul.load, rules.bound) + _over(haul.length + leg, rules.limit)
            routes += here != 0
        haul = carry(rules, haul, here, stop, leg)
    breach += np.float32(max(routes - rules.vehicles, 0))
    return _broken(rules, breach + total / rules.ceiling) if breach > _ZERO else total


@portable
def appraise(metric: Metric, rules: Rules, stops: Array, steps: int) -> tuple[int, Real]:
    """How many of the first `steps` stops make the solution, and its cost. Not for a tour."""
    if rules.kind == FLEET:
        return steps, _fleet_cost(metric, rules, stops, steps)
    if len(rules.variances):
        return steps, _expected_cost(metric, rules, stops, steps)
    return _best_beginning(metric, rules, stops, steps)


@brief
def route_length(metric: Metric, stops: Array) -> float:
    length, previous = 0.0, stops[-1]
    for stop in stops:
        length, previous = length + distance(metric, previous, stop), stop
    return length


@brief
def appraised(metric: Metric, rules: Rules, stops: Array) -> tuple[Array, float]:
    """The solution in a sequence, and its cost."""
    if rules.kind == TOUR:
        return stops, route_length(metric, stops)
    size, cost = appraise(metric, rules, stops, len(stops))
    return stops[:size], cost


@brief
def _appraise_parts(metric: Metric, rules: Rules, stops: Array, sizes: Array) -> Array:
    """Of sequences laid end to end. `sizes` become those of their solutions."""
    costs, first = np.empty(len(sizes)), 0
    for part, size in enumerate(sizes):
        solution, costs[part] = appraised(metric, rules, stops[first : first + size])
        sizes[part], first = len(solution), first + size
    return costs


def appraised_all(
    metric: Metric, rules: Rules, routes: Sequence[Array]
) -> list[tuple[Array, float]]:
    """In one call, since a call takes longer than a short route does."""
    sizes = np.array([*map(len, routes)])
    costs = _appraise_parts(metric, rules, np.concatenate(routes), sizes).tolist()
    return [(r[:size], cost) for r, size, cost in zip(routes, sizes.tolist(), costs, strict=True)]
