"""One job shop, compiled."""

import math

from apportion.job_shop import JobShop
from apportion_models.arrays import Key
from apportion_models.jit import Array
from apportion_models.job_shop.dispatching import roll_out
from apportion_models.job_shop.features import describe_shop
from apportion_models.job_shop.operations import operations_of
from apportion_models.job_shop.relinking import Population
from apportion_models.job_shop.shop import compile_shop, starts_of
from apportion_models.ranking.chain import Chain
from apportion_models.ranking.encoder import Graph
from apportion_models.ranking.model import Model, TiltParams
from apportion_models.ranking.scorer import Draws, Policy, Replay, Tilt

MOVES_PER_SAMPLE = 400


def seconds_per_sample[Size: (float, Array)](operations: Size) -> Size:
    return MOVES_PER_SAMPLE * (5e-7 + 1.8e-9 * operations)


def seconds_per_rollout[Size: (float, Array)](operations: Size) -> Size:
    return 5e-6 + 1.7e-7 * operations


class ShopModel(Model):
    tilt_params = TiltParams(
        group=8, rate=0.5, best=0.9, strength=1.5, half_strength=200, trust=0.25
    )
    infeasible_cost, moves_per_sample = math.inf, MOVES_PER_SAMPLE

    def __init__(self, instance: JobShop) -> None:
        self._operations = operations_of(instance)
        self.shop, self._tick = compile_shop(self._operations)
        self.items = self.most_steps = len(self.shop.ticks) - 1
        self.bound = self.shop.bound * self._tick
        self.seconds_per_sample = seconds_per_sample(float(self.items))
        self.seconds_per_rollout = seconds_per_rollout(float(self.items))

    def describe(self) -> Graph:
        return describe_shop(self.shop)

    def roll_out(self, policy: Policy, tilt: Tilt, key: Key, draws: Draws, replay: Replay) -> None:
        roll_out(self.shop, policy, tilt, key, draws, replay)
        draws.costs[:] *= self._tick

    def search(self, chain: Chain) -> None:
        Population(self.shop, self._tick, chain).evolve()

    def answer(self, choices: Array) -> Array:
        return starts_of(self.shop, self._operations, choices)
