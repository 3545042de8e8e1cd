"""Scores one step's candidates, and draws one. A candidate scores

    its prior + output . relu(its item's encoding + its live features . weights)

An item is what a step chooses, such as an operation or a site. For training, a rollout is run again
with the same picks, and the same steps then add up the gradient.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import (
    ByteTable,
    IndexTable,
    Indices,
    Integers,
    Reals,
    Singles,
    SingleTable,
)
from apportion_models.declared import jittable
from apportion_models.jit import Array, Real, vectorised, whole
from apportion_models.splitmix import uniform

HIDDEN = 32
LIVE = 16
"""The features of a candidate that change from step to step."""
MOST_CANDIDATES = 32
WEIGHTS = (LIVE + 1) * HIDDEN

_OUTPUT = LIVE * HIDDEN
_ZERO, _ONE = np.float32(0), np.float32(1)
_SQUASH = np.float32(1 / 3)  # A feature is about linear up to one, and never passes three.
_UNLEARNED_SHARPNESS = np.float32(6)  # Multiplies the priors where there is no network.
_LEAST_SURPRISE = np.float32(1e-3)  # A candidate whose outcome was surer adds no gradient.
_NEGLIGIBLE = np.float32(-30)  # A score is never further below the best.


class Policy(NamedTuple):
    """One instance's encoding, and the scorer's weights. With no rows, the priors decide alone."""

    items: SingleTable  # [items, HIDDEN]
    weights: Singles  # [WEIGHTS]: a row for each live feature, and then the output


class Step(NamedTuple):
    """A problem fills in the start of each array."""

    candidates: Indices  # [MOST_CANDIDATES], their items
    live: Singles  # [MOST_CANDIDATES * LIVE]
    priors: Singles  # [MOST_CANDIDATES], by a simple rule
    biases: Singles  # [MOST_CANDIDATES], of the tilt; overwritten with the odds


class Draws(NamedTuple):
    """A row for each rollout."""

    choices: IndexTable  # [rollouts, items], in the order in which they were chosen
    sizes: Integers  # of `choices`
    values: SingleTable  # [rollouts, items], such as when an operation starts, or 1 for a site
    picks: ByteTable  # [rollouts, steps], each one's place among its step's candidates
    steps: Integers  # of `picks`; a step with one candidate is not counted
    costs: Reals
    log_probabilities: Singles


class Replay(NamedTuple):
    """Runs rollouts again, with their picks, and adds slope times the gradient of each one's
    log-probability to `gradient`. With no slopes, new ones are drawn."""

    slopes: Singles
    gradient: Policy


class Tilt(NamedTuple):
    """What rollouts lean toward."""

    values: Singles  # [items], a running mean of the values of good rollouts
    strength: float  # zero for none
    guide: Indices  # the choices of the best solution


UNLEARNED = Policy(np.zeros((0, HIDDEN), np.float32), np.zeros(WEIGHTS, np.float32))
NO_REPLAY = Replay(np.zeros(0, np.float32), UNLEARNED)
UNTILTED = Tilt(np.zeros(0, np.float32), 0.0, np.zeros(0, np.uint32))


def tempered(policy: Policy, trust: float) -> Policy:
    """With the network's part of each score multiplied by `trust`."""
    weights = policy.weights.copy()
    weights[_OUTPUT:] *= trust
    return Policy(policy.items, weights)


def new_draws(count: int, items: int, steps: int) -> Draws:
    return Draws(
        np.empty((count, items), np.uint32),
        np.zeros(count, np.int64),
        np.zeros((count, items), np.float32),
        np.empty((count, steps), np.uint8),
        np.zeros(count, np.int64),
        np.empty(count),
        np.zeros(count, np.float32),
    )


@jittable
def new_step() -> Step:
    return Step(
        np.zeros(MOST_CANDIDATES, np.uint32),
        np.zeros(MOST_CANDIDATES * LIVE, np.float32),
        np.zeros(MOST_CANDIDATES, np.float32),
        np.zeros(MOST_CANDIDATES, np.float32),
    )


@vectorised
def _hidden_unit(policy: Policy, step: Step, c: int, h: int) -> Real:
    """Inlined in a loop over h, it becomes vector instructions."""
    total = policy.items[step.candidates[c], h]
    for f in range(LIVE):
        total += step.live[np.uint32(c * LIVE + f)] * policy.weights[f * HIDDEN + h]
    return total if total > _ZERO else _ZERO


@vectorised
def _score(policy: Policy, step: Step, count: int) -> Real:
    """Turn the biases into odds, and return their sum."""
    odds = step.biases
    for index in range(count * LIVE):
        step.live[index] /= _ONE + _SQUASH * abs(step.live[index])
    for c in range(count):
        score = step.priors[c]
        if len(policy.items):
            for h in range(HIDDEN):
                score += _hidden_unit(policy, step, c, h) * policy.weights[_OUTPUT + h]
        else:
            score *= _UNLEARNED_SHARPNESS
        odds[c] += score
    best, total = odds[0], _ZERO
    for c in range(1, count):
        best = odds[c] if odds[c] > best else best
    for c in range(count):
        odds[c] = math.exp(max(odds[c] - best, _NEGLIGIBLE))
        total += odds[c]
    return total


@vectorised
def _add_scaled(sums: Array, factor: Real, values: Array, count: int) -> None:
    for index in range(count):
        sums[index] += factor * values[index]


@vectorised
def _add_gradient(policy: Policy, step: Step, c: int, slope: Real, gradient: Policy) -> None:
    """Of `slope` times candidate c's score."""
    item, inner = step.candidates[c], step.priors  # The priors are done with, and are as many.
    # Plain loops over slices of unknown length are what the compiler vectorises.
    own, to_own = policy.items[item], gradient.items[item]
    output, to_output = policy.weights[_OUTPUT:], gradient.weights[_OUTPUT:]
    for h in range(len(inner)):
        inner[h] = own[h]
    for f in range(LIVE):
        _add_scaled(inner, step.live[c * LIVE + f], policy.weights[f * HIDDEN :], len(own))
    for h in range(len(inner)):
        to_output[h] += slope * max(inner[h], _ZERO)
        inner[h] = slope * output[h] * np.float32(inner[h] > _ZERO)
    _add_scaled(to_own, _ONE, inner, len(own))
    for f in range(LIVE):
        _add_scaled(gradient.weights[f * HIDDEN :], step.live[c * LIVE + f], inner, len(own))


@vectorised
def choose(
    policy: Policy, step: Step, count: int, key: Real, draws: Draws, row: int, replay: Replay
) -> int:
    """The place of the candidate that rollout `row` takes, among two or more."""
    total, number, odds = _score(policy, step, count), draws.steps[row], step.biases
    pick = whole(0)
    if len(replay.slopes):
        pick = whole(draws.picks[row, number])
        for c in range(count):
            surprise = np.float32(c == pick) - odds[c] / total
            if abs(surprise) > _LEAST_SURPRISE and replay.slopes[row]:
                _add_gradient(policy, step, c, replay.slopes[row] * surprise, replay.gradient)
    else:
        left = uniform(key, number) * total
        for c in range(count - 1):
            left -= odds[c]
            pick += left >= _ZERO
        draws.picks[row, number] = pick
    draws.steps[row] += 1
    draws.log_probabilities[row] += math.log(odds[pick] / total)
    return pick
