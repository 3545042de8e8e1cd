"""The rules of Bae's "Spread and Scale", on the engine's interface. They share only samples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor

from apportion.places import Floats
from apportion_models.prediction.sample_stats import SampleStats
from apportion_server.allocation.rule import Round
from apportion_training.audit.curves import (
    MOST_SHARES,
    PROBE_FEATURES,
    by_count,
    greedy,
    power_law,
    probe_features,
)

PROBE_SHARE, LABEL_RATIO = 0.2, 20


def _probe(stats: SampleStats, left: float) -> Round:
    count = len(stats.samples)
    return Round(np.full(count, max(round(PROBE_SHARE * left / count), 1.0)), last=False)


def features_of(stats: SampleStats) -> Floats:
    return by_count(stats.attempts, probe_features, len(PROBE_FEATURES))


@dataclass(frozen=True)
class Fixed:
    """With no probe, in proportion to what is known beforehand, such as a label."""

    shares: Floats

    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        return Round(self.shares)


def label(shifted: Floats) -> Fixed:
    return Fixed(np.where(shifted, float(LABEL_RATIO), 1.0))


@dataclass(frozen=True)
class Proportional:
    """After a probe, in proportion to a score of its `PROBE_FEATURES`."""

    score: Callable[[Floats], Floats]

    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        if not stats.rounds:
            return _probe(stats, left)
        return Round(np.maximum(self.score(features_of(stats)), 0))


def by_feature(name: str) -> Proportional:
    return Proportional(lambda features: features[:, PROBE_FEATURES.index(name)])


def boosted(features: Floats, gains: Floats, seed: int) -> GradientBoostingRegressor:
    """The paper's predictor, whose `predict` is a score."""
    model = GradientBoostingRegressor(
        n_estimators=250, max_depth=3, learning_rate=0.05, subsample=0.8, random_state=seed
    )
    return model.fit(features, gains)


class Greedy:
    """On the best-of-k curves of the probe's own costs. They are drawn with replacement, since the
    exact curve ends at the probe's size."""

    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        if not stats.rounds:
            return _probe(stats, left)
        more = np.arange(_steps(stats, left))

        def gains(costs: Floats) -> Floats:
            m = costs.shape[1]
            above = (np.arange(m - 1, 0, -1) / m)[:, None]
            return np.asarray(np.diff(np.sort(costs)) @ (above ** (m + more) * (1 - above)))

        relative = stats.attempts / stats.scale[:, None]
        return Round(greedy(by_count(relative, gains, len(more)), round(left)).astype(float))


class CurveFit:
    """Fit a + b k^-c to each exact curve, spend half greedily, fit again, and spend the rest."""

    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        if not stats.rounds:
            return _probe(stats, left)
        b, c = by_count(stats.attempts / stats.scale[:, None], power_law, 2).T[:, :, None]
        ks, last = stats.samples[:, None] + np.arange(_steps(stats, left) + 1), stats.rounds > 1
        steps = greedy(-np.diff(b * ks**-c), round(left if last else left / 2))
        return Round(steps.astype(float), last)


def _steps(stats: SampleStats, left: float) -> int:
    return int(MOST_SHARES * left / len(stats.samples)) + 1
