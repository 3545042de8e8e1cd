"""Moves of Lin and Kernighan (1973) for symmetric tours, in steps of three edges, which include
Or-opt.

A step removes (t1, t2), (t3, t4) and (t5, t6), and adds (t2, t3), (t4, t5) and (t6, t1). If no step
gains, the most promising one is put on trial and the next goes on from its t6. Steps on trial are
only a list of reversals through which places are looked up, so a failed move costs nothing in a
long tour.
"""

import numpy as np

from apportion_models.jit import Real, portable, whole
from apportion_models.routing.metric import Metric
from apportion_models.routing.search.candidate_edges import CandidateEdges, weight
from apportion_models.routing.search.tour import MOVES, Tour, reverse, wake, wrap

_TWO_OPT, _TWO_REVERSALS, _MOVE_SEGMENT, _REVERSE_BOTH, _NO_STEP = range(5)
_LOW, _HIGH = 4, 5


@portable
def _mirror(tour: Tour, swap: int, place: int) -> int:
    low, high = tour.swaps[swap, _LOW], tour.swaps[swap, _HIGH]
    return low + high - place if (low <= place) & (place <= high) else place


@portable
def _place(tour: Tour, trials: int, stop: int) -> int:
    place = whole(tour.place[np.uint32(stop)])
    for swap in range(trials):
        place = _mirror(tour, swap, place)
    return place


@portable
def _stop(tour: Tour, trials: int, place: int) -> int:
    place = wrap(place, len(tour.order))
    for swap in range(trials - 1, -1, -1):
        place = _mirror(tour, swap, place)
    return whole(tour.order[np.uint32(place)])


@portable
def _span(tour: Tour, trials: int, a: int, b: int, d: int) -> tuple[int, int]:
    """The first and last place of the path that leaves a by b, and ends at d."""
    from_b, from_d = _place(tour, trials, b), _place(tour, trials, d)
    return (from_b, from_d) if _stop(tour, trials, from_b - 1) == a else (from_d, from_b)


@portable
def _try_swap(tour: Tour, trials: int, a: int, b: int, c: int, d: int) -> int:
    """Put on trial the swap of (a, b) and (d, c) for (a, d) and (b, c)."""
    first, last = _span(tour, trials, a, b, d)
    swap = tour.swaps[trials]
    swap[0], swap[1], swap[2], swap[3] = a, b, c, d
    swap[_LOW], swap[_HIGH] = (first, last) if first <= last else (last + 1, first - 1)
    return trials + 1


@portable
def _commit(tour: Tour, trials: int) -> None:
    size = len(tour.order)
    for index in range(trials):
        swap = tour.swaps[index]
        first, last = _span(tour, whole(0), swap[0], swap[1], swap[3])
        length = wrap(last - first, size) + 1
        if 2 * length > size:
            first, length = wrap(last + 1, size), size - length
        reverse(tour, first, length)
        for end in range(4):
            wake(tour, swap[end])


@portable
def _was_added(tour: Tour, trials: int, i: int, j: int) -> bool:
    found = False
    for swap in range(trials):
        b, c = tour.swaps[swap, 1], tour.swaps[swap, 2]
        found |= (b == i) & (c == j) | (b == j) & (c == i)
    return found


@portable
def _best_step(
    metric: Metric,
    candidates: CandidateEdges,
    tour: Tour,
    trials: int,
    t1: int,
    t2: int,
    gain: Real,
) -> tuple[int, int, int, int, int, Real]:
    """The first step that closes with a gain, or else the one with the most gain before closing.

    `gain` includes the removal of (t1, t2). Places are counted from t2, away from t1.
    """
    size, origin = len(tour.order), _place(tour, trials, t2)
    way = 1 if _stop(tour, trials, origin - 1) == t1 else -1
    best, moves = (whole(_NO_STEP), t1, t1, t1, t1, candidates.least_gain), 2
    for first in range(candidates.stops.shape[1]):
        t3, gain1 = whole(candidates.stops[t2, first]), gain - candidates.weights[t2, first]
        if gain1 <= candidates.least_gain:
            break
        place3 = _place(tour, trials, t3)
        at3 = wrap(way * (place3 - origin), size)
        for side4 in range(-1, 2 if 1 < at3 < size - 1 else -1, 2):
            t4, moves = _stop(tour, trials, place3 + way * side4), moves + 1
            gain2 = gain1 + weight(metric, candidates, t3, t4)
            if side4 < 0 and gain2 - weight(metric, candidates, t4, t1) > candidates.least_gain:
                tour.counts[MOVES] += moves
                return whole(_TWO_OPT), t3, t4, t3, t4, gain2
            for second in range(candidates.stops.shape[1]):
                t5 = whole(candidates.stops[t4, second])
                gain3 = gain2 - candidates.weights[t4, second]
                if gain3 <= candidates.least_gain:
                    break
                place5, moves = _place(tour, trials, t5), moves + 1
                at5 = wrap(way * (place5 - origin), size)
                if abs(at5 - at3 - side4) == 1 or at5 == size - 1 or (side4 > 0 and at5 > at3):
                    continue
                # After a 2-opt only one side of t5 closes the tour; in a subtour, both do.
                last_side = 1 if at5 < at3 else -1
                for side6 in range(-1 if side4 > 0 and at5 > 0 else last_side, last_side + 1, 2):
                    t6, moves = _stop(tour, trials, place5 + way * side6), moves + 1
                    gain4 = gain3 + weight(metric, candidates, t5, t6)
                    kind = _TWO_REVERSALS if side4 < 0 else _MOVE_SEGMENT + (side6 < 0)
                    if gain4 - weight(metric, candidates, t6, t1) > candidates.least_gain:
                        tour.counts[MOVES] += moves
                        return kind, t3, t4, t5, t6, gain4
                    promise = gain4 - candidates.weights[t6, 0]
                    if gain4 > best[5] and promise > 0 and not _was_added(tour, trials, t5, t6):
                        best = (kind, t3, t4, t5, t6, gain4)
    tour.counts[MOVES] += moves
    return best


@portable
def lin_kernighan(
    metric: Metric, candidates: CandidateEdges, tour: Tour, t1: int, steps: int
) -> Real:
    """Make a move of up to `steps` steps from t1 if one gains, and return the gain."""
    for side in range(-1, 2, 2):
        trials = whole(0)
        t2 = _stop(tour, trials, _place(tour, trials, t1) + side)
        gain = weight(metric, candidates, t1, t2)
        for step in range(steps):
            kind, t3, t4, t5, t6, gain = _best_step(metric, candidates, tour, trials, t1, t2, gain)
            closed = gain - weight(metric, candidates, t6, t1)
            if kind == _NO_STEP or (step == steps - 1 and closed <= candidates.least_gain):
                break
            for swap in range(1 if kind == _TWO_OPT else 3 if kind == _MOVE_SEGMENT else 2):
                if kind == _MOVE_SEGMENT:
                    stops = ((t1, t2, t4, t3), (t1, t3, t5, t6), (t3, t5, t4, t2))[swap]
                elif kind == _REVERSE_BOTH:
                    stops = ((t1, t2, t5, t6), (t2, t5, t4, t3))[swap]
                else:
                    stops = ((t1, t2, t3, t4), (t1, t4, t5, t6))[swap]
                trials = _try_swap(tour, trials, stops[0], stops[1], stops[2], stops[3])
            if closed > candidates.least_gain:
                _commit(tour, trials)
                return closed
            t2 = t6
    return candidates.least_gain - candidates.least_gain
