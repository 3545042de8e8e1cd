"""Runs tasks on a pool of threads. The kernels and the encoder release the GIL."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from apportion_models.budgets import Budgets, lendable
from apportion_models.problem import Outcomes, TimeLimit
from apportion_server.engine.context import RequestContext
from apportion_server.engine.paces import Paces
from apportion_server.engine.tasks import HELD_SIZE, Task, TaskResult


class LocalExecutor:
    """`compiled` holds the blocks by number, if they are to outlive this executor."""

    device = "cpu"

    def __init__(
        self,
        pool: ThreadPoolExecutor,
        workers: int,
        policies: Mapping[str, Any],
        paces: Paces,
        context: RequestContext,
        compiled: dict[int, Any] | None = None,
    ) -> None:
        self.pool, self._policies, self._paces, self._context = pool, policies, paces, context
        self.workers = 1 if context.is_narrow else workers
        self._compiled = {} if compiled is None else compiled
        self._held: set[int] = set()
        self._held_size = 0.0
        self._locks: dict[int, threading.Lock] = {}
        self._waiting: Counter[int] = Counter()

    def size_up(self, seconds: float) -> None:
        """The pool is the same for any request."""

    def run(self, tasks: Sequence[Task]) -> list[TaskResult]:
        self._waiting = Counter(task.block.number for task in tasks)
        for task in tasks:
            self._locks.setdefault(number := task.block.number, threading.Lock())
            if task.again and number not in self._held:
                size = self._held_size + task.block.estimates.sizes.sum()
                if size <= HELD_SIZE or not self._held:
                    self._held.add(number)
                    self._held_size = size
        try:
            return self._run_all(tasks)
        except BaseException:
            self._context.abandon()
            raise

    def report(self, task: Task, outcomes: Outcomes) -> None:
        """Tell the pace and the stream of a task that has ended, here or elsewhere."""
        self._paces.observe(task, outcomes)
        if incumbents := self._context.incumbents:
            incumbents.post(task.budgets.indices, outcomes, task.budgets.leg is None)

    def forget(self) -> None:
        self._compiled.clear()
        self._held.clear()
        self._held_size = 0.0

    def close(self) -> None:
        self.forget()

    def _run_all(self, tasks: Sequence[Task]) -> list[TaskResult]:
        return self._start(self._run, tasks, joins=True)()

    def _start[Item, Made](
        self, function: Callable[[Item], Made], items: Sequence[Item], joins: bool = False
    ) -> Callable[[], list[Made]]:
        """Begin the items in order, and return a way to wait for them all. If this thread `joins`
        in, it is one of the lanes. They take items from one queue, since a future for each would
        wake this thread each time, and hold up the GIL."""
        queue, made = iter(enumerate(items)), dict[int, Made]()

        def work() -> None:
            for index, item in queue:
                self._context.pause()
                made[index] = function(item)

        def work_in_turn() -> None:
            with self._context.turn():
                work()

        count = min(self.workers, len(items)) - joins
        lanes = [self.pool.submit(work_in_turn) for _ in range(count)]

        def finish() -> list[Made]:
            if joins:
                work()
            if lanes:
                with self._context.resting():
                    for lane in lanes:
                        lane.result()
            return [made[index] for index in range(len(items))]

        return finish

    def _run(self, task: Task) -> TaskResult:
        started = time.monotonic()
        return self._conclude(task, self._improve(task, self._compile(task, started), started))

    def _compile(self, task: Task, started: float, encodes: bool = True) -> Any | None:
        """None for a task that is to draw no samples."""
        block, data = task.block, None
        with self._locks[block.number]:  # Tasks of one block wait for the first to compile it.
            if task.budgets.samples.any():
                data = self._compiled.get(block.number)
                if data is None and not self._context.is_stopped:
                    policy, limit = self._policies[block.problem.name], self._limit(task, started)
                    data = block.problem.compile(block.instances, policy, limit, encodes)
                    self._compiled[block.number] = data
            self._waiting[block.number] -= 1
            if not self._waiting[block.number] and block.number not in self._held:
                self._compiled.pop(block.number, None)
        return data

    def _improve(self, task: Task, data: Any | None, started: float) -> Outcomes:
        problem, starts = task.block.problem, list(task.starts)
        if data is not None:
            return problem.improve(
                data, task.rows, starts, self._budgets(task, started), self._context
            )
        missing = [place for place, start in enumerate(starts) if start is None]
        instances = [task.block.instances[row] for row in task.rows[missing].tolist()]
        for place, solution in zip(missing, problem.construct(instances), strict=True):
            starts[place] = solution
        return Outcomes.blank(starts, task.budgets.probe)

    def _budgets(self, task: Task, started: float) -> Budgets:
        """With their time. If compiling was held up, the tasks that follow share that delay."""
        budgets, now = task.budgets, time.monotonic()
        if budgets.deadline == math.inf:
            return budgets
        delay = max(now - started - task.block.estimates.to_compile.sum(), 0)
        borrowed = min(delay, lendable(task.time_share) * max(budgets.deadline - now, 0))
        pace = self._paces.factor(task.block.problem.name, budgets.method)
        return replace(
            budgets,
            seconds_per_sample=pace * budgets.seconds_per_sample,
            stop_at=started + task.seconds(started) + borrowed,
            deadline=budgets.deadline - task.seconds_to_verify,
        )

    def _conclude(self, task: Task, outcomes: Outcomes) -> TaskResult:
        places = np.flatnonzero(task.verifies).tolist()
        instances = [task.block.instances[row] for row in task.rows[places].tolist()]
        results = task.block.problem.verify(instances, [outcomes.solutions[i] for i in places])
        self.report(task, outcomes)
        return TaskResult(outcomes, results)

    def _limit(self, task: Task, started: float) -> TimeLimit | None:
        """Of the whole block. Its other instances are taken to have as much time, for their sizes,
        as the task's own."""
        if task.budgets.deadline == math.inf:
            return None
        left, usual = (
            started + task.seconds(started) - time.monotonic(),
            task.block.estimates.to_compile,
        )
        seconds = float(left * usual.sum() / usual[task.rows].sum())
        return TimeLimit(seconds, self._paces.of_compiling(task.block.problem.name))
