"""A short route through an instance's required stops. Rollouts keep back enough length for it."""

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.compile import tour_constraints
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.construction import FROM_DEPOT, construct, window_for
from apportion_models.routing.distances import among
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.exact import EXACT_STOPS, optimal_route
from apportion_models.routing.graph import build_graph
from apportion_models.routing.held_karp import ROUNDS
from apportion_models.routing.metric import Metric, distances
from apportion_models.routing.search.candidate_edges import candidate_edges
from apportion_models.routing.search.iterated_local_search import improve_tour
from apportion_models.routing.search.tour import new_tour

_MOVES_PER_STOP = 100  # Of search, in each try.
_MOST_TRIES = 30  # While the route is over the limit.


def with_required_tour(
    metric: Metric, constraints: Constraints, hurried: bool = False
) -> Constraints:
    """If no such route is found, as where roads lead through other stops, there is none."""
    if not constraints.required_count:
        return constraints
    stops = np.append(0, np.flatnonzero(constraints.required))
    tour = _short_tour(among(metric, stops), len(stops), constraints.max_length, hurried)
    stops = stops[np.roll(tour, -tour.argmin())]
    to_go = distances(metric, stops, np.roll(stops, -1))[::-1].cumsum()[::-1]
    if to_go[0] > constraints.max_length:
        return constraints
    return constraints._replace(
        required_tour=stops[1:].astype(np.uint32), required_lengths=to_go[1:].copy()
    )


def _short_tour(metric: Metric, n: int, limit: float, hurried: bool) -> Array:
    constraints = tour_constraints(n)
    if n <= EXACT_STOPS:
        return optimal_route(metric, constraints)
    stops, length = construct(metric, constraints, FROM_DEPOT, window_for(metric, n))
    if hurried and length <= limit:
        return stops
    data = build_graph(metric, constraints, ROUNDS)
    tour, candidates = new_tour(stops, stops[:0], n), candidate_edges(data)
    for key in np.arange(1 if hurried else _MOST_TRIES, dtype=np.uint64):
        improve_tour(data.metric, candidates, tour, True, key, _MOVES_PER_STOP * n)
        if route_length(metric, tour.order) <= limit:
            break
    return tour.order
