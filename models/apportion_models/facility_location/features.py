"""The sites' graph, on which the encoder runs and the search takes its short steps."""

import numpy as np
from scipy.spatial import cKDTree

from apportion_models.arrays import IndexTable, RealTable
from apportion_models.facility_location.opening import Scale
from apportion_models.facility_location.region import Region, distance_of, key_of
from apportion_models.jit import Array, kernel
from apportion_models.ranking.encoder import NEIGHBOURS, Graph
from apportion_models.routing.metric import MATRIX
from apportion_models.routing.neighbours import insert_sorted

_NEAR, _SPREAD = 16, 16  # Customers that describe a site: its nearest, and some from everywhere.
_JITTER = 1e-7  # Of a map's width. Without it, a tree is slow on many points at one address.


def near_sites(region: Region) -> Array:
    """[m, NEIGHBOURS]. In a table, they are the sites nearest to the site's nearest customer."""
    if region.kind == MATRIX:
        of_customers = least_columns(region.table.T.copy(), NEIGHBOURS + 1)
        return np.ascontiguousarray(of_customers[region.table.argmin(axis=1), 1:])
    return np.ascontiguousarray(_nearest(region.sites, region.sites, NEIGHBOURS + 1)[:, 1:])


def _nearest(points: Array, asked: Array, count: int) -> Array:
    noise = (
        np.random.default_rng(0).random(points.shape)
        * _JITTER
        * (np.ptp(points, axis=0).max() or 1)
    )
    ranks = np.minimum(np.arange(count) + 1, len(points))
    centre = points[0]
    found: Array = cKDTree(points - centre + noise, balanced_tree=False).query(
        asked - centre, ranks
    )[1]
    return found.astype(np.uint32)


@kernel
def least_columns(table: RealTable, count: int) -> IndexTable:
    """Of each row, in order. A short row is padded with column 0."""
    columns, values = np.zeros((len(table), count), np.uint32), np.empty(count)
    for row in range(len(table)):
        values[:] = np.inf
        for column in range(table.shape[1]):
            if table[row, column] < values[-1]:
                insert_sorted(columns[row], values, count - 1, column, table[row, column])
    return columns


@kernel
def distances_to(region: Region, customers: IndexTable) -> RealTable:
    """From each site to its own row of customers."""
    distances = np.empty(customers.shape)
    for site in range(len(customers)):
        for column in range(customers.shape[1]):
            distances[site, column] = distance_of(
                region, key_of(region, site, customers[site, column])
            )
    return distances


def describe_region(region: Region, scale: Scale, neighbours: Array) -> Graph:
    """It has one more item, for the pass."""
    n, m, is_table = len(region.demands), len(region.opening), region.kind == MATRIX
    near = (
        least_columns(region.table, _NEAR)
        if is_table
        else _nearest(region.customers.T, region.sites, _NEAR)
    )
    spread = np.tile(np.linspace(0, n - 1, _SPREAD).astype(np.uint32), (m, 1))
    lengths, remoteness = (
        distances_to(region, near) / scale.distance,
        distances_to(region, spread).mean(axis=1),
    )
    demands = region.demands[near] * (n / (scale.demand * scale.sites))

    def logarithm(values: Array | float) -> Array:
        return np.asarray(np.log(np.clip(values, 0.03, 30)))

    features: list[Array | float] = [
        *(logarithm(lengths[:, :count].mean(axis=1)) for count in (1, 4, _NEAR)),
        *(logarithm(demands[:, :count].mean(axis=1)) for count in (1, 4, _NEAR)),
        3 * logarithm(remoteness / (remoteness.mean() or 1)),
        3 * logarithm(lengths[:, -1] / (lengths[:, -1].mean() or 1)),
        2 * np.minimum(region.opening / scale.cost, 2),
        2 * logarithm(region.opening / region.opening.mean() if region.opening.any() else 1.0),
        region.required,
        logarithm(n / scale.sites / 10),
        logarithm(m / scale.sites / 10),
        logarithm(scale.sites / 10),
        float(region.site_count > 0),
    ]
    sites = Graph.of(features, neighbours)
    passing = Graph.of([*np.zeros(len(features)), 3.0], np.full((1, NEIGHBOURS), m))
    return Graph(*map(np.concatenate, zip(sites, passing, strict=True)))
