"""Hands a dispatch to a peer, and scores what comes back by Apportion's verifier."""

import math
from dataclasses import fields, is_dataclass, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from apportion import (
    Dispatch,
    Order,
    Points,
    Result,
    Rounding,
    Stop,
    Vehicle,
    VehicleRouting,
    VisitKind,
)
from apportion_models.routing.fleet.dispatch.tables import Tables, has_times
from apportion_models.routing.fleet.dispatch.verify import Checked, Step, Verifier
from benchmarks.peers.client import Peers

_SCALES = {
    Rounding.NEAREST: 1,
    Rounding.TENTHS: 10,
}  # And otherwise 1,000, as PyVRP's own sets have.


class Score(NamedTuple):
    objective: float
    """NaN if a constraint is broken."""
    length: float
    routes: int
    missed: int
    seconds: float


def as_dispatch(instance: Any) -> Dispatch:
    """A closed fleet with windows."""
    if not isinstance(instance, VehicleRouting):
        assert isinstance(instance, Dispatch)
        return instance
    windows = [*zip(instance.window_starts.tolist(), instance.window_ends.tolist(), strict=True)]
    count, room = instance.max_vehicles or len(windows), [instance.capacity]
    vehicle = Vehicle("1", count=count, start=0, end=0, capacity=room, shift=windows[0])
    orders = [
        Order(
            str(i),
            load=[float(instance.demands[i])],
            delivery=Stop(i, float(instance.service_times[i]), [windows[i]]),
        )
        for i in range(1, len(windows))
    ]
    return Dispatch(instance.places, [vehicle], orders, id=instance.id)


def score_of(day: Dispatch, result: Result, seconds: float) -> Score:
    required = {order.id for order in day.orders if order.penalty is None}
    missed = sum(each.order_id in required for each in result.unassigned)
    objective = result.objective if result.status.has_answer else math.nan
    return Score(
        objective, sum(route.length for route in result.routes), len(result.routes), missed, seconds
    )


def run_peer(peers: Peers, name: str, day: Dispatch, seconds: float, seed: int) -> Score:
    """VROOM may take a break on the road, so its breaks are taken on trust."""
    assert isinstance(day.places, Points)
    tables = Tables(Dispatch(day.places, [replace(v, breaks=()) for v in day.vehicles], day.orders))
    plain = SimpleNamespace(
        lengths=tables.legs(*np.indices((len(day.places),) * 2))[0],
        scale=_SCALES.get(day.places.rounding, 1000 if has_times(day) else 10),
        vehicles=_plain(day.vehicles),
        orders=_plain(day.orders),
    )
    planned, taken = peers.call(name, plain, seconds, seed)
    checked = Verifier(tables).routes([(k, [_step(tables, *s) for s in own]) for k, own in planned])
    if len(fine := [each for each in checked if isinstance(each, Checked)]) < len(checked):
        return Score(math.nan, math.nan, len(planned), 0, taken)
    routes, served = (
        [each.route for each in fine],
        {order for each in fine for order in each.orders},
    )
    penalties = [order.penalty for index, order in enumerate(day.orders) if index not in served]
    objective = sum(route.cost for route in routes) + sum(each or 0 for each in penalties)
    return Score(
        objective, sum(route.length for route in routes), len(routes), penalties.count(None), taken
    )


def _step(tables: Tables, order: int | None, detail: int) -> Step:
    if order is None:
        return Step(VisitKind.RELOAD, detail, 0)
    stop = int(tables.first_stops[order] if detail else tables.first_stops[order + 1] - 1)
    return Step(VisitKind.PICKUP if detail else VisitKind.DELIVERY, int(tables.places[stop]), stop)


def _plain(value: Any) -> Any:
    """With none of Apportion's classes in it."""
    if is_dataclass(value):
        return SimpleNamespace(**{f.name: _plain(getattr(value, f.name)) for f in fields(value)})
    return [*map(_plain, value)] if isinstance(value, list | tuple) else value
