"""The classical solvers, each on one thread with the best settings known for it.

A peer's clock starts once its integer matrix exists; Apportion's starts at the coordinates.
"""

import time
import warnings
from collections.abc import Callable
from typing import Any

import fast_tsp
import numpy as np
import pyvrp
from ortools.constraint_solver import pywrapcp, routing_enums_pb2

from apportion import Orienteering
from apportion_models.terrain import Routing
from apportion_models.verify import leg_lengths

Peer = Callable[[Routing, float, int], tuple[list[int], float]]
"""From an instance, seconds and a seed, to a route and the seconds that it took."""
_SCALE = 1e5

warnings.filterwarnings("ignore", category=pyvrp.exceptions.PenaltyBoundWarning)


def _distances(instance: Routing) -> Any:
    return leg_lengths(instance.places, *np.indices((len(instance.places),) * 2))


def _scaled(instance: Routing) -> Any:
    """Rounded up under a limit, so that a route that fits here also fits the instance."""
    rounding = np.ceil if isinstance(instance, Orienteering) else np.round
    return rounding(_SCALE * _distances(instance)).astype(np.int64)


def run_fast_tsp(instance: Routing, seconds: float, seed: int) -> tuple[list[int], float]:
    distances = _distances(instance)
    matrix = np.round(distances * 65535 / distances.max()).astype(int).tolist()
    started = time.perf_counter()
    tour = fast_tsp.find_tour(matrix, seconds, max_threads=1)
    elapsed, depot = time.perf_counter() - started, tour.index(0)
    return [*tour[depot:], *tour[:depot], 0], elapsed


def run_pyvrp(instance: Routing, seconds: float, seed: int) -> tuple[list[int], float]:
    matrix, n = _scaled(instance), len(instance.places)
    vehicle, params = pyvrp.VehicleType(), pyvrp.SolveParams()
    clients = [pyvrp.Client(stop) for stop in range(1, n)]
    if isinstance(instance, Orienteering):
        prizes = np.round(_SCALE * instance.prizes).astype(int).tolist()
        clients = [pyvrp.Client(stop, prize=prizes[stop], required=False) for stop in range(1, n)]
        vehicle = pyvrp.VehicleType(max_distance=int(_SCALE * instance.max_length))
        most = 60 if n > 200 else 40 if seconds < 0.1 else 12  # Short runs need a high start.
        penalty = pyvrp.PenaltyParams(solutions_between_updates=50, max_penalty=most)
        params = pyvrp.SolveParams(penalty=penalty)
    locations = [pyvrp.Location(0, 0)] * n
    data = pyvrp.ProblemData(
        locations, clients, [pyvrp.Depot(0)], [vehicle], [matrix], [0 * matrix]
    )
    start = pyvrp.Solution(data, []) if isinstance(instance, Orienteering) else None
    started = time.perf_counter()  # PyVRP's own clock would skip its first local search.
    best = pyvrp.solve(
        data,
        lambda best_cost: time.perf_counter() - started >= seconds,
        seed,
        collect_stats=False,
        params=params,
        initial_solution=start,
    ).best
    stops = [visit.idx + 1 for route in best.routes() for visit in route if visit.is_client()]
    return [0, *stops, 0], time.perf_counter() - started


def run_ortools(instance: Routing, seconds: float, seed: int) -> tuple[list[int], float]:
    n, first = len(instance.places), routing_enums_pb2.FirstSolutionStrategy
    manager = pywrapcp.RoutingIndexManager(n, 1, 0)
    model, settings = pywrapcp.RoutingModel(manager), pywrapcp.DefaultRoutingSearchParameters()
    lengths = model.RegisterTransitMatrix(_scaled(instance).tolist())
    model.SetArcCostEvaluatorOfAllVehicles(lengths)
    settings.first_solution_strategy = first.CHRISTOFIDES if n < 200 else first.PATH_CHEAPEST_ARC
    if isinstance(instance, Orienteering):
        model.AddDimension(lengths, 0, int(_SCALE * instance.max_length), True, "length")
        for stop in range(1, n):
            model.AddDisjunction([manager.NodeToIndex(stop)], round(_SCALE * instance.prizes[stop]))
        settings.first_solution_strategy = first.ALL_UNPERFORMED
    settings.local_search_metaheuristic = (
        routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    )
    started, solution = time.perf_counter(), None
    while solution is None:  # Too short a limit gives no route at all; only the last try is timed.
        settings.time_limit.FromMicroseconds(round(1e6 * seconds))
        started, seconds = time.perf_counter(), 2 * seconds
        solution = model.SolveWithParameters(settings)
    elapsed, index, stops = time.perf_counter() - started, model.Start(0), [0]
    while not model.IsEnd(index):
        index = solution.Value(model.NextVar(index))
        stops.append(manager.IndexToNode(index))
    return stops, elapsed


def peers_for(instance: Routing) -> dict[str, Peer]:
    general: dict[str, Peer] = {"PyVRP": run_pyvrp, "OR-Tools": run_ortools}
    return general if isinstance(instance, Orienteering) else {"fast-tsp": run_fast_tsp} | general
