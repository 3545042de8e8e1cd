import numpy as np
import pytest

from apportion import Request, Status, Tsp
from tests.server.engine.guessing import Guessing


def test_a_new_problem_shares_a_batch_and_its_budget_with_routes(guesser):
    tour = Tsp(np.random.default_rng(0).random((30, 2)))
    response = guesser.solve([Guessing(0.3), tour, Guessing(7), Guessing(0.9)], sample_budget=900)
    first, route, invalid, last = response.results
    assert (route.status, invalid.status, response.samples_used) == (
        Status.SOLVED,
        Status.INVALID,
        900,
    )
    assert (first.objective, last.objective) == pytest.approx((1, 1), abs=0.05)


def test_a_new_problem_is_streamed(guesser):
    stream = guesser.stream(Request([Guessing(0.3)], 2**31 - 1))
    early = next(stream)
    stream.close()
    assert (early.stop_reason, early.results[0].status) == (None, Status.SOLVED)
