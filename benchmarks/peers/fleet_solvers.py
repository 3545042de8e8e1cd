"""PyVRP and VROOM on a dispatch, which comes with matrices of `lengths` and the `scale` that makes
them whole. A route is its kind of vehicle and its steps: an order's index and whether it is picked
up there, or None and the place of a reload."""

import json
import math
import tempfile
import time
from datetime import timedelta
from itertools import count
from pathlib import Path
from types import SimpleNamespace as Day
from typing import Any

import numpy as np
import pyvrp
import vroom

type Routes = list[tuple[int, list[tuple[int | None, int]]]]
_NEVER = 2**31
# Far more than a route of Li and Lim's costs, and little enough for the peers' whole numbers.
_MOST_FIXED_COST_WITH_PAIRS = 10_000


def _whole(day: Day, value: float | None) -> int:
    return round(min(day.scale * (math.inf if value is None else value), _NEVER))


def _fixed_cost(day: Day, vehicle: Any) -> float:
    has_pairs = any(order.pickup and order.delivery for order in day.orders)
    return float(min(vehicle.fixed_cost, _MOST_FIXED_COST_WITH_PAIRS if has_pairs else math.inf))


def _matrices(day: Day) -> tuple[Any, Any]:
    """Times are rounded up, so that a route that is punctual here really is. One speed serves
    all."""
    scaled = day.scale * day.lengths
    times = np.ceil(scaled / (day.vehicles[0].speed or 1) - 1e-6)
    return scaled.round().astype(np.int64), times.astype(np.int64)


def _pyvrp_times(day: Day, stop: Any, prefix: str = "") -> dict[str, int]:
    ((early, late),) = stop.windows or [(0, math.inf)]
    times = {"tw_early": early, "tw_late": late, "service_duration": stop.service_time}
    return {prefix + name: _whole(day, value) for name, value in times.items()}


def _pyvrp_data(day: Day) -> Any:
    """A stop that a vehicle may not serve is twice the horizon away from it."""
    depots = sorted({vehicle.start for vehicle in day.vehicles})
    clients, shipments, (lengths, times) = [], [], _matrices(day)
    for order in day.orders:
        load = [_whole(day, each) for each in order.load]
        if order.pickup:
            ends = _pyvrp_times(day, order.pickup, "pickup_") | _pyvrp_times(
                day, order.delivery, "delivery_"
            )
            shipments.append(
                pyvrp.Shipment(order.pickup.place, order.delivery.place, amount=load, **ends)
            )
            continue
        prize = {"prize": _whole(day, order.penalty or 0), "required": order.penalty is None}
        own = _pyvrp_times(day, order.delivery) | {"release_time": _whole(day, order.release_time)}
        clients.append(pyvrp.Client(order.delivery.place, load, **prize, **own))
    kinds, profiles = [], [(lengths, times)]
    for vehicle in day.vehicles:
        if barred := [o.delivery.place for o in day.orders if not {*o.skills} <= {*vehicle.skills}]:
            profiles.append((lengths.copy(), times.copy()))
            for matrix in profiles[-1]:
                matrix[barred] = matrix[:, barred] = 2 * _whole(day, vehicle.shift[1])
                np.fill_diagonal(matrix, 0)
        depot = depots.index(vehicle.start)
        kinds.append(
            pyvrp.VehicleType(
                vehicle.count,
                [_whole(day, each) for each in vehicle.capacity],
                depot,
                depot,
                round(day.scale * _fixed_cost(day, vehicle)),
                *(_whole(day, each) for each in (*vehicle.shift, vehicle.max_duration)),
                unit_distance_cost=round(vehicle.cost_per_length),
                profile=len(profiles) - 1 if barred else 0,
                reload_depots=[*map(depots.index, vehicle.reload_places)],
            )
        )
    locations, homes = [pyvrp.Location(0, 0)] * len(lengths), [*map(pyvrp.Depot, depots)]
    return pyvrp.ProblemData(
        locations,
        clients,
        homes,
        kinds,
        *map(list, zip(*profiles, strict=True)),
        shipments=shipments,
    )


def run_pyvrp_day(day: Day, seconds: float, seed: int) -> tuple[Routes, float]:
    """Its orders are all pairs, or all deliveries."""
    data, started = _pyvrp_data(day), time.perf_counter()
    best = pyvrp.solve(data, lambda _: time.perf_counter() - started >= seconds, seed, False).best
    elapsed, routes = time.perf_counter() - started, []
    for route in best.routes():
        steps = [
            (None, data.depot(each.idx).location)
            if each.is_depot()
            else (each.idx, each.is_pickup())
            for each in [*route][1:-1]
        ]
        routes.append((route.vehicle_type(), steps))
    return routes, elapsed


def _vroom_request(day: Day) -> tuple[dict[str, Any], list[int]]:
    """Also each vehicle's kind."""
    names = sorted({skill for each in (*day.orders, *day.vehicles) for skill in each.skills})
    numbers, (lengths, times) = {name: number for number, name in enumerate(names)}, _matrices(day)
    unit = 1000 if max(each.cost_per_length for each in day.vehicles) < 10 else 10  # Of `per_km`.

    def spans(windows: Any) -> list[list[int]]:
        return [[_whole(day, edge) for edge in span] for span in windows or [(0, math.inf)]]

    def task(index: int, stop: Any) -> dict[str, Any]:
        own = {"service": _whole(day, stop.service_time), "time_windows": spans(stop.windows)}
        return {"id": index, "location_index": stop.place, **own}

    jobs, shipments, vehicles, ids = [], [], [], count()
    for index, order in enumerate(day.orders):
        load, skills = [*map(round, order.load)], {"skills": [numbers[s] for s in order.skills]}
        if order.pickup:
            ends = {"pickup": task(index, order.pickup), "delivery": task(index, order.delivery)}
            shipments.append({"amount": load, **ends, **skills})
        else:
            jobs.append({"delivery": load, **task(index, order.delivery), **skills})
    kinds = [
        k for k, each in enumerate(day.vehicles) for _ in range(min(each.count, len(day.orders)))
    ]
    for vehicle in (day.vehicles[kind] for kind in kinds):
        fixed = round(_fixed_cost(day, vehicle) * day.scale * unit / 1000)
        vehicles.append(
            {
                "id": next(ids),
                "start_index": vehicle.start,
                "end_index": vehicle.end,
                "capacity": [*map(round, vehicle.capacity)],
                "time_window": spans([vehicle.shift])[0],
                "skills": [numbers[skill] for skill in vehicle.skills],
                "costs": {
                    "fixed": fixed,
                    "per_hour": 0,
                    "per_km": round(unit * vehicle.cost_per_length),
                },
                "breaks": [
                    {
                        "id": index,
                        "time_windows": spans([rest.window]),
                        "service": _whole(day, rest.duration),
                    }
                    for index, rest in enumerate(vehicle.breaks)
                ],
            }
        )
    matrices = {"car": {"distances": lengths.tolist(), "durations": times.tolist()}}
    return {"jobs": jobs, "shipments": shipments, "vehicles": vehicles, "matrices": matrices}, kinds


def run_vroom(level: int, day: Day, seconds: float, seed: int) -> tuple[Routes, float]:
    """With infinite seconds it runs until its searches end."""
    request, kinds = _vroom_request(day)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "request.json")).write_text(json.dumps(request))
        problem = vroom.Input.from_json(path)
    started, timeout = (
        time.perf_counter(),
        timedelta(seconds=seconds) if seconds < math.inf else None,
    )
    solution = problem.solve(level, nb_threads=1, timeout=timeout)
    elapsed, routes = time.perf_counter() - started, []
    for route in solution.to_dict()["routes"]:
        visits = [step for step in route["steps"] if step["type"] in ("job", "pickup", "delivery")]
        routes.append((kinds[route["vehicle"]], [(s["id"], s["type"] == "pickup") for s in visits]))
    return routes, elapsed
