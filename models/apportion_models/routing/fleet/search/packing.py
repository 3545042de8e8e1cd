"""Packs loads into a fleet that has little room to spare.

A move exchanges up to two stops of an overloaded vehicle for up to two of another vehicle. That is
one from nearby where possible, but otherwise distance plays no part.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Integers, IntegerTable, Key, Reals
from apportion_models.declared import step
from apportion_models.jit import kernel, unsigned, whole
from apportion_models.routing.fleet.plan.edits import (
    begin_move,
    keep_move,
    remove,
    touch,
    undo_move,
    update_route,
)
from apportion_models.routing.fleet.plan.state import Plan, draw, is_routed
from apportion_models.routing.fleet.plan.totals import unbounded
from apportion_models.routing.fleet.search.recreate import place, place_on

_SAMPLED = 12  # Of a vehicle's stops, for one move.
_GROUPS = 1 + _SAMPLED * (_SAMPLED + 1) // 2


class PackingParams(NamedTuple):
    trials_per_move: int = 1000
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

    owner: Integers
    following: Integers
    ends: IntegerTable  # [vehicles, 2], the first and the last
    excess: Reals
    """Of each vehicle's load over its capacity."""


@step
def _enqueue(loading: Loading, vehicle: int, stop: int) -> None:
    last = loading.ends[vehicle, 1]
    if loading.ends[vehicle, 0]:
        loading.following[last] = stop
    else:
        loading.ends[vehicle, 0] = stop
    loading.owner[stop], loading.following[stop], loading.ends[vehicle, 1] = vehicle, 0, stop


@step
def _take_out(
    plan: Plan, loading: Loading, vehicle: int, groups: IntegerTable, sums: Reals
) -> tuple[int, int]:
    """Dequeue some stops, and list the groups of none, one and two. Counts both."""
    groups[0, 0], groups[0, 1], sums[0], singles = 0, 0, 0.0, 0
    while singles < _SAMPLED and loading.ends[vehicle, 0]:
        stop, singles = loading.ends[vehicle, 0], singles + 1
        groups[singles, 0], groups[singles, 1], sums[singles] = stop, 0, plan.links[stop].load
        loading.ends[vehicle, 0] = loading.following[stop]
    count = singles + 1
    for one in range(1, singles + 1):
        for other in range(1, one):
            groups[count, 0], groups[count, 1] = groups[one, 0], groups[other, 0]
            sums[count], count = sums[one] + sums[other], count + 1
    return singles, count


@step
def _put_back(
    loading: Loading, groups: IntegerTable, singles: int, moved: int, own: int, other: int
) -> None:
    for index in range(1, singles + 1):
        stop = groups[index, 0]
        _enqueue(loading, other if stop in (groups[moved, 0], groups[moved, 1]) else own, stop)


@step
def _pair(plan: Plan, loading: Loading) -> tuple[int, int]:
    """Mostly an overloaded vehicle and one with room. Other pairs open new exchanges to them."""
    excess, vehicles, width = loading.excess, len(loading.excess), plan.neighbours.shape[1]
    a, b = draw(plan, vehicles), draw(plan, vehicles)
    for _ in range(vehicles if draw(plan, 4) else 0):
        if excess[a] > 0:
            break
        a = a + 1 if a + 1 < vehicles else 0
    for attempt in range(PARAMS.nearby_draws if loading.ends[a, 0] and draw(plan, 4) else 0):
        near = plan.neighbours[loading.ends[a, attempt & 1], draw(plan, width)]
        if is_routed(plan, near) and loading.owner[near] != a and excess[loading.owner[near]] < 0:
            return a, whole(loading.owner[near])
    for _ in range(vehicles if draw(plan, 2) else 0):
        if excess[b] < 0:
            break
        b = b + 1 if b + 1 < vehicles else 0
    return a, b if b != a else (a + 1) % vehicles


@step
def _reassign(plan: Plan, owner: Integers) -> None:
    """Each stop that has a new owner goes where it costs least there."""
    begin_move(plan)
    for stop in range(plan.n):
        if is_routed(plan, stop) and plan.links[stop].vehicle != owner[stop]:
            touch(plan, plan.links[stop].vehicle)
            remove(plan, stop)
            plan.waiting[plan.waiting_count] = stop
            plan.waiting_count += 1
    for index in range(plan.touched_count):
        update_route(plan, plan.touched[index])
    for index in range(plan.waiting_count):
        stop = plan.waiting[index]
        if not place_on(plan, stop, unsigned(owner[stop]), unbounded(plan)):
            undo_move(plan)
            return
        place(plan, stop)
    keep_move(plan)


@kernel
def is_worth_packing(plan: Plan) -> bool:
    """Whether a relaxed plan is overloaded, has room enough in all, and has no other rule that
    packing would break."""
    uses, room, overload = plan.uses, 0.0, 0.0
    for state in plan.vehicles:
        room, overload = room + state.room, overload + state.overload
    is_plain = not (plan.has_tables or uses.skills or uses.pairs or uses.seats)
    return is_plain and room >= 0 and overload > 0 and len(plan.vehicles) > 1


@kernel
def pack(plan: Plan, key: Key, moves: int) -> int:
    """Until no vehicle is overloaded, or for about so many of the annealer's moves. Returns the
    moves made."""
    plan.key, plan.draws, vehicles = key, 0, len(plan.vehicles)
    owner, excess, overloaded = np.zeros(plan.n, np.int64), np.empty(vehicles), 0
    loading = Loading(owner, np.zeros(plan.n, np.int64), np.zeros((vehicles, 2), np.int64), excess)
    groups, sums = np.empty((2, _GROUPS, 2), np.int64), np.empty((2, _GROUPS))
    for stop in range(plan.n):
        if is_routed(plan, stop):
            _enqueue(loading, plan.links[stop].vehicle, stop)
    for vehicle, state in enumerate(plan.vehicles):
        excess[vehicle], overloaded = -state.room, overloaded + (state.room < 0)
    trials = fruitless = 0
    while trials < moves * PARAMS.trials_per_move and overloaded:
        a, b = _pair(plan, loading)
        our_stops, ours = _take_out(plan, loading, a, groups[0], sums[0])
        their_stops, theirs = _take_out(plan, loading, b, groups[1], sums[1])
        over_a, over_b = excess[a], excess[b]
        now, least, ties, given, taken = max(over_a, 0.0) + max(over_b, 0.0), np.inf, 0, 0, 0
        for one in range(1, ours):
            for other in range(theirs):
                shift = sums[0, one] - sums[1, other]
                over = max(over_a - shift, 0.0) + max(over_b + shift, 0.0)
                if over <= least:
                    ties = ties + 1 if over == least else 1
                    if draw(plan, ties) == 0:
                        least, given, taken = over, one, other
        trials += ours * theirs + PARAMS.trials_to_begin
        fruitless = 0 if least < now or fruitless > PARAMS.patience * vehicles else fruitless + 1
        # Sideways moves scatter stops, so they wait until plain gains have become rare.
        if not ties or (fruitless and (least > now or fruitless < PARAMS.fruitless_for_sideways)):
            given = taken = 0
        shift = sums[0, given] - sums[1, taken]
        excess[a], excess[b] = over_a - shift, over_b + shift
        overloaded += whole(excess[a] > 0) + whole(excess[b] > 0) - (over_a > 0) - (over_b > 0)
        _put_back(loading, groups[0], our_stops, given, a, b)
        _put_back(loading, groups[1], their_stops, taken, b, a)
    _reassign(plan, owner)
    return trials // PARAMS.trials_per_move + 1
