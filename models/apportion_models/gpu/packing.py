"""Lays terrains end to end, in float32."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from apportion_models.kernels.batch import Ragged
from apportion_models.kernels.jit import Array
from apportion_models.kernels.metric import ITEMS, MATRIX
from apportion_models.kernels.rules import CLOSES, QUOTA
from apportion_models.kernels.walk import Terrain

_SMALLEST, _LARGEST = 1e-12, 1e17  # Their squares are still normal float32 numbers.
# Lets an exact fit pass in float32. The host judges every route again in float64.
_LEEWAY = 2e-6


def fits_float32(terrain: Terrain) -> bool:
    _, graph, rules, _ = terrain
    sizes = np.array([*_sizes(terrain)])
    smallest = min(graph.scale.min(), rules.ceiling, 1 / rules.per_load)
    return bool(smallest > _SMALLEST and sizes.max(where=sizes < np.inf, initial=0) < _LARGEST)


def _sizes(terrain: Terrain) -> Iterator[float]:
    metric, _, rules, _ = terrain
    yield from (metric.no_road, rules.ceiling, rules.bound, rules.limit, rules.spare)
    yield np.ptp(metric.coordinates) if len(metric.coordinates) else 0.0
    for array in (rules.loads, rules.variances, rules.times):
        yield array.max(where=array < np.inf, initial=0.0)


def pack(terrains: Sequence[Terrain]) -> Any:
    return _stack([_for_float32(terrain) for terrain in terrains])


def _for_float32(terrain: Terrain) -> Terrain:
    metric, _, rules, _ = terrain
    if metric.kind == MATRIX:
        metric = metric._replace(coordinates=metric.coordinates[:0])
    elif metric.kind != ITEMS:  # Only differences matter, and a far origin would swallow them.
        metric = metric._replace(coordinates=metric.coordinates - metric.coordinates[0])
    times = rules.times.copy()
    times[:, CLOSES] = _eased(times[:, CLOSES], 1)
    bound = _eased(rules.bound, -1 if rules.kind == QUOTA else 1)
    rules = rules._replace(limit=_eased(rules.limit, 1), bound=bound, times=times)
    return terrain._replace(metric=metric, rules=rules)


def _eased(limit: Array | float, sign: int) -> Any:
    return limit * (1 + sign * _LEEWAY * (np.floor(limit) != limit))


def _stack(values: Sequence[Any]) -> Any:
    first = values[0]
    if isinstance(first, tuple):
        return type(first)(*map(_stack, zip(*values, strict=True)))
    dtype = np.asarray(first).dtype
    dtype = np.dtype(np.float32) if dtype == np.float64 else dtype
    if not isinstance(first, np.ndarray):
        return np.array(values, dtype)
    starts = np.cumsum([0, *map(len, values)])
    # Never empty, since Numba gives an empty device array another type.
    width = [max(1, *(each.shape[1] for each in values))] if first.ndim == 2 else []
    rows = np.zeros((max(starts[-1], 1), *width), dtype)
    for start, each in zip(starts.tolist(), values, strict=False):
        rows[start : start + len(each)][..., : each.shape[-1]] = each
    return Ragged(rows, starts)
