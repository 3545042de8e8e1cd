import numpy as np
import pytest

from apportion import Method, PrizeCollecting, StochasticPrizeCollecting
from tests.oracles import assert_solves, length


def instance_of(seed, n, spread=0.3, **options):
    rng = np.random.default_rng(seed)
    prizes = np.append(0, rng.uniform(0.5, 1.5, n - 1))
    numbers = rng.random((n, 2)), prizes, rng.random(n) / 12, n / 2.5
    return StochasticPrizeCollecting(*numbers, prize_deviations=spread * prizes, **options)


def simulated_cost(instance, result, runs=40_000):
    """Drives the documented rule on drawn prizes."""
    (route,), past = result.routes, instance.visited_stops
    plan = [*route.stops[:-1], *result.reserve_stops]
    costs = []
    for size in range(1, len(plan) + 1):
        skipped = list(set(range(1, len(instance.places))) - {*plan[:size], *past})
        costs.append(length(instance.places, [*plan[:size], 0]) + instance.penalties[skipped].sum())
    means, deviations = instance.prizes[plan[1:]], instance.prize_deviations[plan[1:]]
    drawn = np.random.default_rng(0).normal(means, deviations, (runs, len(means)))
    met = instance.collected_prize + drawn.cumsum(axis=1) >= instance.min_prize
    met[:, -1] = True
    return np.array([min(costs[k:]) for k in range(len(costs))])[1 + met.argmax(axis=1)].mean()


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("journey", [{}, {"visited_stops": [0, 7, 3, 9], "collected_prize": 2.0}])
def test_the_objective_is_the_mean_cost_of_following_the_plan(solver, method, journey):
    instance = instance_of(1, 60, **journey)
    (result,) = solver.solve([instance], method=method).results
    assert_solves(instance, result)
    assert result.reserve_stops
    assert result.objective == pytest.approx(simulated_cost(instance, result), rel=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_with_no_spread_it_reaches_the_optimum_of_prize_collecting(solver, seed):
    ours = instance_of(seed, 12, spread=0)
    certain = PrizeCollecting(ours.places, ours.prizes, ours.penalties, ours.min_prize)
    planned, solved = solver.solve([ours, certain], sample_budget=2000).results
    assert solved.samples_used == 0 < planned.samples_used  # Only the plan is searched for.
    assert planned.objective == pytest.approx(solved.objective)


def test_a_closed_loop_meets_the_quota_and_ends_at_the_depot(solver):
    hidden = instance_of(3, 40).prizes * np.random.default_rng(0).uniform(0, 2, 40)
    visited, plan = [], []
    while True:
        journey = {"visited_stops": visited, "collected_prize": hidden[visited].sum()}
        instance = instance_of(3, 40, 0.58, initial_routes=plan, **journey)
        (result,) = solver.solve([instance], sample_budget=20).results
        assert_solves(instance, result)
        _, *ahead, _ = result.routes[0].stops
        if not ahead:
            break
        visited, plan = [*visited, ahead[0]], [[*ahead, *result.reserve_stops, 0]]
    assert hidden[visited].sum() >= instance.min_prize
    assert len(visited) < 39
