"""How many samples each of some instances may spend, and by when. Times are `time.monotonic`'s."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.arrays import Integers, Key, Keys, Reals
from apportion_models.declared import jittable
from apportion_models.jit import Array


class PacingParams(NamedTuple):
    """How work that runs in turn keeps to a time limit."""

    lendable: float = 0.02
    """Among many pieces of work, one that is held up may take this share of the time that is left
    from those that follow. Cut off early, a search loses far more than they do."""
    lendable_of_later: float = 0.2
    """Among fewer, it may double its own time, out of this share of theirs."""
    fewest_counted: int = 3
    most_counted: int = 500
    """A search of this many samples does better by their count than against the clock. So it gets
    the count that should fit its time, and the clock only as a backstop."""


PACING = PacingParams()
_KEY_STEP = 2**32  # Between the keys of a chain's steps.
NO_INSTANCE = -1
"""For work on a stand-in for an instance."""


class Allowance(NamedTuple):
    """One instance's budget. While `stop_at` is infinite, it fixes the outcome."""

    key: Key
    samples: int
    stop_at: float = math.inf
    probe: bool = False
    grace: float = 0.0
    """Seconds by which `stop_at` may move, if the work is held up by something else."""
    seconds_per_sample: float = 0.0
    """A first guess, or zero. Only work against the clock may use it."""
    instance: int = NO_INSTANCE
    """By which the control knows it."""


class Allowances(NamedTuple):
    """Budgets as a kernel takes them."""

    keys: Keys
    samples: Integers
    indices: Integers
    shares: Reals
    """Of the time that is left when each one's work begins."""
    seconds_per_sample: Reals
    probe: bool
    deadline: float


class Leg(NamedTuple):
    """A stretch of one instance's work, after which its chains meet. It is for a problem that
    `works_in_parts`."""

    start: float
    end: float
    """As shares of all the work."""
    chain: int
    chains: int


@dataclass(frozen=True)
class Budgets:
    """The arrays have an entry for each instance. They are worked on in that order."""

    method: Method
    keys: Array
    """uint64, of the random numbers."""
    samples: Array
    indices: Array
    """By which the control knows the instances."""
    weights: Floats
    """In proportion to which they share the time."""
    seconds_per_sample: Floats
    """A first guess."""
    probe: bool = False
    """Whether the allocator will decide on what is seen, and later work may go on from it."""
    stop_at: float = math.inf
    """For all of them. While it is infinite, the outcome depends on no clock."""
    deadline: float = math.inf
    """Of the work that follows, from which one that is held up may borrow."""
    leg: Leg | None = None

    @classmethod
    def of(cls, method: Method, keys: Sequence[int], samples: int, probe: bool = False) -> Budgets:
        """The same samples for each key, with no time limit."""
        ones, indices = np.ones(len(keys)), np.arange(len(keys))
        return cls(
            method,
            np.array(keys, np.uint64),
            np.full(len(keys), samples),
            indices,
            ones,
            ones,
            probe,
        )

    def allowances(self) -> Allowances:
        """From now on."""
        shares, deadline = self.weights, math.inf
        if self.stop_at < math.inf:
            now, deadline = time.monotonic(), self.deadline
            widths = max(self.stop_at - now, 0) * self.weights / self.weights.sum()
            left = deadline - now - (widths.cumsum() - widths)
            shares = widths / np.maximum(left, widths + 1e-12)
        return Allowances(
            self.keys,
            self.samples,
            self.indices,
            shares,
            np.ascontiguousarray(self.seconds_per_sample),
            self.probe,
            deadline,
        )

    def seconds(self) -> Floats:
        """About what each one's work will take."""
        span = (self.stop_at - time.monotonic()) / self.weights.sum()
        return np.asarray(np.fmin(self.samples * self.seconds_per_sample, span * self.weights))


@jittable
def allowance_by_clock(allowances: Allowances, place: int) -> Allowance:
    """Take it as its work begins. It gets a share of the time that is left then, and not a
    duration, so all that follow share a delay."""
    key, samples = allowances.keys[place], int(allowances.samples[place])
    index = int(allowances.indices[place])
    if allowances.deadline == math.inf:
        return Allowance(key, samples, math.inf, allowances.probe, 0.0, 0.0, index)
    now, share = time.monotonic(), float(allowances.shares[place])
    left = max(allowances.deadline - now, 0.0)
    grace, per_sample = lendable(share) * left, float(allowances.seconds_per_sample[place])
    return Allowance(key, samples, now + share * left, allowances.probe, grace, per_sample, index)


@jittable
def allowance_at(allowances: Allowances, place: int) -> Allowance:
    """The same, but a short search gets a count of samples: see `PacingParams`."""
    timed = allowance_by_clock(allowances, place)
    key, samples, stop_at, probe, grace, per_sample, index = timed
    if stop_at == math.inf:
        return timed
    seconds = stop_at - time.monotonic()
    count = int(seconds / per_sample)
    if PACING.fewest_counted <= count <= PACING.most_counted and grace > seconds / 2:
        return Allowance(key, min(count, samples), stop_at + grace, probe, 0.0, per_sample, index)
    return timed


@jittable
def lendable(share: float) -> float:
    """What work with this share of the time left may borrow, as another share of it."""
    return max(PACING.lendable - share, min(share, PACING.lendable_of_later * (1 - share)))


@jittable
def step_key(allowance: Allowance, step: int) -> Key:
    """Of the random numbers of one of a chain's steps."""
    return np.add(allowance.key, np.uint64(step * _KEY_STEP))  # It wraps around.
