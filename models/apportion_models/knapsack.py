"""The knapsack problem, as the engine sees it."""

from dataclasses import dataclass, replace

import numpy as np

from apportion.instances import Knapsack
from apportion.messages import Method, Result, Status
from apportion_models.best_choice import Choice, best_choice
from apportion_models.control import Control
from apportion_models.items import Shelf, shelve
from apportion_models.kernels.exact import EXACT_STOPS
from apportion_models.kernels.jit import Array
from apportion_models.problem import Exact, UnsolvedError
from apportion_models.progress import RouteProgress
from apportion_models.sampled import SampledProblem
from apportion_models.validate import validate_knapsack
from apportion_models.verify import BrokenRouteError, verify_items

_PROMISED_GAP = 1e-4


@dataclass(frozen=True, kw_only=True)
class _Bounded(RouteProgress):
    choice: Choice


class KnapsackProblem(SampledProblem):
    def seconds_to_verify(self, instance: Knapsack) -> float:
        return 5e-5 + 2e-7 * len(instance.weights)

    def validate(self, instance: Knapsack) -> None:
        validate_knapsack(instance)

    def solve_exactly(
        self, instance: Knapsack, method: Method, stop_at: float, control: Control
    ) -> Exact | None:
        shelf = shelve(instance)
        if method != Method.SEARCH and len(shelf.items) > EXACT_STOPS:
            return None
        choice = best_choice(shelf, stop_at, control)
        progress = _Bounded(**vars(_progress(shelf, choice.chosen)), choice=choice)
        return Exact(progress, choice.was_stopped)

    def construct(self, instance: Knapsack) -> RouteProgress:
        shelf = shelve(instance)
        return _progress(shelf, shelf.weights.cumsum() <= shelf.capacity)

    def verify(self, instance: Knapsack, progress: RouteProgress) -> Result:
        items = np.sort(shelve(instance).items[progress.stops[1:] - 1])
        try:
            value = verify_items(instance, items)
        except BrokenRouteError as error:
            raise UnsolvedError(Status.NOT_FOUND, f"in the best choice found, {error}") from None
        result = Result(instance.id, Status.SOLVED, objective=value, items=tuple(items.tolist()))
        return _with_bound(result, progress.choice) if isinstance(progress, _Bounded) else result


def _with_bound(result: Result, choice: Choice) -> Result:
    bound = max(choice.bound, result.objective)
    if choice.is_finished or (gap := 1 - result.objective / bound) <= _PROMISED_GAP:
        return replace(result, bound=bound)
    cause = "was cut off" if choice.was_stopped else "reached its limit on memory"
    message = f"the search {cause}, so the value is proven only within {gap:.3%} of the optimum"
    return replace(result, bound=bound, message=message)


def _progress(shelf: Shelf, chosen: Array) -> RouteProgress:
    stops = np.flatnonzero(np.append(True, chosen)).astype(np.uint32)
    return RouteProgress(stops, -float(shelf.values[chosen].sum()))
