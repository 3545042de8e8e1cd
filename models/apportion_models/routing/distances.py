"""Turns places into the kernels' metric."""

import math

import numpy as np

from apportion.places import LatLng, Matrix, Places, Rounding
from apportion_models.declared import jittable
from apportion_models.jit import Array
from apportion_models.routing import metric as kinds
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric, lengths_to, radius_of, tabulate
from apportion_models.routing.roads import finite_matrix, has_whole_roads, is_symmetric

_EARTH_DIAMETER = 2 * 6_371_008.8
_TSPLIB_DIAMETER, _TSPLIB_PI = 2 * 6378.388, 3.141592
_PLANE_KINDS = {
    Rounding.NONE: kinds.PLANE,
    Rounding.NEAREST: kinds.NEAREST,
    Rounding.CEILING: kinds.CEILING,
    Rounding.ATT: kinds.ATT,
    Rounding.TENTHS: kinds.TENTHS,
    Rounding.THOUSANDTHS: kinds.THOUSANDTHS,
}
# Up to here, looking a distance up is faster than computing it.
_TABLE_STOPS, _TABLE_STOPS_COSTLY = 256, 1100
NO_METRIC = Metric(
    kinds.MATRIX, np.empty((0, 3)), np.empty((0, 0)), 0.0, math.inf, True, -1, np.empty(0)
)


def measure_places(
    places: Places, layout: Layout, longest: float = math.inf, other_costs: float = 0.0
) -> tuple[Metric, float]:
    """The metric, and a length that no route on real roads exceeds. A road longer than `longest`
    is of no use. `other_costs` is the most that a solution can pay beside its length."""
    stops = layout.stops
    if not layout.is_closed and layout.end is not None:
        stops = np.append(stops, layout.end)
    if isinstance(places, Matrix):
        everywhere = layout.is_closed and len(stops) == len(places)
        values = places.values if everywhere else places.values[np.ix_(stops, stops)]
        matrix, no_road, reach = finite_matrix(values, longest, other_costs)
        metric = NO_METRIC._replace(matrix=matrix, no_road=no_road, symmetric=is_symmetric(matrix))
    else:
        kind, coordinates, diameter = coordinates_of(places)
        metric = Metric(
            kind, coordinates.take(stops, 0), NO_METRIC.matrix, diameter, *NO_METRIC[4:]
        )
        radius = radius_of(metric, len(stops))
        is_rounded = kind not in (kinds.PLANE, kinds.SPHERE)
        reach = 4 * len(stops) * (radius + is_rounded) or 1.0
    if layout.is_closed:
        return metric, reach
    n = len(layout.stops)
    return _ended(metric, np.zeros(n) if layout.end is None else lengths_to(metric, n, n)), reach


def ways_home(metric: Metric, n: int) -> Array:
    """The shortest way from each stop to the end. On a matrix it may pass other stops."""
    if metric.kind == kinds.MATRIX:
        return kinds.shortest_paths(metric.matrix, 0, True)
    return lengths_to(metric, n, 0)


def _ended(metric: Metric, to_end: Array) -> Metric:
    n, metric = len(to_end), metric._replace(symmetric=False, end=0, to_end=to_end)
    if metric.kind != kinds.MATRIX:
        return metric._replace(kind=metric.kind | kinds.ENDED, coordinates=metric.coordinates[:n])
    matrix = np.ascontiguousarray(metric.matrix[:n, :n])
    matrix[:, 0] = to_end
    return metric._replace(matrix=matrix)


def closed(metric: Metric) -> Metric:
    """The metric of a route that returns to its start, as far as it left."""
    if metric.end < 0:
        return metric
    metric = metric._replace(end=-1, to_end=NO_METRIC.to_end)
    if metric.kind != kinds.MATRIX:
        return metric._replace(kind=metric.kind & ~kinds.ENDED, symmetric=True)
    matrix = metric.matrix.copy()
    matrix[:, 0], matrix[0, 0] = matrix[0], 0.0
    return metric._replace(matrix=matrix, symmetric=is_symmetric(matrix))


def among(metric: Metric, stops: Array) -> Metric:
    """For some of the stops, which start with stop 0."""
    metric = metric._replace(to_end=metric.to_end[stops] if metric.end == 0 else metric.to_end)
    if metric.kind == kinds.MATRIX:
        return metric._replace(matrix=metric.matrix[np.ix_(stops, stops)])
    return metric._replace(coordinates=metric.coordinates[stops])


@jittable
def tabulated(metric: Metric, n: int, searches_widely: bool = False) -> Metric:
    """As a matrix, where that is faster."""
    kind = metric.kind & ~kinds.ENDED
    costly = kind == kinds.GEO or (searches_widely and kind != kinds.PLANE)
    if kind == kinds.MATRIX or n > (_TABLE_STOPS_COSTLY if costly else _TABLE_STOPS):
        return metric
    _, coordinates, _, diameter, no_road, symmetric, end, to_end = metric
    matrix = tabulate(metric, n)
    return Metric(kinds.MATRIX, coordinates, matrix, diameter, no_road, symmetric, end, to_end)


def has_whole_distances(metric: Metric) -> bool:
    if metric.kind == kinds.MATRIX:
        return has_whole_roads(metric.matrix, metric.no_road)
    return metric.kind & ~kinds.ENDED not in (
        kinds.PLANE,
        kinds.TENTHS,
        kinds.THOUSANDTHS,
        kinds.SPHERE,
    )


def coordinates_of(places: Places) -> tuple[int, Array, float]:
    assert not isinstance(places, Matrix)
    if isinstance(places, LatLng):
        return (
            kinds.SPHERE,
            _on_globe(np.radians([places.latitude, places.longitude])),
            _EARTH_DIAMETER,
        )
    if places.rounding == Rounding.GEO:
        minutes, degrees = np.modf([places.x, places.y])
        return (
            kinds.GEO,
            _on_globe(_TSPLIB_PI * (degrees + 5 * minutes / 3) / 180),
            _TSPLIB_DIAMETER,
        )
    coordinates = np.zeros((len(places), 3))
    coordinates[:, 0], coordinates[:, 1] = places.x, places.y
    return _PLANE_KINDS[places.rounding], coordinates, 0.0


def _on_globe(angles: Array) -> Array:
    latitude, longitude = angles
    ring = np.cos(latitude)
    points = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    return np.asarray(points / 2)
