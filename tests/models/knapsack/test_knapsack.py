import time
from types import SimpleNamespace

import numpy as np
import pytest

from apportion import Knapsack, Method, Request, StopReason
from apportion_models.knapsack import exact
from apportion_server import Ticket
from tests.oracles import assert_solves

VALUES = {
    "uncorrelated": lambda rng, weights: rng.integers(1, 1000, len(weights)),
    "weakly correlated": lambda rng, weights: weights + rng.integers(0, 100, len(weights)),
    "strongly correlated": lambda rng, weights: weights + 100,
    "inversely correlated": lambda rng, weights: np.maximum(weights - 100, 1),
    "subset sum": lambda rng, weights: weights,
}


def optimum(weights, values, capacity):
    """By the table over whole capacities."""
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("rough", [False, True])
def test_the_default_method_is_within_a_hundredth_of_a_percent(solver, monkeypatch, kind, rough):
    if rough:  # As on an instance too hard to solve exactly.
        monkeypatch.setattr(exact, "_SLICE", 10)
        monkeypatch.setattr(exact, "_FOR_OPTIMUM", 0)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        weights = rng.integers(1, 1000, 300)
        values, capacity = VALUES[kind](rng, weights), int(weights.sum() * rng.uniform(0.1, 0.6))
        instance = Knapsack(weights / 7, values / 3, capacity / 7)
        (result,) = solver.solve([instance]).results
        assert_solves(instance, result)
        best = optimum(weights, values, capacity) / 3
        assert result.objective == pytest.approx(best, rel=1e-4 if rough else 1e-9)
        assert best * (1 - 1e-12) <= result.bound <= result.objective * 1.000101
        assert (result.samples_used, result.message) == (0, "")


def test_the_sampling_methods_use_the_policy(solver):
    rng = np.random.default_rng(0)
    instance = Knapsack(rng.random(200), rng.random(200), 25)
    (best,), (sampled,) = (
        solver.solve([instance], method=m).results for m in (Method.SEARCH, Method.POLICY)
    )
    assert_solves(instance, sampled)
    assert sampled.rollouts == 100
    assert 0.997 * best.objective < sampled.objective <= best.objective * (1 + 1e-12)


def test_real_weights_that_the_values_follow_are_filled_to_their_bound(solver):
    weights = np.random.default_rng(0).random(1000)
    (result,) = solver.solve([Knapsack(weights, weights + 0.1, 250)]).results
    most_items = (np.sort(weights).cumsum() <= 250).sum()
    assert result.objective == pytest.approx(250 + 0.1 * most_items, rel=1e-4)


def hard(seed=0):
    """Its best choice takes many slices of work."""
    weights = np.random.default_rng(seed).integers(1, 1000, 300)
    return Knapsack(weights, weights + 100, weights.sum() // 3)


def assert_bounded(instance, result):
    best = optimum(instance.weights.astype(int), instance.values, int(instance.capacity))
    assert result.objective < best <= result.bound
    assert f"proven only within {1 - result.objective / result.bound:.3%}" in result.message


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr(exact, "_SLICE", 1)


def test_work_that_is_cut_off_says_why_and_how_close_it_is(solver, slow):
    instance, cancelled = hard(), Ticket()
    cancelled.stop()
    for reason, request, ticket in (
        (StopReason.TIME_LIMIT, Request([instance], time_limit=1e-9), None),
        (StopReason.DEADLINE, Request([instance]), Ticket(deadline=time.monotonic())),
        (StopReason.CANCELLED, Request([instance]), cancelled),
    ):
        response = solver.run(request, ticket)
        assert response.stop_reason == reason
        assert_bounded(instance, response.results[0])


def test_work_under_way_can_be_cancelled(solver, slow, monkeypatch):
    ticket, slices, widen = Ticket(), [], exact.widen

    def counted(*arguments):
        slices.append(ticket.stop() if len(slices) == 2 else None)
        return widen(*arguments)

    monkeypatch.setattr(exact, "widen", counted)
    assert solver.run(Request([hard()]), ticket).stop_reason == StopReason.CANCELLED
    assert len(slices) == 3


def test_the_limit_on_memory_is_reported(solver, slow, monkeypatch):
    monkeypatch.setattr(exact, "_MOST_HISTORY", 1)
    (result,) = solver.solve([hard()]).results
    assert "reached its limit on memory" in result.message
    assert_bounded(hard(), result)


def test_a_deadline_that_is_met_changes_no_answer(solver, slow, monkeypatch):
    """By the knapsack's clock, the first instance takes half of the time."""
    request, now = Request([hard(), *[Knapsack([1], [1], 1)] * 9]), time.monotonic()
    plain = solver.run(request)
    monkeypatch.setattr(exact, "time", SimpleNamespace(monotonic=lambda: now + 500))
    timed = solver.run(request, Ticket(deadline=now + 1000))
    assert (timed.results, timed.stop_reason) == (plain.results, StopReason.COMPLETE)
