"""All that the kernels know of a facility location instance, with n customers and m sites.

On a map there is no table of distances. The customers are renumbered into blocks of near ones, so
that whole blocks can be passed over. Distances are first compared by a *key* that is quick to work
out and is in the same order: the squared chord on a map, or a table's own entry.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from apportion.facility_location import FacilityLocation
from apportion.places import Floats
from apportion_models.arrays import Flags, Integers, Reals, RealTable
from apportion_models.jit import Array, Real, portable
from apportion_models.routing.distances import coordinates_of
from apportion_models.routing.metric import MATRIX, PLANE, ruled_distance

_SMALLEST_BLOCK, _BLOCK_SHARE = 16, 0.6  # A block has up to this share of the square root of n.
_STAND_IN = 1e6  # Times a usual cost. From here on, a cost may stand for a missing link.
_USUAL_OF = 1000  # Costs.
_NONE = np.empty((0, 0))


class Region(NamedTuple):
    kind: int  # as in `Metric`
    diameter: float
    customers: RealTable  # [3, n]
    sites: RealTable  # [m, 3]
    blocks: RealTable  # [4, blocks], their centres and radii
    bounds: Integers  # [blocks + 1], where each block's customers begin
    table: RealTable  # [m, n], times the demands; empty on a map, as those above are with a table
    demands: Reals  # [n]
    opening: Reals  # [m]
    required: Flags  # [m]
    site_count: int  # to open; zero for any
    far: float  # longer than any distance


def compile_region(instance: FacilityLocation) -> tuple[Region, float]:
    """Also the cost from which a solution leaves a customer without a link."""
    n, m = instance.shape
    demands = instance.demands if len(instance.demands) else np.ones(n)
    opening = instance.opening_costs if len(instance.opening_costs) else np.zeros(m)
    required = np.zeros(m, bool)
    required[[*instance.required_sites]] = True
    choice = np.array(opening), required, instance.site_count or 0
    if (table := instance.table) is not None:
        table, missing = _weighted(table, demands, float(opening.sum()))
        nowhere, far = (_NONE, _NONE, _NONE, np.zeros(1, np.int64)), 2 * float(table.max()) or 1.0
        return Region(MATRIX, 0.0, *nowhere, table, np.ones(n), *choice, far), missing
    assert instance.customers is not None
    assert instance.site_places is not None
    kind, customers, diameter = coordinates_of(instance.customers)
    sites = coordinates_of(instance.site_places)[1]
    order, bounds = _blocks(customers)
    customers = customers[order]
    low, high = (each.reduceat(customers, bounds[:-1]) for each in (np.minimum, np.maximum))
    blocks = np.vstack([(low + high).T / 2, np.linalg.norm(high - low, axis=1) / 2])
    span = np.linalg.norm(np.ptp(np.vstack([low, high, sites]), axis=0))
    far = 2 * float(span * max(2 * diameter, 1) + (kind != PLANE)) or 1.0
    layout = np.ascontiguousarray(customers.T), sites, np.ascontiguousarray(blocks), bounds
    return Region(kind, diameter, *layout, _NONE, demands[order], *choice, far), math.inf


def _blocks(customers: Floats) -> tuple[Any, Any]:
    """The leaves of a k-d tree: the customers in their order, and where each leaf begins."""
    tree = cKDTree(customers, max(int(_BLOCK_SHARE * math.sqrt(len(customers))), _SMALLEST_BLOCK))
    nodes, starts = [tree.tree], [len(customers)]
    while nodes:
        if (node := nodes.pop()).lesser is None:
            starts.append(node.start_idx)
        else:
            nodes += node.lesser, node.greater
    return tree.indices, np.unique(starts)


def _weighted(table: Floats, demands: Floats, opening: float) -> tuple[Floats, float]:
    """Missing links, and stand-ins for them such as 1e30, would swamp the sums of the search. Each
    becomes about the least that is still dearer than any solution without one."""
    with np.errstate(invalid="ignore"):
        weighted = np.multiply(table.T, demands, order="C")
    some = weighted.ravel()[:: weighted.size // _USUAL_OF | 1]
    usual = np.quantile(some[some > 0], 0.02, method="lower") if (some > 0).any() else 0.0
    if weighted.max() < math.inf and weighted.max() <= _STAND_IN * usual:
        return weighted, math.inf
    is_missing = np.isinf(table.T)
    for is_huge in (is_missing | (weighted > _STAND_IN * usual), is_missing):
        enough = 2 * (np.where(is_huge, 0, weighted).max(axis=0).sum() + opening) or 1.0
        if (huge := weighted[is_huge & ~is_missing]).min(initial=math.inf) >= enough:
            break
    # Stand-ins keep their order, and a missing link is dearer than one for every customer.
    ranks = np.unique(huge, return_inverse=True)[1] + 1
    weighted[is_huge & ~is_missing] = enough * ranks
    missing = enough * (1 + len(demands) * ranks.max(initial=0))
    weighted[is_missing] = missing
    return weighted, float(missing) if is_missing.any() else math.inf


@portable
def point_of(region: Region, site: Real) -> tuple[Real, Real, Real]:
    return region.sites[site, 0], region.sites[site, 1], region.sites[site, 2]


@portable
def chord(points: Array, column: Real, x: Real, y: Real, z: Real) -> Real:
    """Squared."""
    x, y, z = x - points[0, column], y - points[1, column], z - points[2, column]
    return x * x + y * y + z * z


@portable
def site_chord(region: Region, site: Real, other: Real) -> Real:
    (x, y, z), (u, v, w) = point_of(region, site), point_of(region, other)
    return (x - u) ** 2 + (y - v) ** 2 + (z - w) ** 2


@portable
def key_of(region: Region, site: Real, customer: Real) -> Real:
    if region.kind == MATRIX:
        return region.table[site, customer]
    x, y, z = point_of(region, site)
    return chord(region.customers, customer, x, y, z)


@portable
def distance_of(region: Region, key: Real) -> Real:
    if region.kind == MATRIX:
        return key
    if region.kind == PLANE:
        return math.sqrt(key)
    return ruled_distance(region.kind, region.diameter, key, False)
