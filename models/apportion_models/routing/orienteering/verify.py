"""Scores an orienteering route on the caller's own numbers. It shares no code with the kernels."""

from apportion.instances import Orienteering
from apportion_models.routing.verify import (
    Answer,
    Trace,
    only_route,
    prizes_on,
    require_short,
)


def verify_orienteering(instance: Orienteering, traced: Trace) -> Answer:
    route, (((_, legs),), unvisited) = only_route(traced), traced
    require_short(route.length, instance.max_length, legs)
    return Answer(float(prizes_on(traced, instance.prizes).sum()), (route,), unvisited)
