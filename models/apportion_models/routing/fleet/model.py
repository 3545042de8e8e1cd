"""The fleet model: all that the search knows of an instance. Nothing writes to it.

Stops count from 1. An order has one stop or two, and goes by its first. A kind of vehicle has one
or more copies. Limits include their tolerance, and infinity stands for none.
"""

from typing import Annotated, Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from apportion_models.arrays import (
    ByteTable,
    IndexTable,
    Indices,
    Integers,
    Reals,
    RealTable,
    record_type,
)
from apportion_models.declared import jittable
from apportion_models.routing.metric import Metric

DELIVERY, COLLECTION, PICKUP, DROP = range(4)
"""What a stop does: unload from the depot, load for the depot, or begin or end a pair."""

STOP = record_type(
    place=np.uint32,
    role=np.uint32,
    partner=np.uint32,  # The other stop of a pair; or 0.
    group=np.uint32,  # Its row of `allowed`.
    first_window=np.uint32,  # Its rows of `windows`, which ascend and do not overlap.
    end_window=np.uint32,
    nearest_kind=np.uint32,  # Of those that may serve it.
    is_hopeless=np.bool_,  # Proven to fit no vehicle, or not for this search to serve.
    is_pinned=np.bool_,  # The drop of a locked pickup. Those two are not partners.
    seat=np.uint32,  # Of its planned route, from 1; or 0.
    lock=np.uint32,  # Its place on that route, from 1, if it is locked there; or 0.
    variation=np.uint32,  # The only one that has it, from 1; or 0.
    service=np.float64,
    opens=np.float64,  # The first and last time at which its service can start.
    closes=np.float64,
    due=np.float64,  # After which it is late.
    late_cost=np.float64,
    release=np.float64,  # Of a delivery.
    penalty=np.float64,  # For leaving its order out; 0 if that has a rank.
    rank=np.int64,  # Of an order that must be served. The least sum of those left out comes first.
    size=np.float64,  # Its largest load, in mean loads.
    remoteness=np.float64,  # Its distance from the nearest depot.
    x=np.float32,  # On the graph's projection.
    y=np.float32,
)
KIND = record_type(
    start=np.uint32,  # Places. An open side has one that is at no distance from any other.
    end=np.uint32,
    first_vehicle=np.uint32,
    end_vehicle=np.uint32,
    first_break=np.uint32,  # Its rows of `breaks`.
    break_count=np.int32,
    first_reload=np.uint32,  # Its entries of `reload_places`.
    end_reload=np.uint32,
    family=np.uint32,  # Kinds that have one id share it.
    seat=np.uint32,  # A planned vehicle is a kind of its own.
    variation=np.uint32,
    max_stops=np.int64,
    opens=np.float64,  # Its shift.
    closes=np.float64,
    max_duration=np.float64,
    max_length=np.float64,
    pace=np.float64,  # One over its speed.
    reload_time=np.float64,
    fixed_cost=np.float64,
    cost_per_length=np.float64,
    cost_per_time=np.float64,
)
Stops = Annotated[NDArray[Any], numba.from_dtype(STOP)[::1]]
Kinds = Annotated[NDArray[Any], numba.from_dtype(KIND)[::1]]
Kind = Annotated[Any, numba.from_dtype(KIND)]


class Uses(NamedTuple):
    """Which constraints an instance has, so that it pays only for those."""

    time: bool = False
    durations: bool = False
    """Apart from the distances."""
    releases: bool = False
    skills: bool = False
    pairs: bool = False
    reloads: bool = False
    rising_loads: bool = False
    """A vehicle is not always fullest when it leaves."""
    load_table: bool = False
    """Otherwise a load is one number for each route."""
    detours: bool = False
    """The way through another stop may be shorter than the direct one."""
    open_sides: bool = False
    lateness: bool = False
    seats: bool = False
    """There is an earlier plan."""
    optional: bool = False
    partial_plans: bool = False
    """A plan that misses an order is of some use."""


class Scale(NamedTuple):
    """Usual sizes, by which the search sets its temperatures and penalties."""

    leg: float
    """The cost of a leg between neighbours."""
    trip: float
    """The cost of one more vehicle, with its way out and back, for each mean load that it takes."""
    time: float
    """The cost of a unit of driving time."""
    length: float
    """The cost of a unit of length."""
    ceiling: float
    """A power of two that no objective reaches."""


class FleetModel(NamedTuple):
    metric: Metric
    """Between places."""
    durations: RealTable
    neighbours: IndexTable  # [stops, any]; rows may hold 0 and their own stop
    stops: Stops
    windows: RealTable  # [any, 2]
    loads: RealTable  # [stops, dimensions]; both stops of a pair have its load
    per_load: Reals  # [dimensions], one over the mean load
    kinds: Kinds
    capacities: RealTable  # [kinds, dimensions]
    allowed: ByteTable  # [groups, kinds]
    breaks: RealTable  # [any, 3], with the columns of `time_windows`
    reload_places: Indices
    by_rank: Indices
    """The orders that are not hopeless, highest rank first."""
    planned: Indices
    """The earlier plan, as an itinerary."""
    change_cost: float
    uses: Uses
    scale: Scale


@jittable
def restricted(model: FleetModel, stops: Stops, kinds: Kinds, counts: Integers) -> FleetModel:
    """With these copies of its stops, of which more are hopeless, and so many of each kind."""
    for number, kind in enumerate(kinds):
        kind.first_vehicle = kinds[number - 1].end_vehicle if number else 0
        kind.end_vehicle = kind.first_vehicle + counts[number]
    orders, count = np.empty_like(model.by_rank), 0
    for order in model.by_rank:
        orders[count], count = order, count + (not stops[order].is_hopeless)
    own: Any = model
    return FleetModel(*own[:3], stops, *own[4:7], kinds, *own[8:12], orders[:count], *own[13:])  # type: ignore[call-arg]
