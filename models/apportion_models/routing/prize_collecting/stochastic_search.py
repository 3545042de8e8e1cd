"""The search for a plan whose prizes are uncertain.

It solves the certain problem for a few quotas around the real one, adds a reserve to each route,
and keeps the plan with the least expected cost. No prize is ever drawn, so none can leak.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.declared import jittable
from apportion_models.jit import kernel
from apportion_models.routing.constraints import Constraints, with_quota
from apportion_models.routing.construction import construct
from apportion_models.routing.data import ProblemData
from apportion_models.routing.data_list import DataList
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.policy.chain_batch import ChainBatch, ChainOutcome, chain_arguments
from apportion_models.routing.prize_collecting.search import PrizeCollectingSearch
from apportion_models.routing.search.base import Search
from apportion_models.routing.search.successive_halving import SuccessiveHalving
from apportion_models.routing.solution import RouteSolution, no_routes
from apportion_models.routing.vectors import ascending, copy_into, least, total


class StochasticParams(NamedTuple):
    hedges: tuple[float, float, float] = (0.8, 0.0, 1.6)
    """A search for each: the standard deviations by which its quota exceeds the real one."""
    rollouts: int = 40
    """The most that the searches start from."""
    rollout_share: float = 0.3
    """The most of the budget that they take."""


PARAMS = StochasticParams()


@jittable
def _rollouts(samples: int) -> int:
    return min(math.ceil(PARAMS.rollout_share * samples), PARAMS.rollouts)


class StochasticSearch(Search):
    tilt_params = SuccessiveHalving.tilt_params

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [StochasticSearch(*chain_arguments(held, batch, index)).run() for index in indices]

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        return _rollouts(samples), _rollouts(samples)

    def spend(self) -> None:
        count, until = _rollouts(self.meter.samples_left), self.meter.after(PARAMS.rollout_share)
        starts, plans = self.elites + self.draw_starts(count, until), no_routes()
        for hedge in PARAMS.hedges:
            plans.append(self._search(starts, hedge, 1 / (len(PARAMS.hedges) - len(plans))))
        self.leave(plans, starts[: PARAMS.rollouts])

    def _search(self, starts: list[Indices], hedge: float, share: float) -> Indices:
        """Returns the plan that it found."""
        allowance = self.meter.part(share, self.new_key())
        if not allowance.samples or not self.has_time():
            return self.best
        metric, graph, constraints, ascent = self.data
        certain = self._certain(hedge)
        data, start = ProblemData(metric, graph, certain, ascent), self._cut(starts, certain)
        search = PrizeCollectingSearch(data, self.policy, self.how, start, allowance, self.control)
        search.spend()
        self.meter.charge(search.meter.moves, search.meter.rollouts)
        route = search.best.copy()
        stops, cost = construct(metric, constraints, route, self.n)
        if metric.symmetric:
            copy_into(route[1:], search.best[:0:-1].copy())
            reversed_stops, reversed_cost = construct(metric, constraints, route, self.n)
            if reversed_cost < cost:
                stops, cost = reversed_stops, reversed_cost
        self.offer(stops, cost)
        return stops

    def _certain(self, hedge: float) -> Constraints:
        """With no variances, and a quota that is higher by so many standard deviations."""
        constraints = self.constraints
        variances, wanted = (
            constraints.variances,
            max(constraints.quota - constraints.loads[0], 0.0),
        )
        variance = total(variances[1:]) / (self.n - 1) * wanted * constraints.per_load
        most = total(constraints.loads) * (1 - 1e-12)
        quota = min(constraints.quota + hedge * math.sqrt(variance), most)
        return with_quota(constraints, float(quota), variances[:0])

    def _cut(self, starts: list[Indices], certain: Constraints) -> RouteSolution:
        """The best of the plans as routes, with all of them as its rollouts."""
        routes, costs = no_routes(), np.empty(len(starts))
        for place in range(len(starts)):
            stops, costs[place] = evaluate(self.metric, certain, starts[place])
            routes.append(stops)
        drawn, cost = [routes[place] for place in ascending(costs)], costs[least(costs)]
        return RouteSolution(drawn[0], float(cost), True, self.bias[:0], no_routes(), drawn)
