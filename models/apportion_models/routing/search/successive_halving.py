"""The search for a route that chooses its stops.

Which way such a route goes matters most, and one annealing chain seldom changes that. So a
population of varied rollouts is annealed side by side. After each stage the worse ones drop out,
and the others take over whichever paths of other members are better than their own. This is
successive halving (Jamieson and Talwalkar, 2016), with recombination between the stages.
"""

import math
from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers
from apportion_models.declared import jittable
from apportion_models.routing.policy.tilt import TiltParams
from apportion_models.routing.search.base import Search
from apportion_models.routing.search.linked_route import Penalties
from apportion_models.routing.search.population import (
    anneal_rows,
    shorten_row,
    splice_rows,
    with_required,
)
from apportion_models.routing.search.ruin_and_recreate import Cooling, RuinParams
from apportion_models.routing.search.splice import Paths, new_paths, ranked, store
from apportion_models.routing.vectors import ascending


class HalvingParams(NamedTuple):
    size_factor: float = 1.5
    size_power: float = 0.63
    """The population has size_factor * (moves per stop) ** size_power members."""
    most_members: int = 200
    most_stops: int = 2_000_000
    """Of all the members together, so that memory does not grow with the budget."""
    rollouts_per_member: int = 3
    rollout_share: float = 0.35
    """The most of the budget that goes to drawing the members."""
    survival: float = 0.5
    """The share of the members that goes on after each stage."""
    finalists: int = 2
    """The members of the last stage."""
    donors: int = 12
    """The members, of evenly spaced ranks, whose paths a survivor may take over."""
    spliced_stops_per_move: int = 16
    """Of a donor, in the time of one of the annealer's moves."""
    long_route: int = 100
    """From this many stops on, a route is also reordered as a tour."""
    reordering_share: float = 0.3
    """Of a stage."""
    moves_per_stop_for_kicks: int = 4
    """With more, the reordering goes on past its first local optimum."""
    tour_moves_per_move: int = 50
    """Of the tour search, in the time of one of the annealer's."""


PARAMS = HalvingParams()


class Temperatures(NamedTuple):
    """Of a cooling, in what a mean leg is worth."""

    first: float
    last: float


class Epoch(NamedTuple):
    """A span of the meter's progress, over which a population cools completely."""

    start: float
    end: float


@jittable
def _cooled(epoch: Epoch, progress: float) -> float:
    return (progress - epoch.start) / (epoch.end - epoch.start)


@jittable
def _population_size(moves_per_stop: float, n: int) -> tuple[int, float]:
    """The size of the population, and the share of the moves that it needs."""
    wanted = PARAMS.size_factor * moves_per_stop**PARAMS.size_power
    largest = min(PARAMS.most_members, PARAMS.most_stops // n)
    share = min((largest / wanted) ** (1 / PARAMS.size_power), 1.0)
    return min(max(round(wanted), 1), largest), share


@jittable
def _rollouts(size: int, samples: float) -> int:
    return min(
        PARAMS.rollouts_per_member * size, math.ceil(PARAMS.rollout_share * math.ceil(samples))
    )


class SuccessiveHalving(Search):
    """A problem says what length and load are worth, and how to keep the population at its
    limit."""

    moves_per_stop = 1
    tilt_params = TiltParams(group=4, favoured=0.0, best=0.15, sampled=3.0, decay=0.9)
    ruin_params = RuinParams(strings=3, longest=4, beside=3)
    temperatures: ClassVar[Temperatures]

    @abstractmethod
    def begin(self) -> None:
        """Once there is a route, and before any penalty is asked for."""

    @abstractmethod
    def penalties(self, cooled: float) -> Penalties:
        """`cooled` runs from 0 to 1."""

    @abstractmethod
    def leg_energy(self) -> float:
        """What a mean leg of the best route is worth."""

    @abstractmethod
    def adjust(self, length: float, load: float) -> None:
        """Learn from the population's means after a lap."""

    def more_starts(self, starts: list[Indices], size: int) -> list[Indices]:
        """The first `size` become the population."""
        return starts

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        size, _ = _population_size(samples, n)
        return _rollouts(size, samples), max(size, 2)

    def spend(self) -> None:
        has_begun = False
        while self.has_time():
            samples = self.meter.moves_until(1.0) / self.n
            size, share = _population_size(samples, self.n)
            end = self.meter.after(share)
            count = max(_rollouts(size, samples) - len(self.elites) // 2, 0)
            starts = self.draw_starts(count, self.meter.after(PARAMS.rollout_share))
            if len(self.elites):
                both = self.elites + starts
                starts = [both[place] for place in ascending(self.costs_of(both))]
            starts = self.more_starts(starts, size)
            if not has_begun:
                self.begin()
            size, has_begun = max(size, 2), True
            paths = self._halve(starts[:size] if len(starts) else [self.best], end)
            self.elites = [self.best]
            if self.allowance.probe:
                rows = [paths.stops[row, : paths.ends[row]] for row in range(len(paths.ends))]
                self.leave(rows, starts[size : 2 * size])

    def _halve(self, routes: list[Indices], end: float) -> Paths:
        paths, rows = new_paths(len(routes), self.n), np.arange(len(routes))
        for row in range(len(routes)):
            stops = routes[row]
            if self.constraints.required_count:  # The annealer keeps these, but looks for none.
                stops = with_required(self.constraints.required, stops)
            store(self.metric, self.constraints, paths, row, stops)
        halvings = math.log(PARAMS.finalists / len(routes)) / math.log(PARAMS.survival)
        stages = 1 + max(0, round(halvings))
        epoch = Epoch(self.meter.progress, end)
        for stage in range(stages):
            until = end - (end - epoch.start) * (1 - (stage + 1) / stages)
            if stage and self.has_time(end):
                survivors = max(1, round(len(routes) * PARAMS.survival**stage))
                rows = self._thin_out(paths, rows, survivors, self.penalties(stage / stages))
            if (stage or stages == 1) and len(self.best) >= PARAMS.long_route:
                self._shorten(paths, rows, until)
            self._anneal(paths, rows, epoch, until)
        return paths

    def _shorten(self, paths: Paths, rows: Integers, until: float) -> None:
        now = self.meter.progress
        end = now + PARAMS.reordering_share * (until - now)
        each = self.meter.moves_until(end) // len(rows)
        kicks = each > PARAMS.moves_per_stop_for_kicks * len(self.best)
        for row in rows:
            if paths.ends[row] >= PARAMS.long_route and self.has_time(end if kicks else until):
                moves = min(each, self.meter.slice()) if kicks else self.meter.moves_until(until)
                made = shorten_row(
                    self.data, paths, row, kicks, self.new_key(), PARAMS.tour_moves_per_move * moves
                )
                self.meter.charge(made // PARAMS.tour_moves_per_move + 1)

    def _thin_out(
        self, paths: Paths, rows: Integers, survivors: int, penalties: Penalties
    ) -> Integers:
        rows = ranked(self.constraints, penalties, paths, rows)
        count = min(PARAMS.donors, len(rows))
        donors = np.empty(count, np.int64)
        for rank in range(count):
            donors[rank] = rows[rank * (len(rows) - 1) // max(count - 1, 1)]
        each, done = 1 + count * len(self.best) // PARAMS.spliced_stops_per_move, 0
        while done < survivors and self.has_time():
            some = rows[done : min(done + 1 + self.meter.slice() // each, survivors)]
            splice_rows(self.data, penalties, paths, some, donors)
            self.meter.charge(each * len(some))
            done += len(some)
        return rows[:survivors]

    def _anneal(self, paths: Paths, rows: Integers, epoch: Epoch, until: float) -> None:
        """In laps, each of which gives every row the same moves and temperatures."""
        meter, fall = self.meter, self.temperatures.last / self.temperatures.first
        while True:
            now = meter.progress  # Numba cannot type an assignment in the loop's condition.
            if now >= until:
                return
            left, moves, cooled = meter.moves_until(until), meter.slice(until), _cooled(epoch, now)
            each = max(1, min(left // len(rows), max(moves // len(rows), min(self.n // 2, moves))))
            temperature = self.leg_energy() * self.temperatures.first * fall**cooled
            factor = fall ** ((_cooled(epoch, until) - cooled) * len(rows) / left)
            cooling, penalties = (
                Cooling(self.new_key(), each, temperature, factor),
                self.penalties(cooled),
            )
            together, lengths, loads = max(1, moves // each), 0.0, 0.0
            for first in range(0, len(rows), together):
                some = rows[first : first + together]
                stops, cost, length, load = anneal_rows(
                    self.data, penalties, self.ruin_params, cooling, paths, some, self.cost
                )
                self.offer(stops, cost)
                meter.charge(each * len(some))
                lengths, loads = lengths + length, loads + load
                if not self.has_time():
                    return
            self.adjust(lengths / len(rows), loads / len(rows))
            if (
                left < 2 * each * len(rows)
                and self.allowance.stop_at < math.inf
                and until < epoch.end
            ):
                return  # What is left of the stage is not worth a lap; the next stage gets it.
