"""The search for routes that choose their stops.

Which way such a route goes matters most, and one annealing chain seldom changes that. So a field of
varied rollouts is annealed side by side. After each stage the worse ones drop out, and the others
take over whichever paths of their rivals are better than their own.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array
from apportion_models.kernels.search.anneal import Cooling
from apportion_models.kernels.search.race import anneal_rows
from apportion_models.kernels.search.route import PRIZE, Prices
from apportion_models.kernels.search.splice import Paths, energies, new_paths, splice, store
from apportion_models.kernels.tilt import Tilting
from apportion_models.search.base import Search

# Prices of length, in the best route's prize per unit of the limit. That of excess rises as the
# field cools, so that it ends within the limit.
_LENGTH_PRICE, _FIRST_EXCESS_PRICE, _LAST_EXCESS_PRICE = 0.6, 0.7, 1.0
_FIRST_HEAT, _LAST_HEAT = 0.4, 0.06  # In the best route's mean prize.
# The size of the field is factor * (moves per stop) ** power.
_FIELD_FACTOR, _FIELD_POWER, _LARGEST_FIELD = 0.9, 0.65, 200
_ROLLOUTS_PER_RIVAL, _MOST_FOR_ROLLOUTS = 4, 0.35
_SURVIVAL, _FINALISTS = 0.6, 2
_DONORS, _SPLICES, _SPLICED_STOPS_PER_MOVE = 8, 2, 16
_TINY = 1e-100


class Epoch(NamedTuple):
    """A span of the meter's progress, over which a field cools completely."""

    start: float
    end: float

    def share(self, progress: float) -> float:
        return (progress - self.start) / (self.end - self.start)


class SelectionSearch(Search):
    moves_per_stop = 1
    probe_rollout_share = 0.5
    tilting = Tilting(group=8, favoured=0.0, best=0.0, sampled=2.0, decay=0.9)

    def spend(self) -> None:
        while self.has_time():
            wanted = _FIELD_FACTOR * (self.meter.moves_until(1.0) / self.n) ** _FIELD_POWER
            size = min(max(round(wanted), 1), _LARGEST_FIELD)
            end = self.meter.after(min((_LARGEST_FIELD / wanted) ** (1 / _FIELD_POWER), 1))
            starts = self.draw_starts(
                _ROLLOUTS_PER_RIVAL * size, self.meter.after(_MOST_FOR_ROLLOUTS)
            )
            self._race((self.elites + starts)[: max(size, len(self.elites))], end)
            self.elites = [self.best]

    def improve(self, stops: Array, until: float) -> tuple[Array, float]:
        best = self.best, self.cost
        self.best, self.cost = stops, -float(self.terrain.rules.prizes[stops].sum())
        self._race([stops], until)
        own = self.best, self.cost
        self.offer(*best)
        return own

    def _race(self, routes: list[Array], end: float) -> None:
        metric, rules = self.terrain.metric, self.terrain.rules
        paths, rows = new_paths(len(routes), self.n), np.arange(len(routes))
        for row, stops in enumerate(routes):
            store(metric, rules, paths, row, stops)
        stages = 1 + max(0, round(math.log(_FINALISTS / len(routes), _SURVIVAL)))
        epoch = Epoch(self.meter.progress, end)
        for stage in range(stages):
            if stage and self.has_time(end):
                survivors = max(1, round(len(routes) * _SURVIVAL**stage))
                rows = self._thin_out(paths, rows, survivors, self._prices(stage / stages))
            self._anneal(paths, rows, epoch, end - (end - epoch.start) * (1 - (stage + 1) / stages))

    def _thin_out(self, paths: Paths, rows: Array, survivors: int, prices: Prices) -> Array:
        metric, rules = self.terrain.metric, self.terrain.rules
        ranked = rows[energies(rules, prices, paths, rows).argsort(kind="stable")]
        count = min(_DONORS, len(ranked))
        donors = ranked[np.arange(count) * (len(ranked) - 1) // max(count - 1, 1)]
        for row in ranked[:survivors].tolist():
            if self.has_time():
                splice(metric, rules, prices, paths, row, donors, _SPLICES)
                self.meter.charge(count * len(self.best) // _SPLICED_STOPS_PER_MOVE)
        return ranked[:survivors]

    def _prices(self, cooled: float) -> Prices:
        rules = self.terrain.rules
        rate = max(-self.cost, float(rules.prizes.mean()), _TINY) / max(rules.limit, _TINY)
        excess = _FIRST_EXCESS_PRICE + cooled * (_LAST_EXCESS_PRICE - _FIRST_EXCESS_PRICE)
        return Prices(_LENGTH_PRICE * rate, excess * rate)

    def _anneal(self, paths: Paths, rows: Array, epoch: Epoch, until: float) -> None:
        """In laps, each of which gives every row the same moves and temperatures."""
        meter, fall = self.meter, _LAST_HEAT / _FIRST_HEAT
        while (now := meter.progress) < until:
            left, moves, cooled = meter.moves_until(until), meter.slice(until), epoch.share(now)
            each = max(1, min(left // len(rows), max(moves // len(rows), min(self.n // 2, moves))))
            heat = -self.cost / len(self.best) * _FIRST_HEAT * fall**cooled
            factor = fall ** ((epoch.share(until) - cooled) * len(rows) / left)
            cooling, prices = Cooling(self.new_key(), each, heat, factor), self._prices(cooled)
            together = max(1, moves // each)
            for first in range(0, len(rows), together):
                some = rows[first : first + together]
                self.best, totals = anneal_rows(
                    self.terrain, prices, paths, some, cooling, self.best
                )
                self.cost = -float(totals[PRIZE])
                meter.charge(each * len(some))
                if not self.has_time():
                    break
