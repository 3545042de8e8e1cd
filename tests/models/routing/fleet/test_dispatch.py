"""Plans are held against a plain simulation, and against brute force where that is possible."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apportion import (
    Break,
    Client,
    Dispatch,
    LatLng,
    Matrix,
    Method,
    Order,
    Reason,
    Request,
    Status,
    Stop,
    Vehicle,
    VisitKind,
)
from apportion_server import Solver
from apportion_training.routing import days
from tests import dispatch_oracle as oracle
from tests.dispatch_oracle import assert_optimal, assert_plans, random_day

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
LINE = [(0, 0), (10, 0), (20, 0), (30, 0)]
VAN = Vehicle("van", start=0, end=0, capacity=[10])


def planned(solver, vehicles, orders, places=LINE, **options):
    day = Dispatch(places, vehicles, orders, **options)
    return solver.solve([day]).results[0]


def test_the_example_of_the_contract(solver, server):
    van = Vehicle(
        "van",
        count=3,
        start=0,
        end=0,
        capacity=[1200, 9.5],
        shift=(28800, 61200),
        max_duration=28800,
        skills=["fridge"],
        fixed_cost=80,
        reload_places=[0],
        breaks=[Break((41400, 48600), 1800)],
    )
    orders = [
        Order("A17", load=[12, 0.1], skills=["fridge"], delivery=Stop(1, 300, [(32400, 43200)])),
        Order("C9", delivery=Stop(1, windows=[(0, 100)])),
    ]
    day = Dispatch(Matrix([[0, 900], [950, 0]]), [van], orders, durations=[[0, 120], [130, 0]])
    with Client(server.address) as client:
        (result,) = client.solve([day]).results
    assert result == solver.solve([day]).results[0]
    assert (result.status, result.objective) == (Status.PARTIAL, 1930)
    (route,) = result.routes
    assert (route.vehicle_id, route.copy, route.length, route.duration) == ("van", 0, 1850, 550)
    assert route.visits == (
        (VisitKind.START, "", 0, None, None, 32280, (12, 0.1), 0),
        (VisitKind.DELIVERY, "A17", 1, 32400, 32400, 32700, (0, 0), 0),
        (VisitKind.END, "", 0, 32830, None, None, (), 0),
    )
    assert [each[:2] for each in result.unassigned] == [("C9", Reason.WINDOW)]


@settings(max_examples=200)
@given(rng=RNGS)
def test_tiny_days_match_brute_force(solver, rng):
    day = random_day(rng, int(rng.integers(1, 4)))
    assume(sum(len(order.stops) for order in day.orders) <= 4)
    assert_optimal(day, solver.solve([day]).results[0])


@settings(max_examples=120)
@given(rng=RNGS, method=st.sampled_from(Method))
def test_every_plan_holds_in_the_simulation(solver, rng, method):
    day = random_day(rng, int(rng.integers(10, 60)), kinds=3, scale=4)
    assert_plans(day, solver.solve([day], sample_budget=20, method=method).results[0])


@settings(max_examples=60)
@given(rng=RNGS)
def test_a_vehicle_leaves_at_the_first_time_that_gives_the_shortest_duration(solver, rng):
    day = random_day(rng, 6)
    for route in solver.solve([day], sample_budget=5).results[0].routes:
        vehicle, steps = oracle.checked_steps(day, route)
        first = route.visits[0]
        departure = first.departure if first.kind == VisitKind.START else first.arrival
        assert (route.duration, departure) == oracle.shortest_duration(day, vehicle, steps)


@pytest.mark.parametrize(
    ("order", "van", "reason", "words"),
    [
        ({"skills": ["lift"]}, {}, Reason.SKILLS, "lift"),
        ({"load": [11]}, {}, Reason.CAPACITY, "load of 11 .* 'van' takes 10"),
        ({"delivery": Stop(3, windows=[(0, 29)])}, {}, Reason.WINDOW, "gets there at 30"),
        ({"release_time": 50}, {"shift": (0, 100)}, Reason.WINDOW, "gets there at 80"),
        ({}, {"max_length": 59}, Reason.MAX_LENGTH, "60, over its max_length 59"),
        ({}, {"max_duration": 29, "speed": 2}, Reason.MAX_DURATION, "30, over"),
        ({"pickup": Stop(2)}, {"max_stops": 1}, Reason.NO_VEHICLE, "max_stops"),
        ({"load": [10]}, {}, Reason.NO_ROOM, "room"),
        ({"penalty": 39}, {}, Reason.NOT_WORTH_IT, "39"),
    ],
)
def test_each_reason_for_leaving_an_order_out(solver, order, van, reason, words):
    orders = [
        Order("near", load=[1], delivery=Stop(1)),
        Order("far", **{"delivery": Stop(3)} | order),
    ]
    result = planned(solver, [replace(VAN, **van)], orders)
    assert [each[:2] for each in result.unassigned] == [("far", reason)]
    assert re.search(words, result.unassigned[0].message)
    assert result.routes[0].stops == (0, 1, 0)
    assert result.status == (Status.SOLVED if "penalty" in order else Status.PARTIAL)


def test_an_order_is_reached_through_another_or_else_is_unreachable(solver):
    roads = np.full((4, 4), math.inf)
    roads[0, 1] = roads[1, 2] = roads[2, 0] = roads[1, 0] = 1
    orders = [Order(str(place), delivery=Stop(place)) for place in (1, 2, 3)]
    result = planned(solver, [VAN], orders, Matrix(roads))
    assert result.routes[0].stops == (0, 1, 2, 0)
    assert [each[:2] for each in result.unassigned] == [("3", Reason.UNREACHABLE)]


def test_priorities_come_before_the_number_of_orders_and_that_before_cost(solver):
    small = [Order(name, load=[5], delivery=Stop(3)) for name in "ab"]
    for priority, left_out in ((0, ["big"]), (1, ["a", "b"])):
        big = Order("big", load=[10], delivery=Stop(1), priority=priority)
        assert [
            each.order_id for each in planned(solver, [VAN], [big, *small]).unassigned
        ] == left_out


def test_a_day_with_no_orders_or_no_vehicles_to_use_has_an_answer(solver):
    assert planned(solver, [VAN], []).status == Status.SOLVED
    result = planned(solver, [replace(VAN, count=0)], [Order("a", delivery=Stop(1))])
    assert [each.reason for each in result.unassigned] == [Reason.NO_VEHICLE]


@pytest.mark.parametrize("seed", range(6))
def test_a_planted_plan_that_fills_every_vehicle_is_found(solver, seed):
    """Each vehicle's planted route sets its capacity, and the windows of its orders."""
    rng, orders = np.random.default_rng(seed), []
    points = rng.integers(0, 100, (49, 2))
    for route in rng.permutation(np.arange(1, 49)).reshape(6, 8).tolist():
        times = np.hypot(*np.diff(points[[0, *route]], axis=0).T).cumsum().tolist()
        loads = np.diff([0, *np.sort(rng.choice(np.arange(1, 60), 7, replace=False)), 60]).tolist()
        for place, time, load in zip(route, times, loads, strict=True):
            window = max(time - 90, 0), time + 90
            orders.append(Order(str(place), load=[load], delivery=Stop(place, 0, [window])))
    day = Dispatch(points, [replace(VAN, count=6, capacity=[60])], orders)
    assert assert_plans(day, solver.solve([day], sample_budget=2000).results[0])[1] == 0


def test_a_fixed_cost_buys_fewer_vehicles_and_a_cheaper_kind(solver):
    orders = [Order(str(i), load=[2], delivery=Stop(1 + i % 3)) for i in range(15)]
    lorry = replace(VAN, id="lorry", capacity=[30], fixed_cost=1000)
    for van_cost, used in ((400, ["lorry"]), (200, ["van"] * 3)):
        result = planned(solver, [lorry, replace(VAN, count=9, fixed_cost=van_cost)], orders)
        assert [route.vehicle_id for route in result.routes] == used


def test_unix_times_are_kept_to_the_second(solver):
    van = replace(VAN, shift=(1.8e9, math.inf))
    orders = [Order(str(slack), delivery=Stop(1, 0, [(0, 1.8e9 + slack)])) for slack in (9.9, 10)]
    assert [each.order_id for each in planned(solver, [van], orders).unassigned] == ["9.9"]


def test_many_orders_at_few_places_of_a_matrix(solver):
    rng = np.random.default_rng(0)
    orders = [Order(str(i), load=[1], delivery=Stop(i % 20)) for i in range(1500)]
    day = Dispatch(
        Matrix(rng.integers(50, 99, (20, 20))), [replace(VAN, count=30, capacity=[75])], orders
    )
    _, missed, cost = assert_plans(day, solver.solve([day], sample_budget=20).results[0])
    assert missed == 0
    assert cost < 20 * 3 * 99  # Twenty vehicles can each serve one place.


def test_parts_of_a_large_day_join_into_a_plan_on_any_number_of_threads(solver):
    traits = days.DayTraits(windows=1, breaks=1, pairs=1, penalties=1, depots=1, reloads=1)
    day = days.random_day(np.random.default_rng(1), 420, traits)
    short, request = solver.solve([day], sample_budget=20).results[0], Request([day], 400)
    *shown, last = solver.stream(request)
    for response in (*shown[-2:], last):
        assert_plans(day, response.results[0])
    assert last.results[0].objective < short.objective
    assert last.samples_used == 400
    with Solver(workers=1, device="cpu") as one:
        assert one.run(request).results == last.results
    assert_plans(day, solver.solve([day], time_limit=0.5).results[0])


def test_every_fault_is_listed_by_name(solver):
    vehicles = [
        replace(VAN, start=9, speed=0),
        replace(VAN, shift=(5, 3), breaks=[Break(duration=-1)]),
    ]
    orders = [
        Order("a", load=[1, 2], delivery=Stop(4), vehicle_ids=["bus"]),
        Order("a", load=[math.nan], priority=-1),
        Order("c", pickup=Stop(1, windows=[(3, 2)]), skills="lift"),
    ]
    bad, good = Dispatch(LINE, vehicles, orders, durations=[[0]]), Dispatch(LINE, [VAN], [])
    faulty, fine = solver.solve([bad, good], validate_only=True).results
    assert (faulty.status, fine.status) == (Status.INVALID, Status.VALID)
    beginnings = [
        "durations is for 1 places, and places has 4",
        "vehicles[0] ('van').start is 9; it must be a place from 0 to 3",
        "vehicles[0] ('van').speed is 0",
        "vehicles[1] ('van').shift ends at 3, before its start 5",
        "vehicles[1] ('van').breaks[0].duration is -1",
        "orders[0] ('a').vehicle_ids has 'bus', which no vehicle has",
        "orders[0] ('a').delivery.place is 4",
        "orders[1] ('a').load[0] is nan",
        "orders[1] ('a').priority is -1",
        "orders[1] ('a').delivery is missing",
        "orders[2] ('c').skills is 'lift'; it must be a list",
        "2 vehicles have the id 'van'",
        "2 orders have the id 'a'",
        "orders[0] ('a').load has 2 dimensions, and vehicles[0] ('van').capacity has 1",
    ]
    for line, beginning in zip(faulty.message.split("\n"), beginnings, strict=True):
        assert line.startswith(beginning)


def test_times_on_the_globe_need_a_speed(solver):
    globe = LatLng([52, 52.01], [4, 4])
    timed, untimed = Order("a", delivery=Stop(1, 60)), Order("a", delivery=Stop(1))
    assert "speed is missing" in planned(solver, [VAN], [timed], globe).message
    assert planned(solver, [VAN], [untimed], globe).status == Status.SOLVED
    (route,) = planned(solver, [replace(VAN, speed=10)], [timed], globe).routes
    assert route.duration == pytest.approx(60 + 2 * 111.195, abs=0.01)


def test_too_many_orders_are_refused(solver):
    result = planned(solver, [VAN], [Order("a", delivery=Stop(1))] * 50_001)
    assert result.message == "orders has 50001 entries; the most is 50000"
