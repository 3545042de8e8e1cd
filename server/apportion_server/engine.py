"""The path of a request: validate, spend the budget, verify."""

import heapq
import math
import time
from collections.abc import Sequence
from dataclasses import replace

from apportion.instances import Malformed
from apportion.messages import Request, Response, Result, Status
from apportion_models.catalogue import PROBLEMS
from apportion_models.problem import UnsolvedError
from apportion_server import gain, strategy
from apportion_server.campaign import Setting
from apportion_server.job import Job

# Kept back from a time limit, for answering.
_RESERVE, _RESERVE_PER_INSTANCE = 2e-4, 2e-5


def solve(request: Request, setting: Setting, arrived: float) -> Response:
    """`arrived` is on the clock of `time.monotonic`."""
    limit = arrived + (request.time_limit or math.inf)
    admitted = [_admit(index, request, limit) for index in range(len(request.instances))]
    if jobs := [job for job in admitted if isinstance(job, Job)]:
        reserve = _reserve(jobs, setting.executor.workers)
        strategy.spend(jobs, request, setting, limit - reserve if request.time_limit else None)
    results = tuple(job.conclude() if isinstance(job, Job) else job for job in admitted)
    expected, on_gpu = gain.expected(jobs, request, results), sum(job.gpu_rollouts for job in jobs)
    return Response(results, time.monotonic() - arrived, expected, setting.executor.device, on_gpu)


def _admit(index: int, request: Request, deadline: float) -> Job | Result:
    """A job, or the result of an instance that needs no samples."""
    instance = request.instances[index]
    if isinstance(instance, Malformed):
        return Result(instance.id, Status.INVALID, instance.message)
    job, now = Job(index, PROBLEMS[instance.problem], instance), time.monotonic()
    try:
        job.problem.validate(instance)
    except UnsolvedError as error:
        return Result(instance.id, error.status, str(error))
    stop_at = now + (deadline - now) / (len(request.instances) - index)
    job.progress = job.problem.solve_exactly(instance, request.method, stop_at)
    if job.progress is None:
        return job
    result = job.conclude()
    if result.status == Status.NOT_FOUND:
        message = f"every solution was tried, and {result.message}"
        return replace(result, status=Status.INFEASIBLE, message=message)
    return result


def _reserve(jobs: Sequence[Job], workers: int) -> float:
    """Workers verify most answers. An instance that several of them share is left for the end."""
    verifying = (job.problem.seconds_to_verify(job.instance) for job in jobs)
    return (
        _RESERVE + _RESERVE_PER_INSTANCE * len(jobs) + sum(heapq.nlargest(workers - 1, verifying))
    )
