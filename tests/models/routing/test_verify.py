import numpy as np
import pytest

from apportion import Matrix, Orienteering, Points, PrizeCollecting, Rounding, Tsp, VehicleRouting
from apportion_models.verification import BrokenConstraintError
from tests.models.routing.helpers import score

TRIANGLE = Points([0, 3, 3], [0, 4, 0])


@pytest.mark.parametrize(
    ("instance", "stops", "cause"),
    [
        (Tsp(TRIANGLE), [0, 1, 0], "stop 2 is not visited"),
        (Tsp(TRIANGLE), [0, 1, 2, 1, 0], "stop 1 is visited more than once"),
        (Tsp(TRIANGLE), [0, 1, 0, 2, 0], "stop 0 is visited more than once"),
        (Tsp(TRIANGLE), [1, 2, 0, 1], "does not start at stop 0"),
        (Tsp(TRIANGLE), [0, 1, -1, 0], "outside"),
        (Tsp(Matrix([[0, 1], [np.inf, 0]])), [0, 1, 0], "no road from stop 1 to stop 0"),
        (Orienteering(TRIANGLE, [0, 1, 1], 12 * (1 - 2e-9)), [0, 1, 2, 0], "over max_length"),
        (Orienteering(Matrix([[0, 1e12], [1, 0]]), [0, 1], 1e12), [0, 1, 0], "over max_length"),
        (Tsp(TRIANGLE, end=1), [0, 2, 1, 0], "end at stop 1"),
        (Tsp(TRIANGLE, open=True), [0, 2, 1, 0], "stop 0 is visited more than once"),
        (Orienteering(TRIANGLE, [0, 1, 1], 12, required_stops=[2]), [0, 1, 0], "required stop 2"),
        (PrizeCollecting(TRIANGLE, [1, 1, 1], [0, 0, 0], 3), [0, 1, 0], "short of min_prize"),
    ],
)
def test_a_broken_route_is_refused(instance, stops, cause):
    with pytest.raises(BrokenConstraintError, match=cause):
        score(instance, [stops])


@pytest.mark.parametrize(
    ("options", "routes", "cause"),
    [
        ({}, [[0, 1, 0]], "stop 2 is not visited"),
        ({}, [[0, 1, 0], [0, 2, 1, 0]], "stop 1 is visited more than once"),
        ({}, [[0, 1, 2, 0]], "load 11, over capacity"),
        ({"max_vehicles": 1}, [[0, 1, 0], [0, 2, 0]], "2 vehicles are used"),
        ({"max_length": 9}, [[0, 1, 0], [0, 2, 0]], "over max_length"),
        (
            {"window_ends": [99, 5, 9], "service_times": [1, 0, 0]},
            [[0, 1, 0], [0, 2, 0]],
            "stop 1 is reached at 6",
        ),
        (
            {"window_ends": [12, 9, 9], "window_starts": [0, 8, 0]},
            [[0, 1, 0], [0, 2, 0]],
            "stop 0 is reached at 13",
        ),
    ],
)
def test_a_broken_fleet_is_refused(options, routes, cause):
    with pytest.raises(BrokenConstraintError, match=cause):
        score(VehicleRouting(TRIANGLE, [0, 5, 6], 10, **options), routes)


def test_a_real_limit_has_a_tolerance_and_the_depots_prize_counts_once():
    instance = Orienteering(Matrix([[9, 0.1], [0.2, 9]]), [5, 1], 0.3)
    assert score(instance, [[0, 1, 0]])[0] == 6
    assert score(instance, [[0, 0]]).routes[0].length == 0


@pytest.mark.parametrize(
    ("places", "one_way"),
    [
        (Points([0, 10], [0, 0], Rounding.ATT), 4),  # sqrt(100 / 10) = 3.16, rounded up
        (Points([0, 30], [0, 10], Rounding.ATT), 10),
        (Points([0, 1], [0, 1], Rounding.CEILING), 2),
        (Points([0, 1], [0, 4], Rounding.TENTHS), 4.1),  # 4.123
        (Points([0, 2], [0, 2], Rounding.TENTHS), 2.8),  # 2.828
        (Points([0, 2], [0, 4], Rounding.TENTHS), 4.4),  # 4.472
        (Points([0, 0], [0, 1.30], Rounding.GEO), 167),  # 1.5 degrees of the equator: 166.99 km
        (Points([0, 0], [-1.30, 1.30], Rounding.GEO), 334),
    ],
)
def test_tsplibs_distance_rules(solver, places, one_way):
    assert score(Tsp(places), [[0, 1, 0]])[0] == 2 * one_way
    fits, too_far = (Orienteering(places, [0, 1], 2 * one_way - less) for less in (0, 0.05))
    assert [result.objective for result in solver.solve([fits, too_far]).results] == [1, 0]
