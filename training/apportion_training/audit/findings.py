"""Runs an audit of stored costs, and gathers what it finds as plain data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from apportion.places import Floats
from apportion_models.prediction.sample_stats import KEPT_ATTEMPTS
from apportion_server.allocation.learned import BatchPredictor, Learned, probes_for
from apportion_server.allocation.rule import Even, Rule
from apportion_training.audit import headroom, rules
from apportion_training.audit.costs import Workload
from apportion_training.audit.curves import MOST_SHARES
from apportion_training.audit.fitting import Fitted
from apportion_training.audit.headroom import Gaps, reduction
from apportion_training.audit.replay import blank_stats, replay

DRAWS = 400


@dataclass(frozen=True)
class Terms:
    samples: int = 100
    """For each instance, on average."""
    orderings: int = 200
    seed: int = 0


def audit(
    workload: Workload,
    train: Workload | None,
    terms: Terms,
    predictor: BatchPredictor | None = None,
) -> dict[str, Any]:
    """Without a `predictor`, the default rule is fitted as the paper's is."""
    fitted = Fitted.of(workload, train, terms.samples, terms.seed)
    rng = np.random.default_rng(terms.seed)
    gaps = workload.gaps(workload.costs)
    results = _charged(workload, fitted, predictor or fitted.predictor(terms.seed), terms)
    results["signal_free"] = headroom.signal_free(gaps, terms.samples)
    curve = headroom.curves_of(gaps, terms.samples).mean(axis=0)
    mean_gaps = headroom.mean_gaps(gaps)
    luck = headroom.null(gaps, terms.samples, rng)
    usual = mean_gaps[:0] if workload.shifted is None else mean_gaps[~workload.shifted]
    return {
        "instances": len(workload),
        "stored_samples": workload.costs.shape[1],
        "samples": terms.samples,
        "orderings": terms.orderings,
        "rules": {
            name: summary(each, terms.seed) | _matching(each, curve, terms.samples)
            for name, each in results.items()
        },
        "in_sample": summary(headroom.in_sample(gaps, terms.samples), terms.seed),
        "null": {
            "gap_reduction_percent": luck.mean(),
            "interval": np.quantile(luck, [0.025, 0.975]).tolist(),
        },
        "spread": headroom.spread(mean_gaps),
        "level": np.median(mean_gaps) / usual.mean() if len(usual) else None,
        "mean_gaps_percent": mean_gaps.tolist(),
        "feature_importance": fitted.importance(workload, terms.samples, terms.seed),
    }


def summary(gaps: Gaps, seed: int) -> dict[str, Any]:
    """The interval is a percentile bootstrap over the instances, each keeping its own samples."""
    rng = np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        drawn = stats.bootstrap(
            gaps, reduction, n_resamples=DRAWS, paired=True, method="percentile", rng=rng
        )
    return {
        "gap_reduction_percent": float(reduction(*gaps)),
        "interval": [*map(float, drawn.confidence_interval)],
        "mean_gap_percent": float(gaps.ours.mean()),
    }


def _matching(gaps: Gaps, even_curve: Floats, samples: int) -> dict[str, float | None]:
    """The samples with which an even split would do as well, if so many are stored."""
    goal = even_curve[samples - 1] * (1 - reduction(*gaps) / 100)
    if goal == even_curve[samples - 1]:
        return {"matching_samples": samples}
    matching = float(np.interp(-goal, -even_curve, 1 + np.arange(len(even_curve))))
    return {"matching_samples": matching if goal >= even_curve[-1] else None}


def _charged(
    workload: Workload, fitted: Fitted, predictor: BatchPredictor, terms: Terms
) -> dict[str, Gaps]:
    """Every rule meets the same orderings. The default remembers as little as when served."""
    ones, kept = (
        np.ones(len(workload)),
        {"curve_fit": MOST_SHARES * terms.samples, "default": KEPT_ATTEMPTS},
    )
    makers: dict[str, Callable[[], Rule]] = {"even": Even}
    if (shifted := workload.shifted) is not None:
        makers["label"] = lambda: rules.label(shifted)
    makers |= {
        "variation": lambda: rules.by_feature("variation"),
        "median_to_minimum": lambda: rules.by_feature("median_to_minimum"),
        "learned": lambda: rules.Proportional(fitted.score),
        "greedy": rules.Greedy,
        "curve_fit": rules.CurveFit,
        "default": lambda: Learned(
            predictor, ones, terms.samples * ones, probes_for(terms.samples)
        ),
    }
    rng, best = np.random.default_rng([terms.seed, 1]), np.zeros((len(makers), len(workload)))
    for _ in range(terms.orderings):
        costs = rng.permuted(workload.costs, axis=1)
        for total, (name, make) in zip(best, makers.items(), strict=True):
            stats = blank_stats(workload, kept.get(name, terms.samples))
            total += workload.gaps(replay(make(), stats, costs, terms.samples * len(workload)).best)
    best /= terms.orderings
    return {name: Gaps(best[0], ours) for name, ours in zip(makers, best, strict=True)}
