import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apportion_server import schedule
from apportion_server.allocator import Forecast, whole_shares

WEIGHTS = st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=20).map(np.array)


@given(st.integers(0, 2**31 - 1), WEIGHTS)
def test_whole_shares_sum_to_the_total_and_stay_within_one(total, weights):
    shares = whole_shares(total, weights)
    assert shares.sum() == total
    assert np.abs(shares - total * weights / weights.sum()).max() < 1


@pytest.mark.parametrize("prices", [[1, 1], [1, 2]])
def test_the_split_is_near_the_best_one_on_its_own_curves(prices):
    forecast, prices = Forecast(np.array([0.01, 0.03]), np.ones(2), 20), np.array(prices)
    budget = 1000
    weights = forecast.weights(prices, budget)
    ours = 20 + (budget - 20 * prices.sum()) * weights / weights.sum() / prices
    first = np.arange(20, 900)
    splits = np.column_stack([first, budget - first]) / prices
    best = splits[(forecast.gains / splits).sum(axis=1).argmin()]
    np.testing.assert_allclose(ours, best, rtol=0.2)
    assert forecast.gain_over_even(best, prices).sum() > 0


@pytest.mark.parametrize("gain", [0.0, 0.02])
def test_equal_predictions_give_an_even_split_and_no_gain(gain):
    forecast = Forecast(np.full(3, gain), np.full(3, 0.5), 20)
    assert whole_shares(240, forecast.weights(np.ones(3), 300)).tolist() == [80] * 3
    assert not forecast.gain_over_even(np.full(3, 100.0), np.ones(3)).any()


@given(WEIGHTS, st.integers(1, 16), st.integers(0, 10_000))
def test_chains_hold_exactly_their_instances_samples(weights, lanes, total):
    samples = whole_shares(total, weights)
    timed = schedule.by_time(samples, weights, lanes, 1.0)
    assert all(0 < chain.time_share <= 1 for chain in timed)
    for chains in (timed, schedule.by_samples(samples, weights)):
        held = np.zeros(len(samples))
        np.add.at(held, [chain.instance for chain in chains], [chain.samples for chain in chains])
        assert held.tolist() == samples.tolist()
        assert len({(chain.instance, chain.number) for chain in chains}) == len(chains)


def test_one_timed_instance_gets_every_lane():
    chains = schedule.by_time(np.array([1000]), np.ones(1), 4, 1.0)
    assert [(chain.samples, chain.time_share) for chain in chains] == [(250, 1.0)] * 4


def test_a_lanes_chains_take_equal_times():
    chains = schedule.by_time(np.full(6, 100), np.ones(6), 2, 1.0)
    assert [chain.time_share for chain in chains] == pytest.approx([1 / 3, 1 / 3, 0.5, 0.5, 1, 1])
