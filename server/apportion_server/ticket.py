"""One request's hold on a solver: when it must end, its turns, and who watches it."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from apportion.messages import StopReason
from apportion_models.control import Control
from apportion_models.kernels.jit import Array
from apportion_server.board import Board
from apportion_server.turns import Seat, Share, Turns


class AbandonedError(Exception):
    """Nobody is waiting for the answer."""


class Ticket(Control):
    """`arrived` starts the request's clock. By `deadline`, the best so far must be ready. Both are
    on the clock of `time.monotonic`."""

    def __init__(
        self, arrived: float | None = None, deadline: float = math.inf, board: Board | None = None
    ) -> None:
        self.arrived = time.monotonic() if arrived is None else arrived
        self.deadline, self.board = deadline, board
        self.reason: StopReason | None = None
        self.is_narrow = False
        """Whether to stay on one thread, since every other worker has a request of its own."""
        self.turns: Turns | None = None
        self._share, self._thread, self._is_abandoned = Share(), threading.local(), False
        self._stop_at = deadline

    def stop(self, reason: StopReason = StopReason.CANCELLED) -> None:
        """End the request with its best answers so far. Any thread may call it."""
        self.reason, self._share.ends_at = self.reason or reason, 0.0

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
        self._share.ends_at = 0.0 if self.reason else min(stop_at, limit)

    @property
    def is_stopped(self) -> bool:  # type: ignore[override]
        if self.reason is None and self._stop_at < math.inf and time.monotonic() > self._stop_at:
            self.stop(StopReason.DEADLINE)
        return self.reason is not None

    def pause(self) -> None:
        if (seat := getattr(self._thread, "seat", None)) and not seat.has_turn.is_set():
            seat.has_turn.wait()
        if self._is_abandoned:
            raise AbandonedError

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Around a thread's work for this request."""
        if self.turns is None:
            yield
            return
        self._thread.seat = seat = Seat(self._share)
        self.turns.join(seat)
        try:
            yield
        finally:
            self._thread.seat = None
            self.turns.leave(seat)

    @contextmanager
    def resting(self) -> Iterator[None]:
        """Around a wait within a turn, which goes to others meanwhile."""
        if self.turns is None or not (seat := getattr(self._thread, "seat", None)):
            yield
            return
        self.turns.leave(seat)
        try:
            yield
        finally:
            self.turns.join(seat)

    def is_due(self, instance: int) -> bool:
        return self.board is not None and self.board.is_due(instance)

    def show(self, instance: int, stops: Array, cost: float) -> None:
        if self.board:
            self.board.show(instance, stops, cost)
