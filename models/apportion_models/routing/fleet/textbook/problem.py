"""Vehicle routing, as the engine sees it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from apportion.instances import VehicleRouting
from apportion.messages import Method, Result, Status
from apportion.places import Floats, Places
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.problem import Estimates, Exact, WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import without_graph
from apportion_models.routing.data_list import list_of
from apportion_models.routing.fleet.itinerary import STOP, unpacked
from apportion_models.routing.fleet.problem import FleetProblem, with_search
from apportion_models.routing.fleet.search.chain import run_chains
from apportion_models.routing.fleet.search.parts import part_of
from apportion_models.routing.fleet.solution import CompiledFleets, FleetSolution
from apportion_models.routing.fleet.stages import plans_of
from apportion_models.routing.fleet.textbook.compile import fleet_constraints
from apportion_models.routing.fleet.textbook.exact import optimal_fleet
from apportion_models.routing.fleet.textbook.model import textbook_models
from apportion_models.routing.fleet.textbook.validate import validate_fleet
from apportion_models.routing.fleet.textbook.verify import verify_fleet
from apportion_models.routing.layout import Layout, given_routes, to_ring
from apportion_models.routing.metric import Metric
from apportion_models.routing.policy.chain import TiltedChain
from apportion_models.routing.policy.problem import Compiled
from apportion_models.routing.policy.tiers import TierParams
from apportion_models.routing.problem import RoutingProblem, TimeEstimates
from apportion_models.routing.solution import RouteSolution
from apportion_models.routing.time_windows import lone_trips
from apportion_models.routing.verify import Answer, Trace
from apportion_models.routing.warm_up import routing_warm_ups

_EXACT_STOPS = 10
_EXACT_SECONDS = 3e-9  # Times 4 ** stops. With less time than that, a fleet is left to the search.
_ALWAYS_AFFORDED_SECONDS = 2e-4
_SECONDS_PER_MOVE = 2e-6


class TextbookView(RoutingProblem[VehicleRouting]):
    """The policy sees all of such an instance."""

    name, maximises, search = VehicleRouting.problem, False, TiltedChain
    tiers = TierParams(for_encoder=4.0, for_graph=0.2, ascent_rounds=0)
    is_fleet, times = True, TimeEstimates(verify=4e-5, verify_per_stop=1.8e-6)

    def check(self, instance: VehicleRouting) -> None:
        validate_fleet(instance)

    def constraints(self, instance: VehicleRouting, layout: Layout) -> tuple[Metric, Constraints]:
        return fleet_constraints(instance, layout)

    def score(self, instance: VehicleRouting, traced: Trace) -> Answer:
        return verify_fleet(instance, traced)

    def is_exact(self, instance: VehicleRouting, stop_at: float) -> bool:
        n, seconds = len(instance.places), max(stop_at - time.monotonic(), _ALWAYS_AFFORDED_SECONDS)
        return n <= _EXACT_STOPS and _EXACT_SECONDS * 4**n <= seconds

    def optima(self, instances: Sequence[VehicleRouting]) -> list[Array]:
        return [optimal_fleet(*self.measure(instance)) for instance in instances]


def _ring_of(plan: RouteSolution) -> Array:
    steps: Any = plan.stops
    what, numbers, _ = unpacked(steps)
    return np.asarray(numbers * (what == STOP), np.uint32)


def _with_cause(instance: VehicleRouting, result: Result) -> Result:
    """The search leaves a stop out rather than break a limit, so the message names the limits."""
    if result.status != Status.NOT_FOUND or not result.message.endswith("is not visited"):
        return result
    limits = {
        "capacity": instance.demands.any(),
        "max_vehicles": instance.max_vehicles is not None,
        "max_length": instance.max_length is not None,
        "window_ends": len(instance.window_ends),
    }
    names = ", ".join(name for name, is_set in limits.items() if is_set) or "the roads"
    return replace(
        result, message=f"{result.message}, since no place for it was found within {names}"
    )


class VehicleRoutingProblem(FleetProblem[VehicleRouting]):
    name, maximises = VehicleRouting.problem, False
    view: TextbookView = TextbookView()

    def sizes(self, instances: Sequence[VehicleRouting]) -> Floats:
        return self.view.sizes(instances)

    def estimate(self, instances: Sequence[VehicleRouting], method: Method) -> Estimates:
        return with_search(self.view.estimate(instances, method), method, _SECONDS_PER_MOVE)

    def validate(self, instances: Sequence[VehicleRouting]) -> list[Result | None]:
        return self.view.validate(instances)

    def solve_exactly(
        self, instances: Sequence[VehicleRouting], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        return self.view.solve_exactly(instances, method, stop_at, control)

    def compiled(self, views: Compiled[VehicleRouting]) -> CompiledFleets:
        held = views.held or list_of(without_graph(*self.view.measure(v)) for v in views.instances)
        models, initial = textbook_models(held), [*views.initial]
        for row, instance in enumerate(views.instances):
            if (routes := given_routes(instance)) and not self.view.initial_answers(instance):
                (plan,) = plans_of(models, [row], [to_ring(instance, routes)])
                if plan.feasible:
                    initial[row] = RouteSolution(_ring_of(plan), plan.cost)
        views = replace(views, initial=initial)
        return CompiledFleets(views, models, {}, np.zeros(len(initial), bool))

    def verify(
        self, instances: Sequence[VehicleRouting], solutions: Sequence[FleetSolution]
    ) -> list[Result]:
        results = self.view.results(instances, [_ring_of(each.plan) for each in solutions])
        return [*map(_with_cause, instances, results, strict=True)]

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> VehicleRouting:
            n = len(places)
            return VehicleRouting(places, np.arange(n) > 0, 10, window_ends=np.full(n, 9.0))

        windows, search = (
            WarmUp(lambda *_: True, [lone_trips]),
            (run_chains, part_of, textbook_models),
        )
        return [
            windows,
            *routing_warm_ups(example, TiltedChain, [optimal_fleet], _EXACT_STOPS, search),
        ]
