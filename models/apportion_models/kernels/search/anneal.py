"""Ruin and recreate under simulated annealing, after Christiaens and Vanden Berghe (2020).

A move removes a few strings of stops near a random one, adds some unvisited stops from around them,
and inserts each where it costs least, if that pays.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array, Real, portable
from apportion_models.kernels.keys import below, subkey, uniform
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.neighbours import W
from apportion_models.kernels.search.route import (
    LENGTH,
    PRIZE,
    Prices,
    Route,
    energy,
    insert,
    remove,
    retotal,
    roll_back,
)
from apportion_models.kernels.walk import Terrain

_MOST_STRINGS, _LONGEST_STRING = 3, 4
_MOST_ADDED = 12  # Draws of a stop to add, of which some are visited already.
_BESIDE = 3  # A stop is tried on both sides of this many visited neighbours.
_MOST_GREED = np.float32(0.7)  # A move overvalues prizes by up to this, to reach a group of stops.
_TRIES_FOR_CENTRE = 32
_ONE = np.float32(1)


class Annealer(NamedTuple):
    """One annealer's memory."""

    route: Route
    waiting: Array  # uint32 [MOST_EDITS], the stops that this move may insert
    best_after: Array  # uint32 [n], the ring of the best feasible route so far
    best_totals: Array  # real [2]


class Cooling(NamedTuple):
    """A slice of a schedule."""

    key: Real
    moves: int
    temperature: Real
    factor: Real  # From one move's temperature to the next.


@portable
def _ruin(terrain: Terrain, annealer: Annealer, key: Real) -> tuple[int, Real]:
    """Returns the number of stops removed, and the stop around which they were."""
    route, neighbours, n = annealer.route, terrain.graph.neighbours, len(annealer.route.after)
    centre, draws = np.uint32(below(key, 0, n)), 1
    while not route.visited[centre] and draws < _TRIES_FOR_CENTRE:
        centre, draws = np.uint32(below(subkey(key, 0), draws, n)), draws + 1
    if not route.visited[centre]:  # A short route among many stops: walk along it instead.
        centre = np.uint32(0)
        for _ in range(below(key, 1, 1 + n // 8)):
            centre = route.after[centre]
    removed, strings = 0, 1 + below(key, 2, _MOST_STRINGS)
    for k in range(-1, W):
        stop = centre if k < 0 else neighbours[centre, k]
        if route.visited[stop]:
            size = 1 + below(key, 10 + 2 * k, _LONGEST_STRING)
            for _ in range(below(key, 11 + 2 * k, size)):
                stop = route.before[stop]
            for _ in range(size):
                following = route.after[stop]
                if stop != 0:
                    remove(terrain.metric, terrain.rules, route, removed, stop)
                    annealer.waiting[removed], removed = stop, removed + 1
                stop = following
            strings -= 1
            if strings == 0:
                break
    return removed, centre


@portable
def _enlist(terrain: Terrain, annealer: Annealer, key: Real, removed: int, centre: Real) -> int:
    """Add unvisited stops near the waiting ones, and put them all in a random order."""
    waiting, count = annealer.waiting, removed
    if not terrain.rules.visit_all:
        for attempt in range(2 + below(key, 0, _MOST_ADDED)):
            bits = subkey(key, attempt + 1)
            near = waiting[below(bits, 0, count)] if count else centre
            stop = terrain.graph.neighbours[near, below(bits, 1, 1 + below(bits, 2, W))]
            waiting[count] = stop
            count += not annealer.route.visited[stop]
    for place in range(1, count):
        other = below(subkey(key, 0), place, place + 1)
        waiting[place], waiting[other] = waiting[other], waiting[place]
    return count


@portable
def _detour(metric: Metric, route: Route, stop: Real, previous: Real) -> Real:
    onward = distance(metric, stop, route.after[previous])
    return distance(metric, previous, stop) + onward - route.leg[previous]


@portable
def _cheapest_place(terrain: Terrain, route: Route, stop: Real, gap: Real) -> tuple[Real, Real]:
    """The stop after which to insert, and the detour. `gap` is where the ruin left a long edge."""
    metric, graph, seen = terrain.metric, terrain.graph, 0
    best, least = gap, _detour(metric, route, stop, gap)
    for k in range(W):
        near = graph.neighbours[stop, k]
        if route.visited[near]:
            length, previous = graph.lengths[stop, k], route.before[near]
            detour = distance(metric, previous, stop) + length - route.leg[previous]
            best, least = previous if detour < least else best, min(detour, least)
            length = length if metric.symmetric else distance(metric, near, stop)
            detour = length + distance(metric, stop, route.after[near]) - route.leg[near]
            best, least = near if detour < least else best, min(detour, least)
            seen += 1
            if seen == _BESIDE:
                break
    return best, least


@portable
def _recreate(
    terrain: Terrain, prices: Prices, annealer: Annealer, key: Real, edits: int, count: int
) -> int:
    """Returns the number of edits in the log."""
    route, rules = annealer.route, terrain.rules
    gap = route.log[edits - 1, 1] if edits else np.uint32(0)
    greed = _ONE + _MOST_GREED * uniform(key, 0)
    for index in range(count):
        stop = annealer.waiting[index]
        if route.visited[stop]:
            continue
        previous, detour = _cheapest_place(terrain, route, stop, gap)
        length, prize = route.totals[LENGTH], greed * rules.prizes[stop]
        pays = energy(rules, prices, length + detour, prize + prize) < energy(
            rules, prices, length, prize
        )
        if rules.visit_all or pays:
            insert(terrain.metric, rules, route, edits, stop, previous)
            edits += 1
    return edits


@portable
def _keep_if_best(terrain: Terrain, annealer: Annealer) -> None:
    totals, best = annealer.route.totals, annealer.best_totals
    if totals[LENGTH] <= terrain.rules.limit and (
        totals[PRIZE] > best[PRIZE]
        or (totals[PRIZE] == best[PRIZE] and totals[LENGTH] < best[LENGTH])
    ):
        best[LENGTH], best[PRIZE] = totals[LENGTH], totals[PRIZE]
        for stop in range(len(annealer.best_after)):
            annealer.best_after[stop] = annealer.route.after[stop]


@portable
def anneal_slice(terrain: Terrain, prices: Prices, annealer: Annealer, cooling: Cooling) -> None:
    route, rules, temperature = annealer.route, terrain.rules, cooling.temperature
    retotal(rules, route)
    for move in range(cooling.moves):
        key, length, prize = subkey(cooling.key, move), route.totals[LENGTH], route.totals[PRIZE]
        removed, centre = _ruin(terrain, annealer, subkey(key, 0))
        count = _enlist(terrain, annealer, subkey(key, 1), removed, centre)
        edits = _recreate(terrain, prices, annealer, subkey(key, 2), removed, count)
        _keep_if_best(terrain, annealer)
        allowed = energy(rules, prices, length, prize) - temperature * math.log(
            _ONE - uniform(key, 3)
        )
        if energy(rules, prices, route.totals[LENGTH], route.totals[PRIZE]) > allowed:
            roll_back(route, edits, length, prize)
        temperature *= cooling.factor
