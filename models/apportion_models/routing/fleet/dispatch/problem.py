"""Dispatch, as the engine sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from apportion.dispatch import Break, Dispatch, Order, Stop, Vehicle
from apportion.messages import Method, Request, Result, Status
from apportion.places import Floats
from apportion.wire import matrices_of
from apportion_models.control import Control
from apportion_models.problem import Estimates, Exact, WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.construction import construct_all
from apportion_models.routing.data import ProblemData, without_graph
from apportion_models.routing.data_list import DataList, list_of
from apportion_models.routing.fleet.dispatch.compile import dispatch_model
from apportion_models.routing.fleet.dispatch.reasons import Hopeless
from apportion_models.routing.fleet.dispatch.results import result_of
from apportion_models.routing.fleet.dispatch.seats import variations_of
from apportion_models.routing.fleet.dispatch.tables import Tables
from apportion_models.routing.fleet.dispatch.union import Union
from apportion_models.routing.fleet.dispatch.validate import validate_dispatch
from apportion_models.routing.fleet.dispatch.view import view_of
from apportion_models.routing.fleet.itinerary import NO_STEPS
from apportion_models.routing.fleet.model import FleetModel
from apportion_models.routing.fleet.model_list import add_model, model_in, new_models
from apportion_models.routing.fleet.problem import FleetProblem, with_search
from apportion_models.routing.fleet.proximity import with_neighbours
from apportion_models.routing.fleet.search.chain import run_chains
from apportion_models.routing.fleet.search.parts import part_of
from apportion_models.routing.fleet.search.variations import PARAMS as VARIATIONS
from apportion_models.routing.fleet.search.variations import Variation, Variations, variant
from apportion_models.routing.fleet.solution import CompiledFleets, FleetSolution
from apportion_models.routing.graph import build_graph, build_graphs
from apportion_models.routing.held_karp import ROUNDS
from apportion_models.routing.metric import Metric, distances, shortest_paths
from apportion_models.routing.policy.chain import TiltedChain
from apportion_models.routing.policy.problem import Compiled, Sampling
from apportion_models.routing.policy.tiers import Tier, TierParams
from apportion_models.routing.problem import TimeEstimates
from apportion_models.routing.solution import RouteSolution
from apportion_models.routing.warm_up import POLICY_KERNELS, SAMPLING_KERNELS, example_points
from apportion_models.validation import rejections

_TIMES = TimeEstimates(compile=1e-3, compile_per_stop=4e-6, verify=3e-4, verify_per_stop=1.5e-5)
_SECONDS_PER_MOVE, _SECONDS_TO_VERIFY_SCENARIO = 5e-6, 1.4e-3


@dataclass(frozen=True)
class Day:
    """A dispatch that is compiled as far as needs no graph."""

    model: FleetModel
    time_per_length: float
    view: tuple[Metric, Constraints]
    variations: Sequence[Variation]


def day_of(instance: Dispatch) -> Day:
    union = Union(instance)
    tables = Tables(union.instance)
    hopeless = Hopeless(tables).among(np.arange(len(union.orders)), range(len(union.kinds)))
    model, time_per_length = dispatch_model(union, tables, [*hopeless])
    view = view_of(model, max(tables.first_stops[len(instance.orders)], 2), time_per_length)
    return Day(model, time_per_length, view, variations_of(union, tables))


def _size(instance: Dispatch) -> int:
    """It may be malformed."""
    pairs = (
        getattr(each, "pickup", None) and getattr(each, "delivery", None)
        for each in instance.orders
    )
    return 1 + len(instance.orders) + sum(map(bool, pairs))


def _estimates(sizes: Floats, entries: Any, seconds_per_stop: float) -> Estimates:
    to_compile = _TIMES.compile + sizes * np.log(sizes + 1) * _TIMES.compile_per_stop
    to_verify = _TIMES.verify + sizes * _TIMES.verify_per_stop
    return Estimates(
        sizes, to_compile + entries * _TIMES.compile_per_entry, sizes * seconds_per_stop, to_verify
    )


class DispatchView(Sampling[Day]):
    """Only draws rollouts, on `Day`s."""

    search = TiltedChain
    tiers = TierParams(for_encoder=4.0, for_graph=0.0, for_large_graph=0.0, ascent_rounds=0)

    def estimate(self, instances: Sequence[Day], method: Method) -> Estimates:
        sizes = np.array([len(day.view[1].loads) for day in instances], float)
        return _estimates(sizes, 0, TiltedChain.seconds_per_stop)

    def problem_data(self, instance: Day) -> ProblemData:
        return build_graph(*instance.view, ROUNDS)

    def list_data(self, instances: Sequence[Day], tier: Tier) -> tuple[DataList, list[ProblemData]]:
        rows = [build_graph(*day.view, tier.ascent_rounds) for day in instances]
        return list_of(rows), rows

    def construct(self, instances: Sequence[Day], descent_rounds: int = 0) -> list[RouteSolution]:
        return construct_all(list_of(without_graph(*day.view) for day in instances), 0)


class DispatchProblem(FleetProblem[Dispatch]):
    name, maximises, view = Dispatch.problem, False, DispatchView()

    def sizes(self, instances: Sequence[Dispatch]) -> Floats:
        """Its stops, and some more for each scenario."""
        return np.array(
            [_size(each) + VARIATIONS.size * len(each.scenarios) for each in instances], float
        )

    def estimate(self, instances: Sequence[Dispatch], method: Method) -> Estimates:
        entries = np.array([sum(m.size for m in matrices_of(each)) for each in instances])
        scenarios = np.array([len(each.scenarios) for each in instances])
        stops = (sizes := self.sizes(instances)) - (VARIATIONS.size - 1) * scenarios
        estimates = _estimates(stops, entries, TiltedChain.seconds_per_stop)
        estimates = estimates._replace(
            sizes=sizes, to_verify=estimates.to_verify + _SECONDS_TO_VERIFY_SCENARIO * scenarios
        )
        return with_search(estimates, method, _SECONDS_PER_MOVE)

    def validate(self, instances: Sequence[Dispatch]) -> list[Result | None]:
        return rejections(validate_dispatch, instances)

    def solve_exactly(
        self, instances: Sequence[Dispatch], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        """Those that have no order, or no vehicle, in any scenario."""
        exact: list[Exact | None] = [None] * len(instances)
        for row, each in enumerate(instances):
            if not (each.orders and any(vehicle.count for vehicle in each.vehicles)):
                union = Union(each)
                if not (union.orders and any(kind.copies for kind in union.kinds)):
                    exact[row] = Exact(result_of(each, [NO_STEPS] * len(union.changes)))
        return exact

    def validated(self, instances: Sequence[Dispatch]) -> list[Result]:
        results = []
        for each in instances:
            pairs = zip(
                each.scenarios, Union(each).variations if each.scenarios else (), strict=True
            )
            own = (
                Result(s.id, Status.INVALID, v)
                if isinstance(v, str)
                else Result(s.id, Status.VALID)
                for s, v in pairs
            )
            results.append(Result(each.id, Status.VALID, scenarios=tuple(own)))
        return results

    def can_split(self, instance: Dispatch) -> bool:
        return not instance.scenarios

    def needs_policy(self, instances: Sequence[Dispatch]) -> bool:
        return not all(each.plan for each in instances)

    def views_of(self, instances: Sequence[Dispatch]) -> list[Day]:
        return [*map(day_of, instances)]

    def compiled(self, views: Compiled[Day]) -> CompiledFleets:
        models, variations = [], {}
        for row, day in enumerate(views.instances):
            graph = (views.data(row) if views.held else without_graph(*day.view)).graph
            models.append(model := with_neighbours(day.model, graph, day.time_per_length))
            if day.variations:
                variations[row] = Variations(
                    new_models(model), day.variations, len(day.view[1].loads)
                )
                models[-1] = model_in(variant(variations[row].models, 0, NO_STEPS, NO_STEPS))
        held = new_models(models[0])
        for model in models[1:]:
            add_model(held, model)
        return CompiledFleets(
            views, held, variations, np.array([each.uses.seats for each in models])
        )

    def verify(
        self, instances: Sequence[Dispatch], solutions: Sequence[FleetSolution]
    ) -> list[Result]:
        return [
            result_of(each, [plan.stops for plan in (own.plan, *own.variations)])
            for each, own in zip(instances, solutions, strict=True)
        ]

    def warm_ups(self) -> list[WarmUp]:
        def is_solved(instances: Sequence[Dispatch], request: Request) -> bool:
            return not request.validate_only

        van = Vehicle("van", count=4, start=0, capacity=[9], breaks=[Break((1, 2), 1)])
        orders = [Order(str(place), load=[1], delivery=Stop(place)) for place in range(20)]
        building = with_neighbours, new_models, add_model, model_in, variant, part_of, construct_all
        sampling = build_graphs, distances, shortest_paths, *POLICY_KERNELS, *SAMPLING_KERNELS
        kernels: Any = run_chains, *building, *sampling
        return [
            WarmUp(is_solved, kernels, [Dispatch(example_points(20), [van], orders)], Method.TILTED)
        ]
