"""Reads the types of VRPLIB file that need a dispatch, in PyVRP's dialect: several depots, a mixed
fleet, allowed stops, several trips and optional stops."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from apportion.dispatch import ALWAYS, Dispatch, Order, Stop, Vehicle, Window
from apportion.formats.tsplib_syntax import Document
from apportion.instances import Source
from apportion.places import Floats, Places

TYPES = ("HFVRP", "MDVRP", "MDVRPTW", "SDVRPTW", "MTVRPTW", "MTVRPTWR", "PCVRPTW")
_OF_VEHICLES = ("DEPOT", "FIXED_COST", "UNIT_DISTANCE_COST", "RELOAD_DEPOT", "ALLOWED_CLIENTS")
KEYS = {
    *("CAPACITY_SECTION", "PRIZE_SECTION", "RELEASE_TIME_SECTION", "VEHICLES_MAX_DURATION"),
    *(f"VEHICLES_{name}_SECTION" for name in _OF_VEHICLES),
}
_MOST_VEHICLES = 100_000


def read_dispatch(document: Document, places: Places, service: Floats, times: Floats) -> Dispatch:
    """`service` and `times` may be empty. An order's id is its node's number."""
    n, keys = len(places), document.entries
    depots = _depots(document, n)
    windows = [Window(*pair) for pair in times.tolist()] or [ALWAYS] * n
    services = service.tolist() or [0.0] * n
    demands = document.table("DEMAND_SECTION", n, 1).tolist()
    prizes, releases = (
        document.table(key, n, 1)[:, 0].tolist() if key in keys else [0.0] * n
        for key in ("PRIZE_SECTION", "RELEASE_TIME_SECTION")
    )
    if any(services[depot] or demands[depot][0] for depot in depots):
        raise document.error("DEMAND_SECTION", "or the service times give a depot more than 0")
    fleet = _fleet(document, n, depots, windows)
    orders = [
        Order(
            str(node + 1),
            load=demands[node],
            delivery=Stop(node, services[node], (windows[node],)),
            skills=(str(node + 1),) * ("VEHICLES_ALLOWED_CLIENTS_SECTION" in keys),
            release_time=releases[node],
            penalty=prizes[node] or None,  # By that dialect, a stop with no prize is required.
        )
        for node in range(n)
        if node not in depots
    ]
    source = Source(document.path.name, range(1, n + 1), "node")
    return Dispatch(places, fleet, orders, id=document.path.stem, source=source)


def _depots(document: Document, n: int) -> list[int]:
    if "DEPOT_SECTION" not in document.entries:
        return [0]
    numbers = document.numbers("DEPOT_SECTION").tolist()
    numbers = numbers[:-1] if numbers[-1:] == [-1] else numbers
    if not numbers or any(number not in range(1, n + 1) for number in numbers):
        raise document.error("DEPOT_SECTION", f"must name depots, as stops from 1 to {n}")
    return [int(number) - 1 for number in numbers]


def _fleet(document: Document, n: int, depots: list[int], windows: list[Window]) -> list[Vehicle]:
    """Vehicles that are alike become copies of one, which has the number of the first."""
    keys = document.entries
    count = document.count("VEHICLES") if "VEHICLES" in keys else n
    if count > _MOST_VEHICLES:
        raise document.error("VEHICLES", f"is {count}; the most is {_MOST_VEHICLES}")

    def column(key: str, default: float) -> list[float]:
        if key not in keys:
            return [default] * count
        return [*document.table(key, count, 1, "vehicle", "VEHICLES")[:, 0].tolist()]

    has_own = "CAPACITY_SECTION" in keys
    if has_own and "CAPACITY" in keys:
        raise document.error("CAPACITY", "cannot be given with a CAPACITY_SECTION")
    if len(depots) > 1:
        document.entry("VEHICLES_DEPOT_SECTION")
    homes = column("VEHICLES_DEPOT_SECTION", depots[0] + 1)
    if any(home - 1 not in depots for home in homes):
        raise document.error("VEHICLES_DEPOT_SECTION", "names a stop that is not a depot")
    duration = "VEHICLES_MAX_DURATION"
    vehicles = [
        Vehicle(
            "",
            start=int(home) - 1,
            end=int(home) - 1,
            capacity=(capacity,),
            shift=windows[int(home) - 1],
            max_duration=document.number(duration) if duration in keys else None,
            skills=tuple(map(str, allowed)),
            fixed_cost=fixed,
            cost_per_length=rate,
            reload_places=tuple(stop - 1 for stop in reloads),
        )
        for home, capacity, fixed, rate, reloads, allowed in zip(
            homes,
            column("CAPACITY_SECTION", math.nan if has_own else document.number("CAPACITY")),
            column("VEHICLES_FIXED_COST_SECTION", 0.0),
            column("VEHICLES_UNIT_DISTANCE_COST_SECTION", 1.0),
            _stop_lists(document, "VEHICLES_RELOAD_DEPOT_SECTION", count, n),
            _stop_lists(document, "VEHICLES_ALLOWED_CLIENTS_SECTION", count, n),
            strict=True,
        )
    ]
    firsts = {vehicle: number for number, vehicle in reversed([*enumerate(vehicles, 1)])}
    copies = Counter(vehicles).items()
    return [replace(vehicle, id=str(firsts[vehicle]), count=count) for vehicle, count in copies]


def _stop_lists(document: Document, key: str, count: int, n: int) -> list[list[int]]:
    """A section with a row for each vehicle: its number, and then any number of stops."""
    if key not in document.entries:
        return [[]] * count
    rows = sorted(document.rows(key))
    if [row[0] for row in rows] != [*range(1, count + 1)]:
        raise document.error(key, f"must have one row for each vehicle from 1 to {count}")
    if not np.isin(np.concatenate([row[1:] for row in rows]), np.arange(1, n + 1)).all():
        raise document.error(key, f"must name stops from 1 to {n}")
    return [sorted({*map(int, row[1:])}) for row in rows]
