"""Edge assembly (Nagata and Kobayashi, 2013): a child is parent A with one cycle's edges
swapped for parent B's, and its subtours joined as cheaply as possible.

A child is made in its parent A's links and then undone, so it costs what it changes.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.jit import Array, Real, inner, portable, whole
from apportion_models.routing.metric import Metric, distance
from apportion_models.routing.neighbours import Graph, K, W
from apportion_models.routing.tsp.ab_cycles import AFTER, BEFORE

STOP, SIDE, OLD, NEW = range(4)
EDITS, SCANNED = range(2)


class Parent(NamedTuple):
    links: Array  # uint32 [n, 2]
    order: Array  # uint32 [n]
    place: Array  # uint32 [n]


class Child(NamedTuple):
    """Parent A's order is cut into segments; segment s ends at place `cuts[s]`."""

    edits: Array  # uint32 [6 n, 4], each changed link
    cuts: Array  # int64 [n]
    subtour: Array  # int64 [n], of each segment
    sizes: Array  # int64 [n], the stops in each subtour
    members: Array  # uint32 [n], of the subtour being joined
    inside: Array  # bool [n]
    counts: Array  # int64 [2]


@inner
def new_child(n: int) -> Child:
    return Child(
        np.empty((6 * n, 4), np.uint32),
        np.empty(n, np.int64),
        np.empty(n, np.int64),
        np.empty(n, np.int64),
        np.empty(n, np.uint32),
        np.zeros(n, np.bool_),
        np.zeros(2, np.int64),
    )


@portable
def _relink(
    links: Array, child: Child, symmetric: bool, stop: Real, side: int, old: Real, new: Real
) -> None:
    side = whole(links[stop, AFTER] == old) if symmetric else side
    edit = child.edits[child.counts[EDITS]]
    edit[STOP], edit[SIDE], edit[OLD], edit[NEW], links[stop, side] = stop, side, old, new, new
    child.counts[EDITS] += 1


@portable
def undo_child(links: Array, child: Child) -> None:
    for index in range(child.counts[EDITS] - 1, -1, -1):
        links[child.edits[index, STOP], child.edits[index, SIDE]] = child.edits[index, OLD]


@portable
def _subtour_of(parent_a: Parent, child: Child, segments: int, stop: Real) -> Real:
    place, low, span = parent_a.place[stop], 0, segments
    while span > 1:
        half = span >> 1
        low, span = low + half * (child.cuts[low + half - 1] < place), span - half
    low += child.cuts[low] < place
    return child.subtour[low if low < segments else 0]


@portable
def _join(child: Child, segments: int, one: int, other: int) -> None:
    for segment in range(segments):
        child.subtour[segment] = other if child.subtour[segment] == one else child.subtour[segment]
    child.sizes[other], child.sizes[one] = child.sizes[other] + child.sizes[one], 0


@portable
def _swap_edges(metric: Metric, parent_a: Parent, cycle: Array, child: Child) -> tuple[float, int]:
    """Returns the change in length, and the number of subtours."""
    n, segments, change, before = len(parent_a.order), len(cycle) // 2, 0.0, cycle[-1]
    for edge in range(segments):
        tail, head, after = cycle[2 * edge], cycle[2 * edge + 1], cycle[(2 * edge + 2) % len(cycle)]
        change += distance(metric, tail, before) - distance(metric, tail, head)
        _relink(parent_a.links, child, metric.symmetric, tail, whole(AFTER), head, before)
        _relink(parent_a.links, child, metric.symmetric, head, whole(BEFORE), tail, after)
        low = whole(min(parent_a.place[tail], parent_a.place[head]))
        high = whole(max(parent_a.place[tail], parent_a.place[head]))
        cut, index, before = low if high - low == 1 else high, edge, head
        while index and child.cuts[index - 1] > cut:
            child.cuts[index], index = child.cuts[index - 1], index - 1
        child.cuts[index] = cut
    for segment in range(segments):
        start = child.cuts[segment - 1] if segment else child.cuts[segments - 1] - n
        child.subtour[segment], child.sizes[segment] = segment, child.cuts[segment] - start
    subtours = segments
    for edge in range(segments):
        one = _subtour_of(parent_a, child, segments, cycle[2 * edge - 1])
        other = _subtour_of(parent_a, child, segments, cycle[2 * edge])
        if one != other:
            _join(child, segments, one, other)
            subtours -= 1
    return change, subtours


@portable
def _list_smallest(parent_a: Parent, child: Child, segments: int) -> tuple[int, int]:
    """Fill in the members of the smallest subtour. Returns it, and its size."""
    n, smallest, count = len(parent_a.order), child.subtour[0], 0
    for subtour in range(segments):
        smallest = subtour if 0 < child.sizes[subtour] < child.sizes[smallest] else smallest
    for segment in range(segments):
        if child.subtour[segment] == smallest:
            start = child.cuts[segment - 1] if segment else child.cuts[segments - 1] - n
            for place in range(start + 1, child.cuts[segment] + 1):
                stop = parent_a.order[place]  # A negative place counts from the end.
                child.members[count], child.inside[stop], count = stop, True, count + 1
    return smallest, count


@portable
def _cheapest_bridge(
    metric: Metric, graph: Graph, links: Array, child: Child, count: int, first: int, last: int
) -> tuple[float, int, int, int, int]:
    """The best swap of (a, b) inside and (d, c) outside for (a, c) and (d, b)."""
    best, tried = (np.inf, whole(0), whole(0), whole(0), whole(0)), 0
    for a in child.members[:count]:
        for k in range(first, last):
            c = graph.neighbours[a, k]
            if child.inside[c]:
                continue
            tried += 1
            for side in range(BEFORE if metric.symmetric else AFTER, AFTER + 1):
                b = links[a, side]
                opened = graph.lengths[a, k] - distance(metric, a, b)
                for other_side in range((AFTER if metric.symmetric else BEFORE) + 1):
                    d = links[c, other_side]
                    change = opened + distance(metric, d, b) - distance(metric, d, c)
                    if change < best[0]:
                        best = (change, whole(a), whole(b), whole(c), whole(d))
    child.counts[SCANNED] += tried + count * (last - first) // 16
    return best


@portable
def make_child(metric: Metric, graph: Graph, parent_a: Parent, cycle: Array, child: Child) -> float:
    """Returns the change in length; infinity if a subtour has no neighbour outside it."""
    child.counts[EDITS], segments, symmetric = 0, len(cycle) // 2, metric.symmetric
    child.counts[SCANNED] += 4 * segments + segments * segments // 32
    change, subtours = _swap_edges(metric, parent_a, cycle, child)
    for _ in range(subtours - 1):
        smallest, count = _list_smallest(parent_a, child, segments)
        for first, last in ((0, K), (K, W)):
            cost, a, b, c, d = _cheapest_bridge(
                metric, graph, parent_a.links, child, count, first, last
            )
            if cost < np.inf:
                break
        for stop in child.members[:count]:
            child.inside[stop] = False
        if cost == np.inf:
            return cost
        for stop, side, old, new in ((a, 1, b, c), (b, 0, a, d), (c, 0, d, a), (d, 1, c, b)):
            _relink(parent_a.links, child, symmetric, stop, side, old, new)
        _join(child, segments, smallest, _subtour_of(parent_a, child, segments, np.uint32(c)))
        change += cost
    return change
