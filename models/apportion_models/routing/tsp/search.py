"""The search for tours through every stop.

Where the budget allows, rollouts descend to local optima and are recombined as a population, in
epochs that each run until it has converged. Otherwise one tour is kicked and repaired.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.data import ProblemData
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.policy.tilt import TiltParams
from apportion_models.routing.search.base import Search
from apportion_models.routing.search.candidate_edges import CandidateEdges, candidate_edges
from apportion_models.routing.search.iterated_local_search import (
    descend_rows,
    improve_tour,
    shortest_row,
)
from apportion_models.routing.search.tour import MOVES, new_tour
from apportion_models.routing.tsp.asymmetric import assignment_tours, two_way_version
from apportion_models.routing.tsp.genetic_algorithm import (
    STALLED,
    CrossoverParams,
    evolve,
    new_population,
)
from apportion_models.routing.tsp.open_tours import from_loop, loop_version, to_loop


class TourParams(NamedTuple):
    member_moves_per_stop: int = 85
    member_moves_per_stop_squared: float = 0.1
    """One member takes n * (the first + the second * n) moves, from its rollout to convergence."""
    fewest_members: int = 3
    """A budget too small for these goes to kicks."""
    most_members: int = 300
    most_stops: int = 5_000_000
    """Of all the members together, so that memory does not grow with the budget."""
    share_before_greedy: float = 0.85
    """Of what is left when a phase begins. After it, a population must converge at once."""
    stalled_generations: int = 2
    """With no better child for so many, a population has converged."""
    symmetric_share: float = 0.3
    """Of the budget, for the symmetric version of nearly symmetric roads."""


PARAMS = TourParams()
_NO_TOUR = np.empty(0, np.uint32)


def _moves_per_member(n: int) -> float:
    return n * (PARAMS.member_moves_per_stop + PARAMS.member_moves_per_stop_squared * n)


def _most_members(n: int) -> int:
    return min(PARAMS.most_members, PARAMS.most_stops // n)


class TourSearch(Search):
    moves_per_stop = 55
    tilt_params = TiltParams(group=4, favoured=0.0, best=0.15, sampled=2.0, decay=0.9)

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        members = int(samples / (1 + _moves_per_member(n) / (cls.moves_per_stop * n)))
        count = max(min(members, _most_members(n)), 1)
        return count, count

    @cached_property
    def _loop(self) -> ProblemData:
        """Where the search takes place."""
        return loop_version(self.data)

    @cached_property
    def _candidates(self) -> CandidateEdges:
        return candidate_edges(self._loop)

    def spend(self) -> None:
        if not self._loop.metric.symmetric and self.has_time():
            self.elites += self._descend(self._one_way_starts(), 1.0)
        while self.has_time():
            size = self.meter.affordable(_moves_per_member(self.n))
            if (size := min(size, _most_members(self.n))) < PARAMS.fewest_members:
                break
            kept = self.elites[:size]
            members = kept + self._new_members(max(size - len(kept) // 2, 1))
            self._recombine(members)
            if self.allowance.probe:
                self.leave([self._driven(tour) for tour in members], [])
        self._recombine(self.elites)
        if self.has_time():
            self._kick(self.best if len(self.best) else self.draw_starts(1, 1.0)[0])

    def _looped(self, tours: list[Array]) -> Array:
        size = len(self._loop.graph.scale)
        looped = tours if size == self.n else [to_loop(tour, size) for tour in tours]
        return np.array(looped, np.uint32).reshape(-1, size)

    def _driven(self, tour: Array) -> Array:
        return tour if len(tour) == self.n else from_loop(tour)

    def _kick(self, stops: Array) -> None:
        (stops,) = self._looped([stops])
        tour = new_tour(stops, _NO_TOUR, len(stops))
        while self.has_time():
            before, moves = int(tour.counts[MOVES]), self.meter.slice()
            improve_tour(self._loop.metric, self._candidates, tour, True, self.new_key(), moves)
            self.meter.charge(int(tour.counts[MOVES]) - before)
            if self.is_watched:
                self.show(self._driven(tour.order))
        self._offer(tour.order)

    def _offer(self, tour: Array) -> None:
        stops = self._driven(tour)
        self.offer(stops, route_length(self.data.metric, stops))

    def _one_way_starts(self) -> list[Array]:
        two_way = two_way_version(self)
        if two_way is None:
            return assignment_tours(self)
        allowance = self.meter.part(PARAMS.symmetric_share, int(self.new_key()))
        if not allowance.samples:
            return []
        search = TourSearch(two_way, None, allowance, self.control)
        search.spend()
        self.meter.charge(search.meter.moves, search.meter.rollouts)
        tours = [search.best, search.best[::-1].copy()]
        for tour in tours:
            self._offer(tour)
        return tours

    def _new_members(self, count: int) -> list[Array]:
        until = self.meter.after(PARAMS.share_before_greedy)
        return self._descend(self.draw_starts(count, until), until)

    def _descend(self, starts: list[Array], until: float) -> list[Array]:
        metric, tours, done = self._loop.metric, self._looped(starts), 0
        while done < len(tours) and self.has_time(until):
            limits = self.meter.slice(until), self.meter.moves_until(until)
            done, moves = descend_rows(metric, self._candidates, tours, done, *limits)
            self.meter.charge(moves)
        if done:
            self._offer(tours[shortest_row(metric, tours[:done])])
        return list(tours[:done])

    def _recombine(self, tours: list[Array]) -> None:
        """A population that has not converged as the budget nears its end turns greedy, and sheds
        its worse half again and again."""
        metric, graph, hurried = self._loop.metric, self._loop.graph, False
        while len(tours) > 1 and self.has_time():
            population = new_population(metric, self._looped(tours))
            until = self.meter.after(0.5 if hurried else PARAMS.share_before_greedy)
            how = CrossoverParams(
                self._candidates.least_gain, hurried, PARAMS.stalled_generations * len(tours)
            )
            while self.has_time(until) and population.counts[STALLED] < how.patience:
                moves = self.meter.slice(until)
                self.meter.charge(evolve(metric, graph, population, how, self.new_key(), moves))
                if self.is_watched:
                    self.show(self._driven(population.orders[population.lengths.argmin()]))
            ranking = population.lengths.argsort(kind="stable")
            tours = list(population.orders[ranking[: max(2, len(ranking) // 2)]])
            self._offer(tours[0])
            if population.counts[STALLED] >= how.patience:
                break
            hurried = True
        self.elites = [self.best]
