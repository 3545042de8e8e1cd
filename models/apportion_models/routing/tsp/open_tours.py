"""An open or fixed-end tour on two-way roads, as a closed one that a search can reverse.

One more stop stands for the end. Its edge to stop 0 is so short that every good tour takes it.
"""

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.compile import tour_constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.distances import closed
from apportion_models.routing.held_karp import ROUNDS, ascend
from apportion_models.routing.metric import ENDED, MATRIX, distances
from apportion_models.routing.neighbours import Graph, K, W


def loop_version(data: ProblemData) -> ProblemData:
    """The data itself, for a closed tour or one-way roads."""
    metric, n = closed(data.metric), len(data.graph.scale)
    if data.metric.end < 0 or not metric.symmetric:
        return data
    outward = distances(metric, np.zeros(n, np.int64), np.arange(n))
    to_end = np.append(data.metric.to_end, 0.0)
    to_end[0] = -max(4 * outward.max() + to_end.max(), metric.matrix.max(initial=0.0)) - 1e-300
    if metric.kind == MATRIX:
        matrix = np.pad(metric.matrix, (0, 1))
        matrix[n] = matrix[:, n] = to_end
        metric = metric._replace(matrix=matrix)
    else:
        metric = metric._replace(kind=metric.kind | ENDED, end=n, to_end=to_end)
    graph, constraints = _with_end(data.graph, outward, to_end), tour_constraints(n + 1)
    return ProblemData(metric, graph, constraints, ascend(graph, constraints, ROUNDS))


def _with_end(graph: Graph, outward: Array, to_end: Array) -> Graph:
    n = len(graph.scale)
    nearest = np.resize(np.lexsort((-graph.scale, to_end[:n]))[:W], W)
    neighbours = np.vstack([graph.neighbours, nearest.astype(np.uint32)])
    lengths = np.vstack([graph.lengths, to_end[nearest]])
    rows, slots = np.nonzero(graph.neighbours[1:] == 0)
    lengths[1 + rows, slots] = outward[1 + rows]
    # The end goes first in the rows that it is near, and each one's last neighbour drops out.
    near = np.flatnonzero(to_end[:n] < lengths[:n, K - 1])
    neighbours[near, 1:], lengths[near, 1:] = neighbours[near, :-1], lengths[near, :-1]
    neighbours[near, 0], lengths[near, 0] = n, to_end[near]
    return Graph(neighbours, lengths, np.append(graph.scale, graph.scale.mean()), graph.projection)


def to_loop(stops: Array, size: int) -> Array:
    if len(stops) == size:
        return stops
    return np.append(np.roll(stops, -stops.argmin()), np.uint32(size - 1))


def from_loop(tour: Array) -> Array:
    path = np.roll(tour, -tour.argmax())[1:]
    return (path[::-1] if path[-1] == 0 else path).copy()
