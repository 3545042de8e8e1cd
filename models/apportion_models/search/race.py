"""The search for a route that chooses its stops.

Which way such a route goes matters most, and one annealing chain seldom changes that. So a field of
varied rollouts is annealed side by side. After each stage the worse ones drop out, and the others
take over whichever paths of their rivals are better than their own.
"""

import math
from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array
from apportion_models.kernels.search.anneal import Cooling, Style
from apportion_models.kernels.search.race import anneal_rows, shorten_row, splice_rows
from apportion_models.kernels.search.route import Prices
from apportion_models.kernels.search.splice import Paths, new_paths, ranked, store
from apportion_models.kernels.tilt import Tilting
from apportion_models.search.base import Search

# The size of the field is factor * (moves per stop) ** power.
_FIELD_FACTOR, _FIELD_POWER, _LARGEST_FIELD = 1.5, 0.63, 200
_MOST_FIELD_STOPS = 2_000_000  # So that memory does not grow with the budget.
_ROLLOUTS_PER_RIVAL, _MOST_FOR_ROLLOUTS = 3, 0.35
_SURVIVAL, _FINALISTS = 0.5, 2
_DONORS, _SPLICED_STOPS_PER_MOVE = 12, 16
_LONG_ROUTE, _MOST_FOR_SHORTENING, _MOVES_PER_STOP_FOR_KICKS = 100, 0.3, 4
_TOUR_MOVES = 50  # In the time of one of the annealer's.


class Epoch(NamedTuple):
    """A span of the meter's progress, over which a field cools completely."""

    start: float
    end: float

    def share(self, progress: float) -> float:
        return (progress - self.start) / (self.end - self.start)


def _field(moves_per_stop: float, n: int) -> tuple[int, float]:
    """The size of the field, and the share of the moves that it needs."""
    wanted = _FIELD_FACTOR * moves_per_stop**_FIELD_POWER
    largest = min(_LARGEST_FIELD, _MOST_FIELD_STOPS // n)
    share = min((largest / wanted) ** (1 / _FIELD_POWER), 1)
    return min(max(round(wanted), 1), largest), share


def _rollouts(size: int, samples: float) -> int:
    return min(_ROLLOUTS_PER_RIVAL * size, math.ceil(_MOST_FOR_ROLLOUTS * math.ceil(samples)))


class Race(Search):
    """A problem says what length and load are worth, and how to keep the field at its limit."""

    moves_per_stop = 1
    tilting = Tilting(group=4, favoured=0.0, best=0.15, sampled=3.0, decay=0.9)
    style = Style(strings=3, longest=4, beside=3)
    heats: ClassVar[tuple[float, float]]
    """The first and last temperature, in legs."""

    @abstractmethod
    def prices(self, cooled: float) -> Prices:
        """`cooled` runs from 0 to 1."""

    @abstractmethod
    def leg_energy(self) -> float:
        """What a mean leg of the best route is worth."""

    @abstractmethod
    def steer(self, length: float, load: float) -> None:
        """Learn from the field's means after a lap."""

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        size, _ = _field(samples, n)
        return _rollouts(size, samples), max(size, 2)

    def spend(self) -> None:
        while self.has_time():
            samples = self.meter.moves_until(1.0) / self.n
            size, share = _field(samples, self.n)
            end = self.meter.after(share)
            count = max(_rollouts(size, samples) - len(self.elites) // 2, 0)
            starts = self.draw_starts(count, self.meter.after(_MOST_FOR_ROLLOUTS))
            if self.elites:
                starts = self.elites + starts
                starts = [starts[i] for i in np.argsort(self.costs_of(starts), kind="stable")]
            size = max(size, 2)
            paths = self._race(starts[:size] or [self.best], end)
            self.elites = [self.best]
            if self.work.probe:
                rows = [stops[:last] for stops, last in zip(paths.stops, paths.ends, strict=True)]
                self.leave(rows, starts[size : 2 * size])

    def _race(self, routes: list[Array], end: float) -> Paths:
        metric, rules = self.terrain.metric, self.terrain.rules
        paths, rows = new_paths(len(routes), self.n), np.arange(len(routes))
        for row, stops in enumerate(routes):
            if rules.owed:  # The annealer keeps required stops, but does not look for them.
                owed = np.setdiff1d(np.flatnonzero(rules.required), stops)
                stops = np.append(stops, owed.astype(np.uint32))
            store(metric, rules, paths, row, stops)
        stages = 1 + max(0, round(math.log(_FINALISTS / len(routes), _SURVIVAL)))
        epoch = Epoch(self.meter.progress, end)
        for stage in range(stages):
            until = end - (end - epoch.start) * (1 - (stage + 1) / stages)
            if stage and self.has_time(end):
                survivors = max(1, round(len(routes) * _SURVIVAL**stage))
                rows = self._thin_out(paths, rows, survivors, self.prices(stage / stages))
            if (stage or stages == 1) and len(self.best) >= _LONG_ROUTE:
                self._shorten(paths, rows, until)
            self._anneal(paths, rows, epoch, until)
        return paths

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
        rows = ranked(self.terrain.rules, prices, paths, rows)
        count = min(_DONORS, len(rows))
        donors = rows[[rank * (len(rows) - 1) // max(count - 1, 1) for rank in range(count)]]
        each, done = 1 + count * len(self.best) // _SPLICED_STOPS_PER_MOVE, 0
        while done < survivors and self.has_time():
            some = rows[done : min(done + 1 + self.meter.slice() // each, survivors)]
            splice_rows(self.terrain, prices, paths, some, donors)
            self.meter.charge(each * len(some))
            done += len(some)
        return rows[:survivors]

    def _anneal(self, paths: Paths, rows: Array, epoch: Epoch, until: float) -> None:
        """In laps, each of which gives every row the same moves and temperatures."""
        meter, fall = self.meter, self.heats[1] / self.heats[0]
        while (now := meter.progress) < until:
            left, moves, cooled = meter.moves_until(until), meter.slice(until), epoch.share(now)
            each = max(1, min(left // len(rows), max(moves // len(rows), min(self.n // 2, moves))))
            heat = self.leg_energy() * self.heats[0] * fall**cooled
            factor = fall ** ((epoch.share(until) - cooled) * len(rows) / left)
            cooling, prices = Cooling(self.new_key(), each, heat, factor), self.prices(cooled)
            together, lengths, loads = max(1, moves // each), 0.0, 0.0
            for first in range(0, len(rows), together):
                some = rows[first : first + together]
                stops, cost, length, load = anneal_rows(
                    self.terrain, prices, self.style, cooling, paths, some, self.cost
                )
                self.offer(stops, cost)
                meter.charge(each * len(some))
                lengths, loads = lengths + length, loads + load
                if not self.has_time():
                    return
            self.steer(lengths / len(rows), loads / len(rows))
            if left < 2 * each * len(rows) and self.work.stop_at and until < epoch.end:
                return  # What is left of the stage is not worth a lap; the next stage gets it.
