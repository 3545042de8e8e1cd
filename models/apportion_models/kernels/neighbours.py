"""The sparse graph on which the policy and the search move."""

from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array, Real, kernel, portable
from apportion_models.kernels.metric import MATRIX, Metric, distance, squared_chord

K = 10  # Neighbours that the encoder sees.
W = 24  # Neighbours listed; those after the first K are a reserve.
_QUADRANTS = 4
_BLOCK = 36
_NEWEST = (W + _QUADRANTS) * _BLOCK
_STEP_MASK = 2**18 - 1  # More than the most stops of an instance.
_NO_KEY = int(np.float64(np.inf).view(np.int64))
_NORMAL = 1e-300  # Keeps a zero length's key out of the slow, denormal range.
_SCALE_NEIGHBOURS = 6
_SCALE_FLOOR = 0.05  # Of the mean scale, for many stops at one address.


class Graph(NamedTuple):
    """A row's first K are the nearest stop in each quadrant, which links tight clusters, and then
    the nearest others. Both parts are sorted by length. A short row is padded with its own stop."""

    neighbours: Array  # uint32 [n, W]
    lengths: Array  # real [n, W]
    scale: Array  # real [n], the usual length of a step from each stop; positive
    sketch: Array  # float32 [n, 2]


class Pool(NamedTuple):
    """Stop i chooses from `stops[starts[i] : starts[i + 1]]`; if there are none, from all."""

    starts: Array  # int32 [n + 1]
    stops: Array  # int32


@portable
def insert_sorted(stops: Array, lengths: Array, place: Real, stop: Real, length: Real) -> None:
    """Overwrite `place`, and move the new entry down until the lengths up to there ascend."""
    while place > 0 and lengths[place - 1] > length:
        stops[place], lengths[place] = stops[place - 1], lengths[place - 1]
        place -= 1
    stops[place], lengths[place] = stop, length


@portable
def _pooled(pool: Pool, n: int, i: int, step: int) -> int:
    """Stop i's choice number `step`, or i itself after the last."""
    if len(pool.stops):
        place = pool.starts[i] + step
        return int(pool.stops[place]) if place < pool.starts[i + 1] else i
    # Counting on from i breaks ties in a ring, so stops at one address form a chain.
    return i + 1 + step - (n if i + 1 + step >= n else 0)


@kernel
def _rank_block(metric: Metric, sketch: Array, pool: Pool, first: int) -> Array:
    """For a block of stops, rows of keys: the W least, and the least in each quadrant.

    A key is a length with its step in the low bits. Each passes down a ladder of min and max, for
    all the block's stops at once, which is vectorised and has no branch to mispredict.
    """
    n, size = len(sketch), min(_BLOCK, len(sketch) - first)
    ranked = np.full((W + _QUADRANTS + 1) * _BLOCK, np.inf)
    bits, steps = ranked.view(np.int64), 0 if len(pool.stops) else n - 1
    for i in range(first, first + size if len(pool.stops) else 0):
        steps = max(steps, pool.starts[i + 1] - pool.starts[i])
    for step in range(steps):
        for lane in range(size):
            i = first + lane
            j = _pooled(pool, n, i, step)
            length = metric.matrix[i, j] if metric.kind == MATRIX else squared_chord(metric, i, j)
            ranked[_NEWEST + lane] = length + _NORMAL
            bits[_NEWEST + lane] = bits[_NEWEST + lane] & ~_STEP_MASK | step
            if j == i or length >= metric.no_road:
                ranked[_NEWEST + lane] = np.inf
            quadrant = 2 * (sketch[j, 0] > sketch[i, 0]) + (sketch[j, 1] > sketch[i, 1])
            link = (W + quadrant) * _BLOCK + lane
            bits[link] = min(bits[link], bits[_NEWEST + lane])
        for lane in range(_BLOCK):
            key = ranked[_NEWEST + lane]
            for rung in range(W):
                held = ranked[rung * _BLOCK + lane]
                ranked[rung * _BLOCK + lane] = held if held < key else key
                key = held if held > key else key
    return bits.reshape(-1, _BLOCK)


@portable
def _merge_links(ranked: Array, lane: int, row: Array) -> None:
    """Put the quadrant links and the nearest other stops in `row[:K]`, and the next ones after."""
    for quadrant in range(_QUADRANTS):
        row[quadrant] = ranked[W + quadrant, lane]
    front, back = 0, K
    for quadrant in range(_QUADRANTS):
        row[front] = row[quadrant]
        front += row[front] != _NO_KEY
    links = front
    for rung in range(W):
        key, is_link = ranked[rung, lane], False
        for link in range(links):
            is_link |= row[link] == key
        if not is_link and front < K:
            row[front], front = key, front + 1
        elif not is_link and back < W:
            row[back], back = key, back + 1
    for link in range(links - 1, -1, -1):
        for place in range(link, K - 1):
            low, high = min(row[place], row[place + 1]), max(row[place], row[place + 1])
            row[place], row[place + 1] = low, high


@kernel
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
def link_stops(metric: Metric, sketch: Array, pool: Pool) -> Graph:
    n = len(sketch)
    neighbours, lengths = np.empty((n, W), np.uint32), np.empty((n, W))
    row = np.empty(W, np.int64)
    for first in range(0, n, _BLOCK):
        ranked = _rank_block(metric, sketch, pool, first)
        for i in range(first, min(first + _BLOCK, n)):
            _merge_links(ranked, i - first, row)
            for k in range(W):
                j = i if row[k] == _NO_KEY else _pooled(pool, n, i, row[k] & _STEP_MASK)
                neighbours[i, k], lengths[i, k] = j, np.inf if j == i else distance(metric, i, j)
    return Graph(neighbours, lengths, _scales(lengths, metric.no_road), sketch)
