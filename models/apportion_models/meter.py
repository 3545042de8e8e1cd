"""Charges rollouts and search moves to one allowance, and paces a search to fit it."""

import math
import time
from typing import NamedTuple

from apportion_models.arrays import Key
from apportion_models.budgets import NO_INSTANCE, Allowance
from apportion_models.control import Control
from apportion_models.pace import Pace
from apportion_models.structure import Structure


class SliceParams(NamedTuple):
    """A search runs in slices, between which it looks at the clock and the control."""

    seconds: float = 0.02
    timed_seconds: float = 0.002
    """Under a time limit."""
    shortest_seconds: float = 2e-5
    """With less left than this, the time is up."""
    stall_factor: float = 2
    stall_seconds: float = 6e-4
    """A slice that is late by that many times its length, and by this much more, was held up."""
    pace_trust: float = 1e-4
    pace_memory: float = 0.01
    """Of the search's own `Pace`, which starts as the solver's and soon follows the instance."""
    seconds_per_stop: float = 1.1e-6
    """About what a sample of search takes, where there is no better guess."""
    rollouts_per_sample: int = 5
    """In the time of a sample of search."""


SLICES = SliceParams()


class Meter(Structure):
    """Progress runs from 0 to 1, by samples or by the clock, whichever is further on.

    Without a time to stop, nothing here depends on a clock.
    """

    rollouts: int
    moves: int
    _samples: int
    _control: Control
    _per_sample: int
    _started: float
    _last_charge: float
    _stop_at: float
    _grace: float
    _seconds_per_move: float
    _seconds_per_rollout: float
    _pace: Pace

    def __init__(
        self, allowance: Allowance, control: Control, moves_per_sample: int, usual: float
    ) -> None:
        """`usual` is about the seconds of a sample of search."""
        self.rollouts = self.moves = 0
        self._samples, self._control, self._per_sample = (
            allowance.samples,
            control,
            moves_per_sample,
        )
        self._stop_at, self._grace = allowance.stop_at, allowance.grace
        self._started = self._last_charge = time.monotonic()
        self._seconds_per_move = (allowance.seconds_per_sample or usual) / moves_per_sample
        self._seconds_per_rollout = usual / SLICES.rollouts_per_sample
        self._pace = Pace(1.0, SLICES.pace_trust, SLICES.pace_memory)

    @property
    def search_samples(self) -> int:
        return min(-(-self.moves // self._per_sample), self._samples - self.rollouts)

    @property
    def samples_left(self) -> int:
        return self._samples - self.rollouts - self.search_samples

    @property
    def progress(self) -> float:
        if self._control.is_stopped:
            return 1.0
        share = (self.rollouts + self.moves / self._per_sample) / self._samples
        if self._stop_at == math.inf:
            return share
        now = time.monotonic() + SLICES.shortest_seconds
        return max(share, (now - self._started) / max(self._stop_at - self._started, 1e-9))

    def after(self, share: float) -> float:
        """The progress at which `share` of what is left will be spent."""
        return 1 - (1 - share) * max(1 - self.progress, 0)

    def part(self, share: float, key: Key) -> Allowance:
        """An allowance for `share` of what is left. Its caller charges what it used."""
        now, samples = time.monotonic(), int(share * self.samples_left)
        stop_at = now + share * (self._stop_at - now)
        return Allowance(key, samples, stop_at, False, 0.0, 0.0, NO_INSTANCE)

    def rollouts_left(self) -> int:
        if self._stop_at == math.inf:
            return self.samples_left
        seconds = self._stop_at - time.monotonic()
        return min(self.samples_left, int(seconds / self._seconds_per_rollout))

    def moves_until(self, progress: float) -> int:
        moves = (progress * self._samples - self.rollouts) * self._per_sample - self.moves
        if self._stop_at < math.inf:
            end = self._started + progress * (self._stop_at - self._started)
            moves = min(moves, (end - time.monotonic()) * self._rate)
        return max(math.ceil(moves), 1)

    def affordable(self, moves_each: float) -> int:
        """How many starts could still be drawn, and given that many moves each."""
        return int(self.moves_until(1.0) / (self._per_sample + moves_each))

    def slice(self, progress: float = 1.0) -> int:
        """The moves of the next call to a kernel."""
        seconds = SLICES.seconds if self._stop_at == math.inf else SLICES.timed_seconds
        return min(self.moves_until(progress), math.ceil(seconds * self._rate))

    def charge(self, moves: int = 0, rollouts: int = 0) -> None:
        self._control.pause()
        self.moves, self.rollouts = self.moves + moves, self.rollouts + rollouts
        if self._stop_at < math.inf:
            now = time.monotonic()
            expected = moves / self._rate + rollouts * self._seconds_per_rollout
            delay = min(now - self._last_charge - expected, self._grace)
            if delay > SLICES.stall_factor * expected + SLICES.stall_seconds:
                self._started, self._stop_at = self._started + delay, self._stop_at + delay
                self._grace -= delay
            elif not rollouts:
                self._pace.observe(now - self._last_charge, moves * self._seconds_per_move)
            self._last_charge = now

    @property
    def _rate(self) -> float:
        """Moves a second."""
        return 1 / (self._pace.factor * self._seconds_per_move)
