from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, settings
from scipy import stats

from apportion.messages import Status
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.rollout import sample
from apportion_models.routing.solution import RouteSolution
from apportion_models.tilt_weights import weigh
from tests.models.routing.helpers import compiled, problem_data, verified
from tests.oracles import SEEN_WHOLE, assert_solves, instances, is_solvable, random_instance


def draw(bundles, instance, count, softness=1.0, tilt=None):
    block = compiled(bundles, instance)
    block = getattr(block, "views", block)
    policy = block.encode().policy
    policy = policy._replace(weights=policy.weights * np.float32(softness))
    tilt = np.ones((len(policy.edge), SLOTS), np.float32) if tilt is None else tilt
    return sample(block.data(0), policy, tilt, np.uint64(1), count)


@settings(max_examples=150)
@given(instance=instances(1, 80, problems=SEEN_WHOLE))
def test_a_rollouts_cost_is_the_verifiers_or_says_that_it_is_broken(bundles, instance):
    assume(is_solvable(instance))
    ceiling = problem_data(instance).constraints.infeasible_cost
    group = draw(bundles, instance, 5)
    for stops, size, cost in zip(group.stops, group.sizes, group.costs, strict=True):
        solution = RouteSolution(stops[:size], cost)
        if cost < ceiling:
            result = verified(instance, solution)
            assert_solves(instance, result)
            assert abs(cost) == pytest.approx(result.objective, rel=1e-6, abs=1e-9)
        elif instance.problem != "stochastic_prize_collecting":  # Its margin is a little wider.
            assert verified(instance, solution).status == Status.NOT_FOUND


@pytest.mark.parametrize("problem", SEEN_WHOLE)
def test_sampled_frequencies_match_the_reported_probabilities(bundles, problem):
    n, count = {"tsp": 14, "orienteering": 14, "knapsack": 40}.get(problem, 8), 60_000
    instance = random_instance(np.random.default_rng(4), n, "points", problem)
    group = draw(bundles, instance, count, softness=0.3)
    rows = list(map(bytes, group.stops))
    chance = np.exp(group.log_probabilities) / (n if problem == "tsp" else 1)  # A random start.
    expected = {row: count * float(p) for row, p in zip(rows, chance, strict=True)}
    common = [row for row in expected if expected[row] > 20]
    seen = Counter(rows)
    observed, predicted = ([each[row] for row in common] for each in (seen, expected))
    assert len(common) > 10
    fit = stats.chisquare([*observed, count - sum(observed)], [*predicted, count - sum(predicted)])
    assert fit.pvalue > 1e-3


def test_a_tilt_changes_the_draws_but_not_the_reported_probabilities(bundles):
    instance = random_instance(np.random.default_rng(4), 14, "points", "orienteering")
    tilt = np.ones((14, SLOTS), np.float32)
    tilt[0, 2] = 1e3
    plain, tilted = (draw(bundles, instance, 3000, 0.3, each) for each in (None, tilt))
    assert (tilted.exits[:, 0] == 2).mean() > 0.9 > 0.5 > (plain.exits[:, 0] == 2).mean()
    known = dict(zip(map(bytes, plain.stops), plain.log_probabilities, strict=True))
    shared = [row for row in range(3000) if bytes(tilted.stops[row]) in known]
    assert shared
    assert all(known[bytes(tilted.stops[r])] == tilted.log_probabilities[r] for r in shared)


def test_tilt_weights_are_the_papers():
    costs, nats = np.array([3.0, 1.0, 2.5, 9.0]), np.array([-4, -9, -1, -2], np.float32)
    odds = np.exp(stats.zscore(-costs) + 0.25 * stats.zscore(nats))
    weigh(costs, nats, weights := np.empty(4))
    np.testing.assert_allclose(weights, odds / odds.sum(), rtol=1e-5)
