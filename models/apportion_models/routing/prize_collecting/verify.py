"""Scores a prize-collecting route or plan on the caller's own numbers. It shares no code with the
kernels."""

import numpy as np
from scipy import special

from apportion.instances import PrizeCollecting, StochasticPrizeCollecting
from apportion.messages import Route
from apportion_models.routing.legs import leg_lengths
from apportion_models.routing.verify import (
    Answer,
    Trace,
    only_route,
    prizes_on,
    total_length,
)
from apportion_models.verification import (
    RELATIVE_TOLERANCE,
    BrokenConstraintError,
    IncompleteError,
    falls_short,
    number,
)

_SURE = 3  # Standard deviations by which a plan's expected prize exceeds the quota.


def verify_prize_collecting(instance: PrizeCollecting, traced: Trace) -> Answer:
    route, unvisited = only_route(traced), traced.unvisited
    prizes, quota = prizes_on(traced, instance.prizes), instance.min_prize
    if falls_short(prize := float(prizes.sum()), quota, prizes):
        cause = f"the prize is {number(prize)}, short of min_prize {number(quota)}"
        raise IncompleteError(cause)
    return Answer(route.length + float(instance.penalties[unvisited].sum()), (route,), unvisited)


def verify_plan(instance: StochasticPrizeCollecting, traced: Trace) -> Answer:
    """The one route is the whole plan. Index k stands for leaving it after k of its stops."""
    ((stops, legs),), unvisited = traced
    total_length(legs)
    plan = stops[: len(stops) - (not instance.open)]
    prizes = np.append(instance.collected_prize, instance.prizes[plan[1:]])
    quota = instance.min_prize
    surplus = prizes.cumsum() - quota
    deviation = np.sqrt(np.append(0, instance.prize_deviations[plan[1:]] ** 2).cumsum())
    as_expected = surplus >= (
        -RELATIVE_TOLERANCE * quota if (np.append(prizes, quota) % 1).any() else 0
    )
    if len(unvisited) and not (as_expected[-1] and max(surplus[-1], 0) >= _SURE * deviation[-1]):
        raise BrokenConstraintError(f"the plan is not sure to collect min_prize {number(quota)}")
    uncertain = special.ndtr(surplus / np.where(deviation > 0, deviation, 1))
    met = np.where(deviation > 0, uncertain, as_expected)
    earliest = max(np.flatnonzero(np.isin(plan, instance.required_stops)), default=0)
    met[:earliest], met[-1], as_expected[:earliest], as_expected[-1] = 0, 1, False, True
    met = np.minimum.accumulate(met[::-1])[::-1]
    lengths = np.append(0, legs[: len(plan) - 1].cumsum())
    if not instance.open:
        lengths += leg_lengths(instance.places, plan, np.full(len(plan), instance.end))
    later = np.append(instance.penalties[plan[:0:-1]].cumsum()[::-1], 0)
    costs = lengths + later + instance.penalties[unvisited].sum()
    expected = np.diff(met, prepend=0) @ np.minimum.accumulate(costs[::-1])[::-1]
    last = as_expected.argmax() + costs[as_expected.argmax() :].argmin()
    route = Route((*plan[: last + 1].tolist(), *stops[len(plan) :].tolist()), float(lengths[last]))
    return Answer(float(expected), (route,), unvisited, tuple(plan[last + 1 :].tolist()))
