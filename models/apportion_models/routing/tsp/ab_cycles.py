"""Splits the edges in which two tours differ into AB-cycles, which alternate between them
(Nagata and Kobayashi, 2013)."""

from typing import NamedTuple

import numpy as np

from apportion_models.jit import Array, Real, inner, portable, whole
from apportion_models.splitmix import below

BEFORE, AFTER = 0, 1
"""The columns of a tour's links. In a symmetric tour they are just its two sides."""


class Cycles(NamedTuple):
    """Cycle c is `stops[starts[c] : starts[c + 1]]`. Its first edge, third and so on are
    parent A's, in its direction; the others are parent B's."""

    stops: Array  # uint32 [2 n]
    starts: Array  # int64 [n + 1]
    unused: Array  # uint8 [2, n], a bit for each side, in parent A and in parent B
    seen: Array  # int32 [2, n], a stop's even and odd index in `path`, or -1
    path: Array  # uint32 [2 n + 1]
    differing: Array  # uint32 [n]


@inner
def new_cycles(n: int) -> Cycles:
    return Cycles(
        np.empty(2 * n, np.uint32),
        np.zeros(n + 1, np.int64),
        np.empty((2, n), np.uint8),
        np.full((2, n), -1, np.int32),
        np.empty(2 * n + 1, np.uint32),
        np.empty(n, np.uint32),
    )


@portable
def _mark_differences(parent_a: Array, parent_b: Array, symmetric: bool, cycles: Cycles) -> int:
    for i in range(len(parent_a)):
        a, b, c, d = (
            parent_a[i, BEFORE],
            parent_a[i, AFTER],
            parent_b[i, BEFORE],
            parent_b[i, AFTER],
        )
        if symmetric:
            cycles.unused[0, i] = ((a != c) & (a != d)) + 2 * ((b != c) & (b != d))
            cycles.unused[1, i] = ((c != a) & (c != b)) + 2 * ((d != a) & (d != b))
        else:  # Forward along parent A, and backward along parent B.
            cycles.unused[0, i], cycles.unused[1, i] = 2 * (b != d), a != c
    count = 0
    for i in range(len(parent_a)):
        cycles.differing[count] = i
        count += cycles.unused[0, i] != 0
    return count


@portable
def find_cycles(
    parent_a: Array, parent_b: Array, symmetric: bool, key: Real, most: int, cycles: Cycles
) -> int:
    """Trace up to `most` cycles from random stops, and count them."""
    unused, seen, path = cycles.unused, cycles.seen, cycles.path
    left, found, depth, draws = _mark_differences(parent_a, parent_b, symmetric, cycles), 0, 0, 0
    while found < most and (depth or left):
        draws += 1
        if depth == 0:
            pick = below(key, 2 * draws, left)
            path[0] = cycles.differing[pick]
            if unused[0, path[0]] == 0:
                cycles.differing[pick], left = cycles.differing[left - 1], left - 1
                continue
        stop, parent = path[depth], depth & 1
        links = parent_b if parent else parent_a
        seen[parent, stop] = depth
        sides = whole(unused[parent, stop])
        side = below(key, 2 * draws + 1, 2) if sides == 3 else sides >> 1
        onward = links[stop, side]
        unused[parent, stop] &= 2 - side
        if symmetric:
            unused[parent, onward] &= 2 - (links[onward, AFTER] == stop)
        depth += 1
        path[depth], first = onward, seen[depth & 1, onward]
        if first >= 0:
            start = cycles.starts[found]
            for index in range(first, depth):
                cycles.stops[start + index - first] = path[index + (first & 1)]
                seen[index & 1, path[index]] = -1
            cycles.starts[found + 1] = start + depth - first
            found, depth = found + 1, first
    for index in range(depth):
        seen[index & 1, path[index]] = -1
    return found
