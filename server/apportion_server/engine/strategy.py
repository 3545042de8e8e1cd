"""Chooses how a request's budget is shared: the rule, its rounds, and the cohorts."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from apportion.messages import Allocation, Request
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.prediction.sample_stats import SampleStats
from apportion_models.registry import PROBLEMS
from apportion_server.allocation.learned import LEARNED, BatchPredictor, Learned, probes_for
from apportion_server.allocation.rule import Even, whole_round
from apportion_server.engine import tasks
from apportion_server.engine.budget import Budget
from apportion_server.engine.jobs import Jobs
from apportion_server.engine.rounds import Resources, RoundLoop
from apportion_server.engine.target import Target, cap_in_seconds


@dataclass(frozen=True)
class StrategyParams:
    seconds_for_rounds: tuple[float, float] = (0.02, 0.04)
    """Under a time limit: the mean time of an instance's samples from which a probe pays for the
    interruption, and from which a middle round does."""
    seconds_for_middle: float = 0.002
    """By samples, a round is free, but on less work than this it doubles the time."""
    least_even_share: float = 0.6
    """Of an instance's even share of the time goes to samples, since it can skip the encoder."""
    most_idle: float = 0.03
    """Of the time, while the other workers wait for the longest probe."""
    cohort_margin: float = 1.1
    """Cohorts are smaller than what can be held by this factor, since they differ a little."""


PARAMS = StrategyParams()


def spend(jobs: Jobs, request: Request, resources: Resources, deadline: float) -> None:
    budget = Budget.of(jobs, request, deadline, resources.executor.workers, resources.paces)
    if target := Target.of(request, resources.gap_predictors):
        loop = RoundLoop(jobs, request, resources, budget)
        target.reach(jobs, budget.samples, cap_in_seconds(jobs.estimates, request), loop.spend)
        jobs.expected_gains = target.gains(jobs)
        return
    if request.allocation == Allocation.EVEN or len(jobs) == 1:
        RoundLoop(jobs, request, resources, budget).follow(Even())
        return
    predictors = [resources.predictors[name] for name in PROBLEMS]
    weights = np.array([instance.weight for instance in jobs.instances.tolist()])
    predictor = BatchPredictor(predictors, jobs.kinds, request.method)
    rule = Learned(predictor, weights, _even_samples(budget, request), _probes(budget))
    if rule.probes and jobs.estimates.sizes.sum() > tasks.HELD_SIZE:
        jobs.expected_gains = _spend_in_cohorts(jobs, request, resources, budget, rule)
    else:
        RoundLoop(jobs, request, resources, budget).follow(rule)
        jobs.expected_gains = rule.gains


def _even_samples(budget: Budget, request: Request) -> Floats:
    count = len(budget.kinds)
    if not budget.is_time or request.sample_budget or not request.time_limit:
        return np.full(count, budget.samples / count)
    each = budget.core_seconds() / count
    return (
        np.maximum(each - budget.seconds(0.0), PARAMS.least_even_share * each) / budget.per_sample
    )


def _probes(budget: Budget) -> int:
    count = len(budget.kinds)
    if not budget.is_timed:
        is_tiny = budget.samples / count * budget.per_sample.mean() < PARAMS.seconds_for_middle
        return min(probes_for(budget.samples / count), 1 if is_tiny else 2)
    spare, probing = budget.spare_seconds(), budget.seconds(LEARNED.most_probe_samples)
    if probing.max() * budget.workers - probing.sum() > PARAMS.most_idle * spare:
        return 0
    probes = probes_for(min(budget.samples / count, spare / budget.per_sample.sum()))
    return min(probes, sum(spare / count >= seconds for seconds in PARAMS.seconds_for_rounds))


def _spend_in_cohorts(
    jobs: Jobs, request: Request, resources: Resources, budget: Budget, whole: Learned
) -> Floats:
    """A batch too large to hold between rounds is dealt into cohorts, which share the budget by
    their sizes, and are probed and finished in turn. So no instance is encoded twice."""
    blank = SampleStats.blank(jobs.estimates.sizes)
    plan = whole.revise(blank, budget.prices, budget.left(blank))
    samples, seconds = whole_round(budget.samples, plan, blank), budget.seconds(plan)
    gains, spare, later = whole.gains.copy(), 0, float(seconds.sum())
    for rows in _cohorts(jobs.estimates.sizes):
        deadline, some = budget.deadline, jobs.part(rows)
        if budget.is_timed:
            now, share = time.monotonic(), min(seconds[rows].sum() / later, 1)
            deadline, later = now + share * (deadline - now), later - seconds[rows].sum()
        part = budget.part(rows, int(samples[rows].sum()) + spare, deadline)
        predictor = replace(whole.predictor, kinds=part.kinds)
        rule = Learned(predictor, whole.weights[rows], plan[rows], _probes(part))
        RoundLoop(some, request, resources, part).follow(rule)
        resources.executor.forget()
        jobs.update(rows, some)
        gains[rows] += rule.gains
        if not budget.is_time:
            spare = part.samples - int(some.samples.sum())
    return gains


def _cohorts(sizes: Floats) -> list[Array]:
    """Alike in their sizes."""
    count = min(math.ceil(PARAMS.cohort_margin * sizes.sum() / tasks.HELD_SIZE), len(sizes))
    order = np.argsort(sizes, kind="stable")
    return [order[first::count] for first in range(count)]
