"""Random layouts of stops, and roads between them."""

import numpy as np
from numpy.random import Generator

from apportion.places import Floats, Matrix, Places, Points
from apportion_training.sources import log_uniform

_MATRIX_SHARE = 0.12


def uniform(rng: Generator, n: int) -> Floats:
    return rng.random((n, 2))


def clusters(rng: Generator, n: int) -> Floats:
    centres = rng.random((rng.integers(2, 9), 2))
    return centres[rng.integers(len(centres), size=n)] + rng.normal(
        0, log_uniform(rng, 0.015, 0.12), (n, 2)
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


def random_points(rng: Generator, n: int) -> Floats:
    return _LAYOUTS[rng.integers(len(_LAYOUTS))](rng, n)


def random_places(rng: Generator, points: Floats) -> Places:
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
