"""Fits the gap predictor, and calibrates its bound on instances that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import stats
from sklearn.linear_model import QuantileRegressor, TweedieRegressor

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.prediction.gap_predictor import FINEST, TERMS, Effort, terms_of
from apportion_training.gap_traces import Point

_FOLDS, _COVERED = 4, 0.9
_POWER = 1.5  # Of Tweedie's loss. It allows gaps of zero, and weighs small and large ones alike.
_REGULARISATION = 1e-3
_LEAST_GAP = 1e-7  # So that a method which always finds the optimum has a finite fit.


def fit_gap_predictor(points: Sequence[Point]) -> dict[str, Any] | None:
    """Its part of the card; None if some method found too few feasible solutions to learn from."""
    seen = Counter((point.method, point.instance % _FOLDS) for point in points)
    if min(seen[each] for each in product(Method, range(_FOLDS))) < TERMS:
        return None
    instances, methods, *columns, gaps = np.array(points).T
    effort = Effort(*columns)
    card = {
        "instances": len(np.unique(instances)),
        "sizes": [effort.sizes.min(), effort.sizes.max()],
        "most_samples": effort.samples.max(),
    }
    for method in Method:
        own = methods == method
        card[method.name] = _fit_method(
            terms_of(effort.of(own)), gaps[own], instances[own] % _FOLDS
        )
    return card


def _fit_method(terms: Floats, gaps: Floats, folds: Floats) -> dict[str, Any]:
    logs = np.empty(len(gaps))
    for fold in range(_FOLDS):
        logs[folds == fold] = terms[folds == fold] @ _fit_mean(
            terms[folds != fold], gaps[folds != fold]
        )
    bound = QuantileRegressor(quantile=_COVERED, alpha=0).fit(logs[:, None], np.log(gaps + FINEST))
    held_out = {
        "mean_ratio": np.exp(np.minimum(logs, 0)).mean() / max(gaps.mean(), _LEAST_GAP),
        "spearman": stats.spearmanr(logs, gaps).statistic if np.ptp(gaps) else 0.0,
    }
    return {
        "mean": _fit_mean(terms, gaps).round(4).tolist(),
        "bound": np.round([bound.intercept_, *bound.coef_], 4).tolist(),
        "held_out": {name: round(float(value), 2) for name, value in held_out.items()},
    }


def _fit_mean(terms: Floats, gaps: Floats) -> Floats:
    unit = gaps.mean() + _LEAST_GAP
    model = TweedieRegressor(
        power=_POWER, link="log", alpha=_REGULARISATION, solver="newton-cholesky"
    )
    model.fit(terms[:, 1:], (gaps + _LEAST_GAP) / unit)
    return np.append(model.intercept_ + np.log(unit), model.coef_)
