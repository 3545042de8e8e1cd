"""The first stage of work on fleets, on a GPU."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from apportion_models.budgets import Budgets
from apportion_models.control import UNATTENDED, Control
from apportion_models.jit import Array
from apportion_models.problem import GpuSampler, Outcomes
from apportion_models.routing.fleet.solution import CompiledFleets, FleetSolution
from apportion_models.routing.fleet.stages import Realising, for_rollouts, search_from, views_in
from apportion_models.routing.policy.problem import Compiled


class _FleetPlan(NamedTuple):
    of_view: Any
    data: CompiledFleets
    rows: Array
    starts: Sequence[FleetSolution | None]
    samples: Array
    """Of the first stage."""


class FleetSampler:
    def __init__(self, sampler: GpuSampler[Compiled[Any], Any]) -> None:
        self._sampler = sampler

    @property
    def encodes(self) -> bool:
        return self._sampler.encodes

    def threads(self, budgets: Budgets) -> int:
        return self._sampler.threads(budgets)

    def plan(
        self,
        data: CompiledFleets,
        rows: Array,
        starts: Sequence[FleetSolution | None],
        budgets: Budgets,
        control: Control,
    ) -> _FleetPlan:
        first = for_rollouts(starts, data.is_planned[rows], budgets)
        of_view = self._sampler.plan(data.views, rows, views_in(starts), first, UNATTENDED)
        return _FleetPlan(of_view, data, rows, starts, first.samples)

    def draw(self, plans: Sequence[_FleetPlan], stop_at: float, control: Control) -> None:
        self._sampler.draw([plan.of_view for plan in plans], stop_at, control)

    def finish(self, plan: _FleetPlan, budgets: Budgets, control: Control) -> Outcomes:
        rows = dict(zip(budgets.indices.tolist(), plan.rows.tolist(), strict=True))
        watcher = Realising(control, plan.data.models, rows)
        drawn = self._sampler.finish(plan.of_view, replace(budgets, samples=plan.samples), watcher)
        return search_from(drawn, plan.data, plan.rows, plan.starts, budgets, control)
