"""Spends one budget on valid instances: probe, predict, allocate, spend."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from apportion.messages import MAX_SAMPLES, Allocation, Request, Result
from apportion.places import Floats
from apportion_models.gain import GainPredictor
from apportion_models.problem import SECONDS_PER_SAMPLED_STOP, Problem, Progress, Work
from apportion_models.terrain import Valid
from apportion_server import schedule
from apportion_server.allocator import Counts, Forecast, probe_size, whole_shares
from apportion_server.tasks import Executor, Task, task_key

DEFAULT_SAMPLES_PER_INSTANCE = 100
# Under a time limit a probe also costs a second task and a held encoding for each instance.
_TIMED_SAMPLES_FOR_PROBE = 150
_BEFORE_MERGING = 0.85  # Chains of one instance meet after this share of the work.
_SHORTEST_ROUND, _SHORTEST_TASK = 1e-3, 2e-4  # Seconds.
_ALWAYS_HELD = 16  # Instances; in a batch so small, a round that ends early is followed by another.


@dataclass
class Job:
    index: int
    problem: Problem
    instance: Valid
    progress: Progress | None = None
    rollouts: int = 0
    search_samples: int = 0
    gpu_rollouts: int = 0
    probe_costs: Floats | None = None
    result: Result | None = None
    """Of the progress, if a worker has verified it."""


@dataclass(frozen=True)
class Setting:
    """What a campaign works with."""

    executor: Executor
    predictors: Mapping[str, GainPredictor]
    cancelled: threading.Event


class Campaign:
    """Leaves its progress in the jobs. With no `deadline`, nothing here depends on a clock."""

    def __init__(
        self, jobs: Sequence[Job], request: Request, setting: Setting, deadline: float | None
    ) -> None:
        self._jobs, self._request, self._setting, self._deadline = jobs, request, setting, deadline
        self._sizes = np.array([job.problem.size(job.instance) for job in jobs], float)
        self._timed_only = request.sample_budget is None and deadline is not None
        default = DEFAULT_SAMPLES_PER_INSTANCE * len(request.instances)
        self._budget = request.sample_budget or (MAX_SAMPLES if self._timed_only else default)
        # What a sample takes from the budget that is being shared: time, or one sample.
        self._prices = self._sizes if self._timed_only else np.ones(len(jobs))
        self._round = self._run = 0

    def run(self, run: int = 0) -> float:
        """Returns the sum of the jobs' expected relative gains over an even split."""
        self._run = run
        probe = self._probe_size()
        if not probe:
            learned = self._request.allocation == Allocation.LEARNED
            self._spend(self._prices if learned else np.ones(len(self._jobs)))
            return 0.0
        budget = (
            self._affordable_samples() * self._sizes.sum() if self._timed_only else self._budget
        )
        self._run_round(np.full(len(self._jobs), probe), self._sizes, 1.0, probe=True)
        forecast = self._forecast(probe)
        self._spend(forecast.weights(self._prices, budget))
        return float(forecast.gain_over_even(self._used().astype(float), self._prices).sum())

    def _affordable_samples(self) -> int:
        """A rough count of the samples that each instance could get."""
        samples = self._budget // len(self._jobs)
        if self._deadline is None:
            return samples
        seconds = (self._deadline - time.monotonic()) * self._setting.executor.workers
        seconds -= sum(job.problem.seconds_to_prepare(job.instance) for job in self._jobs)
        return min(samples, int(seconds / (SECONDS_PER_SAMPLED_STOP * self._sizes.sum())))

    def _probe_size(self) -> int:
        if self._request.allocation == Allocation.EVEN or len(self._jobs) == 1:
            return 0
        affordable = self._affordable_samples()
        if self._timed_only and affordable < _TIMED_SAMPLES_FOR_PROBE:
            return 0
        return probe_size(affordable)

    def _forecast(self, probe: int) -> Forecast:
        method, count = self._request.method, len(self._jobs)
        gains, exponents = np.full(count, np.nan), np.empty(count)
        probed: dict[str, dict[int, Floats]] = defaultdict(dict)
        for i, job in enumerate(self._jobs):
            exponents[i] = self._setting.predictors[job.instance.problem].exponents[method.name]
            if job.probe_costs is not None and job.progress and job.progress.feasible:
                probed[job.instance.problem][i] = job.probe_costs
        for name, costs in probed.items():
            rows = list(costs)
            gains[rows] = self._setting.predictors[name].predict(
                np.stack([*costs.values()]), self._sizes[rows], np.full(len(rows), probe), method
            )
        # An instance with no feasible sample, or no finished probe, has as much to gain as any.
        unknown = np.isnan(gains)
        gains[unknown] = gains.max(where=~unknown, initial=0.0)
        return Forecast(gains, exponents, probe)

    def _used(self) -> Counts:
        return np.array([job.rollouts + job.search_samples for job in self._jobs])

    def _spend(self, weights: Floats) -> None:
        """Share out all that is left. Further rounds take up what time limits cut short."""
        used = self._used()
        target = used + whole_shares(self._budget - int(used.sum()), weights)
        effort = weights if self._timed_only else (target - used) * self._sizes
        if self._is_split(target - used, effort):
            self._run_round(
                ((target - used) * _BEFORE_MERGING).astype(int), effort, _BEFORE_MERGING
            )
        self._run_round(target - self._used(), effort, 1.0)
        while self._has_time() and (left := target - self._used()).any():
            self._run_round(left, np.where(left > 0, effort, 0.0), 1.0)
            if (target - self._used() == left).all():
                break

    def _is_split(self, samples: Counts, effort: Floats) -> bool:
        if self._deadline is None:
            return any(chain.number for chain in schedule.by_samples(samples, self._sizes))
        return bool(effort.max() * self._setting.executor.workers > 1.5 * effort.sum())

    def _has_time(self) -> bool:
        return (
            self._deadline is not None
            and not self._setting.cancelled.is_set()
            and self._deadline - time.monotonic()
            > _SHORTEST_ROUND + _SHORTEST_TASK * len(self._jobs)
        )

    def _run_round(
        self, samples: Counts, effort: Floats, time_share: float, probe: bool = False
    ) -> None:
        if self._deadline is None:
            chains = schedule.by_samples(samples, self._sizes)
        elif probe:  # It is only run where it takes a small part of the time.
            chains = [schedule.Chain(i, 0, int(count)) for i, count in enumerate(samples)]
        else:
            chains = schedule.by_time(samples, effort, self._setting.executor.workers, time_share)
        again = probe or time_share < 1 or len(self._jobs) <= _ALWAYS_HELD
        counts, is_last = Counter(chain.instance for chain in chains), not probe and time_share == 1
        tasks = [self._task(c, probe, again, is_last and counts[c.instance] == 1) for c in chains]
        finished: dict[int, list[Progress]] = defaultdict(list)
        for chain, outcome in zip(chains, self._setting.executor.run(tasks), strict=True):
            job = self._jobs[chain.instance]
            job.rollouts += outcome.rollouts
            job.search_samples += outcome.search_samples
            job.gpu_rollouts += outcome.gpu_rollouts
            job.probe_costs, job.result = outcome.probe_costs, outcome.result
            finished[chain.instance].append(outcome.progress)
        for i, progress in finished.items():
            self._jobs[i].progress = self._jobs[i].problem.merge(progress)
        self._round += 1

    def _task(self, chain: schedule.Chain, probe: bool, again: bool, verifies: bool) -> Task:
        job, request = self._jobs[chain.instance], self._request
        key = task_key(request.seed, self._run, job.index, self._round, chain.number)
        work = Work(request.method, key, chain.samples, probe=probe)
        return Task(
            job.index,
            job.problem,
            job.instance,
            job.progress,
            work,
            again,
            self._deadline,
            chain.time_share,
            verifies,
        )
