"""The route model of every routing problem: rings of stops, edited by insertion and removal.

A single route is one ring through stop 0. A fleet has a ring for each vehicle v, through node
n + v, which stands at the depot; node 0 is then unused. Each edit is logged, so a rejected move is
undone in time that does not grow with the instance.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array, Real, brief, kernel, portable
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.rules import CLOSES, FLEET, OPENS, SERVICE, Rules

LENGTH, PRIZE, LOAD, FINE, BROKEN = range(5)  # A solution's totals. BROKEN counts vehicles.
CARRIED, DRIVEN, LATE, FINED = range(4)  # A vehicle's tally.
LEAVES, LATE_BEFORE, LATEST, LATE_AFTER = range(4)  # A node's clock.
MOST_EDITS = 160  # More than a move removes and inserts.
_ZERO = np.float32(0)


class Route(NamedTuple):
    """Over m nodes and v vehicles. A single route has no vehicles."""

    after: Array  # uint32 [m]
    before: Array  # uint32 [m]
    leg: Array  # real [m], from each visited node to the next
    visited: Array  # bool [m]
    totals: Array  # real [5]
    vehicle: Array  # uint32 [m]
    tally: Array  # real [v, 4]
    clock: Array  # real [m, 4]; empty without time windows
    log: Array  # uint32 [MOST_EDITS, 2], the stop inserted or removed, and the node before it
    logged: Array  # real [MOST_EDITS, 6], their legs and their vehicle's tally before the edit


class Prices(NamedTuple):
    """What the annealer pays for each unit, as well as the prizes that it gives up. A solution may
    break a constraint for a while."""

    length: Real
    excess: Real  # More, for length over the limit.
    load: Real  # A reward.
    misload: Real  # For load short of the quota, or over the capacity.
    late: Real


@portable
def energy(rules: Rules, prices: Prices, length: Real, prize: Real, load: Real) -> Real:
    """Of a single route."""
    broken = prices.excess * (length - min(length, rules.limit))
    broken += prices.misload * max(rules.bound - load, _ZERO)
    return prices.length * length + broken - prize - prices.load * load


@portable
def total_energy(rules: Rules, prices: Prices, totals: Array) -> Real:
    if rules.kind == FLEET:
        return totals[LENGTH] + totals[FINE]
    return energy(rules, prices, totals[LENGTH], totals[PRIZE], totals[LOAD])


@portable
def fine(rules: Rules, prices: Prices, carried: Real, driven: Real, late: Real) -> Real:
    """Of one vehicle. Its prices are positive, so it is zero only if the vehicle breaks nothing."""
    over = prices.misload * max(carried - rules.bound, _ZERO)
    return over + prices.excess * max(driven - rules.limit, _ZERO) + prices.late * late


@portable
def stop_of(rules: Rules, node: Real) -> Real:
    return node if node < len(rules.prizes) else np.uint32(0)


@portable
def _link(route: Route, tail: Real, head: Real, leg: Real) -> None:
    route.after[tail], route.before[head], route.leg[tail] = head, tail, leg


@kernel
def new_route(metric: Metric, rules: Rules, stops: Array, vehicles: int) -> Route:
    """`stops` hold at most `vehicles` routes. The totals are left to `retotal`."""
    n = len(rules.prizes)
    m = n + vehicles
    route = Route(
        np.zeros(m, np.uint32),
        np.zeros(m, np.uint32),
        np.zeros(m),
        np.zeros(m, np.bool_),
        np.zeros(5),
        np.zeros(m, np.uint32),
        np.zeros((vehicles, 4)),
        np.zeros((m if len(rules.times) else 0, 4)),
        np.empty((MOST_EDITS, 2), np.uint32),
        np.empty((MOST_EDITS, 6)),
    )
    for depot in range(n, m):
        route.after[depot] = route.before[depot] = depot
        route.vehicle[depot] = depot - n
    first: Real = np.uint32(n - 1)
    node = first
    for place, stop in enumerate(stops):
        if stop == 0 or place == 0:
            first = node = np.uint32(first + 1) if vehicles else stop
        following = stops[place + 1] if place + 1 < len(stops) else stops[0]
        head = first if following == 0 and vehicles else following
        _link(route, node, head, distance(metric, stop, following))
        route.visited[node], route.vehicle[node], node = node < n, route.vehicle[first], head
    return route


@brief
def list_stops(after: Array, n: int) -> Array:
    """The stops of each ring that is in use, from the depot on."""
    stops, size = np.zeros(len(after), np.uint32), 0
    for depot in range(n, len(after)) if len(after) > n else range(1):
        node = after[depot]
        size += node != depot
        while node != depot:
            stops[size], size, node = node, size + 1, after[node]
    return stops[: max(size, 1)]


@portable
def set_clocks(rules: Rules, route: Route, vehicle: Real) -> Real:
    """Returns the vehicle's lateness. A late vehicle is taken back in time to the window's end
    (Vidal's time warp), so one delay counts once, and an insertion is judged from its two sides."""
    times, clock, depot = rules.times, route.clock, np.uint32(len(rules.prizes) + vehicle)
    zero = _ZERO * rules.forfeit
    leaves, late, node = times[0, OPENS] + times[0, SERVICE], zero, depot
    while True:
        clock[node, LEAVES], clock[node, LATE_BEFORE] = leaves, late
        arrival, node = leaves + route.leg[node], route.after[node]
        if node == depot:
            break
        start = max(arrival, times[node, OPENS])
        late += max(start - times[node, CLOSES], _ZERO)
        leaves = min(start, times[node, CLOSES]) + times[node, SERVICE]
    latest, later = times[0, CLOSES], zero
    while True:
        clock[node, LATEST], clock[node, LATE_AFTER], node = latest, later, route.before[node]
        if node == depot:
            return late + max(arrival - times[0, CLOSES], _ZERO)
        latest -= route.leg[node] + times[node, SERVICE]
        later += max(times[node, OPENS] - latest, _ZERO)
        latest = max(min(latest, times[node, CLOSES]), times[node, OPENS])


@portable
def settle(rules: Rules, prices: Prices, route: Route, vehicle: Real) -> None:
    """Bring a vehicle's clocks and fine up to date, after edits to its ring."""
    tally = route.tally
    if len(route.clock):
        tally[vehicle, LATE] = set_clocks(rules, route, vehicle)
    old = tally[vehicle, FINED]
    new = fine(rules, prices, tally[vehicle, CARRIED], tally[vehicle, DRIVEN], tally[vehicle, LATE])
    route.totals[FINE] += new - old
    route.totals[BROKEN] += np.float32(new > _ZERO) - np.float32(old > _ZERO)
    tally[vehicle, FINED] = new


@portable
def retotal(rules: Rules, prices: Prices, route: Route) -> None:
    """Sum afresh, for new prices, and so that rounding errors cannot build up."""
    totals, tally = route.totals, route.tally
    totals[LENGTH] = totals[FINE] = totals[BROKEN] = _ZERO
    for vehicle in range(max(len(tally), 1)):
        depot = np.uint32(len(rules.prizes) + vehicle if len(tally) else 0)
        length, prize, load = route.leg[depot], rules.prizes[0], rules.loads[0]
        stop = route.after[depot]
        while stop != depot:
            length, prize = length + route.leg[stop], prize + rules.prizes[stop]
            load, stop = load + rules.loads[stop], route.after[stop]
        totals[LENGTH], totals[PRIZE], totals[LOAD] = totals[LENGTH] + length, prize, load
        if len(tally):
            tally[vehicle, CARRIED], tally[vehicle, DRIVEN] = load, length
            tally[vehicle, FINED] = _ZERO
            settle(rules, prices, route, vehicle)


@portable
def _book(
    rules: Rules, route: Route, edit: int, stop: Real, previous: Real, longer: Real, sign: Real
) -> None:
    """Log an edit that is about to be made, and add it to the totals."""
    route.log[edit, 0], route.log[edit, 1] = stop, previous
    route.logged[edit, 0], route.logged[edit, 1] = route.leg[stop], route.leg[previous]
    route.totals[LENGTH] += longer
    route.visited[stop] = sign > _ZERO
    if len(route.tally):
        vehicle = route.vehicle[stop] = route.vehicle[previous]
        for column in range(4):
            route.logged[edit, 2 + column] = route.tally[vehicle, column]
        route.tally[vehicle, CARRIED] += sign * rules.loads[stop]
        route.tally[vehicle, DRIVEN] += longer
    else:
        route.totals[PRIZE] += sign * rules.prizes[stop]
        route.totals[LOAD] += sign * rules.loads[stop]


@portable
def remove(metric: Metric, rules: Rules, route: Route, edit: int, stop: Real) -> None:
    previous, following = route.before[stop], route.after[stop]
    shortcut = distance(metric, stop_of(rules, previous), stop_of(rules, following))
    longer = shortcut - route.leg[previous] - route.leg[stop]
    _book(rules, route, edit, stop, previous, longer, np.float32(-1))
    _link(route, previous, following, shortcut)


@portable
def insert(
    metric: Metric, rules: Rules, route: Route, edit: int, stop: Real, previous: Real
) -> None:
    following = route.after[previous]
    inward = distance(metric, stop_of(rules, previous), stop)
    onward = distance(metric, stop, stop_of(rules, following))
    _book(rules, route, edit, stop, previous, inward + onward - route.leg[previous], np.float32(1))
    _link(route, previous, stop, inward)
    _link(route, stop, following, onward)


@portable
def roll_back(rules: Rules, route: Route, edits: int) -> None:
    """All but the totals, which the caller has kept."""
    for edit in range(edits - 1, -1, -1):
        stop, previous = route.log[edit, 0], route.log[edit, 1]
        if route.visited[stop]:
            _link(route, previous, route.after[stop], route.logged[edit, 1])
        else:
            _link(route, stop, route.after[previous], route.logged[edit, 0])
            _link(route, previous, stop, route.logged[edit, 1])
        route.visited[stop] = not route.visited[stop]
        if len(route.tally):
            vehicle = route.vehicle[stop] = route.log[edit, 0] = route.vehicle[previous]
            for column in range(4):
                route.tally[vehicle, column] = route.logged[edit, 2 + column]
    for edit in range(edits if len(route.clock) else 0):  # The log now lists the edits' vehicles.
        vehicle, is_first = route.log[edit, 0], True
        for earlier in range(edit):
            is_first &= route.log[earlier, 0] != vehicle
        if is_first:
            set_clocks(rules, route, vehicle)
