"""The search for a fleet's routes: one long cooling from the best rollout."""

import math
from functools import cached_property

import numpy as np

from apportion_models.kernels.jit import Array
from apportion_models.kernels.search.anneal import (
    RECORD_LENGTH,
    Cooling,
    Style,
    new_annealer,
)
from apportion_models.kernels.search.packing import pack
from apportion_models.kernels.search.route import Prices, Route, list_stops, new_route
from apportion_models.kernels.search.steering import anneal_fleet
from apportion_models.kernels.tilt import Tilting
from apportion_models.search.base import Search

_ROLLOUTS, _MOST_FOR_ROLLOUTS = 16, 0.1
_FOR_PROBE_ROLLOUTS = 0.5  # Later rounds draw none.
# The first temperature is first * (moves per stop) ** power, up to the most.
_FIRST_HEAT, _HEAT_POWER, _MOST_HEAT, _LAST_HEAT = 0.05, 0.3, 0.5, 0.02  # In mean legs.
_LAP, _UP, _DOWN = 50, 1.1, 0.93
_STEERING_RANGE, _FASTEST_UP = 40, 2.0  # A short search steers faster, to cover e ** range.
_MISLOAD, _TRIPS = 2.0, 3.0
_STYLE, _TIMED_STYLE = Style(4, 6, 4), Style(3, 10, 8)
_TIMED_HEAT = 3  # Time windows make legs longer than the graph's.
_FOR_FEASIBILITY, _FOR_PACKING = 0.25, 0.9
_SPARE_SHARE, _FEWEST_SPARES = 0.2, 2


class FleetSearch(Search):
    moves_per_stop, seconds_per_stop = 1, 2e-6
    tilting = Tilting(group=4, favoured=0.0, best=0.15, sampled=2.0, decay=0.9)

    @classmethod
    def wants(cls, n: int, samples: int, probe: bool) -> tuple[int, int]:
        share = _FOR_PROBE_ROLLOUTS if probe else _MOST_FOR_ROLLOUTS
        return min(math.ceil(share * samples), _ROLLOUTS), 1

    def spend(self) -> None:
        if not self.elites:
            count, _ = self.wants(self.n, self.meter.samples_left, self.work.probe)
            self.draw_starts(count, self.meter.after(1 if self.work.probe else _MOST_FOR_ROLLOUTS))
        start = self.best
        if not self.is_feasible:
            start = self._cool(start, self.meter.after(_FOR_FEASIBILITY))
        if not self.is_feasible:
            start = self._packed(start, self.meter.after(_FOR_PACKING))
        self._cool(start, 1.0)

    @cached_property
    def _leg(self) -> float:
        return float(self.terrain.graph.scale.mean())

    @cached_property
    def _price_of_load(self) -> float:
        """Room in a vehicle is worth a detour, and a share of another trip from the depot."""
        rules = self.terrain.rules
        trip = 2 * float(rules.home.mean()) / rules.bound if rules.bound else 0.0
        return float(_MISLOAD * self._leg * rules.per_load + _TRIPS * trip)

    def _fleet(self, stops: Array) -> Route:
        """Routes beyond the fleet are joined to the lightest of the others."""
        rules, starts = self.terrain.rules, np.flatnonzero(stops == 0)
        if len(starts) > rules.vehicles:
            routes = np.split(stops, starts[1:])
            routes.sort(key=lambda route: -rules.loads[route].sum())
            kept, extra = routes[: rules.vehicles], routes[rules.vehicles :]
            for index, route in enumerate(extra):
                host = -1 - index % len(kept)
                kept[host] = np.append(kept[host], route[1:])
            stops = np.concatenate(kept)
        vehicles = len(starts) + max(int(_SPARE_SHARE * len(starts)), _FEWEST_SPARES)
        return new_route(self.terrain.metric, rules, stops, min(vehicles, rules.vehicles))

    def _cool(self, stops: Array, until: float) -> Array:
        """Returns the best feasible solution that it met, or else its last."""
        meter, rules, route = self.meter, self.terrain.rules, self._fleet(stops)
        (cost,) = self.costs_of([stops])
        annealer = new_annealer(len(route.after), cost)
        usual = Prices(1.0, 1.0, 0.0, self._price_of_load, 1.0)
        style, lap = _TIMED_STYLE if len(rules.times) else _STYLE, max(_LAP, self.n // 4)
        began, moves, strictness = meter.progress, meter.moves_until(until), np.ones(3)
        up = max(_UP, math.exp(min(_STEERING_RANGE * lap / moves, math.log(_FASTEST_UP))))
        # A short search cannot afford to melt its start.
        first = min(_FIRST_HEAT * (moves / self.n) ** _HEAT_POWER, _MOST_HEAT)
        unit = self._leg * (_TIMED_HEAT if len(rules.times) else 1)
        while (now := meter.progress) < until:
            heat = first * (_LAST_HEAT / first) ** ((now - began) / (until - began))
            factor = (_LAST_HEAT / heat) ** (1 / meter.moves_until(until))
            cooling = Cooling(self.new_key(), meter.slice(until), unit * heat, factor)
            anneal_fleet(
                self.terrain, usual, strictness, style, cooling, route, annealer, lap, up, _DOWN
            )
            meter.charge(cooling.moves)
            if self.is_watched and annealer.record[RECORD_LENGTH] >= 0:
                self.show(list_stops(annealer.best_after, self.n))
        if annealer.record[RECORD_LENGTH] >= 0:
            stops = list_stops(annealer.best_after, self.n)
        elif cost >= rules.ceiling:
            stops = list_stops(route.after, self.n)
        self.offer_stops(stops)
        return stops

    def _packed(self, stops: Array, until: float) -> Array:
        """The same routes, with stops moved between them until their loads fit."""
        rules, route = self.terrain.rules, self._fleet(stops)
        owner, vehicles = route.vehicle[: self.n].astype(np.int64), len(route.tally)
        while self.has_time(until) and vehicles > 1:
            if np.bincount(owner, rules.loads).max() <= rules.bound:
                break
            moves = self.meter.slice(until)
            self.meter.charge(
                pack(
                    rules.loads,
                    rules.bound,
                    self.terrain.graph.neighbours,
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
