"""One request's hold on a solver: when it must end, its turns, and who watches it."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from apportion.messages import StopReason
from apportion_models.control import Control
from apportion_models.problem import Solution
from apportion_server.engine.fair_scheduler import FairScheduler, RequestUsage, ThreadTurn
from apportion_server.engine.incumbents import Incumbents


class AbandonedError(Exception):
    """Nobody is waiting for the answer."""


class RequestContext(Control):
    """`arrived` starts the request's clock. By `deadline`, the best so far must be ready. Both are
    on the clock of `time.monotonic`."""

    def __init__(
        self,
        arrived: float | None = None,
        deadline: float = math.inf,
        incumbents: Incumbents | None = None,
    ) -> None:
        self.arrived = time.monotonic() if arrived is None else arrived
        self.deadline, self.incumbents = deadline, incumbents
        self.reason: StopReason | None = None
        self.is_narrow = False
        """Whether to stay on one thread, since every other worker has a request of its own."""
        self.scheduler: FairScheduler | None = None
        self._usage, self._thread, self._is_abandoned = RequestUsage(), threading.local(), False
        self._stop_at = deadline

    def stop(self, reason: StopReason = StopReason.CANCELLED) -> None:
        """End the request with its best answers so far. Any thread may call it."""
        self.reason, self._usage.ends_at = self.reason or reason, 0.0

    def abandon(self) -> None:
        """End it with `AbandonedError`, as soon as possible."""
        self._is_abandoned = True
        self.stop()

    def restart(self) -> None:
        """Start the clock again, for an audit."""
        self.arrived = time.monotonic()

    def plan(self, stop_at: float, limit: float) -> None:
        """Work is cut off at `stop_at`, and means to end by itself at `limit`."""
        self._stop_at = stop_at
        self._usage.ends_at = 0.0 if self.reason else min(stop_at, limit)

    @property
    def is_stopped(self) -> bool:  # type: ignore[override]
        if self.reason is None and self._stop_at < math.inf and time.monotonic() > self._stop_at:
            self.stop(StopReason.DEADLINE)
        return self.reason is not None

    def pause(self) -> None:
        if (turn := getattr(self._thread, "turn", None)) and not turn.is_running.is_set():
            turn.is_running.wait()
        if self._is_abandoned:
            raise AbandonedError

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Around a thread's work for this request."""
        if self.scheduler is None:
            yield
            return
        self._thread.turn = turn = ThreadTurn(self._usage)
        self.scheduler.join(turn)
        try:
            yield
        finally:
            self._thread.turn = None
            self.scheduler.leave(turn)

    @contextmanager
    def resting(self) -> Iterator[None]:
        """Around a wait within a turn, which goes to others meanwhile."""
        if self.scheduler is None or not (turn := getattr(self._thread, "turn", None)):
            yield
            return
        self.scheduler.leave(turn)
        try:
            yield
        finally:
            self.scheduler.join(turn)

    def is_due(self, instance: int) -> bool:
        return self.incumbents is not None and self.incumbents.is_due(instance)

    def show(self, instance: int, solution: Solution) -> None:
        if self.incumbents:
            self.incumbents.show(instance, solution)
