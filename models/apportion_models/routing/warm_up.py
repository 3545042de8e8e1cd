"""The kernels that routing problems share, with the types of their arguments, and when a request
needs them. The arguments here are only examples of those types."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from apportion.instances import Routing
from apportion.messages import Method, Request
from apportion.places import Floats, Matrix, Places, as_places
from apportion_models.jit import Signature
from apportion_models.problem import WarmUp
from apportion_models.routing.compile import tour_constraints
from apportion_models.routing.construction import construct
from apportion_models.routing.data import ProblemData
from apportion_models.routing.distances import NO_METRIC
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.exact import EXACT_STOPS, optimal_route
from apportion_models.routing.graph import ALL_STOPS
from apportion_models.routing.held_karp import Ascent, ascend
from apportion_models.routing.hilbert_curve import CURVED_STOPS, curve_keys
from apportion_models.routing.metric import shortest_paths
from apportion_models.routing.neighbours import Graph, nearest_neighbours
from apportion_models.routing.policy.decoder import Policy
from apportion_models.routing.policy.features import describe
from apportion_models.routing.policy.tilt import UNTILTED, sample_tilted
from apportion_models.routing.projection import project
from apportion_models.routing.search.candidate_edges import CandidateEdges, candidate_edges
from apportion_models.routing.search.iterated_local_search import improve_tour
from apportion_models.routing.search.linked_routes import Penalties
from apportion_models.routing.search.population import anneal_rows, shorten_row, splice_rows
from apportion_models.routing.search.ruin_and_recreate import Cooling, RuinParams
from apportion_models.routing.search.splice import Paths
from apportion_models.routing.search.tour import Tour

_REALS, _STOPS = np.empty(0), np.empty(0, np.uint32)
_TABLE, _SINGLES = np.empty((0, 0)), np.empty((0, 0), np.float32)
KEY, STOPS, TOURS = np.uint64(0), _STOPS, np.empty((0, 0), np.uint32)
GRAPH, CONSTRAINTS = Graph(TOURS, _TABLE, _REALS, _SINGLES), tour_constraints(1)
DATA = ProblemData(NO_METRIC, GRAPH, CONSTRAINTS, Ascent(_REALS, _SINGLES, _SINGLES.ravel(), 0.0))
CANDIDATES = CandidateEdges(TOURS, _TABLE, _REALS, 0.0)
_POLICY, _INTEGERS = Policy(_SINGLES, _SINGLES, _SINGLES.ravel()), np.empty(0, np.int64)
_COUNTS = np.empty((0, 0), np.int64)
_TOUR = Tour(_STOPS, _STOPS, _STOPS, np.empty(0, bool), _COUNTS, _COUNTS, _INTEGERS)
PENALTIES, COOLING = Penalties(0.0, 0.0, 0.0, 0.0, 0.0), Cooling(KEY, 0, 0.0, 0.0)
_PATHS, RUIN = Paths(TOURS, _INTEGERS, np.empty((0, 0, 0))), RuinParams(0, 0, 0)

POLICY_KERNELS = (
    Signature(sample_tilted, (DATA, _POLICY, UNTILTED, _SINGLES, KEY, 0, _STOPS, 0.0)),
    Signature(describe, DATA),
    Signature(evaluate, (NO_METRIC, CONSTRAINTS, _STOPS)),
)
_GRAPH_KERNELS = (
    Signature(ascend, (GRAPH, CONSTRAINTS, 0)),
    Signature(nearest_neighbours, (NO_METRIC, _SINGLES, ALL_STOPS)),
    Signature(project, (NO_METRIC, 0)),
)
TOUR_KERNELS = (
    Signature(improve_tour, (NO_METRIC, CANDIDATES, _TOUR, True, KEY, 0)),
    Signature(candidate_edges, (DATA,)),
)
HALVING_KERNELS = (
    Signature(anneal_rows, (DATA, PENALTIES, RUIN, COOLING, _PATHS, _INTEGERS, 0.0)),
    Signature(shorten_row, (DATA, _PATHS, 0, True, KEY, 0)),
    Signature(splice_rows, (DATA, PENALTIES, _PATHS, _INTEGERS, _INTEGERS)),
)
CONSTRUCT = Signature(construct, (NO_METRIC, CONSTRAINTS, _STOPS, 0))
OPTIMAL_ROUTE = Signature(optimal_route, (NO_METRIC, CONSTRAINTS))


def example_points(n: int) -> Floats:
    return np.random.default_rng(0).random((n, 2))


def example_roads(n: int) -> Matrix:
    """Far from symmetric, and with a road missing."""
    values = np.random.default_rng(0).random((n, n))
    values[0, 1] = math.inf
    return Matrix(values)


def has_matrix(instances: Sequence[Routing]) -> bool:
    return any(isinstance(each.places, Matrix) for each in instances)


def routing_warm_ups(
    example: Callable[[Places], Routing],
    search: Sequence[Signature],
    exact: Sequence[Signature] = (OPTIMAL_ROUTE,),
    exact_stops: int = EXACT_STOPS,
) -> list[WarmUp]:
    """For a problem that `example` makes instances of, and that searches and solves exactly with
    these kernels. Up to `exact_stops`, it never samples."""

    def on_points(n: int) -> Routing:
        return example(as_places(example_points(n)))

    def is_sampled(instances: Sequence[Routing], request: Request) -> bool:
        is_timed = request.time_limit is not None  # A hurried exact method may give way to samples.
        fewest = 0 if is_timed and exact_stops < EXACT_STOPS else exact_stops
        return not request.validate_only and any(len(each.places) > fewest for each in instances)

    def is_searched(instances: Sequence[Routing], request: Request) -> bool:
        return request.method == Method.SEARCH and is_sampled(instances, request)

    def is_hurried(instances: Sequence[Routing], request: Request) -> bool:
        return request.time_limit is not None and is_sampled(instances, request)

    def is_small(instances: Sequence[Routing], request: Request) -> bool:
        return any(len(each.places) - len(each.visited_stops) <= EXACT_STOPS for each in instances)

    def has_required(instances: Sequence[Routing], request: Request) -> bool:
        return any(each.required_stops for each in instances)

    def has_detours(instances: Sequence[Routing], request: Request) -> bool:
        return any(getattr(each.places, "rounding", True) for each in instances)

    def is_large(instances: Sequence[Routing], request: Request) -> bool:
        return any(len(each.places) > CURVED_STOPS for each in instances)

    required = [on_points(20), on_points(20)] if "required_stops" in vars(on_points(2)) else []
    for each, stops in zip(required, (range(EXACT_STOPS + 2), [1]), strict=False):
        each.required_stops = tuple(stops)
    sampling = (*POLICY_KERNELS, *_GRAPH_KERNELS)
    touring = (CONSTRUCT, OPTIMAL_ROUTE, *TOUR_KERNELS, *sampling)
    return [
        WarmUp(is_sampled, sampling, [on_points(20)], Method.TILTED),
        WarmUp(is_searched, (*search, *sampling), [on_points(130)]),
        WarmUp(is_hurried, [CONSTRUCT]),
        WarmUp(is_small, exact, [on_points(4)]),
        WarmUp(has_required, touring if required else (), required, Method.POLICY),
        WarmUp(has_detours, [Signature(shortest_paths, (_TABLE, 0, True))]),
        WarmUp(is_large, [Signature(curve_keys, (_SINGLES,))]),
    ]
