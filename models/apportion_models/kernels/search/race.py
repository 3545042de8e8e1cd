"""A field of routes that are annealed side by side."""

import numpy as np

from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.jit import Array, Real, kernel, whole
from apportion_models.kernels.keys import subkey
from apportion_models.kernels.search.anneal import (
    RECORD_LENGTH,
    Cooling,
    Style,
    anneal,
    new_annealer,
)
from apportion_models.kernels.search.descent import improve_tour
from apportion_models.kernels.search.route import LENGTH, LOAD, Prices, list_stops, new_route
from apportion_models.kernels.search.shortlist import shortlist_among
from apportion_models.kernels.search.splice import Paths, splice, store
from apportion_models.kernels.search.tour import MOVES, new_tour, stop_at
from apportion_models.kernels.walk import Terrain

_SPLICES = 2  # For each route and stage.


@kernel
def anneal_rows(
    terrain: Terrain,
    prices: Prices,
    style: Style,
    cooling: Cooling,
    paths: Paths,
    rows: Array,
    cost: float,
) -> tuple[Array, float, float, float]:
    """Anneal each row in place. Returns the best feasible route below `cost`, or no stops, and
    its cost. Also the sums of the rows' lengths and loads."""
    metric, rules, n = terrain.metric, terrain.rules, len(terrain.rules.prizes)
    annealer, length, load = new_annealer(n, cost - rules.forfeit), 0.0, 0.0
    for row in rows:
        route = new_route(metric, rules, paths.stops[row, : paths.ends[row]], whole(0))
        own = Cooling(subkey(cooling.key, row), cooling.moves, cooling.temperature, cooling.factor)
        anneal(terrain, prices, style, own, route, annealer)
        store(metric, rules, paths, row, list_stops(route.after, n))
        length, load = length + route.totals[LENGTH], load + route.totals[LOAD]
    stops = list_stops(annealer.best_after, n)
    if annealer.record[RECORD_LENGTH] == -1:
        return stops[:0], np.inf, length, load
    stops, cost = appraised(metric, rules, stops)
    return stops, cost, length, load


@kernel
def shorten_row(
    terrain: Terrain, paths: Paths, row: int, kicks: bool, key: Real, moves: int
) -> int:
    """Reorder a route's stops as a tour, which undoes crossings that insertions cannot. Returns
    the moves made, in the tour search's units."""
    stops = paths.stops[row, : paths.ends[row]]
    tour = new_tour(stops, stops[:0], len(terrain.graph.scale))
    improve_tour(terrain.metric, shortlist_among(terrain.graph, stops), tour, kicks, key, moves)
    for place in range(len(stops)):
        stops[place] = stop_at(tour, whole(tour.place[0]) + place)
    store(terrain.metric, terrain.rules, paths, row, stops)
    return whole(tour.counts[MOVES])


@kernel
def splice_rows(terrain: Terrain, prices: Prices, paths: Paths, rows: Array, donors: Array) -> None:
    for row in rows:
        splice(terrain.metric, terrain.rules, prices, paths, row, donors, whole(_SPLICES))
