"""Builds an instance's sparse graph."""

import numpy as np
from scipy import sparse, spatial

from apportion_models.jit import Array
from apportion_models.routing.constraints import FLEET, Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.distances import closed, tabulated
from apportion_models.routing.held_karp import ascend
from apportion_models.routing.metric import MATRIX, Metric
from apportion_models.routing.neighbours import Pool, W, nearest_neighbours
from apportion_models.routing.projection import project

_SCAN_STOPS = 1500  # Up to here, comparing all pairs is faster than a k-d tree.
ALL_STOPS = Pool(np.empty(0, np.int32), np.empty(0, np.int32))


def build_graph(metric: Metric, constraints: Constraints, rounds: int) -> ProblemData:
    """Neighbours are chosen as for a closed route, so that an open end is not near every stop."""
    n, plain = len(constraints.rewards), closed(metric)
    projection = project(plain, n)
    scans = plain.kind == MATRIX or n <= _SCAN_STOPS
    graph = nearest_neighbours(
        plain, projection, ALL_STOPS if scans else _pool(plain.coordinates, projection)
    )
    ascent = ascend(graph, constraints, rounds)
    if metric.end == 0:
        rows, slots = np.nonzero(graph.neighbours[1:] == 0)
        graph.lengths[1 + rows, slots] = metric.to_end[1 + rows]
    return ProblemData(tabulated(metric, n, constraints.kind == FLEET), graph, constraints, ascent)


def _pool(coordinates: Array, projection: Array) -> Pool:
    """Each stop's nearest stops, and its Delaunay neighbours, which reach across empty space."""
    n = len(projection)
    # A k-d tree cannot split equal points, and would take quadratic time over them.
    jitter = np.random.default_rng(0).uniform(-1e-6, 1e-6, (n, 3))
    centred = coordinates - coordinates.mean(axis=0)
    spread = centred / (np.abs(centred).max() or 1.0) + 1e-3 * jitter
    nearest = spatial.KDTree(spread).query(spread, W + 1)[1]
    starts, adjacent = spatial.Delaunay(projection + 10 * jitter[:, :2]).vertex_neighbor_vertices
    pool = sparse.csr_array((np.ones(len(adjacent), bool), adjacent, starts), (n, n))
    rows = np.arange(n + 1) * (W + 1)
    pool += sparse.csr_array((np.ones(nearest.size, bool), nearest.ravel(), rows), (n, n))
    return Pool(pool.indptr.astype(np.int32), pool.indices.astype(np.int32))
