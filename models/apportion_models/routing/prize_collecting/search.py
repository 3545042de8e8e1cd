"""What the search pays for load in prize-collecting."""

from functools import cached_property

from apportion_models.routing.evaluation import route_length
from apportion_models.routing.search.linked_routes import Penalties
from apportion_models.routing.search.penalty_schedule import (
    RATES,
    PenalisedSearch,
    PenaltySchedule,
    adjusted_rate,
)
from apportion_models.routing.search.successive_halving import Temperatures


class PrizeCollectingSearch(PenalisedSearch):
    temperatures = Temperatures(first=0.35, last=0.06)
    soft = PenaltySchedule(within=0.6, first_breach=0.7, last_breach=1.0)
    hard = PenaltySchedule(within=0.15, first_breach=3, last_breach=10)
    halfway = 25

    @cached_property
    def _rate(self) -> float:
        """The length that one more unit of load would take."""
        return float(self.data.ascent.price * self.data.constraints.per_load)

    @cached_property
    def _leg(self) -> float:
        usual = 2 * float(self.data.graph.scale.mean())
        return min(route_length(self.data.metric, self.best) / len(self.best), usual) or usual

    @property
    def _least_rate(self) -> float:
        """The rate is low where penalties alone nearly fill the quota, but a shortfall costs."""
        return float(RATES.least_quota_rate * self._leg * self.data.constraints.per_load)

    def penalties(self, cooled: float) -> Penalties:
        constraints, breach = self.data.constraints, self.schedule.breach(cooled)
        missing_road = (
            constraints.infeasible_cost / constraints.max_length
        )  # Nothing else takes a route over the limit.
        shortfall = breach * max(self._rate, self._least_rate)
        return Penalties(1.0, missing_road, self.schedule.within * self._rate, shortfall, 0.0)

    def leg_energy(self) -> float:
        return self._leg

    def adjust(self, length: float, load: float) -> None:
        constraints = self.data.constraints
        short = (constraints.quota - load) * constraints.per_load
        self._rate = adjusted_rate(max(self._rate, self._least_rate / 2 * (short > 1)), short)
