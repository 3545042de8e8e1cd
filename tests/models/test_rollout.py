from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from apportion import Tsp
from apportion_models.kernels.rollout import sample
from apportion_models.kernels.tilt import tilt_weights
from apportion_models.kernels.walk import SLOTS
from apportion_models.routing import PROBLEMS
from tests.oracles import instances, length, random_instance


def draw(bundles, instance, count, softness=1.0, tilt=None):
    problem = PROBLEMS[type(instance)]
    prepared = problem.prepare(instance, bundles[problem.name].encoder)
    policy = prepared.policy._replace(weights=prepared.policy.weights * np.float32(softness))
    tilt = np.ones((len(instance.places), SLOTS), np.float32) if tilt is None else tilt
    return sample(prepared.terrain, policy, tilt, np.uint64(1), count)


@given(instance=instances(1, 80))
def test_every_rollout_is_a_route_with_the_cost_it_reports(bundles, instance):
    group = draw(bundles, instance, 5)
    for stops, size, cost in zip(group.stops, group.sizes, group.costs, strict=True):
        route = stops[:size].tolist()
        driven = length(instance.places, [*route, route[0]])
        assert len(set(route)) == size
        if isinstance(instance, Tsp):
            assert size == len(instance.places)
            assert driven == np.inf or cost == pytest.approx(driven)
        else:
            assert route[0] == 0
            assert driven <= instance.max_length * (1 + 1e-9)
            assert -cost == instance.prizes[route].sum()


@pytest.mark.parametrize("problem", ["tsp", "orienteering"])
def test_sampled_frequencies_match_the_reported_probabilities(bundles, problem):
    n, count = 14, 60_000
    instance = random_instance(np.random.default_rng(4), n, "points", problem)
    group = draw(bundles, instance, count, softness=0.3)
    rows = list(map(bytes, group.stops))
    chance = np.exp(group.log_probabilities) / (n if problem == "tsp" else 1)  # A random start.
    expected = {row: count * float(p) for row, p in zip(rows, chance, strict=True)}
    common = [row for row in expected if expected[row] > 20]
    seen = Counter(rows)
    observed, predicted = ([each[row] for row in common] for each in (seen, expected))
    assert len(common) > 20
    fit = stats.chisquare([*observed, count - sum(observed)], [*predicted, count - sum(predicted)])
    assert fit.pvalue > 1e-3


def test_a_tilt_changes_the_draws_but_not_the_reported_probabilities(bundles):
    instance = random_instance(np.random.default_rng(4), 14, "points", "orienteering")
    tilt = np.ones((14, SLOTS), np.float32)
    tilt[0, 2] = 1e3
    plain, tilted = (draw(bundles, instance, 3000, 0.3, each) for each in (None, tilt))
    assert (tilted.slots[:, 1] == 2).mean() > 0.9 > 0.5 > (plain.slots[:, 1] == 2).mean()
    known = dict(zip(map(bytes, plain.stops), plain.log_probabilities, strict=True))
    shared = [row for row in range(3000) if bytes(tilted.stops[row]) in known]
    assert shared
    assert all(known[bytes(tilted.stops[r])] == tilted.log_probabilities[r] for r in shared)


def test_tilt_weights_are_the_papers():
    costs, nats = np.array([3.0, 1.0, 2.5, 9.0]), np.array([-4, -9, -1, -2], np.float32)
    odds = np.exp(stats.zscore(-costs) + 0.25 * stats.zscore(nats))
    np.testing.assert_allclose(tilt_weights(costs, nats), odds / odds.sum(), rtol=1e-5)
