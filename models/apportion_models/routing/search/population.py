"""A population of routes that are annealed side by side."""

import numpy as np

from apportion_models.arrays import Flags, Indices, Integers, Key
from apportion_models.jit import brief, kernel, whole
from apportion_models.routing.data import ProblemData
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.search.candidate_edges import candidate_edges_among
from apportion_models.routing.search.iterated_local_search import improve_tour
from apportion_models.routing.search.linked_route import (
    LENGTH,
    LOAD,
    Penalties,
    link_route,
    list_stops,
)
from apportion_models.routing.search.ruin_and_recreate import (
    RECORD_LENGTH,
    Cooling,
    RuinParams,
    anneal,
    new_annealer,
)
from apportion_models.routing.search.splice import Paths, splice, store
from apportion_models.routing.search.tour import MOVES, new_tour, stop_at
from apportion_models.splitmix import subkey

_SPLICES = 2  # For each route and stage.


@kernel
def anneal_rows(
    data: ProblemData,
    penalties: Penalties,
    ruin_params: RuinParams,
    cooling: Cooling,
    paths: Paths,
    rows: Integers,
    cost: float,
) -> tuple[Indices, float, float, float]:
    """Anneal each row in place. Returns the best feasible route below `cost`, or no stops, and
    its cost. Also the sums of the rows' lengths and loads."""
    metric, constraints, n = data.metric, data.constraints, len(data.constraints.rewards)
    annealer, length, load = new_annealer(n, cost - constraints.skipping_cost), 0.0, 0.0
    for row in rows:
        route = link_route(metric, constraints, paths.stops[row, : paths.ends[row]])
        own = Cooling(subkey(cooling.key, row), cooling.moves, cooling.temperature, cooling.factor)
        anneal(data, penalties, ruin_params, own, route, annealer)
        store(metric, constraints, paths, row, list_stops(route.after))
        length, load = length + route.totals[LENGTH], load + route.totals[LOAD]
    stops = list_stops(annealer.best_after)
    if annealer.record[RECORD_LENGTH] == -1:
        return stops[:0], np.inf, length, load
    stops, cost = evaluate(metric, constraints, stops)
    return stops, cost, length, load


@kernel
def shorten_row(
    data: ProblemData, paths: Paths, row: int, kicks: bool, key: Key, moves: int
) -> int:
    """Reorder a route's stops as a tour, which undoes crossings that insertions cannot. Returns
    the moves made, in the tour search's units."""
    stops = paths.stops[row, : paths.ends[row]]
    tour = new_tour(stops, stops[:0], len(data.graph.scale))
    improve_tour(data.metric, candidate_edges_among(data.graph, stops), tour, kicks, key, moves)
    for place in range(len(stops)):
        stops[place] = stop_at(tour, whole(tour.place[0]) + place)
    store(data.metric, data.constraints, paths, row, stops)
    return whole(tour.counts[MOVES])


@kernel
def splice_rows(
    data: ProblemData, penalties: Penalties, paths: Paths, rows: Integers, donors: Integers
) -> None:
    for row in rows:
        splice(data.metric, data.constraints, penalties, paths, row, donors, whole(_SPLICES))


@brief
def with_required(required: Flags, stops: Indices) -> Indices:
    """The route, and then the required stops that it lacks."""
    lacking, longer, size = required.copy(), np.empty(len(required), np.uint32), len(stops)
    for place in range(size):
        longer[place], lacking[stops[place]] = stops[place], False
    for stop in range(len(lacking)):
        if lacking[stop]:
            longer[size], size = stop, size + 1
    return longer[:size]
