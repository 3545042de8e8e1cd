"""What the fleet problems have in common, as the engine sees them."""

import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from apportion.instances import Instance
from apportion.messages import Method
from apportion_models.budgets import Budgets
from apportion_models.control import UNATTENDED, Control
from apportion_models.jit import Array
from apportion_models.problem import Estimates, GpuSampler, Outcomes, Problem, TimeLimit
from apportion_models.routing.fleet.gpu import FleetSampler
from apportion_models.routing.fleet.search.chain import PARAMS
from apportion_models.routing.fleet.solution import CompiledFleets, FleetSolution
from apportion_models.routing.fleet.stages import Realising, for_rollouts, search_from, views_in
from apportion_models.routing.policy.encoder import Encoder
from apportion_models.routing.policy.problem import Compiled, PolicyProblem, Sampling
from apportion_models.routing.solution import RouteSolution

_FEWEST_IN_PARTS, _FEWEST_IN_PART = 350, 100  # Stops, of the whole and of each part.


class FleetProblem[I: Instance](Problem[I, CompiledFleets, FleetSolution]):
    architecture, policy_files = PolicyProblem.architecture, PolicyProblem.policy_files
    view: Sampling[Any]

    def views_of(self, instances: Sequence[I]) -> Sequence[Any]:
        """The instances of `view`."""
        return instances

    @abstractmethod
    def compiled(self, views: Compiled[Any]) -> CompiledFleets:
        """The views have no graphs if there was no time for them."""

    def needs_policy(self, instances: Sequence[I]) -> bool:
        """Otherwise the encoder runs only if it turns out to be wanted."""
        return True

    def load_policy(self, files: Mapping[str, bytes]) -> Encoder:
        return self.view.load_policy(files)

    def compile(
        self,
        instances: Sequence[I],
        policy: Encoder,
        limit: TimeLimit | None = None,
        encodes: bool = True,
    ) -> CompiledFleets:
        started, views = time.monotonic(), self.views_of(instances)
        if limit:
            limit = limit._replace(seconds=limit.seconds - (time.monotonic() - started))
        return self.compiled(
            self.view.compile(views, policy, limit, encodes and self.needs_policy(instances))
        )

    def construct(self, instances: Sequence[I]) -> list[FleetSolution]:
        if not instances:
            return []
        data, rows = (
            self.compiled(self.view.constructed(self.views_of(instances))),
            np.arange(len(instances)),
        )
        return self.improve(
            data, rows, [None] * len(rows), Budgets.of(Method.POLICY, [0] * len(rows), 0)
        ).solutions

    def improve(
        self,
        data: CompiledFleets,
        rows: Array,
        starts: Sequence[FleetSolution | None],
        budgets: Budgets,
        control: Control = UNATTENDED,
    ) -> Outcomes:
        watcher = Realising(
            control, data.models, dict(zip(budgets.indices.tolist(), rows.tolist(), strict=True))
        )
        drawn = self.view.improve(
            data.views,
            rows,
            views_in(starts),
            for_rollouts(starts, data.is_planned[rows], budgets),
            watcher,
        )
        return search_from(drawn, data, rows, starts, budgets, control)

    def works_in_parts(self, instance: I, chains: int) -> bool:
        (size,) = self.sizes([instance])
        return self.can_split(instance) and bool(
            size >= max(_FEWEST_IN_PARTS, _FEWEST_IN_PART * chains)
        )

    def merge(self, solutions: Sequence[FleetSolution]) -> FleetSolution:
        """Parts are joined. Otherwise the best goes on, and may take over the others' routes."""
        plans, best = [each.plan for each in solutions], super().merge(solutions)
        if not best.is_part:
            return best._replace(plan=best.plan._replace(elites=[each.stops for each in plans]))
        stops, cost = (
            np.concatenate([each.stops for each in plans]),
            sum(each.cost for each in plans),
        )
        return FleetSolution(
            RouteSolution(stops, cost, all(each.feasible for each in plans)), best.view
        )

    def gpu_sampler(self, policy: Encoder) -> GpuSampler[CompiledFleets, Any]:
        return FleetSampler(self.view.gpu_sampler(policy))


def with_search(estimates: Estimates, method: Method, seconds_per_move: Any) -> Estimates:
    """From those of the view."""
    if method != Method.SEARCH:
        return estimates
    moves = np.maximum(estimates.sizes, PARAMS.fewest_moves_per_sample)
    return estimates._replace(per_sample=moves * seconds_per_move)
