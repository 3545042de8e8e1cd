"""The knapsack problem, as the engine sees it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apportion.instances import Knapsack
from apportion.messages import Method, Request, Result, Status
from apportion.places import Floats
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.knapsack.exact import Choice, best_choice
from apportion_models.knapsack.expanding_core import widen
from apportion_models.knapsack.items import SortedItems, compile_items, sort_items
from apportion_models.knapsack.validate import validate_knapsack
from apportion_models.knapsack.verify import verify_items
from apportion_models.problem import Estimates, Exact, WarmUp
from apportion_models.routing.data import ProblemData
from apportion_models.routing.exact import EXACT_STOPS
from apportion_models.routing.policy.chain import TiltedChain
from apportion_models.routing.policy.problem import PolicyProblem
from apportion_models.routing.policy.tiers import TierParams
from apportion_models.routing.solution import RouteSolution
from apportion_models.routing.warm_up import POLICY_KERNELS, SAMPLING_KERNELS, example_points
from apportion_models.validation import rejections
from apportion_models.verification import BrokenConstraintError

_PROMISED_GAP = 1e-4
# Estimates in seconds: for an instance, and for each of its items.
_COMPILE_SECONDS, _COMPILE_SECONDS_PER_ITEM = 1e-4, 2e-6
_VERIFY_SECONDS, _VERIFY_SECONDS_PER_ITEM = 5e-5, 2e-7


class KnapsackProblem(PolicyProblem[Knapsack]):
    """The default method is exact, and takes no samples."""

    name, maximises, search = Knapsack.problem, True, TiltedChain
    tiers = TierParams(for_encoder=1.05)

    def sizes(self, instances: Sequence[Knapsack]) -> Floats:
        return np.array([len(instance.weights) for instance in instances], float)

    def estimate(self, instances: Sequence[Knapsack], method: Method) -> Estimates:
        n = self.sizes(instances)
        return Estimates(
            n,
            n * _COMPILE_SECONDS_PER_ITEM + _COMPILE_SECONDS,
            n * self.chain(method).seconds_per_stop,
            n * _VERIFY_SECONDS_PER_ITEM + _VERIFY_SECONDS,
        )

    def validate(self, instances: Sequence[Knapsack]) -> list[Result | None]:
        return rejections(validate_knapsack, instances)

    def solve_exactly(
        self, instances: Sequence[Knapsack], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        exact: list[Exact | None] = [None] * len(instances)
        for row, instance in enumerate(instances):
            items = sort_items(instance)
            if method == Method.SEARCH or len(items.items) <= EXACT_STOPS:
                choice = best_choice(items, stop_at[row], control)
                result = _result(instance, items.items[choice.chosen])
                exact[row] = Exact(_with_bound(result, choice), choice.was_stopped)
        return exact

    def problem_data(self, instance: Knapsack) -> ProblemData:
        return compile_items(instance)

    def construct(
        self, instances: Sequence[Knapsack], descent_rounds: int = 0
    ) -> list[RouteSolution]:
        return [_greedy(sort_items(instance)) for instance in instances]

    def verify(
        self, instances: Sequence[Knapsack], solutions: Sequence[RouteSolution]
    ) -> list[Result]:
        return [
            _result(instance, sort_items(instance).items[solution.stops[1:] - 1])
            for instance, solution in zip(instances, solutions, strict=True)
        ]

    def warm_ups(self) -> list[WarmUp]:
        def is_sampled(instances: Sequence[Knapsack], request: Request) -> bool:
            return request.method != Method.SEARCH and not request.validate_only

        weights, values = example_points(30).T
        example = Knapsack(weights, values, 5)
        return [
            WarmUp(lambda _, request: not request.validate_only, [widen], [example]),
            WarmUp(is_sampled, (*POLICY_KERNELS, *SAMPLING_KERNELS), [example], Method.TILTED),
        ]


def _greedy(items: SortedItems) -> RouteSolution:
    chosen = items.weights.cumsum() <= items.capacity
    stops = np.flatnonzero(np.append(True, chosen)).astype(np.uint32)
    return RouteSolution(stops, -float(items.values[chosen].sum()))


def _result(instance: Knapsack, chosen: Array) -> Result:
    items = np.sort(chosen)
    try:
        value = verify_items(instance, items)
    except BrokenConstraintError as error:
        return Result(instance.id, Status.NOT_FOUND, f"in the best choice found, {error}")
    return Result(instance.id, Status.SOLVED, objective=value, items=tuple(items.tolist()))


def _with_bound(result: Result, choice: Choice) -> Result:
    if result.status != Status.SOLVED:
        return result
    bound = max(choice.bound, result.objective)
    if choice.is_finished or (gap := 1 - result.objective / bound) <= _PROMISED_GAP:
        return replace(result, bound=bound)
    cause = "was cut off" if choice.was_stopped else "reached its limit on memory"
    message = f"the search {cause}, so the value is proven only within {gap:.3%} of the optimum"
    return replace(result, bound=bound, message=message)
