"""Exact best-of-k curves, the best split along them, and the statistics of a probe."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from apportion.places import Floats
from apportion_server.allocation.rule import Counts

PROBE_FEATURES = (
    *("median_to_minimum", "variation", "range", "interquartile_range", "minimum_to_mean"),
    *("skewness", "decay_exponent"),
)
MOST_SHARES = 10
"""Even shares, to which a curve is drawn."""
# Exponents nearer zero extrapolate a short curve so far that the two-stage fit gains less.
_EXPONENTS, _FITTED_POINTS = np.geomspace(0.3, 1.2, 16), 12
_TINY = 1e-12


def best_of_k(costs: Floats, ks: tuple[int, ...] | None = None) -> Floats:
    """The mean least cost among k of a row's costs, drawn without replacement. By default, column
    k - 1 is for k."""
    m = costs.shape[-1]
    return np.asarray(np.sort(costs) @ _chances(m, ks or tuple(range(1, m + 1))))


@lru_cache(512)
def _chances(m: int, ks: tuple[int, ...]) -> Floats:
    """That the cost of each rank is the least of k."""
    rank = np.arange(m)
    missed = np.cumprod(np.maximum(m - rank - np.array(ks)[:, None], 0) / (m - rank), axis=1)
    return np.asarray(-np.diff(missed, prepend=1.0).T)


def greedy(gains: Floats, total: int) -> Counts:
    """How many steps each row takes, if the `total` largest are taken. A row's `gains` fall, as on
    any convex curve. Ties go to the rows that have fewest."""
    gains = np.minimum.accumulate(gains, axis=1).T
    if not 0 < total < gains.size:
        return np.full(gains.shape[1], len(gains) if total else 0)
    least = np.partition(gains.ravel(), -total)[-total]
    taken = gains > least
    taken.flat[np.flatnonzero(gains == least)[: total - taken.sum()]] = True
    return np.asarray(taken.sum(axis=0))


def by_count(attempts: Floats, function: Callable[[Floats], Floats], width: int) -> Floats:
    """Applies `function` to rows that are padded with NaN. One with under two costs gets zeros."""
    counts, out = np.isfinite(attempts).sum(axis=1), np.zeros((len(attempts), width))
    for count in np.unique(counts[counts > 1]).tolist():
        out[counts == count] = function(attempts[counts == count, :count])
    return out


def power_law(costs: Floats) -> Floats:
    """Columns b and c of the least-squares a + b k^-c through each row's exact curve."""
    ks = np.unique(np.geomspace(1, costs.shape[1], _FITTED_POINTS).round())
    curves, shapes = best_of_k(costs, tuple(ks.astype(int).tolist())), ks[:, None] ** -_EXPONENTS
    shapes -= shapes.mean(axis=0)
    lengths = np.linalg.norm(shapes, axis=0)
    along = (curves - curves[:, :1]) @ shapes / lengths
    best = along.argmax(axis=1)
    return np.column_stack([along.max(axis=1) / lengths[best], _EXPONENTS[best]])


def probe_features(costs: Floats) -> Floats:
    """The scale-free statistics of each row that Bae's predictor uses, as `PROBE_FEATURES`."""
    costs = costs / np.maximum(np.abs(costs).max(axis=1, keepdims=True), 1e-300)
    least, lower, median, upper, most = np.quantile(costs, [0, 0.25, 0.5, 0.75, 1], axis=1)
    mean, deviation, size = costs.mean(axis=1), costs.std(axis=1), np.abs(median) + _TINY
    columns = [
        (median - least) / size,
        deviation / (np.abs(mean) + _TINY),
        (most - least) / size,
        (upper - lower) / size,
        np.abs(least) / (np.abs(mean) + _TINY),
        ((costs - mean[:, None]) ** 3).mean(axis=1) / (deviation + 1e-9) ** 3,
        power_law(costs)[:, 1],
    ]
    return np.column_stack(columns)
