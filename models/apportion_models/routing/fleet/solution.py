"""What the engine holds of fleets between rounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from apportion_models.jit import Array
from apportion_models.routing.fleet.model_list import ModelList
from apportion_models.routing.fleet.search.variations import Variations
from apportion_models.routing.policy.problem import Compiled
from apportion_models.routing.solution import RouteSolution


class FleetSolution(NamedTuple):
    plan: RouteSolution
    """Its stops are an itinerary."""
    view: RouteSolution | None = None
    """The best rollout and the tilt, for the sampling methods to go on from."""
    variations: tuple[RouteSolution, ...] = ()
    """A plan for each, or none as yet."""
    is_part: bool = False
    """Then it is only for `merge`."""

    @property
    def cost(self) -> float:
        return self.plan.cost

    @property
    def feasible(self) -> bool:
        return self.plan.feasible


@dataclass(frozen=True)
class CompiledFleets:
    views: Compiled[Any]
    models: ModelList
    variations: Mapping[int, Variations]
    """By row."""
    is_planned: Array
    """Whether each has an earlier plan, and so needs no rollout to search from."""
