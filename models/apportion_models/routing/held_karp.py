"""A short subgradient ascent (Held and Karp, 1971) on the sparse graph, as a hint to the encoder.

A few layers of message passing cannot see which edges a whole tour needs. Minimum 1-trees can:
each round raises the multiplier of stops with more than two tree edges, and lowers that of leaves.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Integers, Reals, Singles, SingleTable
from apportion_models.jit import Array, Real, inner, kernel, portable, whole
from apportion_models.routing.constraints import QUOTA, Constraints
from apportion_models.routing.neighbours import Graph, K

ROUNDS = 30
"""Of the ascent that the encoder is trained on."""


class AscentParams(NamedTuple):
    first_step: float = 0.3
    last_step: float = 0.03
    """Of a multiplier in one round, as a share of its stop's scale."""
    momentum: float = 0.3
    """Of the subgradient."""
    memory: float = 0.9
    """The weight of a round's tree, against the next round's."""
    first_price: float = 0.5
    """The length that a mean prize is worth at first, in mean scales."""
    price_step: float = 2.0
    """By which that follows the tree's distance from the limit, times the step."""
    required_worth: float = 1e3
    """In scales: the worth of a stop that every tree must reach."""


PARAMS = AscentParams()
_NO_EDGE = np.iinfo(np.int64).max
_EDGE_BITS = 22  # An edge's weight and number share one integer, so that `min` compares both.
_EDGE_MASK = (1 << _EDGE_BITS) - 1
_TICKS_PER_SCALE = 4096.0  # A weight is held as a whole number of ticks.
_MAX_TICKS = 2.0**38


class Ascent(NamedTuple):
    multiplier: Reals  # [n], added to the length of each edge of the stop
    usage: SingleTable  # [n, K], the share of recent trees that used the edge
    visits: Singles  # [n], the share that reached the stop
    price: float  # the length that a mean prize is worth


@portable
def value(constraints: Constraints, price: Real, stop: Real) -> Real:
    """The length that a visit is worth."""
    if constraints.kind == QUOTA:
        return constraints.rewards[stop] + price * constraints.loads[stop] * constraints.per_load
    return price * constraints.relative_prizes[stop]


class _Edges(NamedTuple):
    ends: Array  # uint32 [edges, 2]
    lengths: Array  # real [edges], the shorter of the two directions
    of_slot: Array  # int32 [n, K], the edge of each graph slot, or -1


@inner
def _undirected(graph: Graph) -> _Edges:
    n = len(graph.scale)
    ends, lengths = np.empty((n * K, 2), np.uint32), np.empty(n * K)
    of_slot = np.full((n, K), -1, np.int32)
    count = 0
    for i in range(n):
        for k in range(K):
            j, edge = graph.neighbours[i, k], count
            if j == i:
                break
            for back in range(K if j < i else 0):
                edge = of_slot[j, back] if graph.neighbours[j, back] == i else edge
            if edge == count:
                ends[edge, 0], ends[edge, 1], lengths[edge] = i, j, np.inf
                count += 1
            of_slot[i, k], lengths[edge] = edge, min(lengths[edge], graph.lengths[i, k])
    return _Edges(ends[:count], lengths[:count], of_slot)


@kernel
def _spanning_tree(ends: IndexTable, keys: Integers, n: int) -> Integers:
    """The edges of a minimum spanning forest, by Boruvka's method, which needs no sort.

    Each round hooks every part to its nearest, and numbers the merged parts afresh.
    """
    tree, size, left, count = np.empty(n + 1, np.int64), 0, len(keys), n
    cheapest, hook = np.empty(n, np.int64), np.empty(n, np.uint32)
    label, part_of = np.empty(n, np.uint32), np.empty(n, np.uint32)
    parts, keys = ends.copy(), keys.copy()
    for i in range(n):
        part_of[i] = i
    while left:
        cheapest[:count] = _NO_EDGE
        for edge in range(left):
            a, b, key = parts[edge, 0], parts[edge, 1], keys[edge]
            cheapest[a], cheapest[b] = min(cheapest[a], key), min(cheapest[b], key)
        roots = 0
        for part in range(count):
            edge, other = cheapest[part] & _EDGE_MASK, part
            if cheapest[part] != _NO_EDGE:
                other = whole(part_of[ends[edge, 0]] ^ part_of[ends[edge, 1]]) ^ part
            is_root = (cheapest[other] == cheapest[part]) & (part <= other)
            hook[part], label[part], tree[size] = part if is_root else other, roots, edge
            size, roots = size + (not is_root), roots + is_root
        for part in range(count):
            root = hook[hook[hook[hook[part]]]]
            while hook[root] != root:
                root = hook[root]
            hook[part], label[part] = root, label[root]
        for i in range(n):
            part_of[i] = label[part_of[i]]
        kept = 0
        for edge in range(left):
            a, b = label[parts[edge, 0]], label[parts[edge, 1]]
            parts[kept, 0], parts[kept, 1], keys[kept] = a, b, keys[edge]
            kept += a != b
        left, count = kept, roots
    return tree[:size]


@portable
def _closing_edge(of_slot: Array, keys: Array, ends: Array, tree: Array, degree: Array) -> Real:
    """The longest of the leaves' second edges, which makes the tree a 1-tree; or -1."""
    longest, degree[:] = -_NO_EDGE, 0
    for edge in tree:
        degree[ends[edge, 0]] += 1
        degree[ends[edge, 1]] += 1
    for i in range(len(degree)):
        if degree[i] == 1 and of_slot[i, K - 1] >= 0:
            first = second = _NO_EDGE
            for k in range(K):
                key = keys[of_slot[i, k]]
                first, second = min(first, key), min(second, max(first, key))
            longest = max(longest, second)
    return -1 if longest == -_NO_EDGE else longest & _EDGE_MASK


@portable
def _depot_edge(of_slot: Array, keys: Array, tree: Array) -> Real:
    """The depot's shortest edge outside the tree, which closes a loop through it; or -1."""
    shortest = _NO_EDGE
    taken = 0  # A bit for each of the depot's own edges, which are numbered first.
    for place in range(len(tree)):
        taken |= 1 << min(tree[place], K)
    for edge in of_slot[0]:
        if edge >= 0 and not taken >> edge & 1:
            shortest = min(shortest, keys[edge])
    return -1 if shortest == _NO_EDGE else shortest & _EDGE_MASK


@inner
def _prune(ends: Array, weights: Array, tree: Array, gains: Array) -> Array:
    """The edges of the depot's branches that gain more than they weigh. Overwrites `gains`."""
    n = len(gains)
    degree, edges_xor = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for edge in tree:
        for end in range(2):
            degree[ends[edge, end]] += 1
            edges_xor[ends[edge, end]] ^= edge
    peeled, count = np.empty(n, np.int64), 0
    for i in range(1, n):
        leaf = i
        while leaf != 0 and degree[leaf] == 1:  # A leaf's XOR of edges is its last edge.
            edge = edges_xor[leaf]
            parent = whole(ends[edge, 0] ^ ends[edge, 1]) ^ leaf
            gains[leaf] -= weights[edge]
            gains[parent] += max(gains[leaf], 0.0)
            degree[leaf], peeled[count], count = 0, leaf, count + 1
            degree[parent] -= 1
            edges_xor[parent] ^= edge
            leaf = parent
    reached, kept, size = np.zeros(n, np.bool_), np.empty(n, np.int64), 0
    reached[0] = True
    for place in range(count - 1, -1, -1):
        leaf = peeled[place]
        edge = kept[size] = edges_xor[leaf]
        reached[leaf] = (reached[ends[edge, 0]] | reached[ends[edge, 1]]) & (gains[leaf] > 0)
        size += reached[leaf]
    return kept[:size]


@kernel
def ascend(graph: Graph, constraints: Constraints, rounds: int) -> Ascent:
    n, mean_scale = len(graph.scale), graph.scale.mean()
    ends, lengths, of_slot = _undirected(graph)
    multiplier, drift, degree = np.zeros(n), np.zeros(n), np.zeros(n, np.int64)
    keys, weights = np.empty(len(lengths), np.int64), np.empty(len(lengths))
    used, gains, visits = np.zeros(len(lengths) + 1), np.empty(n), np.zeros(n, np.float32)
    price = PARAMS.first_price * mean_scale  # The length that a mean prize is worth.
    for turn in range(rounds):
        for edge in range(len(keys)):
            weights[edge] = lengths[edge] + multiplier[ends[edge, 0]] + multiplier[ends[edge, 1]]
            ticks = min(weights[edge] * (_TICKS_PER_SCALE / mean_scale), _MAX_TICKS)
            keys[edge] = whole(max(ticks, -_MAX_TICKS)) << _EDGE_BITS | edge
        tree = _spanning_tree(ends, keys, n)
        if constraints.visit_all:
            closing = _closing_edge(of_slot, keys, ends, tree, degree)
        else:
            closing = -1 if constraints.end_stop else _depot_edge(of_slot, keys, tree)
            last = whole(ends[closing, 1]) if closing >= 0 else constraints.end_stop
            for i in range(n):
                gains[i] = value(constraints, price, i) + 2 * multiplier[i]
                gains[i] += (
                    PARAMS.required_worth * mean_scale * (constraints.required[i] or i == last)
                )
            tree = _prune(ends, weights, tree, gains)
        credit, length = (1 - PARAMS.memory) * PARAMS.memory ** (rounds - 1 - turn), 0.0
        degree[:] = 0
        for place in range(len(tree) + (closing >= 0)):
            edge = tree[place] if place < len(tree) else closing
            degree[ends[edge, 0]] += 1
            degree[ends[edge, 1]] += 1
            used[edge] += credit
            length += lengths[edge]
        if constraints.end_stop and not constraints.visit_all:
            # The way from the end back to the start is free.
            degree[0] += 1
            degree[max(constraints.end_stop, 0)] += constraints.end_stop > 0
        step, load = (
            PARAMS.first_step * (PARAMS.last_step / PARAMS.first_step) ** (turn / rounds),
            0.0,
        )
        for i in range(n):
            excess = min(degree[i] - 2, 2) if degree[i] else 0
            drift[i] = PARAMS.momentum * drift[i] + (1 - PARAMS.momentum) * excess
            multiplier[i] += step * graph.scale[i] * drift[i]
            visits[i] += credit * (degree[i] > 0)
            load += constraints.loads[i] * (degree[i] > 0)
        if not constraints.visit_all:
            wanted, got = (
                (constraints.quota, load)
                if constraints.kind == QUOTA
                else (constraints.max_length, length)
            )
            price *= 1 + PARAMS.price_step * step * (wanted - got) / (wanted + got + 1e-300)
    usage = np.empty((n, K), np.float32)
    for i in range(n):
        for k in range(K):
            usage[i, k] = used[of_slot[i, k]]
    return Ascent(multiplier, usage, visits, price)
