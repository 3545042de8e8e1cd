import pickle
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apportion import Allocation, InvalidRequestError, Method, Request, Status, StopReason
from apportion_models.control import UNATTENDED
from apportion_models.registry import PROBLEMS
from apportion_server import Solver, Ticket
from apportion_server.executors import local
from apportion_training.routing.generators import random_orienteering
from apportion_training.sources import random_batch
from tests.oracles import ROUTING, assert_solves, instances, random_instance


@st.composite
def requests(draw):
    batch = draw(st.lists(instances(5, 60, problems=list(PROBLEMS)), min_size=1, max_size=5))
    return Request(
        batch,
        len(batch) + draw(st.sampled_from([0, 3, 250, 1500])) + draw(st.integers(0, 9)),
        seed=draw(st.integers(-(2**63), 2**63 - 1)),
        method=draw(st.sampled_from(Method)),
        allocation=draw(st.sampled_from(Allocation)),
    )


@pytest.fixture(scope="module")
def other_solvers():
    with Solver(workers=1) as one, Solver(workers=5) as five:
        yield one, five


@given(request=requests())
def test_the_whole_budget_is_spent_and_no_more(solver, request):
    response = solver.run(request)
    sampled = []
    for instance, result in zip(request.instances, response.results, strict=True):
        if result.status == Status.SOLVED:
            assert_solves(instance, result)
        problem, never = PROBLEMS[instance.problem], np.array([np.inf])
        if result.status != Status.INFEASIBLE and not any(
            problem.solve_exactly([instance], request.method, never, UNATTENDED)
        ):
            sampled.append(result.samples_used)
    assert response.samples_used == sum(sampled) <= request.sample_budget
    may_be_proven = [
        each.problem in ("job_shop", "facility_location") for each in request.instances
    ]
    assert sampled.count(0) <= sum(may_be_proven)
    if response.stop_reason == StopReason.COMPLETE:
        assert len(sampled) <= sum(may_be_proven)
        assert all(each.bound == each.objective for each in response.results if each.schedule)
    else:
        assert response.samples_used == request.sample_budget
    if sampled and request.allocation == Allocation.EVEN and not any(may_be_proven):
        assert max(sampled) - min(sampled) <= 1
        assert response.gain.expected_percent == 0


@given(request=requests())
def test_a_request_replays_on_any_number_of_threads(solver, other_solvers, request):
    expected = solver.run(request)
    for other in other_solvers:
        response = other.run(request)
        assert (response.results, response.gain) == (expected.results, expected.gain)


def mixed_batch(count):
    rng = np.random.default_rng(8)
    return [
        random_instance(rng, int(rng.integers(20, 200)), "points", problem)
        for problem in (ROUTING * 2)[:count]
    ]


def test_dropping_encodings_or_serialising_tasks_changes_nothing(solver, monkeypatch):
    expected = solver.solve(mixed_batch(6))
    run = local.LocalExecutor.run
    monkeypatch.setattr(local, "HELD_SIZE", 0)
    monkeypatch.setattr(
        local.LocalExecutor,
        "run",
        lambda self, tasks: pickle.loads(
            pickle.dumps(run(self, pickle.loads(pickle.dumps(tasks))))
        ),
    )
    assert solver.solve(mixed_batch(6)).results == expected.results


def test_the_default_budget_is_100_each_and_the_seed_matters(solver):
    first, second = (solver.solve(mixed_batch(6), seed=seed) for seed in (0, 1))
    assert first.samples_used == 600
    assert first.results != second.results


def test_tilting_beats_plain_rollouts(solver):
    batch = random_batch(random_orienteering, np.random.default_rng(5), 3000, (100, 100))
    plain, tilted = (
        sum(each.objective for each in solver.solve(batch, sample_budget=30_000, method=m).results)
        for m in (Method.POLICY, Method.TILTED)
    )
    assert tilted > plain


@pytest.mark.parametrize("allocation", Allocation)
@pytest.mark.parametrize("budget", [None, 50])
def test_a_time_limit_gives_every_instance_an_answer(solver, allocation, budget):
    batch = mixed_batch(6)
    response = solver.solve(batch, time_limit=0.1, sample_budget=budget, allocation=allocation)
    for instance, result in zip(batch, response.results, strict=True):
        assert_solves(instance, result)
    assert response.stop_reason == StopReason.TIME_LIMIT or response.samples_used == budget
    assert budget is None or response.samples_used <= budget


def test_a_cancelled_request_ends_with_answers(solver):
    batch, ticket = mixed_batch(4), Ticket()
    threading.Timer(0.05, ticket.stop).start()
    response = solver.run(Request(batch, 2**31 - 1), ticket)
    assert response.stop_reason == StopReason.CANCELLED
    for instance, result in zip(batch, response.results, strict=True):
        assert_solves(instance, result)


@pytest.mark.parametrize("kind", ["points", "twins", "globe"])
@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("limits", [{"sample_budget": 3}, {"time_limit": 1e-6}])
def test_thousands_of_stops(solver, kind, problem, limits):
    instance = random_instance(np.random.default_rng(0), 2500, kind, problem)
    assert_solves(instance, solver.solve([instance], **limits).results[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"sample_budget": 1},
        {"sample_budget": 2.5},
        {"time_limit": 0},
        {"time_limit": np.nan},
        {"seed": 2**63},
        {"method": "tilted"},
    ],
)
def test_a_request_that_cannot_be_run_names_the_field(solver, settings):
    with pytest.raises(InvalidRequestError, match=next(iter(settings))):
        solver.solve(mixed_batch(2), **settings)
