"""What allocation could gain if its signal were free, and what luck alone makes it seem to gain."""

from typing import NamedTuple

import numpy as np

from apportion.places import Floats
from apportion_training.audit.curves import MOST_SHARES, best_of_k, greedy

_NULL_SOURCES = 20
_SEVERITY_SHARE = 0.2  # Of the samples, as in the paper.


class Gaps(NamedTuple):
    """Each instance's mean gap, under an even split and under another."""

    even: Floats
    ours: Floats


def reduction(even: Floats, ours: Floats, axis: int = -1) -> Floats:
    """The paper's d_split: by how many percent the mean gap is smaller."""
    mean = even.mean(axis)
    return np.asarray(100 * (mean - ours.mean(axis)) / np.where(mean > 0, mean, np.inf))


def curves_of(gaps: Floats, samples: int) -> Floats:
    return best_of_k(gaps, tuple(range(1, min(gaps.shape[1], MOST_SHARES * samples) + 1)))


def decided(deciding: Floats, scoring: Floats, samples: int) -> Gaps:
    """The best split along one set of best-of-k curves, scored on another."""
    count = len(deciding)
    more = greedy(-np.diff(deciding), count * (samples - 1))
    return Gaps(scoring[:, samples - 1], scoring[np.arange(count), more])


def signal_free(gaps: Floats, samples: int) -> Gaps:
    half = gaps.shape[1] // 2
    return decided(curves_of(gaps[:, :half], samples), curves_of(gaps[:, half:], samples), samples)


def in_sample(gaps: Floats, samples: int) -> Gaps:
    """The usual, biased way: it decides and scores on the same costs."""
    curves = curves_of(gaps, samples)
    return decided(curves, curves, samples)


def null(gaps: Floats, samples: int, rng: np.random.Generator) -> Floats:
    """The in-sample figures of batches that are resampled copies of one instance, and so have
    nothing to gain."""
    sources = rng.permutation(len(gaps))[:_NULL_SOURCES]
    copies = (rng.choice(gaps[source], gaps.shape) for source in sources)
    return np.array([reduction(*in_sample(each, samples)) for each in copies])


def mean_gaps(gaps: Floats) -> Floats:
    """Of one sample. Severity is this over a reference group's mean."""
    first = gaps[:, : max(round(_SEVERITY_SHARE * gaps.shape[1]), 1)]
    return np.asarray(np.maximum(first.mean(axis=1), 0.01))


def spread(severities: Floats) -> float:
    return float(np.log(severities).std())
