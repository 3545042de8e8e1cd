"""Each kind of fault on a tiny instance, and again where the exact solver cannot hide it."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import json_format
from hypothesis import given

from apportion import LatLng, Matrix, Method, Orienteering, Points, Rounding, Status, Tsp, wire
from apportion.v1 import solver_pb2 as pb
from tests.oracles import assert_solves, brute_force, instances

CASES = [*map(json.loads, (Path(__file__).parent / "cases.jsonl").read_text().splitlines())]
N = 64
SHUFFLED = np.array([0, *np.random.default_rng(0).permutation(np.arange(1, N))])
X, Y = np.cos(2 * np.pi * SHUFFLED / N), np.sin(2 * np.pi * SHUFFLED / N)
RING = 2 * N * math.sin(math.pi / N)
ZEROS, ONES = np.zeros(N), np.ones(N)
DEGREE = 6_371_008.8 * math.pi / 180


def one_way_ring(other):
    """Roads of length one from each stop to the next in a shuffled order."""
    return Matrix(np.where((SHUFFLED - SHUFFLED[:, None]) % N == 1, 1.0, other))


def changed(values, index, value):
    values = np.array(values, float)
    values[index] = value
    return values


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["instance"]["id"])
def test_tiny_case(solver, case):
    instance = wire.decode_instance(json_format.ParseDict(case["instance"], pb.Instance()))
    (result,) = solver.solve([instance]).results
    assert f"STATUS_{result.status.name}" == case["expect"]["status"]
    assert result.objective == pytest.approx(case["expect"].get("objective", 0), rel=1e-6)
    assert bool(result.message) == (result.status != Status.SOLVED)


@given(instance=instances(1, 7))
def test_the_exact_solver_matches_brute_force(solver, instance):
    (result,), best = solver.solve([instance]).results, brute_force(instance)
    if best == math.inf:
        assert result.status == Status.INFEASIBLE
    else:
        assert_solves(instance, result)
        assert (result.objective, result.samples_used) == (pytest.approx(best), 0)


LARGE = {
    "one place": (Tsp(Points(ONES, ONES)), 0),
    "twin stops": (Tsp(Points(np.tile(X, 2), np.tile(Y, 2))), RING),
    "few addresses": (Tsp(Points(np.tile([0, 3, 3, 0], 40), np.tile([0, 4, 0, 4], 40))), 14),
    "collinear": (Tsp(Points(SHUFFLED, ZEROS)), 2 * (N - 1)),
    "huge": (Tsp(Points(1e90 * X, 1e90 * Y)), 1e90 * RING),
    "minute": (Tsp(Points(1e-90 * X, 1e-90 * Y)), 1e-90 * RING),
    "far origin": (Tsp(Points(1e9 + X, 1e9 + Y)), RING),
    "halves round up": (
        Orienteering(Points(2.5 * (SHUFFLED > 0), ZEROS, Rounding.NEAREST), ONES, 5),
        1,
    ),
    "high latitude": (Tsp(LatLng(60 + SHUFFLED / 10, ONES)), 2 * 6.3 * DEGREE),
    "date line": (Tsp(LatLng(ZEROS, (SHUFFLED / 10 + 357) % 360 - 180)), 2 * 6.3 * DEGREE),
    "one way": (Tsp(one_way_ring(9)), N),
    "missing roads": (Tsp(one_way_ring(np.inf)), N),
    "max int for no road": (Tsp(one_way_ring(2**31 - 1)), N),
    "max float for no road": (Tsp(one_way_ring(np.finfo(float).max)), N),
    "any diagonal": (
        Tsp(Matrix(changed(one_way_ring(9).values, np.eye(N, dtype=bool), np.nan))),
        N,
    ),
    "detour is shorter": (Orienteering(one_way_ring(1000), ONES, N), N),
    "no way home": (Orienteering(one_way_ring(np.inf), ONES, N - 1), 1),
    "no length": (Orienteering(Points(X, Y), ONES, 0), 1),
    "no length, one place": (Orienteering(Points(ONES, ONES), ONES, 0), N),
    "no prizes": (Orienteering(Points(X, Y), ZEROS, 3), 0),
    "ample length": (Orienteering(Points(X, Y), ONES, 1e300), N),
    "exact fit on roads": (Orienteering(Matrix(one_way_ring(99).values / 10), ONES, N / 10), N),
    "just short on roads": (
        Orienteering(Matrix(one_way_ring(99).values / 10), ONES, N / 10 - 1e-7),
        1,
    ),
    "exact fit": (Orienteering(Points(X, Y), ONES, RING), N),
    "just short": (Orienteering(Points(X, Y), ONES, RING * (1 - 1e-8)), N - 1),
    "exact fit on a line": (Orienteering(Points(SHUFFLED / 10, ZEROS), ONES, 8), 41),
    "one short of 1e12": (
        Orienteering(Matrix(1e12 * one_way_ring(99).values), ONES, 1e12 * N - 1),
        1,
    ),
}

NEED_SEARCH = {"exact fit", "just short", "exact fit on a line"}


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("name", LARGE)
def test_large_case(solver, name, method):
    instance, best = LARGE[name]
    (result,) = solver.solve([instance], method=method, sample_budget=300).results
    assert_solves(instance, result)
    if method == Method.SEARCH or name not in NEED_SEARCH:
        assert result.objective == pytest.approx(best, rel=1e-6, abs=0)


@pytest.mark.parametrize("name", LARGE)
def test_large_case_with_no_time(solver, name):
    instance, _ = LARGE[name]
    (result,) = solver.solve([instance], time_limit=1e-6).results
    assert_solves(instance, result)


ROADS = np.ones((N, N))
SPLIT = np.kron(np.eye(2), np.ones((N // 2, N // 2)))
SPLIT[0] = SPLIT[:, 0] = 1  # Two halves, joined only through the depot.


@pytest.mark.parametrize(
    ("instance", "status", "cause"),
    [
        (Tsp(Points(changed(X, 40, np.nan), Y)), Status.INVALID, "places.points.x[40]"),
        (Tsp(Points(X, changed(Y, 41, np.inf))), Status.INVALID, "places.points.y[41]"),
        (Tsp(Points(X, Y[1:])), Status.INVALID, "places.points.y has 63"),
        (Tsp(LatLng(120 + X, Y)), Status.INVALID, "places.lat_lng.latitude[0]"),
        (Tsp(Matrix(changed(ROADS, (5, 9), -1))), Status.INVALID, "from stop 5 to stop 9"),
        (Tsp(Matrix(changed(ROADS, (5, 9), np.nan))), Status.INVALID, "places.matrix.values"),
        (Orienteering(Points(X, Y), ONES[1:], 1), Status.INVALID, "prizes has 63"),
        (Orienteering(Points(X, Y), -ONES, 1), Status.INVALID, "prizes[0]"),
        (Orienteering(Points(X, Y), ONES, np.nan), Status.INVALID, "max_length"),
        (Tsp(Matrix(changed(ROADS, np.s_[:, 50], np.inf))), Status.INFEASIBLE, "stop 50"),
        (Tsp(Matrix(changed(ROADS, 51, np.inf))), Status.INFEASIBLE, "stop 51"),
        (Tsp(Matrix(np.where(SPLIT, 1, np.inf))), Status.NOT_FOUND, "no road from stop"),
    ],
)
def test_a_bad_instance_is_named_and_the_others_are_solved(solver, instance, status, cause):
    good = Tsp(Points(X, Y))
    before, bad, after = solver.solve([good, instance, good]).results
    assert (bad.status, bad.routes) == (status, ())
    assert cause in bad.message
    assert_solves(good, before)
    assert_solves(good, after)
