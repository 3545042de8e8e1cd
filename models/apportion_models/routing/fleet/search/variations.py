"""Solves variations of a fleet that has just been solved. One model holds the orders and vehicles
of them all, and each is that model with the others' left out.

A variation starts from the base plan, and searches around its change. Its answer is then taken back
to the base. If that improves the base, the improvement had nothing to do with the change, and the
next sweep hands it to all the others.
"""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.budgets import NO_INSTANCE, Allowance
from apportion_models.control import Control
from apportion_models.jit import kernel, whole
from apportion_models.meter import SLICES, Meter
from apportion_models.routing.fleet.model import restricted
from apportion_models.routing.fleet.model_list import ModelList
from apportion_models.routing.fleet.plan.storing import best_itinerary, load
from apportion_models.routing.fleet.search.chain import PARAMS as CHAIN
from apportion_models.routing.fleet.search.chain import FleetChain, FleetOutcome
from apportion_models.routing.fleet.search.resuming import WHOLE, focus_on_all
from apportion_models.routing.fleet.search.route_exchange import add_donor
from apportion_models.routing.solution import RouteSolution


class VariationParams(NamedTuple):
    size: int = 20
    """A variation counts as so many more stops, in the moves of a sample."""
    least_base_share: float = 0.3
    """Of the budget, for the base. Otherwise it gets its share of the size."""
    least_planned_share: float = 0.1
    """The same, if it starts from an earlier plan."""
    sweeps: tuple[float, ...] = (0.35, 0.25, 0.2, 0.2)
    """Their shares of the rest. The last leaves the base as it is."""
    settled_weight: float = 0.3
    """Of a variation that has not improved in a sweep of this same base, beside one that has."""
    fewest_moves: int = 150
    """For each variation and sweep. A short budget has fewer sweeps."""
    least_gain: float = 1e-9
    """Of its cost, for a plan to count as better."""


PARAMS = VariationParams()
NO_STOPS = np.empty(0, np.uint32)
_KEY_STEP = 0x9E3779B97F4A7C15  # Between the keys of chains.


class Variation(NamedTuple):
    """Its own stops and kinds carry its number, from 1."""

    removed_stops: Indices
    removed_kinds: Indices
    changed_stops: Indices
    """Those that it adds or removes."""
    adds_vehicles: bool


class Variations(NamedTuple):
    models: ModelList
    """With the one that holds them all."""
    each: Sequence[Variation]
    base_size: int


@kernel
def variant(
    models: ModelList, number: int, removed_stops: Indices, removed_kinds: Indices
) -> ModelList:
    """Number 0 is the base."""
    model = models.rows[0]
    stops, kinds, counts = (
        model.stops.copy(),
        model.kinds.copy(),
        np.empty(len(model.kinds), np.int64),
    )
    for index in range(len(stops) + len(removed_stops)):
        stop = stops[index if index < len(stops) else removed_stops[index - len(stops)]]
        if index >= len(stops) or (stop.variation and stop.variation != number):
            stop.is_hopeless, stop.rank, stop.penalty = True, 0, 0.0
    for index, kind in enumerate(kinds):
        is_foreign = kind.variation and kind.variation != number
        counts[index] = 0 if is_foreign else whole(kind.end_vehicle) - whole(kind.first_vehicle)
    for index in removed_kinds:
        counts[index] = 0
    return ModelList(restricted(model, stops, kinds, counts))


class VariationSearch:
    """It runs in Python, since a variation takes milliseconds."""

    def __init__(self, variations: Variations, allowance: Allowance, control: Control) -> None:
        self._variations, self._allowance, self._control = variations, allowance, control
        self._size = max(
            variations.base_size + PARAMS.size * len(variations.each), CHAIN.fewest_moves_per_sample
        )
        self._base_models = variant(variations.models, 0, NO_STOPS, NO_STOPS)
        self._moves = self._chains = 0

    def run(
        self, start: RouteSolution, earlier: Sequence[RouteSolution], is_planned: bool
    ) -> tuple[FleetOutcome, tuple[RouteSolution, ...]]:
        """`earlier` has an answer for each variation, or is empty."""
        started, count = time.monotonic(), len(self._variations.each)
        least = PARAMS.least_planned_share if is_planned or earlier else PARAMS.least_base_share
        chain = self._chain(self._base_models, max(self._variations.base_size / self._size, least))
        chain.allowance = chain.allowance._replace(instance=self._allowance.instance)
        outcome = chain.run(start)
        self._moves, base = chain.meter.moves, outcome.plan
        answers: list[RouteSolution | None] = [*earlier] or [None] * count
        bases: list[RouteSolution | None] = [None] * count
        weights, sweeps = np.ones(count), self._sweeps(count)
        for sweep, share in enumerate(sweeps):
            due = np.where([each is base for each in bases], weights, 1.0)
            later = due[::-1].cumsum()[::-1] + due.sum() * sum(sweeps[sweep + 1 :]) / share
            for index, part in enumerate((due / later).tolist()):
                before = answers[index]
                answers[index] = answer = self._vary(
                    index, base, before, bases[index] is base, part
                )
                has_improved = before is None or _is_better(answer, before)
                weights[index], bases[index] = 1.0 if has_improved else PARAMS.settled_weight, base
                if has_improved and sweep + 1 < len(sweeps):
                    base = self._taken_back(answer, base)
        samples = self._allowance.samples
        if self._allowance.stop_at < math.inf or self._control.is_stopped:
            samples = min(-(-self._moves // self._size), samples)
        found = FleetOutcome(base, outcome.rollout_cost, samples, time.monotonic() - started)
        return found, tuple(answer for answer in answers if answer is not None)

    def _sweeps(self, count: int) -> Sequence[float]:
        moves: float = self._allowance.samples * self._size - self._moves
        if self._allowance.stop_at < math.inf:
            seconds = self._allowance.stop_at - time.monotonic()
            moves = min(moves, seconds / self._allowance.seconds_per_sample * self._size)
        return PARAMS.sweeps[: max(int(moves / (count * PARAMS.fewest_moves)), 1)]

    def _chain(self, models: ModelList, share: float) -> FleetChain:
        """With that share of what is left."""
        self._control.pause()
        whole, now, self._chains = self._allowance, time.monotonic(), self._chains + 1
        moves = int(share * (whole.samples * self._size - self._moves))
        allowance = Allowance(
            np.uint64((int(whole.key) + self._chains * _KEY_STEP) % 2**64),
            int(moves > 0 and not self._control.is_stopped),
            now + share * (whole.stop_at - now) if share else now,
            seconds_per_sample=moves * whole.seconds_per_sample / self._size,
            instance=NO_INSTANCE,
        )
        chain = FleetChain(models, 0, allowance, self._control)
        chain.meter = Meter(
            allowance, self._control, max(moves, 1), SLICES.seconds_per_stop * max(moves, 1)
        )
        return chain

    def _vary(
        self,
        index: int,
        base: RouteSolution,
        before: RouteSolution | None,
        is_current: bool,
        share: float,
    ) -> RouteSolution:
        """`is_current` says that its answer `before` came of this same base."""
        variation = self._variations.each[index]
        chain = self._chain(variant(self._variations.models, index + 1, *variation[:2]), share)
        chain.take_up(base.stops, variation.changed_stops, WHOLE)
        if variation.adds_vehicles:
            focus_on_all(chain.plan)
        if before is not None:
            rebased = best_itinerary(chain.plan)
            is_kept = is_current or before.cost < chain.cost
            add_donor(chain.plan, rebased if is_kept else before.stops)
            if is_kept:
                load(chain.plan, before.stops)
        if chain.allowance.samples and chain.can_search:
            chain.improve_locally(1.0)
        self._moves += chain.meter.moves
        return chain.solution(chain.plan)

    def _taken_back(self, answer: RouteSolution, base: RouteSolution) -> RouteSolution:
        """The better of the base, and that answer with its change undone."""
        chain = self._chain(self._base_models, 0.0)
        chain.take_up(answer.stops, NO_STOPS, WHOLE)
        is_better = chain.cost < base.cost - PARAMS.least_gain * base.cost and chain.can_search
        return chain.solution(chain.plan) if is_better else base


def _is_better(plan: RouteSolution, other: RouteSolution) -> bool:
    return plan.cost < other.cost - PARAMS.least_gain * other.cost
