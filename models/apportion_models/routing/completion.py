"""Completes a caller's solution that lacks some stops."""

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.constraints import FLEET, Constraints
from apportion_models.routing.construction import construct, window_for
from apportion_models.routing.metric import Metric, distances

_MOST_TRIED = 2_000_000  # Places for all the missing stops. With more, they go at the end.


def completed(metric: Metric, constraints: Constraints, ring: Array) -> tuple[Array, float]:
    """Each stop that one route must visit goes where it adds least. A construction does the
    rest."""
    n = len(constraints.rewards)
    wanted = np.arange(n) if constraints.visit_all else np.flatnonzero(constraints.required)
    missing = np.setdiff1d(wanted, ring)
    if constraints.kind != FLEET and len(missing) * n <= _MOST_TRIED:
        for stop in missing.tolist():
            ring = _inserted(metric, ring, stop)
    return construct(metric, constraints, ring, window_for(metric, n))


def _inserted(metric: Metric, ring: Array, stop: int) -> Array:
    tails = ring.astype(np.int64)
    heads, new = np.roll(tails, -1), np.full(len(ring), stop)
    added = distances(metric, tails, new) + distances(metric, new, heads)
    return np.insert(ring, (added - distances(metric, tails, heads)).argmin() + 1, stop)
