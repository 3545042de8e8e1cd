"""Checks a prize-collecting instance, and looks for quick proofs that it has no solution."""

import numpy as np

from apportion.instances import PrizeCollecting, StochasticPrizeCollecting
from apportion.places import Floats, Matrix
from apportion_models.routing.infeasible import require_stops_reached
from apportion_models.routing.layout import lay_out
from apportion_models.routing.legs import Stops
from apportion_models.routing.reach import ruled_out
from apportion_models.routing.validate import require_stops
from apportion_models.validation import infeasible, invalid, require_number
from apportion_models.verification import falls_short, number


def validate_prize_collecting(instance: PrizeCollecting) -> None:
    require_number("min_prize", instance.min_prize)
    require_stops_reached(instance, None)
    _require_quota(instance, instance.prizes[[*{0, instance.end}]], _stops_in_reach(instance))


def validate_stochastic(instance: StochasticPrizeCollecting) -> None:
    require_number("min_prize", instance.min_prize)
    _validate_journey(instance)
    require_stops_reached(instance, None)
    if not instance.prize_deviations[stops := _stops_in_reach(instance)].any():
        _require_quota(instance, np.array([instance.collected_prize]), stops)


def _validate_journey(instance: StochasticPrizeCollecting) -> None:
    require_number("collected_prize", instance.collected_prize)
    require_stops("visited_stops", instance.visited_stops, len(instance.places))
    seen = {0, instance.end}
    for index, stop in enumerate(instance.visited_stops):
        if stop in seen and (index or stop):  # The list may start with the depot.
            cause = "which is the depot, the end, or listed before"
            raise invalid(f"visited_stops[{index}] is {stop}, {cause}")
        seen.add(stop)


def _stops_in_reach(instance: PrizeCollecting) -> Stops:
    stops = lay_out(instance).stops[1:]
    if isinstance(instance.places, Matrix) and len(stops):
        return stops[~ruled_out(instance, stops, lambda out, back: np.isinf(out) | np.isinf(back))]
    return stops


def _require_quota(instance: PrizeCollecting, collected: Floats, stops: Stops) -> None:
    prizes = np.append(collected, instance.prizes[stops])
    if falls_short(total := float(prizes.sum()), instance.min_prize, prizes):
        quota = f"min_prize is {number(instance.min_prize)}"
        raise infeasible(f"{quota}, but all the stops in reach give only {number(total)}")
