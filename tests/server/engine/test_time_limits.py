"""Time limits and pacing, on a clock that only samples move."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from apportion import Allocation, Request, StopReason
from apportion_models import compilation
from apportion_models.problem import WarmUp
from apportion_models.registry import PROBLEMS
from apportion_server import Ticket
from tests.server.engine.guessing import Guessing


@pytest.fixture
def clock(guesser, monkeypatch):
    """`slowdown` gives what a sample takes at some time, as a multiple of its estimate."""
    clock = SimpleNamespace(now=0.0, slowdown=lambda now: 1.0)

    def on_sample(seconds):
        clock.now += seconds * clock.slowdown(clock.now)

    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(PROBLEMS["guessing"], "on_sample", on_sample)
    return clock


def samples(response):
    return np.array([result.samples_used for result in response.results])


@pytest.mark.parametrize("allocation", Allocation)
@pytest.mark.parametrize("slowdown", [0.3, 1, 3])
@pytest.mark.parametrize("count", [1, 7, 200])
def test_a_limit_is_kept_and_used_whatever_the_machines_speed(
    guesser, clock, count, slowdown, allocation
):
    clock.slowdown = lambda now: slowdown
    response = guesser.solve([Guessing(0.5)] * count, time_limit=1, allocation=allocation)
    assert (0.93 < response.elapsed <= 1, response.stop_reason) == (True, StopReason.TIME_LIMIT)
    assert samples(response).min() > 0


def test_an_even_split_is_of_the_time(guesser, clock):
    batch = [Guessing(0.5, size) for size in (100, 200, 400) * 3]
    used = samples(guesser.solve(batch, time_limit=2, allocation=Allocation.EVEN))
    assert used * [each.size for each in batch] == pytest.approx(2e6 / 9, rel=0.02)


def test_all_later_instances_share_a_slowdown(guesser, clock):
    clock.slowdown = lambda now: 1 if now < 1 else 3
    used = samples(guesser.solve([Guessing(0.5)] * 200, time_limit=2, allocation=Allocation.EVEN))
    assert clock.now <= 2
    assert (used > 95).sum() > 90
    assert used.min() > 0.6 * 100 / 3


def test_a_stall_is_shared_and_the_limit_kept(guesser, clock):
    clock.slowdown = lambda now: 3000 if 0.5 < now < 0.6 else 1  # One sample takes 0.3 s.
    used = samples(guesser.solve([Guessing(0.5)] * 100, time_limit=2, allocation=Allocation.EVEN))
    assert clock.now <= 2
    assert np.sort(used)[1:].min() > 200 / 3  # The next task takes the stall for a slower pace.
    assert np.sort(used)[15:].min() > 0.7 * 200


def test_a_deadline_cuts_off_work_that_was_expected_to_fit(guesser, clock):
    clock.slowdown = lambda now: 10
    response = guesser.run(Request([Guessing(0.5)] * 10, 5000), Ticket(deadline=1.0))
    assert (0.95 < clock.now < 1, response.stop_reason) == (True, StopReason.DEADLINE)


def test_compiling_does_not_count_against_a_limit(guesser, clock, monkeypatch):
    def compile_slowly(kernels):
        clock.now += 60

    monkeypatch.setattr(compilation, "compile_kernels", compile_slowly)
    monkeypatch.setattr(PROBLEMS["guessing"], "warm_ups", lambda: [WarmUp(lambda *_: True, [])])
    response = guesser.solve([Guessing(0.5)], time_limit=1)
    assert (60.9 < clock.now <= 61, response.elapsed <= 1) == (True, True)
    assert response.samples_used > 9000
