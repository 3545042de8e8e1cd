"""Orienteering, as the engine sees it."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from apportion.instances import Orienteering
from apportion.messages import Method, Reason, Skipped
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
from apportion_models.routing.policy.chain import Chain, TiltedChain
from apportion_models.routing.policy.problem import SAMPLERS
from apportion_models.routing.policy.tiers import TierParams
from apportion_models.routing.problem import RoutingProblem, TimeEstimates
from apportion_models.routing.report import why_skipped
from apportion_models.routing.verify import Answer, Trace
from apportion_models.routing.warm_up import routing_warm_ups


class VariedChain(TiltedChain):
    """Its tilt pushes further from what was sampled. That gains here, and loses on fleets."""

    tilt_params = TiltedChain.tilt_params._replace(sampled=3.0)


class OrienteeringProblem(RoutingProblem[Orienteering]):
    name, maximises, search = Orienteering.problem, True, OrienteeringSearch
    samplers: ClassVar[Mapping[Method, type[Chain]]] = {**SAMPLERS, Method.TILTED: VariedChain}
    chooses_stops, amounts = True, ("prizes",)
    tiers = TierParams(
        1.15, for_graph=0.5, descent_rounds=3
    )  # The policy gains most where stops are chosen.
    times = TimeEstimates(verify_per_entry=4e-9)

    def check(self, instance: Orienteering) -> None:
        validate_orienteering(instance)

    def constraints(self, instance: Orienteering, layout: Layout) -> tuple[Metric, Constraints]:
        return orienteering_constraints(instance, layout)

    def score(self, instance: Orienteering, traced: Trace) -> Answer:
        return verify_orienteering(instance, traced)

    def skipped(self, instance: Orienteering, stops: Stops, radius: float) -> tuple[Skipped, ...]:
        all_fit = not instance.end and 2 * radius <= instance.max_length
        return why_skipped(
            instance, stops, Reason.NO_ROOM, math.inf if all_fit else instance.max_length
        )

    def warm_ups(self) -> list[WarmUp]:
        def example(places: Places) -> Orienteering:
            return Orienteering(places, np.ones(len(places)), 8.0)

        return routing_warm_ups(example, self.search)
