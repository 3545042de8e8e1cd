"""Both forms of prize-collecting, as the engine sees them."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from apportion.instances import PrizeCollecting, StochasticPrizeCollecting
from apportion.places import Floats, Places
from apportion_models.jit import Array
from apportion_models.problem import WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.construction import construct
from apportion_models.routing.evaluation import evaluate_all, evaluate_parts
from apportion_models.routing.layout import Layout, given_routes, lay_out
from apportion_models.routing.metric import Metric
from apportion_models.routing.policy.tiers import TierParams
from apportion_models.routing.prize_collecting.compile import plan_constraints, quota_constraints
from apportion_models.routing.prize_collecting.search import PrizeCollectingSearch
from apportion_models.routing.prize_collecting.stochastic_search import StochasticSearch
from apportion_models.routing.prize_collecting.validate import (
    validate_prize_collecting,
    validate_stochastic,
)
from apportion_models.routing.prize_collecting.verify import verify_plan, verify_prize_collecting
from apportion_models.routing.problem import RoutingProblem, TimeEstimates
from apportion_models.routing.verify import Answer, Trace, trace
from apportion_models.routing.warm_up import routing_warm_ups
from apportion_models.verification import IncompleteError

_EXACT_PLAN_STOPS = 5  # Up to here, every plan is tried.
_TIERS = TierParams(
    1.15, for_graph=0.5, descent_rounds=3
)  # The policy gains most where stops are chosen.
_TIMES = TimeEstimates(verify_per_entry=4e-9)


def _example_numbers(n: int) -> tuple[Floats, Floats, float]:
    """Prizes, penalties, and a quota that takes a long route."""
    return np.ones(n), np.full(n, 0.05), 0.85 * n


class PrizeCollectingProblem(RoutingProblem[PrizeCollecting]):
    name, maximises, search = PrizeCollecting.problem, False, PrizeCollectingSearch
    chooses_stops, amounts = True, ("prizes", "penalties")
    tiers, times = _TIERS, _TIMES

    def check(self, instance: PrizeCollecting) -> None:
        validate_prize_collecting(instance)

    def constraints(self, instance: PrizeCollecting, layout: Layout) -> tuple[Metric, Constraints]:
        return quota_constraints(instance, layout)

    def score(self, instance: PrizeCollecting, traced: Trace) -> Answer:
        return verify_prize_collecting(instance, traced)

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> PrizeCollecting:
            return PrizeCollecting(places, *_example_numbers(len(places)))

        return routing_warm_ups(example, self.search)


class StochasticPrizeCollectingProblem(RoutingProblem[StochasticPrizeCollecting]):
    name, maximises, search = StochasticPrizeCollecting.problem, False, StochasticSearch
    chooses_stops, amounts = True, ("prizes", "penalties", "prize_deviations")
    tiers, times = _TIERS._replace(descent_rounds=0), replace(_TIMES, verify=1.5e-4)

    def check(self, instance: StochasticPrizeCollecting) -> None:
        validate_stochastic(instance)

    def constraints(
        self, instance: StochasticPrizeCollecting, layout: Layout
    ) -> tuple[Metric, Constraints]:
        return plan_constraints(instance, layout)

    def score(self, instance: StochasticPrizeCollecting, traced: Trace) -> Answer:
        return verify_plan(instance, traced)

    def initial_answers(self, instance: StochasticPrizeCollecting) -> list[Answer]:
        """None, since the caller's plan needs no reserve. It only has to be one that can be
        driven."""
        if routes := given_routes(instance):
            with suppress(IncompleteError):
                trace(instance, routes)
        return []

    def is_exact(self, instance: StochasticPrizeCollecting, stop_at: float) -> bool:
        return len(lay_out(instance).stops) <= _EXACT_PLAN_STOPS

    def optima(self, instances: Sequence[StochasticPrizeCollecting]) -> list[Array]:
        return [*map(self._best_plan, instances)]

    def _best_plan(self, instance: StochasticPrizeCollecting) -> Array:
        n = len(lay_out(instance).stops)
        orders = (order for size in range(n) for order in itertools.permutations(range(1, n), size))
        plans = [np.array([0, *order], np.uint32) for order in orders]
        return min(evaluate_all(*self.measure(instance), plans), key=lambda plan: plan[1])[0]

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> StochasticPrizeCollecting:
            prizes, penalties, quota = _example_numbers(len(places))
            return StochasticPrizeCollecting(
                places, prizes, penalties, quota, prize_deviations=prizes / 4
            )

        plans = WarmUp(lambda _, request: not request.validate_only, [construct])
        return [*routing_warm_ups(example, self.search, [evaluate_parts], _EXACT_PLAN_STOPS), plans]
