"""What is known of a routing instance between pieces of work."""

from dataclasses import dataclass

from apportion_models.kernels.decoder import Policy
from apportion_models.kernels.jit import Array
from apportion_models.kernels.walk import Terrain


@dataclass(frozen=True)
class Prepared:
    terrain: Terrain
    policy: Policy


@dataclass(frozen=True)
class RouteProgress:
    stops: Array
    """The best route, without the way back. A tour may start at any stop."""
    cost: float
    feasible: bool = True
    bias: Array | None = None
    """The tilt: float32 [n, SLOTS], added to the policy's scores."""
    elites: tuple[Array, ...] = ()
    """Good and different routes, for the next search to recombine."""
