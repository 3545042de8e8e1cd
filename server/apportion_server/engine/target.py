"""Plans the rounds of a request that has a target gap. Each instance gets what it is predicted to
need, and is looked at again."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from apportion.messages import Request
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.prediction.gap_predictor import Effort
from apportion_models.problem import Estimates
from apportion_server.engine.jobs import Jobs
from apportion_server.engine.quality import GapPredictors


@dataclass(frozen=True)
class TargetParams:
    most_seconds: float = 30
    most_samples_each: int = 200
    """With no other limit, the work is capped at the sum of these two, by its estimates."""
    fewest_samples: int = 4
    first_share: float = 0.3
    """Of what an instance's size calls for, in its first round. What the second then gains shows
    whether it is harder or easier than its like."""
    single_round: int = 32
    """An instance that needs no more samples than this gets them at once."""
    least_growth: float = 1.5
    unsolved_growth: float = 4
    """Of an instance's samples in a round: at least, and while it has nothing feasible."""
    halvings: int = 12
    """Of the range of the logarithm of the samples, to find those that are needed."""
    most_samples: float = 1e8


PARAMS = TargetParams()


def cap_in_seconds(estimates: Estimates, request: Request) -> float:
    """On the samples of a request whose only limit is a target."""
    if request.sample_budget or request.time_limit or not request.target_gap_percent:
        return math.inf
    return PARAMS.most_seconds + PARAMS.most_samples_each * float(estimates.per_sample.sum())


@dataclass(frozen=True)
class Target:
    gap: float
    predictors: GapPredictors

    @classmethod
    def of(cls, request: Request, predictors: GapPredictors) -> Target | None:
        percent = request.target_gap_percent
        return cls(percent / 100, predictors) if percent else None

    def reach(
        self, jobs: Jobs, samples: int, seconds: float, spend: Callable[[Floats, int], bool]
    ) -> None:
        """Within so many samples, and estimated seconds. If they leave less than a round wants,
        each instance gets the same share of its part."""
        prices, needed = jobs.estimates.per_sample, self.needed(jobs.kinds, jobs.estimates.sizes)
        while (wanted := self._plan(jobs, needed)).any():
            unspent = samples - int(jobs.samples.sum())
            affordable = float((seconds - jobs.samples @ prices) / (wanted @ prices))
            total = math.ceil(min(affordable, 1) * wanted.sum())
            if min(total, unspent) <= 0 or not spend(wanted, min(total, unspent)) or affordable < 1:
                return

    def gains(self, jobs: Jobs) -> Floats:
        """Over an even split of the samples. Both sides go by sizes alone, so that no luck
        counts."""
        samples, sizes = jobs.samples + 0.0, jobs.estimates.sizes
        even, ours = (
            self.predictors.gaps(jobs.kinds, Effort.at_once(sizes, each)).expected
            for each in (np.full(len(jobs), samples.mean()), samples)
        )
        return np.asarray((even - ours) * ~jobs.proven)

    def needed(self, kinds: Array, sizes: Floats) -> Floats:
        """The samples after which instances are expected to be within the gap, by their sizes."""
        pairs, inverse = np.unique(kinds + 1j * sizes, return_inverse=True)
        kinds, sizes = pairs.real.astype(np.int64), pairs.imag
        low, high = (
            np.full(len(pairs), float(end)) for end in (PARAMS.fewest_samples, PARAMS.most_samples)
        )
        for _ in range(PARAMS.halvings):
            middle = np.sqrt(low * high)
            is_enough = (
                self.predictors.gaps(kinds, Effort.at_once(sizes, middle)).expected <= self.gap
            )
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return np.asarray(np.where(low > PARAMS.fewest_samples, np.ceil(high), low)[inverse])

    def is_short(self, jobs: Jobs) -> Array:
        is_far = jobs.gaps(self.predictors).expected > self.gap
        return np.asarray(is_far | np.isnan(jobs.costs) & ~jobs.proven)

    def _plan(self, jobs: Jobs, needed: Floats) -> Floats:
        """The samples of the next round."""
        if not (spent := jobs.samples).any():
            share = np.where(needed > PARAMS.single_round, PARAMS.first_share, 1)
            return np.asarray(share * needed * ~jobs.proven)
        growth = np.where(np.isnan(jobs.costs), PARAMS.unsolved_growth, PARAMS.least_growth)
        wanted = np.maximum(
            np.maximum(growth * spent, needed * ~np.isnan(jobs.costs)), PARAMS.fewest_samples
        )
        return np.asarray((wanted - spent) * self.is_short(jobs))
