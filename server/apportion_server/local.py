"""Runs tasks on a pool of threads. The kernels and the encoder release the GIL."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from apportion_models.bundle import Encoder
from apportion_models.problem import Outcome
from apportion_server.pacing import Pacer
from apportion_server.tasks import HELD_STOPS, Task, verified
from apportion_server.ticket import Ticket


class LocalExecutor:
    """`prepared` holds the encodings by instance, if they are to outlive this executor."""

    device = "cpu"

    def __init__(
        self,
        pool: ThreadPoolExecutor,
        workers: int,
        encoders: Mapping[str, Encoder],
        ticket: Ticket,
        prepared: dict[int, Any] | None = None,
    ) -> None:
        self.pool, self._encoders, self._ticket = pool, encoders, ticket
        self.workers = 1 if ticket.is_narrow else workers
        self._prepared = {} if prepared is None else prepared
        self._held: set[int] = set()
        self._held_stops = 0
        self._locks: dict[int, threading.Lock] = {}
        self._waiting: Counter[int] = Counter()
        self._pacer = Pacer()

    def size_up(self, seconds: float) -> None:
        """The pool is the same for any request."""

    def run(self, tasks: Sequence[Task]) -> list[Outcome]:
        self._waiting, self._pacer = Counter(task.index for task in tasks), Pacer()
        for task in tasks:
            self._locks.setdefault(task.index, threading.Lock())
            stops = self._held_stops + task.problem.size(task.instance)
            fits = stops <= HELD_STOPS or not self._held
            if task.again and fits and task.index not in self._held:
                self._held.add(task.index)
                self._held_stops = stops
        try:
            return self._run_all(tasks)
        except BaseException:
            self._ticket.abandon()
            raise

    def forget(self) -> None:
        self._prepared.clear()
        self._held.clear()
        self._held_stops = 0

    def close(self) -> None:
        self.forget()

    def _run_all(self, tasks: Sequence[Task]) -> list[Outcome]:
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
                self._ticket.pause()
                made[index] = function(item)

        def work_in_turn() -> None:
            with self._ticket.turn():
                work()

        count = min(self.workers, len(items)) - joins
        lanes = [self.pool.submit(work_in_turn) for _ in range(count)]

        def finish() -> list[Made]:
            if joins:
                work()
            if lanes:
                with self._ticket.resting():
                    for lane in lanes:
                        lane.result()
            return [made[index] for index in range(len(items))]

        return finish

    def _run(self, task: Task) -> Outcome:
        started = time.monotonic()
        outcome = self._spend(task, self._prepare(task, started), started)
        return self._conclude(task, outcome, started)

    def _conclude(self, task: Task, outcome: Outcome, started: float) -> Outcome:
        outcome = verified(task, outcome)
        if board := self._ticket.board:
            board.post(task.index, outcome)
        self._pacer.learn(task, outcome, started)
        return outcome

    def _prepare(self, task: Task, started: float, on_cpu: bool = True) -> Any | None:
        with self._locks[task.index]:  # Chains of one instance wait for the first to prepare it.
            prepared = self._prepared.get(task.index) if task.work.samples else None
            if prepared is None and task.work.samples and not self._ticket.is_stopped:
                left = started + self._pacer.seconds(task, started) - time.monotonic()
                encoder = self._encoders[task.instance.problem]
                prepared = task.problem.prepare(task.instance, encoder, left, on_cpu)
                self._prepared[task.index] = prepared
            self._waiting[task.index] -= 1
            if not self._waiting[task.index] and task.index not in self._held:
                self._prepared.pop(task.index, None)
        return prepared

    def _spend(self, task: Task, prepared: Any | None, started: float) -> Outcome:
        if prepared is None:
            return Outcome(task.start or task.problem.construct(task.instance))
        work = self._pacer.work(task, started)
        return task.problem.spend(prepared, task.start, work, self._ticket)
