"""Spends one budget on valid instances, in the rounds that a rule plans."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from apportion.messages import Probe, Request
from apportion.places import Floats
from apportion_models.gain import GainPredictor
from apportion_models.ledger import Evidence, Ledger
from apportion_models.problem import Outcome, Progress, Work
from apportion_server import schedule
from apportion_server.allocator import Counts, Round, Rule, whole_round
from apportion_server.job import Job
from apportion_server.purse import Paces, Purse
from apportion_server.tasks import Executor, Task, task_key
from apportion_server.ticket import Ticket

_BEFORE_MERGING = 0.85  # Chains of one instance meet after this share of the work.
_SHORTEST_ROUND, _SHORTEST_TASK = 1e-3, 2e-4  # Seconds.
_ALWAYS_HELD = 16  # Instances; in a batch so small, a round that ends early is followed by another.


@dataclass(frozen=True)
class Setting:
    """What a campaign works with."""

    executor: Executor
    predictors: Mapping[str, GainPredictor]
    paces: Paces
    ticket: Ticket
    run: int = 0
    """Sets the random numbers of an audit apart from those of its request."""


class Campaign:
    """Leaves its progress in the jobs. With no deadline, nothing here depends on a clock."""

    def __init__(
        self, jobs: Sequence[Job], request: Request, setting: Setting, purse: Purse
    ) -> None:
        self._jobs, self._request, self._setting, self._purse = jobs, request, setting, purse
        self._ledger, self._round = Ledger.blank(purse.stops), 0

    def follow(self, rule: Rule) -> None:
        purse = self._purse
        while True:
            left, unspent = purse.left(self._ledger), purse.samples - int(self._used().sum())
            plan = rule.plan(self._ledger, purse.prices, left)
            if plan.last:
                break
            share = min(float(plan.samples @ purse.prices) / left, 1.0)
            # A probe goes by its count. Later, the clock ends a round and the count is only a cap.
            total = share * unspent if purse.is_time and self._round else plan.samples.sum()
            samples = whole_round(min(round(total), unspent), plan.samples, self._ledger)
            self._observe(samples, self._effort(plan, samples), share)
        samples = whole_round(unspent, plan.samples, self._ledger)
        self._finish(samples, self._effort(plan, samples))
        if self._ledger.rounds:
            severities = (self._ledger.rollout - self._best()) / self._ledger.scale
            for job, severity in zip(self._jobs, severities.tolist(), strict=True):
                job.severity = severity

    def _effort(self, plan: Round, samples: Counts) -> Floats:
        planned = plan.samples if self._purse.is_time else samples
        return np.where(samples > 0, self._purse.seconds(planned, self._ledger), 0.0)

    def _used(self) -> Counts:
        return np.array([job.samples for job in self._jobs])

    def _best(self) -> Floats:
        known = (job.progress for job in self._jobs)
        return np.array([each.cost if each and each.feasible else np.nan for each in known])

    def _observe(self, samples: Counts, effort: Floats, time_share: float) -> None:
        """A round that the rule will look at."""
        is_first = not self._round
        if is_first:  # It is only run where it takes a small part of any time limit.
            order = np.argsort(-effort, kind="stable").tolist()
            chains = [schedule.Chain(i, 0, int(samples[i])) for i in order if samples[i]]
        else:
            chains = self._chains(samples, effort, time_share)
        evidence: list[Evidence | None] = [None] * len(self._jobs)
        for chain, outcome in zip(chains, self._run(chains, probe=True), strict=True):
            evidence[chain.instance] = outcome.evidence
        spent = self._used() - self._ledger.samples
        self._ledger = ledger = self._ledger.after_work(spent, self._best(), evidence)
        if is_first:
            columns = (spent, np.abs(ledger.best), np.fmax(ledger.median_to_minimum(), 0))
            for job, count, best, spread in zip(
                self._jobs, *(column.tolist() for column in columns), strict=True
            ):
                job.probe = Probe(int(count), best if best == best else None, spread)

    def _finish(self, samples: Counts, effort: Floats) -> None:
        """Spend all that is left. Further rounds take up what time limits cut short."""
        target, chains = self._used() + samples, self._chains(samples, effort, 1.0)
        if self._is_split(chains, effort):
            first = (samples * _BEFORE_MERGING).astype(int)
            self._run(self._chains(first, effort, _BEFORE_MERGING))
            chains = self._chains(target - self._used(), effort, 1.0)
        idle = np.flatnonzero(target == self._used()).tolist()  # Their answers are only verified.
        self._run([*(schedule.Chain(i, 0, 0) for i in idle), *chains], is_last=True)
        while self._has_time() and (left := target - self._used()).any():
            self._run(self._chains(left, np.where(left > 0, effort, 0.0), 1.0), is_last=True)
            if (target - self._used() == left).all():
                break

    def _chains(self, samples: Counts, effort: Floats, time_share: float) -> list[schedule.Chain]:
        if self._purse.deadline is None or not samples.any():
            return schedule.by_samples(samples, self._purse.stops)
        return schedule.by_time(samples, effort, self._setting.executor.workers, time_share)

    def _is_split(self, chains: Sequence[schedule.Chain], effort: Floats) -> bool:
        if self._purse.deadline is None:
            return any(chain.number for chain in chains)
        return bool(effort.max() * self._setting.executor.workers > 1.5 * effort.sum())

    def _has_time(self) -> bool:
        deadline = self._purse.deadline
        return (
            deadline is not None
            and not self._setting.ticket.is_stopped
            and deadline - time.monotonic() > _SHORTEST_ROUND + _SHORTEST_TASK * len(self._jobs)
        )

    def _run(
        self, chains: Sequence[schedule.Chain], probe: bool = False, is_last: bool = False
    ) -> list[Outcome]:
        again = not is_last or len(self._jobs) <= _ALWAYS_HELD
        counts = Counter(chain.instance for chain in chains)
        tasks = [self._task(c, probe, again, is_last and counts[c.instance] == 1) for c in chains]
        outcomes = self._setting.executor.run(tasks)
        finished: dict[int, list[Progress]] = defaultdict(list)
        samples, seconds = np.zeros((2, len(self._jobs)))
        for chain, outcome in zip(chains, outcomes, strict=True):
            job = self._jobs[chain.instance]
            job.rollouts += outcome.rollouts
            job.search_samples += outcome.search_samples
            job.gpu_rollouts += outcome.gpu_rollouts
            job.result = outcome.result
            samples[chain.instance] += outcome.samples
            seconds[chain.instance] += outcome.seconds
            finished[chain.instance].append(outcome.progress)
        for i, progress in finished.items():
            self._jobs[i].progress = self._jobs[i].problem.merge(progress)
        self._purse.learn(samples, seconds)
        self._round += 1
        return outcomes

    def _task(self, chain: schedule.Chain, probe: bool, again: bool, verifies: bool) -> Task:
        job, request = self._jobs[chain.instance], self._request
        key = task_key(request.seed, self._setting.run, job.index, self._round, chain.number)
        guess = float(self._purse.per_sample[chain.instance])
        work = Work(
            request.method,
            key,
            chain.samples,
            probe=probe,
            seconds_per_sample=0.0 if self._purse.deadline is None else guess,
            instance=job.index,
        )
        return Task(
            job.index,
            job.problem,
            job.instance,
            job.progress,
            work,
            again,
            self._purse.deadline,
            chain.time_share,
            verifies,
        )
