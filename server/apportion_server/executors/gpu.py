"""Runs tasks with their rollouts on a GPU. The pool's threads compile instances and search.

Tasks go in waves. While the GPU samples one wave, the threads search the one before it.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from apportion.messages import Method
from apportion_models.problem import GpuSampler
from apportion_server.engine.tasks import Task, TaskResult
from apportion_server.executors.local import LocalExecutor


@dataclass(frozen=True)
class GpuParams:
    """The thresholds are estimates, since one GPU thread is far slower than a core."""

    wave_size: int = 50_000
    """In stops."""
    fewest_threads: int = 512
    """For a launch to beat the cores."""
    host_seconds: float = 1e-3
    """That a group's three launches take on the host."""
    core_seconds_per_step: float = 1.3e-7
    """Of a rollout. The cores must need longer for a group than its launches take."""
    least_seconds: float = 0.01
    least_seconds_per_stop: float = 1e-4
    """For a wave's uploads and first launches, by its largest instance."""
    for_starts: float = 0.3
    """Of a wave's time, where the cores search from what the GPU draws."""


PARAMS = GpuParams()
type Samplers = Mapping[str, GpuSampler[Any, Any]]


@dataclass
class Entry:
    """A task on its way through a wave."""

    task: Task
    data: Any | None
    plan: Any | None = None


class GpuExecutor(LocalExecutor):
    """Unless it `insists`, work too narrow to gain from the GPU stays on the CPU."""

    device = "cuda"

    def __init__(self, *local: Any, samplers: Samplers, insists: bool) -> None:
        super().__init__(*local)
        self._samplers, self._insists = samplers, insists

    def _run_all(self, tasks: Sequence[Task]) -> list[TaskResult]:
        if not tasks:
            return []
        waves = [(wave, self._suits(wave)) for wave in _waves(tasks)]
        to_compile = sum(_seconds_to_compile(wave) for wave, suits in waves if suits)
        ahead, running = self._plan_wave(*waves[0]), []
        for index, (wave, suits) in enumerate(waves):
            entries = ahead()
            if index + 1 < len(waves):
                ahead = self._plan_wave(*waves[index + 1])
            if not suits:
                running.append(self._start(self._run, wave))
                continue
            to_compile -= _seconds_to_compile(wave)
            for entry in entries:  # Later waves are compiled out of turn.
                deadline = entry.task.budgets.deadline - to_compile / self.workers
                entry.task = entry.task.with_deadline(deadline)
            self._draw(entries)
            running.append(self._start(self._finish, entries))
        return [result for finish in running for result in finish()]

    def _wave_seconds(self, wave: Sequence[Task]) -> float:
        """The wave's share of the time: what its tasks would take in turn, on all the workers."""
        budgets = wave[0].budgets
        if budgets.deadline == math.inf:
            return math.inf
        left = math.prod((1 - min(task.time_share, 1)) ** (1 / self.workers) for task in wave)
        seconds = (1 - left) * (budgets.deadline - time.monotonic())
        return float(seconds * (PARAMS.for_starts if budgets.method == Method.SEARCH else 1))

    def _suits(self, wave: Sequence[Task]) -> bool:
        largest = max(task.block.estimates.sizes[task.rows].max() for task in wave)
        if (
            self._wave_seconds(wave)
            < PARAMS.least_seconds + PARAMS.least_seconds_per_stop * largest
        ):
            return False
        threads = steps = 0.0
        for task in wave:
            own = sampler.threads(task.budgets) if (sampler := self._sampler(task)) else 0
            threads, steps = (
                threads + own,
                steps + own * task.block.estimates.sizes[task.rows].mean(),
            )
        on_cores = steps * PARAMS.core_seconds_per_step / self.workers
        return self._insists or (
            threads >= PARAMS.fewest_threads and on_cores > PARAMS.host_seconds
        )

    def _sampler(self, task: Task) -> GpuSampler[Any, Any] | None:
        return self._samplers.get(task.block.problem.name)

    def _plan_wave(self, wave: Sequence[Task], suits: bool) -> Callable[[], list[Entry]]:
        return self._start(self._plan, wave if suits else [])

    def _plan(self, task: Task) -> Entry:
        started, sampler = time.monotonic(), self._sampler(task)
        data = self._compile(task, started, not (sampler and sampler.encodes))
        if data is None or sampler is None:
            return Entry(task, data)
        budgets = self._budgets(task, started)
        return Entry(task, data, sampler.plan(data, task.rows, task.starts, budgets, self._context))

    def _draw(self, entries: Sequence[Entry]) -> None:
        """The problems take turns, with time by their numbers of instances."""
        planned = defaultdict[str, list[Entry]](list)
        for entry in entries:
            if entry.plan is not None:
                planned[entry.task.block.problem.name].append(entry)
        stop_at = time.monotonic() + self._wave_seconds([entry.task for entry in entries])
        counts = {name: sum(len(each.task.rows) for each in some) for name, some in planned.items()}
        for name, some in planned.items():
            now, share = time.monotonic(), counts[name] / sum(counts.values())
            plans = [entry.plan for entry in some]
            self._samplers[name].draw(plans, now + share * (stop_at - now), self._context)
            del counts[name]

    def _finish(self, entry: Entry) -> TaskResult:
        task, data, plan, started = entry.task, entry.data, entry.plan, time.monotonic()
        entry.data = entry.plan = None  # A finished wave holds no encodings.
        if plan is None or (sampler := self._sampler(task)) is None:
            return self._conclude(task, self._improve(task, data, started))
        return self._conclude(
            task, sampler.finish(plan, self._budgets(task, started), self._context)
        )


def _waves(tasks: Sequence[Task]) -> Iterator[Sequence[Task]]:
    first, size = 0, 0.0
    for index, task in enumerate(tasks, 1):
        size += task.block.estimates.sizes[task.rows].sum()
        if size >= PARAMS.wave_size or index == len(tasks):
            yield tasks[first:index]
            first, size = index, 0.0


def _seconds_to_compile(wave: Sequence[Task]) -> float:
    return float(sum(task.block.estimates.to_compile[task.rows].sum() for task in wave))
