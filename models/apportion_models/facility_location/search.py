"""Anneals by swaps several times, and relinks each result with the best."""

import math
from dataclasses import dataclass

import numpy as np

from apportion_models.facility_location import swaps
from apportion_models.facility_location.assignment import new_assignment
from apportion_models.facility_location.region import Region
from apportion_models.jit import Array
from apportion_models.ranking.chain import Chain
from apportion_models.ranking.model import Elite


@dataclass(frozen=True)
class SearchParams:
    near_share: float = 0.35
    """Of the candidates, that are near an open site. The others are anywhere."""
    hot: float = 0.55
    cold: float = 0.02
    """The first and last temperatures, as shares of a small change for the worse."""
    small: float = 0.25
    """That is this quantile of such changes."""
    tried: int = 100
    """The moves that it is taken from."""
    descent_step: int = 6
    descent_gain: float = 0.004
    """A start first descends, until that many moves for each open site gain less than this
    share."""
    for_rollout: int = 150
    """With fewer moves than this for each open site, it starts from the rough solution."""
    shortest: int = 150
    """The moves for each open site that an annealing needs. With fewer, it starts cooler."""
    longest: int = 3000
    """With more than so many, the budget is shared among several."""
    quench: float = 0.1
    """The last share of an annealing, in which it only descends from its best."""
    for_relinking: float = 0.07
    """Of an annealing's budget."""
    stages: int = 24
    """Of the temperature."""
    seeds_per_call: int = 16


PARAMS = SearchParams()


class Search:
    def __init__(self, region: Region, near: Array, chain: Chain) -> None:
        self._region, self._near, self._chain = region, near, chain
        self._swaps, self._rng = swaps.new_swaps(region), np.random.default_rng(chain.new_key())
        self._parts = region, new_assignment(region), self._swaps

    def run(self, rough: Elite) -> None:
        chain, meter = self._chain, self._chain.meter
        if not len(chain.best.choices):
            is_ample = meter.moves_until(1.0) > PARAMS.for_rollout * len(rough.choices)
            chain.offer(chain.sample(1, is_tilted=False) if is_ample else rough)
        start = chain.best
        sites, is_first = len(start.choices), not chain.memory.moves
        while chain.has_time():
            moves, earlier = meter.moves_until(1.0), chain.best
            runs = max(moves // (PARAMS.longest * sites + len(self._near)), 1)
            end = meter.after(1 / runs)
            self._load(start.choices)
            if is_first:
                self._descend(PARAMS.descent_step * sites)
            warmth = min(meter.moves_until(end) / (PARAMS.shortest * sites), 1)
            cooled = end - (end - meter.progress) * PARAMS.for_relinking * (not is_first)
            found = self._cool(warmth, cooled)
            chain.searched_costs.append(found.cost)
            if not is_first:
                better, other = sorted([found, earlier], key=lambda each: each.cost)
                self._relink(better.choices, other.choices)
            start, is_first = found, False

    def _load(self, sites: Array) -> None:
        swaps.load(*self._parts, self._rng.permutation(sites))

    def _best(self) -> Elite:
        return Elite(float(self._swaps.costs[swaps.BEST]), swaps.best_sites(self._swaps))

    def _descend(self, step: int) -> None:
        chain, before = self._chain, math.inf
        while chain.has_time() and chain.best.cost < before * (1 - PARAMS.descent_gain):
            before, until = chain.best.cost, chain.meter.moves + step
            while chain.has_time() and (left := until - chain.meter.moves) > 0:
                self._try(0.0, min(chain.meter.slice(), left))

    def _cool(self, warmth: float, end: float) -> Elite:
        chain, start = self._chain, self._chain.meter.progress
        seen = swaps.changes(
            *self._parts, self._near, chain.new_key(), PARAMS.tried, PARAMS.near_share
        )
        chain.meter.charge(PARAMS.tried)
        worse = np.sort(seen[(seen > 0) & (seen < np.inf)])
        small = warmth * float(worse[int(PARAMS.small * len(worse))]) if len(worse) else 0.0
        for stage in range(PARAMS.stages):
            share = (stage + 1) / PARAMS.stages
            temperature = small * (PARAMS.hot + share * (PARAMS.cold - PARAMS.hot))
            self._anneal(temperature, start + (end - start) * share * (1 - PARAMS.quench))
        if chain.has_time(end) and self._swaps.costs[swaps.COST] > self._swaps.costs[swaps.BEST] * (
            1 + 1e-9
        ):
            self._load(self._best().choices)
        self._anneal(0.0, end)
        return self._best()

    def _anneal(self, temperature: float, until: float) -> None:
        while self._chain.has_time(until):
            self._try(temperature, self._chain.meter.slice(until))

    def _try(self, temperature: float, moves: int) -> None:
        key = self._chain.new_key()
        swaps.anneal(*self._parts, self._near, key, moves, temperature, PARAMS.near_share)
        self._report(moves)

    def _relink(self, sites: Array, target: Array) -> None:
        seeds, step = self._rng.permutation(np.setdiff1d(target, sites)), PARAMS.seeds_per_call
        if len(seeds) and self._chain.has_time():
            self._load(sites)
        for first in range(0, len(seeds), step):
            if self._chain.has_time():
                self._report(swaps.relink(*self._parts, target, seeds[first : first + step]))

    def _report(self, moves: int) -> None:
        chain = self._chain
        chain.meter.charge(moves)
        chain.offer(self._best() if self._swaps.costs[swaps.BEST] < chain.best.cost else chain.best)
