"""The default rule: predict each instance's curve, spend part of the best split, and look again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.prediction.gain_predictor import GainPredictor, predictor_features
from apportion_models.prediction.sample_stats import SampleStats
from apportion_server.allocation.curves import Curves, grid
from apportion_server.allocation.rule import Round


@dataclass(frozen=True)
class LearnedParams:
    samples_for_rounds: tuple[int, int] = (40, 60)
    """The mean samples from which a probe pays, and then a round between it and the last."""
    probe_share: float = 0.1
    """Of the split that sizes alone suggest, within the next two."""
    fewest_probe_samples: int = 6
    most_probe_samples: int = 32
    middle_share: float = 0.35
    """Of the best split, as it looks after the probe."""
    alike: float = 0.1
    """If the probe would move less of the budget than this, it has shown little but noise. To
    follow that through two more rounds, each of which interrupts a search, loses to an even
    split."""
    stands_out: float = 2.5
    """Times an even share. Such an instance gets its plan among like ones too."""
    fewest_round_samples: int = 5
    """An instance that is planned fewer looks solved, and gets none."""
    fewest_samples: int = 4
    """Below this, curves are steep and were never traced, so the split is even."""
    most_shares: int = 16
    """Even shares of what is left that one instance can get."""
    doubt: float = 0.01
    """Of the batch's mean gain, which each instance is given on top of its own."""
    unsolved: float = 10
    """Times the batch's mean gain, for an instance that has nothing feasible yet."""


LEARNED = LearnedParams()


def probes_for(mean_samples: float) -> int:
    return sum(mean_samples >= fewest for fewest in LEARNED.samples_for_rounds)


@dataclass(frozen=True)
class BatchPredictor:
    """The predictors of a batch."""

    predictors: Sequence[GainPredictor]
    kinds: Array
    """Each instance's index in `predictors`."""
    method: Method

    def log_rates(self, stats: SampleStats, samples: Floats) -> Floats:
        described, logs = predictor_features(stats, self.method), np.empty_like(samples)
        for kind, predictor in enumerate(self.predictors):
            if (rows := self.kinds == kind).any():
                logs[rows] = predictor.log_rates(described[rows], samples[rows])
        return logs

    @property
    def calibration(self) -> Floats:
        factors = [predictor.calibration[self.method.name] for predictor in self.predictors]
        return np.asarray(np.array(factors)[self.kinds])


class Learned:
    """For one batch. It probes for `probes` rounds, and with none it goes by the sizes alone.

    `gains` adds up what each change of plan was predicted to gain over the plan before it. The
    first plan is `baseline`, the samples of an even split.
    """

    def __init__(
        self, predictor: BatchPredictor, weights: Floats, baseline: Floats, probes: int
    ) -> None:
        self.predictor, self.weights, self.probes = predictor, weights, probes
        self._log_weights = np.log(weights / weights.max()).clip(-50)[:, None]
        self._baseline = self._target = baseline
        self.gains, self._are_alike = np.zeros(len(weights)), False

    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        more = self.revise(stats, prices, left)
        if stats.rounds >= self.probes or self._are_alike:
            worthwhile = more >= LEARNED.fewest_round_samples
            return Round(more * worthwhile if stats.rounds and worthwhile.any() else more)
        if not stats.rounds:
            probe = np.clip(
                LEARNED.probe_share * more, LEARNED.fewest_probe_samples, LEARNED.most_probe_samples
            )
            return Round(probe, last=False)
        middle = LEARNED.middle_share * more
        return Round(middle * (middle >= LEARNED.fewest_round_samples), last=False)

    def revise(self, stats: SampleStats, prices: Floats, left: float) -> Floats:
        """The best split of what is left."""
        spent, count = stats.samples, len(prices)
        share = left / np.minimum(prices.sum(), count * prices)
        low = np.maximum(spent, np.minimum(left / prices.sum(), LEARNED.fewest_samples))
        samples = grid(low, low + min(count, LEARNED.most_shares) * share)
        logs = self.predictor.log_rates(stats, samples) - np.log(samples)
        wanted = _hedged(logs, samples, np.isnan(stats.best) & (spent > 0)) + self._log_weights
        target = Curves.concave(samples, wanted).split(prices, float(left - (low - spent) @ prices))
        if stats.rounds == 1:
            more, even = target - spent, _scaled(self._baseline - spent, prices, left)
            self._are_alike = bool(np.abs(more - even) @ prices / 2 < LEARNED.alike * left)
            if self._are_alike:
                kept = more * (more > LEARNED.stands_out * even)
                shared = _scaled(even * (kept == 0), prices, left - float(kept @ prices))
                target = spent + kept + shared
        earlier = _scaled(self._target - spent, prices, left)
        gains = Curves(samples, logs).gain(spent + earlier, target)
        self._target, self.gains = target, self.gains + gains * self.predictor.calibration
        return np.asarray(target - spent)


def _scaled(more: Floats, prices: Floats, left: float) -> Floats:
    """A plan as it would go on with what is really left."""
    more = np.maximum(more, 0)
    return np.asarray(more * (left / (more @ prices or 1)))


def _hedged(log_slopes: Floats, samples: Floats, unsolved: Array) -> Floats:
    """A prediction of nothing may be wrong, so part of the batch's mean curve is added to each."""
    shape = -1.5 * np.log(samples)
    mean = np.log(np.exp(log_slopes - shape).mean()) + shape
    return np.asarray(
        np.logaddexp(
            log_slopes, mean + np.log(np.where(unsolved, LEARNED.unsolved, LEARNED.doubt))[:, None]
        )
    )
