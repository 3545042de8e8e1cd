"""Fits the gain predictor, calibrates it on batches that it has not seen, and exports it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.onnx_model import OnnxModel
from apportion_models.prediction.gain_predictor import (
    DECAY,
    FEATURES,
    GainPredictor,
    predictor_features,
)
from apportion_server.allocation.curves import Curves, grid
from apportion_training.examples import Examples, examples_of
from apportion_training.parity import OPSET, require_parity
from apportion_training.traces import TRACES, Trace


@dataclass(frozen=True)
class PredictorParams:
    hidden_units: int = 24
    iterations: int = 300
    """Of L-BFGS."""
    regularisation: float = 200.0
    """Worth about twenty traces, so that few of them give a flat model."""
    folds: int = 3
    """For the calibration."""
    even_shares: tuple[int, int, int] = (50, 80, 120)
    """The samples for each instance of the batches that it replays."""


PARAMS = PredictorParams()


def fit_predictor(traces: Sequence[Trace], seed: int) -> tuple[bytes, dict[str, Any]]:
    """The ONNX file, and its part of the card. Each trace has one row."""
    examples, gains = examples_of(traces), np.zeros((len(Method), 2))
    for fold in range(PARAMS.folds):
        model = OnnxModel(fit(examples.where(examples.instances % PARAMS.folds != fold), seed))
        for row, method in enumerate(Method):
            unseen = [
                t for t in traces if t.instances[0] % PARAMS.folds == fold and t.method == method
            ]
            gains[row] += _replay(GainPredictor(model, {}), unseen)
    real, predicted = gains.T
    factors = np.clip(real / np.where(predicted > 0, predicted, np.inf), 0, 1).round(2)
    calibration = {
        method.name: factor for method, factor in zip(Method, factors.tolist(), strict=True)
    }
    return fit(examples, seed), {"traces": len(traces), "calibration": calibration}


def fit(examples: Examples, seed: int) -> bytes:
    """Poisson regression, so that the model gives mean gains, on the scale of their logarithms."""
    if not examples.rates.any():  # Nothing gained, so every instance gets the same tiny curve.
        examples = Examples(np.zeros((2, len(FEATURES))), np.full(2, 1e-12), *np.ones((3, 2)))
    unit, weights = float(examples.rates.mean()), examples.weights.copy()
    for method in np.unique(examples.methods):  # A method counts alike, however much it gains.
        rows = examples.methods == method
        weights[rows] /= np.average(examples.rates[rows] / unit + 1e-3, weights=weights[rows])
    scaler = StandardScaler().fit(examples.inputs)
    model = MLPRegressor(
        loss="poisson",
        hidden_layer_sizes=PARAMS.hidden_units,
        activation="tanh",
        solver="lbfgs",
        alpha=PARAMS.regularisation,
        max_iter=PARAMS.iterations,
        random_state=seed % 2**32,
    )
    standardised = scaler.transform(examples.inputs.astype(np.float64))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(standardised, examples.rates / unit, sample_weight=weights)
    expected = np.log(unit * model.predict(standardised))
    exported = _export(model, scaler, unit)
    (served,) = OnnxModel(exported).run(features=examples.inputs.astype(np.float32))
    require_parity("gain predictor", served[:, 0], expected)
    return exported


def _export(model: MLPRegressor, scaler: StandardScaler, unit: float) -> bytes:
    """One network from raw features to the logarithm of the rate."""
    first = model.coefs_[0] / scaler.scale_[:, None]
    weights = {
        "first": first,
        "first_bias": model.intercepts_[0] - scaler.mean_ @ first,
        "second": model.coefs_[1],
        "second_bias": model.intercepts_[1] + np.log(unit),
    }
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["features", "first", "first_bias"], ["sums"]),
            helper.make_node("Tanh", ["sums"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "second", "second_bias"], ["log_rate"]),
        ],
        "gain",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [None, len(FEATURES)])],
        [helper.make_tensor_value_info("log_rate", TensorProto.FLOAT, [None, 1])],
        [numpy_helper.from_array(each.astype(np.float32), name) for name, each in weights.items()],
    )
    exported = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    return bytes(exported.SerializeToString())


def _replay(predictor: GainPredictor, traces: Sequence[Trace]) -> Floats:
    """The real and the predicted gain over an even split, if these share a budget after their
    first round. Both splits are read off the same traces, so most of the noise cancels."""
    traces, gains = [t for t in traces if np.isfinite(t.history[1].best[0])], np.zeros(2)
    if not traces:
        return gains
    spent = np.concatenate([trace.history[1].samples for trace in traces])
    described = np.vstack([predictor_features(trace.history[1], trace.method) for trace in traces])
    samples = grid(spent, np.full(len(traces), float(TRACES.shortest_horizon)))
    curves = Curves.concave(samples, predictor.log_rates(described, samples) - np.log(samples))
    for share in PARAMS.even_shares:
        even = np.full(len(traces), float(share))
        ours = curves.split(np.ones(len(traces)), (even - spent).sum())
        real = sum(map(_gain, traces, np.column_stack([even, ours]), strict=True))
        gains += real, curves.gain(even, ours).sum()
    return gains


def _gain(trace: Trace, samples: Array) -> float:
    (totals,), (best,) = trace.totals()
    before, after = np.interp(-(samples**-DECAY), -(totals**-DECAY), best)
    return float((before - after) / trace.scale[0])
