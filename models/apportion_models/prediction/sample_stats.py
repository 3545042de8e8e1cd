"""What a batch's samples have shown so far. It holds costs and counts, and knows no problem."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from apportion.places import Floats
from apportion_models.jit import Array

KEPT_ATTEMPTS = 64
"""Attempts of each instance, so that memory does not grow with the budget."""


class ProbeStats(NamedTuple):
    """What one piece of work saw of each instance. NaN stands for nothing, or nothing feasible."""

    attempts: Floats
    """[n, KEPT_ATTEMPTS], padded on the right: the costs of the method's own tries, such as
    rollouts or searched routes."""
    rollout: Floats
    """The mean cost of a rollout."""
    coverage: Floats
    """The share of the instance, such as of its stops, that the best solution uses."""

    @classmethod
    def blank(cls, count: int, kept: int = KEPT_ATTEMPTS) -> ProbeStats:
        return cls(np.full((count, kept), np.nan), *np.full((2, count), np.nan))


@dataclass(frozen=True)
class SampleStats:
    """A row for each instance. NaN stands for what has not been seen."""

    sizes: Floats
    samples: Floats
    best: Floats
    attempts: Floats  # [n, kept], the latest round's first
    rollout: Floats
    coverage: Floats
    last_gain: Floats
    """By how much the instance's latest round lowered `best`, unless that was its first."""
    improved_at: Floats
    """`samples` after the latest round that lowered `best`."""
    rounds: int = 0

    @classmethod
    def blank(cls, sizes: Floats, kept: int = KEPT_ATTEMPTS) -> SampleStats:
        zero, unseen = np.zeros(len(sizes)), np.full(len(sizes), np.nan)
        attempts = np.full((len(sizes), kept), np.nan)
        return cls(sizes, zero, unseen, attempts, unseen, unseen, unseen, zero)

    def after(self, samples: Array, best: Floats, seen: ProbeStats) -> SampleStats:
        """With a round's results."""
        attempts, rollout, coverage = seen
        total, gain = self.samples + samples, self.best - best
        improved = (gain > 1e-9 * np.abs(best)) | np.isnan(self.best)
        place, new = np.arange(self.attempts.shape[1]), (~np.isnan(attempts)).sum(axis=1)[:, None]
        earlier = np.take_along_axis(self.attempts, np.maximum(place - new, 0), axis=1)
        return replace(
            self,
            samples=total,
            best=np.fmin(self.best, best),
            attempts=np.where(place < new, attempts, earlier),
            rollout=np.where(np.isnan(self.rollout), rollout, self.rollout),
            coverage=np.where(np.isnan(coverage), self.coverage, coverage),
            last_gain=np.where(samples > 0, np.maximum(gain, 0), self.last_gain),
            improved_at=np.where(improved, total, self.improved_at),
            rounds=self.rounds + 1,
        )

    @property
    def scale(self) -> Floats:
        """What a change of cost is relative to."""
        return np.where(np.abs(self.best) > 0, np.abs(self.best), 1.0)

    def quantiles(self, *shares: float) -> Floats:
        """[shares, n], of the attempts. NumPy's `nanquantile` takes a Python call for each row."""
        ordered = np.sort(self.attempts, axis=1)
        places = np.maximum((ordered == ordered).sum(axis=1) - 1, 0) * np.array(shares)[:, None]
        rows, below = np.arange(len(ordered)), places.astype(np.int64)
        low, high = ordered[rows, below], ordered[rows, np.ceil(places).astype(np.int64)]
        return np.asarray(low + (places - below) * (high - low))

    def median_to_minimum(self) -> Floats:
        return np.asarray((self.quantiles(0.5)[0] - self.best) / self.scale)
