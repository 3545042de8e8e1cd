"""A plan's memory.

Routes are linked lists of nodes. The first nodes are the model's stops. Then each vehicle has one
for its start and one for its end, and the rest stand ready as reloads. Node 0 is on no route, and
its rows of the tables are scratch.
"""

import math
from typing import Annotated, Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from apportion_models.arrays import (
    ByteTable,
    Flags,
    IndexTable,
    Indices,
    Key,
    Reals,
    RealTable,
    record_type,
)
from apportion_models.declared import inlined, step
from apportion_models.jit import kernel, unsigned
from apportion_models.routing.fleet.model import FleetModel, Kinds, Scale, Stops, Uses
from apportion_models.routing.fleet.plan.segments import SEGMENT, Segments
from apportion_models.routing.metric import MATRIX, PLANE, Metric, distance, squared_chord
from apportion_models.routing.neighbours import W
from apportion_models.splitmix import below, uniform
from apportion_models.structure import Structure

Index = Annotated[int, numba.uint32]
"""Of a node, a vehicle, a place or a window."""
NOWHERE = unsigned(2**32 - 1)
ZERO = unsigned(0)

LINK = record_type(
    after=np.uint32,
    before=np.uint32,
    vehicle=np.uint32,  # NOWHERE for a node that is on no route.
    place=np.uint32,
    window=np.uint32,  # That a stop is served in.
    stamp=np.uint32,  # The last move that logged it.
    leg=np.float64,  # To the next node.
    load=np.float64,  # In the first dimension.
    service=np.float64,
    opens=np.float64,  # Its window. At a start or a reload, it waits for its trip's orders.
    closes=np.float64,
)
VEHICLE = record_type(
    kind=np.uint32,
    stamp=np.uint32,
    stops=np.int32,
    changes=np.int32,  # Its orders that were planned for another.
    is_stale=np.bool_,  # Its rows of the tables are those of a move that was undone.
    room=np.float64,  # In the first dimension. It is infinite if there is a table of loads.
    length=np.float64,
    overload=np.float64,  # In mean loads.
    overtime=np.float64,  # Time warp, and duration over the limit.
    overlength=np.float64,
    late_cost=np.float64,
    time_cost=np.float64,  # With the penalty for its overtime.
    cost=np.float64,
    penalty=np.float64,
)
LOAD = record_type(
    aboard=np.float64,  # On leaving the node.
    before=np.float64,  # The most on this trip up to then,
    after=np.float64,  # and from then on.
    to_deliver=np.float64,  # Of `aboard`, what came from the depot,
    collected=np.float64,  # and what goes there.
)
KEPT = record_type(after=np.uint32, place=np.uint32, window=np.uint32, is_changed=np.bool_)
Links = Annotated[NDArray[Any], numba.from_dtype(LINK)[::1]]
Vehicles = Annotated[NDArray[Any], numba.from_dtype(VEHICLE)[::1]]
LoadTable = Annotated[NDArray[Any], numba.from_dtype(LOAD)[:, ::1]]
KeptLinks = Annotated[NDArray[Any], numba.from_dtype(KEPT)[::1]]


class Rates(NamedTuple):
    """The penalty for each unit by which a constraint is broken."""

    overload: float
    overtime: float
    overlength: float


class Placement(NamedTuple):
    """Where an order goes."""

    previous: Index
    window: Index
    second_previous: Index
    """Of a pair's second stop."""
    second_window: Index
    reload: Index
    """The place of a new reload beside the stop, or NOWHERE."""
    reloads_first: bool


class Plan(Structure):
    # The model's own fields, which are quicker to reach here.
    metric: Metric
    durations: RealTable
    neighbours: IndexTable
    stops: Stops
    windows: RealTable
    loads: RealTable
    per_load: Reals
    kinds: Kinds
    capacities: RealTable
    allowed: ByteTable
    breaks: RealTable
    reload_places: Indices
    by_rank: Indices
    planned: Indices
    change_cost: float
    uses: Uses
    scale: Scale

    n: Index
    """The number of stops, and so the first vehicle's start."""
    first_reload: Index
    layers: Index
    """One more than the most breaks of a vehicle."""
    has_tables: bool
    links: Links
    vehicles: Vehicles
    prefixes: Segments
    suffixes: Segments
    """A node has a row in each for each layer. `timing` explains them."""
    releases: Reals
    """The latest of the deliveries that follow each node on its trip."""
    load_table: LoadTable
    spares: Indices
    """For each kind: no earlier vehicle is unused."""
    seated: Indices
    """The vehicle of each seat, or NOWHERE."""
    in_use: Indices
    in_use_count: int
    is_listed: Flags
    """Every vehicle that has a route is listed in `in_use`. A few others may be."""
    absent: Indices
    absent_count: int
    absent_at: Indices
    """The orders that must be served and are not, and each one's place among them."""

    is_strict: bool
    """Whether no constraint may be broken."""
    opens_routes: bool
    rates: Rates
    moves_to_update: int
    """Of the rates."""
    moves_to_recount: int
    weights: Reals
    """What the search pays for leaving out each order that has a rank."""
    cost: float
    """The objective."""
    penalty: float
    broken: int
    """The vehicles that have a penalty."""
    missed: int
    """The ranks of the orders left out."""
    weight: float
    """Their weights, less what those were when this move began."""

    focus: Indices
    """The stops that moves begin at; empty for all."""
    key: Key
    draws: int
    stamp: Index
    totals_before: tuple[float, float, int, int]
    logged_links: Links
    logged_nodes: Indices
    link_count: int
    logged_vehicles: Vehicles
    touched: Indices
    touched_count: int
    waiting: Indices
    waiting_count: int
    """The orders that this move may insert."""
    sort_keys: Reals
    gaps: Indices
    gap_count: int
    """The nodes after which this move has made room."""
    buffer: Indices
    least: float
    placement: Placement
    """The best that has been found for the order at hand, and its cost."""

    donors: Indices
    """Other plans' itineraries, end to end, and then one more start."""
    donor_routes: IndexTable
    """For each of those and each stop: where its route begins there, or NOWHERE."""

    best: KeptLinks
    changed: Indices
    changed_count: int
    """The nodes that may differ from `best`."""
    best_cost: float
    best_missed: int

    def __init__(self, model: FleetModel) -> None:
        self.metric, self.durations, self.neighbours = (
            model.metric,
            model.durations,
            model.neighbours,
        )
        self.stops, self.windows, self.loads = model.stops, model.windows, model.loads
        self.per_load, self.kinds, self.capacities = model.per_load, model.kinds, model.capacities
        self.allowed, self.breaks = model.allowed, model.breaks
        self.reload_places, self.uses, self.scale = model.reload_places, model.uses, model.scale
        self.by_rank, self.planned, self.change_cost = (
            model.by_rank,
            model.planned,
            model.change_cost,
        )
        self.focus = model.planned[:0]
        uses, n, count, layers = model.uses, len(model.stops), int(model.kinds[-1].end_vehicle), 1
        for kind in model.kinds:
            layers = max(layers, kind.break_count + 1)
        nodes = n + 2 * count + 2 * n * uses.reloads
        self.n, self.first_reload, self.layers = n, n + 2 * count, layers
        self.seated = np.full(len(model.kinds) * uses.seats + 1, NOWHERE)
        for kind in model.kinds:
            if kind.seat and kind.first_vehicle < kind.end_vehicle:
                self.seated[kind.seat] = kind.first_vehicle
        self.has_tables = uses.time or uses.load_table
        self.links, self.logged_links = np.zeros(nodes, LINK), np.empty(nodes + 1, LINK)
        self.vehicles, self.logged_vehicles = np.zeros(count, VEHICLE), np.empty(count, VEHICLE)
        self.prefixes = np.empty(nodes * layers * uses.time, SEGMENT)
        self.suffixes = np.empty(nodes * layers * uses.time, SEGMENT)
        self.releases, self.weights, self.sort_keys = np.zeros(nodes), np.zeros(n), np.zeros(n)
        self.load_table = np.empty((nodes * uses.load_table, len(model.per_load)), LOAD)
        self.spares, self.in_use = _indices(len(model.kinds)), _indices(count)
        self.is_listed, self.touched = np.zeros(count, np.bool_), _indices(count)
        self.absent, self.absent_at, self.waiting = _indices(n), _indices(n), _indices(n + 1)
        self.logged_nodes, self.changed = _indices(nodes + 1), _indices(nodes + 1)
        self.gaps, self.buffer = _indices(n + 2), _indices(nodes + 2 * W + 1)
        self.best, self.best_cost, self.best_missed = np.zeros(nodes, KEPT), np.inf, 2**62
        self.opens_routes, self.donors = True, _indices(0)
        self.donor_routes = np.empty((0, 0), np.uint32)


@kernel
def _indices(count: int) -> Indices:
    return np.zeros(count, np.uint32)


@inlined
def start_of(plan: Plan, vehicle: Index) -> Index:
    return plan.n + 2 * vehicle


@inlined
def end_of(plan: Plan, vehicle: Index) -> Index:
    return plan.n + 2 * vehicle + 1


@inlined
def is_reload(plan: Plan, node: Index) -> bool:
    return bool(node >= plan.first_reload)


@inlined
def is_routed(plan: Plan, node: Index) -> bool:
    return bool(plan.links[node].vehicle != NOWHERE)


@inlined
def is_locked(plan: Plan, node: Index) -> bool:
    return plan.uses.seats and node < plan.n and bool(plan.stops[node].lock)


@inlined
def is_change(plan: Plan, stop: Index, kind: Index) -> bool:
    """Whether the stop was planned for another vehicle. Of a pair, only the first has a seat."""
    seat = plan.stops[stop].seat if plan.uses.seats else ZERO
    return bool(seat and seat != plan.kinds[kind].seat)


@inlined
def may_reload(plan: Plan, kind: Index, place: Index) -> bool:
    may = False
    for index in range(plan.kinds[kind].first_reload, plan.kinds[kind].end_reload):
        may |= plan.reload_places[index] == place
    return may


@inlined
def may_serve(plan: Plan, stop: Index, kind: Index) -> bool:
    if plan.uses.seats and plan.stops[stop].is_pinned and is_change(plan, stop, kind):
        return False
    return not plan.uses.skills or bool(plan.allowed[plan.stops[stop].group, kind])


@step
def _measure(plan: Plan, a: Index, b: Index) -> float:
    return float(distance(plan.metric, a, b))


@inlined
def length_between(plan: Plan, a: Index, b: Index) -> float:
    """Of two places. Only the commonest kinds of distance are copied into each caller."""
    metric = plan.metric
    if metric.kind == MATRIX:
        return float(metric.matrix[a, b])
    return math.sqrt(squared_chord(metric, a, b)) if metric.kind == PLANE else _measure(plan, a, b)


@inlined
def length_to(plan: Plan, a: Index, b: Index) -> float:
    """The same, for a caller that asks about `b` many times, so that one row stays in the cache."""
    is_symmetric = plan.metric.symmetric
    return length_between(plan, b if is_symmetric else a, a if is_symmetric else b)


@inlined
def draw(plan: Plan, bound: int) -> int:
    """A random whole number below `bound`."""
    plan.draws += 1
    return int(below(plan.key, plan.draws, bound))


@inlined
def draw_share(plan: Plan) -> float:
    plan.draws += 1
    return float(uniform(plan.key, plan.draws))
