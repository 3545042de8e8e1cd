"""The policy's scores for the next stop.

Candidate j, in slot k of stop i, scores `output . relu(hidden) - 3 * scaled distance`, where

    hidden = edge[i, k] + message[j, FAR] + the sum of message[j, m] over j's unvisited neighbours
             + live features . weights

The messages tell the policy which stops are about to be stranded. They are summed on demand,
so a rollout keeps no state but its visited set.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Singles, SingleTable
from apportion_models.jit import Array, Real, vectorised
from apportion_models.routing.constraints import FLEET, SELECTION, TOUR
from apportion_models.routing.data import ProblemData
from apportion_models.routing.metric import ITEMS
from apportion_models.routing.neighbours import K
from apportion_models.routing.policy.candidates import FAR, SLOTS, RolloutMemory, RolloutState
from apportion_models.routing.policy.features import bearing
from apportion_models.routing.time_windows import CLOSES, SERVICE, service_start

H = 16
STEP_FEATURES = 6
CANDIDATE_FEATURES = 8
OUTPUT_ROW = CANDIDATE_FEATURES + STEP_FEATURES
WEIGHT_ROWS = OUTPUT_ROW + 1

_ZERO, _ONE, _TWO, _FOUR = np.float32(0), np.float32(1), np.float32(2), np.float32(4)
_HALF, _SIXTH, _PER_24, _PER_64 = (np.float32(1 / divisor) for divisor in (2, 6, 24, 64))
_TINY, _HUGE = np.float32(1e-9), np.float32(1e9)
_DISTANCE_PRIOR = np.float32(3)  # What a scaled distance takes off a score, before any learning.
_LAST_STOPS = np.float32(8)  # With this many steps left, the features say that the end is near.
_NEAREST_SHARPNESS = 20  # How strongly the stand-in for a trained policy prefers near stops.
_NEGLIGIBLE = np.float32(-16)  # A score this far below the best is never drawn.


class Policy(NamedTuple):
    """One instance's encoding, and the decoder's weights. Flat rows make offsets constant."""

    edge: SingleTable  # [n, SLOTS * H]
    message: SingleTable  # [n, SLOTS * H]
    weights: Singles  # [WEIGHT_ROWS * H]: candidate features, step features, output


class Scores(NamedTuple):
    """The decoder's memory for one step."""

    live: Singles  # [(SLOTS + 1) * CANDIDATE_FEATURES]; the step's own features come last
    context: Singles  # [H], the step's features times their weights
    odds: Singles  # [SLOTS], in proportion to each candidate's probability


STEP_START = SLOTS * CANDIDATE_FEATURES


@vectorised
def _in_scales(length: Real, per_scale: Real) -> Real:
    return np.float32(min(length * per_scale, _HUGE))


@vectorised
def _pressure(
    data: ProblemData, state: RolloutState, to_home: Real
) -> tuple[Real, Real, Real, Real]:
    """The route's progress, how near its end is, how urgent the way home, and the steps left."""
    constraints, vehicle, per_scale = (
        data.constraints,
        state.vehicle,
        _ONE / data.graph.scale[state.stop],
    )
    if constraints.kind == TOUR:
        n: Real = np.float32(len(data.graph.projection))
        left = n - np.float32(state.visited)
        urgency = to_home / (to_home + left / math.sqrt(n))
        return _ONE - left / n, _LAST_STOPS / (_LAST_STOPS + left), urgency, _HUGE
    home = _in_scales(constraints.return_lengths[state.stop], per_scale)
    if constraints.kind == SELECTION:
        room = _in_scales(constraints.max_length - vehicle.length, per_scale) + _TINY
        slack = max(room - home, _TINY)
        progress = _ONE - room / (room + _in_scales(vehicle.length, per_scale))
        return progress, _FOUR / (_FOUR + slack), _ONE - slack / room, slack
    full_load = constraints.capacity if constraints.kind == FLEET else constraints.quota
    left = max(_in_scales(full_load - vehicle.load, constraints.per_load), -_HUGE)
    slack, done = max(left, _ZERO) + _TINY, _in_scales(vehicle.load, constraints.per_load)
    ending = _ONE - left / (_FOUR + abs(left))
    return done / (done + slack), ending, home / (home + slack + _ONE), slack


@vectorised
def _observe(
    data: ProblemData, memory: RolloutMemory, state: RolloutState, count: int, live: Array
) -> None:
    constraints, projection, i = data.constraints, data.graph.projection, state.stop
    end = np.uint32(constraints.end_stop) if constraints.end_stop > 0 else memory.order[0]
    here_x, here_y, per_scale = projection[i, 0], projection[i, 1], _ONE / data.graph.scale[i]
    previous, per_worth = (
        memory.order[max(state.visited - 2, 0)],
        _ONE / max(state.worth_left, _TINY),
    )
    head_x, head_y, _ = bearing(here_x - projection[previous, 0], here_y - projection[previous, 1])
    home_x, home_y, to_home = bearing(projection[end, 0] - here_x, projection[end, 1] - here_y)
    rest_x, rest_y, to_rest = bearing(
        state.moment_x * per_worth - here_x, state.moment_y * per_worth - here_y
    )
    progress, ending, urgency, slack = _pressure(data, state, to_home)
    live[STEP_START] = _FOUR * progress - _TWO
    live[STEP_START + 1] = _FOUR * ending - _ONE
    live[STEP_START + 2] = _FOUR * urgency - _ONE
    live[STEP_START + 3] = _FOUR * to_rest / (_ONE + to_rest) - _TWO
    live[STEP_START + 4] = home_x * rest_x + home_y * rest_y
    live[STEP_START + 5] = home_x * rest_y - home_y * rest_x
    nearest = _in_scales(memory.lengths[0], per_scale) + _ONE / _FOUR
    for c in range(count):
        j, row = memory.candidates[c], c * CANDIDATE_FEATURES
        length = _in_scales(memory.lengths[c], per_scale)
        x, y, _ = bearing(projection[j, 0] - here_x, projection[j, 1] - here_y)
        live[row] = _FOUR * length / (_FOUR + length) - _ONE
        live[row + 1] = _TWO * min(nearest / (length + _ONE / _FOUR), _TWO) - _ONE
        live[row + 2], live[row + 3] = x * home_x + y * home_y, x * home_y - y * home_x
        live[row + 4], live[row + 5] = x * rest_x + y * rest_y, x * rest_y - y * rest_x
        live[row + 6] = x * head_x + y * head_y
        if (
            constraints.kind == TOUR
        ):  # How near the end the candidate is: such stops are needed last.
            away_x, away_y = (
                projection[j, 0] - projection[end, 0],
                projection[j, 1] - projection[end, 1],
            )
            away = (away_x * away_x + away_y * away_y) * np.float32(len(projection))
            live[row + 7] = _TWO * _LAST_STOPS / (_LAST_STOPS + away)
        elif constraints.kind == FLEET:
            _observe_service(data, state, j, memory.lengths[c], slack, live[row:])
        elif data.metric.kind == ITEMS:  # An item is as far as its place down the order.
            rank = np.float32(memory.slots[c])
            live[row], live[row + 2] = _FOUR * rank / (_ONE + rank) - _ONE, live[row]
            live[row + 7] = _TWO * min(length / slack, _ONE)
        else:  # The share of the slack that the candidate would use.
            detour = length + np.float32(
                (constraints.return_lengths[j] - constraints.return_lengths[i]) * per_scale
            )
            live[row + 7] = _TWO * min(max(detour / slack, _ZERO), _ONE)


@vectorised
def _observe_service(
    data: ProblemData, state: RolloutState, j: Real, leg: Real, slack: Real, live: Array
) -> None:
    """The share of the vehicle's room that a candidate takes. In place of two bearings: the wait
    for its window, and how soon that closes."""
    constraints, wait, to_closing = data.constraints, _ZERO, _HUGE
    live[7] = _TWO * min(_in_scales(constraints.loads[j], constraints.per_load) / slack, _ONE)
    if len(constraints.times) and j != 0:
        arrival = state.vehicle.time + leg
        start = service_start(constraints.times, j, arrival)
        step = data.graph.scale[j] + constraints.times[j, SERVICE]
        wait = max(_in_scales(start - arrival, _ONE / step), _ZERO)
        to_closing = max(_in_scales(constraints.times[j, CLOSES] - start, _ONE / step), _ZERO)
    live[3], live[5] = _FOUR * wait / (_TWO + wait), _TWO * _LAST_STOPS / (_LAST_STOPS + to_closing)


@vectorised
def hidden_unit(
    data: ProblemData,
    policy: Policy,
    memory: RolloutMemory,
    scores: Scores,
    i: Real,
    c: int,
    h: int,
) -> Real:
    """Unit h of candidate c. Inlined in a loop over h, it becomes vector instructions."""
    j = memory.candidates[c]
    fixed = scores.context[h] + policy.edge[i, memory.slots[c] * H + h]
    around = policy.message[j, FAR * H + h]
    for k in range(K):
        around += memory.unvisited[data.graph.neighbours[j, k]] * policy.message[j, k * H + h]
    for f in range(CANDIDATE_FEATURES):
        fixed += scores.live[c * CANDIDATE_FEATURES + f] * policy.weights[f * H + h]
    total = fixed + around
    return total if total > _ZERO else _ZERO


@vectorised
def _exp(x: Real) -> Real:
    """For x from -16 to 0, as the 64th power of a short series. The library's call costs a fifth
    of a rollout. The error is under 1e-5 of the largest odds."""
    y = x * _PER_64
    power = _ONE + y * (_ONE + y * (_HALF + y * (_SIXTH + y * _PER_24)))
    for _ in range(6):
        power *= power
    return power


@vectorised
def score(
    data: ProblemData,
    policy: Policy,
    memory: RolloutMemory,
    scores: Scores,
    state: RolloutState,
    count: int,
) -> Real:
    """Fill in the odds of the candidates in `memory`, and return their sum."""
    _observe(data, memory, state, count, scores.live)
    for h in range(H):
        context = _ZERO
        for f in range(STEP_FEATURES):
            context += (
                scores.live[STEP_START + f] * policy.weights[(CANDIDATE_FEATURES + f) * H + h]
            )
        scores.context[h] = context
    best = -_HUGE
    for c in range(count):
        logit = _ZERO
        for h in range(H):
            unit = hidden_unit(data, policy, memory, scores, state.stop, c, h)
            logit += unit * policy.weights[OUTPUT_ROW * H + h]
        logit -= _DISTANCE_PRIOR * scores.live[c * CANDIDATE_FEATURES]
        scores.odds[c] = logit
        best = logit if logit > best else best
    total = _ZERO
    for c in range(count):
        scores.odds[c] = _exp(max(scores.odds[c] - best, _NEGLIGIBLE))
        total += scores.odds[c]
    return total


def nearest_neighbour_policy(n: int) -> Policy:
    """One hidden unit, which is always active, adds to the decoder's own dislike of distance."""
    weights = np.zeros(WEIGHT_ROWS * H, np.float32)
    weights[0], weights[OUTPUT_ROW * H] = -1, _NEAREST_SHARPNESS
    shape = n, SLOTS * H
    return Policy(np.full(shape, 4, np.float32), np.zeros(shape, np.float32), weights)
