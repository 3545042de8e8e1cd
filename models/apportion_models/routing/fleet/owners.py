"""A fleet's solution as the vehicle that owns each stop."""

import numpy as np

from apportion_models.arrays import Indices, Integers, Reals
from apportion_models.jit import brief
from apportion_models.routing.vectors import ascending


@brief
def heaviest_load(loads: Reals, owners: Integers, vehicles: int) -> float:
    carried, heaviest = np.zeros(vehicles), 0.0
    for stop in range(1, len(loads)):
        carried[owners[stop]] += loads[stop]
        heaviest = max(heaviest, carried[owners[stop]])
    return heaviest


@brief
def by_owner(stops: Indices, owners: Integers, vehicles: int) -> Indices:
    """A route for each vehicle that owns any stops. They keep their order."""
    sizes, places = np.zeros(vehicles, np.int64), np.empty(vehicles, np.int64)
    for stop in stops:
        if stop:
            sizes[owners[stop]] += 1
    size = 0
    for vehicle in range(vehicles):
        places[vehicle], size = size + 1, size + sizes[vehicle] + (sizes[vehicle] > 0)
    routes = np.zeros(size, np.uint32)
    for stop in stops:
        if stop:
            routes[places[owners[stop]]] = stop
            places[owners[stop]] += 1
    return routes


@brief
def within_fleet(stops: Indices, loads: Reals, vehicles: int) -> tuple[Indices, int]:
    """Routes beyond the fleet are joined to the lightest of the others. Also how many there
    were."""
    owners, lightness, count = np.empty(len(loads), np.int64), np.zeros(len(stops)), 0
    for stop in stops:
        count += stop == 0
        owners[stop] = count - 1
        lightness[count - 1] -= loads[stop]
    if count <= vehicles:
        return stops, count
    hosts = np.empty(count, np.int64)
    for rank, route in enumerate(ascending(lightness[:count])):
        hosts[route] = rank if rank < vehicles else vehicles - 1 - rank % vehicles
    for stop in range(len(loads)):
        owners[stop] = hosts[owners[stop]]
    return by_owner(stops, owners, vehicles), count
