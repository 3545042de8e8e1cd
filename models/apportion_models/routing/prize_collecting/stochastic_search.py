"""The search for a plan whose prizes are uncertain.

It solves the certain problem for a few quotas around the real one, adds a reserve to each route,
and keeps the plan with the least expected cost. No prize is ever drawn, so none can leak.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.construction import construct
from apportion_models.routing.evaluation import evaluate_all
from apportion_models.routing.prize_collecting.search import PrizeCollectingSearch
from apportion_models.routing.search.base import Search
from apportion_models.routing.search.successive_halving import SuccessiveHalving
from apportion_models.routing.solution import Prepared, RouteSolution


class StochasticParams(NamedTuple):
    hedges: tuple[float, float, float] = (0.8, 0.0, 1.6)
    """A search for each: the standard deviations by which its quota exceeds the real one."""
    rollouts: int = 40
    """The most that the searches start from."""
    rollout_share: float = 0.3
    """The most of the budget that they take."""


PARAMS = StochasticParams()


class StochasticSearch(Search):
    tilt_params = SuccessiveHalving.tilt_params

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        count = min(math.ceil(PARAMS.rollout_share * samples), PARAMS.rollouts)
        return count, count

    def spend(self) -> None:
        starts = self._starts()
        plans = [
            self._search(starts, hedge, 1 / (len(PARAMS.hedges) - index))
            for index, hedge in enumerate(PARAMS.hedges)
        ]
        self.leave(plans, starts[: PARAMS.rollouts])

    def _starts(self) -> list[Array]:
        count, _ = self.wants(self.n, self.meter.samples_left, False)
        return self.elites + self.draw_starts(count, self.meter.after(PARAMS.rollout_share))

    def _search(self, starts: list[Array], hedge: float, share: float) -> Array:
        """Returns the plan that it found."""
        metric, constraints = self.data.metric, self.data.constraints
        allowance = self.meter.part(share, int(self.new_key()))
        if not allowance.samples or not self.has_time():
            return self.best
        wanted = max(constraints.quota - constraints.loads[0], 0.0)
        deviation = math.sqrt(constraints.variances[1:].mean() * wanted * constraints.per_load)
        quota = min(
            constraints.quota + hedge * deviation, float(constraints.loads.sum()) * (1 - 1e-12)
        )
        certain = constraints._replace(quota=quota, variances=constraints.variances[:0])
        cut = sorted(evaluate_all(metric, certain, starts), key=lambda x: x[1])
        start = RouteSolution(*cut[0], drawn=tuple(stops for stops, _ in cut))
        prepared = Prepared(self.data._replace(constraints=certain), self.prepared.encode)
        search = PrizeCollectingSearch(prepared, start, allowance, self.control)
        search.spend()
        self.meter.charge(search.meter.moves, search.meter.rollouts)
        routes = [search.best, np.append(search.best[:1], search.best[:0:-1])]
        plans = (
            construct(metric, constraints, route, self.n)
            for route in routes[: 1 + metric.symmetric]
        )
        stops, cost = min(plans, key=lambda plan: plan[1])
        self.offer(stops, cost)
        return stops
