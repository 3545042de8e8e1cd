"""Each kind of fault on a tiny instance, and again where the exact solver cannot hide it."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import json_format
from hypothesis import given, settings

from apportion import (
    Knapsack,
    LatLng,
    Matrix,
    Method,
    Orienteering,
    Points,
    PrizeCollecting,
    Rounding,
    Status,
    StochasticPrizeCollecting,
    Tsp,
    VehicleRouting,
    wire,
)
from apportion.v1 import solver_pb2 as pb
from tests.oracles import CERTAIN, assert_solves, brute_force, instances

CASES = [*map(json.loads, (Path(__file__).parent / "cases.jsonl").read_text().splitlines())]
N = 64
SHUFFLED = np.array([0, *np.random.default_rng(0).permutation(np.arange(1, N))])
X, Y = np.cos(2 * np.pi * SHUFFLED / N), np.sin(2 * np.pi * SHUFFLED / N)
RING = 2 * N * math.sin(math.pi / N)
ZEROS, ONES = np.zeros(N), np.ones(N)
LINE, CUSTOMERS, FARTHEST = (
    Points(SHUFFLED, ZEROS),
    np.sign(SHUFFLED),
    int(SHUFFLED.argsort()[N // 2]),
)
APPOINTMENTS = np.maximum(2 * SHUFFLED - 1, 0)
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


@settings(max_examples=250)
@given(instance=instances(1, 7, problems=[*CERTAIN, "knapsack"]))
def test_the_exact_solver_matches_brute_force(solver, instance):
    (result,), best = solver.solve([instance]).results, brute_force(instance)
    if best is None:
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
    "free end": (Tsp(Points(SHUFFLED, ZEROS), open=True), N - 1),
    "fixed end": (Tsp(LINE, end=int(SHUFFLED.argsort()[10])), 2 * (N - 1) - 10),
    "free end, one way": (Tsp(one_way_ring(np.inf), open=True), N - 1),
    "open selection": (Orienteering(LINE, ONES, 20, open=True), 21),
    "required stop": (
        Orienteering(Points(X, Y), changed(ONES, FARTHEST, 0), 4, required_stops=[FARTHEST]),
        1,
    ),
    "all required, exact fit": (Orienteering(Points(X, Y), ONES, RING, required_stops=range(N)), N),
    "required on one-way roads": (
        Orienteering(one_way_ring(np.inf), ONES, N, required_stops=[5]),
        N,
    ),
    "no quota": (PrizeCollecting(LINE, ONES, ONES, 0), N - 1),
    "quota met exactly": (PrizeCollecting(LINE, ONES, ZEROS, 40), 2 * 39),
    "quota of tenths": (PrizeCollecting(LINE, ONES / 10, ZEROS, 4), 2 * 39),
    "quota of everything": (PrizeCollecting(Points(X, Y), ONES / 10, ZEROS, N / 10), RING),
    "huge penalties": (PrizeCollecting(Points(X, Y), ZEROS, 1e18 * ONES, 0), RING),
    "quota on one-way roads": (PrizeCollecting(one_way_ring(np.inf), ONES, ZEROS, 2), N),
    "required and worthless": (
        PrizeCollecting(LINE, ZEROS, ZEROS, 0, required_stops=[FARTHEST]),
        N,
    ),
    "full vehicle": (VehicleRouting(LINE, CUSTOMERS, N - 1), 2 * (N - 1)),
    "full of tenths": (VehicleRouting(LINE, CUSTOMERS / 10, 6.3, max_vehicles=1), 2 * (N - 1)),
    "five in a million over": (VehicleRouting(LINE, 500_003 * CUSTOMERS, 1e6), N * (N - 1)),
    "large loads": (VehicleRouting(LINE, 4e15 * CUSTOMERS, 1e16), N * N / 2),
    "fleet just enough": (VehicleRouting(LINE, 6 * CUSTOMERS, 10, max_vehicles=N - 1), N * (N - 1)),
    "no demand": (VehicleRouting(Points(X, Y), ZEROS, 0), RING),
    "open fleet": (VehicleRouting(LINE, CUSTOMERS, 21, open=True), 63 + 42 + 21),
    "fleet on one-way roads": (VehicleRouting(one_way_ring(np.inf), CUSTOMERS, N), N),
    "length just enough": (VehicleRouting(LINE, ZEROS, 1, max_length=2 * (N - 1)), 2 * (N - 1)),
    "windows of an instant": (
        VehicleRouting(
            LINE,
            ZEROS,
            1,
            max_vehicles=1,
            service_times=CUSTOMERS,
            window_starts=APPOINTMENTS,
            window_ends=changed(APPOINTMENTS, 0, np.inf),
        ),
        2 * (N - 1),
    ),
    "weightless items": (Knapsack(SHUFFLED % 2, ONES, 0), N / 2),
    "beyond float32": (Knapsack(changed(2**24 * ONES, 9, 1), changed(5 * ONES, 9, 4), 2**24), 5),
    "knapsack of tenths": (Knapsack(ONES / 10, ONES, 3), 30),
}

# Rollouts or a constructed answer may miss these, or fail to be feasible at all.
NEED_TIME = {"all required, exact fit", "required on one-way roads"}
NEED_SEARCH = {
    *(
        "fixed end",
        "open selection",
        "quota met exactly",
        "quota of tenths",
        "no quota",
        "beyond float32",
    ),
    *(
        "required and worthless",
        "large loads",
        "open fleet",
        "full vehicle",
        "no demand",
        "length just enough",
    ),
    *("quota of everything", "huge penalties"),
    "exact fit",
    "just short",
    "exact fit on a line",
}


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("name", LARGE)
def test_large_case(solver, name, method):
    instance, best = LARGE[name]
    (result,) = solver.solve([instance], method=method, sample_budget=300).results
    assert_solves(instance, result)
    if method == Method.SEARCH or name not in NEED_SEARCH:
        assert result.objective == pytest.approx(best, rel=1e-6, abs=0)


@pytest.mark.parametrize("name", [name for name in LARGE if name not in NEED_TIME])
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
        (Tsp(LINE, end=N), Status.INVALID, "end is 64"),
        (Tsp(LINE, end=3, open=True), Status.INVALID, "open is true and end is 3"),
        (Tsp(LINE, stop_ids=["a"]), Status.INVALID, "stop_ids has 1"),
        (Tsp(LINE, initial_routes=[[0, 1, 1, 0]]), Status.INVALID, "initial_routes, stop 1 is vis"),
        (Tsp(LINE, initial_routes=[[0, 2**70, 0]]), Status.INVALID, "initial_routes, a route has"),
        (
            Orienteering(LINE, ONES, 9, required_stops=[-1]),
            Status.INVALID,
            "required_stops[0] is -1",
        ),
        (
            Orienteering(LINE, ONES, 63, required_stops=[FARTHEST]),
            Status.INFEASIBLE,
            f"stop {FARTHEST} is too far",
        ),
        (
            Orienteering(LINE, ONES, 31, end=FARTHEST),
            Status.INFEASIBLE,
            f"stop {FARTHEST} is too far",
        ),
        (PrizeCollecting(LINE, ONES, -ONES, 1), Status.INVALID, "penalties[0]"),
        (PrizeCollecting(LINE, ONES, ONES, N + 1), Status.INFEASIBLE, "min_prize is 65"),
        (
            PrizeCollecting(Matrix(changed(ROADS, 7, np.inf)), ONES, ONES, N),
            Status.INFEASIBLE,
            "in reach give only 63",
        ),
        (
            StochasticPrizeCollecting(
                LINE, ONES, ONES, 9, prize_deviations=ONES, visited_stops=[4, 4]
            ),
            Status.INVALID,
            "visited_stops[1] is 4",
        ),
        (VehicleRouting(LINE, ONES, 9), Status.INVALID, "demands[0] is 1"),
        (VehicleRouting(LINE, CUSTOMERS, 9, max_vehicles=0), Status.INVALID, "max_vehicles is 0"),
        (
            VehicleRouting(LINE, CUSTOMERS, 9, service_times=[1]),
            Status.INVALID,
            "service_times has 1",
        ),
        (
            VehicleRouting(LINE, ZEROS, 9, window_starts=ONES, window_ends=ZEROS),
            Status.INVALID,
            "window_ends[0]",
        ),
        (
            VehicleRouting(LINE, changed(CUSTOMERS, 33, 11), 10),
            Status.INFEASIBLE,
            "stop 33 has a demand of 11",
        ),
        (
            VehicleRouting(LINE, CUSTOMERS, 10, max_vehicles=6),
            Status.INFEASIBLE,
            "demands sum to 63",
        ),
        (
            VehicleRouting(LINE, 6 * CUSTOMERS, 10, max_vehicles=N - 2),
            Status.INFEASIBLE,
            "no 2 of the 63",
        ),
        (
            VehicleRouting(LINE, ZEROS, 1, max_length=125),
            Status.INFEASIBLE,
            f"stop {SHUFFLED.argmax()} is too far",
        ),
        (
            VehicleRouting(LINE, ZEROS, 1, window_ends=changed(999 * ONES, FARTHEST, 31)),
            Status.INFEASIBLE,
            f"stop {FARTHEST} cannot be reached before",
        ),
        (
            VehicleRouting(LINE, ZEROS, 1, window_ends=125 * ONES),
            Status.INFEASIBLE,
            f"stop {SHUFFLED.argmax()} cannot be served",
        ),
        (
            VehicleRouting(Points(X, Y), ZEROS, 1, max_vehicles=1, max_length=5),
            Status.NOT_FOUND,
            "within max_vehicles, max_length",
        ),
        (Knapsack(ONES, ONES[1:], 1), Status.INVALID, "values has 63"),
        (Knapsack(changed(ONES, 3, np.nan), ONES, 1), Status.INVALID, "weights[3]"),
    ],
)
def test_a_bad_instance_is_named_and_the_others_are_solved(solver, instance, status, cause):
    good = Tsp(Points(X, Y))
    before, bad, after = solver.solve([good, instance, good]).results
    assert (bad.status, bad.routes) == (status, ())
    assert cause in bad.message
    assert_solves(good, before)
    assert_solves(good, after)
