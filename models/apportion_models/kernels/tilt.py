"""Tilted sampling: an instance keeps a bias on each edge's score, and moves it after each group.

The weights are those of RWPO's offline fine-tuning; using them while serving is an extension.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.decoder import Policy
from apportion_models.kernels.jit import Array, Real, kernel, portable
from apportion_models.kernels.neighbours import K
from apportion_models.kernels.rollout import Rollouts, new_rollouts, sample_into
from apportion_models.kernels.walk import Terrain

_LIKELIHOOD_WEIGHT = 0.25


class Tilting(NamedTuple):
    group: int  # Rollouts between two updates; zero for none.
    favoured: float  # The pull toward the edges of the group's rollouts, by their tilt weights.
    best: float  # The pull toward the edges of the best route so far.
    sampled: float  # The push away from all of the group's edges, which keeps the draws varied.
    decay: float  # What is left of the bias after each group.


UNTILTED = Tilting(0, 0.0, 0.0, 0.0, 1.0)


@kernel
def tilt_weights(costs: Array, log_probabilities: Array) -> Array:
    """softmax(z(reward) + 0.25 z(log-probability)), where z standardises within the group."""
    weights, total = np.empty(len(costs)), 0.0
    per_cost, per_nat = 1 / (costs.std() + 1e-300), 1 / (log_probabilities.std() + 1e-6)
    mean_cost, mean_nats = costs.mean(), log_probabilities.mean()
    for row in range(len(costs)):
        reward = (mean_cost - costs[row]) * per_cost
        likelihood = (log_probabilities[row] - mean_nats) * per_nat
        weights[row] = math.exp(reward + _LIKELIHOOD_WEIGHT * likelihood)
        total += weights[row]
    for row in range(len(costs)):
        weights[row] /= total
    return weights


@portable
def _pull_toward(terrain: Terrain, route: Array, pull: float, bias: Array) -> None:
    neighbours = terrain.graph.neighbours
    for place in range(len(route) if pull else 0):
        i, j = route[place - 1], route[place]
        for k in range(K):
            bias[i, k] += pull * (neighbours[i, k] == j)
            bias[j, k] += pull * (neighbours[j, k] == i) * terrain.metric.symmetric


@kernel
def _push_and_pull(out: Rollouts, first: int, last: int, how: Tilting, bias: Array) -> None:
    for i in range(len(bias)):
        for slot in range(bias.shape[1]):
            bias[i, slot] *= how.decay
    weights = tilt_weights(out.costs[first:last], out.log_probabilities[first:last])
    for row in range(first, last):
        pull = how.favoured * weights[row - first] - (how.favoured + how.sampled) / (last - first)
        for step in range(1, out.sizes[row]):
            bias[out.stops[row, step - 1], out.slots[row, step]] += pull


@kernel
def sample_tilted(
    terrain: Terrain,
    policy: Policy,
    how: Tilting,
    bias: Array,
    key: Real,
    count: int,
    best: Array,
    best_cost: float,
) -> Rollouts:
    """Draw `count` rollouts, and update `bias` (float32 [n, SLOTS]). `best` may be empty."""
    out, tilt = new_rollouts(count, len(bias)), np.ones(bias.shape, np.float32)
    groups = max(1, round(count / how.group)) if how.group else 1
    for index in range(groups):
        first, last = count * index // groups, count * (index + 1) // groups
        for i in range(len(bias) if how.group else 0):
            for slot in range(bias.shape[1]):
                tilt[i, slot] = math.exp(bias[i, slot]) if bias[i, slot] else 1
        sample_into(terrain, policy, tilt, key, out, first, last)
        for row in range(first, last):
            if out.costs[row] < best_cost:
                best, best_cost = out.stops[row, : out.sizes[row]], out.costs[row]
        if how.group:
            _push_and_pull(out, first, last, how, bias)
            _pull_toward(terrain, best, how.best, bias)
    return out
