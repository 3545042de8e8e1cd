"""The search for a fleet's routes: one long cooling from the best rollout."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.declared import jittable
from apportion_models.jit import kernel
from apportion_models.routing.data_list import DataList
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.fleet.owners import by_owner, heaviest_load, within_fleet
from apportion_models.routing.fleet.packing import pack
from apportion_models.routing.fleet.penalty_manager import anneal_fleet
from apportion_models.routing.policy.chain_batch import ChainBatch, ChainOutcome, chain_arguments
from apportion_models.routing.policy.tilt import TiltParams
from apportion_models.routing.search.base import Search
from apportion_models.routing.search.linked_routes import (
    LinkedRoutes,
    Penalties,
    link_routes,
    list_stops,
)
from apportion_models.routing.search.ruin_and_recreate import (
    RECORD_LENGTH,
    Annealer,
    Cooling,
    RuinParams,
    new_annealer,
)
from apportion_models.routing.vectors import total


class FleetParams(NamedTuple):
    rollouts: int = 16
    """The most, of which the search starts from the best."""
    rollout_share: float = 0.1
    """Of the budget."""
    probe_rollout_share: float = 0.5
    """Of a probe. Later rounds draw none."""
    temperature_factor: float = 0.05
    temperature_power: float = 0.3
    """The first temperature is factor * (moves per stop) ** power, in mean legs. A short search
    cannot afford to melt its start."""
    highest_temperature: float = 0.5
    last_temperature: float = 0.02
    window_temperature_scale: int = 3
    """Time windows make legs longer than the graph's."""
    ruin: RuinParams = RuinParams(strings=4, longest=6, beside=4)
    ruin_with_windows: RuinParams = RuinParams(strings=3, longest=10, beside=8)
    repair_share: float = 0.25
    """Of the budget, for a first cooling if the start is not feasible."""
    packing_share: float = 0.9
    """Of what is left then, for packing the loads if that has not helped."""
    spare_vehicle_share: float = 0.2
    """Of the vehicles in use, that are kept ready beside them."""
    fewest_spare_vehicles: int = 2


PARAMS = FleetParams()


class PenaltyParams(NamedTuple):
    """Each constraint has a scale on its penalty, which is updated after each lap of moves."""

    moves_between_updates: int = 50
    """At least; a large instance has a quarter of its stops."""
    penalty_increase: float = 1.1
    """The factor while some vehicle breaks the constraint."""
    penalty_decrease: float = 0.93
    """The factor while none does."""
    log_range: int = 40
    """A short search raises penalties faster, so that they can grow by e ** log_range."""
    largest_increase: float = 2.0
    legs_per_overload: float = 2.0
    """The first penalty for a mean load too many, in mean legs,"""
    trips_per_overload: float = 3.0
    """plus this many times that load's share of a trip from the depot."""


PENALTIES = PenaltyParams()


@jittable
def _rollouts(samples: int, probe: bool) -> int:
    share = PARAMS.probe_rollout_share if probe else PARAMS.rollout_share
    return min(math.ceil(share * samples), PARAMS.rollouts)


class FleetSearch(Search):
    moves_per_stop, seconds_per_stop = 1, 2e-6
    tilt_params = TiltParams(group=4, favoured=0.0, best=0.15, sampled=2.0, decay=0.9)

    @staticmethod
    @kernel
    def run_all(held: DataList, batch: ChainBatch) -> list[ChainOutcome]:
        indices = range(len(batch.places))
        return [FleetSearch(*chain_arguments(held, batch, index)).run() for index in indices]

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        return _rollouts(samples, probe), 1

    def spend(self) -> None:
        if not len(self.elites):
            probe = self.allowance.probe
            until = self.meter.after(1.0 if probe else PARAMS.rollout_share)
            self.draw_starts(_rollouts(self.meter.samples_left, probe), until)
        start = self.best
        if not self.is_feasible:
            start = self._cool(start, self.meter.after(PARAMS.repair_share))
        if not self.is_feasible:
            start = self._packed(start, self.meter.after(PARAMS.packing_share))
        self._cool(start, 1.0)

    def _usual_penalties(self, leg: float) -> Penalties:
        """Room in a vehicle is worth a detour, and a share of another trip from the depot."""
        constraints, trip = self.constraints, 0.0
        if constraints.capacity:
            trip = 2 * total(constraints.return_lengths) / self.n / constraints.capacity
        detour = PENALTIES.legs_per_overload * leg * constraints.per_load
        return Penalties(1.0, 1.0, 0.0, float(detour + PENALTIES.trips_per_overload * trip), 1.0)

    def _fleet(self, stops: Indices) -> LinkedRoutes:
        constraints = self.constraints
        stops, used = within_fleet(stops, constraints.loads, constraints.vehicles)
        spare = max(int(PARAMS.spare_vehicle_share * used), PARAMS.fewest_spare_vehicles)
        return link_routes(self.metric, constraints, stops, min(used + spare, constraints.vehicles))

    def _cool(self, stops: Indices, until: float) -> Indices:
        """Returns the best feasible solution that it met, or else its last."""
        _, cost = evaluate(self.metric, self.constraints, stops)
        route = self._fleet(stops)
        annealer = new_annealer(len(route.after), cost)
        self._anneal(route, annealer, until)
        if annealer.record[RECORD_LENGTH] >= 0:
            stops = list_stops(annealer.best_after, self.n)
        elif cost >= self.constraints.infeasible_cost:
            stops = list_stops(route.after, self.n)
        self.offer(*evaluate(self.metric, self.constraints, stops))
        return stops

    def _anneal(self, route: LinkedRoutes, annealer: Annealer, until: float) -> None:
        meter, unit, ruin = self.meter, total(self.data.graph.scale) / self.n, PARAMS.ruin
        usual, scales = self._usual_penalties(unit), np.ones(3)
        if len(self.constraints.times):
            unit, ruin = unit * PARAMS.window_temperature_scale, PARAMS.ruin_with_windows
        now = began = meter.progress
        moves, lap = meter.moves_until(until), max(PENALTIES.moves_between_updates, self.n // 4)
        step = min(PENALTIES.log_range * lap / moves, math.log(PENALTIES.largest_increase))
        up, down = max(PENALTIES.penalty_increase, math.exp(step)), PENALTIES.penalty_decrease
        first = PARAMS.temperature_factor * (moves / self.n) ** PARAMS.temperature_power
        first, last = min(first, PARAMS.highest_temperature), PARAMS.last_temperature
        while now < until:
            temperature = first * (last / first) ** ((now - began) / (until - began))
            factor = (last / temperature) ** (1 / meter.moves_until(until))
            cooling = Cooling(self.new_key(), meter.slice(until), unit * temperature, factor)
            anneal_fleet(self.data, usual, scales, ruin, cooling, route, annealer, lap, up, down)
            meter.charge(cooling.moves)
            if self.is_watched and annealer.record[RECORD_LENGTH] >= 0:
                self.show(list_stops(annealer.best_after, self.n))
            now = meter.progress

    def _packed(self, stops: Indices, until: float) -> Indices:
        """The same routes, with stops moved between them until their loads fit."""
        route, loads, capacity = (
            self._fleet(stops),
            self.constraints.loads,
            self.constraints.capacity,
        )
        owners, vehicles = route.vehicle[: self.n].astype(np.int64), len(route.vehicle_totals)
        neighbours = self.data.graph.neighbours
        while self.has_time(until) and vehicles > 1:
            if heaviest_load(loads, owners, vehicles) <= capacity:
                break
            key, moves = self.new_key(), self.meter.slice(until)
            self.meter.charge(pack(loads, capacity, neighbours, owners, vehicles, key, moves))
        stops = by_owner(stops, owners, vehicles)
        self.offer(*evaluate(self.metric, self.constraints, stops))
        return stops
