"""The routing problems, as the engine sees them."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from apportion.instances import Orienteering, Tsp
from apportion.messages import Method, Route, Status
from apportion_models import preparation
from apportion_models.bundle import Encoder
from apportion_models.chain import Chain, PolicyChain, TiltedChain
from apportion_models.kernels.construct import construct
from apportion_models.kernels.exact import solve_exactly
from apportion_models.problem import Outcome, Problem, UnsolvedError, Work
from apportion_models.progress import Prepared, RouteProgress
from apportion_models.search.selections import SelectionSearch
from apportion_models.search.tours import TourSearch
from apportion_models.terrain import Routing, measure
from apportion_models.validate import validate
from apportion_models.verify import BrokenRouteError, verify


@dataclass(frozen=True)
class RoutingProblem:
    name: str
    maximises: bool
    search: type[Chain]

    def size(self, instance: Routing) -> int:
        return len(instance.places)

    def validate(self, instance: Routing) -> None:
        validate(instance)

    def solve_exactly(self, instance: Routing) -> RouteProgress:
        return RouteProgress(*solve_exactly(*measure(instance)))

    def construct(self, instance: Routing) -> RouteProgress:
        metric, rules = measure(instance)
        stops, cost = construct(metric, rules)
        return RouteProgress(stops, cost, cost < metric.no_road)

    def seconds_to_prepare(self, instance: Routing) -> float:
        return preparation.seconds_to_prepare(instance)

    def prepare(
        self, instance: Routing, encoder: Encoder, seconds: float = math.inf
    ) -> Prepared | None:
        return preparation.prepare(instance, encoder, seconds)

    def spend(
        self,
        prepared: Prepared,
        start: RouteProgress | None,
        work: Work,
        cancelled: threading.Event,
    ) -> Outcome:
        chain = {Method.POLICY: PolicyChain, Method.TILTED: TiltedChain}.get(
            work.method, self.search
        )
        return chain(prepared, start, work, cancelled).run()

    def merge(self, chains: Sequence[RouteProgress]) -> RouteProgress:
        best = min(chains, key=lambda chain: chain.cost)
        return best if len(chains) == 1 else replace(best, elites=tuple(c.stops for c in chains))

    def verify(self, instance: Routing, progress: RouteProgress) -> tuple[float, tuple[Route, ...]]:
        stops = progress.stops
        depot = stops.argmin()
        try:
            closed = np.concatenate([stops[depot:], stops[: depot + 1]], dtype=np.int64)
            objective, route = verify(instance, closed)
        except BrokenRouteError as error:
            raise UnsolvedError(Status.NOT_FOUND, f"in the best route found, {error}") from None
        return objective, (route,)


PROBLEMS: dict[type, Problem] = {
    Tsp: RoutingProblem("tsp", maximises=False, search=TourSearch),
    Orienteering: RoutingProblem("orienteering", maximises=True, search=SelectionSearch),
}
