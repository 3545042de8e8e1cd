"""The classical solvers, each on one thread with the best settings known for it.

This script runs in the peers' own environment, so it imports nothing of Apportion's. It answers
the calls that `client.py` writes to it. An instance has the attributes of Apportion's, with a
matrix of `distances` for its places. A peer's clock starts once its integer matrix exists;
Apportion's starts at the coordinates.
"""

import os
import pickle
import sys
import time
import warnings
from functools import partial
from types import SimpleNamespace as Instance
from typing import Any
from unittest import mock

import fast_tsp
import numpy as np
import pyvrp
from fleet_solvers import run_pyvrp_day, run_vroom
from ortools.constraint_solver import pywrapcp, routing_enums_pb2
from other_solvers import run_cp_sat, run_faster_pam
from pyvrp.search import compute_neighbours

type Routes = list[list[int]]
_SCALE = 1e5
# PyVRP's `max_penalty`, each the best of a sweep on the benchmark's own instances.
_MOST_FOR_QUOTA, _MOST_FOR_ROADS, _MOST_FOR_WINDOWS = 30, 30_000, 300

warnings.filterwarnings("ignore", category=pyvrp.exceptions.PenaltyBoundWarning)


def _scaled(instance: Instance) -> Any:
    """Rounded up under a limit, so that a route that fits here also fits the instance."""
    distances = instance.distances
    rounding = np.ceil if instance.problem == "orienteering" else np.round
    return rounding(distances * (_SCALE if (distances % 1).any() else 1)).astype(np.int64)


def _whole(values: Any, rounding: Any = np.round) -> Any:
    return rounding(_SCALE * values).astype(np.int64)


def run_fast_tsp(instance: Instance, seconds: float, seed: int) -> tuple[Routes, float]:
    distances = instance.distances
    matrix = np.round(distances * 65535 / distances.max()).astype(int).tolist()
    started = time.perf_counter()
    tour = fast_tsp.find_tour(matrix, seconds, max_threads=1)
    elapsed, depot = time.perf_counter() - started, tour.index(0)
    return [[*tour[depot:], *tour[:depot], 0]], elapsed


def _pyvrp_model(instance: Instance, seconds: float) -> tuple[Any, float | None]:
    """The problem, and the most that a unit of a broken constraint may cost."""
    matrices, n = [_scaled(instance)], len(instance.distances)
    fields: list[dict[str, Any]] = [{}] * n
    vehicles, most = [pyvrp.VehicleType()], None
    if instance.problem == "orienteering":
        fields = [{"prize": prize, "required": False} for prize in _whole(instance.prizes)]
        vehicles = [pyvrp.VehicleType(max_distance=int(_SCALE * instance.max_length))]
        most = 60 if n > 200 else 40 if seconds < 0.1 else 12  # Short runs need a high start.
    elif instance.problem == "prize_collecting":
        # A second vehicle takes the skipped stops, for their penalties and within the spare prize.
        prizes, most = _whole(instance.prizes, np.floor), _MOST_FOR_QUOTA
        fields = [{"delivery": [prize]} for prize in prizes]
        matrices.append(_whole(instance.penalties) * (1 - np.eye(n, dtype=np.int64)))
        spare = prizes.sum() - _whole(np.array(instance.min_prize), np.ceil)
        vehicles = [pyvrp.VehicleType(1, [prizes.sum()]), pyvrp.VehicleType(1, [spare], profile=1)]
    elif instance.problem == "vehicle_routing":
        return _pyvrp_fleet(instance, matrices[0])
    clients = [pyvrp.Client(stop, **fields[stop]) for stop in range(1, n)]
    locations, times = [pyvrp.Location(0, 0)] * n, [0 * each for each in matrices]
    return pyvrp.ProblemData(locations, clients, [pyvrp.Depot(0)], vehicles, matrices, times), most


def _pyvrp_fleet(instance: Instance, matrix: Any) -> tuple[Any, float | None]:
    n, is_file = len(matrix), bool(instance.id)
    unit, timed = 1 if is_file else 1000, bool(len(instance.window_ends))
    windows: list[dict[str, int]] = [{}] * n
    if timed:
        times = np.column_stack([instance.window_starts, instance.window_ends]).astype(int).tolist()
        windows = [{"tw_early": early, "tw_late": late} for early, late in times]
    clients = [
        pyvrp.Client(
            stop,
            [int(unit * instance.demands[stop])],
            service_duration=int(instance.service_times[stop]) if timed else 0,
            **windows[stop],
        )
        for stop in range(1, n)
    ]
    fleet = pyvrp.VehicleType(
        instance.max_vehicles or n, [int(unit * instance.capacity)], **windows[0]
    )
    locations, depot = [pyvrp.Location(0, 0)] * n, pyvrp.Depot(0, **windows[0])
    data = pyvrp.ProblemData(locations, clients, [depot], [fleet], [matrix], [timed * matrix])
    return data, (_MOST_FOR_WINDOWS if timed else _MOST_FOR_ROADS) if is_file else 1000


def _road_neighbours(data: Any) -> Any:
    """PyVRP would take its neighbours from the second vehicle's penalties, and do far worse."""
    roads = data.replace(vehicle_types=data.vehicle_types()[:1])
    return mock.patch.object(
        sys.modules["pyvrp.solve"],
        "compute_neighbours",
        lambda _, params: compute_neighbours(roads, params),
    )


def run_pyvrp(instance: Instance, seconds: float, seed: int) -> tuple[Routes, float]:
    data, most = _pyvrp_model(instance, seconds)
    penalty = pyvrp.PenaltyParams(50, max_penalty=most) if most else pyvrp.PenaltyParams()
    start = pyvrp.Solution(data, []) if instance.problem == "orienteering" else None
    with _road_neighbours(data):
        started = time.perf_counter()  # PyVRP's own clock would skip its first local search.
        best = pyvrp.solve(
            data,
            lambda best_cost: time.perf_counter() - started >= seconds,
            seed,
            collect_stats=False,
            params=pyvrp.SolveParams(penalty=penalty),
            initial_solution=start,
        ).best
    elapsed = time.perf_counter() - started
    driven = [r for r in best.routes() if not r.vehicle_type()]
    routes = [[0, *(visit.idx + 1 for visit in route if visit.is_client()), 0] for route in driven]
    return routes or [[0, 0]], elapsed


def _ortools_model(instance: Instance) -> tuple[Any, Any, int]:
    """Also its index manager, and the best way to make a first solution."""
    n, first, vehicles = len(instance.distances), routing_enums_pb2.FirstSolutionStrategy, 1
    if instance.problem == "vehicle_routing":
        vehicles = int(instance.demands.sum() / instance.capacity) + 4
    manager = pywrapcp.RoutingIndexManager(n, vehicles, 0)
    model = pywrapcp.RoutingModel(manager)
    lengths = model.RegisterTransitMatrix(_scaled(instance).tolist())
    model.SetArcCostEvaluatorOfAllVehicles(lengths)
    if instance.problem == "vehicle_routing":
        loads = model.RegisterUnaryTransitVector(instance.demands.astype(int).tolist())
        model.AddDimension(loads, 0, int(instance.capacity), True, "load")
        return model, manager, first.PARALLEL_SAVINGS
    if instance.problem != "orienteering":
        return model, manager, first.CHRISTOFIDES if n < 200 else first.PATH_CHEAPEST_ARC
    model.AddDimension(lengths, 0, int(_SCALE * instance.max_length), True, "length")
    for stop, prize in enumerate(_whole(instance.prizes).tolist()[1:], 1):
        model.AddDisjunction([manager.NodeToIndex(stop)], prize)
    return model, manager, first.ALL_UNPERFORMED


def run_ortools(instance: Instance, seconds: float, seed: int) -> tuple[Routes, float]:
    model, manager, first = _ortools_model(instance)
    settings = pywrapcp.DefaultRoutingSearchParameters()
    settings.first_solution_strategy = first
    settings.local_search_metaheuristic = (
        routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    )
    started, solution = time.perf_counter(), None
    while solution is None:  # Too short a limit gives no route at all; only the last try is timed.
        settings.time_limit.FromMicroseconds(round(1e6 * seconds))
        started, seconds = time.perf_counter(), 2 * seconds
        solution = model.SolveWithParameters(settings)
    elapsed, routes = time.perf_counter() - started, []
    for vehicle in range(model.vehicles()):
        index, stops = model.Start(vehicle), [0]
        while not model.IsEnd(index):
            index = solution.Value(model.NextVar(index))
            stops.append(manager.IndexToNode(index))
        routes.append(stops)
    return routes, elapsed


def serve() -> None:
    solvers = {"fast-tsp": run_fast_tsp, "PyVRP": run_pyvrp, "OR-Tools": run_ortools}
    solvers |= {"PyVRP on a day": run_pyvrp_day, "CP-SAT": run_cp_sat, "FasterPAM": run_faster_pam}
    solvers |= {f"VROOM {level}": partial(run_vroom, level) for level in range(6)}
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What a solver prints must not get among the answers.
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            name, *arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(solvers[name](*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    serve()
