"""Turns a valid instance into the arrays that the kernels read."""

import math

import numpy as np
from scipy import sparse, spatial

from apportion.instances import LatLng, Matrix, Orienteering, Places, Rounding, Tsp
from apportion_models.kernels import metric as kinds
from apportion_models.kernels.jit import Array
from apportion_models.kernels.metric import Metric
from apportion_models.kernels.neighbours import Graph, Pool, W, link_stops
from apportion_models.kernels.one_tree import ROUNDS, ascend
from apportion_models.kernels.rules import Rules
from apportion_models.kernels.sketch import draw_sketch
from apportion_models.kernels.walk import Terrain

Routing = Tsp | Orienteering

_EARTH_DIAMETER = 2 * 6_371_008.8
_TSPLIB_DIAMETER, _TSPLIB_PI = 2 * 6378.388, 3.141592
_PLANE_KINDS = {
    Rounding.NONE: kinds.PLANE,
    Rounding.NEAREST: kinds.NEAREST,
    Rounding.CEILING: kinds.CEILING,
    Rounding.ATT: kinds.ATT,
}
# A little under the contract's 1e-9, so that the order of a sum cannot carry a route past it.
_TOLERANCE = 0.999e-9
_LONGEST_ROAD = 1e120  # Its square, and a penalty made from it, are still finite.
_SCAN_STOPS = 1500  # Up to here, comparing all pairs is faster than a k-d tree.
# Up to here, looking a distance up is faster than computing it.
_TABLE_STOPS, _TABLE_STOPS_GEO = 256, 1000
_NO_MATRIX, _NO_COORDINATES = np.empty((0, 0)), np.empty((0, 3))
_ALL_STOPS = Pool(np.empty(0, np.int32), np.empty(0, np.int32))


def survey(instance: Routing, rounds: int = ROUNDS) -> Terrain:
    metric, rules = measure(instance)
    n = len(instance.places)
    graph = _graph(metric, n)
    if metric.kind != kinds.MATRIX and n <= (
        _TABLE_STOPS_GEO if metric.kind == kinds.GEO else _TABLE_STOPS
    ):
        metric = kinds.tabulate(metric, n)
    return Terrain(metric, graph, rules, ascend(graph, rules, rounds))


def measure(instance: Routing) -> tuple[Metric, Rules]:
    """The part of a terrain that needs no graph."""
    n = len(instance.places)
    if isinstance(instance, Tsp):
        rules = Rules(True, math.inf, np.zeros(n), np.ones(n, np.float32), np.zeros(n))
        return _metric(instance.places, math.inf), rules
    limit = min(instance.max_length, _LONGEST_ROAD / 2)
    metric = _metric(instance.places, limit)
    whole = _has_whole_distances(metric) and limit.is_integer()
    prizes = instance.prizes.copy()  # The caller's may be read-only, which Numba compiles apart.
    worth = (prizes / (prizes.mean() or 1.0)).astype(np.float32)
    limit = limit if whole else limit * (1 + _TOLERANCE)
    return metric, Rules(False, limit, prizes, worth, kinds.ways_home(metric, n))


def _graph(metric: Metric, n: int) -> Graph:
    sketch = draw_sketch(metric, n)
    if metric.kind == kinds.MATRIX or n <= _SCAN_STOPS:
        return link_stops(metric, sketch, _ALL_STOPS)
    return link_stops(metric, sketch, _pool(metric.coordinates, sketch))


def _pool(coordinates: Array, sketch: Array) -> Pool:
    """Each stop's nearest stops, and its Delaunay neighbours, which reach across empty space."""
    n = len(sketch)
    # A k-d tree cannot split equal points, and would take quadratic time over them.
    jitter = np.random.default_rng(0).uniform(-1e-6, 1e-6, (n, 3))
    centred = coordinates - coordinates.mean(axis=0)
    spread = centred / (np.abs(centred).max() or 1.0) + 1e-3 * jitter
    nearest = spatial.KDTree(spread).query(spread, W + 1)[1]
    starts, adjacent = spatial.Delaunay(sketch + 10 * jitter[:, :2]).vertex_neighbor_vertices
    pool = sparse.csr_array((np.ones(len(adjacent), bool), adjacent, starts), (n, n))
    rows = np.arange(n + 1) * (W + 1)
    pool += sparse.csr_array((np.ones(nearest.size, bool), nearest.ravel(), rows), (n, n))
    return Pool(pool.indptr.astype(np.int32), pool.indices.astype(np.int32))


def _metric(places: Places, limit: float) -> Metric:
    if isinstance(places, Matrix):
        matrix, no_road = _finite_matrix(places.values, limit)
        symmetric = np.array_equal(matrix, matrix.T)
        return Metric(kinds.MATRIX, _NO_COORDINATES, matrix, 0.0, no_road, symmetric)
    if isinstance(places, LatLng):
        angles = np.radians([places.latitude, places.longitude])
        return _globe(kinds.SPHERE, angles, _EARTH_DIAMETER)
    if places.rounding == Rounding.GEO:
        minutes, degrees = np.modf([places.x, places.y])
        return _globe(kinds.GEO, _TSPLIB_PI * (degrees + 5 * minutes / 3) / 180, _TSPLIB_DIAMETER)
    coordinates = np.zeros((len(places), 3))
    coordinates[:, 0], coordinates[:, 1] = places.x, places.y
    return Metric(_PLANE_KINDS[places.rounding], coordinates, _NO_MATRIX, 0.0, math.inf, True)


def _globe(kind: int, angles: Array, diameter: float) -> Metric:
    latitude, longitude = angles
    ring = np.cos(latitude)
    points = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    return Metric(kind, points / 2, _NO_MATRIX, diameter, math.inf, True)


def _finite_matrix(values: Array, limit: float) -> tuple[Array, float]:
    """Missing roads, and stand-ins such as 1e18, become the least penalty that keeps the order
    of all routes, so that sums lose no precision. Also returns the smallest such penalty."""
    matrix = np.minimum(values, _LONGEST_ROAD)
    factor = 2.0 * len(matrix)
    missing = values > min(limit * (1 + 2 * _TOLERANCE), np.finfo(float).max)
    np.fill_diagonal(matrix, 0.0)
    np.fill_diagonal(missing, False)
    matrix[missing] = 0.0
    longest = float(matrix.max())
    if limit < math.inf:
        no_road = 2 * limit or 1.0
        matrix[missing] = no_road
        return matrix, no_road
    no_road = penalty = factor * longest or 1.0
    second = float(matrix.max(where=matrix < longest, initial=0.0))
    if 0 < factor * second < longest:
        no_road, penalty = factor * second, factor * factor * second
        matrix[matrix == longest] = no_road
    matrix[missing] = penalty
    return matrix, no_road


def _has_whole_distances(metric: Metric) -> bool:
    if metric.kind == kinds.MATRIX:
        return bool((metric.matrix == np.floor(metric.matrix)).all())
    return metric.kind not in (kinds.PLANE, kinds.SPHERE)
