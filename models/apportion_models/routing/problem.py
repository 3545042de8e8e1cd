"""What the routing problems have in common, as the engine sees them."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import attrgetter
from typing import ClassVar

import numpy as np

from apportion.instances import Routing
from apportion.messages import Method, Reason, Result, Skipped, Status
from apportion.places import Floats, Matrix
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.problem import Estimates, Exact
from apportion_models.routing.compile import with_options
from apportion_models.routing.completion import completed
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.construction import construct_all
from apportion_models.routing.data import ProblemData, without_graph
from apportion_models.routing.data_list import DataList, list_of, row_of
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.exact import EXACT_STOPS, optimal_routes
from apportion_models.routing.graph import build_graph, build_graphs, waiting_for_graph
from apportion_models.routing.held_karp import ROUNDS
from apportion_models.routing.layout import Layout, given_routes, numbered, to_ring, to_routes
from apportion_models.routing.legs import Stops, joined, radii_of
from apportion_models.routing.metric import Metric
from apportion_models.routing.policy.problem import PolicyProblem
from apportion_models.routing.policy.tiers import Tier
from apportion_models.routing.report import report, why_skipped
from apportion_models.routing.required_tour import with_required_tour
from apportion_models.routing.solution import NO_SOLUTION, RouteSolution, solution_of
from apportion_models.routing.validate import all_in_range, validate_routing
from apportion_models.routing.verify import Answer, Routes, Trace, trace, trace_all
from apportion_models.validation import invalid, rejections
from apportion_models.verification import BrokenConstraintError, IncompleteError

_OBJECTIVE = attrgetter("objective")


@dataclass(frozen=True)
class TimeEstimates:
    """In seconds, on a usual core."""

    compile: float = 4e-5
    compile_per_stop: float = 2e-6
    """Times the logarithm of the stops."""
    compile_per_entry: float = 2e-8
    """Of a matrix."""
    verify: float = 1.5e-5
    verify_per_stop: float = 5e-7
    verify_per_entry: float = 0.0
    """For the shortest paths that tell why stops were skipped."""


class RoutingProblem[I: Routing](PolicyProblem[I]):
    is_fleet: ClassVar[bool] = False
    """Whether a solution has several routes."""
    chooses_stops: ClassVar[bool] = False
    amounts: ClassVar[tuple[str, ...]] = ()
    """The fields that hold a number for each stop, which may not be negative."""
    times: ClassVar[TimeEstimates] = TimeEstimates()

    @abstractmethod
    def check(self, instance: I) -> None:
        """Raise `RejectedError` for what is wrong beyond its places, ends, labels and amounts."""

    @abstractmethod
    def constraints(self, instance: I, layout: Layout) -> tuple[Metric, Constraints]: ...

    @abstractmethod
    def score(self, instance: I, traced: Trace) -> Answer:
        """The verifier. It raises `BrokenConstraintError`."""

    def skipped(self, instance: I, stops: Stops, radius: float) -> tuple[Skipped, ...]:
        """Why a solution leaves these out. No stop is farther than `radius` from stop 0."""
        return why_skipped(instance, stops, Reason.NOT_WORTH_IT)

    def sizes(self, instances: Sequence[I]) -> Floats:
        return np.array([len(instance.places) for instance in instances], float)

    def estimate(self, instances: Sequence[I], method: Method) -> Estimates:
        n, times = self.sizes(instances), self.times
        entries = n * n * [isinstance(instance.places, Matrix) for instance in instances]
        return Estimates(
            n,
            times.compile
            + n * np.log(n + 1) * times.compile_per_stop
            + entries * times.compile_per_entry,
            n * self.chain(method).seconds_per_stop,
            times.verify + n * times.verify_per_stop + entries * times.verify_per_entry,
        )

    def validate(self, instances: Sequence[I]) -> list[Result | None]:
        in_range = all_in_range(instances, self.amounts)
        return rejections(partial(self._validate, in_range), instances)

    def _validate(self, in_range: bool, instance: I) -> None:
        validate_routing(instance, self.amounts, in_range)
        self.check(instance)
        try:
            self.initial_answers(instance)
        except BrokenConstraintError as error:
            raise invalid(f"in initial_routes, {error}") from None

    def initial_answers(self, instance: I) -> list[Answer]:
        """The caller's own solution, if there is a whole one."""
        if routes := given_routes(instance):
            with suppress(IncompleteError):
                return [self.score(instance, trace(instance, routes, self.is_fleet))]
        return []

    def measure(self, instance: I) -> tuple[Metric, Constraints]:
        """The part of its data that needs no graph. Required stops have no tour yet."""
        layout = numbered(instance)
        metric, constraints = self.constraints(instance, layout)
        return metric, with_options(instance, layout, metric, constraints)

    def _with_tour(self, instance: I, hurried: bool = False) -> tuple[Metric, Constraints]:
        metric, constraints = self.measure(instance)
        return metric, with_required_tour(metric, constraints, hurried)

    def problem_data(self, instance: I) -> ProblemData:
        return build_graph(*self._with_tour(instance), ROUNDS)

    def list_data(self, instances: Sequence[I], tier: Tier) -> tuple[DataList, list[ProblemData]]:
        rows = [waiting_for_graph(*self._with_tour(each), tier.ascent_rounds) for each in instances]
        build_graphs(held := list_of(rows), tier.ascent_rounds)
        return held, rows

    def is_exact(self, instance: I, stop_at: float) -> bool:
        return len(instance.places) <= EXACT_STOPS

    def optima(self, instances: Sequence[I]) -> list[Array]:
        """Each one's best solution, or the nearest miss."""
        return optimal_routes(list_of(without_graph(*self.measure(each)) for each in instances))

    def solve_exactly(
        self, instances: Sequence[I], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        exact: list[Exact | None] = [None] * len(instances)
        chosen = map(self.is_exact, instances, stop_at.tolist(), strict=True)
        if rows := [*compress(range(len(instances)), chosen)]:
            small = [instances[row] for row in rows]
            for row, result in zip(rows, self.results(small, self.optima(small)), strict=True):
                if result.status == Status.NOT_FOUND:
                    message = f"every solution was tried, and {result.message}"
                    result = Result(result.id, Status.INFEASIBLE, message)
                exact[row] = Exact(result)
        return exact

    def initial_solution(self, instance: I, data: ProblemData) -> RouteSolution:
        """The caller's own, which it has."""
        metric, _, constraints, _ = data
        finish = evaluate if self.initial_answers(instance) else completed
        found = finish(metric, constraints, to_ring(instance, given_routes(instance)))
        return solution_of(constraints.infeasible_cost, *found)

    def first_solutions(
        self, instances: Sequence[I], held: DataList, tier: Tier
    ) -> list[RouteSolution]:
        """Without a policy, only a construction sees the prizes."""
        solutions = [NO_SOLUTION] * len(instances)
        if self.chooses_stops and not tier.has_policy:
            solutions = construct_all(held, tier.descent_rounds)
        return self._with_initial(instances, held, solutions)

    def construct(self, instances: Sequence[I], descent_rounds: int = 0) -> list[RouteSolution]:
        if not instances:
            return []
        held = list_of(without_graph(*self._with_tour(each, hurried=True)) for each in instances)
        return self._with_initial(instances, held, construct_all(held, descent_rounds))

    def _with_initial(
        self, instances: Sequence[I], held: DataList, solutions: list[RouteSolution]
    ) -> list[RouteSolution]:
        for row, instance in enumerate(instances):
            if given_routes(instance):
                solutions[row] = self.initial_solution(instance, row_of(held, row))
        return solutions

    def verify(self, instances: Sequence[I], solutions: Sequence[RouteSolution]) -> list[Result]:
        return self.results(instances, [each.stops for each in solutions])

    def results(self, instances: Sequence[I], rings: Sequence[Array]) -> list[Result]:
        """All are traced together, if they can be. Otherwise each is traced alone."""
        routes = [to_routes(*pair, self.is_fleet) for pair in zip(instances, rings, strict=True)]
        traces: Sequence[Trace | None] = [None] * len(instances)
        radii = [math.inf] * len(instances)
        if len(instances) > 1 and (places := joined([each.places for each in instances])):
            if self.chooses_stops:
                radii = radii_of(places, [len(each.places) for each in instances])
            with suppress(BrokenConstraintError):
                traces = trace_all(instances, routes, places, self.is_fleet)
        return [*map(self._result, instances, routes, traces, radii, strict=True)]

    def _result(self, instance: I, routes: Routes, traced: Trace | None, radius: float) -> Result:
        """The caller's own solution is judged again too, since the kernels round otherwise."""
        answers = self.initial_answers(instance)
        try:
            answers.append(self.score(instance, traced or trace(instance, routes, self.is_fleet)))
        except BrokenConstraintError as error:
            if not answers:
                return Result(instance.id, Status.NOT_FOUND, f"in the best solution found, {error}")
        answer = (max if self.maximises else min)(answers, key=_OBJECTIVE)
        skipped = self.skipped(instance, answer.unvisited, radius) if len(answer.unvisited) else ()
        return report(instance, answer, skipped)
