"""Scores a tour on the caller's own numbers. It shares no code with the kernels."""

from apportion.instances import Tsp
from apportion_models.routing.verify import Answer, Trace, only_route, require_visited


def verify_tsp(instance: Tsp, traced: Trace) -> Answer:
    route, unvisited = only_route(traced), traced.unvisited
    require_visited(instance, unvisited)
    return Answer(route.length, (route,), unvisited)
