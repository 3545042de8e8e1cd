"""Work on a fleet has two stages. The policy draws rollouts on a view of the instance, as for any
routing problem. The best of them is then made a plan, which the search improves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apportion.messages import Method
from apportion_models.budgets import NO_INSTANCE, Budgets, Leg, allowance_at
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.meter import SLICES
from apportion_models.problem import Outcomes
from apportion_models.routing.fleet.model_list import ModelList
from apportion_models.routing.fleet.search.chain import FleetChain, FleetOutcome, run_chains
from apportion_models.routing.fleet.search.parts import part_of
from apportion_models.routing.fleet.search.variations import VariationSearch
from apportion_models.routing.fleet.solution import CompiledFleets, FleetSolution
from apportion_models.routing.solution import NO_SOLUTION, RouteSolution, pack_solutions


class StartParams(NamedTuple):
    """Of a search."""

    rollouts: int = 16
    """The most, of which it starts from the best."""
    rollout_share: float = 0.1
    """Of its first budget."""
    probe_rollout_share: float = 0.5
    """Of a probe. Later rounds draw none."""


STARTS = StartParams()
_TURN = math.pi * (3 - math.sqrt(5))  # Of the cuts, from one leg to the next: the golden angle.


def plans_of(
    models: ModelList, rows: Sequence[int], rollouts: Sequence[Array]
) -> list[RouteSolution]:
    """Of rollouts, with no search."""
    places, starts = np.arange(len(rows)), [NO_SOLUTION._replace(drawn=[each]) for each in rollouts]
    allowances = Budgets.of(Method.POLICY, [0] * len(rows), 0).allowances()
    return [
        each.plan
        for each in run_chains(models, np.array(rows), allowances, places, pack_solutions(starts))
    ]


def views_in(starts: Sequence[FleetSolution | None]) -> list[RouteSolution | None]:
    return [start and start.view for start in starts]


def for_rollouts(
    starts: Sequence[FleetSolution | None], is_planned: Array, budgets: Budgets
) -> Budgets:
    if budgets.method != Method.SEARCH:
        return budgets
    share = STARTS.probe_rollout_share if budgets.probe else STARTS.rollout_share
    samples = np.fmin(budgets.samples, budgets.seconds() / budgets.seconds_per_sample)
    wanted = np.clip(np.ceil(share * samples), budgets.samples > 0, STARTS.rollouts).astype(
        np.int64
    )
    has_none = [start is None or start.view is None for start in starts]
    return replace(budgets, samples=wanted * has_none * ~is_planned)


def search_from(
    drawn: Outcomes,
    data: CompiledFleets,
    rows: Array,
    starts: Sequence[FleetSolution | None],
    budgets: Budgets,
    control: Control,
) -> Outcomes:
    """The second stage. It takes over the outcomes of the first."""
    is_searched = budgets.method == Method.SEARCH and data.views.held is not None
    rest = replace(budgets, samples=(budgets.samples - drawn.rollouts) * is_searched)
    is_new = (drawn.rollouts > 0) | ([not start for start in starts] & ~data.is_planned[rows])
    begun = [
        (start.plan if start else NO_SOLUTION)._replace(drawn=[view.stops] * new)
        for start, view, new in zip(starts, drawn.solutions, is_new.tolist(), strict=True)
    ]
    varied = [start.variations if start else () for start in starts]
    leg = budgets.leg
    is_part = bool(leg and leg.start and leg.chains > 1 and is_searched)
    if leg and is_searched:
        found = [_run_leg(data.models, int(rows[0]), begun[0], rest, leg, control)]
    else:
        found = _run(data, rows, begun, varied, rest, control)
    if seen := drawn.probe:  # Costs on the view are scaled to those of plans.
        costs = np.array(
            [
                (each.rollout_cost, view.cost)
                for each, view in zip(found, drawn.solutions, strict=True)
            ]
        )
        factors = np.divide(costs[:, 0], costs[:, 1], out=np.ones(len(rows)), where=costs[:, 1] > 0)
        seen.attempts[:] *= factors[:, None]
        seen.rollout[:] *= factors
        seen.coverage[:] = [
            len(each.plan.stops) / len(v.stops)
            for each, v in zip(found, drawn.solutions, strict=True)
        ]
    drawn.solutions = [
        FleetSolution(each.plan, view, own, is_part)
        for each, view, own in zip(found, drawn.solutions, varied, strict=True)
    ]
    drawn.search_samples += [each.search_samples for each in found]
    drawn.seconds += [each.seconds for each in found] * (drawn.gpu_rollouts == 0)
    return drawn


def _run(
    data: CompiledFleets,
    rows: Array,
    starts: Sequence[RouteSolution],
    varied: list[tuple[RouteSolution, ...]],
    budgets: Budgets,
    control: Control,
) -> list[FleetOutcome]:
    """As many as fit in a slice run in one kernel. `varied` gets their variations' plans."""
    allowances, found, watcher = budgets.allowances(), list[FleetOutcome](), _Wrapping(control)
    seconds = np.fmax(budgets.seconds(), 0) + SLICES.seconds * 2 * np.isin(rows, [*data.variations])
    ends = seconds.cumsum()
    while (first := len(found)) < len(rows):
        control.pause()
        if control.is_stopped:
            allowances = allowances._replace(deadline=0.0)
        last = int(ends.searchsorted(ends[first] - seconds[first] + SLICES.seconds, "right"))
        if last > first:
            packed = pack_solutions(starts[first:last])
            found += run_chains(data.models, rows, allowances, np.arange(first, last), packed)
            continue
        row, allowance = int(rows[first]), allowance_at(allowances, first)
        if row in data.variations:
            search = VariationSearch(data.variations[row], allowance, watcher)
            outcome, varied[first] = search.run(starts[first], varied[first], data.is_planned[row])
        else:
            outcome = FleetChain(data.models, row, allowance, watcher).run(starts[first])
        found.append(outcome)
    return found


def _run_leg(
    models: ModelList, row: int, start: RouteSolution, budgets: Budgets, leg: Leg, control: Control
) -> FleetOutcome:
    """In the first leg, each chain has the whole plan. A part is not shown to a watcher."""
    allowance = allowance_at(budgets.allowances(), 0)
    if leg.start and leg.chains > 1:
        angle = _TURN * round(10 * leg.start)
        models, own = part_of(models, row, start.stops, angle, leg.chain, leg.chains)
        row, start, allowance = 0, RouteSolution(own, 0.0), allowance._replace(instance=NO_INSTANCE)
    chain = FleetChain(models, row, allowance, _Wrapping(control))
    chain.span = leg.start, leg.end
    return chain.run(start)


class _Wrapping(Control):
    """Shows plans as the engine's solutions."""

    def __init__(self, control: Control) -> None:
        self._control = control

    @property
    def is_stopped(self) -> bool:  # type: ignore[override]
        return self._control.is_stopped

    def pause(self) -> None:
        self._control.pause()

    def is_due(self, instance: int) -> bool:
        return self._control.is_due(instance)

    def show(self, instance: int, solution: RouteSolution) -> None:
        self._control.show(instance, FleetSolution(solution))


class Realising(_Wrapping):
    """Shows rollouts as plans."""

    def __init__(self, control: Control, models: ModelList, rows: Mapping[int, int]) -> None:
        self._control, self._models, self._rows = control, models, rows

    def show(self, instance: int, solution: RouteSolution) -> None:
        super().show(instance, *plans_of(self._models, [self._rows[instance]], [solution.stops]))
