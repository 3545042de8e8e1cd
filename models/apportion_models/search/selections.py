"""What the race pays for length in orienteering, and for load in prize-collecting."""

import math
from functools import cached_property
from typing import ClassVar, NamedTuple

from apportion_models.kernels.appraisal import route_length
from apportion_models.kernels.search.route import Prices
from apportion_models.search.race import Race

_MOST_FIRST_RATE = 0.9  # Of the best route's prize per unit of the limit.
# The rate changes by up to `_STEERING` a lap, until routes are within a stop or so of the limit.
_STEERING, _STEERING_BAND = 0.2, 2
_URGENT_STEERING = 0.5  # While no route is feasible.
_LEAST_QUOTA_RATE = 0.6  # Of a mean leg for a mean load.
_TINY = 1e-100


class Tariff(NamedTuple):
    """Prices, in the rate. That of a breach rises as the field cools, to end within the limit."""

    within: float
    first_breach: float
    last_breach: float

    def breach(self, cooled: float) -> float:
        return self.first_breach + cooled * (self.last_breach - self.first_breach)

    def toward(self, other: Tariff, share: float) -> Tariff:
        return Tariff(*(a * (b / a) ** share for a, b in zip(self, other, strict=True)))


def _steered(rate: float, stops_past: float) -> float:
    change = _STEERING * min(max(stops_past / _STEERING_BAND, -1), 1)
    return min(max(rate * math.exp(change), _TINY**2), _TINY**-2)


class LimitedRace(Race):
    """On a short route one stop is much of the limit, and no rate makes the best route at that rate
    end near it. So the shorter the route, the more the limit is a wall."""

    soft: ClassVar[Tariff]
    hard: ClassVar[Tariff]
    halfway: ClassVar[float]
    """The stops of a route whose tariff is midway between the two."""

    @cached_property
    def tariff(self) -> Tariff:
        return self.soft.toward(self.hard, 1 / (1 + (len(self.best) / self.halfway) ** 3))


class SelectionSearch(LimitedRace):
    heats, halfway = (0.33, 0.08), 28
    soft, hard = Tariff(0.75, 0.5, 0.8), Tariff(0.2, 4, 12)

    @property
    def _prize(self) -> float:
        return -self.cost if self.cost <= 0 else float(self.terrain.rules.prizes[self.best].sum())

    @cached_property
    def _rate(self) -> float:
        """The prize that one more unit of length would buy. It starts as the 1-trees' estimate, but
        no more than the route's own average, and is steered to keep the field at the limit."""
        rules = self.terrain.rules
        mean_prize = max(float(rules.prizes.sum()) / self.n, _TINY)
        average = max(self._prize, mean_prize) / max(rules.limit, _TINY)
        return min(_MOST_FIRST_RATE * average, mean_prize / self.terrain.ascent.price)

    def prices(self, cooled: float) -> Prices:
        rate, tariff = self._rate, self.tariff
        return Prices(tariff.within * rate, tariff.breach(cooled) * rate, 0.0, 0.0, 0.0)

    def leg_energy(self) -> float:
        whole_length = self._rate * self.terrain.rules.limit
        return (min(self._prize, whole_length) if self.cost <= 0 else whole_length) / len(self.best)

    def steer(self, length: float, load: float) -> None:
        legs_over = (length / max(self.terrain.rules.limit, _TINY) - 1) * len(self.best)
        urgency = 1 if self.cost <= 0 else math.exp(_URGENT_STEERING)
        self._rate = _steered(self._rate * urgency, legs_over)


class QuotaSearch(LimitedRace):
    heats, halfway = (0.35, 0.06), 25
    soft, hard = Tariff(0.6, 0.7, 1.0), Tariff(0.15, 3, 10)

    @cached_property
    def _rate(self) -> float:
        """The length that one more unit of load would take."""
        return float(self.terrain.ascent.price * self.terrain.rules.per_load)

    @cached_property
    def _leg(self) -> float:
        usual = 2 * float(self.terrain.graph.scale.mean())
        return min(route_length(self.terrain.metric, self.best) / len(self.best), usual) or usual

    @property
    def _least_rate(self) -> float:
        """The rate is low where penalties alone nearly fill the quota, but a shortfall costs."""
        return float(_LEAST_QUOTA_RATE * self._leg * self.terrain.rules.per_load)

    def prices(self, cooled: float) -> Prices:
        rules, breach = self.terrain.rules, self.tariff.breach(cooled)
        missing_road = rules.ceiling / rules.limit  # Nothing else takes a route over the limit.
        shortfall = breach * max(self._rate, self._least_rate)
        return Prices(1.0, missing_road, self.tariff.within * self._rate, shortfall, 0.0)

    def leg_energy(self) -> float:
        return self._leg

    def steer(self, length: float, load: float) -> None:
        rules = self.terrain.rules
        short = (rules.bound - load) * rules.per_load
        self._rate = _steered(max(self._rate, self._least_rate / 2 * (short > 1)), short)
