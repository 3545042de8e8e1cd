"""One chain of work on a fleet's plan. A short one runs in a kernel, with many others. A long one
runs the same code in Python, where it can hear from the control."""

import time
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers, Key
from apportion_models.budgets import NO_INSTANCE, Allowance, Allowances, allowance_at, step_key
from apportion_models.control import Control
from apportion_models.declared import jittable, python_only
from apportion_models.jit import kernel
from apportion_models.meter import SLICES, Meter
from apportion_models.routing.fleet.model_list import ModelList, new_plan
from apportion_models.routing.fleet.plan.state import Plan
from apportion_models.routing.fleet.plan.storing import best_itinerary, load, with_breaks
from apportion_models.routing.fleet.search.annealing import (
    Cooling,
    Standing,
    anneal,
    drop_route,
    relax,
    standing,
    tighten,
)
from apportion_models.routing.fleet.search.first_plan import insert_absent, realise
from apportion_models.routing.fleet.search.packing import is_worth_packing, pack
from apportion_models.routing.fleet.search.params import (
    PAIRED,
    RELOADED,
    TIMED,
    UNTIMED,
    MoveParams,
)
from apportion_models.routing.fleet.search.resuming import (
    IN_ANY_WINDOWS,
    earlier_plan,
    focus_on_all,
    focus_on_changes,
    resume,
)
from apportion_models.routing.fleet.search.route_exchange import add_donor
from apportion_models.routing.solution import (
    PackedSolutions,
    RouteSolution,
    no_routes,
    solution_of,
    unpack_solution,
)
from apportion_models.structure import Structure


class ChainParams(NamedTuple):
    """Temperatures and weights are in usual legs."""

    fewest_moves_per_sample: int = 50
    """A sample has a move for each stop, and at least this many."""
    temperature_factor: float = 0.08
    temperature_power: float = 0.3
    """The first temperature is factor * (moves per stop) ** power. A short search cannot afford to
    melt its start."""
    highest_temperature: float = 1.0
    last_temperature: float = 0.04
    last_timed_temperature: float = 0.018
    timed_heat: float = 3.5
    """Multiplies them all, where there are time windows."""
    moves_per_run: float = 3.0
    """Times the stops squared. A longer search cools several plans, which exchange routes."""
    most_runs: int = 12
    exchange_share: float = 0.2
    """Of its budget, for a last cooling of the best of them,"""
    exchange_temperature: float = 0.08
    """from this temperature."""
    focus_share: float = 0.5
    """Of the budget for an earlier plan, for moves around what it lacked,"""
    local_temperature: float = 0.12
    """from this temperature."""
    moves_to_melt: float = 300.0
    """For each order. With fewer, an earlier plan is only warmed to the `exchange_temperature`."""
    serving_share: float = 0.4
    """The most of the budget for serving orders that are missed, if a partial plan is of use."""
    serving_attempts: int = 4
    packing_share: float = 0.8
    """Of what is left of that, for packing loads alone, if only they do not fit."""
    serving_temperature: float = 0.35
    most_forced: float = 0.1
    """Of the stops. With more left out, they are not forced into the routes."""
    first_weight: float = 5.0
    weight_growth: float = 0.02
    dropping_share: float = 0.7
    """The most of the budget for doing without one more vehicle,"""
    dropping_patience: float = 0.25
    """and for any one vehicle."""
    least_fixed_share: float = 0.5
    """Of its route's cost, for a vehicle's fixed cost to be worth that."""


PARAMS = ChainParams()


class FleetOutcome(NamedTuple):
    plan: RouteSolution
    """Its stops are an itinerary."""
    rollout_cost: float
    """Of the plan that was made of the rollout, or NaN."""
    search_samples: int
    seconds: float


@jittable
def _cost(best: Standing) -> float:
    return best.cost + best.ceiling * best.missed


class FleetChain(Structure):
    """It never ends worse than it started."""

    models: ModelList
    row: int
    plan: Plan
    n: int
    moves: MoveParams
    heat: float
    last_temperature: float
    allowance: Allowance
    control: Control
    meter: Meter
    keys_used: int
    params: ChainParams
    span: tuple[float, float]
    """The part of one cooling that its budget is for."""

    def __init__(self, models: ModelList, row: int, allowance: Allowance, control: Control) -> None:
        self.models, self.row, self.plan = models, row, new_plan(models, row)
        self.allowance, self.control, self.keys_used = allowance, control, 0
        model, self.params = standing(self.plan), PARAMS
        self.n, self.moves = model.stops, TIMED if model.uses.time else UNTIMED
        if model.uses.pairs or model.uses.reloads:
            self.moves = PAIRED if model.uses.pairs else RELOADED
        self.span = 0.0, 1.0
        self.last_temperature = (
            PARAMS.last_timed_temperature if model.uses.time else PARAMS.last_temperature
        )
        self.heat = PARAMS.timed_heat if model.uses.time else 1.0
        self.meter = Meter(
            allowance,
            control,
            max(self.n, PARAMS.fewest_moves_per_sample),
            SLICES.seconds_per_stop * self.n,
        )

    def run(self, start: RouteSolution) -> FleetOutcome:
        """`start` has a plan, or a rollout that is `drawn`, or both."""
        started, rollout_cost, plan = time.monotonic(), np.nan, self.plan
        stops, cost = start.stops, start.cost
        if cost == np.inf and standing(plan).uses.seats:
            self.take_up(earlier_plan(plan), stops, IN_ANY_WINDOWS)
            stops, cost = best_itinerary(plan), self.cost
        if len(start.drawn):
            realise(plan, start.drawn[0])
            rollout_cost = self.cost
        if not rollout_cost < cost:
            load(plan, stops)
        for other in start.elites:
            add_donor(plan, other)
        if self.allowance.samples and self.can_search:
            if standing(plan).has_focus:
                self.improve_locally(self.meter.after(self.params.focus_share))
                focus_on_all(plan)
            self.search(len(start.elites) > 0)
        solution = self.solution(plan)
        return FleetOutcome(
            solution, rollout_cost, self.meter.search_samples, time.monotonic() - started
        )

    @property
    def cost(self) -> float:
        """Of the best plan so far."""
        return _cost(standing(self.plan))

    @property
    def can_search(self) -> bool:
        """Not if locks cannot be kept."""
        best = standing(self.plan)
        return best.orders > 0 and best.has_neighbours and not (best.uses.seats and best.is_broken)

    def take_up(self, itinerary: Indices, changed: Indices, first_way: int) -> None:
        """As in `resume`. What is left out is then inserted, and gets the focus."""
        resume(self.plan, itinerary, first_way)
        focus_on_changes(self.plan, changed)
        insert_absent(self.plan)

    def improve_locally(self, until: float) -> None:
        if standing(self.plan).missed:
            now = self.meter.progress
            self._serve(now + self.params.serving_share * (until - now))
        self._cool(until, self.params.local_temperature)
        self._back_to_best()

    def solution(self, scratch: Plan) -> RouteSolution:
        best = standing(self.plan)
        return solution_of(
            best.ceiling, with_breaks(scratch, best_itinerary(self.plan)), _cost(best)
        )

    def search(self, has_donors: bool) -> None:
        uses = standing(self.plan).uses
        if standing(self.plan).missed:
            self._serve(self.meter.after(self.params.serving_share if uses.partial_plans else 1.0))
        if uses.time and not standing(self.plan).missed:
            self._drop_routes(self.meter.after(self.params.dropping_share))
        params, (start, end) = self.params, self.span
        is_warm = uses.seats and self.meter.moves_until(1.0) < params.moves_to_melt * self.n
        if end - start < 1:
            self._cool(1.0, self._first_temperature(self.meter.moves_until(1.0) / (end - start)))
        elif has_donors or is_warm or self._cool_several():
            self._cool(1.0, params.exchange_temperature)
        else:
            self._cool(1.0, self._first_temperature(self.meter.moves_until(1.0)))

    def _cool_several(self) -> bool:
        """If the budget is long enough for that. They become donors, and the best is loaded."""
        plan, params, meter = self.plan, self.params, self.meter
        moves, until = meter.moves_until(1.0), meter.after(1 - params.exchange_share)
        runs = min(int(moves / (params.moves_per_run * self.n**2)), params.most_runs)
        if runs < 2:
            return False
        start = best = best_itinerary(plan)
        least, found = self.cost, no_routes()
        for run in range(runs):
            end = meter.progress + (until - meter.progress) / (runs - run)
            self._cool(end, self._first_temperature(moves / runs))
            found.append(best_itinerary(plan))
            if self.cost < least:
                best, least = found[-1], self.cost
            load(plan, start)
        for each in found:
            add_donor(plan, each)
        load(plan, best)
        return True

    def _first_temperature(self, moves: float) -> float:
        params, per_stop = self.params, moves / standing(self.plan).orders
        return min(
            params.temperature_factor * per_stop**params.temperature_power,
            params.highest_temperature,
        )

    def _back_to_best(self) -> None:
        load(self.plan, best_itinerary(self.plan))

    def _serve(self, until: float) -> None:
        """In turn: force the missed orders in and mend the routes; and keep the routes whole while
        the orders that are left out grow heavier (Christiaens and Vanden Berghe, 2020)."""
        plan, params, meter = self.plan, self.params, self.meter
        for attempt in range(params.serving_attempts):
            now, best = meter.progress, standing(plan)
            if now >= until or not best.missed:
                return
            end = now + (until - now) / (params.serving_attempts - attempt)
            is_few = best.absent <= 2 + params.most_forced * self.n or not best.uses.partial_plans
            if attempt % 2 == 0 and is_few and relax(plan, self.moves):
                self._anneal(end, params.serving_temperature, self.last_temperature, 0.0, True)
                self._pack(end + params.packing_share * (until - end))
            elif is_few:
                self._back_to_best()
                self._serve_strictly(end)
            self._back_to_best()

    def _pack(self, until: float) -> None:
        plan, meter = self.plan, self.meter
        while meter.progress < until and standing(plan).missed and is_worth_packing(plan):
            meter.charge(pack(plan, self._new_key(), meter.slice(until)))

    def _serve_strictly(self, until: float) -> None:
        params, temperature = self.params, self.params.serving_temperature
        tighten(self.plan, params.first_weight, False)
        self._anneal(until, temperature, temperature, params.weight_growth, True)

    def _drop_routes(self, until: float) -> None:
        plan, params = self.plan, self.params
        while self.meter.progress < until and drop_route(plan, params.least_fixed_share):
            before = standing(plan).cost
            self._serve_strictly(min(self.meter.after(params.dropping_patience), until))
            self._back_to_best()
            if standing(plan).cost >= before:
                return

    def _cool(self, until: float, first: float) -> None:
        if not standing(self.plan).missed:
            relax(self.plan, self.moves)
        (start, end), fall = self.span, self.last_temperature / first
        self._anneal(until, first * fall**start, first * fall**end, 0.0, False)

    def _anneal(
        self, until: float, first: float, last: float, growth: float, until_served: bool
    ) -> None:
        meter, horizon = self.meter, self.meter.moves_until(until)
        now = began = meter.progress
        while now < until:
            done = (now - began) / (until - began)
            temperature = first * (last / first) ** done
            factor = (last / temperature) ** (1 / meter.moves_until(until))
            cooling = Cooling(
                self._new_key(),
                meter.slice(until),
                self.heat * temperature,
                factor,
                horizon,
                growth,
                until_served,
            )
            made = anneal(self.plan, cooling, self.moves)
            meter.charge(max(made, 1))
            if self.allowance.instance != NO_INSTANCE and self.control.is_due(
                self.allowance.instance
            ):
                self._show()
            if made < cooling.moves:
                return
            now = meter.progress

    def _new_key(self) -> Key:
        self.keys_used += 1
        return step_key(self.allowance, self.keys_used)

    @python_only
    def _show(self) -> None:
        """It changes nothing here, so a streamed answer equals a plain one."""
        has_breaks = standing(self.plan).uses.time
        scratch = new_plan(self.models, self.row) if has_breaks else self.plan
        self.control.show(self.allowance.instance, self.solution(scratch))


@kernel
def run_chains(
    models: ModelList,
    rows: Integers,
    allowances: Allowances,
    places: Integers,
    starts: PackedSolutions,
) -> list[FleetOutcome]:
    """As in a `ChainBatch`."""
    outcomes = []
    for index, place in enumerate(places):
        chain = FleetChain(models, rows[place], allowance_at(allowances, place), Control())
        outcomes.append(chain.run(unpack_solution(starts, index)))
    return outcomes
