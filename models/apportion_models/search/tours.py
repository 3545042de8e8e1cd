"""The search for tours through every stop.

Where the budget allows, rollouts descend to local optima and are recombined as a population, in
epochs that each run until it has converged. Otherwise one tour is kicked and repaired.
"""

from functools import cached_property

import numpy as np

from apportion_models.kernels.jit import Array
from apportion_models.kernels.search.descent import descend_rows, improve_tour
from apportion_models.kernels.search.population import BARREN, Mating, evolve, found_population
from apportion_models.kernels.search.shortlist import Shortlist, make_shortlist
from apportion_models.kernels.search.tour import MOVES, new_tour, route_length
from apportion_models.kernels.tilt import Tilting
from apportion_models.search.base import PROBE_SEARCHES, Search
from apportion_models.search.one_way import assignment_tours, two_way_version

# The moves that one member takes from rollout to convergence: n * (first + second * n).
_MOVES_PER_STOP, _MOVES_PER_STOP_SQUARED = 85, 0.1
_FEWEST_MEMBERS, _MOST_MEMBERS, _MOST_MEMBER_STOPS = 3, 300, 5_000_000
_BEFORE_HURRYING = 0.85  # Of what is left when a phase begins.
_BARREN_GENERATIONS = 2
_FOR_TWO_WAY = 0.3
_NO_TOUR = np.empty(0, np.uint32)


class TourSearch(Search):
    moves_per_stop = 55
    tilting = Tilting(group=4, favoured=0.0, best=0.15, sampled=2.0, decay=0.9)

    @cached_property
    def _shortlist(self) -> Shortlist:
        return make_shortlist(self.terrain)

    def spend(self) -> None:
        per_member = self.n * (_MOVES_PER_STOP + _MOVES_PER_STOP_SQUARED * self.n)
        most = min(_MOST_MEMBERS, _MOST_MEMBER_STOPS // self.n)
        if not self.terrain.metric.symmetric and self.has_time():
            self.elites += self._descend(np.array(self._one_way_starts()), 1.0)
        while self.has_time():
            size = min(self.meter.affordable(per_member), most)
            if size < _FEWEST_MEMBERS:
                break
            self._recombine(self.elites + self._new_members(max(size - len(self.elites) // 2, 1)))
        self._recombine(self.elites)
        if self.has_time():
            self._kick(self.best if len(self.best) else self.draw_starts(1, 1.0)[0])

    def begin_searches(self) -> list[float]:
        self.elites = self._descend(np.array(self.draw_starts(PROBE_SEARCHES, 1.0)), 1.0)
        return [route_length(self.terrain.metric, tour) for tour in self.elites]

    def _kick(self, stops: Array) -> None:
        metric, tour = self.terrain.metric, new_tour(stops, _NO_TOUR, self.n)
        while self.has_time():
            before, moves = int(tour.counts[MOVES]), self.meter.slice()
            improve_tour(metric, self._shortlist, tour, True, self.new_key(), moves)
            self.meter.charge(int(tour.counts[MOVES]) - before)
        self.offer(tour.order, route_length(metric, tour.order))

    def _one_way_starts(self) -> list[Array]:
        two_way = two_way_version(self)
        if two_way is None:
            return assignment_tours(self)
        work = self.meter.part(_FOR_TWO_WAY, int(self.new_key()))
        if not work.samples:
            return []
        search = TourSearch(two_way, None, work, self.cancelled)
        search.spend()
        self.meter.charge(search.meter.moves, search.meter.rollouts)
        tours = [search.best, search.best[::-1].copy()]
        for tour in tours:
            self.offer(tour, route_length(self.terrain.metric, tour))
        return tours

    def _new_members(self, count: int) -> list[Array]:
        until = self.meter.after(_BEFORE_HURRYING)
        return self._descend(np.array(self.draw_starts(count, until)), until)

    def _descend(self, tours: Array, until: float) -> list[Array]:
        metric, done = self.terrain.metric, 0
        while done < len(tours) and self.has_time(until):
            limits = self.meter.slice(until), self.meter.moves_until(until)
            done, moves = descend_rows(metric, self._shortlist, tours, done, *limits)
            self.meter.charge(moves)
        for tour in tours[:done]:
            self.offer(tour, route_length(metric, tour))
        return list(tours[:done])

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
