"""The search for a tour whose direction matters: one on one-way roads, or one with an end."""

from typing import Any, ClassVar

from apportion_models.arrays import Indices
from apportion_models.routing.solution import NO_SOLUTION
from apportion_models.routing.tsp.asymmetric import assignment_tours, two_way_version
from apportion_models.routing.tsp.open_tours import from_loop, loop_version, to_loop
from apportion_models.routing.tsp.search import TourSearch

_SYMMETRIC_SHARE = 0.3  # Of the budget, for the symmetric version of nearly symmetric roads.


class DirectedTourSearch(TourSearch):
    """It runs only in Python."""

    run_all: ClassVar[Any] = None

    def begin(self) -> None:
        self.search_on(loop_version(self.data))
        if not self.loop_metric.symmetric and self.has_time():
            self.elites += self.descend(self._one_way_starts(), 1.0)

    def looped(self, stops: Indices) -> Indices:
        return to_loop(stops, len(self.loop_graph.scale))

    def driven(self, tour: Indices) -> Indices:
        return tour if len(tour) == self.n else from_loop(tour)

    def _one_way_starts(self) -> list[Indices]:
        two_way = two_way_version(self.data)
        if two_way is None:
            return assignment_tours(self)
        allowance = self.meter.part(_SYMMETRIC_SHARE, self.new_key())
        if not allowance.samples:
            return []
        search = TourSearch(two_way, self.policy, self.how, NO_SOLUTION, allowance, self.control)
        search.spend()
        self.meter.charge(search.meter.moves, search.meter.rollouts)
        tours = [search.best, search.best[::-1].copy()]
        for tour in tours:
            self.offer_tour(tour)
        return tours
