"""Chooses how a request's budget is shared: the rule, its rounds, and the cohorts."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apportion.messages import Allocation, Request
from apportion.places import Floats
from apportion_models.kernels.jit import Array
from apportion_models.ledger import Ledger
from apportion_server import tasks
from apportion_server.allocator import Even, whole_round
from apportion_server.campaign import Campaign, Setting
from apportion_server.job import Job
from apportion_server.learned import MOST_PROBE_SAMPLES, Forecaster, Learned, probes_for
from apportion_server.purse import Purse

_SECONDS_FOR_ROUNDS = (0.02, 0.04)
"""The mean time for an instance's samples from which a probe pays for its task, and then a third
round for its."""
_SECONDS_FOR_MIDDLE = 0.002  # By samples, a round is free, but on less work it doubles the time.
_LEAST_EVEN_SHARE = 0.6  # Of an instance's time goes to samples, since it can skip the encoder.
_MOST_IDLE = 0.03  # Of the time, while the other workers wait for the longest probe.


def spend(jobs: Sequence[Job], request: Request, setting: Setting, deadline: float | None) -> None:
    purse = Purse.of(jobs, request, deadline, setting.executor.workers, setting.paces)
    if request.allocation == Allocation.EVEN or len(jobs) == 1:
        Campaign(jobs, request, setting, purse).follow(Even())
        return
    predictors = [setting.predictors[name] for name in purse.problems]
    weights = np.array([job.instance.weight for job in jobs])
    forecaster = Forecaster(predictors, purse.kinds, request.method)
    rule = Learned(forecaster, weights, _even_samples(purse, request), _probes(purse))
    if rule.probes and purse.stops.sum() > tasks.HELD_STOPS:
        gains = _spend_in_cohorts(jobs, request, setting, purse, rule)
    else:
        Campaign(jobs, request, setting, purse).follow(rule)
        gains = rule.gains
    for job, gain in zip(jobs, gains.tolist(), strict=True):
        job.expected_gain = gain


def _even_samples(purse: Purse, request: Request) -> Floats:
    count = len(purse.stops)
    if not purse.is_time or request.sample_budget or not request.time_limit:
        return np.full(count, purse.samples / count)
    each = purse.core_seconds() / count
    return np.maximum(each - purse.seconds(0.0), _LEAST_EVEN_SHARE * each) / purse.per_sample


def _probes(purse: Purse) -> int:
    count = len(purse.stops)
    if purse.deadline is None:
        is_tiny = purse.samples / count * purse.per_sample.mean() < _SECONDS_FOR_MIDDLE
        return min(probes_for(purse.samples / count), 1 if is_tiny else 2)
    spare, probing = purse.spare_seconds(), purse.seconds(MOST_PROBE_SAMPLES)
    if probing.max() * purse.workers - probing.sum() > _MOST_IDLE * spare:
        return 0
    probes = probes_for(min(purse.samples / count, spare / purse.per_sample.sum()))
    return min(probes, sum(spare / count >= seconds for seconds in _SECONDS_FOR_ROUNDS))


def _spend_in_cohorts(
    jobs: Sequence[Job], request: Request, setting: Setting, purse: Purse, whole: Learned
) -> Floats:
    """A batch too large to hold between rounds is dealt into cohorts, which share the budget by
    their sizes, and are probed and finished in turn. So no instance is encoded twice."""
    blank = Ledger.blank(purse.stops)
    plan = whole.revise(blank, purse.prices, purse.left(blank))
    samples, seconds = whole_round(purse.samples, plan, blank), purse.seconds(plan)
    gains, spare, later = whole.gains.copy(), 0, float(seconds.sum())
    for rows in _cohorts(purse.stops):
        deadline, some = purse.deadline, [jobs[row] for row in rows]
        if deadline is not None:
            now, share = time.monotonic(), min(seconds[rows].sum() / later, 1)
            deadline, later = now + share * (deadline - now), later - seconds[rows].sum()
        part = purse.part(rows, int(samples[rows].sum()) + spare, deadline)
        forecaster = replace(whole.forecaster, kinds=part.kinds)
        rule = Learned(forecaster, whole.weights[rows], plan[rows], _probes(part))
        Campaign(some, request, setting, part).follow(rule)
        setting.executor.forget()
        gains[rows] += rule.gains
        if not purse.is_time:
            spare = part.samples - sum(job.samples for job in some)
    return gains


def _cohorts(stops: Floats) -> list[Array]:
    """Alike in their sizes, and each with room to spare."""
    count = min(math.ceil(1.1 * stops.sum() / tasks.HELD_STOPS), len(stops))
    order = np.argsort(stops, kind="stable")
    return [order[first::count] for first in range(count)]
