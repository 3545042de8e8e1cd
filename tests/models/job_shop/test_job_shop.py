import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apportion import Allocation, Job, JobShop, Method, Request, Status, StopReason, Tsp
from apportion_models.job_shop import tabu
from apportion_models.job_shop.model import ShopModel
from apportion_models.job_shop.schedule import new_schedule
from apportion_models.job_shop.verify import verify_schedule
from apportion_models.verification import BrokenConstraintError
from tests.ranking_oracle import (
    assert_schedules,
    by_machine,
    ends_by,
    least_makespan,
    random_job_shop,
)

generators = st.integers(0, 2**32).map(np.random.default_rng)
EXAMPLE = JobShop([([0, 1], [3, 2]), ([1, 0], [2, 4])])


def test_the_contracts_example(solver):
    response = solver.solve([EXAMPLE])
    (result,) = response.results
    assert (result.objective, result.bound) == (7, 7)
    assert [job.starts for job in result.schedule] == [(0, 3), (0, 3)]
    assert (response.stop_reason, response.samples_used < 10) == (StopReason.COMPLETE, True)


@settings(max_examples=150)
@given(rng=generators, n=st.integers(1, 11), irregular=st.booleans())
def test_tiny_shops_get_the_optimum_and_a_true_bound(solver, rng, n, irregular):
    shop = random_job_shop(rng, n, irregular)
    assume(math.prod(math.factorial(len(queue)) for queue in by_machine(shop)) < 2000)
    (result,) = solver.solve([shop], sample_budget=20).results
    assert_schedules(shop, result)
    assert result.objective == pytest.approx(least_makespan(shop), rel=1e-12)
    assert result.bound >= max(sum(job.durations) for job in shop.jobs) * (1 - 1e-12)


@given(
    rng=generators, n=st.integers(20, 300), irregular=st.booleans(), method=st.sampled_from(Method)
)
def test_every_method_gives_a_schedule_that_its_bound_does_not_pass(
    solver, rng, n, irregular, method
):
    shop = random_job_shop(rng, n, irregular)
    quick, searched = (
        solver.solve([shop], sample_budget=9, method=each).results[0]
        for each in (method, Method.SEARCH)
    )
    assert_schedules(shop, quick)
    assert quick.bound <= searched.objective * (1 + 1e-12)


@given(rng=generators, n=st.integers(12, 200), irregular=st.booleans(), moves=st.integers(1, 600))
def test_heads_and_tails_kept_by_moves_equal_recomputed_ones(solver, rng, n, irregular, moves):
    instance = random_job_shop(rng, n, irregular)
    model = ShopModel(instance)
    shop, order = model.shop._replace(bound=0), model.rough().choices
    schedule = new_schedule(shop, order)
    tabu.search(shop, schedule, tabu.new_tabu(order), np.uint64(n), moves, tabu.TabuParams())
    queues, n = [], len(order)
    for each in np.flatnonzero(schedule.machine_previous[:n] == n).tolist():
        queues.append([])
        while each < n:
            queues[-1].append(each)
            each = int(schedule.machine_next[each])
    bounds = [*np.flatnonzero(shop.job_previous[:n] == n), n]
    names = [(j, k) for j, (a, b) in enumerate(pairwise(bounds)) for k in range(b - a)]
    in_ticks = JobShop((shop.machines[a:b], shop.ticks[a:b]) for a, b in pairwise(bounds))
    ends = ends_by(in_ticks, [[names[each] for each in queue] for queue in queues])
    assert schedule.ends[:n].tolist() == [ends[name] for name in names]
    assert schedule.tails.tolist() == new_schedule(shop, schedule.order).tails.tolist()


def test_search_beats_tilted_rollouts_and_those_beat_plain_ones(solver):
    rng = np.random.default_rng(0)
    batch = [random_job_shop(rng, 225) for _ in range(24)]
    plain, tilted, searched = (
        sum(
            each.objective
            for each in solver.solve(batch, sample_budget=24 * budget, method=method).results
        )
        for method, budget in zip(Method, (1000, 1000, 30), strict=True)
    )
    assert searched < tilted < plain


@pytest.mark.parametrize("allocation", Allocation)
@pytest.mark.parametrize("others", [1, 20])
def test_a_proven_instance_hands_its_budget_to_the_others(solver, allocation, others):
    tours = [*map(Tsp, np.random.default_rng(0).random((others, 40, 2)))]
    response = solver.solve(
        [EXAMPLE, *tours], sample_budget=300 * (others + 1), allocation=allocation
    )
    assert response.results[0].samples_used <= 64
    assert response.samples_used == 300 * (others + 1)


def test_a_batch_that_is_proven_ends_long_before_its_time_limit(solver):
    assert solver.solve([EXAMPLE] * 3, time_limit=1e6).stop_reason == StopReason.COMPLETE


def test_queues_longer_than_a_step_looks_at(solver):
    shop = JobShop([([0, 1 + job % 2], [1 + job % 7, 2]) for job in range(500)])
    (result,) = solver.solve([shop]).results
    assert_schedules(shop, result)
    assert result.objective == result.bound == sum(job.durations[0] for job in shop.jobs) + 2


def test_a_stream_shows_ever_shorter_schedules(solver):
    shop = random_job_shop(np.random.default_rng(1), 900)
    results = [each.results[0] for each in solver.stream(Request([shop], 600))]
    shown = [each for each in results if each.status == Status.SOLVED]
    for result in shown:
        assert_schedules(shop, result)
    assert len(shown) > 1
    assert all(a.objective >= b.objective for a, b in pairwise(shown))
    assert shown[-1] == solver.solve([shop], sample_budget=600).results[0]


@pytest.mark.parametrize(
    ("jobs", "options", "cause"),
    [
        ([], {}, "jobs is empty"),
        ([([0], [1]), ([], [])], {}, "jobs[1] has 0 machines"),
        ([Job([0, 1], [1], "door")], {}, "jobs[0] ('door') has 2 machines and 1 durations"),
        ([([0, -1], [1, 1])], {}, "operation 1 of jobs[0] is on machine -1"),
        ([([0, 2], [1, 1])], {"machine_ids": "ab"}, "is on machine 2; it must be from 0 to 1"),
        ([([0], [1]), ([0], [math.nan])], {}, "operation 0 of jobs[1] has the duration nan"),
        ([([0], [-2])], {}, "has the duration -2"),
        ([([0] * 200_001, [1] * 200_001)], {}, "the most is 200000"),
    ],
)
def test_bad_input_names_the_job_and_loses_nothing_else(solver, jobs, options, cause):
    bad, good = solver.solve([JobShop(jobs, **options), EXAMPLE]).results
    assert (bad.status, good.status) == (Status.INVALID, Status.SOLVED)
    assert cause in bad.message


@pytest.mark.parametrize(
    ("starts", "cause"),
    [
        ([0, 2, 0, 3], r"operation 1 of jobs\[0\] starts before operation 0 of jobs\[0\]"),
        ([0, 3, 0, 2], r"operation 1 of jobs\[1\] starts before operation 0 of jobs\[0\]"),
        ([-1, 3, 0, 3], "at least 0"),
    ],
)
def test_the_verifier_refuses_a_broken_schedule(starts, cause):
    with pytest.raises(BrokenConstraintError, match=cause):
        verify_schedule(EXAMPLE, np.array(starts, float))
