import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apportion import Method
from apportion_models.prediction.sample_stats import KEPT_ATTEMPTS, ProbeStats, SampleStats
from apportion_server.allocation.curves import Curves, grid
from apportion_server.allocation.learned import BatchPredictor, Learned
from apportion_server.allocation.rule import whole_round, whole_shares
from apportion_server.engine import schedule

WEIGHTS = st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=20).map(np.array)


@given(st.integers(0, 2**31 - 1), WEIGHTS)
def test_whole_shares_sum_to_the_total_and_stay_within_one(total, weights):
    shares = whole_shares(total, weights)
    assert shares.sum() == total
    assert np.abs(shares - total * weights / weights.sum()).max() < 1


@given(st.integers(20, 10_000), WEIGHTS)
def test_a_first_round_sums_to_its_total_and_leaves_no_instance_out(total, samples):
    shares = whole_round(total, samples**6, SampleStats.blank(samples))
    assert shares.sum() == total
    assert shares.min() >= 1


def power_curves(scales, exponent=0.5):
    """Of a gap of scale * k ** -exponent."""
    samples = grid(np.full(len(scales), 10.0), np.full(len(scales), 2000.0))
    slopes = exponent * np.array(scales)[:, None] * samples ** (-exponent - 1)
    return Curves.concave(samples, np.log(slopes))


@pytest.mark.parametrize("prices", [[1, 1], [1, 3], [5, 1]])
def test_the_split_is_near_the_best_of_all_splits(prices):
    scales, prices, first = np.array([0.01, 0.04]), np.array(prices, float), np.arange(60, 940)
    ours = power_curves(scales).split(prices, 1000 - 10 * prices.sum())
    splits = np.column_stack([first, 1000 - first]) / prices
    assert ours @ prices == pytest.approx(1000)
    assert (scales / ours**0.5).sum() < 1.002 * (scales / splits**0.5).sum(axis=1).min()


def test_a_curves_gain_is_the_integral_of_its_slope():
    scales, before, after = np.array([0.01, 0.04]), np.array([100, 17.0]), np.array([33, 900.0])
    gains = power_curves(scales).gain(before, after)
    np.testing.assert_allclose(gains, scales * (before**-0.5 - after**-0.5))


def probed(spreads, best=10.0):
    attempts = np.full((len(spreads), KEPT_ATTEMPTS), np.nan)
    attempts[:, :10] = best + np.outer(spreads, np.linspace(0, 1, 10))
    ones = np.ones(len(spreads))
    mean = attempts[:, :10].mean(axis=1)
    return SampleStats.blank(100 * ones).after(
        10 * ones, attempts[:, 0], ProbeStats(attempts, mean, ones)
    )


def plan(bundles, stats, weights=None, prices=None):
    ones = np.ones(len(stats.best))
    predictor = BatchPredictor([bundles["tsp"].predictor], np.zeros(len(ones), int), Method.POLICY)
    rule = Learned(predictor, ones if weights is None else np.array(weights), 100 * ones, 1)
    prices = ones if prices is None else np.array(prices)
    return rule.plan(stats, prices, 90 * prices.sum()).samples, rule.gains.sum()


def test_like_evidence_gives_an_even_split_and_expects_nothing(bundles):
    samples, gain = plan(bundles, probed([0.3] * 5))
    np.testing.assert_allclose(samples, 90)
    assert gain == pytest.approx(0, abs=1e-12)


def test_an_instance_that_looks_solved_gets_little(bundles):
    samples, gain = plan(bundles, probed([0, 0.5, 0.5]))
    assert samples[0] < samples[1] / 2
    assert gain > 0


def test_weight_draws_samples_and_price_repels_them(bundles):
    stats = probed([0.3, 0.3])
    (light, heavy), _ = plan(bundles, stats, weights=[1.0, 8.0])
    (cheap, dear), _ = plan(bundles, stats, prices=[1.0, 8.0])
    assert heavy > 2 * light
    assert cheap > 2 * dear


@pytest.mark.parametrize("best", [0.0, -3.0, 1e120])
def test_an_instance_with_nothing_feasible_gets_most_whatever_the_others_cost(bundles, best):
    samples, gain = plan(bundles, probed([np.nan, 0, 0.3], best))
    assert samples.argmax() == 0
    assert samples.sum() == pytest.approx(270, abs=5)
    assert np.isfinite(gain)


def test_the_stats_keep_the_latest_attempts_and_their_quantiles():
    rng, stats, seen = np.random.default_rng(0), SampleStats.blank(np.ones(2)), [[], []]
    for counts in ((5, 40), (0, 40), (3, 1)):
        costs = [rng.random(count) for count in counts]
        probe = ProbeStats.blank(2)
        for row, each in enumerate(costs):
            probe.attempts[row, : len(each)] = each[:KEPT_ATTEMPTS]
        best = np.array([each.min() if len(each) else np.nan for each in costs])
        stats = stats.after(np.array(counts), best, probe)
        seen = [[*new, *old] for new, old in zip(costs, seen, strict=True)]
    assert stats.best.tolist() == [*map(min, seen)]
    expected = [np.quantile(each[:KEPT_ATTEMPTS], [0.25, 0.5, 1]) for each in seen]
    np.testing.assert_allclose(stats.quantiles(0.25, 0.5, 1).T, expected)


def in_blocks(count, each=1):
    return schedule.BlockOrder(np.arange(count), np.arange(count) // each)


@given(WEIGHTS, st.integers(1, 16), st.integers(1, 10_000), st.integers(1, 5))
def test_chains_hold_exactly_their_instances_samples(weights, lanes, total, per_block):
    samples, blocks = whole_shares(total, weights), in_blocks(len(weights), per_block)
    timed = schedule.by_time(samples, weights, blocks, lanes, 1.0)
    assert all(0 < portion.time_share <= 1 for portion in timed)
    for portions in (timed, schedule.by_samples(samples, weights, blocks, lambda job: job % 5 > 0)):
        jobs, chains, shares = (np.concatenate([each[i] for each in portions]) for i in range(3))
        assert np.bincount(jobs, shares, len(samples)).tolist() == samples.tolist()
        assert len({*zip(jobs, chains, strict=True)}) == len(jobs)
        assert all(np.ptp(blocks.block_of[portion.jobs]) == 0 for portion in portions)


def test_one_timed_instance_gets_every_lane():
    portions = schedule.by_time(np.array([1000]), np.ones(1), in_blocks(1), 4, 1.0)
    assert [(*each.samples, each.time_share) for each in portions] == [(250, 1.0)] * 4


def test_a_lanes_tasks_take_equal_times():
    portions = schedule.by_time(np.full(6, 100), np.ones(6), in_blocks(6), 2, 1.0)
    assert [each.time_share for each in portions] == pytest.approx([1 / 3, 1 / 3, 0.5, 0.5, 1, 1])


@pytest.mark.parametrize(("odd", "stands_out"), [(0.33, False), (np.nan, True)])
def test_like_instances_share_evenly_in_one_round_but_for_any_that_stands_out(
    bundles, odd, stands_out
):
    stats, ones = probed([odd, *np.linspace(0.27, 0.33, 499)]), np.ones(500)
    predictor = BatchPredictor([bundles["tsp"].predictor], np.zeros(500, int), Method.POLICY)
    samples, last = Learned(predictor, ones, 100 * ones, 2).plan(stats, ones, 90 * 500)
    assert last
    assert samples.sum() == pytest.approx(90 * 500)
    assert np.ptp(samples[1:]) == 0
    assert (samples[0] > 2 * samples[1]) == stands_out
