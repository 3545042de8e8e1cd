"""The sparse graph on which the policy and the search move."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Offsets, Reals, RealTable, SingleTable
from apportion_models.jit import Array, Real, inner, kernel, portable, whole
from apportion_models.routing.metric import MATRIX, Metric, distance, squared_chord

K = 10  # Neighbours that the encoder sees.
W = 24  # Neighbours listed; those after the first K are a reserve.
_QUADRANTS = 4
_FIRST_STRIDE = 2**51  # As a key, about half as long again.
_STEP_MASK = 2**18 - 1  # More than the most stops of an instance.
_LENGTH_MASK = 2**63 - 1 - _STEP_MASK  # The bits of floats that are not negative sort as integers.
_NO_KEY = int(np.float64(np.inf).view(np.int64))
_SCALE_NEIGHBOURS = 6  # A stop's scale is its mean distance to this many.
_SCALE_FLOOR = 0.05  # Of the mean scale, for many stops at one address.


class Graph(NamedTuple):
    """A row's first K are the nearest stop in each quadrant, which links tight clusters, and then
    the nearest others. Both parts are sorted by length. A short row is padded with its own stop."""

    neighbours: IndexTable  # [n, W]
    lengths: RealTable  # [n, W]
    scale: Reals  # [n], the usual length of a step from each stop; positive
    projection: SingleTable  # [n, 2]


class Pool(NamedTuple):
    """Stop i chooses from `stops[starts[i] : starts[i + 1]]`; if there are none, from all."""

    starts: Offsets  # [n + 1]
    stops: Offsets


@portable
def insert_sorted(stops: Array, lengths: Array, place: Real, stop: Real, length: Real) -> None:
    """Overwrite `place`, and move the new entry down until the lengths up to there ascend."""
    while place > 0 and lengths[place - 1] > length:
        stops[place], lengths[place] = stops[place - 1], lengths[place - 1]
        place -= 1
    stops[place], lengths[place] = stop, length


@portable
def _pooled(pool: Pool, n: int, i: int, step: int) -> int:
    """Stop i's choice number `step`."""
    if len(pool.stops):
        return whole(pool.stops[pool.starts[i] + step])
    # Counting on from i breaks ties in a ring, so stops at one address form a chain.
    return i + 1 + step - (n if i + 1 + step >= n else 0)


@portable
def _list_keys(
    metric: Metric, projection: Array, pool: Pool, i: int, keys: Array, links: Array
) -> int:
    """A key is a length with its step in the low bits, so keys differ. Fills in those of stop i's
    choices, and the least in each quadrant. Returns the number of choices."""
    n, x, y = len(projection), projection[i, 0], projection[i, 1]
    steps = whole(pool.starts[i + 1] - pool.starts[i]) if len(pool.stops) else n - 1
    links[:] = _NO_KEY
    for step in range(steps):
        j = np.uint32(_pooled(pool, n, i, step))
        length = metric.matrix[i, j] if metric.kind == MATRIX else squared_chord(metric, i, j)
        key = whole(np.float64(length).view(np.int64)) & _LENGTH_MASK | step
        key = keys[step] = _NO_KEY if (j == i) | (length >= metric.no_road) else key
        quadrant = np.uint32(2 * (projection[j, 0] > x) + (projection[j, 1] > y))
        links[quadrant] = min(links[quadrant], key)
    return steps


@portable
def _count_below(keys: Array, bound: int) -> int:
    count = 0
    for index in range(len(keys)):
        count += keys[index] < bound
    return count


@portable
def _sort_least(keys: Array, guess: int, ranked: Array) -> int:
    """Put the least keys in `ranked`, in order, and return a bound on them, to start the next row.

    Counting is vectorised and has no branch to mispredict, so it both finds the bound and sorts.
    """
    low, high, bound, stride = 0, _NO_KEY, guess, _FIRST_STRIDE
    while True:
        count = _count_below(keys, bound)
        if count <= len(ranked) and (count >= W or bound == _NO_KEY):
            break
        low, high = (bound, high) if count < W else (low, bound)
        stride = min(2 * stride, (high - low + 1) // 2)
        bound = low + stride if count < W else high - stride
    count, ranked[:] = 0, _NO_KEY
    for index in range(len(keys)):
        key = keys[count] = keys[index]
        count += key < bound
    for index in range(count):
        ranked[_count_below(keys[:count], keys[index])] = keys[index]
    return guess if bound == _NO_KEY else bound


@portable
def _merge_links(ranked: Array, links: Array, row: Array) -> None:
    """Put the quadrant links and the nearest other stops in `row[:K]`, and the next ones after."""
    front, back = 0, K
    for link in links:
        row[front] = link
        front += link != _NO_KEY
    linked = front
    for key in ranked[:W]:
        is_link = (key == links[0]) | (key == links[1]) | (key == links[2]) | (key == links[3])
        if key == _NO_KEY or not is_link:
            if front < K:
                row[front], front = key, front + 1
            elif back < W:
                row[back], back = key, back + 1
    for link in range(linked - 1, -1, -1):
        for place in range(link, K - 1):
            low, high = min(row[place], row[place + 1]), max(row[place], row[place + 1])
            row[place], row[place + 1] = low, high


@inner
def _scales(lengths: Array, no_road: float) -> Array:
    scale = np.zeros(len(lengths))
    for i in range(len(lengths)):
        for k in range(_SCALE_NEIGHBOURS):
            if lengths[i, k] < no_road:
                scale[i] += (lengths[i, k] - scale[i]) / (k + 1)
    floor = _SCALE_FLOOR * scale.mean()
    if floor == 0:
        for length in lengths.flat:
            floor += _SCALE_FLOOR * length / lengths.size if length < no_road else 0.0
    for i in range(len(lengths)):
        scale[i] = max(scale[i], floor if floor > 0 else 1.0)
    return scale


@kernel
def nearest_neighbours(metric: Metric, projection: SingleTable, pool: Pool) -> Graph:
    n = len(projection)
    neighbours, lengths = np.empty((n, W), np.uint32), np.empty((n, W))
    keys, links = np.empty(n, np.int64), np.empty(_QUADRANTS, np.int64)
    ranked, row, bound = np.empty(2 * W, np.int64), np.empty(W, np.int64), _NO_KEY // 2
    for i in range(n):
        steps = _list_keys(metric, projection, pool, i, keys, links)
        bound = _sort_least(keys[:steps], bound, ranked)
        _merge_links(ranked, links, row)
        for k in range(W):
            j = i if row[k] == _NO_KEY else _pooled(pool, n, i, row[k] & _STEP_MASK)
            neighbours[i, k], lengths[i, k] = j, np.inf if j == i else distance(metric, i, j)
    return Graph(neighbours, lengths, _scales(lengths, metric.no_road), projection)
