"""Runs tasks on a pool of threads. The kernels and the encoder release the GIL."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from apportion_models.bundle import Encoder
from apportion_models.problem import Outcome, Work
from apportion_server.tasks import HELD_STOPS, Task, verified
from apportion_server.ticket import Ticket

# Among many tasks, one that is held up may take this share of the time left from those that follow.
_LENDABLE = 0.02
_OF_LATER_TASKS = 0.2  # Among fewer, it may double its time, out of this share of theirs.
_MARGIN_GAIN, _PACE_GAIN = 0.02, 0.2
_FEWEST_COUNTED, _MOST_COUNTED = 20, 500  # Samples.
Item = TypeVar("Item")
Made = TypeVar("Made")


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
        # What tasks tend to overrun by. It is kept back, or the last of many would get no time.
        self._margin = 0.0
        self._paces = defaultdict[str, float](lambda: 1.0)  # By problem, over the tasks' guesses.

    def size_up(self, seconds: float) -> None:
        """The pool is the same for any request."""

    def run(self, tasks: Sequence[Task]) -> list[Outcome]:
        self._waiting = Counter(task.index for task in tasks)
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

    def _start(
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
        return self._conclude(
            task, self._spend(task, self._prepare(task, started), started), started
        )

    def _conclude(self, task: Task, outcome: Outcome, started: float) -> Outcome:
        outcome = verified(task, outcome)
        if board := self._ticket.board:
            board.post(task.index, outcome)
        if task.deadline is not None and task.time_share < _LENDABLE:
            slot = task.time_share * (task.deadline - started)
            over = min(time.monotonic() - started - slot, slot)
            self._margin = max(self._margin + _MARGIN_GAIN * over, 0.0)
        return outcome

    def _seconds(self, task: Task, started: float) -> float:
        seconds = task.seconds(started)
        return max(seconds - self._margin, seconds / 2)

    def _prepare(self, task: Task, started: float, on_cpu: bool = True) -> Any | None:
        with self._locks[task.index]:  # Chains of one instance wait for the first to prepare it.
            prepared = self._prepared.get(task.index) if task.work.samples else None
            if prepared is None and task.work.samples and not self._ticket.is_stopped:
                left = started + self._seconds(task, started) - time.monotonic()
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
        if task.deadline is None:
            return task.problem.spend(prepared, task.start, task.work, self._ticket)
        kind, guess = task.instance.problem, task.work.seconds_per_sample
        work = self._timed(task, started, guess * self._paces[kind])
        outcome = task.problem.spend(prepared, task.start, work, self._ticket)
        if (samples := outcome.rollouts + outcome.search_samples) >= _FEWEST_COUNTED:
            pace = min(outcome.seconds / samples / guess, 2 * self._paces[kind])
            self._paces[kind] += _PACE_GAIN * (pace - self._paces[kind])
        return outcome

    def _timed(self, task: Task, started: float, per_sample: float) -> Work:
        """A short search does better by a count of samples than against the clock. So a task that
        can borrow time gets the count that should fit, and the clock only as a backstop."""
        assert task.deadline is not None
        seconds, now, share = self._seconds(task, started), time.monotonic(), task.time_share
        lendable = max(_LENDABLE - share, min(share, _OF_LATER_TASKS * (1 - share)))
        grace = lendable * max(task.deadline - now, 0)
        held_up = min(max(now - started - task.problem.seconds_to_prepare(task.instance), 0), grace)
        stop_at, grace = started + seconds + held_up, grace - held_up
        count = int((stop_at - now) / per_sample)
        if _FEWEST_COUNTED <= count <= _MOST_COUNTED and grace > (stop_at - now) / 2:
            samples = min(count, task.work.samples)
            return replace(task.work, samples=samples, stop_at=stop_at + grace)
        return replace(task.work, stop_at=stop_at, grace=grace)
