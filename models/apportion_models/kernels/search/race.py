"""A field of routes that are annealed side by side."""

import numpy as np

from apportion_models.kernels.jit import Array, Real, kernel, whole
from apportion_models.kernels.keys import subkey
from apportion_models.kernels.search.anneal import Annealer, Cooling, anneal_slice
from apportion_models.kernels.search.descent import improve_tour
from apportion_models.kernels.search.route import MOST_EDITS, Prices, list_stops, new_route
from apportion_models.kernels.search.shortlist import shortlist_among
from apportion_models.kernels.search.splice import Paths, splice, store
from apportion_models.kernels.search.tour import MOVES, new_tour, stop_at
from apportion_models.kernels.walk import Terrain

_SPLICES = 2  # For each route and stage.


@kernel
def anneal_rows(
    terrain: Terrain, prices: Prices, paths: Paths, rows: Array, cooling: Cooling, best: Array
) -> tuple[Array, Array]:
    """Anneal each row in place. Returns the best feasible route, `best` too, and its totals."""
    metric, rules = terrain.metric, terrain.rules
    record, waiting = new_route(metric, rules, best), np.empty(MOST_EDITS, np.uint32)
    for row in rows:
        route = new_route(metric, rules, paths.stops[row, : paths.ends[row]])
        own = Cooling(subkey(cooling.key, row), cooling.moves, cooling.temperature, cooling.factor)
        anneal_slice(terrain, prices, Annealer(route, waiting, record.after, record.totals), own)
        store(metric, rules, paths, row, list_stops(route.after))
    return list_stops(record.after), record.totals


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
