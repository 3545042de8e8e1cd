"""How much each rollout of a group counts in a tilt.

The weights are those of RWPO's offline fine-tuning; using them while serving is an extension.
"""

import math

import numpy as np

from apportion_models.jit import Array, Real, portable

_LIKELIHOOD_WEIGHT = np.float32(0.25)
_ZERO, _ONE = np.float32(0), np.float32(1)
_MOST_EXPONENT = np.float32(30)


@portable
def _moments(values: Array) -> tuple[Real, Real]:
    """The mean, and one over the standard deviation."""
    count, first = np.float32(len(values)), values[0]
    mean = squares = first - first
    for index in range(len(values)):
        mean += (values[index] - first) / count
    for index in range(len(values)):
        squares += (values[index] - first - mean) * (values[index] - first - mean)
    return first + mean, _ONE / math.sqrt(squares / count) if squares > _ZERO else squares


@portable
def weigh(costs: Array, log_probabilities: Array, weights: Array) -> None:
    """softmax(z(reward) + 0.25 z(log-probability)), where z standardises within the group."""
    (mean_cost, per_cost), (mean_nats, per_nat) = _moments(costs), _moments(log_probabilities)
    total = _ZERO
    for row in range(len(costs)):
        reward = np.float32((mean_cost - costs[row]) * per_cost)
        likelihood = (log_probabilities[row] - mean_nats) * per_nat
        weights[row] = math.exp(min(reward + _LIKELIHOOD_WEIGHT * likelihood, _MOST_EXPONENT))
        total += weights[row]
    for row in range(len(costs)):
        weights[row] /= total
