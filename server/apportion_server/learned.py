"""The default rule: predict each instance's curve, spend part of the best split, and look again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.gain import GainPredictor, describe
from apportion_models.kernels.jit import Array
from apportion_models.ledger import Ledger
from apportion_server.allocator import Round
from apportion_server.curves import Curves, grid

_FEWEST_FOR_ROUNDS = (40, 60)
"""The mean samples from which a probe pays, and then a round between it and the last."""
_PROBE_SHARE, _FEWEST_PROBE_SAMPLES, MOST_PROBE_SAMPLES = 0.1, 6, 32
_MIDDLE_SHARE = 0.35  # Of the best split, as it looks after the probe.
# If the probe would move less of the budget than this, it has shown little but noise. To follow
# that through two more rounds, each of which interrupts a search, loses to an even split.
_ALIKE = 0.1
_STANDS_OUT = 2.5  # Times an even share. Such an instance gets its plan among like ones too.
_FEWEST_ROUND_SAMPLES = 5  # An instance that is planned fewer looks solved, and gets none.
_FEWEST_SAMPLES = 4  # Below this, curves are steep and were never traced, so the split is even.
_MOST_SHARES = 16  # Even shares of what is left that one instance can get.
_DOUBT = 0.01  # Of the batch's mean gain, which each instance is given on top of its own.
_UNSOLVED = 10  # Times the batch's mean gain, for an instance that has nothing feasible yet.


def probes_for(mean_samples: float) -> int:
    return sum(mean_samples >= fewest for fewest in _FEWEST_FOR_ROUNDS)


@dataclass(frozen=True)
class Forecaster:
    """The predictors of a batch."""

    predictors: Sequence[GainPredictor]
    kinds: Array
    """Each instance's index in `predictors`."""
    method: Method

    def log_rates(self, ledger: Ledger, samples: Floats) -> Floats:
        described, logs = describe(ledger, self.method), np.empty_like(samples)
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
        self, forecaster: Forecaster, weights: Floats, baseline: Floats, probes: int
    ) -> None:
        self.forecaster, self.weights, self.probes = forecaster, weights, probes
        self._log_weights = np.log(weights / weights.max()).clip(-50)[:, None]
        self._baseline = self._target = baseline
        self.gains, self._are_alike = np.zeros(len(weights)), False

    def plan(self, ledger: Ledger, prices: Floats, left: float) -> Round:
        more = self.revise(ledger, prices, left)
        if ledger.rounds >= self.probes or self._are_alike:
            worthwhile = more >= _FEWEST_ROUND_SAMPLES
            return Round(more * worthwhile if ledger.rounds and worthwhile.any() else more)
        if not ledger.rounds:
            probe = np.clip(_PROBE_SHARE * more, _FEWEST_PROBE_SAMPLES, MOST_PROBE_SAMPLES)
            return Round(probe, last=False)
        middle = _MIDDLE_SHARE * more
        return Round(middle * (middle >= _FEWEST_ROUND_SAMPLES), last=False)

    def revise(self, ledger: Ledger, prices: Floats, left: float) -> Floats:
        """The best split of what is left."""
        spent, count = ledger.samples, len(prices)
        share = left / np.minimum(prices.sum(), count * prices)
        low = np.maximum(spent, np.minimum(left / prices.sum(), _FEWEST_SAMPLES))
        samples = grid(low, low + min(count, _MOST_SHARES) * share)
        logs = self.forecaster.log_rates(ledger, samples) - np.log(samples)
        wanted = _hedged(logs, samples, np.isnan(ledger.best) & (spent > 0)) + self._log_weights
        target = Curves.concave(samples, wanted).split(prices, float(left - (low - spent) @ prices))
        if ledger.rounds == 1:
            more, even = target - spent, _scaled(self._baseline - spent, prices, left)
            self._are_alike = bool(np.abs(more - even) @ prices / 2 < _ALIKE * left)
            if self._are_alike:
                kept = more * (more > _STANDS_OUT * even)
                shared = _scaled(even * (kept == 0), prices, left - float(kept @ prices))
                target = spent + kept + shared
        earlier = _scaled(self._target - spent, prices, left)
        gains = Curves(samples, logs).gain(spent + earlier, target)
        self._target, self.gains = target, self.gains + gains * self.forecaster.calibration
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
        np.logaddexp(log_slopes, mean + np.log(np.where(unsolved, _UNSOLVED, _DOUBT))[:, None])
    )
