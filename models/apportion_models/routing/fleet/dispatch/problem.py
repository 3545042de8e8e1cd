"""Dispatch, as the engine sees it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from apportion.dispatch import Break, Dispatch, Order, Stop, Vehicle
from apportion.messages import Method, Reason, Request, Result, Status, Unassigned, VisitKind
from apportion.places import Floats
from apportion.wire import matrices_of
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.problem import Estimates, Exact, WarmUp
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.construction import construct_all
from apportion_models.routing.data import ProblemData, without_graph
from apportion_models.routing.data_list import DataList, list_of, row_of
from apportion_models.routing.fleet import itinerary
from apportion_models.routing.fleet.dispatch.compile import dispatch_model
from apportion_models.routing.fleet.dispatch.reasons import Hopeless
from apportion_models.routing.fleet.dispatch.tables import Tables
from apportion_models.routing.fleet.dispatch.validate import validate_dispatch
from apportion_models.routing.fleet.dispatch.verify import Step, Verifier
from apportion_models.routing.fleet.dispatch.view import view_of
from apportion_models.routing.fleet.model import FleetModel
from apportion_models.routing.fleet.model_list import ModelList, add_model, new_models
from apportion_models.routing.fleet.problem import FleetProblem, FleetSolution, with_search
from apportion_models.routing.fleet.proximity import with_neighbours
from apportion_models.routing.fleet.search.chain import run_chains
from apportion_models.routing.fleet.search.parts import part_of
from apportion_models.routing.graph import build_graph, build_graphs
from apportion_models.routing.held_karp import ROUNDS
from apportion_models.routing.metric import Metric, distances, shortest_paths
from apportion_models.routing.policy.chain import TiltedChain
from apportion_models.routing.policy.problem import PolicyProblem
from apportion_models.routing.policy.tiers import Tier, TierParams
from apportion_models.routing.problem import TimeEstimates
from apportion_models.routing.solution import RouteSolution
from apportion_models.routing.warm_up import POLICY_KERNELS, SAMPLING_KERNELS, example_points
from apportion_models.validation import rejections
from apportion_models.verification import BrokenConstraintError, number

_TIMES = TimeEstimates(compile=1e-3, compile_per_stop=4e-6, verify=3e-4, verify_per_stop=1.5e-5)
_SECONDS_PER_MOVE = 5e-6


@dataclass(frozen=True)
class Day:
    """A dispatch that is compiled as far as needs no graph."""

    model: FleetModel
    time_per_length: float
    view: tuple[Metric, Constraints]


def day_of(instance: Dispatch) -> Day:
    tables = Tables(instance)
    hopeless = Hopeless(tables).among(np.arange(len(instance.orders)))
    model, time_per_length = dispatch_model(tables, [*hopeless])
    return Day(model, time_per_length, view_of(model, time_per_length))


def _estimates(sizes: Floats, entries: Any, seconds_per_stop: float) -> Estimates:
    to_compile = _TIMES.compile + sizes * np.log(sizes + 1) * _TIMES.compile_per_stop
    to_verify = _TIMES.verify + sizes * _TIMES.verify_per_stop
    return Estimates(
        sizes, to_compile + entries * _TIMES.compile_per_entry, sizes * seconds_per_stop, to_verify
    )


class DispatchView(PolicyProblem[Any]):
    """Only draws rollouts, on `Day`s."""

    name, maximises, search = Dispatch.problem, False, TiltedChain
    tiers = TierParams(for_encoder=4.0, for_graph=0.0, for_large_graph=0.0, ascent_rounds=0)

    def sizes(self, instances: Sequence[Day]) -> Floats:
        return np.array([len(day.model.stops) for day in instances], float)

    def estimate(self, instances: Sequence[Day], method: Method) -> Estimates:
        return _estimates(self.sizes(instances), 0, TiltedChain.seconds_per_stop)

    def validate(self, instances: Sequence[Day]) -> list[Result | None]:
        raise NotImplementedError

    def verify(self, instances: Sequence[Day], solutions: Sequence[RouteSolution]) -> list[Result]:
        raise NotImplementedError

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
        ends = (
            (getattr(o, "pickup", 0) and getattr(o, "delivery", 0) for o in each.orders)
            for each in instances
        )
        return np.array([1 + sum(1 + bool(pair) for pair in own) for own in ends], float)

    def estimate(self, instances: Sequence[Dispatch], method: Method) -> Estimates:
        entries = np.array([sum(m.values.size for m in matrices_of(each)) for each in instances])
        estimates = _estimates(self.sizes(instances), entries, TiltedChain.seconds_per_stop)
        return with_search(estimates, method, _SECONDS_PER_MOVE)

    def validate(self, instances: Sequence[Dispatch]) -> list[Result | None]:
        return rejections(validate_dispatch, instances)

    def solve_exactly(
        self, instances: Sequence[Dispatch], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        """Those that have no order, or no vehicle."""
        return [
            None
            if each.orders and any(vehicle.count for vehicle in each.vehicles)
            else Exact(result_of(each, itinerary.NO_STEPS))
            for each in instances
        ]

    def views_of(self, instances: Sequence[Dispatch]) -> list[Day]:
        return [*map(day_of, instances)]

    def models_of(self, views: Sequence[Day], held: DataList | None) -> ModelList:
        graphs = (
            (row_of(held, row) if held else without_graph(*day.view)).graph
            for row, day in enumerate(views)
        )
        first, *others = (
            with_neighbours(day.model, graph, day.time_per_length)
            for day, graph in zip(views, graphs, strict=True)
        )
        models = new_models(first)
        for model in others:
            add_model(models, model)
        return models

    def verify(
        self, instances: Sequence[Dispatch], solutions: Sequence[FleetSolution]
    ) -> list[Result]:
        return [
            result_of(each, own.plan.stops) for each, own in zip(instances, solutions, strict=True)
        ]

    def warm_ups(self) -> list[WarmUp]:
        def is_solved(instances: Sequence[Dispatch], request: Request) -> bool:
            return not request.validate_only

        van = Vehicle("van", count=4, start=0, capacity=[9], breaks=[Break((1, 2), 1)])
        orders = [Order(str(place), load=[1], delivery=Stop(place)) for place in range(20)]
        kernels = (
            *(
                run_chains,
                part_of,
                with_neighbours,
                new_models,
                add_model,
                construct_all,
                build_graphs,
            ),
            *(distances, shortest_paths, *POLICY_KERNELS, *SAMPLING_KERNELS),
        )
        return [
            WarmUp(is_solved, kernels, [Dispatch(example_points(20), [van], orders)], Method.TILTED)
        ]


def result_of(instance: Dispatch, steps: Array) -> Result:
    tables, orders = Tables(instance), instance.orders
    try:
        routes, served = Verifier(tables).routes(_routes(tables, steps))
    except BrokenConstraintError as error:
        return Result(instance.id, Status.NOT_FOUND, f"in the best plan found, {error}")
    left_out = [index for index in range(len(orders)) if index not in served]
    hopeless = Hopeless(tables).among(np.array(left_out, np.int64))
    missed = sum(orders[index].penalty is None for index in left_out)
    penalties = (orders[index].penalty or 0.0 for index in left_out)
    return Result(
        instance.id,
        Status.PARTIAL if missed else Status.SOLVED,
        f"{missed} of {len(orders)} orders could not be planned" if missed else "",
        math.fsum([*(route.cost for route in routes), *penalties]),
        tuple(routes),
        unassigned=tuple(hopeless.get(index) or _crowded_out(orders[index]) for index in left_out),
    )


def _crowded_out(order: Order) -> Unassigned:
    if order.penalty is None:
        message = "no plan was found that has room for it, beside the other orders and the breaks"
        return Unassigned(order.id, Reason.NO_ROOM, message)
    message = (
        f"no place was found for it that costs less than its penalty of {number(order.penalty)}"
    )
    return Unassigned(order.id, Reason.NOT_WORTH_IT, message)


def _routes(tables: Tables, steps: Array) -> list[tuple[int, list[Step]]]:
    """Each one's kind of vehicle, and its steps as the verifier takes them."""
    routes: list[tuple[int, list[Step]]] = []
    orders, waiting, firsts = tables.instance.orders, list[int](), {*tables.first_stops.tolist()}
    columns: Any = itinerary.unpacked(steps)  # type: ignore[arg-type]
    for what, index, is_at_next in zip(*(each.tolist() for each in columns), strict=True):
        if what == itinerary.START:
            routes.append((index, own := list[Step]()))
        elif what == itinerary.BREAK and is_at_next:
            waiting.append(index)
        elif what == itinerary.BREAK:
            own.append(Step(VisitKind.BREAK, own[-1].place, index))
        else:
            step = Step(VisitKind.RELOAD, index, 0)
            if what == itinerary.STOP:
                order, stop = tables.stops[index]
                is_pickup = index in firsts and orders[order].pickup is not None
                step = Step(
                    VisitKind.PICKUP if is_pickup else VisitKind.DELIVERY, stop.place, index
                )
            own += [*(Step(VisitKind.BREAK, step.place, rest) for rest in waiting), step]
            waiting.clear()
    return routes
