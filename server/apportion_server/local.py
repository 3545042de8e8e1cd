"""Runs tasks on a pool of threads. The kernels and the encoder release the GIL."""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from apportion_models.bundle import Encoder
from apportion_models.problem import Outcome
from apportion_server.tasks import Task

HELD_STOPS = 100_000
"""Encodings are kept between rounds for this many stops, about 200 MB. Others are made again."""


class LocalExecutor:
    def __init__(
        self,
        pool: ThreadPoolExecutor,
        workers: int,
        encoders: Mapping[str, Encoder],
        cancelled: threading.Event,
    ) -> None:
        self.workers = workers
        self._pool, self._encoders, self._cancelled = pool, encoders, cancelled
        self._prepared: dict[int, Any] = {}
        self._held: set[int] = set()
        self._held_stops = 0
        self._locks: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._waiting: Counter[int] = Counter()

    def run(self, tasks: Sequence[Task]) -> list[Outcome]:
        self._waiting = Counter(task.index for task in tasks)
        for task in tasks:
            stops = self._held_stops + task.problem.size(task.instance)
            if (
                task.again
                and task.index not in self._held
                and (stops <= HELD_STOPS or not self._held)
            ):
                self._held.add(task.index)
                self._held_stops = stops
        locks = [self._locks[task.index] for task in tasks]
        try:
            return list(self._pool.map(self._run, tasks, locks))
        except BaseException:
            self._cancelled.set()
            raise

    def forget(self) -> None:
        self._prepared.clear()

    def _run(self, task: Task, lock: threading.Lock) -> Outcome:
        work, seconds, now = task.work, math.inf, time.monotonic()
        if task.deadline is not None:
            seconds = task.time_share * (task.deadline - now)
            work = replace(work, stop_at=now + seconds)
        with lock:  # Chains of one instance wait for the first to prepare it.
            prepared = self._prepared.get(task.index)
            if prepared is None and not self._cancelled.is_set():
                encoder, left = self._encoders[task.problem.name], now + seconds - time.monotonic()
                prepared = task.problem.prepare(task.instance, encoder, left)
                self._prepared[task.index] = prepared
            self._waiting[task.index] -= 1
            if not self._waiting[task.index] and task.index not in self._held:
                self._prepared.pop(task.index, None)
        if prepared is None:
            return Outcome(task.start or task.problem.construct(task.instance))
        return task.problem.spend(prepared, task.start, work, self._cancelled)
