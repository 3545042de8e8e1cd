"""The path of a request: validate, spend the budget, verify."""

import time
from collections.abc import Sequence
from dataclasses import replace

from apportion.instances import Instance, Malformed
from apportion.messages import Allocation, Gain, Request, Response, Result, Status
from apportion_models.problem import UnsolvedError
from apportion_models.routing import PROBLEMS
from apportion_server.campaign import Campaign, Job, Setting

EXACT_STOPS = 12
"""Instances up to this size are solved exactly, and use no samples."""
# Kept back from a time limit, for verifying and answering.
_RESERVE, _RESERVE_PER_INSTANCE, _RESERVE_PER_STOP = 3e-4, 4e-5, 1.5e-7


def solve(request: Request, setting: Setting, arrived: float) -> Response:
    """`arrived` is on the clock of `time.monotonic`."""
    admitted = [_admit(index, instance) for index, instance in enumerate(request.instances)]
    jobs = [job for job in admitted if isinstance(job, Job)]
    expected, started = 0.0, time.monotonic()
    deadline = None if request.time_limit is None else arrived + request.time_limit - _reserve(jobs)
    if jobs:
        expected = Campaign(jobs, request, setting, deadline).run()
    results = tuple(_conclude(job) if isinstance(job, Job) else job for job in admitted)
    elapsed = time.monotonic() - arrived
    solved = max(1, sum(result.status == Status.SOLVED for result in results))
    measured = None
    if request.audit:
        seconds = None if deadline is None else deadline - started
        measured = 100 * _audit(jobs, results, request, setting, seconds) / solved
    return Response(results, elapsed, Gain(100 * expected / solved, measured))


def _admit(index: int, instance: Instance) -> Job | Result:
    """A job, or the result of an instance that needs no samples."""
    if isinstance(instance, Malformed):
        return Result(instance.id, Status.INVALID, instance.message)
    job = Job(index, PROBLEMS[type(instance)], instance)
    try:
        job.problem.validate(instance)
    except UnsolvedError as error:
        return Result(instance.id, error.status, str(error))
    if job.problem.size(instance) > EXACT_STOPS:
        return job
    job.progress = job.problem.solve_exactly(instance)
    result = _conclude(job)
    if result.status == Status.NOT_FOUND:
        message = f"every route was tried, and {result.message}"
        return replace(result, status=Status.INFEASIBLE, message=message)
    return result


def _reserve(jobs: Sequence[Job]) -> float:
    stops = sum(job.problem.size(job.instance) for job in jobs)
    return _RESERVE + _RESERVE_PER_INSTANCE * len(jobs) + _RESERVE_PER_STOP * stops


def _conclude(job: Job) -> Result:
    try:
        objective, routes = job.problem.verify(job.instance, job.progress)
        status, message = Status.SOLVED, ""
    except UnsolvedError as error:
        objective, routes, status, message = 0.0, (), error.status, str(error)
    return Result(
        job.instance.id, status, message, objective, routes, job.rollouts, job.search_samples
    )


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
