"""The search for a fleet's routes: one long cooling from the best rollout."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.fleet.packing import pack
from apportion_models.routing.fleet.penalty_manager import anneal_fleet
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
    Cooling,
    RuinParams,
    new_annealer,
)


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


class FleetSearch(Search):
    moves_per_stop, seconds_per_stop = 1, 2e-6
    tilt_params = TiltParams(group=4, favoured=0.0, best=0.15, sampled=2.0, decay=0.9)

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        share = PARAMS.probe_rollout_share if probe else PARAMS.rollout_share
        return min(math.ceil(share * samples), PARAMS.rollouts), 1

    def spend(self) -> None:
        if not self.elites:
            count, _ = self.wants(self.n, self.meter.samples_left, self.allowance.probe)
            self.draw_starts(
                count, self.meter.after(1 if self.allowance.probe else PARAMS.rollout_share)
            )
        start = self.best
        if not self.is_feasible:
            start = self._cool(start, self.meter.after(PARAMS.repair_share))
        if not self.is_feasible:
            start = self._packed(start, self.meter.after(PARAMS.packing_share))
        self._cool(start, 1.0)

    @cached_property
    def _leg(self) -> float:
        return float(self.data.graph.scale.mean())

    @cached_property
    def _price_of_load(self) -> float:
        """Room in a vehicle is worth a detour, and a share of another trip from the depot."""
        constraints = self.data.constraints
        trip = (
            2 * float(constraints.return_lengths.mean()) / constraints.capacity
            if constraints.capacity
            else 0.0
        )
        return float(
            PENALTIES.legs_per_overload * self._leg * constraints.per_load
            + PENALTIES.trips_per_overload * trip
        )

    def _fleet(self, stops: Array) -> LinkedRoutes:
        """Routes beyond the fleet are joined to the lightest of the others."""
        constraints, starts = self.data.constraints, np.flatnonzero(stops == 0)
        if len(starts) > constraints.vehicles:
            routes = np.split(stops, starts[1:])
            routes.sort(key=lambda route: -constraints.loads[route].sum())
            kept, extra = routes[: constraints.vehicles], routes[constraints.vehicles :]
            for index, route in enumerate(extra):
                host = -1 - index % len(kept)
                kept[host] = np.append(kept[host], route[1:])
            stops = np.concatenate(kept)
        vehicles = len(starts) + max(
            int(PARAMS.spare_vehicle_share * len(starts)), PARAMS.fewest_spare_vehicles
        )
        return link_routes(
            self.data.metric, constraints, stops, min(vehicles, constraints.vehicles)
        )

    def _cool(self, stops: Array, until: float) -> Array:
        """Returns the best feasible solution that it met, or else its last."""
        meter, constraints, route = self.meter, self.data.constraints, self._fleet(stops)
        (cost,) = self.costs_of([stops])
        annealer = new_annealer(len(route.after), cost)
        usual = Penalties(1.0, 1.0, 0.0, self._price_of_load, 1.0)
        ruin_params, lap = (
            PARAMS.ruin_with_windows if len(constraints.times) else PARAMS.ruin,
            max(PENALTIES.moves_between_updates, self.n // 4),
        )
        began, moves, scales = meter.progress, meter.moves_until(until), np.ones(3)
        up = max(
            PENALTIES.penalty_increase,
            math.exp(min(PENALTIES.log_range * lap / moves, math.log(PENALTIES.largest_increase))),
        )
        first = min(
            PARAMS.temperature_factor * (moves / self.n) ** PARAMS.temperature_power,
            PARAMS.highest_temperature,
        )
        unit = self._leg * (PARAMS.window_temperature_scale if len(constraints.times) else 1)
        while (now := meter.progress) < until:
            temperature = first * (PARAMS.last_temperature / first) ** (
                (now - began) / (until - began)
            )
            factor = (PARAMS.last_temperature / temperature) ** (1 / meter.moves_until(until))
            cooling = Cooling(self.new_key(), meter.slice(until), unit * temperature, factor)
            anneal_fleet(
                self.data,
                usual,
                scales,
                ruin_params,
                cooling,
                route,
                annealer,
                lap,
                up,
                PENALTIES.penalty_decrease,
            )
            meter.charge(cooling.moves)
            if self.is_watched and annealer.record[RECORD_LENGTH] >= 0:
                self.show(list_stops(annealer.best_after, self.n))
        if annealer.record[RECORD_LENGTH] >= 0:
            stops = list_stops(annealer.best_after, self.n)
        elif cost >= constraints.infeasible_cost:
            stops = list_stops(route.after, self.n)
        self.offer_stops(stops)
        return stops

    def _packed(self, stops: Array, until: float) -> Array:
        """The same routes, with stops moved between them until their loads fit."""
        constraints, route = self.data.constraints, self._fleet(stops)
        owner, vehicles = route.vehicle[: self.n].astype(np.int64), len(route.vehicle_totals)
        while self.has_time(until) and vehicles > 1:
            if np.bincount(owner, constraints.loads).max() <= constraints.capacity:
                break
            moves = self.meter.slice(until)
            self.meter.charge(
                pack(
                    constraints.loads,
                    constraints.capacity,
                    self.data.graph.neighbours,
                    owner,
                    vehicles,
                    self.new_key(),
                    moves,
                )
            )
        visits = stops[stops > 0]
        visits = visits[np.argsort(owner[visits], kind="stable")]
        stops = np.insert(visits, np.flatnonzero(np.diff(owner[visits], prepend=-1)), 0)
        self.offer_stops(stops)
        return stops
