"""Predicts from a probe how much an instance can still gain."""

from dataclasses import dataclass

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.kernels.jit import Array
from apportion_models.onnx_model import OnnxModel

FLOOR, HORIZON = 2, 50
"""The predictor's target is the gain between these multiples of the probe's samples. Every
instance gets the first, so what it gains until then says nothing of where to spend."""
FEATURES = (
    *("median_to_minimum", "variation", "range", "interquartile_range", "minimum_to_mean"),
    *("skewness", "decay_exponent", "log_stops", "log_samples", "method"),
)
_TINY = 1e-12


def best_of_k(sorted_costs: Floats) -> Floats:
    """Column k - 1 is the mean least cost among k of a row's costs, drawn without replacement."""
    m = sorted_costs.shape[-1]
    rank, k = np.arange(m), np.arange(1, m + 1)[:, None]
    # The chance that all k draws miss the lowest `rank + 1` costs.
    missed = np.cumprod(np.maximum(m - rank - k, 0) / (m - rank), axis=1)
    return np.asarray(sorted_costs @ -np.diff(missed, prepend=1.0).T)


def probe_features(costs: Floats) -> Floats:
    """Seven scale-free statistics of each row of probe costs, in the order of `FEATURES`."""
    ordered = np.sort(costs, axis=1)
    ordered = ordered / np.maximum(np.abs(ordered).max(axis=1, keepdims=True), 1e-300)
    least, lower, median, upper, most = np.quantile(ordered, [0, 0.25, 0.5, 0.75, 1], axis=1)
    mean, deviation = ordered.mean(axis=1), ordered.std(axis=1)
    size = np.abs(median) + _TINY
    columns = [
        (median - least) / size,
        deviation / (np.abs(mean) + _TINY),
        (most - least) / size,
        (upper - lower) / size,
        np.abs(least) / (np.abs(mean) + _TINY),
        ((ordered - mean[:, None]) ** 3).mean(axis=1) / (deviation + 1e-9) ** 3,
        _decay_exponent(ordered),
    ]
    return np.column_stack(columns)


def _decay_exponent(sorted_costs: Floats) -> Floats:
    """c in a + b k^-c: the curve's steps fall as k^-(c + 1), so fit a line to their logarithms."""
    steps = -np.diff(best_of_k(sorted_costs), axis=1)
    log_k = np.log(np.arange(steps.shape[1]) + 1.5)
    log_k -= log_k.mean()
    slope = np.log(np.maximum(steps, _TINY)) @ log_k / (log_k @ log_k + _TINY)
    return np.asarray(-slope - 1)


def predictor_input(costs: Floats, stops: Array, samples: Array, method: Method) -> Array:
    context = [np.log(stops), np.log(samples), np.full(len(costs), method.value)]
    return np.column_stack([probe_features(costs), *context]).astype(np.float32)


def reached(multiple: Floats, exponent: Floats) -> Floats:
    """The share of the predicted gain that `multiple` times the probe's samples reach."""
    floor = FLOOR**-exponent
    return np.asarray((floor - multiple**-exponent) / (floor - HORIZON**-exponent))


@dataclass(frozen=True)
class GainPredictor:
    model: OnnxModel
    exponents: dict[str, float]
    """Of each method's curve, for `reached`."""

    def predict(self, costs: Floats, stops: Array, samples: Array, method: Method) -> Floats:
        """Each instance's expected relative improvement between the floor and the horizon."""
        (gains,) = self.model.run(features=predictor_input(costs, stops, samples, method))
        return np.maximum(gains[:, 0].astype(np.float64), 0.0)
