"""The cost of any sequence of stops, which starts at stop 0 and does not list the way back.

A sequence that breaks a constraint costs at least the ceiling, and more the worse it is.
"""

import math
from collections.abc import Sequence

import numpy as np

from apportion_models.arrays import Indices, Integers, Reals
from apportion_models.jit import Array, Real, brief, portable, whole
from apportion_models.routing.constraints import (
    FLEET,
    QUOTA,
    TOUR,
    Constraints,
    drive,
    leave_depot,
    meets_quota,
)
from apportion_models.routing.metric import Metric, distance
from apportion_models.routing.time_windows import CLOSES, service_start

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


@portable
def _over(value: Real, limit: Real) -> Real:
    """From 0 within the limit, toward 1 far beyond it."""
    return (value - limit) / value if value > limit else _ZERO


@portable
def _broken(constraints: Constraints, breach: Real) -> Real:
    return constraints.infeasible_cost * (_ONE + breach)


@portable
def _best_beginning(
    metric: Metric, constraints: Constraints, stops: Array, steps: int
) -> tuple[int, Real]:
    """A route with optional stops ends wherever that is best. So a dead end is cut off."""
    state, prize, here = (
        leave_depot(constraints, constraints.spare_capacity),
        constraints.rewards[0],
        stops[0],
    )
    size, least, total = whole(0), constraints.infeasible_cost, state.length
    for place in range(steps):
        if place:
            state = drive(constraints, state, stops[place], distance(metric, here, stops[place]))
            here = stops[place]
            prize += constraints.rewards[here]
        total = state.length + distance(metric, here, stops[0])
        cost = total + (constraints.skipping_cost - prize) if constraints.kind == QUOTA else -prize
        if (
            cost < least
            and total <= constraints.max_length
            and state.load >= constraints.quota
            and not state.required_left
        ):
            size, least = place + 1, cost
    if size:
        return size, least
    breach = (
        _over(total, constraints.max_length)
        + _over(constraints.quota, state.load)
        + np.float32(state.required_left)
    )
    return steps, _broken(constraints, breach)


@portable
def _expected_cost(metric: Metric, constraints: Constraints, stops: Array, steps: int) -> Real:
    """Go back along the plan. A vehicle that meets the quota at a stop pays the cheapest ending
    from there on, and one that never does pays the last."""
    state, prize = leave_depot(constraints, constraints.spare_capacity), constraints.rewards[0]
    for place in range(1, steps):
        here, stop = stops[place - 1], stops[place]
        state = drive(constraints, state, stop, distance(metric, here, stop))
        prize += constraints.rewards[stop]
    total = state.length + distance(metric, stops[steps - 1], stops[0])
    if total > constraints.max_length or not (
        meets_quota(constraints, state) or steps == len(constraints.loads)
    ):
        return _broken(
            constraints,
            _HALF + _over(total, constraints.max_length) + np.float32(state.required_left),
        )
    length, load, variance = state.length, state.load, state.variance
    cheapest = expected = total + (constraints.skipping_cost - prize)
    met = _ONE
    for place in range(steps - 1, 0, -1):
        stop, before = stops[place], stops[place - 1]
        if constraints.required[stop]:
            break
        length, prize = length - distance(metric, before, stop), prize - constraints.rewards[stop]
        load, variance = load - constraints.loads[stop], variance - constraints.variances[stop]
        if variance > _ZERO:
            margin = (load - constraints.quota) / math.sqrt(variance + variance)
            met = min(met, np.float32(_HALF + _HALF * math.erf(margin)))
        elif load < constraints.quota:
            break
        ending = min(
            cheapest,
            length + distance(metric, before, stops[0]) + (constraints.skipping_cost - prize),
        )
        expected, cheapest = expected - met * (cheapest - ending), ending
    return expected


@portable
def _fleet_cost(metric: Metric, constraints: Constraints, stops: Array, steps: int) -> Real:
    state, routes = leave_depot(constraints, constraints.spare_capacity), 0
    total = breach = state.length
    for place in range(1, steps + 1):
        here, stop = stops[place - 1], stops[place if place < steps else 0]
        leg = distance(metric, here, stop)
        total += leg
        if len(constraints.times):
            breach += _over(
                service_start(constraints.times, stop, state.time + leg),
                constraints.times[stop, CLOSES],
            )
        if stop == 0:
            breach += _over(state.load, constraints.capacity) + _over(
                state.length + leg, constraints.max_length
            )
            routes += here != 0
        state = drive(constraints, state, stop, leg)
    breach += np.float32(max(routes - constraints.vehicles, 0))
    return (
        _broken(constraints, breach + total / constraints.infeasible_cost)
        if breach > _ZERO
        else total
    )


@portable
def evaluate_prefix(
    metric: Metric, constraints: Constraints, stops: Array, steps: int
) -> tuple[int, Real]:
    """How many of the first `steps` stops make the solution, and its cost. Not for a tour."""
    if constraints.kind == FLEET:
        return steps, _fleet_cost(metric, constraints, stops, steps)
    if len(constraints.variances):
        return steps, _expected_cost(metric, constraints, stops, steps)
    return _best_beginning(metric, constraints, stops, steps)


@brief
def route_length(metric: Metric, stops: Indices) -> float:
    length, previous = 0.0, stops[-1]
    for stop in stops:
        length, previous = length + distance(metric, previous, stop), stop
    return length


@brief
def evaluate(metric: Metric, constraints: Constraints, stops: Indices) -> tuple[Indices, float]:
    """The solution in a sequence, and its cost."""
    if constraints.kind == TOUR:
        return stops, route_length(metric, stops)
    size, cost = evaluate_prefix(metric, constraints, stops, len(stops))
    return stops[:size], cost


@brief
def evaluate_parts(
    metric: Metric, constraints: Constraints, stops: Indices, sizes: Integers
) -> Reals:
    """Of sequences laid end to end. `sizes` become those of their solutions."""
    costs, first = np.empty(len(sizes)), 0
    for part, size in enumerate(sizes):
        solution, costs[part] = evaluate(metric, constraints, stops[first : first + size])
        sizes[part], first = len(solution), first + size
    return costs


def evaluate_all(
    metric: Metric, constraints: Constraints, routes: Sequence[Array]
) -> list[tuple[Array, float]]:
    """In one call, since a call takes longer than a short route does."""
    sizes = np.array([*map(len, routes)])
    costs = evaluate_parts(metric, constraints, np.concatenate(routes), sizes).tolist()
    return [(r[:size], cost) for r, size, cost in zip(routes, sizes.tolist(), costs, strict=True)]
