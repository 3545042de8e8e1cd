"""A closed route as an array, changed only by reversals, which a log can undo."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Flags, Indices, Integers, IntegerTable
from apportion_models.jit import Real, brief, portable, whole

QUEUE_HEAD, QUEUE_SIZE, LOGGED, MOVES = range(4)
LOG_SIZE = 2048  # Reversals that can be undone.
MOST_SWAPS = 9
"""The 2-opt swaps of one Lin-Kernighan move."""
_REVERSED_PER_MOVE = 16  # Stops, in the time of one move.


class Tour(NamedTuple):
    """Over m of the n stops, and at least four."""

    order: Indices  # [m]
    place: Indices  # [n], each stop's index in `order`
    queue: Indices  # [m], a ring of the stops from which a move may still gain
    queued: Flags  # [n]
    log: IntegerTable  # [LOG_SIZE, 2], each reversal's first place and its length
    swaps: IntegerTable  # [MOST_SWAPS, 6], on trial: four stops, and the places they would reverse
    counts: Integers  # [4]


@brief
def new_tour(stops: Indices, settled: Indices, n: int) -> Tour:
    """A stop starts awake unless it has the same edges in `settled`, a local optimum or empty."""
    tour = Tour(
        stops.copy(),
        np.empty(n, np.uint32),
        np.empty(len(stops), np.uint32),
        np.zeros(n, np.bool_),
        np.empty((LOG_SIZE, 2), np.int64),
        np.empty((MOST_SWAPS, 6), np.int64),
        np.zeros(4, np.int64),
    )
    ends = np.full(n, -1)
    for place in range(len(settled)):
        a, b = whole(settled[place - 2]), whole(settled[place])
        ends[settled[place - 1]] = min(a, b) * n + max(a, b)
    for place in range(len(stops)):
        a, b = whole(stops[place - 2]), whole(stops[place])
        tour.place[stops[place]] = place
        if ends[stops[place - 1]] != min(a, b) * n + max(a, b):
            wake(tour, whole(stops[place - 1]))
    return tour


@portable
def wrap(place: int, size: int) -> int:
    """`place` modulo `size`, for a place that is less than one lap out."""
    return place + (size if place < 0 else 0) - (size if place >= size else 0)


@portable
def stop_at(tour: Tour, place: int) -> Real:
    return whole(tour.order[wrap(place, len(tour.order))])


@portable
def wake(tour: Tour, stop: int) -> None:
    if not tour.queued[stop]:
        tail = wrap(tour.counts[QUEUE_HEAD] + tour.counts[QUEUE_SIZE], len(tour.queue))
        tour.queue[tail], tour.queued[stop] = stop, True
        tour.counts[QUEUE_SIZE] += 1


@portable
def next_awake(tour: Tour) -> Real:
    stop = whole(tour.queue[tour.counts[QUEUE_HEAD]])
    tour.counts[QUEUE_HEAD] = wrap(tour.counts[QUEUE_HEAD] + 1, len(tour.queue))
    tour.counts[QUEUE_SIZE] -= 1
    tour.queued[stop] = False
    return stop


@portable
def _reverse(tour: Tour, first: int, length: int) -> None:
    order, place, size = tour.order, tour.place, len(tour.order)
    low, high, left = first, wrap(first + length - 1, size), length // 2
    while left > 0:
        run = min(left, size - low, high + 1)  # As far as neither end wraps around.
        for step in range(run):
            i, j = np.uint32(low + step), np.uint32(high - step)
            a, b = order[i], order[j]
            order[i], order[j], place[a], place[b] = b, a, j, i
        low, high, left = wrap(low + run, size), wrap(high - run, size), left - run
    tour.counts[MOVES] += 1 + length // _REVERSED_PER_MOVE


@portable
def reverse(tour: Tour, first: int, length: int) -> None:
    entry = tour.counts[LOGGED]
    tour.log[entry, 0], tour.log[entry, 1], tour.counts[LOGGED] = first, length, entry + 1
    _reverse(tour, first, length)


@portable
def undo(tour: Tour) -> None:
    for entry in range(tour.counts[LOGGED] - 1, -1, -1):
        _reverse(tour, tour.log[entry, 0], tour.log[entry, 1])
    tour.counts[LOGGED] = 0


@portable
def exchange(tour: Tour, first: int, one: int, middle: int, other: int) -> None:
    """Exchange two segments, of lengths `one` and `other`, that have `middle` stops between them.

    No segment changes direction. The rest of the tour is a fourth segment, and the longest of the
    four stays where it is.
    """
    size = len(tour.order)
    rest = size - one - middle - other
    while rest < max(one, middle, other):
        first, one, middle, other, rest = wrap(first + one, size), middle, other, rest, one
    for start, length in (
        (0, size - rest),
        (0, other),
        (other, middle),
        (other + middle, one),
    ):
        reverse(tour, wrap(first + start, size), length)
