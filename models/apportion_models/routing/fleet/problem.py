"""Vehicle routing, as the engine sees it."""

import time
from collections.abc import Sequence

import numpy as np

from apportion.instances import VehicleRouting
from apportion.places import Places
from apportion_models.jit import Array
from apportion_models.problem import WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.fleet.compile import fleet_constraints
from apportion_models.routing.fleet.exact import optimal_fleet
from apportion_models.routing.fleet.search import FleetSearch
from apportion_models.routing.fleet.validate import validate_fleet
from apportion_models.routing.fleet.verify import verify_fleet
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric
from apportion_models.routing.problem import RoutingProblem, TimeEstimates
from apportion_models.routing.time_windows import lone_trips
from apportion_models.routing.verify import Answer, Trace
from apportion_models.routing.warm_up import routing_warm_ups

_EXACT_STOPS = 10
_EXACT_SECONDS = 3e-9  # Times 4 ** stops. With less time than that, a fleet is left to the search.
_ALWAYS_AFFORDED_SECONDS = 2e-4


class VehicleRoutingProblem(RoutingProblem[VehicleRouting]):
    name, maximises, search = VehicleRouting.problem, False, FleetSearch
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

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> VehicleRouting:
            n = len(places)
            return VehicleRouting(places, np.arange(n) > 0, 10, window_ends=np.full(n, 9.0))

        windows = WarmUp(lambda *_: True, [lone_trips])
        return [windows, *routing_warm_ups(example, self.search, [optimal_fleet], _EXACT_STOPS)]
