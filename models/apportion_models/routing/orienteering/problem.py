"""Orienteering, as the engine sees it."""

import numpy as np

from apportion.instances import Orienteering
from apportion.messages import Reason, Skipped
from apportion.places import Places
from apportion_models.problem import WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.layout import Layout
from apportion_models.routing.legs import Stops
from apportion_models.routing.metric import Metric
from apportion_models.routing.orienteering.compile import orienteering_constraints
from apportion_models.routing.orienteering.search import OrienteeringSearch
from apportion_models.routing.orienteering.validate import validate_orienteering
from apportion_models.routing.orienteering.verify import verify_orienteering
from apportion_models.routing.policy.problem import CompileParams
from apportion_models.routing.problem import RoutingProblem, TimeEstimates
from apportion_models.routing.report import why_skipped
from apportion_models.routing.verify import Answer, Routes
from apportion_models.routing.warm_up import HALVING_KERNELS, routing_warm_ups


class OrienteeringProblem(RoutingProblem[Orienteering]):
    name, maximises, search = Orienteering.problem, True, OrienteeringSearch
    compile_params = CompileParams(
        for_encoder=1.05
    )  # The policy gains most where stops are chosen.
    times = TimeEstimates(verify_per_entry=4e-9)

    def check(self, instance: Orienteering) -> None:
        validate_orienteering(instance)

    def constraints(self, instance: Orienteering, layout: Layout) -> tuple[Metric, Constraints]:
        return orienteering_constraints(instance, layout)

    def score(self, instance: Orienteering, routes: Routes) -> Answer:
        return verify_orienteering(instance, routes)

    def skipped(self, instance: Orienteering, stops: Stops) -> tuple[Skipped, ...]:
        return why_skipped(instance, stops, Reason.NO_ROOM, instance.max_length)

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> Orienteering:
            return Orienteering(places, np.ones(len(places)), 8.0)

        return routing_warm_ups(example, HALVING_KERNELS)
