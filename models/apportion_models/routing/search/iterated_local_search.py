"""Takes a tour to a local optimum, and kicks it out again with a double bridge (Martin, Otto and
Felten, 1991)."""

import numpy as np

from apportion_models.arrays import IndexTable, Key
from apportion_models.jit import Real, brief, inner, kernel, portable, whole
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.metric import Metric, distance
from apportion_models.routing.search.candidate_edges import CandidateEdges, weight
from apportion_models.routing.search.lin_kernighan import lin_kernighan
from apportion_models.routing.search.tour import (
    LOG_SIZE,
    LOGGED,
    MOST_SWAPS,
    MOVES,
    QUEUE_SIZE,
    Tour,
    exchange,
    new_tour,
    next_awake,
    stop_at,
    undo,
    wake,
    wrap,
)
from apportion_models.splitmix import below, subkey

_STEPS = 3  # Of a Lin-Kernighan move; deeper moves gain less than they cost.
_KICK_WALK = 50  # Steps between two cuts. A tighter kick is mostly undone by the next descent.
_KICK_CHOICES = 6  # Candidate edges that a step of that walk chooses from.


@portable
def exchange_segments(metric: Metric, candidates: CandidateEdges, tour: Tour, a: int) -> Real:
    """Turn a [b..c] [d..e] f into a [d..e] [b..c] f if that gains: the 3-opt move that reverses
    nothing, and so suits one-way distances. Returns the gain."""
    size, origin = len(tour.order), whole(tour.place[a])
    b = stop_at(tour, origin + 1)
    removed = weight(metric, candidates, a, b)
    tour.counts[MOVES] += 1
    for first in range(candidates.stops.shape[1]):
        d, gain = whole(candidates.stops[a, first]), removed - candidates.weights[a, first]
        if gain <= candidates.least_gain:
            break
        at_d, c = wrap(tour.place[d] - origin, size), stop_at(tour, whole(tour.place[d]) - 1)
        gain += weight(metric, candidates, c, d)
        for second in range(candidates.stops.shape[1]):
            f, open_gain = whole(candidates.stops[c, second]), gain - candidates.weights[c, second]
            if open_gain <= candidates.least_gain:
                break
            tour.counts[MOVES] += 1
            at_e = wrap(tour.place[f] - origin - 1, size)
            if at_e < at_d:
                continue
            e = stop_at(tour, origin + at_e)
            closed = open_gain + weight(metric, candidates, e, f) - weight(metric, candidates, e, b)
            if closed > candidates.least_gain:
                exchange(tour, wrap(origin + 1, size), at_d - 1, whole(0), at_e - at_d + 1)
                for stop in (a, b, c, d, e, f):
                    wake(tour, stop)
                return closed
    return candidates.least_gain - candidates.least_gain


@inner
def _descend(metric: Metric, candidates: CandidateEdges, tour: Tour, until: int) -> float:
    """Improve until no stop is awake, the log is full or the count of moves reaches `until`."""
    gain, counts = 0.0, tour.counts
    while counts[QUEUE_SIZE] and counts[MOVES] < until and counts[LOGGED] + MOST_SWAPS < LOG_SIZE:
        if metric.symmetric:
            gain += lin_kernighan(metric, candidates, tour, next_awake(tour), whole(_STEPS))
        else:
            gain += exchange_segments(metric, candidates, tour, next_awake(tour))
    return gain


@portable
def _double_bridge(metric: Metric, candidates: CandidateEdges, tour: Tour, key: Real) -> Real:
    """Cut four edges, found by a random walk, and cross them. Returns the change in length."""
    size, cuts = len(tour.order), tour.swaps[0, :4]
    stop, draws = whole(tour.order[below(key, 0, size)]), 1
    for cut in range(4):
        cuts[cut] = tour.place[stop]
        for earlier in range(cut, 0, -1):
            low, high = min(cuts[earlier - 1], cuts[earlier]), max(cuts[earlier - 1], cuts[earlier])
            cuts[earlier - 1], cuts[earlier] = low, high
        for _ in range(_KICK_WALK):
            choice, draws = below(key, draws, _KICK_CHOICES), draws + 1
            listed = candidates.weights[stop, choice] < metric.no_road
            onward = stop_at(tour, whole(tour.place[stop]) + 1 + (choice & 1))
            stop = whole(candidates.stops[stop, choice]) if listed and draws % 4 else onward
    tour.counts[MOVES] += _KICK_WALK
    change = candidates.least_gain - candidates.least_gain
    if cuts[0] < cuts[1] < cuts[2] < cuts[3]:
        for cut in range(4):
            tail, head = stop_at(tour, cuts[cut]), stop_at(tour, cuts[cut] + 1)
            change += distance(metric, tail, stop_at(tour, cuts[cut ^ 2] + 1))
            change -= distance(metric, tail, head)
            wake(tour, tail)
            wake(tour, head)
        exchange(tour, cuts[0] + 1, cuts[1] - cuts[0], cuts[2] - cuts[1], cuts[3] - cuts[2])
    return change


@kernel
def improve_tour(
    metric: Metric,
    candidates: CandidateEdges,
    tour: Tour,
    kicks: bool,
    key: Key,
    moves: int,
) -> float:
    """For about `moves` moves, descend. At the local optimum stop, or with `kicks` kick, descend
    and keep what is no worse. Returns the gain."""
    counts, gain = tour.counts, 0.0
    until = counts[MOVES] + moves
    while counts[MOVES] < until and (kicks or counts[QUEUE_SIZE]):
        counts[LOGGED] = 0
        if counts[QUEUE_SIZE]:
            gain += _descend(metric, candidates, tour, until)
            continue
        change = _double_bridge(metric, candidates, tour, subkey(key, counts[MOVES]))
        change -= _descend(metric, candidates, tour, until + moves)
        while counts[QUEUE_SIZE]:
            next_awake(tour)
        if change > 0:
            undo(tour)
        else:
            gain -= change
    return gain


@kernel
def descend_rows(
    metric: Metric,
    candidates: CandidateEdges,
    tours: IndexTable,
    first: int,
    moves: int,
    most_moves: int,
) -> tuple[int, int]:
    """Take rows from `first` on to local optima, each trusting the edges of the one before it.

    No row begins after `moves`, or runs past `most_moves`. Returns the next row and moves made.
    """
    row, made = first, 0
    while row < len(tours) and made < moves:
        tour = new_tour(tours[row], tours[row - 1, : tours.shape[1] if row else 0], tours.shape[1])
        improve_tour(metric, candidates, tour, False, np.uint64(0), most_moves - made)
        for place in range(len(tour.order)):
            tours[row, place] = tour.order[place]
        row, made = row + 1, made + tour.counts[MOVES] + 1
    return row, made


@brief
def shortest_row(metric: Metric, tours: IndexTable) -> int:
    best, least = 0, np.inf
    for row in range(len(tours)):
        length = route_length(metric, tours[row])
        best, least = row if length < least else best, min(length, least)
    return best
