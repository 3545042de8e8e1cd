"""Random days, and a plain simulation of them that shares nothing with the product. All numbers are
small and whole, so a route can be tried at every departure."""

import copy
import itertools
import math
from dataclasses import replace
from functools import cache

import numpy as np

from apportion import (
    Break,
    Dispatch,
    Matrix,
    Order,
    Points,
    Rounding,
    Status,
    Stop,
    Vehicle,
    VisitKind,
)
from tests.distances import leg

HORIZON = 90


def random_day(rng, orders, kinds=2, scale=1):
    """`scale` stretches the day, its limits and its fleet."""
    has = {name for name in range(20) if rng.random() < 0.35}

    def maybe(name, value, default=None):
        return value if name in has and rng.random() < 0.7 else default

    def whole(low, high):
        return int(rng.integers(low, high))

    n, dimensions = max(orders, 3), 1 + (0 in has)
    places = Points(*rng.integers(0, 9, (2, n)), Rounding.CEILING)
    if 1 in has:
        places = Matrix(np.where(rng.random((n, n)) < 0.08, np.inf, rng.integers(1, 9, (n, n))))

    def window(width):
        start = whole(0, 45 * scale)
        return start, start + whole(0, width * scale)

    def stop():
        windows = maybe(2, [window(20) for _ in range(whole(1, 2 + 2 * (3 in has)))], ())
        return Stop(whole(0, n), maybe(4, whole(0, 5), 0), windows)

    vehicles = [
        Vehicle(
            f"v{kind}",
            count=whole(1, 2 + scale),
            start=None if maybe(5, True) else whole(0, 2),
            end=None if maybe(6, True) else whole(0, 2),
            capacity=[whole(4, 10) * scale for _ in range(dimensions)],
            shift=maybe(7, (whole(0, 15), whole(30, 70) * scale), (0, math.inf)),
            max_duration=maybe(8, whole(12, 40) * scale),
            max_length=maybe(9, whole(10, 30) * scale),
            max_stops=maybe(10, whole(1, 4 * scale)),
            skills=maybe(11, ["lift"], ()),
            fixed_cost=maybe(12, whole(0, 20), 0),
            cost_per_length=maybe(12, whole(0, 4), 1),
            cost_per_time=maybe(13, whole(1, 3), 0),
            reload_places=maybe(14, [whole(0, 2)], ()),
            reload_time=whole(0, 3),
            breaks=maybe(15, [Break(window(8), whole(1, 6)) for _ in range(whole(1, 3))], ()),
        )
        for kind in range(kinds)
    ]

    def order(index):
        role = maybe(16, whole(0, 3), 0)
        return Order(
            f"o{index}",
            load=[whole(0, 6) for _ in range(dimensions)],
            pickup=stop() if role else None,
            delivery=stop() if role != 1 else None,
            skills=["lift"] * (11 in has and rng.random() < 0.3),
            vehicle_ids=[f"v{whole(0, kinds)}"] * (11 in has and rng.random() < 0.2),
            release_time=maybe(17, whole(0, 30), 0),
            priority=maybe(18, whole(0, 3), 0),
            penalty=maybe(19, whole(0, 25)),
        )

    durations = rng.integers(0, 9, (n, n)) if rng.random() < 0.2 else None
    return Dispatch(places, vehicles, map(order, range(orders)), durations=durations)


def road(day, a, b):
    """Its length and its time."""
    if a is None or b is None or a == b:
        return 0, 0
    length = leg(day.places, a, b)
    return length, length if day.durations is None else day.durations.values[a, b]


def carried(vehicle, steps):
    """The load on leaving the start and each step. A step is a kind, an order or break, and a
    place."""

    def trip(first):
        own = itertools.takewhile(lambda step: step[0] != VisitKind.RELOAD, steps[first:])
        return [o for kind, o, _ in own if kind == VisitKind.DELIVERY and not o.pickup]

    aboard = trip(0)
    loads = [aboard]
    for index, (kind, order, _) in enumerate(steps, 1):
        if kind == VisitKind.RELOAD:
            aboard = [o for o in aboard if o.delivery] + trip(index)
        elif kind == VisitKind.PICKUP:
            aboard = [*aboard, order]
        elif kind == VisitKind.DELIVERY:
            aboard = [o for o in aboard if o is not order]
        loads.append(aboard)
    return [
        sum((np.array(o.load) for o in each), 0.0 * np.array(vehicle.capacity)) for each in loads
    ], loads


def drive(day, vehicle, steps, departure):
    """The arrival and start of each step, and the end; None if anything is late or too early."""
    _, aboard = carried(vehicle, steps)
    if departure < max([vehicle.shift[0], *(o.release_time for o in aboard[0])]):
        return None
    now, here, times = departure, vehicle.start, []
    for (kind, what, place), orders in zip(steps, aboard[1:], strict=True):
        arrival = now = now + road(day, here, place)[1] / (vehicle.speed or 1)
        if kind == VisitKind.RELOAD:
            windows, service = (
                [(max([0, *(o.release_time for o in orders)]), math.inf)],
                vehicle.reload_time,
            )
        elif kind == VisitKind.BREAK:
            windows, service = [what.window], what.duration
        else:
            stop = what.pickup if kind == VisitKind.PICKUP else what.delivery
            windows, service, now = (
                stop.windows or [(0, math.inf)],
                stop.service_time,
                max(now, what.release_time),
            )
        starts = [max(now, opens) for opens, closes in windows if now <= closes + 1e-6]
        if not starts:
            return None
        times.append((arrival, min(starts)))
        now, here = min(starts) + service, place
    end = now + road(day, here, vehicle.end)[1] / (vehicle.speed or 1)
    taken = [what for kind, what, _ in steps if kind == VisitKind.BREAK]
    for rest in vehicle.breaks:
        is_outside = end <= rest.window[1] + 1e-6 or departure >= rest.window[0] + rest.duration
        if not (is_outside or any(rest is each for each in taken)):
            return None
    is_long = vehicle.max_duration is not None and end - departure > vehicle.max_duration + 1e-6
    return None if end > vehicle.shift[1] + 1e-6 or is_long else (times, end)


def length_if_allowed(day, vehicle, steps):
    orders = [order for kind, order, _ in steps if kind in (VisitKind.PICKUP, VisitKind.DELIVERY)]
    places = [vehicle.start, *(place for _, _, place in steps), vehicle.end]
    length = sum(road(day, a, b)[0] for a, b in itertools.pairwise(places))
    is_allowed = (
        length <= (1e300 if vehicle.max_length is None else vehicle.max_length + 1e-6)
        and len(orders) <= (math.inf if vehicle.max_stops is None else vehicle.max_stops)
        and all({*o.skills} <= {*vehicle.skills} for o in orders)
        and all(vehicle.id in (o.vehicle_ids or [vehicle.id]) for o in orders)
        and all(p in vehicle.reload_places for kind, _, p in steps if kind == VisitKind.RELOAD)
        and all((load <= vehicle.capacity).all() for load in carried(vehicle, steps)[0])
    )
    return length if is_allowed else None


def cost_of(vehicle, length, duration):
    return vehicle.fixed_cost + vehicle.cost_per_length * length + vehicle.cost_per_time * duration


def steps_of(order):
    ends = (VisitKind.PICKUP, order.pickup), (VisitKind.DELIVERY, order.delivery)
    return [(kind, order, stop.place) for kind, stop in ends if stop]


def sequences(vehicle, orders):
    """Each order of their stops, with any reloads between."""
    for steps in itertools.permutations(step for order in orders for step in steps_of(order)):
        if all([s for s in steps if s[1] is order] == steps_of(order) for order in orders):
            choices = [[], *([(VisitKind.RELOAD, None, place)] for place in vehicle.reload_places)]
            for reloads in itertools.product(choices, repeat=len(steps) - 1):
                yield [
                    s
                    for step, more in zip(steps, [*reloads, []], strict=True)
                    for s in (step, *more)
                ]


def with_breaks(vehicle, steps):
    """Each way to take some breaks in their order, just before or after steps."""
    rests = sorted(vehicle.breaks, key=lambda rest: rest.window)
    spans = {(0, 0), *itertools.combinations(range(len(rests) + 1), 2)}
    for first, last in sorted(spans):
        for slots in itertools.combinations_with_replacement(range(2 * len(steps)), last - first):
            whole = []
            for index, step in enumerate(steps):
                for side in (0, 1):
                    own = [
                        r
                        for r, slot in zip(rests[first:], slots, strict=False)
                        if slot == 2 * index + side
                    ]
                    whole += [step] * side + [(VisitKind.BREAK, rest, step[2]) for rest in own]
            yield whole


def shortest_duration(day, vehicle, steps):
    """And the first departure that gives it; None if no departure will do."""
    driven = ((drive(day, vehicle, steps, departure), departure) for departure in range(HORIZON))
    return min(((each[1] - start, start) for each, start in driven if each), default=None)


def brute_force(day):
    """Minus the priorities and the number of the orders served that must be, and the objective."""

    @cache
    def least(kind, chosen):
        vehicle, best = day.vehicles[kind], math.inf
        for steps in sequences(vehicle, [day.orders[index] for index in chosen]):
            length = length_if_allowed(day, vehicle, steps)
            for whole in with_breaks(vehicle, steps) if length is not None else ():
                if cost_of(vehicle, length, 0) < best and (
                    timing := shortest_duration(day, vehicle, whole)
                ):
                    best = min(best, cost_of(vehicle, length, timing[0]))
        return best

    fleet = [kind for kind, vehicle in enumerate(day.vehicles) for _ in range(vehicle.count)]
    scores = []
    for owners in itertools.product(range(-1, len(fleet)), repeat=len(day.orders)):
        groups = [tuple(i for i, o in enumerate(owners) if o == v) for v in range(len(fleet))]
        cost = sum(least(kind, group) for kind, group in zip(fleet, groups, strict=True) if group)
        if cost < math.inf:
            scores.append(
                score(day, [o for o, v in zip(day.orders, owners, strict=True) if v < 0], cost)
            )
    return min(scores)


def score(day, left_out, cost):
    missed = [order for order in left_out if order.penalty is None]
    return (
        sum(o.priority for o in missed),
        len(missed),
        cost + sum(o.penalty or 0 for o in left_out),
    )


def checked_steps(day, route):
    """After checking the route's timetable, loads and costs by the simulation."""
    vehicle = next(each for each in day.vehicles if each.id == route.vehicle_id)
    orders, visits = {order.id: order for order in day.orders}, [*route.visits]
    assert route.stops == tuple(visit.place for visit in visits)
    start = visits.pop(0) if vehicle.start is not None else None
    end = visits.pop() if vehicle.end is not None else None
    assert start is None or (start.kind, start.place) == (VisitKind.START, vehicle.start)
    assert end is None or (end.kind, end.place) == (VisitKind.END, vehicle.end)
    departure, rests = (
        start.departure if start else visits[0].arrival,
        [v for v in visits if v.kind == VisitKind.BREAK],
    )
    ordered = sorted(vehicle.breaks, key=lambda rest: rest.window)
    for first in range(len(ordered) - len(rests) + 1):
        taken = iter(ordered[first:])
        steps = [
            (v.kind, next(taken) if v.kind == VisitKind.BREAK else orders.get(v.order_id), v.place)
            for v in visits
        ]
        driven = drive(day, vehicle, steps, departure)
        if (
            driven
            and np.allclose(driven[0], [(v.arrival, v.start) for v in visits], 0, 1e-5)
            and abs(driven[1] - departure - route.duration) < 1e-5
        ):
            break
    else:
        raise AssertionError(f"the timetable does not hold: {route}")
    for order in {id(o): o for _, o, _ in steps if isinstance(o, Order)}.values():
        assert [step for step in steps if step[1] is order] == steps_of(order)
    loads = carried(vehicle, steps)[0][start is None :]
    np.testing.assert_allclose([v.load for v in [start] * bool(start) + visits], loads, atol=1e-9)
    assert math.isclose(route.length, length_if_allowed(day, vehicle, steps))
    assert math.isclose(route.cost, cost_of(vehicle, route.length, route.duration))
    assert 0 <= route.copy < vehicle.count
    return vehicle, steps


def assert_plans(day, result):
    """Returns its score, as `brute_force` has it."""
    assert result.status.has_answer, result.message
    served = []
    for route in result.routes:
        _, steps = checked_steps(day, route)
        served += {order.id for _, order, _ in steps if isinstance(order, Order)}
    assert len({(route.vehicle_id, route.copy) for route in result.routes}) == len(result.routes)
    assert len(served) == len({*served})
    left_out = [order for order in day.orders if order.id not in served]
    assert [each.order_id for each in result.unassigned] == [order.id for order in left_out]
    scored = score(day, left_out, sum(route.cost for route in result.routes))
    assert result.status == (Status.PARTIAL if scored[1] else Status.SOLVED)
    assert math.isclose(result.objective, scored[2], abs_tol=1e-9)
    return scored


def assert_optimal(day, result):
    """The search does not reload merely because the way through that place is shorter."""
    score, best = assert_plans(day, result), brute_force(day)
    if isinstance(day.places, Matrix) and any(each.reload_places for each in day.vehicles):
        bare = copy.copy(day)
        bare.vehicles = tuple(replace(each, reload_places=()) for each in day.vehicles)
        assert best <= score <= brute_force(bare)
    else:
        assert score == best
