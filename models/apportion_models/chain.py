"""One chain of work on an instance, and the two methods that only sample."""

import time
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from apportion_models.control import Control
from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.jit import Array
from apportion_models.kernels.rollout import Rollouts
from apportion_models.kernels.tilt import UNTILTED, Tilting, sample_tilted
from apportion_models.kernels.walk import SLOTS
from apportion_models.ledger import KEPT, Evidence
from apportion_models.meter import Meter
from apportion_models.problem import Outcome, Work
from apportion_models.progress import Prepared, RouteProgress

STEPS_PER_DRAW, _TIMED_STEPS_PER_DRAW = 50_000, 5000  # About 10 ms and 1 ms.


class Chain(ABC):
    """Holds the best route and the tilt. It never ends worse than it started."""

    tilting: ClassVar[Tilting]
    moves_per_stop: ClassVar[int] = 1
    """Of search, in one sample."""
    seconds_per_stop: ClassVar[float]
    """About what a sample takes."""

    def __init__(
        self,
        prepared: Prepared,
        start: RouteProgress | None,
        work: Work,
        control: Control,
    ) -> None:
        self.prepared, self.terrain = prepared, prepared.terrain
        self.n, start = len(prepared.terrain.graph.scale), start or prepared.initial
        self.work, self.meter = work, Meter(work, control, self.moves_per_stop * self.n, self.n)
        self.control = control
        self.best, self.cost = np.empty(0, np.uint32), np.inf
        self.elites: list[Array] = []
        self.drawn: list[Array] = []
        self.field: list[Array] = []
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

    def run(self) -> Outcome:
        started = time.monotonic()
        self.spend()
        outcome = self.outcome(self.meter.rollouts, self.meter.search_samples)
        return replace(outcome, seconds=time.monotonic() - started)

    def outcome(self, rollouts: int, search_samples: int) -> Outcome:
        progress = RouteProgress(self.best, self.cost, self.is_feasible, self.bias)
        if not self.work.probe:
            return Outcome(progress, rollouts, search_samples)
        ceiling = self.terrain.rules.ceiling
        drawn = [cost for cost in self.rollout_costs[:KEPT] if cost < ceiling]
        searched = [cost for cost in self.searched_costs[:KEPT] if cost < ceiling]
        mean = sum(drawn) / len(drawn) if drawn else np.nan
        evidence = Evidence(np.array(searched or drawn), mean, len(self.best) / self.n)
        progress = replace(progress, elites=(self.best, *self.field))
        return Outcome(progress, rollouts, search_samples, evidence)

    @property
    def is_feasible(self) -> bool:
        return bool(self.cost < self.terrain.rules.ceiling)

    def note_rollouts(self, costs: Array) -> None:
        if self.work.probe and len(self.rollout_costs) < KEPT:
            self.rollout_costs += costs[:KEPT].tolist()

    def has_time(self, until: float = 1.0) -> bool:
        """Always, while there is no route yet."""
        return not len(self.best) or self.meter.progress < until

    def new_key(self) -> np.uint64:
        self.keys_used += 1
        return np.uint64((self.work.key + (self.keys_used << 32)) % 2**64)

    def offer(self, stops: Array, cost: float) -> None:
        if cost < self.cost:
            self.best, self.cost = stops.copy(), float(cost)
        if self.is_watched:
            self.show(self.best)

    @property
    def is_watched(self) -> bool:
        return self.work.instance is not None and self.control.is_due(self.work.instance)

    def show(self, stops: Array) -> None:
        """To a watcher. It changes nothing here, so a streamed answer equals a plain one."""
        if len(stops) and self.work.instance is not None:
            shown = appraised(self.terrain.metric, self.terrain.rules, stops.copy())
            self.control.show(self.work.instance, *shown)

    def offer_stops(self, stops: Array) -> None:
        self.offer(*appraised(self.terrain.metric, self.terrain.rules, stops))

    def guide(self) -> tuple[Array, float]:
        """The route toward which rollouts lean, and the cost below which one takes its place."""
        return self.best, self.cost

    def draw(self, most: int) -> Rollouts:
        """At least one rollout, and as many more as fit in a slice."""
        steps = STEPS_PER_DRAW if self.work.stop_at is None else _TIMED_STEPS_PER_DRAW
        count = max(1, min(most, steps // self.n, self.meter.rollouts_left()))
        policy, key, (guide, cost) = self.prepared.encode(), self.new_key(), self.guide()
        out = sample_tilted(self.terrain, policy, self.tilting, self.bias, key, count, guide, cost)
        self.meter.charge(rollouts=count)
        self.note_rollouts(out.costs)
        row = out.costs.argmin()
        self.offer(out.stops[row, : out.sizes[row]], out.costs[row])
        return out


class PolicyChain(Chain):
    tilting, seconds_per_stop = UNTILTED, 2e-7

    def spend(self) -> None:
        while self.has_time():
            self.draw(self.meter.samples_left)


class TiltedChain(PolicyChain):
    tilting = Tilting(group=8, favoured=2.0, best=1.0, sampled=2.0, decay=0.8)
