import itertools
import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from apportion_cli.__main__ import main
from apportion_server.allocation.rule import Even
from apportion_training.audit import headroom, rules
from apportion_training.audit.costs import Workload
from apportion_training.audit.curves import best_of_k, greedy, power_law, probe_features
from apportion_training.audit.replay import blank_stats, replay

RULES = [
    *(Even(), rules.label(np.arange(8) % 2), rules.Greedy(), rules.CurveFit()),
    *map(rules.by_feature, ("variation", "median_to_minimum")),
]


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


def test_the_fitted_power_law_is_that_of_a_known_curve():
    # The least of k draws of U ** (1 / 2) falls as k ** -1/2, and that of U as 1 / k.
    costs = np.linspace(0, 1, 2000) ** np.array([[0.5], [1]])
    np.testing.assert_allclose(power_law(costs)[:, 1], [0.45, 0.8], atol=0.12)


@given(st.integers(0, 2**32), st.integers(0, 12))
def test_greedy_equals_exhaustive_search(seed, total):
    curves = best_of_k(
        np.random.default_rng(seed).integers(0, 6, (3, 5)) * np.array([[1.0], [2], [7]])
    )
    splits = [split for split in itertools.product(range(5), repeat=3) if sum(split) == total]
    ours = greedy(-np.diff(curves), total)
    assert ours.sum() == total
    best = min(curves[range(3), split].sum() for split in splits)
    assert curves[range(3), ours].sum() == pytest.approx(best)


@pytest.mark.parametrize("cost", [0.0, -3.0, 1e120])
def test_equal_costs_have_no_spread(cost):
    features = probe_features(np.full((1, 8), cost))
    assert np.isfinite(features).all()
    assert not features[0, :4].any()


def stored(count, seed, depth=400):
    """Every other instance is far from its best, with a long good tail."""
    sigma = np.arange(count) % 2 * 0.06
    widths = (0.002 + 5 * sigma)[:, None] * np.random.default_rng(seed).gamma(
        3, size=(count, depth)
    )
    return {"costs": 10 * (1 + widths), "reference": np.full(count, 10.0), "sigma": sigma}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: type(rule).__name__)
@given(budget=st.integers(80, 600))
def test_a_rule_spends_the_budget_and_sees_only_what_it_paid_for(rule, budget):
    costs = stored(8, budget)["costs"]
    blank = blank_stats(Workload(costs, costs[:, 0]), 100)
    stats = replay(rule, blank, costs, budget)
    unpaid = np.arange(costs.shape[1]) >= stats.samples[:, None]
    assert stats.samples.sum() == budget
    assert stats.best.tolist() == costs.min(axis=1, where=~unpaid, initial=np.inf).tolist()
    again = replay(rule, blank, np.where(unpaid, 0.0, costs), budget)
    assert again.samples.tolist() == stats.samples.tolist()


def test_copies_seem_to_gain_in_sample_and_do_not_out_of_sample():
    gaps = np.random.default_rng(0).gamma(2, size=(200, 1000))
    assert headroom.reduction(*headroom.in_sample(gaps, 100)) > 0.2
    assert headroom.reduction(*headroom.signal_free(gaps, 100)) < 0


def run(*arguments):
    return CliRunner().invoke(main, ["audit", *map(str, arguments), "--orderings=20"])


@pytest.mark.parametrize("train", ["train.npz", "test.npz", None])
def test_the_default_keeps_most_of_the_headroom_in_stored_costs(tmp_path, train):
    np.savez(tmp_path / "train.npz", **stored(30, 0))
    np.savez(tmp_path / "test.npz", **stored(40, 1))
    flags = ["--train", tmp_path / train] if train else []
    done = run(tmp_path / "test.npz", *flags, "--json", "--plot", tmp_path / "audit.png")
    found = json.loads(done.stdout)
    gains = {name: row["gap_reduction_percent"] for name, row in found["rules"].items()}
    assert gains["even"] == 0
    assert gains["default"] > 0.7 * gains["signal_free"] > 7
    assert 140 < found["rules"]["default"]["matching_samples"] < 220
    assert found["spread"] == pytest.approx(np.log(151) / 2, rel=0.05)
    assert (tmp_path / "audit.png").read_bytes().startswith(b"\x89PNG")


def test_costs_that_never_vary_have_no_gain(tmp_path):
    np.savez(tmp_path / "flat.npz", costs=np.full((2, 200), 7))
    done = run(tmp_path / "flat.npz", "--json")
    found = json.loads(done.stdout, parse_constant=pytest.fail)
    assert {row["gap_reduction_percent"] for row in found["rules"].values()} == {0}


def test_instance_files_are_sampled_and_also_served(solver):
    done = run("examples/batch.json", "examples/villages.tsp", "--samples=40")
    assert done.exit_code == 0
    assert "Left out of the table: school-run: it is solved exactly" in done.stdout
    assert "With the default method, search, it" in done.stdout


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"lengths": np.ones((3, 200))}, "no array named costs"),
        ({"costs": np.ones((3, 199))}, "costs has shape (3, 199)"),
        ({"costs": np.ones((3, 200)), "sigma": np.ones(2)}, "sigma has shape (2,)"),
        ({"costs": np.ones((2, 200)), "reference": [1, np.nan]}, "reference[1] is nan"),
        ({"costs": np.array([{}])}, "not an .npz file of numbers"),
    ],
)
def test_bad_stored_costs_are_refused_with_the_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "bad.npz", **arrays)
    done = run(tmp_path / "bad.npz")
    assert (done.exit_code, cause in done.stderr) == (2, True)
