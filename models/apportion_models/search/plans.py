"""The search for a plan whose prizes are uncertain.

It solves the certain problem for a few quotas around the real one, adds a reserve to each route,
and keeps the plan with the least expected cost. No prize is ever drawn, so none can leak.
"""

import math

import numpy as np

from apportion_models.kernels.appraisal import appraised_all
from apportion_models.kernels.construct import construct
from apportion_models.kernels.jit import Array
from apportion_models.progress import Prepared, RouteProgress
from apportion_models.search.base import Search
from apportion_models.search.race import Race
from apportion_models.search.selections import QuotaSearch

# Standard deviations by which a route's expected prize exceeds the quota.
_HEDGES = (0.8, 0.0, 1.6)
_ROLLOUTS, _MOST_FOR_ROLLOUTS = 40, 0.3


class PlanSearch(Search):
    tilting = Race.tilting

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        count = min(math.ceil(_MOST_FOR_ROLLOUTS * samples), _ROLLOUTS)
        return count, count

    def spend(self) -> None:
        starts = self._starts()
        plans = [
            self._search(starts, hedge, 1 / (len(_HEDGES) - index))
            for index, hedge in enumerate(_HEDGES)
        ]
        self.leave(plans, starts[:_ROLLOUTS])

    def _starts(self) -> list[Array]:
        count, _ = self.wants(self.n, self.meter.samples_left, False)
        return self.elites + self.draw_starts(count, self.meter.after(_MOST_FOR_ROLLOUTS))

    def _search(self, starts: list[Array], hedge: float, share: float) -> Array:
        """Returns the plan that it found."""
        metric, rules = self.terrain.metric, self.terrain.rules
        work = self.meter.part(share, int(self.new_key()))
        if not work.samples or not self.has_time():
            return self.best
        wanted = max(rules.bound - rules.loads[0], 0.0)
        deviation = math.sqrt(rules.variances[1:].mean() * wanted * rules.per_load)
        quota = min(rules.bound + hedge * deviation, float(rules.loads.sum()) * (1 - 1e-12))
        certain = rules._replace(bound=quota, variances=rules.variances[:0])
        cut = sorted(appraised_all(metric, certain, starts), key=lambda x: x[1])
        start = RouteProgress(*cut[0], drawn=tuple(stops for stops, _ in cut))
        prepared = Prepared(self.terrain._replace(rules=certain), self.prepared.encode)
        search = QuotaSearch(prepared, start, work, self.control)
        search.spend()
        self.meter.charge(search.meter.moves, search.meter.rollouts)
        routes = [search.best, np.append(search.best[:1], search.best[:0:-1])]
        plans = (
            construct(metric, rules, route, self.n) for route in routes[: 1 + metric.symmetric]
        )
        stops, cost = min(plans, key=lambda plan: plan[1])
        self.offer(stops, cost)
        return stops
