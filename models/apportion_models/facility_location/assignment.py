"""A choice of open sites, with each customer's nearest two. Site m stands for none."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers, Reals
from apportion_models.facility_location.region import (
    Region,
    chord,
    distance_of,
    key_of,
    point_of,
    site_chord,
)
from apportion_models.jit import Real, kernel, portable, unsigned
from apportion_models.routing.metric import MATRIX

_MARGIN = 1 + 1e-9  # On a bound from the triangle inequality, for its rounding.


class Assignment(NamedTuple):
    sites: Indices  # [m], the open ones first
    places: Indices  # [m], in `sites`
    opened: Integers  # [1], how many
    nearest: Indices  # [n]
    second: Indices
    nearest_keys: Reals
    second_keys: Reals
    nearest_distances: Reals
    second_distances: Reals
    losses: Reals  # [m + 1], what the service would cost more without that open site
    reach: Reals  # [blocks], squared: a site that is further from the centre serves nobody there
    found: Indices  # [n + 1], customers from `collect`
    keys: Reals  # [n + 1], theirs
    shortlist: Indices  # [m + 1], room for sites
    near_blocks: Indices  # [blocks + 1], from `collect`, and then their number


@kernel
def new_assignment(region: Region) -> Assignment:
    n, m, blocks = len(region.demands), len(region.opening), len(region.bounds) - 1
    sites, customers, reals = np.zeros(m, np.uint32), np.zeros(n, np.uint32), np.zeros(n)
    return Assignment(
        sites,
        sites.copy(),
        np.zeros(1, np.int64),
        customers,
        customers.copy(),
        reals,
        reals.copy(),
        reals.copy(),
        reals.copy(),
        np.zeros(m + 1),
        np.zeros(blocks),
        np.zeros(n + 1, np.uint32),
        np.zeros(n + 1),
        np.zeros(m + 1, np.uint32),
        np.zeros(blocks + 1, np.uint32),
    )


@portable
def close_all(region: Region, state: Assignment) -> None:
    m, state.opened[0] = len(state.sites), 0
    for site in range(m):
        state.sites[site] = state.places[site] = site
        state.losses[site] = 0
    for customer in range(len(state.nearest)):
        state.nearest[customer] = state.second[customer] = m
        state.nearest_keys[customer] = state.second_keys[customer] = math.inf
        state.nearest_distances[customer] = state.second_distances[customer] = region.far
    for block in range(len(state.reach)):
        state.reach[block] = math.inf


@portable
def is_open(state: Assignment, site: Real) -> bool:
    return bool(state.places[site] < state.opened[0])


@portable
def collect(region: Region, state: Assignment, site: Real) -> int:
    """List the customers to whom the site is as near as their second. Returns how many."""
    count, blocks = 0, 0
    if region.kind == MATRIX:
        row = region.table[site]
        for customer in range(len(row)):
            state.found[unsigned(count)] = customer
            count += row[customer] <= state.second_keys[customer]
        for index in range(count):
            state.keys[index] = row[state.found[index]]
        return count
    x, y, z = point_of(region, site)
    for block in range(len(state.reach)):
        state.near_blocks[unsigned(blocks)] = block
        blocks += chord(region.blocks, block, x, y, z) <= state.reach[block]
    state.near_blocks[len(state.reach)] = blocks
    for block in state.near_blocks[:blocks]:
        for customer in range(np.uint64(region.bounds[block]), np.uint64(region.bounds[block + 1])):
            key = chord(region.customers, customer, x, y, z)
            is_near = key <= state.second_keys[customer]
            state.found[np.uint64(count)], state.keys[np.uint64(count)] = customer, key
            count += is_near
    return count


@portable
def _update_reach(region: Region, state: Assignment) -> None:
    """Of the blocks that `collect` has just looked at."""
    for block in state.near_blocks[: state.near_blocks[len(state.reach)]]:
        longest = 0.0
        for customer in range(region.bounds[block], region.bounds[block + 1]):
            longest = max(longest, state.second_keys[unsigned(customer)])
        state.reach[block] = _MARGIN * (math.sqrt(longest) + region.blocks[3, block]) ** 2


@portable
def _count_loss(region: Region, state: Assignment, customer: Real, sign: int) -> None:
    more = state.second_distances[customer] - state.nearest_distances[customer]
    state.losses[state.nearest[customer]] += sign * region.demands[customer] * more


@portable
def _offer(state: Assignment, customer: Real, site: Real, key: Real, distance: Real) -> None:
    """The site is at least as near as the customer's second."""
    if key < state.nearest_keys[customer]:
        site, state.nearest[customer] = state.nearest[customer], site
        key, state.nearest_keys[customer] = state.nearest_keys[customer], key
        distance, state.nearest_distances[customer] = state.nearest_distances[customer], distance
    state.second[customer], state.second_keys[customer] = site, key
    state.second_distances[customer] = distance


@portable
def _put(state: Assignment, site: Real, place: Real) -> None:
    other, old = state.sites[place], state.places[site]
    state.sites[place], state.sites[old] = site, other
    state.places[other], state.places[site] = old, place


@portable
def open_site(region: Region, state: Assignment, site: Real) -> None:
    for index in range(collect(region, state, site)):
        customer, key = state.found[index], state.keys[index]
        _count_loss(region, state, customer, -1)
        _offer(state, customer, unsigned(site), key, distance_of(region, key))
        _count_loss(region, state, customer, 1)
    _update_reach(region, state)
    _put(state, site, state.opened[0])
    state.opened[0] += 1


@portable
def _shortlist(region: Region, state: Assignment, closed: Real, longest: Real) -> int:
    """The open sites that could be among the nearest two of a customer whose key to the closed one
    is at most `longest`. Returns how many."""
    count, within = 0, math.inf
    if region.kind != MATRIX:
        least = math.inf
        for site in state.sites[: state.opened[0]]:
            key = site_chord(region, closed, site)
            least, within = min(least, key), min(within, max(least, key))
        within = _MARGIN * (2 * math.sqrt(longest) + math.sqrt(within)) ** 2
    for site in state.sites[: state.opened[0]]:
        state.shortlist[unsigned(count)] = site
        count += within == math.inf or site_chord(region, closed, site) <= within
    return count


@portable
def close_site(region: Region, state: Assignment, site: Real) -> None:
    """Another must stay open."""
    state.opened[0] -= 1
    _put(state, site, state.opened[0])
    count, longest = 0, 0.0
    for index in range(collect(region, state, site)):
        customer = state.found[index]
        if (state.nearest[customer] == site) | (state.second[customer] == site):
            state.found[unsigned(count)], count = customer, count + 1
            longest = max(longest, state.keys[index])
    others = state.shortlist[: _shortlist(region, state, site, longest)]
    for customer in state.found[:count]:
        _count_loss(region, state, customer, -1)
        if state.nearest[customer] == site:
            state.nearest[customer] = state.second[customer]
            state.nearest_keys[customer] = state.second_keys[customer]
            state.nearest_distances[customer] = state.second_distances[customer]
        second, least = unsigned(len(state.sites)), math.inf
        for other in others:
            key = math.inf if other == state.nearest[customer] else key_of(region, other, customer)
            second, least = other if key < least else second, min(key, least)
        state.second[customer], state.second_keys[customer] = second, least
        state.second_distances[customer] = (
            distance_of(region, least) if least < math.inf else region.far
        )
        _count_loss(region, state, customer, 1)
    state.losses[site] = 0
    _update_reach(region, state)


@portable
def total_cost(region: Region, state: Assignment) -> Real:
    cost = 0.0
    for customer in range(len(state.nearest)):
        cost += region.demands[customer] * state.nearest_distances[customer]
    for site in range(len(state.sites)):  # In one order, so that equal choices cost the same.
        cost += region.opening[site] * is_open(state, site)
    return cost
