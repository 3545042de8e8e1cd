"""Scores a tour on the caller's own numbers. It shares no code with the kernels."""

from apportion.instances import Tsp
from apportion_models.routing.verify import Answer, Routes, require_visited, trace_one


def verify_tsp(instance: Tsp, routes: Routes) -> Answer:
    route, _, unvisited = trace_one(instance, routes)
    require_visited(instance, unvisited)
    return Answer(route.length, (route,), unvisited)
