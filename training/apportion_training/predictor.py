"""Fits the gain predictor, and exports it to ONNX."""

from typing import Any

import numpy as np
from scipy import stats
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import GradientBoostingRegressor

from apportion_models.gain import FEATURES, reached
from apportion_models.onnx_model import OnnxModel
from apportion_training.export import OPSET, require_parity
from apportion_training.traces import METHODS, MIDWAY, Traces

_EXPONENTS = np.linspace(0.1, 1.5, 141)
_HELD_OUT_SHARE = 0.2


def fit_predictor(traces: Traces, seed: int) -> tuple[bytes, dict[str, Any]]:
    """The ONNX file, and its part of the card."""
    split = round(len(traces.gains) / len(METHODS) * (1 - _HELD_OUT_SHARE)) * len(METHODS)
    held_out = _fit(traces, slice(split), seed).predict(traces.features[split:])
    model = _fit(traces, slice(None), seed)
    exported = to_onnx(
        model,
        initial_types=[("features", FloatTensorType([None, len(FEATURES)]))],
        name="gain",
        target_opset={"": OPSET, "ai.onnx.ml": 3},
    ).SerializeToString()
    (served,) = OnnxModel(exported).run(features=traces.features)
    require_parity("gain predictor", served[:, 0], model.predict(traces.features))
    exponents, correlations = {}, {}
    for method in METHODS:
        rows = traces.methods == method
        share = traces.midway_gains[rows].sum() / (traces.gains[rows].sum() or 1.0)
        errors = np.abs(reached(np.array(float(MIDWAY)), _EXPONENTS) - share)
        exponents[method.name] = round(float(_EXPONENTS[errors.argmin()]), 2)
        ranks = [stats.rankdata(each[rows[split:]]) for each in (held_out, traces.gains[split:])]
        varied = all(np.ptp(each) for each in ranks)
        correlations[method.name] = round(np.corrcoef(ranks)[0, 1], 3) if varied else None
    importance = dict(zip(FEATURES, model.feature_importances_.round(3).tolist(), strict=True))
    return exported, {
        "traces": len(traces.gains),
        "exponents": exponents,
        "held_out_spearman": correlations,
        "importance": importance,
    }


def _fit(traces: Traces, rows: slice, seed: int) -> GradientBoostingRegressor:
    """The settings of Bae's paper, with leaves large enough that few traces give a flat model."""
    model = GradientBoostingRegressor(
        n_estimators=250,
        max_depth=3,
        learning_rate=0.05,
        subsample=0.8,
        min_samples_leaf=25,
        random_state=seed % 2**32,
    )
    return model.fit(traces.features[rows], traces.gains[rows])
