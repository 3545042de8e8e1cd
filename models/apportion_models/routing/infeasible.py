"""Quick proofs that a well-formed instance has a stop that no route can include."""

from collections.abc import Callable

import numpy as np

from apportion.instances import (
    Routing,
)
from apportion.places import Matrix
from apportion_models.jit import Array
from apportion_models.routing.legs import Stops
from apportion_models.routing.reach import Judge, ruled_out
from apportion_models.routing.terms import stop_name
from apportion_models.validation import infeasible
from apportion_models.verification import exceeds, number

type Cause = str | Callable[[int], str]
"""What is wrong with a stop."""


def refuse_stops(instance: Routing, stops: Stops, guilty: Array, cause: Cause) -> None:
    if guilty.any():
        stop = int(stops[guilty.argmax()])
        why = cause if isinstance(cause, str) else cause(stop)
        raise infeasible(f"{stop_name(instance, stop)} {why}")


def require_all(instance: Routing, stops: Stops, judge: Judge, cause: Cause) -> None:
    if len(stops):
        refuse_stops(instance, stops, ruled_out(instance, stops, judge), cause)


def require_reached(instance: Routing, stops: Stops, limit: float | None) -> None:
    if isinstance(instance.places, Matrix):
        require_all(
            instance, stops, lambda out, _: np.isinf(out), "cannot be reached from the start"
        )
        require_all(instance, stops, lambda _, back: np.isinf(back), "has no way on to the end")
    if limit is not None:
        cause = f"is too far for max_length {number(limit)}"
        require_all(instance, stops, lambda out, back: exceeds(out + back, limit, out, back), cause)


def require_stops_reached(instance: Routing, limit: float | None) -> None:
    """Those that a route with optional stops cannot skip: the required ones, and its end."""
    past = instance.visited_stops
    ending = [instance.end] if (instance.end or any(past)) and not instance.open else []
    if ending or instance.required_stops:
        must = np.array([*instance.required_stops, *ending], np.int64)
        require_reached(instance, must[~np.isin(must, past)] if past else must, limit)
