"""The path of a request: screen its instances, spend the budget, verify."""

import math
import time

import numpy as np

from apportion.messages import Request, Response, StopReason, sample_budget
from apportion_server.engine import gain, strategy
from apportion_server.engine.budget import seconds_to_solve
from apportion_server.engine.jobs import Jobs
from apportion_server.engine.quality import state_gaps
from apportion_server.engine.rounds import Resources
from apportion_server.engine.screening import WRAP_UP, screen, seconds_to_wrap_up
from apportion_server.engine.target import Target

# Seconds kept back from a time limit, for answering.
_RESERVE, _RESERVE_PER_INSTANCE = 2e-4, 5e-6
# Work of this many times the time until the deadline, by the estimate, cannot meet it.
_HOPELESS = 2


def solve(request: Request, resources: Resources) -> Response:
    context, device = resources.context, resources.executor.device
    limit = context.arrived + (request.time_limit or math.inf)
    context.plan(context.deadline, limit)
    settled, jobs, cut_by = screen(request, context, limit)
    if context.incumbents:
        context.incumbents.open(
            request.instances, settled, context.arrived, device, resources.gap_predictors
        )
    reason = _spend(jobs, request, resources, limit) if len(jobs) else StopReason.COMPLETE
    if cut_by and reason in (StopReason.COMPLETE, StopReason.SAMPLE_BUDGET, StopReason.TARGET):
        reason = cut_by
    state_gaps(concluded := jobs.conclude(), jobs.gaps(resources.gap_predictors))
    sampled = iter(concluded)
    results = tuple(result or next(sampled) for result in settled)
    expected, on_gpu = gain.expected(jobs, request, results), int(jobs.gpu_rollouts.sum())
    return Response(results, time.monotonic() - context.arrived, expected, device, on_gpu, reason)


def _spend(jobs: Jobs, request: Request, resources: Resources, limit: float) -> StopReason:
    """A deadline that the work may meet only cuts it off, so that the answer does not depend on the
    clock. One that it cannot meet is planned for, as a time limit is."""
    context, now = resources.context, time.monotonic()
    work = seconds_to_solve(jobs.estimates, request)
    if target := Target.of(request, resources.gap_predictors):
        needed = target.needed(jobs.kinds, jobs.estimates.sizes) @ jobs.estimates.per_sample
        work = min(work, float(needed + jobs.estimates.to_compile.sum()))
    resources.executor.size_up(min(work, limit - now))
    workers, reason, cut_off = resources.executor.workers, StopReason.TIME_LIMIT, context.deadline
    is_hopeless = limit < math.inf or work / workers > _HOPELESS * (cut_off - now)
    if limit > cut_off - WRAP_UP.fixed and is_hopeless:
        reason, limit = StopReason.DEADLINE, cut_off - WRAP_UP.fixed
    elif limit == math.inf:
        cut_off -= seconds_to_wrap_up(jobs.estimates.sizes)
    limit -= _reserve(jobs, workers)
    context.plan(cut_off, limit)
    strategy.spend(jobs, request, resources, limit)
    if context.reason:
        return context.reason
    if jobs.proven.all():
        return StopReason.COMPLETE
    if target and not target.is_short(jobs).any():
        return StopReason.TARGET
    is_spent = jobs.samples.sum() == sample_budget(request)
    return StopReason.SAMPLE_BUDGET if is_spent or limit == math.inf else reason


def _reserve(jobs: Jobs, workers: int) -> float:
    """Workers verify most answers. An instance that several of them share is left for the end."""
    longest = np.sort(jobs.estimates.to_verify)[::-1][: workers - 1]
    return _RESERVE + _RESERVE_PER_INSTANCE * len(jobs) + float(longest.sum())
