"""Rollouts' log-probabilities and their gradient, found by walking them again."""

import math

import numpy as np

from apportion_models.jit import Array, Real, kernel, vectorised
from apportion_models.routing.data import ProblemData
from apportion_models.routing.neighbours import K
from apportion_models.routing.policy.candidates import (
    FAR,
    RolloutMemory,
    advance,
    begin,
    list_candidates,
)
from apportion_models.routing.policy.decoder import (
    CANDIDATE_FEATURES,
    OUTPUT_ROW,
    STEP_FEATURES,
    STEP_START,
    H,
    Policy,
    Scores,
    hidden_unit,
    score,
)
from apportion_models.routing.policy.rollout import Rollouts, new_memory

_INNER, _FACTORS = H, 2 * H  # Offsets in the work array, which starts with the hidden units.
_NEGLIGIBLE = 1e-3  # Most candidates are all but certain, or all but ruled out, and are skipped.


@vectorised
def _backpropagate(
    data: ProblemData,
    policy: Policy,
    memory: RolloutMemory,
    scores: Scores,
    i: Real,
    c: int,
    slope: Real,
    gradient: Policy,
    work: Array,
) -> None:
    """Add `slope` times the gradient of candidate c's score.

    Factors are first copied into `work`, so that each loop touches two arrays and is vectorised.
    """
    j, slot = memory.candidates[c], memory.slots[c]
    for h in range(H):
        work[h] = hidden_unit(data, policy, memory, scores, i, c, h)
    for h in range(H):
        work[_INNER + h] = slope * policy.weights[OUTPUT_ROW * H + h] * np.float32(work[h] > 0)
    for k in range(K):
        work[_FACTORS + k] = memory.unvisited[data.graph.neighbours[j, k]]
    for h in range(H):
        for k in range(K):
            gradient.message[j, k * H + h] += work[_FACTORS + k] * work[_INNER + h]
        gradient.message[j, FAR * H + h] += work[_INNER + h]
    for f in range(CANDIDATE_FEATURES):
        work[_FACTORS + f] = scores.live[c * CANDIDATE_FEATURES + f]
    for f in range(STEP_FEATURES):
        work[_FACTORS + CANDIDATE_FEATURES + f] = scores.live[STEP_START + f]
    for h in range(H):
        for f in range(OUTPUT_ROW):
            gradient.weights[f * H + h] += work[_FACTORS + f] * work[_INNER + h]
        gradient.weights[OUTPUT_ROW * H + h] += slope * work[h]
    for h in range(H):
        gradient.edge[i, slot * H + h] += work[_INNER + h]


@kernel
def replay(
    data: ProblemData, policy: Policy, rollouts: Rollouts, slopes: Array, gradient: Policy
) -> Array:
    """Return the rollouts' log-probabilities, and add to `gradient` that of their sum weighted by
    `slopes`. If those are all zero, `gradient` is not touched."""
    nats = np.zeros(len(slopes))
    memory, scores = new_memory(len(policy.edge))
    work = np.empty(_FACTORS + OUTPUT_ROW, np.float32)
    for row in range(len(slopes)):
        state = begin(data, memory, rollouts.stops[row, 0])
        for step in range(1, rollouts.steps[row]):
            count, choice = list_candidates(data, memory, state), 0
            while choice < count and memory.candidates[choice] != rollouts.stops[row, step]:
                choice += 1
            if choice == count:  # A GPU drew this, and in float32 it met a limit that it misses.
                break
            if count > 1:
                total = score(data, policy, memory, scores, state, count)
                nats[row] += math.log(scores.odds[choice] / total)
                for c in range(count if slopes[row] else 0):
                    surprise = np.float32(c == choice) - scores.odds[c] / total
                    if abs(surprise) > _NEGLIGIBLE:
                        slope = slopes[row] * surprise
                        _backpropagate(
                            data, policy, memory, scores, state.stop, c, slope, gradient, work
                        )
            state = advance(data, memory, state, choice)
    return nats
