"""The interface of a rule that shares a budget. It sees costs and prices, and knows no problem."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from apportion.places import Floats
from apportion_models.prediction.sample_stats import SampleStats

Counts = NDArray[np.int64]


class Round(NamedTuple):
    samples: Floats
    """For each instance. Those of the last round are scaled to use all that is left."""
    last: bool = True


class Rule(Protocol):
    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        """A sample of instance i takes `prices[i]` of the budget, of which `left` is unspent."""


class Even:
    """The same part of the budget for each instance."""

    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        return Round(left / len(prices) / prices)


def whole_shares(total: int, weights: Floats) -> Counts:
    """Whole numbers in proportion to `weights` that sum to `total`, by largest remainder."""
    quotas = total * (weights / weights.sum())
    shares: Counts = np.floor(quotas).astype(np.int64)
    shares[np.argsort(shares - quotas, kind="stable")[: total - shares.sum()]] += 1
    return shares


def whole_round(total: int, samples: Floats, stats: SampleStats) -> Counts:
    """`samples`, scaled to `total`. An instance that has had none gets at least one."""
    first = (stats.samples == 0).astype(np.int64)
    if total < first.sum():  # Only a time limit leaves an instance unsampled for so long.
        first[:] = 0
    wanted = np.maximum(samples * (total / (samples.sum() or 1)) - first, 0)
    more = whole_shares(total - int(first.sum()), wanted if wanted.any() else wanted + 1)
    return np.asarray(first + more)
