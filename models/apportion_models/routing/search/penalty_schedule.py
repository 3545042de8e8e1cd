"""Penalties for a single route that is over its length, or short of its quota. They are multiples
of a rate, the worth of a unit of that limit, which is adjusted to keep the population at the
limit."""

import math
from functools import cached_property
from typing import ClassVar, NamedTuple

from apportion_models.routing.search.successive_halving import SuccessiveHalving


class RateParams(NamedTuple):
    most_first_rate: float = 0.9
    """Of orienteering: the share of the best route's prize per unit of its limit."""
    largest_step: float = 0.2
    """By which the logarithm of the rate changes after a lap."""
    band: int = 2
    """In stops past the limit. Within it, the step is smaller in proportion."""
    infeasible_step: float = 0.5
    """The same, added while no route is feasible."""
    least_quota_rate: float = 0.6
    """Of prize-collecting: the share of a mean leg that a mean load is worth."""


RATES = RateParams()
LEAST_AMOUNT = 1e-100  # Stands in for a prize or a limit of zero.


class PenaltySchedule(NamedTuple):
    """As multiples of the rate: for a unit within the limit, and for one beyond it. The second
    rises as the population cools, to end within the limit."""

    within: float
    first_breach: float
    last_breach: float

    def breach(self, cooled: float) -> float:
        return self.first_breach + cooled * (self.last_breach - self.first_breach)

    def toward(self, other: PenaltySchedule, share: float) -> PenaltySchedule:
        return PenaltySchedule(*(a * (b / a) ** share for a, b in zip(self, other, strict=True)))


def adjusted_rate(rate: float, stops_past: float) -> float:
    change = RATES.largest_step * min(max(stops_past / RATES.band, -1), 1)
    return min(max(rate * math.exp(change), LEAST_AMOUNT**2), LEAST_AMOUNT**-2)


class PenalisedSearch(SuccessiveHalving):
    """On a short route one stop is much of the limit, and no rate makes the best route at that rate
    end near it. So the shorter the route, the more the limit is a wall."""

    soft: ClassVar[PenaltySchedule]
    hard: ClassVar[PenaltySchedule]
    halfway: ClassVar[float]
    """The stops of a route whose schedule is midway between the two."""

    @cached_property
    def schedule(self) -> PenaltySchedule:
        return self.soft.toward(self.hard, 1 / (1 + (len(self.best) / self.halfway) ** 3))
