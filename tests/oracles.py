"""Instances, and answers worked out without the product's code."""

import itertools
import math

import numpy as np
from hypothesis import strategies as st

from apportion import LatLng, Matrix, Orienteering, Points, Rounding, Status, Tsp


def leg(places, i, j):
    if i == j:
        return 0.0
    if isinstance(places, Matrix):
        return float(places.values[i, j])
    if isinstance(places, LatLng):
        a, b = (unit_vector(places.latitude[k], places.longitude[k]) for k in (i, j))
        return 6_371_008.8 * math.atan2(np.linalg.norm(np.cross(a, b)), a @ b)
    length = math.hypot(places.x[i] - places.x[j], places.y[i] - places.y[j])
    rules = {Rounding.NONE: length, Rounding.NEAREST: int(length + 0.5)}
    return (rules | {Rounding.CEILING: math.ceil(length)})[places.rounding]


def unit_vector(latitude, longitude):
    north, east = math.radians(latitude), math.radians(longitude)
    return np.array([math.cos(east), math.sin(east), math.tan(north)]) * math.cos(north)


def length(places, stops):
    return sum(leg(places, i, j) for i, j in itertools.pairwise(stops))


def brute_force(instance):
    """The best objective; infinity for a tour that cannot be driven."""
    n = len(instance.places)
    legs = Matrix([[leg(instance.places, i, j) for j in range(n)] for i in range(n)])
    if isinstance(instance, Tsp):
        return min(length(legs, [0, *order, 0]) for order in itertools.permutations(range(1, n)))
    return max(
        instance.prizes[[0, *order]].sum()
        for size in range(n)
        for order in itertools.permutations(range(1, n), size)
        if length(legs, [0, *order, 0]) <= instance.max_length * (1 + 1e-9)
    )


def assert_solves(instance, result):
    assert result.status == Status.SOLVED, result.message
    (route,) = result.routes
    assert route.stops[0] == route.stops[-1] == 0
    assert len(set(route.stops)) == len(route.stops) - 1
    assert math.isclose(route.length, length(instance.places, route.stops), rel_tol=1e-9)
    if isinstance(instance, Tsp):
        assert len(route.stops) == len(instance.places) + 1
        assert result.objective == route.length < math.inf
    else:
        assert route.length <= instance.max_length * (1 + 1e-9)
        assert math.isclose(result.objective, instance.prizes[list(route.stops[1:])].sum())


PLACE_KINDS = ("points", "rounded", "twins", "globe", "symmetric", "asymmetric", "missing")


def random_places(rng, n, kind):
    x, y = rng.random((2, n))
    if kind == "points":
        return Points(x, y)
    if kind == "rounded":
        return Points(100 * x, 100 * y, Rounding.NEAREST)
    if kind == "twins":
        return Points(np.round(3 * x), np.round(3 * y))
    if kind == "globe":
        return LatLng(52 + x, 4 + y)
    values = rng.integers(0, 100, (n, n)).astype(float)
    if kind == "missing":
        values[rng.random((n, n)) < 0.3] = np.inf
    return Matrix(np.minimum(values, values.T) if kind == "symmetric" else values)


def random_instance(rng, n, kind, problem):
    places = random_places(rng, n, kind)
    if problem == "tsp":
        return Tsp(places)
    legs = [leg(places, i, (i + 1) % n) for i in range(n)]
    typical = np.mean([each for each in legs if each < math.inf] or [1])
    return Orienteering(places, rng.integers(0, 10, n), rng.uniform(0, 1.5) * typical * n**0.5)


def instances(low, high, kinds=PLACE_KINDS, problems=("tsp", "orienteering")):
    return st.builds(
        random_instance,
        st.integers(0, 2**32).map(np.random.default_rng),
        st.integers(low, high),
        st.sampled_from(kinds),
        st.sampled_from(problems),
    )
