"""The search for routes that choose their stops.

Which way such a route goes matters most, and one annealing chain seldom changes that. So a field of
varied rollouts is annealed side by side. After each stage the worse ones drop out, and the others
take over whichever paths of their rivals are better than their own.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array
from apportion_models.kernels.search.anneal import Cooling
from apportion_models.kernels.search.race import anneal_rows, shorten_row, splice_rows
from apportion_models.kernels.search.route import LENGTH, PRIZE, Prices
from apportion_models.kernels.search.splice import Paths, energies, new_paths, store
from apportion_models.kernels.tilt import Tilting
from apportion_models.search.base import PROBE_SEARCHES, Search

# Prices of length, in the rate. That of excess rises as the field cools, to end within the limit.
_LENGTH_PRICE, _FIRST_EXCESS_PRICE, _LAST_EXCESS_PRICE = 0.6, 0.7, 1.0
_MOST_FIRST_RATE = 0.9  # Of the best route's prize per unit of the limit.
# The rate rises by up to `_STEERING` a lap while routes are more than `_AIM` mean legs too long.
_STEERING, _AIM, _STEERING_BAND = 0.1, 0.5, 2
_FIRST_HEAT, _LAST_HEAT = 0.35, 0.06  # In the prize that a mean leg buys.
# The size of the field is factor * (moves per stop) ** power.
_FIELD_FACTOR, _FIELD_POWER, _LARGEST_FIELD = 1.5, 0.63, 200
_ROLLOUTS_PER_RIVAL, _MOST_FOR_ROLLOUTS = 3, 0.35
_SURVIVAL, _FINALISTS = 0.6, 2
_DONORS, _SPLICED_STOPS_PER_MOVE = 12, 16
_LONG_ROUTE, _MOST_FOR_SHORTENING, _MOVES_PER_STOP_FOR_KICKS = 100, 0.3, 4
_TOUR_MOVES = 50  # In the time of one of the annealer's.
_TINY = 1e-100


class Epoch(NamedTuple):
    """A span of the meter's progress, over which a field cools completely."""

    start: float
    end: float

    def share(self, progress: float) -> float:
        return (progress - self.start) / (self.end - self.start)


class SelectionSearch(Search):
    moves_per_stop = 1
    tilting = Tilting(group=4, favoured=0.0, best=0.15, sampled=3.0, decay=0.9)

    def spend(self) -> None:
        while self.has_time():
            wanted = _FIELD_FACTOR * (self.meter.moves_until(1.0) / self.n) ** _FIELD_POWER
            size = min(max(round(wanted), 1), _LARGEST_FIELD)
            end = self.meter.after(min((_LARGEST_FIELD / wanted) ** (1 / _FIELD_POWER), 1))
            count = min(
                _ROLLOUTS_PER_RIVAL * size, math.ceil(_MOST_FOR_ROLLOUTS * self.meter.samples_left)
            )
            count = max(count - len(self.elites) // 2, 0)
            starts = self.draw_starts(count, self.meter.after(_MOST_FOR_ROLLOUTS))
            starts = sorted(self.elites + starts, key=self._cost) if self.elites else starts
            self._race(starts[: max(size, 2)], end)
            self.elites = [self.best]

    def begin_searches(self) -> list[float]:
        starts = self.draw_starts(self.work.samples - PROBE_SEARCHES, 1.0)
        for row, stops in enumerate(starts[:PROBE_SEARCHES]):
            best = self.best, self.cost
            self.best, self.cost = stops, self._cost(stops)
            self._race([stops], min(self.meter.progress + 1 / self.work.samples, 1))
            starts[row] = self.best
            self.offer(*best)
        self.elites = starts
        return [self._cost(stops) for stops in starts[:PROBE_SEARCHES]]

    def _cost(self, stops: Array) -> float:
        return -float(self.terrain.rules.prizes[stops].sum())

    def _race(self, routes: list[Array], end: float) -> None:
        metric, rules = self.terrain.metric, self.terrain.rules
        paths, rows = new_paths(len(routes), self.n), np.arange(len(routes))
        for row, stops in enumerate(routes):
            store(metric, rules, paths, row, stops)
        stages = 1 + max(0, round(math.log(_FINALISTS / len(routes), _SURVIVAL)))
        epoch = Epoch(self.meter.progress, end)
        for stage in range(stages):
            until = end - (end - epoch.start) * (1 - (stage + 1) / stages)
            if stage and self.has_time(end):
                survivors = max(1, round(len(routes) * _SURVIVAL**stage))
                rows = self._thin_out(paths, rows, survivors, self._prices(stage / stages))
            if (stage or stages == 1) and len(self.best) >= _LONG_ROUTE:
                self._shorten(paths, rows, until)
            self._anneal(paths, rows, epoch, until)

    def _shorten(self, paths: Paths, rows: Array, until: float) -> None:
        now = self.meter.progress
        end = now + _MOST_FOR_SHORTENING * (until - now)
        each = self.meter.moves_until(end) // len(rows)
        kicks = each > _MOVES_PER_STOP_FOR_KICKS * len(self.best)
        for row in rows.tolist():
            if paths.ends[row] >= _LONG_ROUTE and self.has_time(end if kicks else until):
                moves = min(each, self.meter.slice()) if kicks else self.meter.moves_until(until)
                made = shorten_row(
                    self.terrain, paths, row, kicks, self.new_key(), _TOUR_MOVES * moves
                )
                self.meter.charge(made // _TOUR_MOVES + 1)

    def _thin_out(self, paths: Paths, rows: Array, survivors: int, prices: Prices) -> Array:
        ranked = rows[energies(self.terrain.rules, prices, paths, rows).argsort(kind="stable")]
        count = min(_DONORS, len(ranked))
        donors = ranked[np.arange(count) * (len(ranked) - 1) // max(count - 1, 1)]
        each, done = 1 + count * len(self.best) // _SPLICED_STOPS_PER_MOVE, 0
        while done < survivors and self.has_time():
            some = ranked[done : min(done + 1 + self.meter.slice() // each, survivors)]
            splice_rows(self.terrain, prices, paths, some, donors)
            self.meter.charge(each * len(some))
            done += len(some)
        return ranked[:survivors]

    @cached_property
    def _rate(self) -> float:
        """The prize that one more unit of length would buy. It starts as the 1-trees' estimate, but
        no more than the route's own average, and is steered to keep the field at the limit."""
        rules = self.terrain.rules
        mean_prize = max(float(rules.prizes.mean()), _TINY)
        average = max(-self.cost, mean_prize) / max(rules.limit, _TINY)
        return min(_MOST_FIRST_RATE * average, mean_prize / self.terrain.ascent.price)

    def _prices(self, cooled: float) -> Prices:
        excess = _FIRST_EXCESS_PRICE + cooled * (_LAST_EXCESS_PRICE - _FIRST_EXCESS_PRICE)
        return Prices(_LENGTH_PRICE * self._rate, excess * self._rate)

    def _steer(self, paths: Paths, rows: Array) -> None:
        limit = max(self.terrain.rules.limit, _TINY)
        length = paths.totals[rows, paths.ends[rows], LENGTH].sum() / len(rows)
        legs_over = (length / limit - 1) * len(self.best) - _AIM
        change = math.exp(_STEERING * min(max(legs_over / _STEERING_BAND, -1), 1))
        self._rate = min(max(self._rate * change, _TINY**2), _TINY**-2)

    def _anneal(self, paths: Paths, rows: Array, epoch: Epoch, until: float) -> None:
        """In laps, each of which gives every row the same moves and temperatures."""
        meter, fall = self.meter, _LAST_HEAT / _FIRST_HEAT
        while (now := meter.progress) < until:
            left, moves, cooled = meter.moves_until(until), meter.slice(until), epoch.share(now)
            each = max(1, min(left // len(rows), max(moves // len(rows), min(self.n // 2, moves))))
            leg_prize = min(-self.cost, self._rate * self.terrain.rules.limit) / len(self.best)
            heat = leg_prize * _FIRST_HEAT * fall**cooled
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
            self._steer(paths, rows)
