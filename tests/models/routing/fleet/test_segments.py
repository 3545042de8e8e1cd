"""Segment arithmetic, and the search's running costs, against plain simulations."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apportion import Method
from apportion_models.routing.fleet.plan.segments import Segment, join
from tests.dispatch_oracle import assert_plans, random_day
from tests.models.routing.helpers import compiled, improved, verified

VISITS = st.lists(
    st.tuples(*[st.integers(0, most) for most in (9, 40, 15, 5)]), min_size=2, max_size=7
)


def simulated(visits, start):
    """The time warp and the duration."""
    now, warp = start, 0
    for index, (travel, opens, width, service) in enumerate(visits):
        now = max(now + travel * (index > 0), opens)
        warp += max(now - opens - width, 0)
        now = min(now, opens + width) + service
    return warp, now + warp - start


def summed(visits):
    own = [
        (travel, Segment(service, 0, opens, opens + width))
        for travel, opens, width, service in visits
    ]
    return reduce(lambda first, second: join(first, *second), own[1:], own[0][1])


@settings(max_examples=300)
@given(VISITS, st.integers(0, 9))
def test_two_segments_join_to_the_best_of_all_starts(visits, cut):
    cut = 1 + cut % (len(visits) - 1)
    whole = join(summed(visits[:cut]), visits[cut][0], summed(visits[cut:]))
    outcomes = {start: simulated(visits, start) for start in range(60)}
    assert (whole.warp, whole.duration) == min(outcomes.values())
    assert outcomes[whole.earliest] == outcomes[whole.latest] == (whole.warp, whole.duration)


@settings(max_examples=100)
@given(seed=st.integers(0, 2**32))
def test_the_searchs_cost_is_the_simulations_and_never_rises(bundles, seed):
    day = random_day(np.random.default_rng(seed), 25, kinds=3, scale=5)
    data, solution = compiled(bundles, day), None
    for key in range(3):
        before, (solution, _) = solution, improved(day, data, solution, Method.SEARCH, key, 15)
        assert before is None or solution.cost <= before.cost * (1 + 1e-14)  # It is summed again.
    result = verified(day, solution)
    *_, objective = assert_plans(day, result)
    has_choices = any(len(stop.windows) > 1 for order in day.orders for stop in order.stops)
    if solution.feasible and (has_choices or any(vehicle.breaks for vehicle in day.vehicles)):
        assert objective <= solution.cost + 1e-5  # The verifier may find a shorter timetable.
    elif solution.feasible:
        assert objective == pytest.approx(solution.cost, abs=1e-5)
