"""Builds an instance's sparse graph."""

import numpy as np
from scipy import sparse, spatial

from apportion_models.declared import jittable
from apportion_models.jit import Array, kernel
from apportion_models.routing.constraints import FLEET, Constraints
from apportion_models.routing.data import ProblemData, without_graph
from apportion_models.routing.data_list import DataList
from apportion_models.routing.distances import closed, tabulated
from apportion_models.routing.held_karp import ROUNDS, ascend
from apportion_models.routing.metric import MATRIX, Metric
from apportion_models.routing.neighbours import Graph, Pool, W, nearest_neighbours
from apportion_models.routing.projection import project

_SCAN_STOPS = 1500  # Up to here, comparing all pairs is faster than a k-d tree.
ALL_STOPS = Pool(np.empty(0, np.int32), np.empty(0, np.int32))


def build_graph(metric: Metric, constraints: Constraints, rounds: int) -> ProblemData:
    """Neighbours are chosen as for a closed route, so that an open end is not near every stop."""
    n, plain = len(constraints.rewards), closed(metric)
    projection = project(plain, n)
    scans = plain.kind == MATRIX or n <= _SCAN_STOPS
    pool = ALL_STOPS if scans else _pool(plain.coordinates, projection, rounds < ROUNDS)
    data = _on_graph(metric, nearest_neighbours(plain, projection, pool), constraints, rounds)
    if metric.end == 0:
        rows, slots = np.nonzero(data.graph.neighbours[1:] == 0)
        data.graph.lengths[1 + rows, slots] = metric.to_end[1 + rows]
    return data


def waiting_for_graph(metric: Metric, constraints: Constraints, rounds: int) -> ProblemData:
    """For `build_graphs`. A route that is large or has an end needs Python, and gets its own
    now."""
    if metric.end < 0 and len(constraints.rewards) <= _SCAN_STOPS:
        return without_graph(metric, constraints)
    return build_graph(metric, constraints, rounds)


@kernel
def build_graphs(held: DataList, rounds: int) -> None:
    """For the rows that have none."""
    for row in range(len(held.rows)):
        metric, graph, constraints, _ = held.rows[row]
        if not len(graph.scale):
            graph = nearest_neighbours(metric, project(metric, len(constraints.rewards)), ALL_STOPS)
            held.rows[row] = _on_graph(metric, graph, constraints, rounds)


@jittable
def _on_graph(metric: Metric, graph: Graph, constraints: Constraints, rounds: int) -> ProblemData:
    metric = tabulated(metric, len(graph.scale), constraints.kind == FLEET)
    return ProblemData(metric, graph, constraints, ascend(graph, constraints, rounds))


def _pool(coordinates: Array, projection: Array, hurried: bool) -> Pool:
    """Each stop's nearest stops, and unless it is hurried its Delaunay neighbours, which reach
    across empty space."""
    n = len(projection)
    # A k-d tree cannot split equal points, and would take quadratic time over them.
    jitter = np.random.default_rng(0).uniform(-1e-6, 1e-6, (n, 3))
    centred = coordinates - coordinates.mean(axis=0)
    spread = centred / (np.abs(centred).max() or 1.0) + 1e-3 * jitter
    nearest = spatial.KDTree(spread).query(spread, W + 1)[1]
    rows = np.arange(n + 1) * (W + 1)
    pool = sparse.csr_array((np.ones(nearest.size, bool), nearest.ravel(), rows), (n, n))
    if not hurried:
        triangles = spatial.Delaunay(projection + 10 * jitter[:, :2])
        starts, adjacent = triangles.vertex_neighbor_vertices
        pool = sparse.csr_array((np.ones(len(adjacent), bool), adjacent, starts), (n, n)) + pool
    return Pool(pool.indptr.astype(np.int32), pool.indices.astype(np.int32))
