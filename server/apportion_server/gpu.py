"""Runs tasks with their rollouts on a GPU. The pool's threads prepare instances and search.

Tasks go in waves. While the GPU samples one wave, the threads search the one before it.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from apportion.messages import Method
from apportion_models.chain import Chain
from apportion_models.gpu.packing import fits_float32
from apportion_models.gpu.sampler import Order, Sampler
from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.features import describe
from apportion_models.problem import SECONDS_PER_SAMPLED_STOP, Outcome
from apportion_models.progress import Prepared, RouteProgress
from apportion_models.sampled import SampledProblem
from apportion_server.local import LocalExecutor
from apportion_server.tasks import Task

_WAVE_STOPS = 50_000
# The next three are estimates, since one GPU thread is far slower than a core.
_FEWEST_THREADS = 512  # For a launch to beat the cores.
_LEAST_SECONDS, _LEAST_SECONDS_PER_STOP = 0.01, 1e-4  # For a wave's uploads and first launches.
_FOR_STARTS = 0.3  # Of a wave's time, under search.


@dataclass
class Entry:
    """A task on its way through a wave."""

    task: Task
    prepared: Prepared | None
    order: Order | None = None


class GpuExecutor(LocalExecutor):
    """Unless it `insists`, work too narrow to gain from the GPU stays on the CPU."""

    device = "cuda"

    def __init__(self, *local: Any, sampler: Sampler, insists: bool) -> None:
        super().__init__(*local)
        self._sampler, self._insists = sampler, insists

    def _run_all(self, tasks: Sequence[Task]) -> list[Outcome]:
        if not tasks:
            return []
        waves = [(wave, self._suits(wave)) for wave in _waves(tasks)]
        to_prepare = sum(_seconds_to_prepare(wave) for wave, suits in waves if suits)
        ahead, running = self._prepare_wave(*waves[0]), []
        for index, (wave, suits) in enumerate(waves):
            entries = ahead()
            if index + 1 < len(waves):
                ahead = self._prepare_wave(*waves[index + 1])
            if not suits:
                running.append(self._start(self._run, wave))
                continue
            to_prepare -= _seconds_to_prepare(wave)
            for entry in entries:
                if entry.task.deadline is not None:  # Later waves are prepared out of turn.
                    deadline = entry.task.deadline - to_prepare / self.workers
                    entry.task = replace(entry.task, deadline=deadline)
            self._sample(entries)
            running.append(self._start(self._finish, entries))
        return [outcome for finish in running for outcome in finish()]

    def _wave_seconds(self, wave: Sequence[Task]) -> float:
        """The wave's share of the time: what its tasks would take in turn, on all the workers."""
        if wave[0].deadline is None:
            return math.inf
        left = math.prod((1 - min(task.time_share, 1)) ** (1 / self.workers) for task in wave)
        seconds = (1 - left) * (wave[0].deadline - time.monotonic())
        return seconds * (_FOR_STARTS if wave[0].work.method == Method.SEARCH else 1)

    def _suits(self, wave: Sequence[Task]) -> bool:
        stops = max(task.problem.size(task.instance) for task in wave)
        if self._wave_seconds(wave) < _LEAST_SECONDS + _LEAST_SECONDS_PER_STOP * stops:
            return False
        threads = 0
        for task in wave:
            group = _chain_type(task).tilting.group
            wide = task.work.method != Method.SEARCH and task.work.samples > 64 * _FEWEST_THREADS
            threads += task.work.samples if wide or not group else group
        return self._insists or threads >= _FEWEST_THREADS

    def _prepare_wave(self, wave: Sequence[Task], suits: bool) -> Callable[[], list[Entry]]:
        return self._start(self._enter, wave if suits else [])

    def _enter(self, task: Task) -> Entry:
        prepared = self._prepare(task, time.monotonic(), not self._sampler.encodes)
        entry = Entry(task, prepared)
        if prepared is None or not prepared.learned or not fits_float32(prepared.terrain):
            return entry
        kind = _chain_type(task)
        work = task.work
        n = len(prepared.terrain.graph.scale)
        samples = work.samples
        if work.method == Method.SEARCH:
            affordable = task.seconds(time.monotonic()) / (SECONDS_PER_SAMPLED_STOP * n)
            samples = samples if work.probe else max(int(min(samples, affordable)), 1)
        features = describe(*prepared.terrain) if self._sampler.encodes else None
        chain = kind(prepared, cast(RouteProgress | None, task.start), work, self._ticket)
        entry.order = Order(chain, *kind.wants(n, samples, work.probe), features)
        return entry

    def _sample(self, entries: Sequence[Entry]) -> None:
        orders: dict[str, list[Order]] = defaultdict(list)
        for entry in entries:
            if entry.order is not None:
                orders[entry.task.instance.problem].append(entry.order)
        stop_at = time.monotonic() + self._wave_seconds([entry.task for entry in entries])
        left = sum(map(len, orders.values()))
        for problem, some in orders.items():
            now = time.monotonic()
            self._sampler.fill(
                problem, some, now + (stop_at - now) * len(some) / left, self._ticket
            )
            left -= len(some)

    def _finish(self, entry: Entry) -> Outcome:
        started = time.monotonic()
        return self._conclude(entry.task, self._go_on(entry, started), started)

    def _go_on(self, entry: Entry, started: float) -> Outcome:
        """From what the GPU drew, if anything."""
        task, prepared, order = entry.task, entry.prepared, entry.order
        entry.prepared = entry.order = None  # A finished wave holds no encodings.
        if order is None or not order.drawn:
            return self._spend(task, prepared, started)
        chain, (metric, _, rules, _) = order.chain, order.chain.terrain
        routes = [appraised(metric, rules, stops) for stops in order.routes.values()]
        if routes[0][1] >= rules.ceiling > min(order.routes):  # Float32 misjudged a limit.
            return self._spend(task, prepared, started)
        for stops, cost in routes:
            chain.offer(stops, cost)
        work, left = task.work, task.work.samples - order.drawn
        if work.method != Method.SEARCH or not left:
            return replace(chain.outcome(order.drawn, 0), gpu_rollouts=order.drawn)
        drawn = chain.outcome(0, 0)
        start = replace(
            cast(RouteProgress, drawn.progress),
            elites=tuple(chain.elites),
            drawn=tuple(stops for stops, _ in routes),
        )
        rest = replace(task, start=start, work=replace(work, key=work.key ^ 1, samples=left))
        outcome = self._spend(rest, prepared, started)
        if outcome.evidence and drawn.evidence:
            evidence = outcome.evidence._replace(rollout=drawn.evidence.rollout)
            outcome = replace(outcome, evidence=evidence)
        rollouts = outcome.rollouts + order.drawn
        return replace(outcome, rollouts=rollouts, gpu_rollouts=order.drawn, seconds=0.0)


def _chain_type(task: Task) -> type[Chain]:
    assert isinstance(task.problem, SampledProblem)
    return task.problem.chain(task.work.method)


def _waves(tasks: Sequence[Task]) -> Iterator[Sequence[Task]]:
    first = stops = 0
    for index, task in enumerate(tasks, 1):
        stops += task.problem.size(task.instance)
        if stops >= _WAVE_STOPS or index == len(tasks):
            yield tasks[first:index]
            first, stops = index, 0


def _seconds_to_prepare(wave: Sequence[Task]) -> float:
    return sum(task.problem.seconds_to_prepare(task.instance) for task in wave)
