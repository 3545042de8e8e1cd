"""The routing problems, as the engine sees them."""

import itertools
import time

import numpy as np

from apportion.instances import (
    Orienteering,
    PrizeCollecting,
    Routing,
    StochasticPrizeCollecting,
    VehicleRouting,
)
from apportion.messages import Method, Result, Status
from apportion.places import Matrix
from apportion_models.agenda import with_agenda
from apportion_models.control import Control
from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.curve import CURVED_STOPS
from apportion_models.kernels.exact import EXACT_STOPS, solve_exactly
from apportion_models.layout import lay_out, to_routes
from apportion_models.preparation import constructed, initial_progress
from apportion_models.problem import Exact, UnsolvedError
from apportion_models.progress import RouteProgress
from apportion_models.report import report
from apportion_models.rulebook import measure
from apportion_models.sampled import SampledProblem
from apportion_models.validate import validate
from apportion_models.verify import BrokenRouteError, verify

_EXACT_PLAN_STOPS, _EXACT_FLEET_STOPS = 5, 10
_EXACT_FLEET_SECONDS = 3e-9  # Times 4 ** stops.


class RoutingProblem(SampledProblem):
    def seconds_to_verify(self, instance: Routing) -> float:
        n, per_stop = len(instance.places), 1.8e-6 if isinstance(instance, VehicleRouting) else 4e-7
        per_stop += 1e-7 * (n > CURVED_STOPS)
        skips = isinstance(instance, Orienteering | PrizeCollecting)
        shortest_paths = 4e-9 * n * n if skips and isinstance(instance.places, Matrix) else 0
        return 1e-4 + per_stop * n + shortest_paths

    def validate(self, instance: Routing) -> None:
        validate(instance)

    def solve_exactly(
        self, instance: Routing, method: Method, stop_at: float, control: Control
    ) -> Exact | None:
        if isinstance(instance, StochasticPrizeCollecting):
            is_small = len(lay_out(instance).stops) <= _EXACT_PLAN_STOPS
            return Exact(_best_plan(instance)) if is_small else None
        n = len(instance.places)
        if n > EXACT_STOPS or (isinstance(instance, VehicleRouting) and _is_slow(n, stop_at)):
            return None
        return Exact(RouteProgress(*solve_exactly(*measure(instance))))

    def construct(self, instance: Routing) -> RouteProgress:
        metric, rules = measure(instance)
        initial = initial_progress(instance, metric, rules)
        return initial or constructed(metric, with_agenda(metric, rules, hurried=True))

    def verify(self, instance: Routing, progress: RouteProgress) -> Result:
        """The caller's own solution is judged again too, since the kernels round otherwise."""
        answers = []
        if instance.initial_routes and not isinstance(instance, StochasticPrizeCollecting):
            answers.append(verify(instance, instance.initial_routes))
        try:
            answers.append(verify(instance, to_routes(instance, progress.stops)))
        except BrokenRouteError as error:
            if not answers:
                cause = f"in the best solution found, {error}"
                raise UnsolvedError(Status.NOT_FOUND, cause) from None
        best = max if self.maximises else min
        return report(instance, best(answers, key=lambda answer: answer.objective))


def _is_slow(stops: int, stop_at: float) -> bool:
    """Whether a fleet is better left to the search."""
    seconds = max(stop_at - time.monotonic(), 2e-4)
    return bool(stops > _EXACT_FLEET_STOPS or _EXACT_FLEET_SECONDS * 4**stops > seconds)


def _best_plan(instance: StochasticPrizeCollecting) -> RouteProgress:
    metric, rules = measure(instance)
    others = range(1, len(rules.prizes))
    orders = (itertools.permutations(others, size) for size in range(len(others) + 1))
    plans = (np.array([0, *order], np.uint32) for order in itertools.chain(*orders))
    return RouteProgress(*min((appraised(metric, rules, p) for p in plans), key=lambda x: x[1]))
