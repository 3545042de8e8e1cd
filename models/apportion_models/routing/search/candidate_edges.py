"""The few edges that a move may add at each stop."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Indices, Reals, RealTable
from apportion_models.jit import Real, kernel, portable
from apportion_models.routing.data import ProblemData
from apportion_models.routing.metric import Metric, distance
from apportion_models.routing.neighbours import Graph, K, W, insert_sorted

_LIGHTEST = 5  # Edges of each stop that are always candidates.
_LEAST_USAGE = 0.02  # The share of 1-trees from which another edge is one too.
_ROUNDING_NOISE = 1e-13  # Of the longest tour.


class CandidateEdges(NamedTuple):
    """An edge's weight is its length plus its ends' multipliers. Every tour pays the same
    multipliers, and with them, a partial move's gain says much more of how it will end."""

    stops: IndexTable  # [n, K + 1], by ascending weight
    weights: RealTable  # [n, K + 1]; infinite after the last
    multiplier: Reals  # [n]
    least_gain: Real  # Anything less may be a rounding error.


@portable
def weight(metric: Metric, candidates: CandidateEdges, i: Real, j: Real) -> Real:
    return distance(metric, i, j) + candidates.multiplier[i] + candidates.multiplier[j]


@kernel
def candidate_edges(data: ProblemData) -> CandidateEdges:
    """Each stop's lightest edges, those that the 1-trees used, and its links to other clusters."""
    graph, (multiplier, usage, _, _) = data.graph, data.ascent
    n, longest = len(multiplier), 0.0
    stops, weights = np.zeros((n, K + 1), np.uint32), np.full((n, K + 1), np.inf)
    for i in range(n):
        row, row_weights, count = stops[i], weights[i], 0
        for k in range(K):
            j, length = graph.neighbours[i, k], graph.lengths[i, k]
            if j != i:
                insert_sorted(row, row_weights, count, j, length + multiplier[i] + multiplier[j])
                count, longest = min(count + 1, K), max(longest, length)
        kept = min(_LIGHTEST, count)
        for place in range(kept, count):
            for k in range(K):
                is_link = graph.lengths[i, k] > graph.lengths[i, K]
                if graph.neighbours[i, k] == row[place] and (is_link or usage[i, k] > _LEAST_USAGE):
                    row[kept], row_weights[kept] = row[place], row_weights[place]
                    kept += 1
                    break
        row[kept:], row_weights[kept:] = row[0], np.inf
    no_road = data.metric.no_road
    largest = max(longest * n, 0.0 if no_road == np.inf else no_road)
    return CandidateEdges(stops, weights, multiplier, _ROUNDING_NOISE * largest + 1e-300)


@kernel
def candidate_edges_among(graph: Graph, stops: Indices) -> CandidateEdges:
    """For a route that leaves stops out: each of its stops' first neighbours on it."""
    n, longest = len(graph.scale), 0.0
    listed, weights = np.zeros((n, K + 1), np.uint32), np.full((n, K + 1), np.inf)
    on_route = np.zeros(n, np.bool_)
    for i in stops:
        on_route[i] = True
    for i in stops:
        count = 0
        for k in range(W):
            j, length = graph.neighbours[i, k], graph.lengths[i, k]
            if j != i and on_route[j] and (k < K or count < _LIGHTEST):
                insert_sorted(listed[i], weights[i], count, j, length)
                count, longest = count + 1, max(longest, length)
    return CandidateEdges(listed, weights, np.zeros(n), _ROUNDING_NOISE * longest * n + 1e-300)
