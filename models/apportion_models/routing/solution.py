"""What is known of an instance between pieces of work."""

from collections.abc import Callable
from dataclasses import dataclass

from apportion_models.jit import Array
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.policy.decoder import Policy


@dataclass(frozen=True)
class RouteSolution:
    stops: Array
    """The best solution, without the way back. A tour may start at any stop."""
    cost: float
    feasible: bool = True
    bias: Array | None = None
    """The tilt: float32 [n, SLOTS], added to the policy's scores."""
    elites: tuple[Array, ...] = ()
    """Good and different solutions, for the next search to go on from."""
    drawn: tuple[Array, ...] = ()
    """Rollouts that a GPU drew for the next search, best first. They are paid for."""


def solution_of(constraints: Constraints, stops: Array, cost: float) -> RouteSolution:
    return RouteSolution(stops, cost, cost < constraints.infeasible_cost)


@dataclass(frozen=True)
class Prepared:
    """One instance, compiled and ready for samples."""

    data: ProblemData
    encode: Callable[[], Policy]
    """It runs the encoder on the CPU at most once; where a GPU samples, perhaps never."""
    initial: RouteSolution | None = None
    """The caller's own solution, or else a constructed one where there is no policy."""
    learned: bool = True
    """False if there was no time for the encoder, and a nearest-neighbour rule stands in."""
