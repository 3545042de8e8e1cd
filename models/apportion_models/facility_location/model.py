"""One facility location instance, compiled."""

from functools import cached_property

import numpy as np

from apportion.facility_location import FacilityLocation
from apportion_models.arrays import Key
from apportion_models.facility_location.assignment import new_assignment
from apportion_models.facility_location.features import describe_region, near_sites
from apportion_models.facility_location.opening import PASSES, Scale, roll_out
from apportion_models.facility_location.region import compile_region
from apportion_models.facility_location.search import Search
from apportion_models.jit import Array
from apportion_models.ranking.chain import Chain
from apportion_models.ranking.encoder import Graph
from apportion_models.ranking.model import Elite, Model, TiltParams
from apportion_models.ranking.scorer import (
    Draws,
    Policy,
    Replay,
    Tilt,
)
from apportion_models.routing.metric import MATRIX

_CANDIDATES, _ROUGH_CANDIDATES = 12, 2  # Of a step: of a rollout, and of the first, rough one.


def seconds_per_sample(customers: int, sites: int) -> float:
    return 1e-4 + 1e-6 * (customers + sites)


def seconds_per_move(customers: int, opened: float, is_table: bool) -> float:
    looked_at = 0.6 * customers if is_table else 4 * customers**0.5
    return float(4e-7 + 1.6e-9 * looked_at + 3e-8 * customers / opened)


def seconds_per_rollout(customers: int, opened: float, is_table: bool) -> float:
    """Its early steps each reach more customers. A candidate takes about half of a move."""
    moves = seconds_per_move(customers, opened / np.log(3 * opened), is_table)
    return float(1e-5 + _CANDIDATES / 2 * opened * moves)


class RegionModel(Model):
    tilt_params = TiltParams(group=8, rate=0.5, best=0.5, strength=6.0, half_strength=50)

    def __init__(self, instance: FacilityLocation) -> None:
        self.region, self.infeasible_cost = region, _ = compile_region(instance)
        (n, m), is_table = instance.shape, region.kind == MATRIX
        self.items, self.most_steps = m + 1, region.site_count or (m + 1) * PASSES
        self.scale = Scale(_ROUGH_CANDIDATES, 1.0, 1.0, 1.0, 1.0)
        self._rough = cost, sites = super().rough()
        opened, demand = float(len(sites)), float(region.demands.sum()) or 1.0
        service = max(cost - region.opening[sites].sum(), 1e-6 * cost) or 1.0
        self.scale = Scale(
            _CANDIDATES, opened, (cost or 1) / opened, demand / opened, service / demand
        )
        has_choice = (
            m > 1 and region.site_count != m and region.required.sum() < (region.site_count or m)
        )
        self.bound = 0.0 if has_choice else cost * (1 + 1e-9)
        self.seconds_per_sample = seconds_per_sample(n, m)
        self.seconds_per_rollout = seconds_per_rollout(n, opened, is_table)
        self.moves_per_sample = int(self.seconds_per_sample / seconds_per_move(n, opened, is_table))

    @cached_property
    def near(self) -> Array:
        return near_sites(self.region)

    def rough(self) -> Elite:
        return self._rough

    def describe(self) -> Graph:
        return describe_region(self.region, self.scale, self.near)

    def roll_out(self, policy: Policy, tilt: Tilt, key: Key, draws: Draws, replay: Replay) -> None:
        roll_out(
            self.region, self.scale, policy, tilt, key, draws, replay, new_assignment(self.region)
        )

    def search(self, chain: Chain) -> None:
        Search(self.region, self.near, chain).run(self._rough)

    def answer(self, choices: Array) -> Array:
        return np.sort(choices).astype(np.int64)
