"""Facility location instances to train on."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from apportion.facility_location import FacilityLocation
from apportion.instances import Instance
from apportion.places import LatLng, Places, Points
from apportion_training.maps import random_points
from apportion_training.sources import log_uniform

_CUSTOMERS_PER_SITE = 4, 60  # That is open.
# The shares of the instances with: a fixed number of sites; sites apart from the customers;
# demands; a table of noisy distances; and a table of random costs.
_COUNTED, _APART, _WEIGHTED, _NOISY, _RANDOM = 0.5, 0.4, 0.5, 0.15, 0.1


def random_region(rng: Generator, n: int) -> FacilityLocation:
    """With n customers."""
    points, is_apart = random_points(rng, 2 * n), rng.random() < _APART
    customers = points[:n]
    sites = points[n : n + math.ceil(n * rng.uniform(0.3, 1))] if is_apart else customers
    count = min(
        max(round(n / log_uniform(rng, *_CUSTOMERS_PER_SITE)), 2), math.ceil(len(sites) / 2)
    )
    demands = rng.lognormal(0, rng.uniform(0, 1) * (rng.random() < _WEIGHTED), n)
    distances, kind = np.linalg.norm(customers[:, None] - sites, axis=2), rng.random()
    if kind < _RANDOM:
        distances = rng.random(distances.shape) + rng.random()
    elif kind < _RANDOM + _NOISY:
        distances *= 1 + rng.random() * rng.random(distances.shape)
    # The cost at which about `count` sites would pay: what the last half of that many save.
    fewer, more = (
        demands @ distances[:, :some].min(axis=1) for some in (count // 2 + 1, count + 2)
    )
    usual = max(fewer - more, 0.05 * more) / count + 1e-9
    opening = usual * rng.lognormal(0, rng.uniform(0, 0.5), len(sites))
    is_counted = rng.random() < _COUNTED
    choice: dict[str, Any] = {
        "demands": demands,
        "opening_costs": opening * (not is_counted or rng.random() < 0.3),
        "site_count": count if is_counted else None,
    }
    if kind < _RANDOM + _NOISY:
        return FacilityLocation(costs=distances, **choice)
    return FacilityLocation(customers, sites=sites if is_apart else None, **choice)


def thinned_region(instance: Instance, size: int, rng: Generator) -> FacilityLocation:
    """With a like share of its customers, of its sites, and of those to open."""
    assert isinstance(instance, FacilityLocation)
    share = size / max(instance.shape)
    customers, sites = (
        rng.permutation(count)[: math.ceil(share * count)] for count in instance.shape
    )
    table, count = instance.table, instance.site_count
    is_table = table is not None
    if table is not None:
        table = table[np.ix_(customers, sites)]
        table[np.isinf(table).all(axis=1)] = 0  # Of a customer whose sites were all dropped.
    return FacilityLocation(
        None if is_table else _some(instance.customers, customers),
        sites=None if is_table else _some(instance.site_places, sites),
        costs=() if table is None else table,
        demands=instance.demands[customers] if len(instance.demands) else (),
        opening_costs=instance.opening_costs[sites] if len(instance.opening_costs) else (),
        site_count=count and math.ceil(share * count),
    )


def _some(places: Places | None, kept: np.ndarray) -> Places:
    if isinstance(places, LatLng):
        return LatLng(places.latitude[kept], places.longitude[kept])
    assert isinstance(places, Points)
    return Points(places.x[kept], places.y[kept], places.rounding)
