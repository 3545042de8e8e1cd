"""One chain of work on an instance, and the two methods that only sample.

A chain is a `Structure`. Short ones run in a kernel, many in one call. A long one runs the same
code in Python, where it can hear from the control.
"""

import math
import time
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from apportion_models.arrays import Indices, Key, Reals, SingleTable
from apportion_models.budgets import NO_INSTANCE, Allowance, step_key
from apportion_models.control import Control
from apportion_models.declared import jittable, python_only
from apportion_models.jit import kernel
from apportion_models.meter import SLICES, Meter
from apportion_models.prediction.sample_stats import KEPT_ATTEMPTS
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.data_list import DataList
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.metric import Metric
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.chain_batch import ChainBatch, ChainOutcome, chain_arguments
from apportion_models.routing.policy.decoder import Policy
from apportion_models.routing.policy.rollout import Rollouts
from apportion_models.routing.policy.tilt import UNTILTED, TiltParams, sample_tilted
from apportion_models.routing.solution import RouteSolution, no_routes
from apportion_models.routing.vectors import least
from apportion_models.structure import Structure

STEPS_PER_DRAW = 50_000  # About 10 ms of rollouts, between looks at the control.
_TIMED_STEPS_PER_DRAW = 5000  # Under a time limit.


class Chain(Structure, ABC):
    """Holds the best route and the tilt. It never ends worse than it started."""

    tilt_params: ClassVar[TiltParams]
    moves_per_stop: ClassVar[int] = 1
    """Of search, in one sample."""
    seconds_per_stop: ClassVar[float]
    """About what a sample takes."""
    run_all: ClassVar[Any] = None
    """The kernel that runs a `ChainBatch` of these, if there is one."""

    data: ProblemData
    metric: Metric
    constraints: Constraints
    policy: Policy
    how: TiltParams
    n: int
    allowance: Allowance
    control: Control
    meter: Meter
    best: Indices
    cost: float
    bias: SingleTable
    elites: list[Indices]
    drawn: list[Indices]
    population: list[Indices]
    """The routes that a probe leaves for the next round to go on from."""
    rollout_costs: list[float]
    searched_costs: list[float]
    keys_used: int
    started: float

    def __init__(
        self,
        data: ProblemData,
        policy: Policy,
        how: TiltParams,
        start: RouteSolution,
        allowance: Allowance,
        control: Control,
    ) -> None:
        self.data, self.metric, self.constraints = data, data.metric, data.constraints
        self.policy, self.n, self.started = policy, len(data.graph.scale), time.monotonic()
        self.how, self.allowance, self.control, self.keys_used = how, allowance, control, 0
        self.meter = Meter(
            allowance, control, self.moves_per_stop * self.n, SLICES.seconds_per_stop * self.n
        )
        self.best, self.cost = start.stops, start.cost
        self.bias = start.bias.copy() if len(start.bias) else np.zeros((self.n, SLOTS), np.float32)
        self.elites, self.drawn, self.population = start.elites[:], start.drawn[:], no_routes()
        if len(start.stops) and not len(start.elites) + len(start.drawn):
            self.elites.append(start.stops)
        self.rollout_costs, self.searched_costs = no_costs(), no_costs()

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        """The rollouts that a GPU should draw first, and how many of the best to hand over."""
        return samples, 1

    @abstractmethod
    def spend(self) -> None:
        """Use all that is on the meter."""

    def run(self) -> ChainOutcome:
        self.spend()
        return self.outcome()

    def outcome(self) -> ChainOutcome:
        elites = self.population[:]
        if self.allowance.probe:
            elites.insert(0, self.best)
        solution = RouteSolution(
            self.best, self.cost, self.is_feasible, self.bias, elites, no_routes()
        )
        drawn, searched = self._feasible(self.rollout_costs), self._feasible(self.searched_costs)
        meter, seconds = self.meter, time.monotonic() - self.started
        return ChainOutcome(
            solution, meter.rollouts, meter.search_samples, seconds, drawn, searched
        )

    def _feasible(self, costs: list[float]) -> list[float]:
        ceiling = self.constraints.infeasible_cost
        return [cost for cost in costs[:KEPT_ATTEMPTS] if cost < ceiling]

    @property
    def is_feasible(self) -> bool:
        return bool(self.cost < self.constraints.infeasible_cost)

    def note_rollouts(self, costs: Reals) -> None:
        for cost in costs[: (KEPT_ATTEMPTS - len(self.rollout_costs)) * self.allowance.probe]:
            self.rollout_costs.append(float(cost))

    def has_time(self, until: float = 1.0) -> bool:
        """Always, while there is no route yet."""
        return not len(self.best) or self.meter.progress < until

    def new_key(self) -> Key:
        self.keys_used += 1
        return step_key(self.allowance, self.keys_used)

    def offer(self, stops: Indices, cost: float) -> None:
        if cost < self.cost:
            self.best, self.cost = stops.copy(), float(cost)
        if self.is_watched:
            self.show(self.best)

    @property
    def is_watched(self) -> bool:
        instance = self.allowance.instance
        return instance != NO_INSTANCE and self.control.is_due(instance)

    @python_only
    def show(self, stops: Indices) -> None:
        """To a watcher. It changes nothing here, so a streamed answer equals a plain one."""
        if len(stops):
            shown = evaluate(self.metric, self.constraints, stops.copy())
            self.control.show(self.allowance.instance, RouteSolution(*shown))

    def guide(self) -> tuple[Indices, float]:
        """The route toward which rollouts lean, and the cost below which one takes its place."""
        return self.best, self.cost

    def draw(self, most: int) -> Rollouts:
        """At least one rollout, and as many more as fit in a slice."""
        steps = STEPS_PER_DRAW if self.allowance.stop_at == math.inf else _TIMED_STEPS_PER_DRAW
        count = max(1, min(most, steps // self.n, self.meter.rollouts_left()))
        key, (guide, cost) = self.new_key(), self.guide()
        out = sample_tilted(self.data, self.policy, self.how, self.bias, key, count, guide, cost)
        self.meter.charge(0, count)
        self.note_rollouts(out.costs)
        row = least(out.costs)
        self.offer(out.stops[row, : out.sizes[row]], out.costs[row])
        return out


@jittable
def no_costs() -> list[float]:
    """An empty list whose type a kernel knows."""
    return [0.0 for _ in range(0)]


class PolicyChain(Chain):
    tilt_params, seconds_per_stop = UNTILTED, 2e-7

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [PolicyChain(*chain_arguments(held, batch, index)).run() for index in indices]

    def spend(self) -> None:
        while self.has_time():
            self.draw(self.meter.samples_left)


class TiltedChain(PolicyChain):
    tilt_params = TiltParams(group=8, favoured=2.0, best=1.0, sampled=2.0, decay=0.8)

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [TiltedChain(*chain_arguments(held, batch, index)).run() for index in indices]
