"""One rollout of the policy: the same function for training and serving, on a CPU or a GPU."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.decoder import CANDIDATE_FEATURES, H, Policy, Scores, score
from apportion_models.kernels.jit import Array, Real, kernel, portable
from apportion_models.kernels.keys import below, subkey, uniform
from apportion_models.kernels.walk import (
    SLOTS,
    Terrain,
    Trail,
    advance,
    begin,
    close,
    list_candidates,
)

_ZERO, _ONE = np.float32(0), np.float32(1)
_NEAR_UNDERFLOW = np.float32(1e-20)


class Rollouts(NamedTuple):
    """A group of m rollouts. A route is the first `sizes[r]` stops of row r, and the way back."""

    stops: Array  # uint32 [m, n]
    slots: Array  # uint8 [m, n], the graph slot by which each stop was reached
    steps: Array  # int64 [m], the stops visited; more than the size after a dead end
    sizes: Array  # int64 [m]
    costs: Array  # real [m]
    log_probabilities: Array  # float32 [m], under the policy without its tilt, given the start


@portable
def _draw(trail: Trail, scores: Scores, tilt: Array, stop: Real, count: int, dice: Real) -> int:
    total = _ZERO
    for c in range(count):
        total += scores.odds[c] * tilt[stop, trail.slots[c]]
    threshold, running, choice = dice * total, _ZERO, 0
    for c in range(count - 1):
        running += scores.odds[c] * tilt[stop, trail.slots[c]]
        choice += running <= threshold
    return choice


@portable
def rollout(
    terrain: Terrain,
    policy: Policy,
    tilt: Array,
    trail: Trail,
    scores: Scores,
    key: Real,
    out: Rollouts,
    row: int,
) -> None:
    """Write one rollout to `out`. `tilt` (float32 [n, SLOTS]) multiplies the odds of each edge."""
    # A tour has no first stop, and a random one gives variety at no cost in quality.
    start = below(key, 0, len(trail.order)) if terrain.rules.visit_all else 0
    walk = begin(terrain, trail, start)
    out.stops[row, 0] = start
    probability, log_probability = _ONE, _ZERO
    while True:
        count, choice = list_candidates(terrain, trail, walk), 0
        if count == 0:
            break
        if count > 1:
            total = score(terrain, policy, trail, scores, walk, count)
            choice = _draw(trail, scores, tilt, walk.stop, count, uniform(key, walk.visited))
            probability *= scores.odds[choice] / total
            if probability < _NEAR_UNDERFLOW:
                probability, log_probability = _ONE, log_probability + math.log(probability)
        out.stops[row, walk.visited] = trail.candidates[choice]
        out.slots[row, walk.visited] = trail.slots[choice]
        walk = advance(terrain, trail, walk, trail.candidates[choice], trail.lengths[choice])
    out.steps[row] = walk.visited
    out.sizes[row], out.costs[row] = close(terrain, trail, walk)
    out.log_probabilities[row] = log_probability + math.log(probability)


@kernel
def new_memory(n: int) -> tuple[Trail, Scores]:
    trail = Trail(
        np.empty(n, np.float32),
        np.empty(n, np.uint32),
        np.empty(n, np.uint32),
        np.empty(SLOTS, np.uint32),
        np.empty(SLOTS, np.uint32),
        np.empty(SLOTS),
    )
    live = np.empty((SLOTS + 1) * CANDIDATE_FEATURES, np.float32)
    return trail, Scores(live, np.empty(H, np.float32), np.empty(SLOTS, np.float32))


@kernel
def new_rollouts(count: int, n: int) -> Rollouts:
    return Rollouts(
        np.zeros((count, n), np.uint32),
        np.zeros((count, n), np.uint8),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count),
        np.empty(count, np.float32),
    )


@kernel
def sample_into(
    terrain: Terrain, policy: Policy, tilt: Array, key: Real, out: Rollouts, first: int, last: int
) -> None:
    """Fill rows `first` up to `last` with independent rollouts, on the CPU."""
    trail, scores = new_memory(len(tilt))
    for row in range(first, last):
        rollout(terrain, policy, tilt, trail, scores, subkey(key, row), out, row)


def sample(terrain: Terrain, policy: Policy, tilt: Array, key: Real, count: int) -> Rollouts:
    out = new_rollouts(count, len(tilt))
    sample_into(terrain, policy, tilt, key, out, 0, count)
    return out
