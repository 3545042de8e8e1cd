"""A short route through an instance's required stops. Rollouts keep back enough length for it."""

import numpy as np

from apportion_models.distances import among
from apportion_models.graph import chart
from apportion_models.kernels.appraisal import route_length
from apportion_models.kernels.construct import FROM_DEPOT, construct, window_for
from apportion_models.kernels.exact import EXACT_STOPS, solve_exactly
from apportion_models.kernels.jit import Array
from apportion_models.kernels.metric import Metric, distances
from apportion_models.kernels.one_tree import ROUNDS
from apportion_models.kernels.rules import Rules
from apportion_models.kernels.search.descent import improve_tour
from apportion_models.kernels.search.shortlist import make_shortlist
from apportion_models.kernels.search.tour import new_tour
from apportion_models.rulebook import no_rules

_MOVES_PER_STOP = 100
_MOST_TRIES = 30  # While the route is over the limit.


def with_agenda(metric: Metric, rules: Rules, hurried: bool = False) -> Rules:
    """If no such route is found, as where roads lead through other stops, there is no agenda."""
    if not rules.owed:
        return rules
    stops = np.append(0, np.flatnonzero(rules.required))
    tour = _short_tour(among(metric, stops), len(stops), rules.limit, hurried)
    stops = stops[np.roll(tour, -tour.argmin())]
    to_go = distances(metric, stops, np.roll(stops, -1))[::-1].cumsum()[::-1]
    if to_go[0] > rules.limit:
        return rules
    return rules._replace(agenda=stops[1:].astype(np.uint32), beyond=to_go[1:].copy())


def _short_tour(metric: Metric, n: int, limit: float, hurried: bool) -> Array:
    rules = no_rules(n)
    if n <= EXACT_STOPS:
        return solve_exactly(metric, rules)[0]
    stops, length = construct(metric, rules, FROM_DEPOT, window_for(metric, n))
    if hurried and length <= limit:
        return stops
    terrain = chart(metric, rules, ROUNDS)
    tour, shortlist = new_tour(stops, stops[:0], n), make_shortlist(terrain)
    for key in np.arange(1 if hurried else _MOST_TRIES, dtype=np.uint64):
        improve_tour(terrain.metric, shortlist, tour, True, key, _MOVES_PER_STOP * n)
        if route_length(metric, tour.order) <= limit:
            break
    return tour.order
