import json
from dataclasses import replace

import numpy as np
import pytest

from apportion import (
    Allocation,
    Client,
    FacilityLocation,
    InvalidRequestError,
    JobShop,
    Knapsack,
    Method,
    Request,
    Status,
    StopReason,
    Tsp,
)
from apportion_models.bundle import SHIPPED, BundleError, load_bundles
from apportion_models.prediction.gap_predictor import Effort, GapPredictor
from apportion_models.registry import PROBLEMS
from apportion_server import Solver
from apportion_server.engine import target
from apportion_training.gap_predictor import fit_gap_predictor
from apportion_training.gap_traces import Point, record_gaps
from apportion_training.registry import TRAINABLE
from tests.oracles import assert_solves, random_instance


def mixed(n=40, seed=0):
    return [random_instance(np.random.default_rng(seed), n, "points", name) for name in PROBLEMS]


def tours(*sizes):
    return [Tsp(np.random.default_rng(n).random((n, 2))) for n in sizes]


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("limits", [{}, {"time_limit": 1e-6}])
def test_every_answer_has_its_gaps(solver, method, limits):
    for result in solver.solve(mixed(), method=method, **limits).results:
        assert 0 <= result.expected_gap_percent <= result.likely_max_gap_percent < 1000


def test_a_proven_optimum_has_none_and_a_failure_has_no_figure(solver):
    batch = [
        *tours(8),
        Knapsack([1, 2, 2], [1, 3, 2], 3),
        JobShop([([0], [1])]),
        Tsp([[0, np.nan]]),
    ]
    results = solver.solve(batch).results
    assert [(r.expected_gap_percent, r.likely_max_gap_percent) for r in results] == [(0, 0)] * 3 + [
        (None, None)
    ]


@pytest.mark.parametrize("method", [Method.POLICY, Method.SEARCH])
def test_the_gaps_are_near_the_real_ones_on_fresh_instances(solver, method):
    rng, names = np.random.default_rng(20), ("tsp", "orienteering", "vehicle_routing", "job_shop")
    batch = [TRAINABLE[name].generator(rng, n) for name in names for n in range(30, 150, 8)]
    quick, best = (
        solver.solve(
            batch, sample_budget=each * len(batch), method=way, allocation=Allocation.EVEN
        ).results
        for each, way in ((8, method), (400, Method.SEARCH))
    )
    real = np.array(
        [100 * abs(a.objective / b.objective - 1) for a, b in zip(quick, best, strict=True)]
    )
    assert 0.5 < np.mean([each.expected_gap_percent for each in quick]) / real.mean() < 2
    assert np.mean(real <= [each.likely_max_gap_percent for each in quick]) > 0.8


def test_a_target_is_reached_and_harder_instances_get_more(solver):
    batch = [*tours(20, 600), *mixed()]
    loose, tight = (solver.solve(batch, target_gap_percent=each) for each in (2, 0.4))
    assert (loose.stop_reason, tight.stop_reason) == (StopReason.TARGET,) * 2
    for instance, result in zip(batch, tight.results, strict=True):
        assert_solves(instance, result)
        assert result.expected_gap_percent <= 0.4
    assert tight.results[0].samples_used < tight.results[1].samples_used
    assert loose.samples_used < tight.samples_used


def test_a_target_replays_on_other_threads_and_on_a_server(solver, server):
    request = Request(mixed(), target_gap_percent=0.5, seed=4, audit=True)
    with Solver(workers=5) as other, Client(server.address) as client:
        first, second, third = (each.run(request) for each in (solver, other, client))
    assert first.results == second.results == third.results
    assert first.gain.audit.samples_used <= first.samples_used
    assert third.gain.equivalent_budget == first.gain.equivalent_budget > 0
    assert third.gain.audit.core_seconds_saved == first.gain.audit.core_seconds_saved is not None


def test_another_limit_or_the_cap_ends_a_target_that_is_out_of_reach(solver, monkeypatch):
    batch, never = tours(300, 400), {"target_gap_percent": 1e-9}
    counted = solver.solve(batch, sample_budget=77, **never)
    assert (counted.samples_used, counted.stop_reason) == (77, StopReason.SAMPLE_BUDGET)
    assert solver.solve(batch, time_limit=0.1, **never).stop_reason == StopReason.TIME_LIMIT
    monkeypatch.setattr(target, "PARAMS", replace(target.PARAMS, most_seconds=0))
    capped = solver.solve(batch, **never)
    assert (capped.stop_reason, capped.samples_used) == (
        StopReason.SAMPLE_BUDGET,
        pytest.approx(400, abs=60),
    )


def test_a_target_ends_where_a_proof_takes_no_sample(solver):
    forced = FacilityLocation([[0, 0], [1, 1]], site_count=2)
    assert solver.solve([forced], target_gap_percent=1).stop_reason == StopReason.COMPLETE
    assert (
        solver.solve([forced, *tours(200)], target_gap_percent=0.1).stop_reason == StopReason.TARGET
    )


@pytest.mark.parametrize("value", [0, -1, 101, np.nan, "1"])
def test_a_target_out_of_range_is_refused(value):
    with pytest.raises(InvalidRequestError, match="target_gap_percent"):
        Request(tours(5), target_gap_percent=value)


def test_a_stream_shows_gaps_before_its_end(solver):
    *earlier, _ = solver.stream(Request(tours(1500), 300))
    shown = [each.results[0] for each in earlier if each.results[0].status == Status.SOLVED]
    assert shown
    assert all(0 < each.expected_gap_percent <= each.likely_max_gap_percent for each in shown)


def test_only_a_budget_that_was_shared_out_has_an_equivalent(solver, server):
    batch, count = tours(20, 25, 500), ("apportion_equivalent_budget_count", "expected")
    before = server.scrape()
    with Client(server.address) as client:
        shared = client.solve(batch).gain
        alone, even = (
            client.solve(batch[2:]).gain,
            client.solve(batch, allocation=Allocation.EVEN).gain,
        )
    assert (alone.equivalent_budget, even.equivalent_budget, even.core_seconds_saved) == (None,) * 3
    assert (shared.equivalent_budget > 1, shared.core_seconds_saved > 0) == (True, True)
    for name in (count, ("apportion_gain_percent_count", "gain", "expected")):
        assert server.scrape()[name] - before[name] == 1


def test_the_fit_recovers_a_known_law_and_is_wide_beyond_its_sizes():
    rng = np.random.default_rng(0)
    sizes, samples = np.exp(rng.uniform(3, 7, (2, 900)))
    means = 1e-3 * sizes**0.7 / samples**0.5
    rows = zip(sizes, samples, rng.exponential(means), strict=True)
    points = [
        Point(i, 1 + i % 3, size, spent, 0, 0, gap) for i, (size, spent, gap) in enumerate(rows)
    ]
    assert fit_gap_predictor([each for each in points if each.method != Method.POLICY]) is None
    predictor = GapPredictor.from_card(json.loads(json.dumps(fit_gap_predictor(points))))
    expected, bound = predictor.gaps(
        Effort.at_once(np.array([200.0, 1e5]), np.full(2, 100.0)), Method.SEARCH
    )
    assert expected[0] == pytest.approx(1e-3 * 200**0.7 / 10, rel=0.2)
    assert bound[0] == pytest.approx(np.log(10) * expected[0], rel=0.2)  # An exponential's.
    assert bound[1] / expected[1] > 5 * bound[0] / expected[0]


def test_traces_measure_gaps_from_the_optimum_where_one_is_known(bundles):
    instance = random_instance(np.random.default_rng(0), 40, "points", "knapsack")
    points = record_gaps(lambda *_: instance, bundles["knapsack"].policy, 1, 0, 1, lambda _: None)
    built, (best,) = (
        PROBLEMS["knapsack"].construct([instance])[0],
        Solver().solve([instance]).results,
    )
    assert [each.gap for each in points if not each.samples] == [
        pytest.approx(1 + built.cost / best.objective)
    ] * 3
    assert {each.method for each in points if each.earlier_samples} == {*Method}


def test_a_bundle_without_a_gap_predictor_borrows_one_and_a_damaged_one_is_refused(
    solver, tmp_path
):
    (SHIPPED / "tsp").copy(folder := tmp_path / "tsp")
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps({key: card[key] for key in card if key != "gap"}))
    with Solver(models=tmp_path) as older:
        (theirs,), (ours,) = (each.solve(tours(60)).results for each in (older, solver))
    assert theirs == replace(
        ours, likely_max_gap_percent=pytest.approx(3 * ours.likely_max_gap_percent)
    )
    card["gap"]["SEARCH"]["mean"].pop()
    (folder / "card.json").write_text(json.dumps(card))
    with pytest.raises(BundleError, match="damaged"):
        load_bundles(tmp_path)
