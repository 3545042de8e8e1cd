"""Each routing problem's rules, in the kernels' terms. Instances are valid."""

import math
from functools import lru_cache, singledispatch

import numpy as np

from apportion.instances import (
    Orienteering,
    PrizeCollecting,
    Routing,
    StochasticPrizeCollecting,
    VehicleRouting,
)
from apportion_models.distances import has_whole_distances, lengths_to, measure_places, ways_home
from apportion_models.kernels.jit import Array
from apportion_models.kernels.metric import Metric, distances
from apportion_models.kernels.rules import (
    CLOSES,
    FLEET,
    OPENS,
    QUOTA,
    SELECTION,
    SERVICE,
    TOUR,
    Rules,
)
from apportion_models.layout import Layout, numbered

# A little under the contract's 1e-9, so that the order of a sum cannot carry a route past it.
TOLERANCE = 0.999e-9
_CLOCK_ROUNDING = 32  # Steps of a float64 by which a time may be off; the verifier allows 64.
_LONGEST_LIMIT = 1e119
_MOST_PENALTY = 1e3  # Times the longest route. Anything more would only cost precision.


@lru_cache(maxsize=8)
def no_rules(n: int) -> Rules:
    """Those of a tour. Instances share these arrays, which nothing writes to."""
    zeros = np.zeros(n)
    return Rules(
        kind=TOUR,
        visit_all=True,
        limit=math.inf,
        ceiling=math.inf,
        home=zeros,
        goal=0,
        prizes=zeros,
        worth=np.ones(n, np.float32),
        forfeit=0.0,
        loads=zeros,
        per_load=1.0,
        bound=0.0,
        variances=zeros[:0],
        vehicles=1,
        spare=0.0,
        times=np.empty((0, 3)),
        required=np.zeros(n, bool),
        owed=0,
        agenda=np.empty(0, np.uint32),
        beyond=zeros[:0],
    )


def is_whole(*numbers: Array | float) -> bool:
    return all((np.floor(each) == each).all() for each in numbers)


def measure(instance: Routing) -> tuple[Metric, Rules]:
    """The part of a terrain that needs no graph. Required stops have no agenda yet."""
    layout = numbered(instance)
    metric, rules = _measure(instance, layout)
    if not layout.is_closed:
        goal = -1 if instance.open else int(metric.to_end.argmin())
        rules = rules._replace(goal=goal)
    if instance.required_stops:
        required = np.isin(layout.stops, instance.required_stops)
        required[0] = False
        rules = rules._replace(required=required, owed=int(required.sum()))
    return metric, rules


@singledispatch
def _measure(instance: Routing, layout: Layout) -> tuple[Metric, Rules]:
    metric, _ = measure_places(instance.places, layout)
    return metric, no_rules(len(layout.stops))._replace(ceiling=metric.no_road)


@_measure.register
def _orienteering(instance: Orienteering, layout: Layout) -> tuple[Metric, Rules]:
    metric, reach = measure_places(instance.places, layout, _padded(instance.max_length))
    prizes = _with_end(instance.prizes, layout)
    return metric, selection_rules(prizes)._replace(
        limit=_length_limit(metric, instance.max_length, reach), home=ways_home(metric, len(prizes))
    )


def selection_rules(prizes: Array) -> Rules:
    total = float(prizes.sum()) or 1.0
    worth = (prizes * (len(prizes) / total)).astype(np.float32)
    return no_rules(len(prizes))._replace(
        kind=SELECTION, visit_all=False, ceiling=total, prizes=prizes, worth=worth
    )


@_measure.register
def _prize_collecting(instance: PrizeCollecting, layout: Layout) -> tuple[Metric, Rules]:
    n, penalties = len(layout.stops), instance.penalties[layout.stops]
    penalties[0] = 0.0
    metric, reach = measure_places(instance.places, layout, other_costs=penalties.sum())
    penalties = np.minimum(penalties, _MOST_PENALTY * reach)
    loads = _with_end(instance.prizes, layout)
    rules = no_rules(n)
    if isinstance(instance, StochasticPrizeCollecting):
        loads[0] = instance.collected_prize
        rules = rules._replace(variances=instance.prize_deviations[layout.stops] ** 2)
    quota, forfeit = instance.min_prize, float(penalties.sum())
    return metric, rules._replace(
        kind=QUOTA,
        visit_all=False,
        limit=reach,
        ceiling=4 * (reach + forfeit),
        home=ways_home(metric, n),
        prizes=penalties,
        forfeit=forfeit,
        loads=loads,
        per_load=_per_load(loads),
        bound=quota if is_whole(quota, loads) else quota * (1 - TOLERANCE),
    )


@_measure.register
def _vehicle_routing(instance: VehicleRouting, layout: Layout) -> tuple[Metric, Rules]:
    n = len(layout.stops)
    times = _timetable(instance, layout)
    loads = instance.demands[layout.stops]
    max_length = math.inf if instance.max_length is None else instance.max_length
    closes = _latest_arrivals(instance, times[:, CLOSES])
    useful = _padded(min(max_length, closes[0]) if len(times) else max_length)
    if max_length == math.inf and not len(times):
        useful = math.inf
    metric, reach = measure_places(instance.places, layout, useful)
    if metric.end == 0:  # A vehicle that is not used drives nowhere.
        metric.to_end[0] = metric.matrix[:1, :1] = 0.0
    if len(times) and not (has_whole_distances(metric) and is_whole(times)):
        times[:, CLOSES] = closes
    if len(times):  # The kernels' clock starts with the day, so that their sums lose no digits.
        window = [OPENS, CLOSES]
        times[:, window] = np.maximum(times[:, window] - times[0, OPENS], 0)
    capacity = instance.capacity * (1 if is_whole(instance.capacity, loads) else 1 + TOLERANCE)
    vehicles, limit = min(instance.max_vehicles or n, n), _length_limit(metric, max_length, reach)
    nearness = distances(metric, np.zeros(n, np.int64), np.arange(n))
    home = _safe_ways_home(metric, nearness, limit, times)
    if len(times):
        nearness = np.maximum(nearness, times[:, OPENS])
    return metric, no_rules(n)._replace(
        kind=FLEET,
        limit=limit,
        ceiling=4 * n * reach or 1.0,
        home=home,
        loads=loads,
        per_load=_per_load(loads),
        bound=capacity,
        vehicles=vehicles,
        spare=(vehicles + (vehicles == n) * n) * capacity - float(loads.sum()),
        times=times,
        agenda=(1 + np.argsort(nearness[1:], kind="stable")).astype(np.uint32),
    )


def _safe_ways_home(metric: Metric, outward: Array, limit: float, times: Array) -> Array:
    """A vehicle has to get back, and the stops on a shorter way may be taken by then. So it counts
    on the direct road, from every stop that it could serve on a trip of its own."""
    home = lengths_to(metric, len(outward), 0)
    alone = outward + home <= limit
    if len(times):
        start = np.maximum(times[0, OPENS] + times[0, SERVICE] + outward, times[:, OPENS])
        alone &= start + times[:, SERVICE] + home <= times[0, CLOSES]
    return home if alone[1:].all() else np.where(alone, home, ways_home(metric, len(home)))


def _timetable(instance: VehicleRouting, layout: Layout) -> Array:
    """The rules' `times`: empty when no window closes, since a route is then never late."""
    if not np.isfinite(instance.window_ends).any():
        return np.empty((0, 3))
    columns = instance.window_starts, instance.window_ends, instance.service_times
    times = np.column_stack([c if len(c) else np.zeros(len(instance.places)) for c in columns])
    times[0, CLOSES] = math.inf if layout.end is None else times[layout.end, CLOSES]
    return times[layout.stops]


def _latest_arrivals(instance: VehicleRouting, closes: Array) -> Array:
    """The ends of windows with their tolerance, which is of the time since the latest start of any
    window. So it does not depend on where the clock starts."""
    starts, finite = (
        np.sort(np.append(0, instance.window_starts)),
        np.minimum(closes, _LONGEST_LIMIT),
    )
    since = finite - starts[np.searchsorted(starts, finite, "right") - 1]
    return np.asarray(closes + (TOLERANCE * since + _CLOCK_ROUNDING * np.spacing(finite)))


def _with_end(prizes: Array, layout: Layout) -> Array:
    own = prizes[layout.stops]
    own[0] += prizes[layout.end] if layout.end else 0.0
    return own


def _per_load(loads: Array) -> float:
    return max(len(loads) - 1, 1) / (float(loads[1:].sum()) or 1.0)


def _padded(limit: float) -> float:
    return min(limit, _LONGEST_LIMIT) * (1 + 2 * TOLERANCE)


def _length_limit(metric: Metric, limit: float, reach: float) -> float:
    whole = limit.is_integer() and has_whole_distances(metric)
    return min(limit if whole else limit * (1 + TOLERANCE), reach)
