"""The search for tours through every stop.

Where the budget allows, rollouts descend to local optima and are recombined as a population, in
epochs that each run until it has converged. Otherwise one tour is kicked and repaired.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Indices
from apportion_models.declared import jittable
from apportion_models.jit import kernel
from apportion_models.routing.data import ProblemData
from apportion_models.routing.data_list import DataList
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.metric import Metric
from apportion_models.routing.neighbours import Graph
from apportion_models.routing.policy.chain_batch import ChainBatch, ChainOutcome, chain_arguments
from apportion_models.routing.policy.tilt import TiltParams
from apportion_models.routing.search.base import Search
from apportion_models.routing.search.candidate_edges import CandidateEdges, candidate_edges
from apportion_models.routing.search.iterated_local_search import (
    descend_rows,
    improve_tour,
    shortest_row,
)
from apportion_models.routing.search.tour import MOVES, new_tour
from apportion_models.routing.solution import no_routes
from apportion_models.routing.tsp.genetic_algorithm import (
    STALLED,
    CrossoverParams,
    evolve,
    new_population,
)
from apportion_models.routing.vectors import ascending, copy_into, least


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


PARAMS = TourParams()


@jittable
def _moves_per_member(n: int) -> float:
    return n * (PARAMS.member_moves_per_stop + PARAMS.member_moves_per_stop_squared * n)


@jittable
def _most_members(n: int) -> int:
    return min(PARAMS.most_members, PARAMS.most_stops // n)


class TourSearch(Search):
    """For a closed tour on two-way roads."""

    moves_per_stop = 55
    tilt_params = TiltParams(group=4, favoured=0.0, best=0.15, sampled=2.0, decay=0.9)

    loop_metric: Metric
    loop_graph: Graph
    """The two are where the search takes place."""
    candidates: CandidateEdges

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [TourSearch(*chain_arguments(held, batch, index)).run() for index in indices]

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        members = int(samples / (1 + _moves_per_member(n) / (cls.moves_per_stop * n)))
        count = max(min(members, _most_members(n)), 1)
        return count, count

    def begin(self) -> None:
        self.search_on(self.data)

    def search_on(self, loop: ProblemData) -> None:
        self.loop_metric, self.loop_graph = loop.metric, loop.graph
        self.candidates = candidate_edges(loop)

    def looped(self, stops: Indices) -> Indices:
        """As the search sees it."""
        return stops

    def driven(self, tour: Indices) -> Indices:
        """The reverse."""
        return tour

    def spend(self) -> None:
        self.begin()
        while self.has_time():
            size = min(self.meter.affordable(_moves_per_member(self.n)), _most_members(self.n))
            if size < PARAMS.fewest_members:
                break
            kept, until = self.elites[:size], self.meter.after(PARAMS.share_before_greedy)
            starts = self.draw_starts(max(size - len(kept) // 2, 1), until)
            members = kept + self.descend(starts, until)
            self._recombine(members)
            if self.allowance.probe:
                self.leave([self.driven(tour) for tour in members], no_routes())
        self._recombine(self.elites)
        if self.has_time():
            self._kick(self.best if len(self.best) else self.draw_starts(1, 1.0)[0])

    def _table(self, tours: list[Indices]) -> IndexTable:
        table = np.empty((len(tours), len(self.loop_graph.scale)), np.uint32)
        for row in range(len(tours)):
            copy_into(table[row], self.looped(tours[row]))
        return table

    def _kick(self, stops: Indices) -> None:
        stops = self.looped(stops)
        tour = new_tour(stops, stops[:0], len(stops))
        while self.has_time():
            before, moves = int(tour.counts[MOVES]), self.meter.slice()
            improve_tour(self.loop_metric, self.candidates, tour, True, self.new_key(), moves)
            self.meter.charge(int(tour.counts[MOVES]) - before)
            if self.is_watched:
                self.show(self.driven(tour.order))
        self.offer_tour(tour.order)

    def offer_tour(self, tour: Indices) -> None:
        stops = self.driven(tour)
        self.offer(stops, route_length(self.metric, stops))

    def descend(self, starts: list[Indices], until: float) -> list[Indices]:
        metric, tours, done = self.loop_metric, self._table(starts), 0
        while done < len(tours) and self.has_time(until):
            moves, most_moves = self.meter.slice(until), self.meter.moves_until(until)
            done, moves = descend_rows(metric, self.candidates, tours, done, moves, most_moves)
            self.meter.charge(moves)
        if done:
            self.offer_tour(tours[shortest_row(metric, tours[:done])])
        return [tours[row] for row in range(done)]

    def _recombine(self, tours: list[Indices]) -> None:
        """A population that has not converged as the budget nears its end turns greedy, and sheds
        its worse half again and again."""
        metric, graph, hurried = self.loop_metric, self.loop_graph, False
        while len(tours) > 1 and self.has_time():
            population = new_population(metric, self._table(tours))
            until = self.meter.after(0.5 if hurried else PARAMS.share_before_greedy)
            patience = PARAMS.stalled_generations * len(tours)
            how = CrossoverParams(self.candidates.least_gain, hurried, patience)
            while self.has_time(until) and population.counts[STALLED] < patience:
                moves = self.meter.slice(until)
                self.meter.charge(evolve(metric, graph, population, how, self.new_key(), moves))
                if self.is_watched:
                    self.show(self.driven(population.orders[least(population.lengths)]))
            ranking = ascending(population.lengths)[: max(2, len(tours) // 2)]
            tours = [population.orders[row] for row in ranking]
            self.offer_tour(tours[0])
            if population.counts[STALLED] >= patience:
                break
            hurried = True
        self.elites = [self.best]
