"""A search's slices, on a clock that only its moves advance."""

import time
from types import SimpleNamespace

import pytest

from apportion_models.budgets import Allowance
from apportion_models.control import UNATTENDED
from apportion_models.meter import Meter


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    return clock


def search(clock, allowance, seconds_per_move, stall=0.0):
    """The moves made. The tenth slice is held up by `stall`."""
    meter, slices = Meter(allowance, UNATTENDED, 100, 1.1e-4), 0
    while meter.progress < 1:
        moves, slices = meter.slice(), slices + 1
        clock.now += moves * seconds_per_move + stall * (slices == 10)
        meter.charge(moves)
    return meter.moves


@pytest.mark.parametrize("seconds_per_move", [2e-7, 1e-6, 5e-6])
def test_a_search_ends_on_time_whatever_was_guessed(clock, seconds_per_move):
    search(clock, Allowance(0, 10**9, 0.1, seconds_per_sample=1e-4), seconds_per_move)
    assert clock.now == pytest.approx(0.1, abs=5e-5)


@pytest.mark.parametrize(("grace", "end"), [(0.0, 0.1), (0.01, 0.11), (0.5, 0.13)])
def test_a_search_that_is_held_up_borrows_no_more_than_its_grace(clock, grace, end):
    allowance = Allowance(0, 10**9, 0.1, grace=grace, seconds_per_sample=1e-4)
    search(clock, allowance, 1e-6, stall=0.03)
    assert clock.now == pytest.approx(end, abs=1e-3)


def test_with_no_time_limit_the_clock_changes_nothing(clock):
    assert [search(clock, Allowance(0, 700), pace) for pace in (0, 1)] == [70_000] * 2
