"""Scores an orienteering route on the caller's own numbers. It shares no code with the kernels."""

from apportion.instances import Orienteering
from apportion_models.routing.verify import Answer, Routes, prizes_on, require_short, trace_one


def verify_orienteering(instance: Orienteering, routes: Routes) -> Answer:
    route, legs, unvisited = trace_one(instance, routes)
    require_short(route.length, instance.max_length, legs)
    return Answer(float(prizes_on(route, instance.prizes).sum()), (route,), unvisited)
