"""Predicts from sample statistics how much each instance can still gain, at any number of
samples."""

from dataclasses import dataclass

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.onnx_model import OnnxModel
from apportion_models.prediction.sample_stats import SampleStats

MOST_STOPS, _FEWEST_SAMPLES, MOST_SAMPLES = 2000, 5, 4000
"""Of the traces. An instance beyond them is predicted as one at them."""
DECAY = 0.5
"""The model is fitted around a gain that falls as samples ** -DECAY, which holds beyond them."""
_DISTANCES = ("median_to_minimum", "minimum", "lower_quartile", "upper_quartile", "maximum")
FEATURES = (
    *(*_DISTANCES, "rollout", "last_gain", "coverage", "staleness", "samples_spent"),
    *("probed", "probed_again", "stops", *(method.name.lower() for method in Method), "samples"),
)
_FINEST, _COARSEST = 1e-4, 10  # Relative distances.


def predictor_features(stats: SampleStats, method: Method) -> Array:
    """All of `FEATURES` but the last. A distance is from the best cost, and on a log scale."""
    above = np.vstack([stats.quantiles(0.5, 0, 0.25, 0.75, 1), stats.rollout]) - stats.best
    distances = np.vstack([above, stats.last_gain]) / stats.scale
    spent = np.maximum(stats.samples, 1)
    rows = np.zeros((len(FEATURES) - 1, len(spent)), np.float32)
    rows[: len(distances)] = np.log1p(np.fmin(np.fmax(distances, 0), _COARSEST) / _FINEST)
    rows[len(distances) : -len(Method)] = (
        np.fmin(np.fmax(stats.coverage, 0), 1),
        np.log(spent / np.maximum(stats.improved_at, 1)),
        np.log(np.minimum(spent, MOST_SAMPLES)),
        stats.samples > 0,
        stats.last_gain >= 0,
        np.log(np.minimum(stats.sizes, MOST_STOPS)),
    )
    rows[FEATURES.index(method.name.lower())] = 1
    return rows.T


def predictor_input(described: Array, samples: Floats) -> Array:
    """A row for each entry of `samples` [n, points]."""
    rows = np.empty((*samples.shape, len(FEATURES)), np.float32)
    rows[..., :-1] = described[:, None]
    rows[..., -1] = np.log(samples.clip(_FEWEST_SAMPLES, MOST_SAMPLES))
    return rows.reshape(-1, len(FEATURES))


@dataclass(frozen=True)
class GainPredictor:
    model: OnnxModel
    calibration: dict[str, float]
    """By method: the share of the predicted gain that held-out batches really gained."""

    def log_rates(self, described: Array, samples: Floats) -> Floats:
        """The logarithm of the relative gain for each unit of log(samples), at each entry of
        `samples` [n, points]. They count what is already spent."""
        (logs,) = self.model.run(features=predictor_input(described, samples))
        return np.asarray(logs.reshape(samples.shape) - DECAY * np.log(samples))
