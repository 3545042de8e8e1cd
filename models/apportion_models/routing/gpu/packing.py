"""Lays instances' data end to end, in float32."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.data import ProblemData
from apportion_models.routing.gpu.packed_data import PackedData
from apportion_models.routing.metric import ITEMS, MATRIX
from apportion_models.routing.time_windows import CLOSES

_SMALLEST, _LARGEST = 1e-12, 1e17  # Their squares are still normal float32 numbers.
# Lets an exact fit pass in float32. The host judges every route again in float64.
_LEEWAY = 2e-6
_NARROW = 3  # Columns.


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


def pack(instances: Sequence[ProblemData]) -> PackedData:
    names = [name for part in instances[0] for name in part._fields]
    rows = ([*chain.from_iterable(_for_float32(data))] for data in instances)
    integers = np.zeros((len(instances), 2 * len(names)), np.int64)
    reals, pools = np.zeros(integers.shape, np.float32), defaultdict[str, list[Array]](list)
    for column, name, values in zip(count(0, 2), names, zip(*rows, strict=True), strict=False):
        if isinstance(values[0], np.ndarray):
            pool = pools[_pool_of(name, values[0])]
            bounds = np.cumsum([sum(map(len, pool)), *map(len, values)])
            integers[:, column], integers[:, column + 1] = bounds[:-1], bounds[1:]
            pool += values
        else:
            (reals if isinstance(values[0], float | np.floating) else integers)[:, column] = values
    return PackedData(integers, reals, **{name: _joined(pool) for name, pool in pools.items()})


def _pool_of(field: str, array: Array) -> str:
    if array.ndim == 1:
        return {"b": "flags", "u": "indices", "f": "vectors"}[array.dtype.kind]
    if field == "matrix":
        return "matrices"
    if array.dtype.kind == "u":
        return "index_tables"
    return "narrow_tables" if array.shape[1] <= _NARROW else "wide_tables"


def _joined(arrays: Sequence[Array]) -> Array:
    first, starts = arrays[0], np.cumsum([0, *map(len, arrays)])
    # Never empty, since Numba gives an empty device array another type.
    width = [max(1, *(each.shape[1] for each in arrays))] if first.ndim == 2 else []
    dtype = np.float32 if first.dtype.kind == "f" else first.dtype
    rows = np.zeros((max(starts[-1], 1), *width), dtype)
    for start, each in zip(starts.tolist(), arrays, strict=False):
        rows[start : start + len(each)][..., : each.shape[-1]] = each
    return rows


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
