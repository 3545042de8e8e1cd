"""Fast swaps (Resende and Werneck, 2007), annealed, and path relinking by them.

One pass over the customers that a closed site could serve prices it against every open one:
opening i and closing r changes the service by `losses[r] - gain(i) - spared(i, r)`.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Flags, IndexTable, Indices, Integers, Key, Reals
from apportion_models.declared import inlined, step
from apportion_models.facility_location.assignment import (
    Assignment,
    close_all,
    close_site,
    collect,
    is_open,
    open_site,
    total_cost,
)
from apportion_models.facility_location.region import Region, distance_of, site_chord
from apportion_models.jit import kernel, unsigned, whole
from apportion_models.routing.metric import MATRIX
from apportion_models.routing.neighbours import insert_sorted
from apportion_models.splitmix import below, subkey, uniform

NONE = -1
COST, BEST = range(2)
_BEST_COUNT, _CHEAPEST = range(2)
_NOISE = 1e-12  # A smaller share of the cost is rounding.
_PATH = 6  # The most moves of one path in relinking.
_WALKS = 3  # The most steps from an open site to a candidate near it.


class Swaps(NamedTuple):
    """The search's memory."""

    spared: Reals  # [m + 1], zero between moves
    kept: Flags  # [m + 1], the sites that may not be closed
    best_sites: Indices  # [m]
    costs: Reals  # by COST and BEST
    counts: Integers  # of the best sites; and the open site that costs least to close


class Move(NamedTuple):
    change: float
    opened: int
    closed: int


def new_swaps(region: Region) -> Swaps:
    m = len(region.opening)
    kept = np.append(region.required, True)
    return Swaps(np.zeros(m + 1), kept, np.zeros(m, np.uint32), np.zeros(2), np.zeros(2, np.int64))


def best_sites(swaps: Swaps) -> Indices:
    return np.sort(swaps.best_sites[: swaps.counts[_BEST_COUNT]])


@step
def _find_cheapest(region: Region, state: Assignment, swaps: Swaps) -> None:
    least, swaps.counts[_CHEAPEST] = math.inf, NONE
    for site in state.sites[: state.opened[0]]:
        if state.losses[site] - region.opening[site] < least and not swaps.kept[site]:
            least, swaps.counts[_CHEAPEST] = state.losses[site] - region.opening[site], site


@step
def _keep_if_best(state: Assignment, swaps: Swaps) -> None:
    if swaps.costs[COST] < swaps.costs[BEST] * (1 - _NOISE):
        swaps.costs[BEST], swaps.counts[_BEST_COUNT] = swaps.costs[COST], state.opened[0]
        for place in range(state.opened[0]):
            swaps.best_sites[place] = state.sites[place]


@step
def _open(region: Region, state: Assignment, site: int) -> None:
    open_site(region, state, unsigned(site))


@kernel
def load(region: Region, state: Assignment, swaps: Swaps, sites: Indices) -> None:
    """Make these the open sites, and the best. It is quickest if they are in random order."""
    close_all(region, state)
    for site in sites:
        _open(region, state, site)
    swaps.costs[COST], swaps.costs[BEST] = total_cost(region, state), math.inf
    _keep_if_best(state, swaps)
    _find_cheapest(region, state, swaps)


@inlined
def _price(region: Region, state: Assignment, swaps: Swaps, site: int) -> Move:
    """The best move that opens this site, or if it is open, the one that closes it."""
    if is_open(state, site):
        if region.site_count or swaps.kept[site] or state.opened[0] == 1:
            return Move(math.inf, NONE, NONE)
        return Move(state.losses[site] - region.opening[site], NONE, site)
    gain, touched, spared = 0.0, 0, swaps.spared
    for index in range(collect(region, state, unsigned(site))):
        customer, distance = state.found[index], distance_of(region, state.keys[index])
        demand, now, owner = (
            region.demands[customer],
            state.nearest_distances[customer],
            state.nearest[customer],
        )
        gain += demand * max(now - distance, 0.0)
        before = spared[owner]
        spared[owner] = before + demand * max(
            state.second_distances[customer] - max(distance, now), 0.0
        )
        state.shortlist[unsigned(touched)] = owner
        touched += (before == 0) & (spared[owner] > 0)
    closed, least = swaps.counts[_CHEAPEST], math.inf
    if closed != NONE:
        least = state.losses[closed] - region.opening[closed]
    for owner in state.shortlist[:touched]:
        loss, spared[owner] = state.losses[owner] - region.opening[owner] - spared[owner], 0
        if loss < least and not swaps.kept[owner]:
            closed, least = owner, loss
    if least >= 0 and not region.site_count:
        closed, least = NONE, 0.0
    return Move(region.opening[site] - gain + least, site, closed)


@step
def price(region: Region, state: Assignment, swaps: Swaps, site: int) -> Move:
    """For all but the annealer's own loop, which has a copy."""
    return _price(region, state, swaps, site)


@step
def make(region: Region, state: Assignment, swaps: Swaps, move: Move) -> None:
    if move.opened != NONE:
        _open(region, state, move.opened)
    if move.closed != NONE:
        close_site(region, state, unsigned(move.closed))
    swaps.costs[COST] += move.change
    _keep_if_best(state, swaps)
    _find_cheapest(region, state, swaps)


@inlined
def _candidate(
    region: Region, state: Assignment, near: IndexTable, key: Key, near_share: float
) -> int:
    """Any site, or one a few steps from an open one."""
    if uniform(key, 0) >= near_share:
        return int(below(key, 1, len(state.sites)))
    site = state.sites[below(key, 1, state.opened[0])]
    for walked in range(below(key, 2, _WALKS + (region.site_count == 0)) + (region.site_count > 0)):
        site = near[site, below(key, 4 + walked, near.shape[1])]
    return whole(site)


@kernel
def anneal(
    region: Region,
    state: Assignment,
    swaps: Swaps,
    near: IndexTable,
    key: Key,
    moves: int,
    temperature: float,
    near_share: float,
) -> None:
    for number in range(moves):
        own = subkey(key, number)
        move = _price(region, state, swaps, _candidate(region, state, near, own, near_share))
        if move.change < -temperature * math.log(1 - uniform(own, 3)) - _NOISE * swaps.costs[COST]:
            make(region, state, swaps, move)


@kernel
def changes(
    region: Region,
    state: Assignment,
    swaps: Swaps,
    near: IndexTable,
    key: Key,
    moves: int,
    near_share: float,
) -> Reals:
    """Of as many moves as `anneal` would try. None is made."""
    seen = np.empty(moves)
    for number in range(moves):
        site = _candidate(region, state, near, subkey(key, number), near_share)
        seen[number] = price(region, state, swaps, site).change
    return seen


@kernel
def relink(region: Region, state: Assignment, swaps: Swaps, target: Indices, seeds: Indices) -> int:
    """From each seed, walk greedily toward the target by those of its closed sites that are nearest
    the seed, and go back to the best point of that path. Returns the moves priced."""
    for site in target:
        swaps.kept[site] = True
    _find_cheapest(region, state, swaps)
    window, lengths, priced = np.zeros(_PATH, np.uint32), np.empty(_PATH), 0
    path = [Move(0.0, NONE, NONE) for _ in range(0)]
    for seed in seeds:
        lengths[:] = math.inf
        for site in target:
            if not (is_open(state, site) or is_open(state, seed)):
                length = (
                    uniform(seed, site) * (site != seed)
                    if region.kind == MATRIX
                    else site_chord(region, seed, site)
                )
                if length < lengths[-1]:
                    insert_sorted(window, lengths, _PATH - 1, site, length)
        for _ in range(_PATH):
            best = Move(math.inf, NONE, NONE)
            for place in range(_PATH):
                if lengths[place] < math.inf and not is_open(state, window[place]):
                    move, priced = price(region, state, swaps, window[place]), priced + 1
                    best = move if move.change < best.change else best
            cheapest = swaps.counts[_CHEAPEST]
            if cheapest != NONE and price(region, state, swaps, cheapest).change < 0:
                best = price(region, state, swaps, cheapest)
            if best.change == math.inf:
                break
            record = swaps.costs[BEST]
            make(region, state, swaps, best)
            path.append(best)
            if swaps.costs[BEST] < record:
                path.clear()
        while path:
            change, opened, closed = path.pop()
            make(region, state, swaps, Move(-change, closed, opened))
    for site in target:
        swaps.kept[site] = region.required[site]
    _find_cheapest(region, state, swaps)
    return priced
