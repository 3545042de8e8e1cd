"""Instances, and answers worked out without the product's code."""

import copy
import itertools
import math

import numpy as np
from hypothesis import strategies as st

from apportion import (
    Dispatch,
    FacilityLocation,
    JobShop,
    Knapsack,
    LatLng,
    Matrix,
    Order,
    Orienteering,
    Points,
    PrizeCollecting,
    Rounding,
    Status,
    StochasticPrizeCollecting,
    Stop,
    Tsp,
    Vehicle,
    VehicleRouting,
)
from apportion_models.registry import PROBLEMS
from tests.dispatch_oracle import assert_plans
from tests.distances import leg
from tests.ranking_oracle import assert_locates, assert_schedules, random_job_shop, random_location


def length(places, stops):
    return sum(leg(places, i, j) for i, j in itertools.pairwise(stops))


def ending(instance):
    return [] if instance.open else [instance.end]


def within(total, limit):
    return total < math.inf and (limit is None or total <= limit * (1 + 1e-9))


def arrivals(instance, stops):
    """None if the vehicle is late."""
    n = len(instance.places)
    opens, closes, service = (
        column if len(column) else [default] * n
        for column, default in (
            (instance.window_starts, 0),
            (instance.window_ends, math.inf),
            (instance.service_times, 0),
        )
    )
    times = [opens[0]]
    for i, j in itertools.pairwise(stops):
        times.append(max(times[-1], opens[i]) + service[i] + leg(instance.places, i, j))
        if not within(times[-1], closes[j]):
            return None
    return times


def score(instance, routes):
    """The objective of routes that repeat no stop; None if they break a constraint."""
    lengths = [length(instance.places, route) for route in routes]
    visited = {0, *ending(instance), *itertools.chain(*routes)}
    skipped = [stop for stop in range(len(instance.places)) if stop not in visited]
    if not visited.issuperset(instance.required_stops):
        return None
    if not all(within(each, getattr(instance, "max_length", None)) for each in lengths):
        return None
    if isinstance(instance, Orienteering):
        return instance.prizes[list(visited)].sum()
    if isinstance(instance, PrizeCollecting):
        enough = instance.prizes[list(visited)].sum() >= instance.min_prize * (1 - 1e-9)
        return sum(lengths) + instance.penalties[skipped].sum() if enough else None
    if isinstance(instance, VehicleRouting):
        if len(routes) > (instance.max_vehicles or math.inf):
            return None
        for route in routes:
            if not within(instance.demands[list(route)].sum(), instance.capacity):
                return None
            if arrivals(instance, route) is None:
                return None
    return None if skipped else sum(lengths)


def solutions(instance):
    stops = [stop for stop in range(1, len(instance.places)) if stop != instance.end]
    last = ending(instance)
    if not isinstance(instance, VehicleRouting):
        for size in range(len(stops) if isinstance(instance, Tsp) else 0, len(stops) + 1):
            yield from ([[0, *order, *last]] for order in itertools.permutations(stops, size))
        return
    yield from [[]] * (not stops)
    for order in itertools.permutations(stops) if stops else ():
        for cuts in itertools.product((False, True), repeat=len(stops) - 1):
            bounds = [0, *itertools.compress(range(1, len(stops)), cuts), len(stops)]
            parts = [order[a:b] for a, b in itertools.pairwise(bounds)]
            if parts == sorted(parts):
                yield [[0, *part, *last] for part in parts]


def brute_force(instance):
    """The best objective, or None."""
    if isinstance(instance, Knapsack):
        choices = np.array([*itertools.product((0, 1), repeat=len(instance.weights))])
        return (choices @ instance.values)[choices @ instance.weights <= instance.capacity].max()
    n, instance = len(instance.places), copy.copy(instance)
    instance.places = Matrix([[leg(instance.places, i, j) for j in range(n)] for i in range(n)])
    scores = [
        each for each in (score(instance, s) for s in solutions(instance)) if each is not None
    ]
    return (max if isinstance(instance, Orienteering) else min)(scores, default=None)


def assert_solves(instance, result):
    if isinstance(instance, Dispatch):
        assert_plans(instance, result)
        return
    assert result.status == Status.SOLVED, result.message
    if isinstance(instance, JobShop | FacilityLocation):
        (assert_schedules if isinstance(instance, JobShop) else assert_locates)(instance, result)
        return
    if isinstance(instance, Knapsack):
        items = list(result.items)
        assert items == sorted(set(items))
        assert within(instance.weights[items].sum(), instance.capacity)
        assert math.isclose(result.objective, instance.values[items].sum())
        return
    past = getattr(instance, "visited_stops", ())
    routes, last = [route.stops for route in result.routes], ending(instance)
    assert len(routes) == 1 or isinstance(instance, VehicleRouting)
    inner = [*result.reserve_stops, *(stop for each in result.skipped for stop in each.stops)]
    for route in result.routes:
        assert route.stops[0] == (past[-1] if past else 0)
        assert list(route.stops[len(route.stops) - len(last) :]) == last
        assert math.isclose(route.length, length(instance.places, route.stops), rel_tol=1e-9)
        inner += route.stops[1 : len(route.stops) - len(last)]
        if isinstance(instance, VehicleRouting):
            assert math.isclose(route.load, instance.demands[list(route.stops)].sum())
            np.testing.assert_allclose(route.arrival_times, arrivals(instance, route.stops))
    assert sorted([*inner, *{0, *last, *past}]) == list(range(len(instance.places)))
    if isinstance(instance, StochasticPrizeCollecting):
        assert set(instance.required_stops) <= {0, *past, *routes[0]}
    else:
        assert math.isclose(result.objective, score(instance, routes), rel_tol=1e-9)


PLACE_KINDS = ("points", "rounded", "twins", "globe", "symmetric", "asymmetric", "missing")


def random_places(rng, n, kind):
    x, y = rng.random((2, n))
    if kind == "points":
        return Points(x, y)
    if kind == "rounded":
        return Points(100 * x, 100 * y, Rounding.NEAREST)
    if kind == "twins":
        return Points(np.round(3 * x), np.round(3 * y))
    if kind == "globe":
        return LatLng(52 + x, 4 + y)
    values = rng.integers(0, 100, (n, n)).astype(float)
    if kind == "missing":
        values[rng.random((n, n)) < 0.3] = np.inf
    return Matrix(np.minimum(values, values.T) if kind == "symmetric" else values)


ROUTING = (
    *("tsp", "orienteering", "prize_collecting", "stochastic_prize_collecting"),
    "vehicle_routing",
)
SEEN_WHOLE = (*ROUTING, "knapsack")
"""The problems whose rollouts are solutions as they stand."""
ON_ROUTING_POLICY = (*SEEN_WHOLE, "dispatch")
CERTAIN = tuple(problem for problem in ROUTING if not problem.startswith("stochastic"))


def random_instance(rng, n, kind, problem, constrained=False):
    """`constrained` adds ends, required stops and a fleet's limits, which may leave no solution."""
    places = random_places(rng, n, kind)

    def sometimes():
        return constrained and rng.random() < 0.4

    options = (
        {"open": True} if sometimes() else {"end": int(rng.integers(n))} if sometimes() else {}
    )
    if problem == "tsp":
        return Tsp(places, **options)
    legs = [leg(places, i, (i + 1) % n) for i in range(n)]
    typical = np.mean([each for each in legs if each < math.inf] or [1])
    amounts = rng.integers(0, 10, n)
    if problem == "job_shop":
        return random_job_shop(rng, n, constrained)
    if problem == "facility_location":
        return random_location(rng, places, typical, constrained)
    if problem == "knapsack":
        return Knapsack(amounts + 1, rng.random(n), 2 * n)
    if problem == "dispatch":
        van = Vehicle("van", count=n, start=0, end=n // 2, capacity=[30], speed=1)
        orders = (Order(str(i), load=[int(amounts[i])], delivery=Stop(i)) for i in range(n))
        return Dispatch(places, [van], orders)
    if problem == "vehicle_routing":
        amounts[[0, options.get("end", 0)]], capacity = 0, int(rng.integers(9, 40))
        if sometimes():
            options["max_vehicles"] = int(amounts.sum() // capacity + rng.integers(1, 3))
        if sometimes():
            options["max_length"] = typical * rng.uniform(3, 7)
        if sometimes():
            starts = typical * rng.uniform(0, 5, n) * (np.arange(n) > 0)
            ends = starts + typical * rng.uniform(2, 5, n)
            ends[[0, options.get("end", 0)]] = typical * 10
            options |= {
                "window_starts": starts,
                "window_ends": ends,
                "service_times": typical * rng.random(n) / 3,
            }
        return VehicleRouting(places, amounts, capacity, **options)
    if sometimes():
        options["required_stops"] = rng.integers(n, size=rng.integers(1, 2 + n // 4)).tolist()
    if problem == "orienteering":
        return Orienteering(places, amounts, rng.uniform(0, 1.5) * typical * n**0.5, **options)
    numbers = amounts, typical * rng.random(n) / 3, int(amounts.sum() * rng.random())
    if problem == "prize_collecting":
        return PrizeCollecting(places, *numbers, **options)
    if sometimes():
        past = [
            s for s in rng.permutation(n)[: n // 3].tolist() if s not in (0, options.get("end"))
        ]
        options |= {"visited_stops": past, "collected_prize": amounts[past].sum()}
    return StochasticPrizeCollecting(places, *numbers, prize_deviations=amounts / 2, **options)


def instances(low, high, kinds=PLACE_KINDS, problems=ROUTING, constrained=True):
    return st.builds(
        random_instance,
        st.integers(0, 2**32).map(np.random.default_rng),
        st.integers(low, high),
        st.sampled_from(kinds),
        st.sampled_from(problems),
        st.just(constrained),
    )


def is_solvable(instance):
    """Whether the product takes the instance on. It only filters examples."""
    return PROBLEMS[instance.problem].validate([instance]) == [None]
