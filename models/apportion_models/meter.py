"""Charges rollouts and search moves to one order of work, and paces a search to fit it."""

import math
import time

from apportion_models.control import Control
from apportion_models.problem import SECONDS_PER_SAMPLED_STOP, Work

_SLICE_SECONDS, _TIMED_SLICE_SECONDS = 0.02, 0.002  # Between looks at the clock.
_SHORTEST_SLICE_SECONDS = 2e-5
_RATE_MEMORY = 0.8
# A step this much late was held up. Cutting a short search off while it is hot would lose far more
# than the tasks after it lose by sharing the delay.
_STALL_FACTOR, _STALL_SECONDS = 2, 6e-4
_ROLLOUTS_PER_SEARCH_SAMPLE = 5


class Meter:
    """Progress runs from 0 to 1, by samples or by the clock, whichever is further on.

    Without a time to stop, nothing here depends on a clock.
    """

    def __init__(self, work: Work, control: Control, moves_per_sample: int, stops: int) -> None:
        self.rollouts = self.moves = 0
        self._work, self._control, self._per_sample = work, control, moves_per_sample
        self._stop_at, self._grace = work.stop_at, work.grace
        self._started = self._last_charge = time.monotonic()
        seconds = work.seconds_per_sample or SECONDS_PER_SAMPLED_STOP * stops
        seconds_per_move = seconds / moves_per_sample
        # A recent stretch of moves, and its time. It starts as a guess.
        self._recent_moves, self._recent_seconds = 1e-4 / seconds_per_move, 1e-4
        self._seconds_per_rollout = SECONDS_PER_SAMPLED_STOP * stops / _ROLLOUTS_PER_SEARCH_SAMPLE

    @property
    def search_samples(self) -> int:
        return min(-(-self.moves // self._per_sample), self._work.samples - self.rollouts)

    @property
    def samples_left(self) -> int:
        return self._work.samples - self.rollouts - self.search_samples

    @property
    def progress(self) -> float:
        if self._control.is_stopped:
            return 1.0
        share = (self.rollouts + self.moves / self._per_sample) / self._work.samples
        if self._stop_at is None:
            return share
        now = time.monotonic() + _SHORTEST_SLICE_SECONDS
        return max(share, (now - self._started) / max(self._stop_at - self._started, 1e-9))

    def after(self, share: float) -> float:
        """The progress at which `share` of what is left will be spent."""
        return 1 - (1 - share) * max(1 - self.progress, 0)

    def part(self, share: float, key: int) -> Work:
        """An order for `share` of what is left. Its caller charges what it used."""
        now, stop_at = time.monotonic(), self._stop_at
        stop_at = None if stop_at is None else now + share * (stop_at - now)
        return Work(self._work.method, key, int(share * self.samples_left), stop_at)

    def rollouts_left(self) -> int:
        if self._stop_at is None:
            return self.samples_left
        seconds = self._stop_at - time.monotonic()
        return min(self.samples_left, int(seconds / self._seconds_per_rollout))

    def moves_until(self, progress: float) -> int:
        moves = (progress * self._work.samples - self.rollouts) * self._per_sample - self.moves
        if self._stop_at is not None:
            end = self._started + progress * (self._stop_at - self._started)
            moves = min(moves, (end - time.monotonic()) * self._rate)
        return max(math.ceil(moves), 1)

    def affordable(self, moves_each: float) -> int:
        """How many starts could still be drawn, and given that many moves each."""
        return int(self.moves_until(1.0) / (self._per_sample + moves_each))

    def slice(self, progress: float = 1.0) -> int:
        """The moves of the next call to a kernel."""
        seconds = _SLICE_SECONDS if self._stop_at is None else _TIMED_SLICE_SECONDS
        return min(self.moves_until(progress), math.ceil(seconds * self._rate))

    def charge(self, moves: int = 0, rollouts: int = 0) -> None:
        self._control.pause()
        self.moves, self.rollouts = self.moves + moves, self.rollouts + rollouts
        if self._stop_at is not None:
            now = time.monotonic()
            expected = moves / self._rate + rollouts * self._seconds_per_rollout
            delay = min(now - self._last_charge - expected, self._grace)
            if delay > _STALL_FACTOR * expected + _STALL_SECONDS:
                self._started, self._stop_at = self._started + delay, self._stop_at + delay
                self._grace -= delay
            elif not rollouts:
                self._recent_moves = _RATE_MEMORY * self._recent_moves + moves
                self._recent_seconds = _RATE_MEMORY * self._recent_seconds + now - self._last_charge
            self._last_charge = now

    @property
    def _rate(self) -> float:
        return self._recent_moves / self._recent_seconds
