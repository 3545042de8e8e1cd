"""Each instance's gain against its samples, and the best split of a budget along such curves."""

from dataclasses import dataclass

import numpy as np

from apportion.places import Floats

POINTS = 7  # Of each curve.
_GRID = np.linspace(0, 1, POINTS)
_LEAST_FALL = 0.25  # Of log(slope) for each unit of log(samples), which keeps a curve concave.


def grid(low: Floats, high: Floats) -> Floats:
    """[n, POINTS], in geometric steps."""
    return np.asarray(low[:, None] * (high / low)[:, None] ** _GRID)


@dataclass(frozen=True)
class Curves:
    """Between two points, the logarithm of the gain from one more sample falls linearly."""

    samples: Floats  # [n, POINTS], rising
    log_slopes: Floats  # [n, POINTS], falling

    @classmethod
    def concave(cls, samples: Floats, log_slopes: Floats) -> Curves:
        fall = _LEAST_FALL * np.log(samples)
        return cls(samples, np.minimum.accumulate(log_slopes + fall, axis=1) - fall)

    def split(self, prices: Floats, budget: float) -> Floats:
        """The samples at which the last unit of `budget` gains the same everywhere. The budget is
        for what lies beyond each curve's first point."""
        levels, widths = self.log_slopes - np.log(prices)[:, None], np.diff(self.samples)
        falls = np.maximum(-np.diff(levels), 1e-9)
        # As the level drops past a point, the rate at which the budget is taken up changes.
        changes = np.diff(widths * prices[:, None] / falls, prepend=0, append=0).ravel()
        order = np.argsort(-levels.ravel())
        ordered = levels.ravel()[order]
        taken = np.append(0, (changes[order].cumsum()[:-1] * -np.diff(ordered)).cumsum())
        level = np.interp(budget, taken, ordered)
        passed = np.clip((levels[:, :-1] - level) / falls, 0, 1)
        return np.asarray(self.samples[:, 0] + (passed * widths).sum(axis=1))

    def gain(self, before: Floats, after: Floats) -> Floats:
        """From `before` to `after` samples. This takes the slope between two points as a power of
        the samples, which is closer than a line and has as simple an integral."""
        logs, ends = np.log(self.samples), np.log(np.maximum([before, after], 1))[:, :, None]
        spans = np.maximum(np.diff(logs), 1e-9)
        powers = np.diff(self.log_slopes + logs) / spans
        powers[np.abs(powers) < 1e-6] = 1e-6
        covered = np.clip(ends - logs[:, :-1], 0, spans)
        gained = np.exp(self.log_slopes + logs)[:, :-1] * np.expm1(powers * covered) / powers
        return np.asarray((gained[1] - gained[0]).sum(axis=1))
