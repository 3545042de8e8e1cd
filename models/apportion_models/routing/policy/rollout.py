"""One rollout of the policy: the same function for training and serving, on a CPU or a GPU."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import (
    ByteTable,
    IndexTable,
    Integers,
    Key,
    Reals,
    Singles,
    SingleTable,
)
from apportion_models.jit import Array, Real, inner, kernel, portable
from apportion_models.routing.constraints import FLEET, QUOTA, TOUR, Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.evaluation import evaluate_prefix
from apportion_models.routing.metric import distance
from apportion_models.routing.policy.candidates import (
    SLOTS,
    RolloutMemory,
    advance,
    begin,
    list_candidates,
)
from apportion_models.routing.policy.decoder import CANDIDATE_FEATURES, H, Policy, Scores, score
from apportion_models.splitmix import below, subkey, uniform

NOT_LEFT = SLOTS
LIVE_FEATURES = (SLOTS + 1) * CANDIDATE_FEATURES
_ZERO, _ONE = np.float32(0), np.float32(1)
_NEAR_UNDERFLOW = np.float32(1e-20)


class Rollouts(NamedTuple):
    """m rollouts. A solution is the first `sizes[r]` stops of row r, and the way back."""

    stops: IndexTable  # [m, most steps]
    exits: ByteTable  # [m, n], the graph slot by which each stop was left, or NOT_LEFT
    steps: Integers  # [m], the stops drawn; more than the size if the end was cut off
    sizes: Integers  # [m]
    costs: Reals  # [m]
    log_probabilities: Singles  # [m], under the policy without its tilt, given the start


@portable
def most_steps(constraints: Constraints) -> int:
    n = len(constraints.rewards)
    return 2 * n if constraints.kind == FLEET else n + (constraints.kind == QUOTA)


@portable
def _draw(
    memory: RolloutMemory, scores: Scores, tilt: Array, stop: Real, count: int, dice: Real
) -> int:
    total = _ZERO
    for c in range(count):
        total += scores.odds[c] * tilt[stop, memory.slots[c]]
    threshold, running, choice = dice * total, _ZERO, 0
    for c in range(count - 1):
        running += scores.odds[c] * tilt[stop, memory.slots[c]]
        choice += running <= threshold
    return choice


@portable
def rollout(
    data: ProblemData,
    policy: Policy,
    tilt: Array,
    memory: RolloutMemory,
    scores: Scores,
    key: Real,
    out: Rollouts,
    row: int,
) -> None:
    """Write one rollout to `out`. `tilt` (float32 [n, SLOTS]) multiplies the odds of each edge."""
    metric, constraints, n = data.metric, data.constraints, len(memory.order)
    # A closed tour has no first stop, and a random one gives variety at no cost in quality.
    start = np.uint32(below(key, 0, n) if constraints.kind == TOUR and metric.end < 0 else 0)
    state, steps, finished = begin(data, memory, start), 1, False
    out.stops[row, 0] = start
    for i in range(n):
        out.exits[row, i] = NOT_LEFT
    probability, log_probability = _ONE, _ZERO
    while not finished:
        count, choice = list_candidates(data, memory, state), 0
        if count == 0:
            break
        if count > 1:
            total = score(data, policy, memory, scores, state, count)
            choice = _draw(memory, scores, tilt, state.stop, count, uniform(key, steps))
            probability *= scores.odds[choice] / total
            if probability < _NEAR_UNDERFLOW:
                probability, log_probability = _ONE, log_probability + math.log(probability)
        out.exits[row, state.stop] = memory.slots[choice]
        state = advance(data, memory, state, choice)
        out.stops[row, steps], steps = state.stop, steps + 1
        finished = constraints.kind == QUOTA and state.stop == 0
    out.steps[row] = steps
    if constraints.kind == TOUR:
        out.sizes[row] = steps
        out.costs[row] = state.vehicle.length + distance(metric, state.stop, start)
    else:
        out.sizes[row], out.costs[row] = evaluate_prefix(
            metric, constraints, out.stops[row], steps - finished
        )
    out.log_probabilities[row] = log_probability + math.log(probability)


@kernel
def new_memory(n: int) -> tuple[RolloutMemory, Scores]:
    memory = RolloutMemory(
        np.empty(n, np.float32),
        np.empty(n, np.uint32),
        np.empty(n, np.uint32),
        np.empty(SLOTS, np.uint32),
        np.empty(SLOTS, np.uint32),
        np.empty(SLOTS),
    )
    live = np.empty(LIVE_FEATURES, np.float32)
    return memory, Scores(live, np.empty(H, np.float32), np.empty(SLOTS, np.float32))


@kernel
def new_rollouts(count: int, constraints: Constraints) -> Rollouts:
    return Rollouts(
        np.zeros((count, most_steps(constraints)), np.uint32),
        np.empty((count, len(constraints.rewards)), np.uint8),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count),
        np.empty(count, np.float32),
    )


@inner
def sample_into(
    data: ProblemData, policy: Policy, tilt: Array, key: Real, out: Rollouts, first: int, last: int
) -> None:
    """Fill rows `first` up to `last` with independent rollouts, on the CPU."""
    memory, scores = new_memory(len(tilt))
    for row in range(first, last):
        rollout(data, policy, tilt, memory, scores, subkey(key, row), out, row)


@kernel
def sample(data: ProblemData, policy: Policy, tilt: SingleTable, key: Key, count: int) -> Rollouts:
    out = new_rollouts(count, data.constraints)
    sample_into(data, policy, tilt, key, out, 0, count)
    return out
