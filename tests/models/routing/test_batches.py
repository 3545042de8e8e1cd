"""Many instances in one call get what each would get alone, in Python."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given

from apportion import Method, Orienteering, Status, Tsp
from apportion_models.budgets import Budgets
from apportion_models.registry import PROBLEMS
from apportion_models.routing.fleet.solution import FleetSolution
from apportion_models.routing.policy.features import describe
from apportion_models.routing.policy.tiers import tier_for
from apportion_models.routing.solution import RouteSolution
from benchmarks.common import kool_orienteering
from tests.models.routing.helpers import verified, view
from tests.oracles import (
    ON_ROUTING_POLICY,
    PLACE_KINDS,
    ROUTING,
    assert_solves,
    instances,
    is_solvable,
    random_instance,
)


def plain(solution):
    if isinstance(solution, FleetSolution):
        return plain(solution.plan), plain(solution.view)
    routes = [solution.stops, *solution.elites]
    return [each.tolist() for each in routes], solution.cost, solution.bias.tolist()


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("name", ON_ROUTING_POLICY)
def test_a_chain_does_the_same_in_a_kernel_and_in_python(bundles, name, method):
    rng, problem = np.random.default_rng(1), PROBLEMS[name]
    batch = [
        random_instance(rng, n, kind, name, n == 30) for kind in PLACE_KINDS for n in (30, 130)
    ]
    batch = [*filter(is_solvable, batch)]
    data, rows, seen = problem.compile(batch, bundles[name].policy), np.arange(len(batch)), []
    for seconds_per_sample in (1e-9, 1.0):
        starts = [None] * len(batch)
        for samples, probe in ((12, True), (40, False)):
            budgets = Budgets.of(method, (rows + samples).tolist(), samples, probe)
            budgets = replace(budgets, seconds_per_sample=np.full(len(batch), seconds_per_sample))
            outcomes = problem.improve(data, rows, starts, budgets)
            starts = outcomes.solutions
            seen.append(([*map(plain, starts)], outcomes.samples.tolist(), repr(outcomes.probe)))
    assert seen[:2] == seen[2:]


@pytest.mark.parametrize("kind", ["points", "rounded", "globe"])
@pytest.mark.parametrize("name", ROUTING)
def test_verifying_together_changes_no_result(name, kind):
    rng, problem = np.random.default_rng(2), getattr(PROBLEMS[name], "view", PROBLEMS[name])
    batch = [random_instance(rng, n, kind, name, n % 2) for n in range(15, 40)]
    solutions = problem.construct(batch := [*filter(is_solvable, batch)])
    repeating = RouteSolution(np.append(solutions[-1].stops, np.uint32([1, 1])), 0.0)
    for last in (solutions[-1], repeating):
        own = [*solutions[:-1], last]
        assert problem.verify(batch, own) == [*map(verified, batch, own, strict=True)]


def test_one_bad_number_among_many_is_found():
    points = np.random.default_rng(0).random((50, 20, 2))
    prizes = np.ones((50, 20))
    points[7, 3, 1], prizes[30, 19] = np.nan, -1
    results = PROBLEMS["orienteering"].validate(
        [*map(Orienteering, points, prizes, [2] * 50, strict=True)]
    )
    assert {row: each.message.split(";")[0] for row, each in enumerate(results) if each} == {
        7: "places.points.y[3] is nan",
        30: "prizes[19] is -1",
    }


@pytest.mark.parametrize("sizes", [[20] * 50 + [300], [14_000]])
def test_encoding_together_or_in_slices_changes_no_score(bundles, sizes):
    rng, encoder = np.random.default_rng(0), bundles["tsp"].policy
    block = PROBLEMS["tsp"].compile([Tsp(rng.random((n, 2))) for n in sizes], encoder)
    for row, n in enumerate(sizes):
        alone = encoder.encode(describe(*block.data(row)))
        for ours, theirs in zip(block.policy(row, n), alone, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)


@given(instances(3, 60, problems=ROUTING))
def test_a_descent_only_improves_and_knows_its_cost(instance):
    assume(is_solvable(instance))
    short, long = (view(instance).construct([instance], k)[0] for k in (0, 3))
    assert long.cost <= short.cost
    if long.feasible and not instance.initial_routes:
        assert_solves(instance, result := verified(instance, long))
        assert abs(long.cost) == pytest.approx(result.objective, rel=1e-6, abs=1e-9)


def test_the_cheapest_tiers_are_not_far_from_the_best(solver, bundles):
    batch, problem = kool_orienteering(100, 60), PROBLEMS["orienteering"]
    results = solver.solve(batch).results
    assert {result.status for result in results} == {Status.SOLVED}
    best, gaps = sum(result.objective for result in results), []
    for time in (0.0, 0.15, 0.3):
        tier = tier_for(problem.tiers, time, 101)
        block = problem.compile_at(batch, bundles[problem.name].policy, tier, True)
        gaps.append(1 + sum(each.cost for each in block.initial) / best)
    assert 0.16 > gaps[0] > gaps[1] > gaps[2] < 0.11
