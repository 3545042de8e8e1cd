"""Where a stop is best inserted. Only places beside its nearest visited neighbours are tried, with
a few others that neighbours do not reveal."""

from apportion_models.jit import Real, portable
from apportion_models.routing.data import ProblemData
from apportion_models.routing.metric import distance
from apportion_models.routing.neighbours import W
from apportion_models.routing.search.linked_route import LinkedRoute


@portable
def _detour(data: ProblemData, route: LinkedRoute, stop: Real, previous: Real) -> Real:
    inward = distance(data.metric, previous, stop)
    return inward + distance(data.metric, stop, route.after[previous]) - route.leg[previous]


@portable
def place_on_route(
    data: ProblemData, route: LinkedRoute, stop: Real, gap: Real, beside: int
) -> tuple[Real, Real]:
    """The stop after which to insert, and the detour. `gap` is where the ruin left a long edge."""
    metric, graph, seen = data.metric, data.graph, 0
    best, least = gap, _detour(data, route, stop, gap)
    if metric.end == 0:  # The way to the end is not among the neighbours.
        detour = _detour(data, route, stop, route.before[0])
        best, least = route.before[0] if detour < least else best, min(detour, least)
    for k in range(W):
        near = graph.neighbours[stop, k]
        if route.visited[near]:
            length, previous = graph.lengths[stop, k], route.before[near]
            detour = distance(metric, previous, stop) + length - route.leg[previous]
            best, least = previous if detour < least else best, min(detour, least)
            length = length if metric.symmetric else distance(metric, near, stop)
            detour = length + distance(metric, stop, route.after[near]) - route.leg[near]
            best, least = near if detour < least else best, min(detour, least)
            seen += 1
            if seen == beside:
                break
    return best, least
