"""Spends one budget on valid instances, in the rounds that a rule plans."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from apportion.messages import Method, Probe, Request
from apportion.places import Floats
from apportion_models.budgets import Budgets, Leg
from apportion_models.jit import Array
from apportion_models.prediction.gain_predictor import GainPredictor
from apportion_models.prediction.sample_stats import ProbeStats, SampleStats
from apportion_models.problem import AnyProblem, Solution
from apportion_server.allocation.proven import handed_on, without_proven
from apportion_server.allocation.rule import Counts, Round, Rule, whole_round
from apportion_server.engine import schedule
from apportion_server.engine.blocks import form_blocks
from apportion_server.engine.budget import Budget
from apportion_server.engine.context import RequestContext
from apportion_server.engine.jobs import Jobs, objects
from apportion_server.engine.paces import Paces
from apportion_server.engine.quality import GapPredictors
from apportion_server.engine.schedule import BlockOrder, Portion
from apportion_server.engine.tasks import Executor, Task, chain_key


@dataclass(frozen=True)
class RoundParams:
    before_merging: float = 0.85
    """Chains of one instance meet after this share of the work."""
    leg_ends: tuple[float, ...] = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
    """Or after each of these, if they work on its parts."""
    split_from: float = 1.5
    """Under a time limit, chains meet only if some instance has this many workers to itself."""
    shortest_seconds: float = 1e-3
    shortest_seconds_per_instance: float = 2e-4
    """With less time left than these two, no further round begins."""
    always_held: int = 16
    """In a batch of so few instances, a last round that ends early is followed by another."""


PARAMS = RoundParams()


@dataclass(frozen=True)
class Resources:
    """What a request is solved with."""

    executor: Executor
    predictors: Mapping[str, GainPredictor]
    gap_predictors: GapPredictors
    paces: Paces
    context: RequestContext
    run: int = 0
    """Sets the random numbers of an audit apart from those of its request."""


class RoundLoop:
    """Leaves what it finds in the jobs. With no deadline, nothing here depends on a clock."""

    def __init__(self, jobs: Jobs, request: Request, resources: Resources, budget: Budget) -> None:
        self._jobs, self._request, self._resources, self._budget = jobs, request, resources, budget
        self._stats, self._round = SampleStats.blank(jobs.estimates.sizes), 0
        self._looks_again = len(jobs) <= PARAMS.always_held
        blocks = form_blocks(jobs.instances.tolist(), jobs.kinds, jobs.estimates)
        self._blocks = [block for block, _ in blocks]
        block_of, self._row_in_block = np.empty((2, len(jobs)), np.int64)
        for block, rows in blocks:
            block_of[rows], self._row_in_block[rows] = block.number, np.arange(len(rows))
        self._order = BlockOrder(np.concatenate([rows for _, rows in blocks]), block_of)

    def follow(self, rule: Rule) -> None:
        jobs, budget = self._jobs, self._budget
        while True:
            left, unspent = budget.left(self._stats), budget.samples - int(jobs.samples.sum())
            plan = rule.plan(self._stats, prices := budget.prices, left)
            plan = without_proven(plan, prices, jobs.proven)
            if plan.last or jobs.proven.all():
                break
            share = min(float(plan.samples @ prices) / left, 1.0)
            # A probe goes by its count. Later, the clock ends a round and the count is only a cap.
            total = share * unspent if budget.is_time and self._round else plan.samples.sum()
            samples = whole_round(min(round(total), unspent), plan.samples, self._stats)
            self._observe(samples, self._effort(plan, samples), share)
        samples = whole_round(unspent, plan.samples, self._stats) * (not jobs.proven.all())
        self._finish(samples, self._effort(plan, samples))
        if self._stats.rounds:
            jobs.severities = (self._stats.rollout - jobs.costs) / self._stats.scale

    def spend(self, wanted: Floats, total: int) -> bool:
        """One round of `total` samples, in those proportions, which others may follow. Returns
        whether there is time for them."""
        budget, self._looks_again = self._budget, True
        samples = whole_round(total, wanted, replace(self._stats, samples=self._jobs.samples + 0.0))
        self._finish(samples, np.where(samples > 0, budget.seconds(samples), 0.0))
        return self._has_time() if budget.is_timed else not self._resources.context.is_stopped

    def _effort(self, plan: Round, samples: Counts) -> Floats:
        planned = plan.samples if self._budget.is_time else samples
        return np.where(samples > 0, self._budget.seconds(planned, self._stats), 0.0)

    def _observe(self, samples: Counts, effort: Floats, time_share: float) -> None:
        """A round that the rule will look at."""
        jobs, is_first = self._jobs, not self._round
        jobs.begin_round(samples > 0)
        if is_first:  # It is only run where it takes a small part of any time limit.
            portions = self._unsplit(samples > 0, samples, effort)
        else:
            portions = self._portions(samples, effort, time_share)
        self._run(portions, seen := ProbeStats.blank(len(jobs)))
        spent = jobs.samples - self._stats.samples
        self._stats = stats = self._stats.after(spent, jobs.costs, seen)
        if is_first:
            counts, spreads = spent.astype(np.int64), np.fmax(stats.median_to_minimum(), 0)
            objectives = np.where(np.isnan(stats.best), None, np.abs(stats.best))  # type: ignore[call-overload]
            columns = counts.tolist(), objectives.tolist(), spreads.tolist()
            jobs.probes = objects([*map(Probe, *columns, strict=True)])

    def _finish(self, samples: Counts, effort: Floats) -> None:
        """Spend all that is left. Further rounds take up what time limits cut short, and what
        proofs of optimality spared."""
        jobs = self._jobs
        jobs.begin_round(samples > 0)
        target, portions = jobs.samples + samples, self._portions(samples, effort, 1.0)
        if self._is_in_parts(portions):
            self._run_legs(target, effort)
            portions = (
                self._portions(target - jobs.samples, effort, 1.0) if self._has_time() else []
            )
        elif self._is_split(portions, effort):
            first = (samples * PARAMS.before_merging).astype(int)
            self._run(self._portions(first, effort, PARAMS.before_merging))
            left, rest = self._rest(target, samples, effort)
            target, portions = jobs.samples + left, self._portions(left, rest, 1.0)
        left = target - jobs.samples
        is_idle = ((left == 0) | (not portions)) & ~jobs.results.astype(bool)
        idle = self._unsplit(is_idle, 0 * left, 0 * effort)  # Their answers are only verified.
        self._run([*idle, *portions], is_last=True)
        while self._may_go_on():
            left, rest = self._rest(target, samples, effort)
            target = jobs.samples + left
            if left.any():
                self._run(self._portions(left, rest, 1.0), is_last=True)
            if (target - jobs.samples == left).all():
                break

    def _may_go_on(self) -> bool:
        if self._budget.is_timed:
            return self._has_time()
        return bool(self._jobs.proven.any()) and not self._resources.context.is_stopped

    def _rest(self, target: Counts, planned: Counts, effort: Floats) -> tuple[Counts, Floats]:
        """What each instance still has to spend, and its effort. One that had no part in the plan
        has the mean effort."""
        left = handed_on(target - self._jobs.samples, planned, self._jobs.proven)
        return left, np.where(left > 0, np.where(planned > 0, effort, effort.mean()), 0.0)

    def _is_in_parts(self, portions: Sequence[Portion]) -> bool:
        """Whether every instance that has work is split, and its problem wants that in parts."""
        if self._request.method != Method.SEARCH or any(len(each.jobs) > 1 for each in portions):
            return False
        counts, instances = Counter(int(each.jobs[0]) for each in portions), self._jobs.instances
        return bool(counts) and all(
            count > 1 and self._problem_of(job).works_in_parts(instances[job], count)
            for job, count in counts.items()
        )

    def _run_legs(self, target: Counts, effort: Floats) -> None:
        """By samples, each leg has the chains that the whole would have had."""
        jobs, whole = self._jobs, self._portions(target - self._jobs.samples, effort, 1.0)
        for start, end in pairwise((0.0, *PARAMS.leg_ends)):
            share, left = (end - start) / (1 - start), target - jobs.samples
            if self._budget.is_timed:
                portions = self._portions(np.ceil(share * left).astype(int), effort, share)
            else:
                portions = [
                    p._replace(samples=int(end * p.samples[0]) - (start * p.samples).astype(int))
                    for p in whole
                ]
            self._run(portions, span=(start, end))

    def _can_split(self, job: int) -> bool:
        return self._problem_of(job).can_split(self._jobs.instances[job])

    def _problem_of(self, job: int) -> AnyProblem:
        return self._blocks[int(self._order.block_of[job])].problem

    def _unsplit(self, chosen: Array, samples: Counts, effort: Floats) -> list[Portion]:
        order = self._order
        return schedule.unsplit(order.jobs[chosen[order.jobs]], samples, effort, order)

    def _portions(self, samples: Counts, effort: Floats, time_share: float) -> list[Portion]:
        if not (self._budget.is_timed and samples.any()):
            return schedule.by_samples(
                samples, self._jobs.estimates.sizes, self._order, self._can_split
            )
        workers = self._resources.executor.workers
        return schedule.by_time(samples, effort, self._order, workers, time_share)

    def _is_split(self, portions: Sequence[Portion], effort: Floats) -> bool:
        if not self._budget.is_timed:
            return any(portion.chains.any() for portion in portions)
        workers = self._resources.executor.workers
        return bool(effort.max() * workers > PARAMS.split_from * effort.sum())

    def _has_time(self) -> bool:
        least = PARAMS.shortest_seconds + PARAMS.shortest_seconds_per_instance * len(self._jobs)
        has_time = least < self._budget.deadline - time.monotonic() < math.inf
        return has_time and not self._resources.context.is_stopped

    def _run(
        self,
        portions: Sequence[Portion],
        seen: ProbeStats | None = None,
        is_last: bool = False,
        span: tuple[float, float] | None = None,
    ) -> None:
        """It is a probe if it has `seen` to fill in."""
        jobs, chains = self._jobs, np.zeros(len(self._jobs), np.int64)
        for portion in portions:
            chains[portion.jobs] += 1
        again = not is_last or self._looks_again
        verifies = (chains == 1) & is_last
        tasks = [self._task(portion, seen is not None, verifies, again) for portion in portions]
        if span:
            legs = (Leg(*span, int(p.chains[0]), int(chains[p.jobs[0]])) for p in portions)
            pairs = zip(tasks, legs, strict=True)
            tasks = [replace(task, budgets=replace(task.budgets, leg=leg)) for task, leg in pairs]
        of_chains = defaultdict[int, list[Solution]](list)
        finished = self._resources.executor.run(tasks)
        for (rows, *_), (outcomes, results) in zip(portions, finished, strict=True):
            jobs.rollouts[rows] += outcomes.rollouts
            jobs.search_samples[rows] += outcomes.search_samples
            jobs.gpu_rollouts[rows] += outcomes.gpu_rollouts
            jobs.proven[rows] |= outcomes.proven
            self._keep(rows, outcomes.solutions)
            jobs.results[rows[verifies[rows]]] = objects(results)
            for ours, theirs in zip(seen or (), outcomes.probe or (), strict=True):
                ours[rows] = theirs
            for place in np.flatnonzero(chains[rows] > 1).tolist():
                of_chains[int(rows[place])].append(outcomes.solutions[place])
        for job, solutions in of_chains.items():
            self._keep(np.array([job]), [self._problem_of(job).merge(solutions)])
            if span:
                self._resources.context.show(int(jobs.indices[job]), jobs.solutions[job])
        self._round += 1

    def _keep(self, rows: Array, solutions: Sequence[Solution]) -> None:
        self._jobs.solutions[rows], self._jobs.results[rows] = objects(solutions), None
        self._jobs.costs[rows] = [each.cost if each.feasible else np.nan for each in solutions]

    def _task(self, portion: Portion, probe: bool, verifies: Array, again: bool) -> Task:
        jobs, rows, request = self._jobs, portion.jobs, self._request
        key = partial(chain_key, request.seed, self._resources.run, self._round)
        keys = map(key, jobs.indices[rows].tolist(), portion.chains.tolist(), strict=True)
        budgets = Budgets(
            request.method,
            np.fromiter(keys, np.uint64, len(rows)),
            portion.samples,
            jobs.indices[rows],
            portion.weights,
            jobs.estimates.per_sample[rows],
            probe,
            deadline=self._budget.deadline,
        )
        block, starts = self._blocks[self._order.block_of[rows[0]]], jobs.solutions[rows].tolist()
        return Task(
            block,
            self._row_in_block[rows],
            starts,
            budgets,
            verifies[rows],
            again,
            portion.time_share,
        )
