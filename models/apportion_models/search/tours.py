"""The search for tours through every stop.

Where the budget allows, rollouts descend to local optima and are recombined as a population, in
epochs that each run until it has converged. Otherwise one tour is kicked and repaired.
"""

from functools import cached_property

import numpy as np

from apportion_models.kernels.jit import Array
from apportion_models.kernels.search.descent import improve_tour
from apportion_models.kernels.search.population import BARREN, Mating, evolve, found_population
from apportion_models.kernels.search.shortlist import Shortlist, make_shortlist
from apportion_models.kernels.search.tour import MOVES, QUEUE_SIZE, new_tour, route_length
from apportion_models.kernels.tilt import Tilting
from apportion_models.search.base import Search

# The moves that one member takes from rollout to convergence: n * (first + second * n).
_MOVES_PER_STOP, _MOVES_PER_STOP_SQUARED = 70, 0.1
_FEWEST_MEMBERS, _MOST_MEMBERS, _MOST_MEMBER_STOPS = 3, 300, 5_000_000
_BEFORE_HURRYING = 0.85  # Of what is left when a phase begins.
_BARREN_GENERATIONS = 2
_NO_TOUR = np.empty(0, np.uint32)


class TourSearch(Search):
    moves_per_stop = 55
    probe_rollout_share = 0.0
    tilting = Tilting(group=4, favoured=0.0, best=0.0, sampled=2.0, decay=0.9)

    @cached_property
    def _shortlist(self) -> Shortlist:
        return make_shortlist(self.terrain)

    def spend(self) -> None:
        per_member = self.n * (_MOVES_PER_STOP + _MOVES_PER_STOP_SQUARED * self.n)
        most = min(_MOST_MEMBERS, _MOST_MEMBER_STOPS // self.n)
        while self.has_time():
            size = min(int(self.meter.moves_until(1.0) / per_member), most)
            if size < _FEWEST_MEMBERS:
                break
            self._recombine(self.elites + self._new_members(max(size - len(self.elites) // 2, 1)))
        self._recombine(self.elites)
        self.improve(self.best if len(self.best) else self.draw_starts(1, 1.0)[0], 1.0)

    def improve(self, stops: Array, until: float) -> tuple[Array, float]:
        return self._descend(stops, _NO_TOUR, until, kicks=True)

    def _descend(
        self, stops: Array, settled: Array, until: float, kicks: bool
    ) -> tuple[Array, float]:
        metric, tour = self.terrain.metric, new_tour(stops, settled)
        while (kicks or tour.counts[QUEUE_SIZE]) and self.has_time(until):
            before, moves = int(tour.counts[MOVES]), self.meter.slice(until)
            improve_tour(metric, self._shortlist, tour, kicks, self.new_key(), moves)
            self.meter.charge(int(tour.counts[MOVES]) - before)
        length = route_length(metric, tour.order)
        self.offer(tour.order, length)
        return tour.order, length

    def _new_members(self, count: int) -> list[Array]:
        members, until = [_NO_TOUR], self.meter.after(_BEFORE_HURRYING)
        for stops in self.draw_starts(count, until):
            if self.has_time(until):
                members.append(self._descend(stops, members[-1], 1.0, kicks=False)[0])
        return members[1:]

    def _recombine(self, tours: list[Array]) -> None:
        """A population that has not converged as the budget nears its end turns greedy, and sheds
        its worse half again and again."""
        metric, graph, hurried = self.terrain.metric, self.terrain.graph, False
        while len(tours) > 1 and self.has_time():
            population = found_population(metric, np.array(tours))
            until = self.meter.after(0.5 if hurried else _BEFORE_HURRYING)
            how = Mating(self._shortlist.least_gain, hurried, _BARREN_GENERATIONS * len(tours))
            while self.has_time(until) and population.counts[BARREN] < how.patience:
                moves = self.meter.slice(until)
                self.meter.charge(evolve(metric, graph, population, how, self.new_key(), moves))
            ranking = population.lengths.argsort(kind="stable")
            tours = list(population.orders[ranking[: max(2, len(ranking) // 2)]])
            self.offer(tours[0], route_length(metric, tours[0]))
            if population.counts[BARREN] >= how.patience:
                break
            hurried = True
        self.elites = [self.best]
