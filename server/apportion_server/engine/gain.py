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
from apportion_models.registry import PROBLEMS
from apportion_server.engine.jobs import Jobs

ON_BUDGET = (StopReason.COMPLETE, StopReason.SAMPLE_BUDGET, StopReason.TIME_LIMIT)
"""Only runs that ended so can be compared."""
_LEAST_SEVERITY = 1e-4  # So that an instance whose rollouts are all optimal has a logarithm.
_NORMAL_95 = 1.96


def expected(jobs: Jobs, request: Request, results: Sequence[Result]) -> Gain:
    weights = _weights(request, [result.status.has_answer for result in results])
    gain = (weights[jobs.indices] * jobs.expected_gains).sum()
    severities = np.maximum(jobs.severities[~np.isnan(jobs.severities)], _LEAST_SEVERITY)
    spread = float(np.log(severities).std()) if len(severities) > 1 else None
    return Gain(100 * float(gain), spread=spread)


def even_twin(request: Request) -> Request:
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
    return replace(ours.gain, measured_percent=mean, audit=audit)


def _weights(request: Request, counted: Sequence[bool] | Floats) -> Floats:
    """They sum to one, if anything is counted."""
    pairs = zip(request.instances, counted, strict=True)
    weights = np.array([instance.weight if counts else 0.0 for instance, counts in pairs])
    return np.asarray(weights / (weights.sum() or 1))
