"""Maps so large that the kernels number their stops anew."""

import copy

import numpy as np
import pytest
from scipy import spatial

from apportion import Method, Status, Tsp
from apportion_models.routing.hilbert_curve import CURVED_STOPS
from tests.oracles import ROUTING, assert_solves, random_instance

STOPS = CURVED_STOPS + 400


@pytest.mark.parametrize("problem", ROUTING)
@pytest.mark.parametrize("kind", ["points", "twins", "globe"])
def test_answers_and_initial_routes_are_in_the_callers_numbers(solver, problem, kind):
    rng = np.random.default_rng([len(problem), len(kind)])
    batch = [random_instance(rng, STOPS, kind, problem, constrained) for constrained in (0, 1, 1)]
    results = solver.solve(batch, sample_budget=10).results
    assert results[0].status == Status.SOLVED
    for instance, result in zip(batch, results, strict=True):
        if result.status == Status.SOLVED:
            assert_solves(instance, result)
    if not problem.startswith("stochastic"):
        again = copy.copy(batch[0])
        again.initial_routes = tuple(route.stops for route in results[0].routes)
        (result,) = solver.solve([again], sample_budget=5, seed=1).results
        assert_solves(again, result)


def test_a_warm_start_is_searched_further(solver):
    points = np.random.default_rng(0).random((STOPS, 2))
    (first,) = solver.solve([Tsp(points)], sample_budget=20, method=Method.POLICY).results
    again = Tsp(points, initial_routes=[first.routes[0].stops])
    assert (
        solver.solve([again], sample_budget=5, seed=1).results[0].objective < 0.98 * first.objective
    )


@pytest.mark.parametrize(
    ("settings", "most"),
    [({"sample_budget": 3, "method": Method.POLICY}, 1.17), ({"time_limit": 1e-9}, 1.5)],
)
def test_dead_ends_lead_to_stops_nearby(solver, settings, most):
    """A good tour of random points is about 1.45 times their distances to their nearest."""
    points = np.random.default_rng(1).random((10_000, 2))
    good = 1.45 * spatial.KDTree(points).query(points, [2])[0].sum()
    assert solver.solve([Tsp(points)], **settings).results[0].objective < most * good
