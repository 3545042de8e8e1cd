"""Shares a problem's work between the GPU, which draws rollouts, and the cores, which search."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from apportion.messages import Method
from apportion_models.budgets import Budgets, allowance_at
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.problem import Outcomes
from apportion_models.routing.evaluation import evaluate_all
from apportion_models.routing.gpu.drawing import Drawer, DrawRequest
from apportion_models.routing.gpu.packing import fits_float32
from apportion_models.routing.policy.chain_batch import record
from apportion_models.routing.policy.decoder import nearest_neighbour_policy
from apportion_models.routing.policy.encoder import Encoder
from apportion_models.routing.policy.features import describe
from apportion_models.routing.policy.problem import Compiled, Sampling
from apportion_models.routing.solution import RouteSolution

_NO_POLICY = nearest_neighbour_policy(0)  # A chain here only keeps what the GPU draws.
_WIDE_SAMPLES = 2**15  # With more, a tilted chain's groups grow to fill the GPU.


@dataclass
class DrawPlan:
    data: Compiled[Any]
    rows: Array
    starts: Sequence[RouteSolution | None]
    requests: dict[int, DrawRequest]
    """By place among the rows. The others stay on the cores."""


class RolloutSampler:
    def __init__(self, problem: Sampling[Any], encoder: Encoder) -> None:
        self._problem, self._drawer = problem, Drawer(encoder)

    @property
    def encodes(self) -> bool:
        return self._drawer.model is not None

    def threads(self, budgets: Budgets) -> int:
        group = self._problem.chain(budgets.method).tilt_params.group
        is_wide = (budgets.samples > _WIDE_SAMPLES) & (budgets.method != Method.SEARCH)
        return int(np.where(is_wide | (not group), budgets.samples, group).sum())

    def plan(
        self,
        data: Compiled[Any],
        rows: Array,
        starts: Sequence[RouteSolution | None],
        budgets: Budgets,
        control: Control,
    ) -> DrawPlan:
        requests: dict[int, DrawRequest] = {}
        allowances = replace(budgets, stop_at=math.inf).allowances()
        for place, row in enumerate(rows.tolist() if data.has_policy else ()):
            allowance, own = allowance_at(allowances, place), data.data(row)
            if not ((samples := allowance.samples) and fits_float32(own)):
                continue
            kind, start = data.chain(row, budgets.method), starts[place] or data.initial[row]
            chain = kind(own, _NO_POLICY, kind.tilt_params, start, allowance, control)
            if budgets.method == Method.SEARCH and not budgets.probe:
                share = budgets.weights[place] / budgets.weights.sum()
                affordable = (
                    share * (budgets.stop_at - time.monotonic()) / budgets.seconds_per_sample[place]
                )
                samples = max(int(min(samples, affordable)), 1)
            features = describe(*own) if self.encodes else None
            requests[place] = DrawRequest(
                chain,
                *kind.wants(chain.n, samples, budgets.probe),
                features,
                partial(data.policy, row, chain.n),
            )
        return DrawPlan(data, rows, starts, requests)

    def draw(self, plans: Sequence[DrawPlan], stop_at: float, control: Control) -> None:
        requests = [request for plan in plans for request in plan.requests.values()]
        self._drawer.fill(requests, stop_at, control)

    def finish(self, plan: DrawPlan, budgets: Budgets, control: Control) -> Outcomes:
        drawn, starts = Outcomes.blank(plan.starts, budgets.probe), list(plan.starts)
        for place, request in plan.requests.items():
            if routes := _judged(request):
                record(drawn, [place], [request.chain.outcome()])
                drawn.rollouts[place], elites = request.drawn, request.chain.elites
                starts[place] = drawn.solutions[place]._replace(elites=elites, drawn=routes)
        is_drawn = drawn.rollouts > 0
        left = np.where(
            is_drawn & (budgets.method != Method.SEARCH), 0, budgets.samples - drawn.rollouts
        )
        rest = replace(budgets, keys=budgets.keys ^ is_drawn, samples=left)
        outcomes = self._problem.improve(plan.data, plan.rows, starts, rest, control)
        is_done = is_drawn & (left == 0)
        for place in np.flatnonzero(is_done).tolist():
            outcomes.solutions[place] = drawn.solutions[place]
        if outcomes.probe and drawn.probe:
            outcomes.probe.rollout[is_drawn] = drawn.probe.rollout[is_drawn]
            for ours, theirs in zip(outcomes.probe, drawn.probe, strict=True):
                ours[is_done] = theirs[is_done]
        outcomes.rollouts += drawn.rollouts
        outcomes.gpu_rollouts, outcomes.seconds[is_drawn] = drawn.rollouts, 0.0
        return outcomes


def _judged(request: DrawRequest) -> list[Array]:
    """The best routes drawn, once the chain has been offered them at their costs in float64. None
    if float32 misjudged a limit."""
    if not request.drawn:
        return []
    metric, _, constraints, _ = request.chain.data
    routes = evaluate_all(metric, constraints, [*request.routes.values()])
    if routes[0][1] >= constraints.infeasible_cost > min(request.routes):
        return []
    for stops, cost in routes:
        request.chain.offer(stops, cost)
    return [stops for stops, _ in routes]
