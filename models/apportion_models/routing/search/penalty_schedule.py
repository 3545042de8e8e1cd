"""Penalties for a single route that is over its length, or short of its quota. They are multiples
of a rate, the worth of a unit of that limit, which is adjusted to keep the population at the
limit."""

import math
from abc import abstractmethod
from typing import ClassVar, NamedTuple

from apportion_models.declared import jittable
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
_LEAST_RATE, _MOST_RATE = LEAST_AMOUNT**2, LEAST_AMOUNT**-2


class PenaltySchedule(NamedTuple):
    """As multiples of the rate: for a unit within the limit, and for one beyond it. The second
    rises as the population cools, to end within the limit."""

    within: float
    first_breach: float
    last_breach: float


@jittable
def _between(a: float, b: float, share: float) -> float:
    return float(a * (b / a) ** share)


@jittable
def adjusted_rate(rate: float, stops_past: float) -> float:
    change = RATES.largest_step * min(max(stops_past / RATES.band, -1.0), 1.0)
    return min(max(rate * math.exp(change), _LEAST_RATE), _MOST_RATE)


class PenalisedSearch(SuccessiveHalving):
    """On a short route one stop is much of the limit, and no rate makes the best route at that rate
    end near it. So the shorter the route, the more the limit is a wall."""

    soft: ClassVar[PenaltySchedule]
    hard: ClassVar[PenaltySchedule]
    halfway: ClassVar[float]
    """The stops of a route whose schedule is midway between the two."""

    schedule: PenaltySchedule
    rate: float
    """The worth of a unit of the limit."""

    def begin(self) -> None:
        soft, hard = self.soft, self.hard
        share = 1 / (1 + (len(self.best) / self.halfway) ** 3.0)
        self.schedule = PenaltySchedule(
            _between(soft.within, hard.within, share),
            _between(soft.first_breach, hard.first_breach, share),
            _between(soft.last_breach, hard.last_breach, share),
        )
        self.rate = self.first_rate()

    @abstractmethod
    def first_rate(self) -> float: ...

    def breach(self, cooled: float) -> float:
        _, first, last = self.schedule
        return first + cooled * (last - first)
