"""Earlier plans, lateness and scenarios."""

import copy
import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apportion import (
    Client,
    Dispatch,
    Method,
    Order,
    PlannedRoute,
    Scenario,
    Status,
    Stop,
    Vehicle,
    plan_of,
)
from apportion_training.routing import days
from tests.dispatch_oracle import assert_optimal, assert_plans, random_day

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
LINE = [(0, 0), (10, 0), (20, 0), (30, 0)]
VAN = Vehicle("van", start=0, end=0, capacity=[10])


def changed(day, **fields):
    other = copy.copy(day)
    vars(other).update(fields)
    return other


def solved(solver, day, **settings):
    return solver.solve([day], **settings).results[0]


def owners(plan):
    return {id: (route.vehicle_id, route.copy) for route in plan for id in route.order_ids}


def assert_keeps_to_plan(day, result):
    """Returns its score."""
    before, plan = owners(day.plan), plan_of(result.routes)
    moved = {id for id, owner in owners(plan).items() if before.get(id, owner) != owner}
    assert {*result.changed_order_ids} == moved
    now, ids = (
        {(r.vehicle_id, r.copy): r.order_ids for r in plan},
        {order.id for order in day.orders},
    )
    for route in day.plan:
        locked = [id for id in route.order_ids[: route.locked] if id in ids]
        assert now.get((route.vehicle_id, route.copy), [])[: len(locked)] == locked
    paid = day.change_cost * len(moved)
    *missed, cost = assert_plans(day, replace(result, objective=result.objective - paid))
    return *missed, cost + paid


def as_instance(day, scenario):
    vehicles = [each for each in day.vehicles if each.id not in scenario.remove_vehicles]
    orders = [each for each in day.orders if each.id not in scenario.remove_orders]
    return changed(
        day,
        vehicles=(*vehicles, *scenario.add_vehicles),
        orders=(*orders, *scenario.add_orders),
        scenarios=(),
    )


@settings(max_examples=150)
@given(rng=RNGS, method=st.sampled_from(Method))
def test_locks_and_restrictions_hold_under_random_edits(solver, rng, method):
    whole = random_day(rng, 36, kinds=3, scale=4)
    first = solved(solver, changed(whole, orders=whole.orders[:30]), sample_budget=10)
    plan = [
        replace(r, locked=int(rng.integers(len(r.order_ids) + 1))) for r in plan_of(first.routes)
    ]
    locked = {id for route in plan for id in route.order_ids[: route.locked]}
    orders = [each for each in whole.orders if each.id in locked or rng.random() < 0.85]
    day = changed(whole, orders=tuple(orders), plan=plan, change_cost=float(rng.integers(3)))
    result = solved(solver, day, sample_budget=20, method=method)
    if result.status == Status.INFEASIBLE:  # The locked visits may need a way through others.
        assert (
            hasattr(day.places, "values")
            or day.durations
            or any(v.reload_places for v in day.vehicles)
        )
        return
    assert_keeps_to_plan(day, result)
    assert {*result.dropped_ids} == owners(plan).keys() - {each.id for each in orders}


@settings(max_examples=100)
@given(rng=RNGS)
def test_a_feasible_plan_is_never_made_worse(solver, rng):
    day = random_day(rng, 30, kinds=3, scale=4)
    day.vehicles = tuple(replace(each, reload_places=()) for each in day.vehicles)
    first = solved(solver, day, sample_budget=200)
    again = changed(day, plan=plan_of(first.routes))
    assert assert_keeps_to_plan(again, solved(solver, again, sample_budget=1)) <= assert_plans(
        day, first
    )


@pytest.mark.parametrize(("change_cost", "routes", "objective"), [(19, 1, 59), (21, 2, 60)])
def test_an_order_changes_vehicle_only_if_that_pays(solver, change_cost, routes, objective):
    orders = [Order("a", delivery=Stop(1)), Order("b", delivery=Stop(2))]
    plan = [PlannedRoute("van", ["a"]), PlannedRoute("van", ["b"], copy=1)]
    day = Dispatch(LINE, [replace(VAN, count=2)], orders, plan=plan, change_cost=change_cost)
    result = solved(solver, day)
    assert (len(result.routes), result.objective) == (routes, objective)


def test_a_lock_that_cannot_be_kept_is_named(solver):
    orders = [Order("a", delivery=Stop(3)), Order("b", delivery=Stop(1, 0, [(0, 20)]))]
    day = Dispatch(LINE, [VAN], orders, plan=[PlannedRoute("van", ["a", "b"], locked=2)])
    result = solved(solver, day)
    assert result.status == Status.INFEASIBLE
    assert "locked visits cannot be kept: vehicle 'van' is late" in result.message
    assert solved(solver, changed(day, plan=[replace(day.plan[0], locked=0)])).routes[0].stops == (
        0,
        1,
        3,
        0,
    )


def test_a_plan_that_is_stale_is_used_and_one_that_is_malformed_is_refused(solver):
    day = Dispatch(LINE, [VAN], [Order("a", delivery=Stop(1))])
    stale = [PlannedRoute("van", ["gone"], locked=1), PlannedRoute("van", ["a"], copy=1, locked=1)]
    result = solved(solver, changed(day, plan=stale))
    assert (result.objective, result.dropped_ids) == (20, ("gone", "van#1"))
    twice = [PlannedRoute("van", ["a"], locked=2), PlannedRoute("van", ["a"])]
    assert solved(solver, changed(day, plan=twice)).message.split("\n") == [
        "plan[0].locked is 2; it must be a whole number from 0 to 1",
        "plan[1].copy 0 of 'van' is also plan[0]'s",
        "plan[1].order_ids has 'a', which is also in plan[0]",
    ]


@pytest.mark.parametrize(
    ("late_cost", "max_late", "stops", "objective"),
    [(1, None, (0, 1, 3, 0), 65), (100, None, (0, 3, 1, 0), 98), (1, 4, (0, 3, 1, 0), 98)],
)
def test_a_late_van_takes_its_cheapest_late_route(solver, late_cost, max_late, stops, objective):
    near = Stop(1, 5, [(0, 12)], late_cost=1)
    far = Stop(3, 0, [(0, 30)], late_cost=late_cost, max_late=max_late)
    result = solved(
        solver, Dispatch(LINE, [VAN], [Order("near", delivery=near), Order("far", delivery=far)])
    )
    (route,) = result.routes
    assert (route.stops, result.objective) == (stops, objective)
    assert [visit.lateness for visit in route.visits] == [0, 0, objective - 60, 0]


@settings(max_examples=60)
@given(rng=RNGS)
def test_soft_windows_match_every_order_of_the_visits(solver, rng):
    points = rng.integers(0, 30, (6, 2))
    stops = [
        Stop(place, int(rng.integers(5)), [(opens, opens + 10)], late_cost=int(rng.integers(4)))
        for place, opens in enumerate(rng.integers(0, 60, 5).tolist(), 1)
    ]

    def cost(order):
        now = total = here = 0
        for stop in order:
            leg, ((opens, closes),) = math.dist(points[here], points[stop.place]), stop.windows
            now, here = max(now + leg, opens), stop.place
            total, now = (
                total + leg + stop.late_cost * max(now - closes, 0),
                now + stop.service_time,
            )
        return total + math.dist(points[here], points[0])

    day = Dispatch(points, [VAN], [Order(str(stop.place), delivery=stop) for stop in stops])
    assert solved(solver, day).objective == pytest.approx(min(map(cost, permutations(stops))))


def random_scenarios(rng, day, spare):
    def some(values, share):
        return [each for each in values if rng.random() < share]

    return [
        Scenario(
            str(number),
            add_orders=some(spare, 1.5 / len(spare)),
            remove_orders=[each.id for each in some(day.orders, 0.7 / len(day.orders))],
            add_vehicles=some([replace(day.vehicles[0], id="hired", count=1)], 0.3),
            remove_vehicles=some([day.vehicles[-1].id], 0.3),
        )
        for number in range(5)
    ]


@settings(max_examples=60)
@given(rng=RNGS, is_planned=st.booleans(), method=st.sampled_from(Method))
def test_each_scenario_verifies_as_an_instance_of_its_own(solver, rng, is_planned, method):
    whole = random_day(rng, 36, kinds=3, scale=4)
    day = changed(whole, orders=whole.orders[:30])
    if is_planned:
        day = changed(
            day, plan=plan_of(solved(solver, day, sample_budget=5).routes), change_cost=2.0
        )
    day.scenarios = random_scenarios(rng, day, whole.orders[30:])
    result = solved(solver, day, sample_budget=30, method=method)
    assert_keeps_to_plan(day, result)
    assert result.samples_used == 30
    for scenario, own in zip(day.scenarios, result.scenarios, strict=True):
        assert_keeps_to_plan(as_instance(day, scenario), own)
        assert (own.id, own.objective_change) == (scenario.id, own.objective - result.objective)


@settings(max_examples=40)
@given(rng=RNGS)
def test_tiny_scenarios_match_brute_force(solver, rng):
    whole = random_day(rng, 3)
    assume(sum(len(order.stops) for order in whole.orders) <= 4)
    day = changed(whole, orders=whole.orders[: rng.integers(1, 3)])
    day.scenarios = random_scenarios(rng, day, whole.orders[len(day.orders) :])[:2]
    for scenario, own in zip(day.scenarios, solved(solver, day).scenarios, strict=True):
        assert_optimal(as_instance(day, scenario), own)


def test_scenarios_get_their_own_statuses_and_like_ones_the_same_figure(solver, server):
    whole = days.random_day(np.random.default_rng(3), 60)
    *orders, new = whole.orders
    scenarios = [
        Scenario("one", add_orders=[new]),
        Scenario("nothing"),
        Scenario("bad", add_orders=[replace(new, id=orders[0].id)], remove_vehicles=["bus"]),
        Scenario("again", add_orders=[new]),
    ]
    day = changed(whole, orders=orders, scenarios=scenarios, omit_scenario_routes=True)
    with Client(server.address) as client:
        result = solved(client, day)
    assert result == solved(solver, day)
    one, nothing, bad, again = result.scenarios
    assert (one.objective_change > 0, one.routes) == (True, ())
    assert (again.objective_change, nothing.objective_change) == (one.objective_change, 0)
    assert (bad.status, bad.objective_change) == (Status.INVALID, None)
    assert "remove_vehicles has 'bus'" in bad.message
    assert "id is taken" in bad.message
    checked = solved(solver, day, validate_only=True).scenarios
    assert [each.status for each in checked] == [
        Status.VALID,
        Status.VALID,
        Status.INVALID,
        Status.VALID,
    ]
    assert len(solved(solver, day, time_limit=1e-6).scenarios) == 4


def test_a_scenario_may_replace_a_locked_vehicle_but_not_remove_it(solver):
    orders = [Order("a", delivery=Stop(3, 0, [(0, 30)], late_cost=2)), Order("b", delivery=Stop(1))]
    late = Scenario(
        "late", remove_vehicles=["van"], add_vehicles=[replace(VAN, shift=(7, math.inf))]
    )
    scenarios = [late, Scenario(remove_vehicles=["van"]), Scenario(remove_orders=["a"])]
    plan = [PlannedRoute("van", ["a", "b"], locked=1)]
    day = Dispatch(LINE, [VAN], orders, plan=plan, change_cost=99, scenarios=scenarios)
    delayed, *refused = solved(solver, day).scenarios
    assert (delayed.objective_change, delayed.routes[0].stops) == (14, (0, 3, 1, 0))
    assert ["locked" in each.message for each in refused] == [True, True]


def test_a_day_with_no_orders_yet_prices_its_first(solver):
    day = Dispatch(LINE, [VAN], [], scenarios=[Scenario(add_orders=[Order("a", delivery=Stop(2))])])
    assert solved(solver, day).scenarios[0].objective_change == 40
