"""The path of a request: validate, spend the budget, verify."""

import heapq
import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apportion.instances import Instance, Malformed
from apportion.messages import Request, Response, Result, Status, StopReason, sample_budget
from apportion_models.catalogue import PROBLEMS
from apportion_models.problem import UnsolvedError
from apportion_server import gain, strategy
from apportion_server.campaign import Setting
from apportion_server.job import Job
from apportion_server.purse import seconds_to_solve
from apportion_server.ticket import Ticket

# Kept back from a time limit, for answering.
_RESERVE, _RESERVE_PER_INSTANCE = 2e-4, 2e-5
# Kept back from a deadline, for work that is cut off: each instance may still need an answer.
_WRAP_UP, _WRAP_UP_PER_INSTANCE, _WRAP_UP_PER_STOP = 0.015, 3e-4, 4e-6
_HOPELESS = 2  # Times the time until the deadline, by the estimate.


def solve(request: Request, setting: Setting) -> Response:
    ticket, executor = setting.ticket, setting.executor
    limit = ticket.arrived + (request.time_limit or math.inf)
    ticket.plan(ticket.deadline, limit)
    admitted, cut_by = [], None
    for index, wrap_up in enumerate(_wrap_ups(request.instances)):
        entry, reason = _admit(index, request, ticket, limit, ticket.deadline - wrap_up)
        admitted.append(entry)
        cut_by = reason or cut_by
    if ticket.board:
        ticket.board.open(admitted, ticket.arrived, executor.device)
    jobs = [job for job in admitted if isinstance(job, Job)]
    reason = _spend(jobs, request, setting, limit) if jobs else StopReason.COMPLETE
    if cut_by and reason in (StopReason.COMPLETE, StopReason.SAMPLE_BUDGET):
        reason = cut_by
    results = tuple(job.conclude() if isinstance(job, Job) else job for job in admitted)
    expected, on_gpu = gain.expected(jobs, request, results), sum(job.gpu_rollouts for job in jobs)
    elapsed = time.monotonic() - ticket.arrived
    return Response(results, elapsed, expected, executor.device, on_gpu, reason)


def _wrap_ups(batch: Sequence[Instance]) -> list[float]:
    """For each instance, the seconds that it and those after it need for any answer at all."""
    sizes = [0 if isinstance(i, Malformed) else PROBLEMS[i.problem].size(i) for i in batch]
    each = _WRAP_UP_PER_INSTANCE + _WRAP_UP_PER_STOP * np.array(sizes)
    return list((_WRAP_UP + each[::-1].cumsum()[::-1]).tolist())


def _admit(
    index: int, request: Request, ticket: Ticket, limit: float, cut_off: float
) -> tuple[Job | Result, StopReason | None]:
    """A job, or the result of an instance that needs no samples, and what cut that work off.

    An exact method gets an even share of a time limit. A deadline is not shared out, so that one
    which is met changes no answer.
    """
    ticket.pause()
    instance = request.instances[index]
    if isinstance(instance, Malformed):
        return Result(instance.id, Status.INVALID, instance.message), None
    job, now = Job(index, PROBLEMS[instance.problem], instance), time.monotonic()
    try:
        job.problem.validate(instance)
    except UnsolvedError as error:
        return Result(instance.id, error.status, str(error)), None
    if request.validate_only:
        return Result(instance.id, Status.VALID), None
    share_ends = now + (limit - now) / (len(request.instances) - index)
    stop_at = now if ticket.is_stopped else min(share_ends, cut_off)
    if not (exact := job.problem.solve_exactly(instance, request.method, stop_at, ticket)):
        return job, None
    job.progress = exact.progress
    result = job.conclude()
    if result.status == Status.NOT_FOUND:
        message = f"every solution was tried, and {result.message}"
        return replace(result, status=Status.INFEASIBLE, message=message), None
    by_clock = StopReason.TIME_LIMIT if share_ends < cut_off else StopReason.DEADLINE
    return result, (ticket.reason or by_clock) if exact.was_stopped else None


def _spend(jobs: Sequence[Job], request: Request, setting: Setting, limit: float) -> StopReason:
    """A deadline that the work may meet only cuts it off, so that the answer does not depend on the
    clock. One that it cannot meet is planned for, as a time limit is."""
    ticket, budget, now = setting.ticket, sample_budget(request), time.monotonic()
    work = seconds_to_solve([job.instance for job in jobs], request)
    setting.executor.size_up(min(work, limit - now))
    workers, reason, cut_off = setting.executor.workers, StopReason.TIME_LIMIT, ticket.deadline
    is_hopeless = limit < math.inf or work / workers > _HOPELESS * (cut_off - now)
    if limit > cut_off - _WRAP_UP and is_hopeless:
        reason, limit = StopReason.DEADLINE, cut_off - _WRAP_UP
    elif limit == math.inf:
        cut_off -= _wrap_ups([job.instance for job in jobs])[0]
    limit -= _reserve(jobs, workers)
    ticket.plan(cut_off, limit)
    strategy.spend(jobs, request, setting, limit if limit < math.inf else None)
    if ticket.reason:
        return ticket.reason
    is_spent = sum(job.samples for job in jobs) == budget
    return StopReason.SAMPLE_BUDGET if is_spent or limit == math.inf else reason


def _reserve(jobs: Sequence[Job], workers: int) -> float:
    """Workers verify most answers. An instance that several of them share is left for the end."""
    verifying = (job.problem.seconds_to_verify(job.instance) for job in jobs)
    return (
        _RESERVE + _RESERVE_PER_INSTANCE * len(jobs) + sum(heapq.nlargest(workers - 1, verifying))
    )
