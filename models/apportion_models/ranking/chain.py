"""One chain of work on an instance: its meter, its tilt, and its best solution."""

import math

import numpy as np

from apportion_models.arrays import Key, Reals, Singles, SingleTable
from apportion_models.budgets import Allowance, step_key
from apportion_models.control import Control
from apportion_models.jit import kernel
from apportion_models.meter import Meter
from apportion_models.ranking.model import Elite, Memory, Model, Solution, best_of
from apportion_models.ranking.scorer import (
    UNTILTED,
    Draws,
    Policy,
    Tilt,
    tempered,
)
from apportion_models.tilt_weights import weigh

_GROUP_SECONDS = 0.01  # Of a group of rollouts, between looks at the clock and the control.


class Chain:
    """It never ends worse than it started."""

    def __init__(
        self,
        model: Model,
        policy: Policy,
        start: Solution | None,
        allowance: Allowance,
        control: Control,
    ) -> None:
        self._model, self._policy, self._allowance = model, policy, allowance
        self._control, self._keys_used = control, 0
        self.meter = Meter(allowance, control, model.moves_per_sample, model.seconds_per_sample)
        self.best = Elite(start.cost, start.choices) if start else Elite(math.inf, UNTILTED.guide)
        self.memory = start.memory if start else Memory()
        self.rollout_costs: list[float] = []
        self.searched_costs: list[float] = []

    @property
    def is_proven(self) -> bool:
        return self.best.cost <= self._model.bound

    def has_time(self, until: float = 1.0) -> bool:
        """Always, while there is no solution yet."""
        return self.best.cost == math.inf or (not self.is_proven and self.meter.progress < until)

    def new_key(self) -> Key:
        self._keys_used += 1
        return step_key(self._allowance, self._keys_used)

    def offer(self, found: Elite) -> None:
        """Its choices must not change afterwards."""
        if found.cost < self.best.cost:
            self.best = found
        if self._control.is_due(self._allowance.instance):
            self._control.show(self._allowance.instance, self.solution())

    def solution(self) -> Solution:
        moves = self.memory.moves + self.meter.moves
        return self._model.solution_of(self.best, self.memory._replace(moves=moves))

    def sample(self, count: int, is_tilted: bool) -> Elite:
        """The best of up to so many rollouts, and of at least one."""
        model, best = self._model, Elite(math.inf, UNTILTED.guide)
        group = min(model.tilt_params.group, math.ceil(_GROUP_SECONDS / model.seconds_per_rollout))
        while best.cost == math.inf or (count > 0 and self.has_time()):
            size = max(min(group, count, self.meter.rollouts_left()), 1)
            policy, tilt = self._tilted() if is_tilted else (self._policy, UNTILTED)
            draws = model.draw(policy, tilt, self.new_key(), size)
            self.meter.charge(0, size)
            count -= size
            if self._allowance.probe:
                self.rollout_costs += draws.costs.tolist()
            if is_tilted:
                self._update_tilt(draws)
            best = min(best, best_of(draws), key=lambda each: each.cost)
            self.offer(best)
        return best

    def _tilted(self) -> tuple[Policy, Tilt]:
        how, drawn = self._model.tilt_params, self.memory.rollouts
        share = drawn / (drawn + how.half_strength)
        tilt = Tilt(self.memory.tilt, share * how.strength, self.best.choices)
        return tempered(self._policy, 1 + share * (how.trust - 1)), tilt

    def _update_tilt(self, draws: Draws) -> None:
        how, memory, best_row = self._model.tilt_params, self.memory, draws.costs.argmin()
        if (cost := float(draws.costs[best_row])) <= memory.best_rollout:
            memory = memory._replace(best_rollout=cost, best_values=draws.values[best_row].copy())
        favoured = favoured_values(draws.values, draws.costs, draws.log_probabilities)
        values = favoured + how.best * (memory.best_values - favoured)
        if memory.rollouts:
            values = memory.tilt + how.rate * (values - memory.tilt)
        self.memory = memory._replace(tilt=values, rollouts=memory.rollouts + len(draws.costs))


@kernel
def favoured_values(values: SingleTable, costs: Reals, log_probabilities: Singles) -> Singles:
    """The mean of a group's rows, by their tilt weights."""
    weights, mean = np.empty(len(costs), np.float32), np.zeros(values.shape[1], np.float32)
    weigh(costs / max(costs.max(), 1e-300), log_probabilities, weights)
    for row in range(len(costs)):
        for item in range(len(mean)):
            mean[item] += weights[row] * values[row, item]
    return mean
