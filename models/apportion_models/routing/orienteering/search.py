"""What the search pays for length in orienteering."""

import math

from apportion_models.jit import kernel
from apportion_models.routing.data_list import DataList
from apportion_models.routing.policy.chain_batch import ChainBatch, ChainOutcome, chain_arguments
from apportion_models.routing.search.linked_route import Penalties
from apportion_models.routing.search.penalty_schedule import (
    LEAST_AMOUNT,
    RATES,
    PenalisedSearch,
    PenaltySchedule,
    adjusted_rate,
)
from apportion_models.routing.search.successive_halving import Temperatures
from apportion_models.routing.vectors import total, total_at


class OrienteeringSearch(PenalisedSearch):
    temperatures = Temperatures(first=0.33, last=0.08)
    soft = PenaltySchedule(within=0.75, first_breach=0.5, last_breach=0.8)
    hard = PenaltySchedule(within=0.2, first_breach=4.0, last_breach=12.0)
    halfway = 28

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [OrienteeringSearch(*chain_arguments(held, batch, index)).run() for index in indices]

    @property
    def _prize(self) -> float:
        return -self.cost if self.cost <= 0 else total_at(self.constraints.rewards, self.best)

    def first_rate(self) -> float:
        """The prize that one more unit of length would buy. It starts as the 1-trees' estimate, but
        no more than the route's own average, and is adjusted to keep the population at the
        limit."""
        constraints = self.constraints
        mean_prize = max(total(constraints.rewards) / self.n, LEAST_AMOUNT)
        average = max(self._prize, mean_prize) / max(constraints.max_length, LEAST_AMOUNT)
        return min(RATES.most_first_rate * average, mean_prize / self.data.ascent.price)

    def penalties(self, cooled: float) -> Penalties:
        rate = self.rate
        return Penalties(self.schedule.within * rate, self.breach(cooled) * rate, 0.0, 0.0)

    def leg_energy(self) -> float:
        whole_length = self.rate * self.constraints.max_length
        return (min(self._prize, whole_length) if self.cost <= 0 else whole_length) / len(self.best)

    def adjust(self, length: float, load: float) -> None:
        legs_over = (length / max(self.constraints.max_length, LEAST_AMOUNT) - 1) * len(self.best)
        urgency = 1.0 if self.cost <= 0 else math.exp(RATES.infeasible_step)
        self.rate = adjusted_rate(self.rate * urgency, legs_over)
