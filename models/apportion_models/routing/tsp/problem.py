"""The TSP, as the engine sees it."""

from collections.abc import Sequence

import numpy as np

from apportion.instances import Tsp
from apportion.messages import Method, Request
from apportion_models.jit import Signature
from apportion_models.problem import WarmUp
from apportion_models.routing.compile import tour_constraints
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.distances import NO_METRIC, measure_places
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric
from apportion_models.routing.problem import RoutingProblem
from apportion_models.routing.search.iterated_local_search import descend_rows
from apportion_models.routing.tsp.genetic_algorithm import (
    CrossoverParams,
    Population,
    evolve,
    new_population,
)
from apportion_models.routing.tsp.search import TourSearch
from apportion_models.routing.tsp.validate import validate_tsp
from apportion_models.routing.tsp.verify import verify_tsp
from apportion_models.routing.verify import Answer, Routes
from apportion_models.routing.warm_up import (
    CANDIDATES,
    GRAPH,
    KEY,
    POLICY_KERNELS,
    TOUR_KERNELS,
    TOURS,
    example_roads,
    has_matrix,
    routing_warm_ups,
)


class TspProblem(RoutingProblem[Tsp]):
    name, maximises, search = Tsp.problem, False, TourSearch

    def check(self, instance: Tsp) -> None:
        validate_tsp(instance)

    def constraints(self, instance: Tsp, layout: Layout) -> tuple[Metric, Constraints]:
        metric, _ = measure_places(instance.places, layout)
        return metric, tour_constraints(len(layout.stops))._replace(infeasible_cost=metric.no_road)

    def score(self, instance: Tsp, routes: Routes) -> Answer:
        return verify_tsp(instance, routes)

    def warm_ups(self) -> list[WarmUp]:
        integers, reals = np.empty(0, np.int64), np.empty(0)
        links, counts = np.empty((0, 0, 0), np.uint32), np.empty((0, 0), np.uint16)
        population = Population(TOURS, TOURS, links, reals, counts, reals, integers, integers)
        crossover = CrossoverParams(0.0, True, 0)
        search = (
            *TOUR_KERNELS,
            Signature(evolve, (NO_METRIC, GRAPH, population, crossover, KEY, 0)),
            Signature(descend_rows, (NO_METRIC, CANDIDATES, TOURS, 0, 0, 0)),
            Signature(new_population, (NO_METRIC, TOURS)),
        )

        def is_one_way(instances: Sequence[Tsp], request: Request) -> bool:
            return request.method == Method.SEARCH and has_matrix(instances)

        one_way = WarmUp(is_one_way, (*POLICY_KERNELS, *search), [Tsp(example_roads(60))])
        return [*routing_warm_ups(Tsp, search), one_way]
