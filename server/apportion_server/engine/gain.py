"""What a request gained over an even split: as expected, and as an audit measures it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apportion.messages import (
    Allocation,
    Audit,
    Gain,
    Request,
    Response,
    Result,
    Status,
    StopReason,
)
from apportion.places import Floats
from apportion_models.prediction.gain_predictor import DECAY
from apportion_models.registry import PROBLEMS, estimate
from apportion_server.engine.jobs import Jobs

ON_BUDGET = (
    StopReason.COMPLETE,
    StopReason.SAMPLE_BUDGET,
    StopReason.TIME_LIMIT,
    StopReason.TARGET,
)
"""Only runs that ended so can be compared."""
_LEAST_SEVERITY = 1e-4  # So that an instance whose rollouts are all optimal has a logarithm.
_LEAST_GAP_PERCENT = 0.001  # A gain is never set against less than this.
_MOST_BUDGET = 10.0  # The power law is not trusted further, either way.
_NORMAL_95 = 1.96


def expected(jobs: Jobs, request: Request, results: Sequence[Result]) -> Gain:
    weights = _weights(request, [result.status.has_answer for result in results])
    gain = (weights[jobs.indices] * jobs.expected_gains).sum()
    severities = np.maximum(jobs.severities[~np.isnan(jobs.severities)], _LEAST_SEVERITY)
    spread = float(np.log(severities).std()) if len(severities) > 1 else None
    is_shared = request.allocation != Allocation.EVEN or request.target_gap_percent
    if not is_shared or sum(result.samples_used > 0 for result in results) < 2:
        return Gain(100 * float(gain), spread=spread)
    seconds = float(jobs.samples @ jobs.estimates.per_sample)
    return Gain(
        100 * float(gain),
        None,
        None,
        spread,
        *_saving(100 * float(gain), weights, results, seconds),
    )


def _saving(
    percent: float, weights: Floats, results: Sequence[Result], seconds: float
) -> tuple[float, float]:
    """The budget with which an even split would close a gain of so many percent, and the seconds
    more that it would take. Its gap is ours plus that gain, and falls as a power of its budget."""
    gap = float(weights @ [result.expected_gap_percent or 0.0 for result in results])
    ratio = max(1 + percent / max(gap, _LEAST_GAP_PERCENT), 0) ** (1 / DECAY)
    budget = min(max(ratio, 1 / _MOST_BUDGET), _MOST_BUDGET)
    return budget, (budget - 1) * seconds


def even_twin(request: Request, ours: Response) -> Request:
    """In place of a target, it has the samples that the target took."""
    if request.target_gap_percent:
        samples = max(ours.samples_used, len(request.instances))
        request = replace(request, sample_budget=samples, target_gap_percent=None)
    return replace(request, allocation=Allocation.EVEN, audit=False)


def measured(request: Request, ours: Response, even: Response) -> Gain:
    """`even` has other random numbers, so nothing that decided the split also scores it.

    A change is relative to the mean of both objectives. With no true gain it is then as likely to
    be negative as positive, and their sum of squares bounds the noise whatever its distribution.
    """
    solved = np.array([[r.status == Status.SOLVED for r in run.results] for run in (ours, even)])
    first, second = (np.array([r.objective for r in run.results]) for run in (ours, even))
    both, sizes = solved[0] & solved[1], (first + second) / 2
    signs = [
        1 if is_solved and PROBLEMS[instance.problem].maximises else -1
        for instance, is_solved in zip(request.instances, both, strict=True)
    ]
    changes = 100 * _weights(request, both) * signs * (first - second) / np.where(sizes, sizes, 1)
    mean, margin = float(changes.sum()), _NORMAL_95 * math.sqrt(changes @ changes)
    more_solved = int(solved[0].sum() - solved[1].sum())
    audit = Audit(mean - margin, mean + margin, more_solved, even.samples_used, even.elapsed)
    if ours.gain.equivalent_budget is not None:
        sampled = [
            (i, r) for i, r in zip(request.instances, ours.results, strict=True) if r.samples_used
        ]
        _, estimates = estimate([instance for instance, _ in sampled], request.method)
        seconds = float(estimates.per_sample @ [result.samples_used for _, result in sampled])
        budget, saved = _saving(mean, _weights(request, both), ours.results, seconds)
        audit = replace(audit, equivalent_budget=budget, core_seconds_saved=saved)
    return replace(ours.gain, measured_percent=mean, audit=audit)


def _weights(request: Request, counted: Sequence[bool] | Floats) -> Floats:
    """They sum to one, if anything is counted."""
    pairs = zip(request.instances, counted, strict=True)
    weights = np.array([instance.weight if counts else 0.0 for instance, counts in pairs])
    return np.asarray(weights / (weights.sum() or 1))
