"""Ruin and recreate under simulated annealing, after Christiaens and Vanden Berghe (2020).

A move removes a few strings of stops near a random one, adds some unvisited stops from around them,
and inserts each where it costs least, if it must or if that pays.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Key, Reals
from apportion_models.jit import Array, Real, kernel, portable, whole
from apportion_models.routing.constraints import FLEET, SELECTION, Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.neighbours import W, insert_sorted
from apportion_models.routing.search.insertion import place_in_fleet, place_on_route
from apportion_models.routing.search.linked_routes import (
    BROKEN,
    LENGTH,
    LOAD,
    MOST_EDITS,
    PENALTY,
    PRIZE,
    VEHICLE_PENALTY,
    LinkedRoutes,
    Penalties,
    energy,
    insert,
    recompute_totals,
    remove,
    roll_back,
    stop_of,
    total_energy,
    update_penalty,
)
from apportion_models.routing.time_windows import CLOSES, OPENS
from apportion_models.splitmix import below, subkey, uniform

COST, RECORD_LENGTH = range(2)
MOST_STRINGS = 6
_MOST_ADDED = 12  # Draws of a stop to add, of which some are visited already.
_MOST_GREED = np.float32(0.7)  # A move overvalues prizes by up to this, to reach a group of stops.
_TRIES_FOR_CENTRE = 32  # Random stops, to find a visited one.
_NEW_VEHICLE = 64  # One move in this many starts an unused vehicle.
_ZERO, _ONE = np.float32(0), np.float32(1)


class RuinParams(NamedTuple):
    """The size of a move."""

    strings: int  # At most this many, and no more than MOST_STRINGS,
    longest: int  # of up to this many stops, and no more than 12.
    beside: int  # A stop is tried on both sides of this many visited neighbours.


class Annealer(NamedTuple):
    """One annealer's memory, apart from its route."""

    waiting: Indices  # [MOST_EDITS], the stops that this move may insert
    ranks: Reals  # [MOST_EDITS], by which they are sorted
    gaps: Indices  # [MOST_STRINGS + 1], the node before each string, and an unused vehicle's
    best_after: Indices  # [m], the rings of the best feasible solution so far
    record: Reals  # [2], its cost without the skipping cost, and its length


class Cooling(NamedTuple):
    """A slice of a schedule."""

    key: Key
    moves: int
    temperature: Real
    factor: Real  # From one move's temperature to the next.


@kernel
def new_annealer(nodes: int, cost: float) -> Annealer:
    """It records only what costs less than `cost`, and then changes `record[RECORD_LENGTH]`."""
    return Annealer(
        np.empty(MOST_EDITS, np.uint32),
        np.empty(MOST_EDITS),
        np.zeros(MOST_STRINGS + 1, np.uint32),
        np.zeros(nodes, np.uint32),
        np.array([cost, -1.0]),
    )


@portable
def _centre(route: LinkedRoutes, n: int, key: Real) -> Real:
    """A random visited stop. While vehicles break a constraint, every other one is on those."""
    mends = route.totals[BROKEN] > _ZERO and below(key, 1, 2) == 0
    for draw in range(_TRIES_FOR_CENTRE):
        centre = np.uint32(below(subkey(key, 0), draw, n))
        if route.visited[centre] and not (
            mends and not route.vehicle_totals[route.vehicle[centre], VEHICLE_PENALTY]
        ):
            return centre
    if len(route.vehicle_totals):
        return centre
    centre = np.uint32(0)  # A short route among many stops: walk along it instead.
    for _ in range(below(key, 1, 1 + n // 8)):
        centre = route.after[centre]
    return centre


@portable
def _ruin(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    route: LinkedRoutes,
    annealer: Annealer,
    key: Real,
) -> tuple[int, int, Real]:
    """Returns the numbers of stops and of strings removed, and the stop around which they were."""
    constraints, is_fleet = data.constraints, data.constraints.kind == FLEET
    centre, most = (
        _centre(route, len(constraints.rewards), key),
        1 + below(key, 2, ruin_params.strings),
    )
    removed, strings, apart = whole(0), whole(0), is_fleet and below(key, 3, 8) > 0
    for k in range(-1, W):
        node = centre if k < 0 else data.graph.neighbours[centre, k]
        skip = not route.visited[node]
        for string in range(strings if apart else 0):
            skip |= route.vehicle[annealer.gaps[string]] == route.vehicle[node]
        if skip:
            continue
        bits = subkey(key, 10 + k)
        size, spared, spared_at = 1 + below(bits, 0, ruin_params.longest), 0, -1
        if is_fleet and size > 1 and below(bits, 2, 2):  # A string with a hole in it.
            spared, spared_at = 1 + below(bits, 3, 4), 1 + below(bits, 4, size - 1)
        for _ in range(below(bits, 1, size + spared)):
            node = route.before[node]
        for index in range(size):
            for _ in range(spared if index == spared_at else 0):
                node = route.after[node]
            following = route.after[node]
            if stop_of(constraints, node) != 0:
                remove(data.metric, constraints, route, removed, node)
                annealer.waiting[removed], removed = node, removed + 1
            node = following
        annealer.gaps[strings], strings = route.before[node], strings + 1
        if is_fleet:
            update_penalty(constraints, penalties, route, route.vehicle[node])
        if strings == most:
            break
    return removed, strings, centre


@portable
def _add_nearby(
    data: ProblemData,
    route: LinkedRoutes,
    annealer: Annealer,
    key: Real,
    removed: int,
    centre: Real,
) -> int:
    """Add unvisited stops near the waiting ones, and put them all in order."""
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
    order = below(key, 0, 15 if len(constraints.times) else 11) if constraints.kind == FLEET else 0
    for place in range(count if order > 3 else 0):
        stop = waiting[place]
        insert_sorted(waiting, annealer.ranks, place, stop, _rank(constraints, stop, order))
    return count


@portable
def _rank(constraints: Constraints, stop: Real, order: int) -> Real:
    """Heaviest, farthest or nearest first, as often as in the paper; or the narrowest window."""
    if order < 8:
        return -constraints.loads[stop]
    if order < 11:
        return -constraints.return_lengths[stop] if order < 10 else constraints.return_lengths[stop]
    return constraints.times[stop, CLOSES] - constraints.times[stop, OPENS]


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
def _spare_vehicle(constraints: Constraints, route: LinkedRoutes, key: Real) -> Real:
    """The depot node of a vehicle, which is unused if one of a few draws is."""
    for draw in range(4):
        depot = np.uint32(len(constraints.rewards) + below(key, draw, len(route.vehicle_totals)))
        if route.after[depot] == depot:
            break
    return depot


@portable
def _move(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    route: LinkedRoutes,
    annealer: Annealer,
    key: Real,
    allowed: Real,
) -> tuple[int, bool]:
    """Returns the number of edits in the log, and whether the move was finished. A fleet's is given
    up once insertions take its energy over `allowed`, since the others will only add to it."""
    constraints, is_fleet = data.constraints, data.constraints.kind == FLEET
    edits, strings, centre = _ruin(data, penalties, ruin_params, route, annealer, subkey(key, 0))
    count = _add_nearby(data, route, annealer, subkey(key, 1), edits, centre)
    gap = route.log[edits - 1, 1] if edits else np.uint32(0)
    greed = _ONE + _MOST_GREED * uniform(key, 2)
    if is_fleet:
        gap = annealer.gaps[strings] = _spare_vehicle(constraints, route, subkey(key, 2))
    gives_up = is_fleet and route.totals[LENGTH] + route.totals[PENALTY] <= allowed
    for index in range(count):
        stop, previous = annealer.waiting[index], gap
        if route.visited[stop]:
            continue
        if not is_fleet:
            previous, detour = place_on_route(data, route, stop, gap, ruin_params.beside)
            if not (
                constraints.visit_all
                or _pays(constraints, penalties, route.totals, stop, detour, greed)
            ):
                continue
        elif index or below(key, 4, _NEW_VEHICLE):
            gaps, bits = annealer.gaps[: strings + 1], subkey(key, 5 + index)
            previous = place_in_fleet(data, penalties, route, stop, gaps, ruin_params.beside, bits)
        insert(data.metric, constraints, route, edits, stop, previous)
        edits += 1
        if is_fleet:
            update_penalty(constraints, penalties, route, route.vehicle[stop])
            if gives_up and route.totals[LENGTH] + route.totals[PENALTY] > allowed:
                return edits, index + 1 == count
    return edits, True


@portable
def _keep_if_best(constraints: Constraints, route: LinkedRoutes, annealer: Annealer) -> None:
    totals, record, length = route.totals, annealer.record, route.totals[LENGTH]
    cost = -totals[PRIZE] if constraints.kind == SELECTION else length - totals[PRIZE]
    if cost < record[COST] or (cost == record[COST] and length < record[RECORD_LENGTH]):
        if constraints.kind == FLEET:
            feasible = totals[BROKEN] == _ZERO
        else:
            feasible = length <= constraints.max_length and totals[LOAD] >= constraints.quota
        if feasible:
            record[COST], record[RECORD_LENGTH] = cost, length
            for node in range(len(route.after)):
                annealer.best_after[node] = route.after[node]


@portable
def anneal_slice(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    cooling: Cooling,
    route: LinkedRoutes,
    annealer: Annealer,
) -> None:
    constraints, totals, temperature = data.constraints, route.totals, cooling.temperature
    recompute_totals(constraints, penalties, route)
    for move in range(cooling.moves):
        key = subkey(cooling.key, move)
        kept = totals[LENGTH], totals[PRIZE], totals[LOAD], totals[PENALTY], totals[BROKEN]
        allowed = total_energy(constraints, penalties, totals)
        allowed -= temperature * math.log(_ONE - uniform(key, 3))
        edits, finished = _move(data, penalties, ruin_params, route, annealer, key, allowed)
        if finished:
            _keep_if_best(constraints, route, annealer)
        if total_energy(constraints, penalties, totals) > allowed:
            roll_back(constraints, route, edits)
            totals[LENGTH], totals[PRIZE], totals[LOAD], totals[PENALTY], totals[BROKEN] = kept
        temperature *= cooling.factor


@kernel
def anneal(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    cooling: Cooling,
    route: LinkedRoutes,
    annealer: Annealer,
) -> None:
    anneal_slice(data, penalties, ruin_params, cooling, route, annealer)
