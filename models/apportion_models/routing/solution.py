"""What is known of an instance between pieces of work."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers, IntegerTable, Reals, SingleTable
from apportion_models.declared import jittable
from apportion_models.routing.policy.candidates import SLOTS

_NO_BIAS = np.empty((0, SLOTS), np.float32)
_NO_ROUTES: list[Indices] = []
_BEST, _ELITES, _DRAWN, _BIAS = range(4)


class RouteSolution(NamedTuple):
    stops: Indices
    """The best solution, without the way back. A tour may start at any stop."""
    cost: float
    feasible: bool = True
    bias: SingleTable = _NO_BIAS
    """The tilt, [n, SLOTS] or empty, which is added to the policy's scores."""
    elites: list[Indices] = _NO_ROUTES
    """Good and different solutions, for the next search to go on from."""
    drawn: list[Indices] = _NO_ROUTES
    """Rollouts that a GPU drew for the next search, best first. They are paid for."""


NO_SOLUTION = RouteSolution(np.empty(0, np.uint32), math.inf, False)


@jittable
def no_routes() -> list[Indices]:
    """An empty list whose type a kernel knows."""
    return [np.empty(0, np.uint32) for _ in range(0)]


@jittable
def solution_of(infeasible_cost: float, stops: Indices, cost: float) -> RouteSolution:
    bias = np.empty((0, SLOTS), np.float32)
    return RouteSolution(stops, cost, cost < infeasible_cost, bias, no_routes(), no_routes())


class PackedSolutions(NamedTuple):
    """Solutions end to end, for a kernel."""

    stops: Indices
    bounds: Integers
    """Of the routes among the stops."""
    firsts: IntegerTable
    """For each solution and one more: its first route of each kind, and its first row of bias."""
    costs: Reals
    bias: SingleTable


def pack_solutions(solutions: Sequence[RouteSolution]) -> PackedSolutions:
    routes: list[Indices] = []
    firsts, rows = [], 0
    for stops, _, _, bias, elites, drawn in (*solutions, NO_SOLUTION):
        firsts.append((len(routes), len(routes) + 1, len(routes) + 1 + len(elites), rows))
        routes += (stops, *elites, *drawn)
        rows += len(bias)
    return PackedSolutions(
        np.concatenate(routes),
        np.array([0, *accumulate(map(len, routes))]),
        np.array(firsts),
        np.array([each.cost for each in solutions], float),
        np.concatenate([each.bias for each in solutions]),
    )


@jittable
def unpack_solution(packed: PackedSolutions, place: int) -> RouteSolution:
    """Without whether it is feasible, which its cost tells."""
    own, after = packed.firsts[place], packed.firsts[place + 1]
    stops, bounds = packed.stops, packed.bounds
    routes = [stops[bounds[index] : bounds[index + 1]] for index in range(own[_BEST], after[_BEST])]
    bias, drawn = packed.bias[own[_BIAS] : after[_BIAS]], own[_DRAWN] - own[_BEST]
    return RouteSolution(
        routes[0], packed.costs[place], True, bias, routes[1:drawn], routes[drawn:]
    )
