"""Vehicle routing, as the engine sees it."""

import time

import numpy as np

from apportion.instances import VehicleRouting
from apportion.places import Places
from apportion_models.jit import Array, Signature
from apportion_models.problem import WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.distances import NO_METRIC
from apportion_models.routing.fleet.compile import fleet_constraints
from apportion_models.routing.fleet.exact import optimal_fleet
from apportion_models.routing.fleet.packing import pack
from apportion_models.routing.fleet.penalty_manager import anneal_fleet
from apportion_models.routing.fleet.search import FleetSearch
from apportion_models.routing.fleet.validate import validate_fleet
from apportion_models.routing.fleet.verify import verify_fleet
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric
from apportion_models.routing.problem import RoutingProblem, TimeEstimates
from apportion_models.routing.search.linked_routes import LinkedRoutes
from apportion_models.routing.search.ruin_and_recreate import Annealer
from apportion_models.routing.time_windows import lone_trips
from apportion_models.routing.verify import Answer, Routes
from apportion_models.routing.warm_up import (
    CONSTRAINTS,
    COOLING,
    DATA,
    KEY,
    PENALTIES,
    RUIN,
    STOPS,
    TOURS,
    routing_warm_ups,
)

_EXACT_STOPS = 10
_EXACT_SECONDS = 3e-9  # Times 4 ** stops. With less time than that, a fleet is left to the search.
_ALWAYS_AFFORDED_SECONDS = 2e-4


class VehicleRoutingProblem(RoutingProblem[VehicleRouting]):
    name, maximises, search = VehicleRouting.problem, False, FleetSearch
    is_fleet, times = True, TimeEstimates(verify_per_stop=1.8e-6)

    def check(self, instance: VehicleRouting) -> None:
        validate_fleet(instance)

    def constraints(self, instance: VehicleRouting, layout: Layout) -> tuple[Metric, Constraints]:
        return fleet_constraints(instance, layout)

    def score(self, instance: VehicleRouting, routes: Routes) -> Answer:
        return verify_fleet(instance, routes)

    def optimum(self, instance: VehicleRouting, stop_at: float) -> Array | None:
        n, seconds = len(instance.places), max(stop_at - time.monotonic(), _ALWAYS_AFFORDED_SECONDS)
        if n > _EXACT_STOPS or _EXACT_SECONDS * 4**n > seconds:
            return None
        return optimal_fleet(*self.measure(instance))

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> VehicleRouting:
            n = len(places)
            return VehicleRouting(places, np.arange(n) > 0, 10, window_ends=np.full(n, 9.0))

        integers, reals, table = np.empty(0, np.int64), np.empty(0), np.empty((0, 0))
        flags = np.empty(0, bool)
        routes = LinkedRoutes(STOPS, STOPS, reals, flags, reals, STOPS, table, table, TOURS, table)
        annealer = Annealer(STOPS, reals, STOPS, STOPS, reals)
        search = (
            Signature(
                anneal_fleet, (DATA, PENALTIES, reals, RUIN, COOLING, routes, annealer, 0, 0.0, 0.0)
            ),
            Signature(pack, (reals, 0.0, TOURS, integers, 0, KEY, 0)),
        )
        exact = [Signature(optimal_fleet, (NO_METRIC, CONSTRAINTS))]
        windows = WarmUp(lambda *_: True, [Signature(lone_trips, (table, integers, reals, reals))])
        return [windows, *routing_warm_ups(example, search, exact, _EXACT_STOPS)]
