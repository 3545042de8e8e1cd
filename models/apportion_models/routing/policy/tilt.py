"""Tilted sampling: an instance keeps a bias on each edge's score, and moves it after each group."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Indices, Key, Reals, SingleTable
from apportion_models.jit import Array, Real, kernel, portable
from apportion_models.routing.data import ProblemData
from apportion_models.routing.neighbours import K
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.decoder import Policy
from apportion_models.routing.policy.rollout import NOT_LEFT, Rollouts, new_rollouts, sample_into
from apportion_models.tilt_weights import weigh

_AFTER, _BEFORE = range(2)
_ONE = np.float32(1)


class TiltParams(NamedTuple):
    group: int  # Rollouts between two updates; zero for none.
    favoured: float  # The pull toward the edges of the group's rollouts, by their tilt weights.
    best: float  # The pull toward the edges of the best route so far.
    sampled: float  # The push away from all of the group's edges, which keeps the draws varied.
    decay: float  # What is left of the bias after each group.


UNTILTED = TiltParams(0, 0.0, 0.0, 0.0, 1.0)


class Tilt(NamedTuple):
    """One chain's tilt."""

    bias: SingleTable  # [n, SLOTS], added to the policy's scores
    odds: SingleTable  # [n, SLOTS], its exponential
    guide: IndexTable  # [n, 2], each stop's neighbours on the guiding route, or n
    record: Reals  # [1], the cost below which a rollout becomes the guide


@portable
def set_guide(tilt: Tilt, stops: Array, cost: Real) -> None:
    """Make a route the guide."""
    for i in range(len(tilt.guide)):
        tilt.guide[i, _AFTER] = tilt.guide[i, _BEFORE] = len(tilt.guide)
    for place in range(len(stops)):
        i, j = stops[place - 1 if place else len(stops) - 1], stops[place]
        tilt.guide[i, _AFTER], tilt.guide[j, _BEFORE] = j, i
    tilt.record[0] = cost


@portable
def weigh_group(
    how: TiltParams, tilt: Tilt, out: Rollouts, first: int, last: int, pulls: Array
) -> None:
    """After a group: follow a new best route, and work out how much each rollout pulls."""
    best = first
    for row in range(first, last):
        best = row if out.costs[row] < out.costs[best] else best
    if out.costs[best] < tilt.record[0]:
        set_guide(tilt, out.stops[best, : out.sizes[best]], out.costs[best])
    weigh(out.costs[first:last], out.log_probabilities[first:last], pulls[first:last])
    push = (how.favoured + how.sampled) / np.float32(last - first)
    for row in range(first, last):
        pulls[row] = how.favoured * pulls[row] - push


@portable
def update_bias(
    data: ProblemData, how: TiltParams, tilt: Tilt, exits: Array, pulls: Array, i: int
) -> None:
    """Move the bias of the edges that leave stop i, after a group that has been reviewed."""
    bias, after = tilt.bias, tilt.guide[i, _AFTER]
    before = tilt.guide[i, _BEFORE] if data.metric.symmetric else after
    for k in range(K):
        j = data.graph.neighbours[i, k]
        bias[i, k] = how.decay * bias[i, k] + how.best * np.float32((j == after) | (j == before))
    bias[i, K] *= how.decay
    for row in range(len(pulls)):
        if exits[row, i] != NOT_LEFT:
            bias[i, exits[row, i]] += pulls[row]


@portable
def refresh(tilt: Tilt, i: int) -> None:
    for slot in range(SLOTS):
        bias = tilt.bias[i, slot]
        tilt.odds[i, slot] = math.exp(bias) if bias else _ONE


@portable
def count_groups(how: TiltParams, count: int) -> int:
    return max(1, round(count / how.group)) if how.group else 1


@portable
def group_bounds(count: int, groups: int, index: int) -> tuple[int, int]:
    return count * index // groups, count * (index + 1) // groups


@kernel
def new_tilt(bias: SingleTable, guide: Indices, cost: float) -> Tilt:
    """It changes `bias` in place. `guide` may be empty."""
    n = len(bias)
    tilt = Tilt(bias, np.ones(bias.shape, np.float32), np.empty((n, 2), np.uint32), np.empty(1))
    set_guide(tilt, guide, cost)
    return tilt


@kernel
def sample_tilted(
    data: ProblemData,
    policy: Policy,
    how: TiltParams,
    bias: SingleTable,
    key: Key,
    count: int,
    guide: Indices,
    cost: float,
) -> Rollouts:
    """Draw `count` rollouts on the CPU, and update `bias`."""
    out, pulls = new_rollouts(count, data.constraints), np.empty(count, np.float32)
    tilt = new_tilt(bias, guide, cost)
    groups = count_groups(how, count)
    for index in range(groups):
        first, last = group_bounds(count, groups, index)
        for i in range(len(bias) if how.group else 0):
            refresh(tilt, i)
        sample_into(data, policy, tilt.odds, key, out, first, last)
        if how.group:
            weigh_group(how, tilt, out, first, last, pulls)
            exits, own = out.exits[first:last], pulls[first:last]
            for i in range(len(bias)):
                update_bias(data, how, tilt, exits, own, i)
    return out
