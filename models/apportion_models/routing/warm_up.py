"""The kernels that routing problems share, and when a request needs them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from apportion.instances import Routing
from apportion.messages import Method, Request
from apportion.places import Floats, Matrix, Places, as_places
from apportion_models.declared import AnyFunction
from apportion_models.problem import WarmUp
from apportion_models.routing.construction import construct, construct_all
from apportion_models.routing.data_list import add_row, new_list, row_of
from apportion_models.routing.evaluation import evaluate, route_length
from apportion_models.routing.exact import EXACT_STOPS, optimal_route, optimal_routes
from apportion_models.routing.graph import build_graphs
from apportion_models.routing.hilbert_curve import CURVED_STOPS, curve_keys
from apportion_models.routing.metric import distances, lengths_to, radius_of, shortest_paths
from apportion_models.routing.policy.chain import Chain, PolicyChain, TiltedChain
from apportion_models.routing.policy.features import describe_rows
from apportion_models.routing.search.candidate_edges import candidate_edges
from apportion_models.routing.search.iterated_local_search import improve_tour
from apportion_models.routing.search.tour import new_tour

_LIST_KERNELS = (new_list, add_row, row_of, lengths_to, radius_of, evaluate)
POLICY_KERNELS = (*_LIST_KERNELS, describe_rows)
SAMPLING_KERNELS = (PolicyChain, TiltedChain)


def example_points(n: int) -> Floats:
    return np.random.default_rng(0).random((n, 2))


def example_roads(n: int) -> Matrix:
    """Far from symmetric, and with a road missing."""
    values = np.random.default_rng(0).random((n, n))
    values[0, 1] = math.inf
    return Matrix(values)


def routing_warm_ups(
    example: Callable[[Places], Routing],
    search: type[Chain],
    exact: Sequence[AnyFunction] = (optimal_routes, *_LIST_KERNELS),
    exact_stops: int = EXACT_STOPS,
    others: Sequence[AnyFunction] = (),
) -> list[WarmUp]:
    """For a problem that `example` makes instances of, and that solves them exactly with
    these kernels. Up to `exact_stops`, it never samples. Beyond, it also needs the `others`."""

    def on_points(n: int) -> Routing:
        return example(as_places(example_points(n)))

    def is_sampled(instances: Sequence[Routing], request: Request) -> bool:
        is_timed = request.time_limit is not None  # A hurried exact method may give way to samples.
        fewest = 0 if is_timed and exact_stops < EXACT_STOPS else exact_stops
        return not request.validate_only and any(len(each.places) > fewest for each in instances)

    def is_searched(instances: Sequence[Routing], request: Request) -> bool:
        return request.method == Method.SEARCH and is_sampled(instances, request)

    def is_only_sampled(instances: Sequence[Routing], request: Request) -> bool:
        return request.method != Method.SEARCH and is_sampled(instances, request)

    def is_hurried(instances: Sequence[Routing], request: Request) -> bool:
        return request.time_limit is not None and is_sampled(instances, request)

    def is_small(instances: Sequence[Routing], request: Request) -> bool:
        return any(len(each.places) - len(each.visited_stops) <= EXACT_STOPS for each in instances)

    def has_required(instances: Sequence[Routing], request: Request) -> bool:
        return any(each.required_stops for each in instances)

    def has_initial(instances: Sequence[Routing], request: Request) -> bool:
        return any(each.initial_routes for each in instances)

    def has_detours(instances: Sequence[Routing], request: Request) -> bool:
        return any(getattr(each.places, "rounding", True) for each in instances)

    def is_large(instances: Sequence[Routing], request: Request) -> bool:
        return any(len(each.places) > CURVED_STOPS for each in instances)

    compiling: tuple[AnyFunction, ...] = (*POLICY_KERNELS, build_graphs, *others)
    touring = (construct, optimal_route, improve_tour, new_tour, candidate_edges, build_graphs)
    return [
        WarmUp(is_only_sampled, (*compiling, *SAMPLING_KERNELS), [on_points(20)], Method.TILTED),
        WarmUp(is_searched, (*compiling, search), [on_points(20)]),
        WarmUp(is_hurried, [construct_all, *_LIST_KERNELS]),
        WarmUp(is_small, exact, [on_points(4)]),
        WarmUp(has_required, (*touring, route_length)),
        WarmUp(has_initial, [construct, distances]),
        WarmUp(has_detours, [shortest_paths]),
        WarmUp(is_large, [curve_keys]),
    ]
