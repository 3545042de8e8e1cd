"""One rollout of the policy: the same function for training and serving, on a CPU or a GPU."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.appraisal import appraise
from apportion_models.kernels.decoder import CANDIDATE_FEATURES, H, Policy, Scores, score
from apportion_models.kernels.jit import Array, Real, kernel, portable
from apportion_models.kernels.keys import below, subkey, uniform
from apportion_models.kernels.metric import distance
from apportion_models.kernels.rules import FLEET, QUOTA, TOUR, Rules
from apportion_models.kernels.walk import SLOTS, Terrain, Trail, advance, begin, list_candidates

NOT_LEFT = SLOTS
LIVE_FEATURES = (SLOTS + 1) * CANDIDATE_FEATURES
_ZERO, _ONE = np.float32(0), np.float32(1)
_NEAR_UNDERFLOW = np.float32(1e-20)


class Rollouts(NamedTuple):
    """m rollouts. A solution is the first `sizes[r]` stops of row r, and the way back."""

    stops: Array  # uint32 [m, most steps]
    exits: Array  # uint8 [m, n], the graph slot by which each stop was left, or NOT_LEFT
    steps: Array  # int64 [m], the stops drawn; more than the size if the end was cut off
    sizes: Array  # int64 [m]
    costs: Array  # real [m]
    log_probabilities: Array  # float32 [m], under the policy without its tilt, given the start


@portable
def most_steps(rules: Rules) -> int:
    n = len(rules.prizes)
    return 2 * n if rules.kind == FLEET else n + (rules.kind == QUOTA)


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
    metric, rules, n = terrain.metric, terrain.rules, len(trail.order)
    # A closed tour has no first stop, and a random one gives variety at no cost in quality.
    start = np.uint32(below(key, 0, n) if rules.kind == TOUR and metric.end < 0 else 0)
    walk, steps, finished = begin(terrain, trail, start), 1, False
    out.stops[row, 0] = start
    for i in range(n):
        out.exits[row, i] = NOT_LEFT
    probability, log_probability = _ONE, _ZERO
    while not finished:
        count, choice = list_candidates(terrain, trail, walk), 0
        if count == 0:
            break
        if count > 1:
            total = score(terrain, policy, trail, scores, walk, count)
            choice = _draw(trail, scores, tilt, walk.stop, count, uniform(key, steps))
            probability *= scores.odds[choice] / total
            if probability < _NEAR_UNDERFLOW:
                probability, log_probability = _ONE, log_probability + math.log(probability)
        out.exits[row, walk.stop] = trail.slots[choice]
        walk = advance(terrain, trail, walk, choice)
        out.stops[row, steps], steps = walk.stop, steps + 1
        finished = rules.kind == QUOTA and walk.stop == 0
    out.steps[row] = steps
    if rules.kind == TOUR:
        out.sizes[row] = steps
        out.costs[row] = walk.haul.length + distance(metric, walk.stop, start)
    else:
        out.sizes[row], out.costs[row] = appraise(metric, rules, out.stops[row], steps - finished)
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
    live = np.empty(LIVE_FEATURES, np.float32)
    return trail, Scores(live, np.empty(H, np.float32), np.empty(SLOTS, np.float32))


@kernel
def new_rollouts(count: int, rules: Rules) -> Rollouts:
    return Rollouts(
        np.zeros((count, most_steps(rules)), np.uint32),
        np.empty((count, len(rules.prizes)), np.uint8),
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
    out = new_rollouts(count, terrain.rules)
    sample_into(terrain, policy, tilt, key, out, 0, count)
    return out
