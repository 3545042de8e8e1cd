"""What the search pays for load in prize-collecting."""

from apportion_models.jit import kernel
from apportion_models.routing.data_list import DataList
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.policy.chain_batch import ChainBatch, ChainOutcome, chain_arguments
from apportion_models.routing.search.linked_route import Penalties
from apportion_models.routing.search.penalty_schedule import (
    RATES,
    PenalisedSearch,
    PenaltySchedule,
    adjusted_rate,
)
from apportion_models.routing.search.successive_halving import Temperatures
from apportion_models.routing.vectors import total


class PrizeCollectingSearch(PenalisedSearch):
    temperatures = Temperatures(first=0.35, last=0.06)
    soft = PenaltySchedule(within=0.6, first_breach=0.7, last_breach=1.0)
    hard = PenaltySchedule(within=0.15, first_breach=3.0, last_breach=10.0)
    halfway = 25

    _leg: float

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [
            PrizeCollectingSearch(*chain_arguments(held, batch, index)).run() for index in indices
        ]

    def first_rate(self) -> float:
        """The length that one more unit of load would take."""
        usual = 2 * total(self.data.graph.scale) / self.n
        self._leg = min(route_length(self.metric, self.best) / len(self.best), usual) or usual
        return float(self.data.ascent.price * self.constraints.per_load)

    @property
    def _least_rate(self) -> float:
        """The rate is low where penalties alone nearly fill the quota, but a shortfall costs."""
        return float(RATES.least_quota_rate * self._leg * self.constraints.per_load)

    def penalties(self, cooled: float) -> Penalties:
        constraints, breach = self.constraints, self.breach(cooled)
        # Nothing else takes a route over the limit.
        missing_road = constraints.infeasible_cost / constraints.max_length
        shortfall = breach * max(self.rate, self._least_rate)
        return Penalties(1.0, missing_road, self.schedule.within * self.rate, shortfall)

    def leg_energy(self) -> float:
        return self._leg

    def adjust(self, length: float, load: float) -> None:
        constraints = self.constraints
        short = (constraints.quota - load) * constraints.per_load
        self.rate = adjusted_rate(max(self.rate, self._least_rate / 2 * (short > 1)), short)
