"""What a batch's samples have shown so far. It holds costs and counts, and knows no problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from apportion.places import Floats
from apportion_models.kernels.jit import Array

KEPT = 64
"""Attempts of each instance, so that memory does not grow with the budget."""


class Evidence(NamedTuple):
    """Of one piece of work. Costs that are not feasible are left out."""

    attempts: Floats
    """The costs of up to `KEPT` of the method's own tries: rollouts, or searched routes."""
    rollout: float
    """The mean cost of a rollout; NaN if there was none."""
    coverage: float
    """The share of the stops that the best solution uses."""


@dataclass(frozen=True)
class Ledger:
    """A row for each instance. NaN stands for what has not been seen."""

    stops: Floats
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
    def blank(cls, stops: Floats, kept: int = KEPT) -> Ledger:
        zero, unseen = np.zeros(len(stops)), np.full(len(stops), np.nan)
        attempts = np.full((len(stops), kept), np.nan)
        return cls(stops, zero, unseen, attempts, unseen, unseen, unseen, zero)

    def after(
        self, samples: Array, best: Floats, attempts: Floats, rollout: Floats, coverage: Floats
    ) -> Ledger:
        """With a round's results, of which `attempts` is padded on the right with NaN."""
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

    def after_work(
        self, samples: Array, best: Floats, evidence: Sequence[Evidence | None]
    ) -> Ledger:
        attempts = np.full_like(self.attempts, np.nan)
        rollout, coverage = np.full((2, len(samples)), np.nan)
        for row, seen in enumerate(evidence):
            if seen is not None:
                attempts[row, : len(seen.attempts)], rollout[row], coverage[row] = seen
        return self.after(samples, best, attempts, rollout, coverage)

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
