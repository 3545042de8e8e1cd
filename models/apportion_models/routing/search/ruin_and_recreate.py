"""Ruin and recreate under simulated annealing, after Christiaens and Vanden Berghe (2020).

A move removes a few strings of stops near a random one, adds some unvisited stops from around them,
and inserts each where it costs least, if it must or if that pays.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Key, Reals
from apportion_models.jit import Array, Real, kernel, portable, whole
from apportion_models.routing.constraints import SELECTION, Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.neighbours import W
from apportion_models.routing.search.insertion import place_on_route
from apportion_models.routing.search.linked_route import (
    LENGTH,
    LOAD,
    MOST_EDITS,
    PRIZE,
    LinkedRoute,
    Penalties,
    energy,
    insert,
    recompute_totals,
    remove,
    roll_back,
    total_energy,
)
from apportion_models.splitmix import below, subkey, uniform

COST, RECORD_LENGTH = range(2)
_MOST_ADDED = 12  # Draws of a stop to add, of which some are visited already.
_MOST_GREED = np.float32(0.7)  # A move overvalues prizes by up to this, to reach a group of stops.
_TRIES_FOR_CENTRE = 32  # Random stops, to find a visited one.
_ZERO, _ONE = np.float32(0), np.float32(1)


class RuinParams(NamedTuple):
    """The size of a move."""

    strings: int  # At most this many, and no more than 6,
    longest: int  # of up to this many stops, and no more than 12.
    beside: int  # A stop is tried on both sides of this many visited neighbours.


class Annealer(NamedTuple):
    """One annealer's memory, apart from its route."""

    waiting: Indices  # [MOST_EDITS], the stops that this move may insert
    best_after: Indices  # [n], the ring of the best feasible route so far
    record: Reals  # [2], its cost without the skipping cost, and its length


class Cooling(NamedTuple):
    """A slice of a schedule."""

    key: Key
    moves: int
    temperature: Real
    factor: Real  # From one move's temperature to the next.


@kernel
def new_annealer(n: int, cost: float) -> Annealer:
    """It records only what costs less than `cost`, and then changes `record[RECORD_LENGTH]`."""
    return Annealer(
        np.empty(MOST_EDITS, np.uint32),
        np.zeros(n, np.uint32),
        np.array([cost, -1.0]),
    )


@portable
def _centre(route: LinkedRoute, n: int, key: Real) -> Real:
    """A random visited stop."""
    for draw in range(_TRIES_FOR_CENTRE):
        centre = np.uint32(below(subkey(key, 0), draw, n))
        if route.visited[centre]:
            return centre
    centre = np.uint32(0)  # A short route among many stops: walk along it instead.
    for _ in range(below(key, 1, 1 + n // 8)):
        centre = route.after[centre]
    return centre


@portable
def _ruin(
    data: ProblemData, ruin_params: RuinParams, route: LinkedRoute, annealer: Annealer, key: Real
) -> tuple[int, Real]:
    """Returns the number of stops removed, and the stop around which they were."""
    centre, removed = _centre(route, len(route.after), key), whole(0)
    left = 1 + below(key, 2, ruin_params.strings)
    for k in range(-1, W):
        stop = centre if k < 0 else data.graph.neighbours[centre, k]
        if not route.visited[stop]:
            continue
        bits = subkey(key, 10 + k)
        size = 1 + below(bits, 0, ruin_params.longest)
        for _ in range(below(bits, 1, size)):
            stop = route.before[stop]
        for _ in range(size):
            following = route.after[stop]
            if stop != 0:
                remove(data.metric, data.constraints, route, removed, stop)
                annealer.waiting[removed], removed = stop, removed + 1
            stop = following
        left -= 1
        if not left:
            break
    return removed, centre


@portable
def _add_nearby(
    data: ProblemData,
    route: LinkedRoute,
    annealer: Annealer,
    key: Real,
    removed: int,
    centre: Real,
) -> int:
    """Add unvisited stops near the waiting ones, and shuffle them all."""
    constraints, waiting, count = data.constraints, annealer.waiting, removed
    if not constraints.visit_all:
        for attempt in range(2 + below(key, 0, _MOST_ADDED)):
            bits = subkey(key, attempt + 1)
            near = waiting[below(bits, 0, count)] if count else centre
            stop = data.graph.neighbours[near, below(bits, 1, 1 + below(bits, 2, W))]
            waiting[count] = stop
            count += not route.visited[stop]
    for place in range(1, count):
        other = below(subkey(key, 0), place, place + 1)
        waiting[place], waiting[other] = waiting[other], waiting[place]
    return count


@portable
def _pays(
    constraints: Constraints,
    penalties: Penalties,
    totals: Array,
    stop: Real,
    detour: Real,
    greed: Real,
) -> Real:
    length, load = totals[LENGTH], totals[LOAD]
    after = energy(
        constraints,
        penalties,
        length + detour,
        greed * constraints.rewards[stop],
        load + greed * constraints.loads[stop],
    )
    return constraints.required[stop] or after < energy(constraints, penalties, length, _ZERO, load)


@portable
def _move(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    route: LinkedRoute,
    annealer: Annealer,
    key: Real,
) -> int:
    """Returns the number of edits in the log."""
    constraints = data.constraints
    edits, centre = _ruin(data, ruin_params, route, annealer, subkey(key, 0))
    count = _add_nearby(data, route, annealer, subkey(key, 1), edits, centre)
    gap = route.log[edits - 1, 1] if edits else np.uint32(0)
    greed = _ONE + _MOST_GREED * uniform(key, 2)
    for index in range(count):
        stop = annealer.waiting[index]
        if route.visited[stop]:
            continue
        previous, detour = place_on_route(data, route, stop, gap, ruin_params.beside)
        if constraints.visit_all or _pays(
            constraints, penalties, route.totals, stop, detour, greed
        ):
            insert(data.metric, constraints, route, edits, stop, previous)
            edits += 1
    return edits


@portable
def _keep_if_best(constraints: Constraints, route: LinkedRoute, annealer: Annealer) -> None:
    totals, record, length = route.totals, annealer.record, route.totals[LENGTH]
    cost = -totals[PRIZE] if constraints.kind == SELECTION else length - totals[PRIZE]
    is_better = cost < record[COST] or (cost == record[COST] and length < record[RECORD_LENGTH])
    if is_better and length <= constraints.max_length and totals[LOAD] >= constraints.quota:
        record[COST], record[RECORD_LENGTH] = cost, length
        for stop in range(len(route.after)):
            annealer.best_after[stop] = route.after[stop]


@portable
def anneal_slice(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    cooling: Cooling,
    route: LinkedRoute,
    annealer: Annealer,
) -> None:
    constraints, totals, temperature = data.constraints, route.totals, cooling.temperature
    recompute_totals(constraints, route)
    for move in range(cooling.moves):
        key = subkey(cooling.key, move)
        kept = totals[LENGTH], totals[PRIZE], totals[LOAD]
        allowed = total_energy(constraints, penalties, totals)
        allowed -= temperature * math.log(_ONE - uniform(key, 3))
        edits = _move(data, penalties, ruin_params, route, annealer, key)
        _keep_if_best(constraints, route, annealer)
        if total_energy(constraints, penalties, totals) > allowed:
            roll_back(route, edits)
            totals[LENGTH], totals[PRIZE], totals[LOAD] = kept
        temperature *= cooling.factor


@kernel
def anneal(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    cooling: Cooling,
    route: LinkedRoute,
    annealer: Annealer,
) -> None:
    anneal_slice(data, penalties, ruin_params, cooling, route, annealer)
