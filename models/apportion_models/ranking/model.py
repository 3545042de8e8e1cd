"""What a problem supplies for each instance, and the solutions that work on it hands over."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from apportion_models.arrays import Key
from apportion_models.jit import Array
from apportion_models.ranking.encoder import Graph
from apportion_models.ranking.scorer import (
    NO_REPLAY,
    UNLEARNED,
    UNTILTED,
    Draws,
    Policy,
    Replay,
    Tilt,
    new_draws,
)

if TYPE_CHECKING:
    from apportion_models.ranking.chain import Chain


class TiltParams(NamedTuple):
    group: int
    """Rollouts between two updates."""
    rate: float
    """The share of the way that the tilt's values move in an update."""
    best: float
    """The share of that pull which is toward the best rollout so far. The rest is toward the
    group's, by their tilt weights."""
    strength: float
    """That a chain's tilt approaches."""
    half_strength: float
    """The rollouts after which it has half of that."""
    trust: float = 1.0
    """What the network's scores are multiplied by at that strength. Less keeps draws varied."""


class Elite(NamedTuple):
    """A good solution, to relink with others."""

    cost: float
    choices: Array


class Memory(NamedTuple):
    """What a later round goes on from."""

    tilt: Array = UNTILTED.values
    best_values: Array = UNTILTED.values
    """Of the best rollout, whose cost is next."""
    best_rollout: float = math.inf
    rollouts: int = 0
    moves: int = 0
    elites: tuple[Elite, ...] = ()


class Solution(NamedTuple):
    choices: Array
    answer: Array
    """The same in the caller's terms, such as the start of each operation."""
    cost: float
    feasible: bool
    bound: float
    """No solution costs less."""
    memory: Memory = Memory()


class Model(ABC):
    """One instance, compiled. Threads may share it."""

    tilt_params: ClassVar[TiltParams]
    items: int
    most_steps: int
    bound: float
    """A solution that costs no more is optimal."""
    infeasible_cost: float
    """From this on, a solution breaks a constraint."""
    moves_per_sample: int
    seconds_per_sample: float
    """Of search, on a usual core."""
    seconds_per_rollout: float

    @abstractmethod
    def describe(self) -> Graph: ...

    @abstractmethod
    def roll_out(self, policy: Policy, tilt: Tilt, key: Key, draws: Draws, replay: Replay) -> None:
        """Fill in every row of `draws`."""

    @abstractmethod
    def search(self, chain: Chain) -> None:
        """Use all that is on its meter."""

    @abstractmethod
    def answer(self, choices: Array) -> Array:
        """As in `Solution`."""

    def draw(self, policy: Policy, tilt: Tilt, key: Key, count: int) -> Draws:
        draws = new_draws(count, self.items, self.most_steps)
        self.roll_out(policy, tilt, key, draws, NO_REPLAY)
        return draws

    def rough(self) -> Elite:
        """Any solution, quickly."""
        return best_of(self.draw(UNLEARNED, UNTILTED, np.uint64(0), 1))

    def solution_of(self, found: Elite, memory: Memory) -> Solution:
        cost, choices = found
        return Solution(
            choices, self.answer(choices), cost, cost < self.infeasible_cost, self.bound, memory
        )


def best_of(draws: Draws) -> Elite:
    row = draws.costs.argmin()
    return Elite(float(draws.costs[row]), draws.choices[row, : draws.sizes[row]].copy())
