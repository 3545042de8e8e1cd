"""Shares a budget. It sees predicted gains and the costs of samples, and knows no problem."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from apportion.places import Floats
from apportion_models.gain import FLOOR, HORIZON, reached

Counts = NDArray[np.int64]

_PROBE_SHARE = 5  # The probe takes at most one part in this many of an even share.
FEWEST_PROBE_SAMPLES, MOST_PROBE_SAMPLES = 8, 20
_MOST_POWER = 0.5  # Of the gain, in a share. Predictions are too rough to follow more closely.
_DOUBT = 0.5  # A prediction is raised by this share of the mean, since a zero may be wrong.


def probe_size(even_share: int) -> int:
    """Samples of each instance for the probe; zero where so few would tell nothing."""
    size = min(even_share // _PROBE_SHARE, MOST_PROBE_SAMPLES)
    return size if size >= FEWEST_PROBE_SAMPLES else 0


def whole_shares(total: int, weights: Floats) -> Counts:
    """Whole numbers in proportion to `weights` that sum to `total`, by largest remainder."""
    quotas = total * (weights / weights.sum())
    shares: Counts = np.floor(quotas).astype(np.int64)
    shares[np.argsort(shares - quotas, kind="stable")[: total - shares.sum()]] += 1
    return shares


@dataclass(frozen=True)
class Forecast:
    """With k samples, instance i improves by `gains[i] * reached(k / probe, exponents[i])`."""

    gains: Floats
    exponents: Floats
    probe: int

    def weights(self, prices: Floats, budget: float) -> Floats:
        """How to share what is left after the probe. `budget` includes the probe, and a sample
        of instance i takes `prices[i]` of it.

        The best split makes the gain from the last unit of budget the same everywhere. On these
        curves that gives each instance samples in proportion to (gain / price)^(1 / (1 + c)).
        """
        gains = self.gains + (_DOUBT * self.gains.mean() or 1.0)
        slope = gains * self.exponents / (FLOOR**-self.exponents - HORIZON**-self.exponents)
        wanted = prices * (slope / prices) ** min(1 / (1 + self.exponents.mean()), _MOST_POWER)
        probed = self.probe * prices
        return np.asarray(np.maximum(budget * wanted / wanted.sum(), FLOOR * probed) - probed)

    def gain_over_even(self, samples: Floats, prices: Floats) -> Floats:
        """Each instance's expected relative gain, against an even split of the same budget."""
        even = (samples * prices).mean() / prices
        ours, theirs = (np.maximum(each / self.probe, 1.0) for each in (samples, even))
        return self.gains * (reached(ours, self.exponents) - reached(theirs, self.exponents))
