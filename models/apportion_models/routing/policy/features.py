"""The encoder's input. Every feature is a bounded ratio, so units and size do not matter.

Each problem has its own encoder, so the later features mean something else in each.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Integers, IntegerTable, SingleTable, SingleTables
from apportion_models.declared import jittable
from apportion_models.jit import Real, brief, inner, kernel, vectorised
from apportion_models.routing.constraints import FLEET, QUOTA, SELECTION, TOUR, Constraints
from apportion_models.routing.data_list import DataList
from apportion_models.routing.held_karp import Ascent, value
from apportion_models.routing.metric import ITEMS, Metric, distance
from apportion_models.routing.neighbours import Graph, K
from apportion_models.routing.time_windows import CLOSES, OPENS, SERVICE

STOP_FEATURES = 14
EDGE_FEATURES = 16
_DETOUR_NEIGHBOURS = 3  # An edge is compared with the ways through this many.
_CORE = 8  # Items on each side of the first that does not fit.
_TINY = np.float32(1e-20)
_ONE = np.float32(1)


class Features(NamedTuple):
    """Edges are laid out by neighbour first, which makes the encoder's sums over K contiguous."""

    stops: SingleTable  # [n, STOP_FEATURES]
    edges: SingleTables  # [K, n, EDGE_FEATURES]
    neighbours: IntegerTable  # [K, n]


@vectorised
def bearing(x: Real, y: Real) -> tuple[Real, Real, Real]:
    """The unit vector of (x, y), and its length."""
    length = math.sqrt(x * x + y * y + _TINY)
    inverse = _ONE / length
    return x * inverse, y * inverse, length


@vectorised
def _squash(ratio: float) -> float:
    """Keeps a small ratio, and bends a large one toward plus or minus three."""
    ratio = min(max(ratio, -1e6), 1e6)
    return ratio / (1 + abs(ratio) / 3)


@inner
def _describe_geometry(metric: Metric, graph: Graph, features: Features) -> None:
    n, projection, mean_scale = len(graph.scale), graph.projection, graph.scale.mean()
    shortest_in = np.full(n, np.inf)
    for i in range(n):
        for k in range(K):
            j = graph.neighbours[i, k]
            shortest_in[j] = min(shortest_in[j], graph.lengths[i, k])
    for i in range(n):
        per_scale = 1 / graph.scale[i]
        out_x, out_y, radius = bearing(projection[i, 0], projection[i, 1])
        lean_x = lean_y = 0.0
        for k in range(K):
            j, edge = graph.neighbours[i, k], features.edges[k, i]
            features.neighbours[k, i] = j
            if j == i:
                edge[0] = edge[1] = 2.0
                continue
            length, detour, back_rank = graph.lengths[i, k], np.inf, K
            for other in range(K):
                back_rank = other if graph.neighbours[j, other] == i else back_rank
            for other in range(_DETOUR_NEIGHBOURS):
                via = graph.lengths[i, other] + distance(metric, graph.neighbours[i, other], j)
                detour = detour if other == k else min(detour, via)
            x, y, _ = bearing(
                projection[j, 0] - projection[i, 0], projection[j, 1] - projection[i, 1]
            )
            lean_x, lean_y = lean_x + x / K, lean_y + y / K
            edge[0] = 2 * _squash(length * per_scale) - 1.5
            edge[1] = 2 * _squash((length - shortest_in[j]) / graph.scale[j]) - 1
            edge[2] = 2 * k / K - 1
            edge[3] = 2 * back_rank / K - 1
            edge[4] = _squash(4 * (detour - length) * per_scale)
            if not metric.symmetric:
                edge[5] = _squash(2 * (distance(metric, j, i) - length) * per_scale)
            edge[6], edge[7] = x * out_x + y * out_y, x * out_y - y * out_x
        stop = features.stops[i]
        stop[0] = 2 * _squash(graph.scale[i] / mean_scale) - 1.5
        stop[1] = 2 * _squash(radius) - 1.5
        stop[2] = 3 * math.sqrt(lean_x * lean_x + lean_y * lean_y)
        stop[3] = not metric.symmetric


@inner
def _describe_trees(
    graph: Graph, constraints: Constraints, ascent: Ascent, features: Features
) -> None:
    n = len(graph.scale)
    multiplier, usage, visits, price = ascent
    second = np.empty(n)  # Each stop's second shortest edge, with multipliers.
    for i in range(n):
        first = second[i] = np.inf
        for k in range(K):
            weight = graph.lengths[i, k] + multiplier[i] + multiplier[graph.neighbours[i, k]]
            first, second[i] = min(first, weight), min(second[i], max(first, weight))
        features.stops[i, 4] = _squash(3 * multiplier[i] / graph.scale[i])
        features.stops[i, 6] = 3 * visits[i] - 1.5
        features.stops[i, 7] = _squash(
            2 * (value(constraints, price, i) + 2 * multiplier[i] - second[i]) / graph.scale[i]
        )
    for i in range(n):
        for k in range(K):
            j, edge = graph.neighbours[i, k], features.edges[k, i]
            if j != i:
                weight = graph.lengths[i, k] + multiplier[i] + multiplier[j]
                edge[8] = 3 * usage[i, k] - 0.6
                edge[9] = _squash(4 * (weight - second[i]) / graph.scale[i]) - 1
                edge[10] = _squash(4 * (weight - second[j]) / graph.scale[j]) - 1
                features.stops[i, 5] += 2 * usage[i, k] * (1 - usage[i, k])


@inner
def _describe_way_home(graph: Graph, constraints: Constraints, features: Features) -> None:
    projection, end, mean_scale = graph.projection, max(constraints.end_stop, 0), graph.scale.mean()
    for i in range(len(projection)):
        home_x, home_y, _ = bearing(
            projection[end, 0] - projection[i, 0], projection[end, 1] - projection[i, 1]
        )
        for k in range(K):
            j, edge = graph.neighbours[i, k], features.edges[k, i]
            if j != i:
                x, y, _ = bearing(
                    projection[j, 0] - projection[i, 0], projection[j, 1] - projection[i, 1]
                )
                edge[12] = _squash(
                    (constraints.return_lengths[j] - constraints.return_lengths[i]) / graph.scale[i]
                )
                edge[13] = j == 0
                edge[14], edge[15] = x * home_x + y * home_y, x * home_y - y * home_x
        features.stops[i, 13] = 3 * mean_scale / (mean_scale + constraints.return_lengths[i])


@inner
def _describe_prizes(
    graph: Graph, constraints: Constraints, price: float, features: Features
) -> None:
    n, mean_scale = len(graph.scale), graph.scale.mean()
    limit = constraints.max_length if constraints.max_length > 0 else mean_scale
    if constraints.kind == QUOTA:  # About the length that the quota takes.
        limit = mean_scale * (
            min(max(constraints.quota - constraints.loads[0], 0) * constraints.per_load, n) + 1
        )
    for i in range(n):
        density, stop = 0.0, features.stops[i]
        for k in range(K):
            j = graph.neighbours[i, k]
            if j != i:
                worth = (
                    value(constraints, price, j) / mean_scale
                    if constraints.kind == QUOTA
                    else constraints.relative_prizes[j]
                )
                rate = worth / (graph.lengths[i, k] / mean_scale + 0.2)
                density += rate / K
                features.edges[k, i, 11] = 2 * _squash(rate) - 1.5
        stop[8] = 3 * _squash(constraints.relative_prizes[i]) - 2.25
        stop[9] = 3 * _squash(density) - 2.25
        stop[10] = 4 * min(2 * constraints.return_lengths[i] / limit, 1.0) - 1.5
        stop[11] = 4 * _squash(limit / (n * mean_scale)) - 1.5
        stop[12] = _squash(30 * mean_scale / limit) - 1
        if constraints.kind == QUOTA:
            stop[8] = 3 * _squash(constraints.loads[i] * constraints.per_load) - 2.25
            stop[12] = 3 * _squash(constraints.rewards[i] / mean_scale) - 1.5
            stop[13] = stop[13] if i else -3


@inner
def _describe_service(graph: Graph, constraints: Constraints, features: Features) -> None:
    n, times, mean_scale = len(graph.scale), constraints.times, graph.scale.mean()
    mean_home, room = (
        constraints.return_lengths.mean() + mean_scale,
        constraints.capacity * constraints.per_load + 1e-9,
    )
    for i in range(n):
        stop, load = features.stops[i], constraints.loads[i] * constraints.per_load
        stop[8] = 3 * _squash(load) - 2.25
        stop[9] = 2 * _squash(constraints.return_lengths[i] / (mean_scale * room)) - 1
        stop[10] = 3 * _squash(constraints.return_lengths[i] / mean_home) - 2
        stop[11] = 2 * _squash(room / 10) - 1.5
        stop[13] = stop[13] if i else -3
        step = 5 * (mean_scale + times[i, SERVICE]) if len(times) else 1.0
        for k in range(K if len(times) and i else 0):
            j, edge = graph.neighbours[i, k], features.edges[k, i]
            closes = min(times[i, CLOSES], 1e200), min(times[j, CLOSES], 1e200)
            edge[11] = _squash((times[j, OPENS] - times[i, OPENS]) / step)
            edge[13] = _squash((closes[1] - closes[0]) / step)
            stop[12] = 3 - _squash((closes[0] - times[i, OPENS]) / step)


@inner
def _describe_items(
    graph: Graph, constraints: Constraints, ascent: Ascent, features: Features
) -> None:
    """An item's margin, in `ascent.multiplier`, is its value less the price of its weight."""
    n, margins, taken = len(graph.scale), ascent.multiplier, int(ascent.visits.sum())
    unit = np.abs(margins[max(taken - _CORE, 0) : taken + _CORE]).mean() + 1e-300
    for i in range(n):
        stop, passed = features.stops[i], 0.0
        stop[0], stop[1] = _squash(margins[i] / unit), _squash((i - taken) / _CORE)
        stop[2], stop[3] = (
            2 * _squash(constraints.relative_prizes[i]) - 1.5,
            2 * ascent.visits[i] - 1,
        )
        for k in range(K):
            j, edge = graph.neighbours[i, k], features.edges[k, i]
            features.neighbours[k, i] = j
            if j != i:
                loss = (passed + max(-margins[j], 0.0)) / unit
                edge[0], edge[1] = 2 * _squash(loss) - 3, 2 * _squash(loss / 10) - 1
                edge[2], edge[3] = 2 * k / K - 1, 2 * (k == 0)
                edge[4] = _squash(margins[j] / unit)
                edge[5] = 2 * _squash(graph.lengths[i, k] / graph.scale[i]) - 1.5
                passed += max(margins[j], 0.0)


@brief
def new_features(n: int) -> Features:
    return Features(
        np.zeros((n, STOP_FEATURES), np.float32),
        np.zeros((K, n, EDGE_FEATURES), np.float32),
        np.empty((K, n), np.int64),
    )


@kernel
def describe(metric: Metric, graph: Graph, constraints: Constraints, ascent: Ascent) -> Features:
    features = new_features(len(graph.scale))
    if metric.kind == ITEMS:
        _describe_items(graph, constraints, ascent, features)
        return features
    _describe_geometry(metric, graph, features)
    _describe_trees(graph, constraints, ascent, features)
    if constraints.kind != TOUR:
        _describe_way_home(graph, constraints, features)
    if constraints.kind == FLEET:
        _describe_service(graph, constraints, features)
    elif constraints.kind in (SELECTION, QUOTA):
        _describe_prizes(graph, constraints, ascent.price, features)
    return features


@kernel
def describe_rows(held: DataList, starts: Integers, first: int, last: int) -> Features:
    """The union of these rows' graphs, as by `unite`. Row r has the stops from `starts[r]` on."""
    stops, edges, neighbours = united = new_features(starts[last] - starts[first])
    for row in range(first, last):
        own, start = describe(*held.rows[row]), starts[row] - starts[first]
        _copy(stops[start:], own.stops)
        for k in range(K):
            _copy(edges[k, start:], own.edges[k])
            for i in range(len(own.stops)):
                neighbours[k, start + i] = own.neighbours[k, i] + start
    return united


@jittable
def _copy(target: SingleTable, source: SingleTable) -> None:
    into, values = target.reshape(-1), source.reshape(-1)
    for place in range(len(values)):
        into[place] = values[place]


def unite(graphs: Sequence[Features]) -> Features:
    """A batch for the encoder: the disjoint union of its instances' graphs."""
    starts = np.cumsum([0, *(len(graph.stops) for graph in graphs)])
    neighbours = [graph.neighbours + start for graph, start in zip(graphs, starts, strict=False)]
    return Features(
        np.concatenate([graph.stops for graph in graphs]),
        np.concatenate([graph.edges for graph in graphs], axis=1),
        np.concatenate(neighbours, axis=1),
    )
