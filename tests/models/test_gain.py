import itertools

import numpy as np
import pytest
from scipy import stats

from apportion_models.gain import best_of_k, probe_features


def test_the_best_of_k_curve_equals_enumeration():
    costs = np.array([1.0, 2, 2, 5, 7, 11])
    expected = [np.mean([*map(min, itertools.combinations(costs, k))]) for k in range(1, 7)]
    np.testing.assert_allclose(best_of_k(costs), expected)


def test_probe_features_match_their_definitions():
    costs = np.random.default_rng(0).gamma(2, size=20) + 8
    median, least = np.median(costs), costs.min()
    expected = [
        (median - least) / median,
        stats.variation(costs),
        np.ptp(costs) / median,
        stats.iqr(costs) / median,
        least / costs.mean(),
        stats.skew(costs),
    ]
    np.testing.assert_allclose(probe_features(costs[None])[0, :6], expected, rtol=1e-6)


def test_evenly_spread_costs_decay_faster_than_those_with_a_long_good_tail():
    even = np.linspace(10, 11, 20)
    flat, tailed = probe_features(np.array([even, 11 - (even - 10) ** 4]))[:, 6]
    assert flat == pytest.approx(1, abs=0.3)  # The best of k uniform draws is 1 / (k + 1).
    assert tailed < flat - 0.3


@pytest.mark.parametrize("cost", [0.0, -3.0, 1e120])
def test_equal_costs_have_no_spread(cost):
    features = probe_features(np.full((1, 8), cost))
    assert np.isfinite(features).all()
    assert not features[0, :4].any()
