"""Random instances of mixed sizes and layouts. Shipped models see no other data."""

import numpy as np
from numpy.random import Generator

from apportion.instances import (
    Knapsack,
    Options,
    Orienteering,
    PrizeCollecting,
    StochasticPrizeCollecting,
    Tsp,
    VehicleRouting,
)
from apportion.places import Floats
from apportion_models.routing.legs import leg_lengths
from apportion_training.maps import random_places, random_points
from apportion_training.routing.days import random_day
from apportion_training.sources import Source, log_uniform


def random_tsp(rng: Generator, n: int) -> Tsp:
    return Tsp(random_places(rng, random_points(rng, n)))


def random_orienteering(rng: Generator, n: int) -> Orienteering:
    """Prizes of Fischetti, Salazar and Toth's three kinds: by distance, random, and equal."""
    points = random_points(rng, n)
    from_depot = np.hypot(*(points - points[0]).T)
    by_distance = 1 + np.floor(99 * from_depot / (from_depot.max() or 1))
    kinds = (by_distance,) * 3 + (rng.integers(1, 101, n),) * 2 + (np.ones(n),)
    prizes = kinds[rng.integers(len(kinds))] / 100
    prizes[0] = 0
    full_tour = 1.9 * np.sqrt(n * points.var(axis=0).sum())
    limit = max(full_tour * rng.triangular(0.1, 0.5, 1.0), 2.2 * np.quantile(from_depot, 0.3))
    return Orienteering(random_places(rng, points), prizes, limit)


def _ends(rng: Generator, n: int) -> Options:
    ends: list[Options] = [{"open": True}, {"end": n - 1}, *[Options()] * 14]
    return ends[rng.integers(len(ends))]


def _quota_numbers(rng: Generator, points: Floats) -> tuple[Floats, Floats, float]:
    """Prizes, penalties around the length of a step, and a quota."""
    n = len(points)
    prizes = rng.random(n) if rng.random() < 0.85 else np.ones(n)
    step = 2.4 * np.sqrt(points.var(axis=0).sum() / n)
    penalties = rng.random(n) * step * 1.2 * np.exp(rng.normal(-0.1, 0.4))
    prizes[0] = 0
    return prizes, penalties, prizes.sum() * rng.triangular(0.05, 0.5, 0.9)


def random_prize_collecting(rng: Generator, n: int) -> PrizeCollecting:
    points = random_points(rng, n)
    return PrizeCollecting(
        random_places(rng, points), *_quota_numbers(rng, points), **_ends(rng, n)
    )


def random_stochastic(rng: Generator, n: int) -> StochasticPrizeCollecting:
    """Most are under way, since a vehicle asks again after every stop."""
    points = random_points(rng, n)
    prizes, penalties, quota = _quota_numbers(rng, points)
    here = rng.integers(1, n)
    to_here = np.hypot(*(points[1:] - points[here]).T)
    middle = (points[0] + points[here]) / 2 + rng.normal(0, 1, 2) * points.std(axis=0)
    count = int(rng.uniform(-0.2, 0.9) * n * quota / prizes.sum())
    behind = np.argsort(np.hypot(*(points[1:] - middle).T))[: max(count, 0)]
    visited = 1 + behind[np.argsort(-to_here[behind])]
    return StochasticPrizeCollecting(
        random_places(rng, points),
        prizes,
        penalties,
        quota,
        prize_deviations=prizes * rng.triangular(0.05, 0.58, 0.7),
        visited_stops=visited,
        collected_prize=prizes[visited].sum(),
    )


def random_vehicle_routing(rng: Generator, n: int) -> VehicleRouting:
    """Routes of 3 to 30 stops. One instance in four has time windows."""
    points = random_points(rng, n)
    points[0] = (points[0], points[0], points.mean(axis=0), points.min(axis=0))[rng.integers(4)]
    kinds = (rng.integers(1, 10, n),) * 3 + (rng.integers(50, 101, n), np.ones(n))
    demands = (*kinds, np.ceil(100 * rng.random(n) ** 3))[rng.integers(6)].astype(float)
    demands[0] = 0
    stops = np.exp(rng.triangular(np.log(3), np.log(10), np.log(30)))
    capacity, places = max(round(stops * demands.mean()), demands.max()), random_places(rng, points)
    if rng.random() > 0.25:
        ends = _ends(rng, n)
        demands[ends.get("end", 0)] = 0
        return VehicleRouting(places, demands, capacity, **ends)
    others, depots = np.arange(n), np.zeros(n, np.int64)
    out, back = leg_lengths(places, depots, others), leg_lengths(places, others, depots)
    service = np.append(0, np.full(n - 1, out.mean() * rng.uniform(0.02, 0.5)))
    horizon = 1.1 * (out + back).max() + (service[1] + out.mean() / 4) * stops * rng.uniform(1, 2)
    middles = rng.uniform(out, horizon - back - service)
    widths = horizon * log_uniform(rng, 0.05, 0.4) * rng.uniform(0.3, 1, n)
    opens, closes = np.maximum(middles - widths, 0), middles + widths
    opens[0], closes[0] = 0, horizon
    return VehicleRouting(
        places, demands, capacity, service_times=service, window_starts=opens, window_ends=closes
    )


def random_knapsack(rng: Generator, n: int) -> Knapsack:
    """Values that are uncorrelated with the weights, or weakly or strongly correlated."""
    weights = rng.random(n)
    kinds = (rng.random(n),) * 3 + (weights + 0.2 * rng.random(n), weights + 0.1)
    return Knapsack(weights, kinds[rng.integers(len(kinds))], weights.sum() * rng.uniform(0.1, 0.7))


GENERATORS: dict[str, Source] = {
    "tsp": random_tsp,
    "orienteering": random_orienteering,
    "prize_collecting": random_prize_collecting,
    "stochastic_prize_collecting": random_stochastic,
    "vehicle_routing": random_vehicle_routing,
    "dispatch": random_day,
    "knapsack": random_knapsack,
}
