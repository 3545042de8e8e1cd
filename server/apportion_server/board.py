"""The best answers so far of a request that is streamed. Workers only post; the reader verifies."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from apportion.messages import Gain, Response, Result, Status
from apportion_models.kernels.jit import Array
from apportion_models.problem import Outcome, Progress, UnsolvedError
from apportion_models.progress import RouteProgress
from apportion_server.job import Job

_SHORTEST_WAIT, _LONGEST_WAIT = 0.02, 1.0
_WAIT_SHARE, _REST = 0.1, 10  # Of the time so far, and times what a response took to make.


class Board:
    def __init__(self) -> None:
        self._entries: Sequence[Job | Result] = ()
        self._results: list[Result] = []
        self._posted: dict[int, Progress] = {}
        self._read: dict[int, Progress] = {}
        self._shown: set[int] = set()
        self._rollouts, self._search_samples = Counter[int](), Counter[int]()
        self._arrived, self._device, self._cost = time.monotonic(), "cpu", 0.0

    def open(self, entries: Sequence[Job | Result], arrived: float, device: str) -> None:
        self._results = [
            Result(each.instance.id, Status.NOT_FOUND, "no solution has been found yet")
            if isinstance(each, Job)
            else each
            for each in entries
        ]
        self._entries, self._arrived, self._device = entries, arrived, device

    def is_due(self, instance: int) -> bool:
        """Once for each response, which bounds what a search spends on showing its routes."""
        return instance not in self._shown

    def show(self, instance: int, stops: Array, cost: float) -> None:
        self._shown.add(instance)
        self.post(instance, Outcome(RouteProgress(stops, cost)))

    def post(self, instance: int, outcome: Outcome) -> None:
        progress = outcome.progress
        self._rollouts[instance] += outcome.rollouts
        self._search_samples[instance] += outcome.search_samples
        if instance not in self._posted or progress.cost < self._posted[instance].cost:
            self._posted[instance] = progress

    @property
    def wait(self) -> float:
        """Seconds until the next look."""
        usual = _WAIT_SHARE * (time.monotonic() - self._arrived)
        return max(min(usual, _LONGEST_WAIT), _SHORTEST_WAIT, _REST * self._cost)

    def look(self) -> Response | None:
        """None if nothing has improved since the last look."""
        started, posted, self._shown = time.monotonic(), dict(self._posted), set()
        fresh = [item for item in posted.items() if self._read.get(item[0]) is not item[1]]
        self._read = posted
        if not sum(self._take(*item) for item in fresh):
            return None
        results = tuple(
            replace(
                result, rollouts=self._rollouts[index], search_samples=self._search_samples[index]
            )
            for index, result in enumerate(self._results)
        )
        self._cost = time.monotonic() - started
        return Response(results, time.monotonic() - self._arrived, Gain(), self._device)

    def _take(self, index: int, progress: Progress) -> bool:
        job, old = self._entries[index], self._results[index]
        assert isinstance(job, Job)
        with suppress(UnsolvedError):
            new = job.problem.verify(job.instance, progress)
            gain = (new.objective - old.objective) * (1 if job.problem.maximises else -1)
            if old.status != Status.SOLVED or gain > 1e-12 * old.objective:
                self._results[index] = new
        return self._results[index] is not old
