"""The path of a request: validate, spend the budget, verify."""

import heapq
import math
import time
from collections.abc import Sequence
from dataclasses import replace

from apportion.instances import Malformed
from apportion.messages import Allocation, Gain, Request, Response, Result, Status
from apportion_models.catalogue import PROBLEMS
from apportion_models.problem import UnsolvedError
from apportion_server.campaign import Campaign, Job, Setting

# Kept back from a time limit, for answering.
_RESERVE, _RESERVE_PER_INSTANCE = 2e-4, 2e-5


def solve(request: Request, setting: Setting, arrived: float) -> Response:
    """`arrived` is on the clock of `time.monotonic`."""
    limit = arrived + (request.time_limit or math.inf)
    admitted = [_admit(index, request, limit) for index in range(len(request.instances))]
    jobs = [job for job in admitted if isinstance(job, Job)]
    expected, started = 0.0, time.monotonic()
    deadline = (
        None if request.time_limit is None else limit - _reserve(jobs, setting.executor.workers)
    )
    if jobs:
        expected = Campaign(jobs, request, setting, deadline).run()
    results = tuple(_conclude(job) if isinstance(job, Job) else job for job in admitted)
    elapsed = time.monotonic() - arrived
    solved = max(1, sum(result.status == Status.SOLVED for result in results))
    measured = None
    if request.audit:
        seconds = None if deadline is None else deadline - started
        measured = 100 * _audit(jobs, results, request, setting, seconds) / solved
    gain, on_gpu = Gain(100 * expected / solved, measured), sum(job.gpu_rollouts for job in jobs)
    return Response(results, elapsed, gain, setting.executor.device, on_gpu)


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
    result = _conclude(job)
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


def _conclude(job: Job) -> Result:
    try:
        result = job.result or job.problem.verify(job.instance, job.progress)
    except UnsolvedError as error:
        result = Result(job.instance.id, error.status, str(error))
    return replace(result, rollouts=job.rollouts, search_samples=job.search_samples)


def _audit(
    jobs: Sequence[Job],
    results: Sequence[Result],
    request: Request,
    setting: Setting,
    seconds: float | None,
) -> float:
    """The sum of the relative gains over an even split with other random numbers."""
    twins = [Job(job.index, job.problem, job.instance) for job in jobs]
    if twins:
        deadline = None if seconds is None else time.monotonic() + seconds
        setting.executor.forget()
        Campaign(twins, replace(request, allocation=Allocation.EVEN), setting, deadline).run(run=1)
    total = 0.0
    for twin in twins:
        ours, even = results[twin.index], _conclude(twin)
        if ours.status == even.status == Status.SOLVED and even.objective:
            change = (ours.objective - even.objective) / even.objective
            total += change if twin.problem.maximises else -change
    return total
