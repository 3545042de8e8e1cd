"""One chain of work on an instance, and the two methods that only sample."""

import time
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from apportion_models.budgets import Allowance
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.meter import Meter
from apportion_models.prediction.sample_stats import KEPT_ATTEMPTS
from apportion_models.problem import Outcomes
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.rollout import Rollouts
from apportion_models.routing.policy.tilt import UNTILTED, TiltParams, sample_tilted
from apportion_models.routing.solution import Prepared, RouteSolution

STEPS_PER_DRAW = 50_000  # About 10 ms of rollouts, between looks at the control.
_TIMED_STEPS_PER_DRAW = 5000  # Under a time limit.


class Chain(ABC):
    """Holds the best route and the tilt. It never ends worse than it started."""

    tilt_params: ClassVar[TiltParams]
    moves_per_stop: ClassVar[int] = 1
    """Of search, in one sample."""
    seconds_per_stop: ClassVar[float]
    """About what a sample takes."""

    def __init__(
        self,
        prepared: Prepared,
        start: RouteSolution | None,
        allowance: Allowance,
        control: Control,
    ) -> None:
        self.prepared, self.data = prepared, prepared.data
        self.n, start = len(prepared.data.graph.scale), start or prepared.initial
        self.allowance, self.meter = (
            allowance,
            Meter(allowance, control, self.moves_per_stop * self.n, self.n),
        )
        self.control = control
        self.best, self.cost = np.empty(0, np.uint32), np.inf
        self.elites: list[Array] = []
        self.drawn: list[Array] = []
        self.population: list[Array] = []
        """The routes that a probe leaves for the next round to go on from."""
        self.rollout_costs: list[float] = []
        self.searched_costs: list[float] = []
        self.bias, self.keys_used = np.zeros((self.n, SLOTS), np.float32), 0
        if start is not None:
            self.best, self.cost = start.stops, start.cost
            self.drawn = list(start.drawn)
            self.elites = list(start.elites or ([] if start.drawn else [start.stops]))
            if start.bias is not None:
                self.bias[:] = start.bias

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        """The rollouts that a GPU should draw first, and how many of the best to hand over."""
        return samples, 1

    @abstractmethod
    def spend(self) -> None:
        """Use all that is on the meter."""

    def run(self, outcomes: Outcomes, row: int) -> None:
        started = time.monotonic()
        self.spend()
        self.record(outcomes, row)
        outcomes.rollouts[row] = self.meter.rollouts
        outcomes.search_samples[row] = self.meter.search_samples
        outcomes.seconds[row] = time.monotonic() - started

    def record(self, outcomes: Outcomes, row: int) -> None:
        """The solution, and what a probe saw."""
        elites = (self.best, *self.population) if outcomes.probe else ()
        outcomes.solutions[row] = RouteSolution(
            self.best, self.cost, self.is_feasible, self.bias, elites
        )
        if seen := outcomes.probe:
            infeasible_cost = self.data.constraints.infeasible_cost
            drawn, searched = (
                [cost for cost in costs[:KEPT_ATTEMPTS] if cost < infeasible_cost]
                for costs in (self.rollout_costs, self.searched_costs)
            )
            seen.attempts[row, : len(searched or drawn)] = searched or drawn
            seen.rollout[row] = sum(drawn) / len(drawn) if drawn else np.nan
            seen.coverage[row] = len(self.best) / self.n

    @property
    def is_feasible(self) -> bool:
        return bool(self.cost < self.data.constraints.infeasible_cost)

    def note_rollouts(self, costs: Array) -> None:
        if self.allowance.probe and len(self.rollout_costs) < KEPT_ATTEMPTS:
            self.rollout_costs += costs[:KEPT_ATTEMPTS].tolist()

    def has_time(self, until: float = 1.0) -> bool:
        """Always, while there is no route yet."""
        return not len(self.best) or self.meter.progress < until

    def new_key(self) -> np.uint64:
        self.keys_used += 1
        return np.uint64((self.allowance.key + (self.keys_used << 32)) % 2**64)

    def offer(self, stops: Array, cost: float) -> None:
        if cost < self.cost:
            self.best, self.cost = stops.copy(), float(cost)
        if self.is_watched:
            self.show(self.best)

    @property
    def is_watched(self) -> bool:
        return self.allowance.instance is not None and self.control.is_due(self.allowance.instance)

    def show(self, stops: Array) -> None:
        """To a watcher. It changes nothing here, so a streamed answer equals a plain one."""
        if len(stops) and self.allowance.instance is not None:
            shown = evaluate(self.data.metric, self.data.constraints, stops.copy())
            self.control.show(self.allowance.instance, RouteSolution(*shown))

    def offer_stops(self, stops: Array) -> None:
        self.offer(*evaluate(self.data.metric, self.data.constraints, stops))

    def guide(self) -> tuple[Array, float]:
        """The route toward which rollouts lean, and the cost below which one takes its
        place."""
        return self.best, self.cost

    def draw(self, most: int) -> Rollouts:
        """At least one rollout, and as many more as fit in a slice."""
        steps = STEPS_PER_DRAW if self.allowance.stop_at is None else _TIMED_STEPS_PER_DRAW
        count = max(1, min(most, steps // self.n, self.meter.rollouts_left()))
        policy, key, (guide, cost) = self.prepared.encode(), self.new_key(), self.guide()
        out = sample_tilted(self.data, policy, self.tilt_params, self.bias, key, count, guide, cost)
        self.meter.charge(rollouts=count)
        self.note_rollouts(out.costs)
        row = out.costs.argmin()
        self.offer(out.stops[row, : out.sizes[row]], out.costs[row])
        return out


class PolicyChain(Chain):
    tilt_params, seconds_per_stop = UNTILTED, 2e-7

    def spend(self) -> None:
        while self.has_time():
            self.draw(self.meter.samples_left)


class TiltedChain(PolicyChain):
    tilt_params = TiltParams(group=8, favoured=2.0, best=1.0, sampled=2.0, decay=0.8)
