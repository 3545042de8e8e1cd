"""The TSP, as the engine sees it."""

from collections.abc import Sequence

from apportion.instances import Tsp
from apportion.messages import Method, Request
from apportion.places import Matrix
from apportion_models.problem import WarmUp
from apportion_models.routing.compile import tour_constraints
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.distances import measure_places
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric
from apportion_models.routing.policy.chain import Chain
from apportion_models.routing.problem import RoutingProblem
from apportion_models.routing.tsp.directed_search import DirectedTourSearch
from apportion_models.routing.tsp.search import TourSearch
from apportion_models.routing.tsp.validate import validate_tsp
from apportion_models.routing.tsp.verify import verify_tsp
from apportion_models.routing.verify import Answer, Trace
from apportion_models.routing.warm_up import example_roads, routing_warm_ups


class TspProblem(RoutingProblem[Tsp]):
    name, maximises, search = Tsp.problem, False, TourSearch

    def check(self, instance: Tsp) -> None:
        validate_tsp(instance)

    def constraints(self, instance: Tsp, layout: Layout) -> tuple[Metric, Constraints]:
        metric, _ = measure_places(instance.places, layout)
        constraints = tour_constraints(len(layout.stops))
        if metric.no_road < constraints.infeasible_cost:
            constraints = constraints._replace(infeasible_cost=metric.no_road)
        return metric, constraints

    def score(self, instance: Tsp, traced: Trace) -> Answer:
        return verify_tsp(instance, traced)

    def search_for(self, data: ProblemData) -> type[Chain]:
        return self.search if data.metric.symmetric else DirectedTourSearch

    def warm_ups(self) -> list[WarmUp]:
        def is_directed(instances: Sequence[Tsp], request: Request) -> bool:
            return request.method == Method.SEARCH and any(
                isinstance(each.places, Matrix) or each.open or each.end for each in instances
            )

        directed = WarmUp(is_directed, [DirectedTourSearch], [Tsp(example_roads(60))])
        return [*routing_warm_ups(Tsp, self.search), directed]
