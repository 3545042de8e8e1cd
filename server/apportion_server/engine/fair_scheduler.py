"""Shares a solver's workers fairly among its requests, a few milliseconds at a time.

Each request runs on threads of its own, and a thread works only while it has a turn. Turns
go to the requests that have had least. One that loses its turn waits at the end of its slice, but
the winner starts at once, so a step that cannot be sliced delays nobody.
"""

import math
import threading
import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class FairnessParams:
    """In seconds."""

    tick: float = 0.004
    """Between two dealings of the turns, while threads wait."""
    head_start: float = 0.05
    """By which a new request is ahead, so that a small one never waits."""
    kept_for: float = 0.01
    """A thread keeps its turn until it is this far ahead, so that small requests run unbroken."""
    last_moments: float = 0.01
    """A request this near its end runs, with a turn or without."""


PARAMS = FairnessParams()


@dataclass(eq=False)
class RequestUsage:
    """A request's standing."""

    ends_at: float = math.inf
    used: float | None = None
    """Seconds of turns, on a scale that all requests share."""


@dataclass(eq=False)
class ThreadTurn:
    """A thread's place among those that want to work."""

    usage: RequestUsage
    used: float = 0.0
    """Of its present turn."""
    is_running: threading.Event = field(default_factory=threading.Event)

    def rank(self) -> float:
        """Lowest first. Its own use counts too, so that one request's threads take turns."""
        return (self.usage.used or 0.0) + self.used - PARAMS.kept_for * self.is_running.is_set()


class FairScheduler:
    def __init__(self, workers: int) -> None:
        self._workers, self._turns = workers, list[ThreadTurn]()
        self._lock, self._dealt, self._floor = threading.Lock(), 0.0, 0.0
        self._ticker: threading.Thread | None = None

    def join(self, turn: ThreadTurn) -> None:
        with self._lock:
            self._charge()
            least = self._floor - PARAMS.head_start
            turn.usage.used = least if turn.usage.used is None else max(turn.usage.used, least)
            self._turns.append(turn)
            self._deal()
        turn.is_running.wait()

    def leave(self, turn: ThreadTurn) -> None:
        with self._lock:
            self._charge()
            self._turns.remove(turn)
            turn.is_running.clear()
            self._deal()

    def _charge(self) -> None:
        now = time.monotonic()
        for turn in self._turns:
            if turn.is_running.is_set():
                turn.used = min(turn.used + now - self._dealt, 2 * PARAMS.kept_for)
                turn.usage.used = (turn.usage.used or 0.0) + now - self._dealt
        # The floor keeps pace with a fair share, so a stream of new requests starves no old one.
        if len(self._turns) > self._workers:
            self._floor += (now - self._dealt) * self._workers / len(self._turns)
        elif self._turns:
            self._floor = max(self._floor, min(turn.usage.used or 0.0 for turn in self._turns))
            for turn in self._turns:  # Turns that nobody else wanted leave no debt.
                turn.usage.used = self._floor
        self._dealt = now

    def _deal(self) -> None:
        self._turns.sort(key=ThreadTurn.rank)
        for rank, turn in enumerate(self._turns):
            if rank < self._workers or turn.usage.ends_at < self._dealt + PARAMS.last_moments:
                turn.is_running.set()
            else:
                turn.is_running.clear()
                turn.used = 0.0
        if len(self._turns) > self._workers and self._ticker is None:
            self._ticker = threading.Thread(target=self._tick, name="apportion-turns", daemon=True)
            self._ticker.start()

    def _tick(self) -> None:
        while True:
            time.sleep(PARAMS.tick)
            with self._lock:
                self._charge()
                self._deal()
                if len(self._turns) <= self._workers:
                    self._ticker = None
                    return
