"""Anneals a plan. Between laps of moves, each constraint's rate is raised or lowered, as in Vidal
et al.'s hybrid genetic search (2012)."""

import math
from typing import NamedTuple

from apportion_models.arrays import Key
from apportion_models.declared import step
from apportion_models.jit import brief, kernel, whole
from apportion_models.routing.fleet.model import Uses
from apportion_models.routing.fleet.plan.edits import begin_move, keep_move, update_route
from apportion_models.routing.fleet.plan.state import Plan, Rates
from apportion_models.routing.fleet.plan.totals import make_strict, recount, set_rates, unbounded
from apportion_models.routing.fleet.search.move import make_move
from apportion_models.routing.fleet.search.params import MoveParams
from apportion_models.routing.fleet.search.recreate import find_placement, place
from apportion_models.routing.fleet.search.ruin import empty_route


class RateParams(NamedTuple):
    moves_between_updates: int = 50
    """At least; a large instance has a quarter of its stops."""
    increase: float = 1.1
    """The factor while any vehicle breaks the constraint."""
    decrease: float = 0.93
    """The factor otherwise."""
    log_range: float = 40.0
    """A short search raises rates faster, so that they can grow by e ** log_range."""
    largest_increase: float = 2.0
    legs_per_overload: float = 2.0
    """The first rate for a mean load too many, in usual legs,"""
    trips_per_overload: float = 3.0
    """plus this many times that load's share of one more vehicle."""
    least: float = 1e-2
    most: float = 1e9
    """Of a rate, as a multiple of its first."""


RATES = RateParams()
_RECOUNT_LAPS = 40
_WEIGHED_PER_MOVE = 8  # Orders that are left out. With more, a move raises only some weights.


class Cooling(NamedTuple):
    """A slice of a schedule. Temperatures and weights are in usual legs."""

    key: Key
    moves: int
    temperature: float
    factor: float
    """From one move's temperature to the next."""
    horizon: int
    """The moves of the whole schedule."""
    growth: float
    """Of an order's weight, for each move that it is left out."""
    until_served: bool
    """Whether to stop once the plan misses nothing and breaks nothing."""


class Standing(NamedTuple):
    cost: float
    missed: int
    """These two are of the best plan so far."""
    absent: int
    is_broken: bool
    has_focus: bool
    has_neighbours: bool
    stops: int
    orders: int
    """That are not hopeless, and have any vehicle."""
    ceiling: float
    uses: Uses


@brief
def standing(plan: Plan) -> Standing:
    return Standing(
        plan.best_cost,
        plan.best_missed,
        plan.absent_count,
        plan.broken > 0,
        len(plan.focus) > 0,
        plan.neighbours.shape[1] > 0,
        whole(plan.n),
        len(plan.by_rank) * (len(plan.vehicles) > 0),
        plan.scale.ceiling,
        plan.uses,
    )


@step
def _first_rates(plan: Plan) -> Rates:
    scale = plan.scale
    overload = RATES.legs_per_overload * scale.leg + RATES.trips_per_overload * scale.trip
    return Rates(overload, scale.time, scale.length)


@step
def _adjusted(rate: float, first: float, is_broken: bool, up: float) -> float:
    rate *= up if is_broken else RATES.decrease
    return min(max(rate, RATES.least * first), RATES.most * first)


@step
def _update_rates(plan: Plan, up: float) -> None:
    overloaded = late = long = 0
    for index in range(plan.in_use_count if plan.broken else 0):
        state = plan.vehicles[plan.in_use[index]]
        overloaded, late = overloaded + (state.overload > 0), late + (state.overtime > 0)
        long += state.overlength > 0
    first, rates = _first_rates(plan), plan.rates
    adjusted = Rates(
        _adjusted(rates.overload, first.overload, overloaded > 0, up),
        _adjusted(rates.overtime, first.overtime, late > 0, up),
        _adjusted(rates.overlength, first.overlength, long > 0, up),
    )
    set_rates(plan, adjusted)


@kernel
def anneal(plan: Plan, cooling: Cooling, params: MoveParams) -> int:
    """Returns the moves made."""
    plan.key, plan.draws, temperature = cooling.key, 0, cooling.temperature * plan.scale.leg
    lap = max(RATES.moves_between_updates, plan.n // 4)
    rise = min(RATES.log_range * lap / cooling.horizon, math.log(RATES.largest_increase))
    up, growth = max(RATES.increase, math.exp(rise)), cooling.growth * plan.scale.leg
    for move in range(cooling.moves):
        if cooling.until_served and not (plan.missed or plan.broken):
            return move
        make_move(plan, temperature, params)
        temperature *= cooling.factor
        count = plan.absent_count
        for index in range(min(count, _WEIGHED_PER_MOVE) if growth else 0):
            plan.weights[plan.absent[(_WEIGHED_PER_MOVE * move + index) % count]] += growth
        plan.moves_to_update -= 1
        if plan.moves_to_update <= 0:
            plan.moves_to_update, plan.moves_to_recount = lap, plan.moves_to_recount - 1
            if plan.moves_to_recount <= 0:
                plan.moves_to_recount = _RECOUNT_LAPS
                if plan.opens_routes:
                    recount(plan)
            if not plan.is_strict:
                _update_rates(plan, up)
    return cooling.moves


@kernel
def tighten(plan: Plan, weight: float, by_rank: bool) -> None:
    """Make it strict. `weight` is for leaving an order out, in usual legs, unless ranks decide."""
    make_strict(plan, plan.scale.ceiling)
    for stop in range(0 if by_rank else plan.n):
        plan.weights[stop] = weight * plan.scale.leg * (plan.stops[stop].rank > 0)


@kernel
def relax(plan: Plan, params: MoveParams) -> bool:
    """Let it break constraints, and put every order that has a rank on a route. Returns whether
    that could be done."""
    plan.is_strict, plan.weights[:] = False, 0.0
    set_rates(plan, _first_rates(plan))
    while plan.absent_count:
        begin_move(plan)
        order = plan.waiting[0] = plan.absent[0]
        plan.waiting_count = 1
        if not find_placement(plan, order, unbounded(plan), params):
            return False
        place(plan, order)
        keep_move(plan)
    return True


@kernel
def drop_route(plan: Plan, least_share: float) -> bool:
    """Leave out the orders of the route that has fewest, and allow no new route, if its fixed cost
    is that share of its cost, and the others have room. Returns whether it did."""
    chosen, room = -1, 0.0
    for index in range(plan.in_use_count):
        vehicle = plan.in_use[index]
        state = plan.vehicles[vehicle]
        room += state.room
        if state.stops and (chosen < 0 or state.stops < plan.vehicles[chosen].stops):
            chosen = vehicle
    if chosen < 0 or plan.in_use_count < 2:
        return False
    state = plan.vehicles[chosen]
    if plan.kinds[state.kind].fixed_cost <= least_share * state.cost:
        return False
    if room < plan.capacities[state.kind, 0]:
        return False
    begin_move(plan)
    empty_route(plan, chosen)
    update_route(plan, chosen)
    keep_move(plan)
    recount(plan)
    plan.opens_routes = False
    return True
