"""Tours from best assignments, for distances that are far from symmetric.

There the nearest stops say little about the best tour, and the cheapest choice of a successor for
each stop says nearly all. Such a choice is a set of cycles, which Karp's patching joins. As in
Zhang's truncated branch and bound, banning an edge of the smallest cycle leads to other choices
that are almost as cheap. A move here is `_ENTRIES_PER_MOVE` entries of the matrix.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers, Key, Reals, RealTable
from apportion_models.jit import Array, inner, kernel, whole
from apportion_models.splitmix import below

_ENTRIES_PER_MOVE = 12
_MOST_BANS = 8  # In one dive.
_EDGES_COMPARED = 4  # Of a cycle, to ban the one that costs least to leave.


class Assignment(NamedTuple):
    successor: Integers  # [n], or -1
    predecessor: Integers  # [n], or -1
    price: Reals  # [n], the dual value of arriving at each stop


@inner
def _augment(costs: Array, state: Assignment, free: int) -> int:
    """Give `free` a successor by a shortest augmenting path. Returns the moves."""
    n, (successor, predecessor, price) = len(costs), state
    reach, source = np.full(n, np.inf), np.empty(n, np.int64)
    settled, offset = np.full(n, np.inf), price.copy()
    row, base, rows = free, 0.0, 0
    while row >= 0:
        column, least, rows = whole(0), np.inf, rows + 1
        for j in range(n):
            length = base + costs[row, j] - offset[j]
            if length < reach[j]:
                reach[j], source[j] = length, row
            if reach[j] <= least and (reach[j] < least or predecessor[j] < 0):
                column, least = j, reach[j]
        settled[column], reach[column], offset[column] = least, np.inf, -np.inf
        row = predecessor[column]
        base = least - costs[row, column] + price[column]
    for j in range(n):
        price[j] -= least - min(settled[j], least)
    while column >= 0:
        row = predecessor[column] = source[column]
        successor[row], column = column, successor[row]
    return 1 + rows * n // _ENTRIES_PER_MOVE


@kernel
def assign(costs: RealTable, state: Assignment, first: int, moves: int) -> tuple[int, int]:
    """Go on from stop `first` for about `moves` moves. Returns the next stop and the moves made."""
    made = 0
    while first < len(costs) and made < moves:
        made, first = made + _augment(costs, state, first), first + 1
    return first, made


@inner
def _list_cycles(successor: Array) -> tuple[Array, Array]:
    """The stops, cycle by cycle, and where each cycle starts in that list; last, its length."""
    n = len(successor)
    stops, starts, seen = np.empty(n, np.int64), np.zeros(n + 1, np.int64), np.zeros(n, np.bool_)
    size = count = 0
    for stop in range(n):
        count += not seen[stop]
        while not seen[stop]:
            stops[size], seen[stop] = stop, True
            size, stop = size + 1, successor[stop]
        starts[count] = size
    return stops, starts[: count + 1]


@inner
def _smallest(starts: Array) -> int:
    smallest = whole(0)
    for cycle in range(len(starts) - 1):
        if starts[cycle + 1] - starts[cycle] < starts[smallest + 1] - starts[smallest]:
            smallest = cycle
    return smallest


@kernel
def patch(costs: RealTable, successor: Integers) -> tuple[Indices, int]:
    """Join the smallest cycle to another until one is left. Returns the tour and the moves."""
    n, successor, entries = len(successor), successor.copy(), 0
    stops, starts = _list_cycles(successor)
    while len(starts) > 2:
        cycle, least, a, b = _smallest(starts), np.inf, whole(0), whole(0)
        first, last = starts[cycle], starts[cycle + 1]
        for place in range(n - (last - first)):
            j = stops[place if place < first else place + last - first]
            after, own = successor[j], costs[j, successor[j]]
            for i in stops[first:last]:
                change = costs[i, after] + costs[j, successor[i]] - costs[i, successor[i]] - own
                if change < least:
                    least, a, b = change, i, j
        successor[a], successor[b] = successor[b], successor[a]
        entries += 2 * n * (last - first + 2)
        stops, starts = _list_cycles(successor)
    return stops.astype(np.uint32), 1 + entries // _ENTRIES_PER_MOVE


@inner
def _cost_to_leave(costs: Array, state: Assignment, i: int) -> float:
    """A lower bound on what banning the edge from i would add."""
    own, least = state.successor[i], np.inf
    for j in range(len(costs)):
        if j != own:
            least = min(least, costs[i, j] - state.price[j])
    return float(least - costs[i, own] + state.price[own])


@kernel
def dive(costs: RealTable, root: Assignment, ban: float, key: Key) -> tuple[Indices, int]:
    """Ban a few edges, each from the smallest cycle, and patch. Leaves `costs` as it found it."""
    state = Assignment(root.successor.copy(), root.predecessor.copy(), root.price.copy())
    banned, kept, depth, moves = np.empty((_MOST_BANS, 2), np.int64), np.empty(_MOST_BANS), 0, 0
    for _ in range(1 + below(key, 0, _MOST_BANS)):
        stops, starts = _list_cycles(state.successor)
        if len(starts) == 2:
            break
        cycle, least, i = _smallest(starts), np.inf, stops[0]
        size = starts[cycle + 1] - starts[cycle]
        for draw in range(min(size, _EDGES_COMPARED)):
            stop = stops[starts[cycle] + below(key, 1 + depth * _EDGES_COMPARED + draw, size)]
            extra = _cost_to_leave(costs, state, stop)
            if extra < least:
                least, i = extra, stop
        j = state.successor[i]
        banned[depth, 0], banned[depth, 1], kept[depth] = i, j, costs[i, j]
        costs[i, j], state.successor[i], state.predecessor[j] = ban, -1, -1
        depth, moves = depth + 1, moves + _augment(costs, state, i) + len(costs) // 2
    for index in range(depth - 1, -1, -1):
        costs[banned[index, 0], banned[index, 1]] = kept[index]
    tour, patched = patch(costs, state.successor)
    return tour, moves + patched
