"""What dispatchers ask for: tight fleets, their own solution and labels, and reasons."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from apportion import (
    Matrix,
    Method,
    Orienteering,
    PrizeCollecting,
    Reason,
    Skipped,
    Status,
    Tsp,
    VehicleRouting,
)
from tests.oracles import CERTAIN, assert_solves, instances


def full_fleet(rng, vehicles, each, capacity):
    """Every vehicle is exactly full in some solution."""
    cuts = [np.sort(rng.choice(np.arange(1, capacity), each - 1, False)) for _ in range(vehicles)]
    demands = np.diff(cuts, prepend=0, append=capacity).ravel()
    points = rng.random((len(demands) + 1, 2))
    return VehicleRouting(points, [0, *rng.permutation(demands)], capacity, max_vehicles=vehicles)


@pytest.mark.parametrize(
    ("vehicles", "each", "capacity"),
    [
        (10, 6, 30),
        (10, 6, 100),
        (10, 6, 1000),
        (20, 3, 100),
        (15, 4, 200),
        (5, 20, 10_000),
        (60, 8, 500),
        (30, 2, 1000),
    ],
)
def test_an_exactly_full_fleet_is_solved_on_the_default_budget(solver, vehicles, each, capacity):
    for seed in range(5):
        instance = full_fleet(np.random.default_rng(seed), vehicles, each, capacity)
        assert_solves(instance, solver.solve([instance]).results[0])


@given(
    instance=instances(13, 60, problems=CERTAIN),
    method=st.sampled_from(Method),
    limits=st.sampled_from([{"sample_budget": 1}, {"sample_budget": 90}, {"time_limit": 1e-6}]),
)
def test_the_answer_is_never_worse_than_the_initial_routes(solver, instance, method, limits):
    (good,) = solver.solve([instance], sample_budget=300).results
    assume(good.status == Status.SOLVED)
    instance.initial_routes = tuple(route.stops for route in good.routes)
    limits = {key: 2 * value for key, value in limits.items()}
    for result in solver.solve([instance] * 2, method=method, seed=1, **limits).results:
        assert_solves(instance, result)
        sign = -1 if isinstance(instance, Orienteering) else 1
        assert sign * result.objective <= sign * good.objective


@given(instance=instances(13, 60), method=st.sampled_from(Method), gap=st.integers(1, 9))
def test_initial_routes_that_lack_stops_are_completed(solver, instance, method, gap):
    (good,) = solver.solve([instance], sample_budget=300).results
    assume(good.status == Status.SOLVED and not hasattr(instance.places, "values"))
    assume(not getattr(instance.places, "rounding", None))  # So that no shortcut is longer.
    kept = [
        route.stops[:1] + route.stops[1:-1][gap:] + route.stops[1:][-1:] for route in good.routes
    ]
    instance.initial_routes = (*kept, ())
    assert_solves(instance, solver.solve([instance], method=method, sample_budget=300).results[0])


@pytest.mark.parametrize("fleet", [False, True])
def test_one_missing_stop_keeps_what_is_good_of_the_initial_routes(solver, fleet):
    points = np.random.default_rng(0).random((300, 2))
    instance = VehicleRouting(points, np.arange(300) > 0, 30) if fleet else Tsp(points)
    (good,) = solver.solve([instance], sample_budget=500).results
    instance.initial_routes = [[stop for stop in route.stops if stop != 7] for route in good.routes]
    (again,) = solver.solve([instance], sample_budget=1, method=Method.POLICY).results
    assert_solves(instance, again)
    assert again.objective < 1.01 * good.objective


def test_labels_are_echoed_and_skipped_stops_have_reasons(solver):
    line, labels = [[0, 0], [1, 0], [-2, 0], [9, 0]], ["depot", "near", "behind", "far"]
    roads = Matrix([[0, 1, 5, np.inf], [1, 0, 5, np.inf], [5, 5, 0, np.inf], [1, 1, 1, 0]])
    selection, quota = solver.solve(
        [
            Orienteering(line, [0, 2, 1, 9], 4, stop_ids=labels),
            PrizeCollecting(roads, [0, 1, 1, 1], [0, 1, 1, 7], 1),
        ]
    ).results
    assert selection.routes[0].stop_ids == ("depot", "near", "depot")
    assert selection.skipped == (
        Skipped(Reason.UNREACHABLE, (3,), ("far",)),
        Skipped(Reason.NO_ROOM, (2,), ("behind",)),
    )
    assert quota.skipped == (Skipped(Reason.UNREACHABLE, (3,)), Skipped(Reason.NOT_WORTH_IT, (2,)))
    assert quota.objective == 2 + 1 + 7


def test_arrival_times_come_before_any_waiting(solver):
    instance = VehicleRouting(
        [[0, 0], [3, 0], [3, 4]],
        [0, 2, 3],
        9,
        service_times=[1, 2, 2],
        window_starts=[100, 110, 0],
        window_ends=[200, 110, 200],
        open=True,
    )
    (route,) = solver.solve([instance]).results[0].routes
    assert (route.stops, route.load, route.arrival_times) == ((0, 1, 2), 5, (100, 104, 116))


def test_the_only_long_road_is_a_road(solver):
    roads = Matrix([[0, 1, 1e3], [1, 0, 1e3], [1e3, 1e3, 0]])
    batch = [VehicleRouting(roads, [0, 1, 1], 2), PrizeCollecting(roads, [0] * 3, [0, 0, 5e3], 0)]
    assert [result.objective for result in solver.solve(batch).results] == [2001, 2000]
