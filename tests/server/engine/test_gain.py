import copy

import numpy as np
import pytest
from scipy import stats

from apportion import Allocation, Gain, Method, Orienteering, Request, Response, Result, Status, Tsp
from apportion_models.registry import PROBLEMS
from apportion_server.engine import tasks
from apportion_server.engine.gain import measured
from tests.oracles import PLACE_KINDS, ROUTING, assert_solves, random_instance


def tours(count, stops=30, seed=0):
    return [Tsp(points) for points in np.random.default_rng(seed).random((count, stops, 2))]


def test_samples_go_to_the_instance_that_can_gain(solver):
    angles = np.linspace(0, 6, 20)
    circle = Tsp(np.column_stack([np.cos(angles), np.sin(angles)]))
    response = solver.solve([circle, *tours(1, 500)])
    easy, hard = response.results
    assert hard.samples_used > 4 * easy.samples_used
    assert response.gain.expected_percent > 0
    assert response.gain.spread > 1


@pytest.mark.parametrize("each", [20, 100])
def test_a_heavier_copy_gets_more_samples(solver, each):
    batch = [copy.copy(instance) for instance in tours(1, 300) * 4]
    batch[2].weight = 30
    used = [r.samples_used for r in solver.solve(batch, sample_budget=4 * each).results]
    assert used.pop(2) > 2 * max(used)


@pytest.mark.parametrize("weight", [0, -1, np.nan, np.inf])
def test_a_weight_that_is_not_a_positive_number_is_invalid(solver, weight):
    response = solver.solve([Tsp([[0, 0]], weight=weight), *tours(2)], audit=True)
    assert [result.status for result in response.results] == [Status.INVALID, 1, 1]
    assert "weight is" in response.results[0].message
    assert np.isfinite([response.gain.expected_percent, response.gain.measured_percent]).all()


@pytest.mark.parametrize("kind", PLACE_KINDS)
def test_a_probe_is_reported_in_the_units_of_the_objective(solver, kind):
    rng = np.random.default_rng(3)
    batch = [random_instance(rng, 25, kind, problem) for problem in ROUTING]
    for instance, result in zip(batch, solver.solve(batch).results, strict=True):
        assert 0 < result.probe.samples <= result.samples_used
        if result.probe.objective is not None:
            sign = -1 if instance.problem == "orienteering" else 1
            assert -1e-6 <= sign * (result.probe.objective / result.objective - 1) < 1


def test_a_batch_too_large_to_hold_encodes_each_instance_once(solver, monkeypatch):
    batch, problem, seen = tours(20), PROBLEMS["tsp"], []
    compile_all = problem.compile
    monkeypatch.setattr(tasks, "HELD_SIZE", 200)
    monkeypatch.setattr(problem, "compile", lambda *a: seen.extend(a[0]) or compile_all(*a))
    response = solver.solve(batch)
    assert sorted(map(id, seen)) == sorted(map(id, batch))
    assert response.samples_used == 2000
    timed = solver.solve(batch, time_limit=0.4)
    for instance, *results in zip(batch, response.results, timed.results, strict=True):
        assert results[0].probe
        for result in results:
            assert_solves(instance, result)


def test_an_audit_is_reported_apart_and_leaves_the_answer_alone(solver):
    plain, audited = (solver.solve(tours(6, 80), method=Method.POLICY, audit=a) for a in (0, 1))
    gain = audited.gain
    assert audited.results == plain.results
    assert (plain.gain.measured_percent, plain.gain.audit) == (None, None)
    assert gain.audit.samples_used == audited.samples_used == 600


def test_the_measured_gain_and_its_interval_match_a_worked_example():
    def response(*objectives):
        return Response(
            tuple(Result("", Status.SOLVED, objective=x) for x in objectives), 0, Gain()
        )

    batch = [Tsp([[0, 0]]), Orienteering([[0, 0]], [0], 1, weight=3)]
    # The tour is 20% shorter, at a weight of a quarter, and the prize 8% less, at three quarters.
    gain = measured(Request(batch), response(9, 96), response(11, 104))
    margin = 1.96 * (5**2 + 6**2) ** 0.5
    found = gain.audit.low_percent, gain.measured_percent, gain.audit.high_percent
    assert found == pytest.approx((-1 - margin, -1, -1 + margin))


def audits(solver, batch, allocation, each):
    options = {"method": Method.POLICY, "allocation": allocation, "audit": True}
    responses = [
        solver.solve(batch, sample_budget=each * len(batch), seed=seed, **options)
        for seed in range(200)
    ]
    gains = [response.gain for response in responses]
    rows = [(g.audit.low_percent, g.measured_percent, g.audit.high_percent) for g in gains]
    return *np.array(rows).T, np.array([[r.objective for r in x.results] for x in responses])


def test_an_even_split_measures_zero_and_its_interval_covers_that(solver):
    low, gains, high, _ = audits(solver, tours(16), Allocation.EVEN, 3)
    assert abs(gains.mean()) < 3 * stats.sem(gains)
    assert 0.92 <= ((low <= 0) & (high >= 0)).mean() <= 0.99


def test_the_interval_covers_a_true_gain(solver):
    batch = tours(12, 60)
    for instance in batch[:6]:
        instance.weight = 100
    low, _, high, learned = audits(solver, batch, Allocation.LEARNED, 8)
    *_, even = audits(solver, batch, Allocation.EVEN, 8)
    gains = 100 * (1 - learned.mean(axis=0) / even.mean(axis=0))
    true = np.average(gains, weights=[instance.weight for instance in batch])
    assert true > 0.1
    assert 0.9 <= ((low <= true) & (true <= high)).mean() < 1
