"""Lays instances' data end to end, in float32."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.data import ProblemData
from apportion_models.routing.gpu.batch import Ragged
from apportion_models.routing.metric import ITEMS, MATRIX
from apportion_models.routing.time_windows import CLOSES

_SMALLEST, _LARGEST = 1e-12, 1e17  # Their squares are still normal float32 numbers.
# Lets an exact fit pass in float32. The host judges every route again in float64.
_LEEWAY = 2e-6


def fits_float32(data: ProblemData) -> bool:
    _, graph, constraints, _ = data
    sizes = np.array([*_sizes(data)])
    smallest = min(graph.scale.min(), constraints.infeasible_cost, 1 / constraints.per_load)
    return bool(smallest > _SMALLEST and sizes.max(where=sizes < np.inf, initial=0) < _LARGEST)


def _sizes(data: ProblemData) -> Iterator[float]:
    metric, _, constraints, _ = data
    yield from (metric.no_road, constraints.infeasible_cost, constraints.max_length)
    yield from (constraints.capacity, constraints.quota, constraints.spare_capacity)
    yield np.ptp(metric.coordinates) if len(metric.coordinates) else 0.0
    for array in (constraints.loads, constraints.variances, constraints.times):
        yield array.max(where=array < np.inf, initial=0.0)


def pack(instances: Sequence[ProblemData]) -> Any:
    return _stack([_for_float32(data) for data in instances])


def _for_float32(data: ProblemData) -> ProblemData:
    metric, _, constraints, _ = data
    if metric.kind == MATRIX:
        metric = metric._replace(coordinates=metric.coordinates[:0])
    elif metric.kind != ITEMS:  # Only differences matter, and a far origin would swallow them.
        metric = metric._replace(coordinates=metric.coordinates - metric.coordinates[0])
    times = constraints.times.copy()
    times[:, CLOSES] = _eased(times[:, CLOSES], 1)
    constraints = constraints._replace(
        max_length=_eased(constraints.max_length, 1),
        capacity=_eased(constraints.capacity, 1),
        quota=_eased(constraints.quota, -1),
        times=times,
    )
    return data._replace(metric=metric, constraints=constraints)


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
