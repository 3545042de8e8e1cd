"""Random instances of mixed sizes and layouts. Shipped models see no other data."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from apportion.instances import Floats, Matrix, Orienteering, Places, Points, Tsp
from apportion_models.terrain import Routing

_MATRIX_SHARE = 0.12


def uniform(rng: Generator, n: int) -> Floats:
    return rng.random((n, 2))


def clusters(rng: Generator, n: int) -> Floats:
    centres = rng.random((rng.integers(2, 9), 2))
    return centres[rng.integers(len(centres), size=n)] + rng.normal(
        0, _log_uniform(rng, 0.015, 0.12), (n, 2)
    )


def towns(rng: Generator, n: int) -> Floats:
    """Clusters in open country, on a map that need not be square, with some shared addresses."""
    points: Floats = np.where(rng.random((n, 1)) < rng.random(), uniform(rng, n), clusters(rng, n))
    twins = rng.random(n) < rng.choice([0, 0, 0.3])
    points[twins] = points[rng.integers(n, size=twins.sum())]
    points[:, 1] *= rng.uniform(0.25, 1)
    return points


def streets(rng: Generator, n: int) -> Floats:
    """Stops along the lines of a grid, or at its crossings."""
    points, lines = uniform(rng, n), rng.integers(3, 2 * int(np.sqrt(n)) + 4)
    if lines**2 > 1.5 * n:
        crossings = np.column_stack(np.divmod(rng.permutation(lines**2)[:n], lines))
        return np.asarray(crossings / lines)
    snapped = np.arange(n), rng.integers(2, size=n) * rng.integers(2)
    points[snapped] = np.round(points[snapped] * lines) / lines
    return points


_LAYOUTS = (uniform,) * 5 + (clusters,) * 3 + (towns, streets)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _layout(rng: Generator, n: int) -> Floats:
    return _LAYOUTS[rng.integers(len(_LAYOUTS))](rng, n)


def _places(rng: Generator, points: Floats) -> Places:
    """The points themselves, or roads between them: one-way detours, and some roads missing."""
    if rng.random() > _MATRIX_SHARE:
        return Points(points[:, 0], points[:, 1])
    ends = [points, points + rng.normal(0, rng.choice([0, 0, 0.02, 0.1]), points.shape)]
    x, y = (ends[0][:, None, axis] - ends[1][None, :, axis] for axis in (0, 1))
    values = np.hypot(x, y) if rng.random() < 0.5 else 0.8 * (np.abs(x) + np.abs(y))
    values *= 1 + rng.uniform(0, 0.6) * rng.random(values.shape)
    if rng.random() < 0.2:
        values[rng.random(values.shape) < 0.1] = 3.0
    return Matrix(np.minimum(values, values.T) if rng.random() < 0.25 else values)


def random_tsp(rng: Generator, n: int) -> Tsp:
    return Tsp(_places(rng, _layout(rng, n)))


def random_orienteering(rng: Generator, n: int) -> Orienteering:
    """Prizes of Fischetti, Salazar and Toth's three kinds: by distance, random, and equal."""
    points = _layout(rng, n)
    from_depot = np.hypot(*(points - points[0]).T)
    by_distance = 1 + np.floor(99 * from_depot / (from_depot.max() or 1))
    kinds = (by_distance,) * 3 + (rng.integers(1, 101, n),) * 2 + (np.ones(n),)
    prizes = kinds[rng.integers(len(kinds))] / 100
    prizes[0] = 0
    full_tour = 1.9 * np.sqrt(n * points.var(axis=0).sum())
    limit = max(full_tour * rng.triangular(0.1, 0.5, 1.0), 2.2 * np.quantile(from_depot, 0.3))
    return Orienteering(_places(rng, points), prizes, limit)


GENERATORS: dict[str, Callable[[Generator, int], Routing]] = {
    "tsp": random_tsp,
    "orienteering": random_orienteering,
}


def random_batch(problem: str, rng: Generator, stops: int, sizes: tuple[int, int]) -> list[Routing]:
    """Instances with log-uniform sizes, until they have `stops` stops in all."""
    batch = []
    while stops > 0:
        n = round(_log_uniform(rng, *sizes))
        batch.append(GENERATORS[problem](rng, n))
        stops -= n
    return batch
