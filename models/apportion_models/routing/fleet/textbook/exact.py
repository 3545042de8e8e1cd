"""Optimal routes for a tiny fleet: every feasible route, and then the best partition into them."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.jit import Array, inner, kernel, whole
from apportion_models.routing.constraints import Constraints, can_visit, drive, leave_depot
from apportion_models.routing.exact import distance_table
from apportion_models.routing.metric import Metric


@inner
def _feasible_routes(lengths: Array, constraints: Constraints) -> tuple[Array, Array]:
    """For each set: the least length of a vehicle's route, and its stops at four bits each.

    Depth first. A path is dropped if the shortest yet through its stops to its last is no later.
    """
    n = len(lengths)
    least, orders = np.full(1 << (n - 1), np.inf), np.zeros(1 << (n - 1), np.int64)
    known = np.full((len(least), n, 2), np.inf)
    paths = [(whole(0), whole(0), leave_depot(constraints, constraints.spare_capacity))]
    while paths:
        visited, order, state = paths.pop()
        here = order & 15
        length = state.length + lengths[here, 0]
        if length < least[visited] and can_visit(
            constraints, state, whole(0), lengths[here, 0], 0.0
        ):
            least[visited], orders[visited] = length, order
        for stop in range(1, n):
            leg, more = lengths[here, stop], visited | 1 << (stop - 1)
            if more != visited and can_visit(constraints, state, stop, leg, 0.0):
                onward, shortest = drive(constraints, state, stop, leg), known[more, stop]
                if onward.length < shortest[0] or onward.time < shortest[1]:
                    paths.append((more, order << 4 | stop, onward))
                if onward.length < shortest[0]:
                    shortest[0], shortest[1] = onward.length, onward.time
    return least, orders


@inner
def _best_routes(lengths: Array, constraints: Constraints) -> Array:
    """The best partition into routes. With none, one route through all the stops."""
    n, (least, orders) = len(lengths), _feasible_routes(lengths, constraints)
    vehicles, left = min(constraints.vehicles, n - 1), len(least) - 1
    total = np.full((vehicles + 1, len(least)), np.inf)
    first_route = np.zeros(total.shape, np.int64)
    for count in range(vehicles + 1):
        total[count, 0] = 0.0
        for stops in range(1, len(least) if count else 0):
            lowest, part = stops & -stops, stops
            while part:
                length = least[part] + total[count - 1, stops ^ part]
                if part & lowest and length < total[count, stops]:
                    total[count, stops], first_route[count, stops] = length, part
                part = (part - 1) & stops
    if total[vehicles, left] == np.inf:
        return np.arange(n).astype(np.uint32)
    route, start = np.zeros(2 * n, np.uint32), 2 * n
    while left:
        order, left = orders[first_route[vehicles, left]], left ^ first_route[vehicles, left]
        while order:
            start -= 1
            route[start], order = order & 15, order >> 4
        start, vehicles = start - 1, vehicles - 1
    return route[min(start, 2 * n - 1) :]


@kernel
def optimal_fleet(metric: Metric, constraints: Constraints) -> Indices:
    return _best_routes(distance_table(metric, len(constraints.rewards)), constraints)
