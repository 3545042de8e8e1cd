"""Both forms of prize-collecting, as the engine sees them."""

import itertools

import numpy as np

from apportion.instances import PrizeCollecting, StochasticPrizeCollecting
from apportion.places import Floats, Places
from apportion_models.jit import Array
from apportion_models.problem import WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.construction import construct
from apportion_models.routing.evaluation import evaluate_all
from apportion_models.routing.layout import Layout, lay_out, to_ring
from apportion_models.routing.metric import Metric
from apportion_models.routing.policy.problem import CompileParams
from apportion_models.routing.prize_collecting.compile import plan_constraints, quota_constraints
from apportion_models.routing.prize_collecting.search import PrizeCollectingSearch
from apportion_models.routing.prize_collecting.stochastic_search import StochasticSearch
from apportion_models.routing.prize_collecting.validate import (
    validate_prize_collecting,
    validate_stochastic,
)
from apportion_models.routing.prize_collecting.verify import verify_plan, verify_prize_collecting
from apportion_models.routing.problem import RoutingProblem, TimeEstimates
from apportion_models.routing.solution import RouteSolution, solution_of
from apportion_models.routing.verify import Answer, Routes, trace
from apportion_models.routing.warm_up import CONSTRUCT, HALVING_KERNELS, routing_warm_ups

_EXACT_PLAN_STOPS = 5  # Up to here, every plan is tried.
_COMPILE_PARAMS = CompileParams(for_encoder=1.05)  # The policy gains most where stops are chosen.
_TIMES = TimeEstimates(verify_per_entry=4e-9)


def _example_numbers(n: int) -> tuple[Floats, Floats, float]:
    """Prizes, penalties, and a quota that takes a long route."""
    return np.ones(n), np.full(n, 0.05), 0.85 * n


class PrizeCollectingProblem(RoutingProblem[PrizeCollecting]):
    name, maximises, search = PrizeCollecting.problem, False, PrizeCollectingSearch
    compile_params, times = _COMPILE_PARAMS, _TIMES

    def check(self, instance: PrizeCollecting) -> None:
        validate_prize_collecting(instance)

    def constraints(self, instance: PrizeCollecting, layout: Layout) -> tuple[Metric, Constraints]:
        return quota_constraints(instance, layout)

    def score(self, instance: PrizeCollecting, routes: Routes) -> Answer:
        return verify_prize_collecting(instance, routes)

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> PrizeCollecting:
            return PrizeCollecting(places, *_example_numbers(len(places)))

        return routing_warm_ups(example, HALVING_KERNELS)


class StochasticPrizeCollectingProblem(RoutingProblem[StochasticPrizeCollecting]):
    name, maximises, search = StochasticPrizeCollecting.problem, False, StochasticSearch
    compile_params, times = _COMPILE_PARAMS, _TIMES

    def check(self, instance: StochasticPrizeCollecting) -> None:
        validate_stochastic(instance)

    def constraints(
        self, instance: StochasticPrizeCollecting, layout: Layout
    ) -> tuple[Metric, Constraints]:
        return plan_constraints(instance, layout)

    def score(self, instance: StochasticPrizeCollecting, routes: Routes) -> Answer:
        return verify_plan(instance, routes)

    def initial_answers(self, instance: StochasticPrizeCollecting) -> list[Answer]:
        """None, since the caller's plan needs no reserve. It only has to be one that can be
        driven."""
        if instance.initial_routes:
            trace(instance, instance.initial_routes)
        return []

    def initial_solution(
        self, instance: StochasticPrizeCollecting, metric: Metric, constraints: Constraints
    ) -> RouteSolution:
        """The caller's plan, with its reserve."""
        ring, n = to_ring(instance, instance.initial_routes), len(constraints.rewards)
        return solution_of(constraints, *construct(metric, constraints, ring, n))

    def optimum(self, instance: StochasticPrizeCollecting, stop_at: float) -> Array | None:
        if (n := len(lay_out(instance).stops)) > _EXACT_PLAN_STOPS:
            return None
        orders = (order for size in range(n) for order in itertools.permutations(range(1, n), size))
        plans = [np.array([0, *order], np.uint32) for order in orders]
        return min(evaluate_all(*self.measure(instance), plans), key=lambda plan: plan[1])[0]

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> StochasticPrizeCollecting:
            prizes, penalties, quota = _example_numbers(len(places))
            return StochasticPrizeCollecting(
                places, prizes, penalties, quota, prize_deviations=prizes / 4
            )

        plans = WarmUp(lambda _, request: not request.validate_only, [CONSTRUCT])
        return [*routing_warm_ups(example, HALVING_KERNELS, (), _EXACT_PLAN_STOPS), plans]
