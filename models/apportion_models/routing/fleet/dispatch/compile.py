"""The fleet model of a well-formed dispatch."""

import numpy as np

from apportion.dispatch import Dispatch
from apportion.places import Matrix
from apportion_models.jit import Array
from apportion_models.routing import metric as metrics
from apportion_models.routing.clock import KERNELS_SHARE, leeway
from apportion_models.routing.compile import TOLERANCE, is_whole
from apportion_models.routing.distances import NO_METRIC, measure_places, tabulated
from apportion_models.routing.fleet.dispatch.seats import add_plan
from apportion_models.routing.fleet.dispatch.tables import (
    OPEN,
    Tables,
    ends_of,
    has_times,
    limit,
    ordered_breaks,
)
from apportion_models.routing.fleet.dispatch.union import Union
from apportion_models.routing.fleet.model import (
    COLLECTION,
    DELIVERY,
    DROP,
    KIND,
    PICKUP,
    STOP,
    FleetModel,
    Scale,
    Uses,
)
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric, distances
from apportion_models.routing.roads import is_symmetric

_EASED = 1 + KERNELS_SHARE * TOLERANCE
_LONGEST = 1e30  # A time on a road that is missing.


def dispatch_model(union: Union, tables: Tables, hopeless: list[int]) -> tuple[FleetModel, float]:
    """It has no neighbours yet. Also the usual time that a unit of length takes."""
    instance, vehicles = tables.instance, tables.instance.vehicles
    metric, reach = _metric(instance)
    kinds, (groups, allowed) = _kinds(tables, reach), tables.permissions
    loads, capacities = _loads(tables)
    per_load = (len(loads) - 1) / np.where(loads.any(axis=0), loads.sum(axis=0), 1.0)
    stops, windows = _stops(tables, hopeless)
    stops["group"][1:], stops["size"] = groups[tables.order_of[1:]], (loads * per_load).max(axis=1)
    _add_depots(stops, kinds, metric, allowed)
    planned = add_plan(union, tables, stops, kinds)
    is_second = (stops["role"] == DROP) & (stops["partner"] > 0)
    orders = np.flatnonzero(~(is_second | stops["is_hopeless"]))
    by_rank = orders[np.lexsort((-stops["size"][orders], -stops["rank"][orders]))]
    rests = [(*each.window, each.duration) for v in vehicles for each in ordered_breaks(v)]
    breaks = np.array(rests, float).reshape(-1, 3)
    breaks[:, 1] = _eased(tables, breaks[:, 1])
    durations = np.empty((0, 0))
    if instance.durations:
        durations = np.pad(np.minimum(instance.durations.values, _LONGEST), (0, 1))
        np.fill_diagonal(durations, 0)
    time_per_length = _time_per_length(tables, kinds)
    model = FleetModel(
        metric,
        durations,
        np.empty((0, 0), np.uint32),
        stops,
        windows,
        loads,
        per_load,
        kinds,
        capacities,
        allowed.view(np.uint8),
        breaks,
        np.array([place for each in vehicles for place in each.reload_places], np.uint32),
        by_rank.astype(np.uint32),
        planned,
        union.base.change_cost,
        _uses(instance, stops, allowed, len(per_load))._replace(seats=bool(union.seats)),
        _scale(stops, kinds, capacities * per_load, time_per_length, reach, tables),
    )
    more = len(stops) * (
        union.base.change_cost
        + stops["late_cost"].max()
        * (tables.starts[-1] + stops["service"].sum() + reach * time_per_length)
    )
    scale = model.scale._replace(ceiling=float(model.scale.ceiling + more))
    return model._replace(scale=scale), time_per_length


def _metric(instance: Dispatch) -> tuple[Metric, float]:
    """With one more place, for open sides. Also a length that no route on real roads exceeds."""
    places, n = instance.places, len(instance.places)
    legs = 4 * len(instance.orders) + 1  # Of a route, with a reload for every stop.
    if instance.durations and np.isinf(instance.durations.values).any():
        lengths, _ = Tables(instance).legs(*np.indices((n, n), sparse=True))
        places = Matrix(lengths)
    if isinstance(places, Matrix):
        matrix = np.pad(places.values, (0, 1))
        np.fill_diagonal(matrix, 0)
        is_missing = matrix >= _LONGEST
        reach = legs * matrix.max(where=~is_missing, initial=0.0) or 1.0
        matrix[is_missing] = 2 * reach
        metric = NO_METRIC._replace(
            matrix=matrix, no_road=2 * reach, symmetric=is_symmetric(matrix)
        )
        return metric, float(reach)
    metric, reach = measure_places(places, Layout(np.arange(n), 0))
    if any(OPEN in ends_of(vehicle) for vehicle in instance.vehicles):
        metric = metric._replace(kind=metric.kind | metrics.ENDED, end=n, to_end=np.zeros(n + 1))
        n += 1
    return tabulated(metric, n, True), reach * legs / n


def _eased(tables: Tables, closes: Array) -> Array:
    return np.asarray(closes + KERNELS_SHARE * leeway(tables.starts, closes))


def _kinds(tables: Tables, reach: float) -> Array:
    instance, vehicles = tables.instance, tables.instance.vehicles
    kinds = np.zeros(len(vehicles), KIND)
    ends = np.array([*map(ends_of, vehicles)])
    kinds["start"], kinds["end"] = np.where(ends == OPEN, len(instance.places), ends).T
    for name, counts in (
        ("vehicle", [min(each.count, len(instance.orders)) for each in vehicles]),
        ("reload", [len(each.reload_places) for each in vehicles]),
    ):
        kinds[f"end_{name}"] = np.cumsum(counts)
        kinds[f"first_{name}"] = np.cumsum(counts) - counts
    kinds["break_count"] = [len(each.breaks) for each in vehicles]
    kinds["first_break"] = kinds["break_count"].cumsum() - kinds["break_count"]
    kinds["max_stops"] = [min(limit(each.max_stops), len(tables.stops)) for each in vehicles]
    kinds["opens"], closes = np.array([each.shift for each in vehicles], float).T
    kinds["closes"] = _eased(tables, closes)
    longest = np.array([limit(each.max_duration) for each in vehicles])
    kinds["max_duration"] = longest * _EASED + KERNELS_SHARE * leeway(
        tables.starts, tables.starts[-1]
    )
    kinds["max_length"] = [min(limit(each.max_length) * _EASED, reach) for each in vehicles]
    kinds["pace"] = [1 / (each.speed or 1) for each in vehicles]
    for name in ("reload_time", "fixed_cost", "cost_per_length", "cost_per_time"):
        kinds[name] = [getattr(each, name) for each in vehicles]
    return kinds


def _loads(tables: Tables) -> tuple[Array, Array]:
    """Of the stops, and the capacities, in the dimensions that can bind, or else in one."""
    loads, capacities = tables.loads, tables.capacities
    binds = (capacities < loads.sum(axis=0) * _EASED).any(axis=0)
    if not binds.any():
        return np.zeros((len(tables.stops), 1)), np.full((len(capacities), 1), np.inf)
    loads, capacities = loads[:, binds], capacities[:, binds]
    eased = [1 if is_whole(*pair) else _EASED for pair in zip(loads.T, capacities.T, strict=True)]
    of_stops = np.ascontiguousarray(loads[tables.order_of])
    of_stops[0] = 0
    return of_stops, np.ascontiguousarray(capacities * eased)


def _stops(tables: Tables, hopeless: list[int]) -> tuple[Array, Array]:
    orders, (windows, firsts) = tables.instance.orders, tables.window_table
    stops, leads = np.zeros(len(tables.stops), STOP), tables.first_stops[:-1]
    stops["place"], stops["service"] = tables.places, tables.services
    stops["first_window"], stops["end_window"] = firsts[:-1], firsts[1:]
    windows = np.vstack([windows, [0, 0]])  # A row for a stop that has no window left.
    windows[:, 1] = _eased(tables, windows[:, 1])
    stops["opens"], stops["closes"] = windows[firsts[:-1], 0], windows[firsts[1:] - 1, 1]
    stops["role"][leads] = [DELIVERY if order.pickup is None else COLLECTION for order in orders]
    pickups = leads[np.diff(tables.first_stops) > 1]
    stops["role"][pickups], stops["role"][pickups + 1] = PICKUP, DROP
    stops["partner"][pickups], stops["partner"][pickups + 1] = pickups + 1, pickups
    if late := tables.lateness:
        stops["due"][[*late]], stops["late_cost"][[*late]] = np.minimum(
            [*late.values()], _LONGEST
        ).T
    stops["release"][leads] = tables.releases
    stops["penalty"][leads] = [order.penalty or 0 for order in orders]
    ranks = [(o.priority * (len(orders) + 1) + 1) * (o.penalty is None) for o in orders]
    stops["rank"][leads] = ranks
    stops["is_hopeless"] = np.isin(tables.order_of, [-1, *hopeless])
    stops["rank"][stops["is_hopeless"]] = 0
    stops["rank"] //= np.gcd.reduce(stops["rank"]) or 1
    return stops, windows


def _add_depots(stops: Array, kinds: Array, metric: Metric, allowed: Array) -> None:
    """Each stop's nearest kind of vehicle, and how far that is."""
    places, least = stops["place"].astype(np.int64), np.full(len(stops), np.inf)
    ways: dict[tuple[int, int], Array] = {}
    for number, ends in enumerate(kinds[["start", "end"]].tolist()):
        if ends not in ways:
            start, end = (np.full(len(places), each) for each in ends)
            ways = {ends: (distances(metric, start, places) + distances(metric, places, end)) / 2}
        is_nearer = allowed[stops["group"], number] & (ways[ends] < least)
        least[is_nearer], stops["nearest_kind"][is_nearer] = ways[ends][is_nearer], number
    stops["remoteness"] = np.where(least < metric.no_road / 2, least, 0)


def _time_per_length(tables: Tables, kinds: Array) -> float:
    lengths, times = tables.legs(tables.places[:-1], tables.places[1:])
    is_road = (lengths < _LONGEST) & (times < _LONGEST)
    length, time = lengths.sum(where=is_road), times.sum(where=is_road)
    return float(np.median(kinds["pace"]) * (time / length if length and time else 1))


def _uses(instance: Dispatch, stops: Array, allowed: Array, dimensions: int) -> Uses:
    roles, has_time = {*stops["role"][1:].tolist()}, has_times(instance)
    reloads = any(len(vehicle.reload_places) for vehicle in instance.vehicles)
    are_rising = reloads or (roles not in ({DELIVERY}, {COLLECTION}) and bool(stops["size"].any()))
    return Uses(
        time=has_time,
        durations=instance.durations is not None,
        releases=has_time and bool(stops["release"].any()),
        skills=not allowed.all(),
        pairs=PICKUP in roles,
        reloads=reloads,
        rising_loads=are_rising,
        load_table=are_rising or dimensions > 1,
        detours=isinstance(instance.places, Matrix) or instance.durations is not None,
        open_sides=any(OPEN in ends_of(vehicle) for vehicle in instance.vehicles),
        lateness=bool(stops["late_cost"].any()),
        optional=bool(stops["penalty"].any()),
        partial_plans=True,
    )


def _scale(
    stops: Array, kinds: Array, rooms: Array, time_per_length: float, reach: float, tables: Tables
) -> Scale:
    """`rooms` are the capacities, in mean loads."""
    copies = (kinds["end_vehicle"] - kinds["first_vehicle"]) + 1e-9
    rates = kinds["cost_per_length"] + kinds["cost_per_time"] * time_per_length
    fixed, remoteness = np.average(kinds["fixed_cost"], weights=copies), stops["remoteness"].mean()
    rate = float(np.average(rates, weights=copies) or (fixed / (remoteness or 1)) / len(stops) or 1)
    trips = (kinds["fixed_cost"] + 2 * rates * remoteness) / np.maximum(rooms.min(axis=1), 1)
    waiting = tables.starts[-1] + stops["service"].sum() + len(stops) * kinds["reload_time"].max()
    each = kinds["fixed_cost"] + kinds["cost_per_time"] * 2 * waiting
    ceiling = 2 * (copies @ each + rates.max() * reach + stops["penalty"].sum())
    return Scale(0.0, float(np.average(trips, weights=copies)), 0.0, rate, float(ceiling))
