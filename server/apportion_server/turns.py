"""Shares a solver's workers fairly among its requests, a few milliseconds at a time.

Each request runs on threads of its own, and a thread works only while it has a turn. Turns go to
the requests that have had least. One that loses its turn waits at the end of its slice, but the
winner starts at once, so a step that cannot be sliced delays nobody.
"""

import math
import threading
import time
from dataclasses import dataclass, field

_TICK = 0.004
_HEAD_START = 0.05  # Seconds of work by which a new request is ahead, so a small one never waits.
_KEPT_FOR = 0.01  # A thread keeps its turn until it is this far ahead, so small ones run unbroken.
_LAST_MOMENTS = 0.01  # A request this near its end runs, with a turn or without.


@dataclass(eq=False)
class Share:
    """A request's standing."""

    ends_at: float = math.inf
    used: float | None = None
    """Seconds of turns, on a scale that all requests share."""


@dataclass(eq=False)
class Seat:
    """A thread's."""

    share: Share
    used: float = 0.0
    """Of its present turn."""
    has_turn: threading.Event = field(default_factory=threading.Event)

    def rank(self) -> float:
        """Lowest first. Its own use counts too, so that one request's threads take turns."""
        return (self.share.used or 0.0) + self.used - _KEPT_FOR * self.has_turn.is_set()


class Turns:
    def __init__(self, workers: int) -> None:
        self._workers, self._seats = workers, list[Seat]()
        self._lock, self._dealt, self._floor = threading.Lock(), 0.0, 0.0
        self._ticker: threading.Thread | None = None

    def join(self, seat: Seat) -> None:
        with self._lock:
            self._charge()
            least = self._floor - _HEAD_START
            seat.share.used = least if seat.share.used is None else max(seat.share.used, least)
            self._seats.append(seat)
            self._deal()
        seat.has_turn.wait()

    def leave(self, seat: Seat) -> None:
        with self._lock:
            self._charge()
            self._seats.remove(seat)
            seat.has_turn.clear()
            self._deal()

    def _charge(self) -> None:
        now = time.monotonic()
        for seat in self._seats:
            if seat.has_turn.is_set():
                seat.used = min(seat.used + now - self._dealt, 2 * _KEPT_FOR)
                seat.share.used = (seat.share.used or 0.0) + now - self._dealt
        # The floor keeps pace with a fair share, so a stream of new requests starves no old one.
        if len(self._seats) > self._workers:
            self._floor += (now - self._dealt) * self._workers / len(self._seats)
        elif self._seats:
            self._floor = max(self._floor, min(seat.share.used or 0.0 for seat in self._seats))
            for seat in self._seats:  # Turns that nobody else wanted leave no debt.
                seat.share.used = self._floor
        self._dealt = now

    def _deal(self) -> None:
        self._seats.sort(key=Seat.rank)
        for rank, seat in enumerate(self._seats):
            if rank < self._workers or seat.share.ends_at < self._dealt + _LAST_MOMENTS:
                seat.has_turn.set()
            else:
                seat.has_turn.clear()
                seat.used = 0.0
        if len(self._seats) > self._workers and self._ticker is None:
            self._ticker = threading.Thread(target=self._tick, name="apportion-turns", daemon=True)
            self._ticker.start()

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                self._charge()
                self._deal()
                if len(self._seats) <= self._workers:
                    self._ticker = None
                    return
