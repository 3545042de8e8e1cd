"""Packs loads into a fleet that has little room to spare.

A move exchanges up to two stops of an overloaded vehicle for up to two of another vehicle. That is
one from nearby where possible, but otherwise distance plays no part.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Integers, Key, Reals
from apportion_models.jit import Array, Real, kernel, portable, whole
from apportion_models.routing.neighbours import W
from apportion_models.splitmix import below, subkey

_SAMPLED = 12  # Of a vehicle's stops, for one move.
_GROUPS = 1 + _SAMPLED * (_SAMPLED + 1) // 2


class PackingParams(NamedTuple):
    trials_per_move: int = 600
    """Of an exchange, in the time of one of the annealer's moves."""
    trials_to_begin: int = 100
    """What it costs to choose two vehicles, in the same unit."""
    patience: int = 6
    """Times the vehicles: fruitless moves before one that makes things worse."""
    fruitless_for_sideways: int = 12
    """After so many, a move that gains nothing is taken."""
    nearby_draws: int = 6
    """For a vehicle with room among an overloaded one's neighbours."""


PARAMS = PackingParams()


class Loading(NamedTuple):
    """Each vehicle's stops are a queue, linked through `following`. Zero stands for no stop."""

    owner: Array  # int64 [n]
    following: Array  # int64 [n]
    ends: Array  # int64 [vehicles, 2], the first and the last
    carried: Array  # [vehicles]


@portable
def _enqueue(loading: Loading, vehicle: int, stop: int) -> None:
    last = loading.ends[vehicle, 1]
    if loading.ends[vehicle, 0]:
        loading.following[last] = stop
    else:
        loading.ends[vehicle, 0] = stop
    loading.owner[stop], loading.following[stop], loading.ends[vehicle, 1] = vehicle, 0, stop


@portable
def _take_out(
    loading: Loading, loads: Array, vehicle: int, groups: Array, sums: Array
) -> tuple[int, int]:
    """Dequeue some stops, and list the groups of none, one and two. Counts both."""
    groups[0, 0], groups[0, 1], sums[0], singles = 0, 0, 0.0, 0
    while singles < _SAMPLED and loading.ends[vehicle, 0]:
        stop, singles = loading.ends[vehicle, 0], singles + 1
        groups[singles, 0], groups[singles, 1], sums[singles] = stop, 0, loads[stop]
        loading.ends[vehicle, 0] = loading.following[stop]
    count = singles + 1
    for one in range(1, singles + 1):
        for other in range(1, one):
            groups[count, 0], groups[count, 1] = groups[one, 0], groups[other, 0]
            sums[count], count = sums[one] + sums[other], count + 1
    return singles, count


@portable
def _put_back(
    loading: Loading, groups: Array, singles: int, moved: int, own: int, other: int
) -> None:
    for index in range(1, singles + 1):
        stop = groups[index, 0]
        _enqueue(loading, other if stop in (groups[moved, 0], groups[moved, 1]) else own, stop)


@portable
def _pair(loading: Loading, neighbours: Array, capacity: float, key: Real) -> tuple[int, int]:
    """Mostly an overloaded vehicle and one with room. Other pairs open new exchanges to them."""
    carried, vehicles = loading.carried, len(loading.carried)
    a = below(key, 0, vehicles)
    while carried[a] <= capacity and below(key, 1, 4):
        a = a + 1 if a + 1 < vehicles else 0
    for draw in range(PARAMS.nearby_draws if loading.ends[a, 0] else 0):
        near = neighbours[loading.ends[a, draw & 1], below(key, 4 + draw, W)]
        if near and loading.owner[near] != a and carried[loading.owner[near]] < capacity:
            if below(key, 3, 4):
                return a, whole(loading.owner[near])
            break
    b = below(key, 2, vehicles)
    for _ in range(vehicles if below(key, 20, 2) else 0):
        if carried[b] < capacity:
            break
        b = b + 1 if b + 1 < vehicles else 0
    return a, b if b != a else (a + 1) % vehicles


@kernel
def pack(
    loads: Reals,
    capacity: float,
    neighbours: IndexTable,
    owner: Integers,
    vehicles: int,
    key: Key,
    moves: int,
) -> int:
    """Change each stop's `owner` until no vehicle is overloaded, or for about `moves` of the
    annealer's time. Returns the moves made. There are at least two vehicles."""
    carried, overloaded, trials, fruitless = np.zeros(vehicles), 0, 0, 0
    loading = Loading(owner, np.zeros_like(owner), np.zeros((vehicles, 2), np.int64), carried)
    groups, sums = np.empty((2, _GROUPS, 2), np.int64), np.empty((2, _GROUPS))
    for stop in range(1, len(loads)):
        carried[owner[stop]] += loads[stop]
        _enqueue(loading, owner[stop], stop)
    for load in carried:
        overloaded += whole(load > capacity)
    while trials < moves * PARAMS.trials_per_move and overloaded:
        bits = subkey(key, trials)
        a, b = _pair(loading, neighbours, capacity, bits)
        our_stops, ours = _take_out(loading, loads, a, groups[0], sums[0])
        their_stops, theirs = _take_out(loading, loads, b, groups[1], sums[1])
        over_a, over_b = float(carried[a] - capacity), float(carried[b] - capacity)
        now, least, ties, given, taken = max(over_a, 0.0) + max(over_b, 0.0), np.inf, 0, 0, 0
        for one in range(1, ours):
            for other in range(theirs):
                shift = sums[0, one] - sums[1, other]
                over = max(over_a - shift, 0.0) + max(over_b + shift, 0.0)
                if over <= least:
                    ties = ties + 1 if over == least else 1
                    if below(bits, 32 + one * _GROUPS + other, ties) == 0:
                        least, given, taken = over, one, other
        trials += ours * theirs + PARAMS.trials_to_begin
        fruitless = 0 if least < now or fruitless > PARAMS.patience * vehicles else fruitless + 1
        # Sideways moves scatter stops, so they wait until plain gains have become rare.
        if not ties or (fruitless and (least > now or fruitless < PARAMS.fruitless_for_sideways)):
            given = taken = 0
        shift = sums[0, given] - sums[1, taken]
        overloaded -= whole(carried[a] > capacity) + whole(carried[b] > capacity)
        carried[a], carried[b] = carried[a] - shift, carried[b] + shift
        overloaded += whole(carried[a] > capacity) + whole(carried[b] > capacity)
        _put_back(loading, groups[0], our_stops, given, a, b)
        _put_back(loading, groups[1], their_stops, taken, b, a)
    return trials // PARAMS.trials_per_move + 1
