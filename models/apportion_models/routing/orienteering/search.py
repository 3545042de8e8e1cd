"""What the search pays for length in orienteering."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.jit import kernel
from apportion_models.routing.data_list import DataList
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.orienteering.jumps import jump, refill, travel
from apportion_models.routing.policy.chain_batch import ChainBatch, ChainOutcome, chain_arguments
from apportion_models.routing.search.base import different
from apportion_models.routing.search.linked_route import Penalties
from apportion_models.routing.search.penalty_schedule import (
    LEAST_AMOUNT,
    RATES,
    PenalisedSearch,
    PenaltySchedule,
    adjusted_rate,
)
from apportion_models.routing.search.successive_halving import Temperatures
from apportion_models.routing.solution import no_routes
from apportion_models.routing.vectors import total, total_at


class JumpParams(NamedTuple):
    usual_travel: float = 0.06
    """Of the limit, where stops are spread evenly."""
    most_travel: float = 0.98
    least_rate: float = 1.5
    """The 1-trees' estimate fails on far groups. So the first rate is at least this times the share
    of travel, of the route's prize per unit of its other length."""
    most_share: float = 0.25
    """Of the budget. Up to that, jumps get the share by which travel and unused length are more."""
    members: float = 0.5
    """The most of the population that are jumps."""
    per_member: int = 8
    """The most jumps, for each member of the population."""
    most_moves: int = 30_000
    """A jump cannot be interrupted, so there are none if one takes as long as more moves."""
    pairs_per_move: int = 90
    """Of a stop and a leg, in the time of one of the annealer's moves."""


JUMPS = JumpParams()


class OrienteeringSearch(PenalisedSearch):
    temperatures = Temperatures(first=0.33, last=0.08)
    soft = PenaltySchedule(within=0.75, first_breach=0.5, last_breach=0.8)
    hard = PenaltySchedule(within=0.2, first_breach=4.0, last_breach=12.0)
    halfway = 28

    _fixed_length: float
    """Of the limit: what goes on getting to the stops and back, and buys no prize."""

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [OrienteeringSearch(*chain_arguments(held, batch, index)).run() for index in indices]

    @property
    def _working_length(self) -> float:
        return max(self.constraints.max_length - self._fixed_length, LEAST_AMOUNT)

    @property
    def _prize(self) -> float:
        return -self.cost if self.cost <= 0 else total_at(self.constraints.rewards, self.best)

    def more_starts(self, starts: list[Indices], size: int) -> list[Indices]:
        """Jumps, if much of the limit is unused, or goes on travel between groups of stops."""
        limit = max(self.constraints.max_length, LEAST_AMOUNT)
        idle = 1 - (route_length(self.metric, self.best) - travel(self.data, self.best)) / limit
        share = min(idle - JUMPS.usual_travel, JUMPS.most_share)
        if self.constraints.required_count or share <= 0 or self.cost > 0:
            return starts
        found, until = no_routes(), self.meter.after(share)
        moves = 1 + self.n * len(self.best) // JUMPS.pairs_per_move
        for turn in range(JUMPS.per_member * size * (moves <= JUMPS.most_moves)):
            if not self.has_time(until) or self.meter.moves_until(until) < moves:
                break
            key = self.new_key()
            if turn % 4 == 0 and turn // 4 < len(starts):
                stops, cost = refill(self.data, starts[turn // 4], key)
            else:
                stops, cost = jump(self.data, found[-1] if turn % 4 == 2 else self.best, key)
            self.meter.charge(moves)
            self.offer(stops, cost)
            found.append(stops)
        found = different(found, self.costs_of(found), np.nan)
        return found[: max(int(size * JUMPS.members), 1)] + starts

    def first_rate(self) -> float:
        """The prize that one more unit of length would buy. It starts as the 1-trees' estimate, but
        no more than the route's own average, and is adjusted to keep the population at the
        limit."""
        constraints = self.constraints
        mean_prize = max(total(constraints.rewards) / self.n, LEAST_AMOUNT)
        spare = travel(self.data, self.best)
        self._fixed_length = min(spare, JUMPS.most_travel * constraints.max_length)
        average = max(self._prize, mean_prize) / self._working_length
        travelled = self._fixed_length / max(constraints.max_length, LEAST_AMOUNT)
        least = min(JUMPS.least_rate * travelled, RATES.most_first_rate / 2) * average
        estimate = mean_prize / self.data.ascent.price
        return max(min(RATES.most_first_rate * average, estimate), least)

    def penalties(self, cooled: float) -> Penalties:
        rate = self.rate
        return Penalties(self.schedule.within * rate, self.breach(cooled) * rate, 0.0, 0.0)

    def leg_energy(self) -> float:
        whole_length = self.rate * self._working_length
        return (min(self._prize, whole_length) if self.cost <= 0 else whole_length) / len(self.best)

    def adjust(self, length: float, load: float) -> None:
        legs_over = (length - self.constraints.max_length) / self._working_length * len(self.best)
        urgency = 1.0 if self.cost <= 0 else math.exp(RATES.infeasible_step)
        self.rate = adjusted_rate(self.rate * urgency, legs_over)
