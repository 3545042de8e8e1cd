"""A plain route, for when there is no time to build the graph and run the encoder."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.declared import jittable
from apportion_models.jit import Array, Real, inner, kernel, portable
from apportion_models.routing.constraints import (
    QUOTA,
    Constraints,
    can_visit,
    drive,
    leave_depot,
    meets_quota,
)
from apportion_models.routing.data_list import DataList
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.hilbert_curve import CURVED_STOPS, curve_keys
from apportion_models.routing.metric import MATRIX, Metric, distance, distances
from apportion_models.routing.projection import project
from apportion_models.routing.search.descent import descend_without_graph
from apportion_models.routing.solution import RouteSolution, solution_of
from apportion_models.routing.vectors import copy_into

FROM_DEPOT = np.zeros(1, np.uint32)
_PRIZE_POWER = 3  # With less, a route spends its length on the poor stops near the depot.
_WINDOW = 128  # Stops along the curve that one step chooses from.


@jittable
def window_for(metric: Metric, n: int) -> int:
    """How many waiting stops a step looks at. With coordinates, few enough to stay linear."""
    return n if metric.kind == MATRIX else _WINDOW


@inner
def _waiting_stops(metric: Metric, n: int, beginning: Array, window: int) -> Array:
    """The stops that are not in `beginning`, along the curve from where it ends."""
    curve = np.arange(n)
    if window < n <= CURVED_STOPS:
        curve = np.argsort(curve_keys(project(metric, n)))
    used, waiting, count, first = np.zeros(n, np.bool_), np.empty(n, np.uint32), 0, 0
    for stop in beginning:
        used[stop] = True
    last = beginning[-1]
    if last == 0 and n > CURVED_STOPS:  # The depot's number is not its place on the curve.
        last = np.uint32(
            1 + np.argmin(distances(metric, np.zeros(n - 1, np.int64), np.arange(1, n)))
        )
    while curve[first] != last:
        first += 1
    for place in range(n):
        stop = waiting[count] = curve[(first + place) % n]
        count += not used[stop]
    return waiting[:count]


@portable
def _rate(constraints: Constraints, here: Real, stop: Real, leg: Real) -> Real:
    if constraints.kind != QUOTA:
        return leg / constraints.relative_prizes[stop] ** _PRIZE_POWER
    net = (
        leg
        + (constraints.return_lengths[stop] - constraints.return_lengths[here]) / 2
        - constraints.rewards[stop]
    )
    return max(net, leg / 8) / (constraints.loads[stop] * constraints.per_load + 1e-9)


@kernel
def construct(
    metric: Metric, constraints: Constraints, beginning: Indices, window: int
) -> tuple[Indices, float]:
    """Go on from `beginning`, always to the stop with the least distance for its prize among the
    next `window` along the curve. Returns the stops and the cost."""
    route, state = (
        np.zeros(2 * len(constraints.rewards), np.uint32),
        leave_depot(constraints, constraints.spare_capacity),
    )
    for size in range(1, len(beginning)):
        here, route[size] = route[size - 1], beginning[size]
        state = drive(constraints, state, route[size], distance(metric, here, route[size]))
    waiting, size = (
        _waiting_stops(metric, len(constraints.rewards), beginning, window),
        len(beginning),
    )
    first, end = 0, len(waiting)
    while first < end:
        here, choice, least, seen = route[size - 1], -1, np.inf, min(first + window, end)
        may_end = constraints.kind == QUOTA and meets_quota(constraints, state)
        if may_end and state.length + distance(metric, here, route[0]) <= constraints.max_length:
            break
        for place in range(first, seen):
            stop = waiting[place]
            leg = distance(metric, here, stop)
            rate = _rate(constraints, here, stop, leg)
            if rate < least and can_visit(
                constraints, state, stop, leg, constraints.return_lengths[stop]
            ):
                choice, least = place, rate
        if choice < 0 and not constraints.visit_all:  # Drop the window, for the curve's last stops.
            for place in range(min(seen - first, end - seen)):
                waiting[first + place] = waiting[end - 1 - place]
            end -= seen - first
            continue
        if choice >= 0 or here == 0:  # Otherwise the next vehicle sets out.
            choice = max(choice, first)
            route[size], waiting[choice], first = waiting[choice], waiting[first], first + 1
        state = drive(constraints, state, route[size], distance(metric, here, route[size]))
        size += 1
    return evaluate(metric, constraints, route[:size])


@kernel
def construct_all(held: DataList, rounds: int) -> list[RouteSolution]:
    """Each begins with its required stops, and descends for so many rounds."""
    solutions = []
    for metric, _, constraints, _ in held.rows:
        beginning = np.zeros(1 + len(constraints.required_tour), np.uint32)
        copy_into(beginning[1:], constraints.required_tour)
        window = window_for(metric, len(constraints.rewards))
        stops, cost = construct(metric, constraints, beginning, window)
        stops, cost = descend_without_graph(metric, constraints, stops, cost, rounds)
        solutions.append(solution_of(constraints.infeasible_cost, stops, cost))
    return solutions
