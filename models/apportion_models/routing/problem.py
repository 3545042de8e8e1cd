"""What the routing problems have in common, as the engine sees them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from apportion.instances import Routing
from apportion.messages import Method, Reason, Result, Skipped, Status
from apportion.places import Floats, Matrix
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.problem import Estimates, Exact
from apportion_models.routing.compile import with_options
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.construction import FROM_DEPOT, construct, window_for
from apportion_models.routing.data import ProblemData
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.exact import EXACT_STOPS, optimal_route
from apportion_models.routing.graph import build_graph
from apportion_models.routing.held_karp import ROUNDS
from apportion_models.routing.layout import Layout, numbered, to_ring, to_routes
from apportion_models.routing.legs import Stops
from apportion_models.routing.metric import Metric
from apportion_models.routing.policy.problem import PolicyProblem
from apportion_models.routing.report import report, why_skipped
from apportion_models.routing.required_tour import with_required_tour
from apportion_models.routing.solution import RouteSolution, solution_of
from apportion_models.routing.validate import validate_routing
from apportion_models.routing.verify import Answer, Routes
from apportion_models.validation import invalid, rejections
from apportion_models.verification import BrokenConstraintError


@dataclass(frozen=True)
class TimeEstimates:
    """In seconds, on a usual core."""

    compile_per_stop: float = 2e-6
    """Times the logarithm of the stops."""
    compile_per_entry: float = 2e-8
    """Of a matrix."""
    verify: float = 1e-4
    verify_per_stop: float = 4e-7
    verify_per_entry: float = 0.0
    """For the shortest paths that tell why stops were skipped."""


class RoutingProblem[I: Routing](PolicyProblem[I]):
    is_fleet: ClassVar[bool] = False
    """Whether a solution has several routes."""
    times: ClassVar[TimeEstimates] = TimeEstimates()

    @abstractmethod
    def check(self, instance: I) -> None:
        """Raise `RejectedError` for what is wrong beyond its places, ends and labels."""

    @abstractmethod
    def constraints(self, instance: I, layout: Layout) -> tuple[Metric, Constraints]: ...

    @abstractmethod
    def score(self, instance: I, routes: Routes) -> Answer:
        """The verifier. It raises `BrokenConstraintError`."""

    def skipped(self, instance: I, stops: Stops) -> tuple[Skipped, ...]:
        """Why a solution leaves these out."""
        return why_skipped(instance, stops, Reason.NOT_WORTH_IT)

    def sizes(self, instances: Sequence[I]) -> Floats:
        return np.array([len(instance.places) for instance in instances], float)

    def estimate(self, instances: Sequence[I], method: Method) -> Estimates:
        n, times = self.sizes(instances), self.times
        entries = n * n * [isinstance(instance.places, Matrix) for instance in instances]
        return Estimates(
            n,
            n * np.log(n + 1) * times.compile_per_stop + entries * times.compile_per_entry,
            n * self.chain(method).seconds_per_stop,
            times.verify + n * times.verify_per_stop + entries * times.verify_per_entry,
        )

    def validate(self, instances: Sequence[I]) -> list[Result | None]:
        return rejections(self._validate, instances)

    def _validate(self, instance: I) -> None:
        validate_routing(instance)
        self.check(instance)
        try:
            self.initial_answers(instance)
        except BrokenConstraintError as error:
            raise invalid(f"in initial_routes, {error}") from None

    def initial_answers(self, instance: I) -> list[Answer]:
        """The caller's own solution, if there is one."""
        return [self.score(instance, instance.initial_routes)] if instance.initial_routes else []

    def measure(self, instance: I) -> tuple[Metric, Constraints]:
        """The part of its data that needs no graph. Required stops have no tour yet."""
        layout = numbered(instance)
        metric, constraints = self.constraints(instance, layout)
        return metric, with_options(instance, layout, metric, constraints)

    def problem_data(self, instance: I, ascent_rounds: int = ROUNDS) -> ProblemData:
        metric, constraints = self.measure(instance)
        return build_graph(metric, with_required_tour(metric, constraints), ascent_rounds)

    def optimum(self, instance: I, stop_at: float) -> Array | None:
        """The best solution's stops, or the nearest miss; None if the instance is too large."""
        is_small = len(instance.places) <= EXACT_STOPS
        return optimal_route(*self.measure(instance)) if is_small else None

    def solve_exactly(
        self, instances: Sequence[I], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        exact: list[Exact | None] = [None] * len(instances)
        for row, instance in enumerate(instances):
            if (stops := self.optimum(instance, stop_at[row])) is not None:
                result = self._result(instance, stops)
                if result.status == Status.NOT_FOUND:
                    message = f"every solution was tried, and {result.message}"
                    result = Result(instance.id, Status.INFEASIBLE, message)
                exact[row] = Exact(result)
        return exact

    def initial_solution(
        self, instance: I, metric: Metric, constraints: Constraints
    ) -> RouteSolution:
        """The caller's own, which it has."""
        ring = to_ring(instance, instance.initial_routes)
        return solution_of(constraints, *evaluate(metric, constraints, ring))

    def first_solution(
        self, instance: I, data: ProblemData, has_policy: bool
    ) -> RouteSolution | None:
        if instance.initial_routes:
            return self.initial_solution(instance, data.metric, data.constraints)
        if has_policy or data.constraints.visit_all:
            return None
        return _constructed(data.metric, data.constraints)  # Unlike the rollouts, it sees prizes.

    def construct(self, instances: Sequence[I]) -> list[RouteSolution]:
        return [*map(self._construct, instances)]

    def _construct(self, instance: I) -> RouteSolution:
        metric, constraints = self.measure(instance)
        if instance.initial_routes:
            return self.initial_solution(instance, metric, constraints)
        return _constructed(metric, with_required_tour(metric, constraints, hurried=True))

    def verify(self, instances: Sequence[I], solutions: Sequence[RouteSolution]) -> list[Result]:
        return [*map(self._result, instances, (each.stops for each in solutions), strict=True)]

    def _result(self, instance: I, stops: Array) -> Result:
        """The caller's own solution is judged again too, since the kernels round otherwise."""
        answers = self.initial_answers(instance)
        try:
            answers.append(self.score(instance, to_routes(instance, stops, self.is_fleet)))
        except BrokenConstraintError as error:
            if not answers:
                return Result(instance.id, Status.NOT_FOUND, f"in the best solution found, {error}")
        answer = (max if self.maximises else min)(answers, key=lambda each: each.objective)
        skipped = self.skipped(instance, answer.unvisited) if len(answer.unvisited) else ()
        return report(instance, answer, skipped)


def _constructed(metric: Metric, constraints: Constraints) -> RouteSolution:
    beginning = np.append(FROM_DEPOT, constraints.required_tour)
    window = window_for(metric, len(constraints.rewards))
    return solution_of(constraints, *construct(metric, constraints, beginning, window))
