"""How many samples each of some instances may spend, and by when. Times are `time.monotonic`'s."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.jit import Array


@dataclass(frozen=True)
class PacingParams:
    """How work that runs in turn keeps to a time limit."""

    lendable: float = 0.02
    """Among many pieces of work, one that is held up may take this share of the time that is left
    from those that follow. Cut off early, a search loses far more than they do."""
    lendable_of_later: float = 0.2
    """Among fewer, it may double its own time, out of this share of theirs."""
    fewest_counted: int = 20
    most_counted: int = 500
    """A search of this many samples does better by their count than against the clock. So it gets
    the count that should fit its time, and the clock only as a backstop."""


PACING = PacingParams()


class Allowance(NamedTuple):
    """One instance's budget. Without `stop_at`, it fixes the outcome."""

    method: Method
    key: int
    samples: int
    stop_at: float | None = None
    probe: bool = False
    grace: float = 0.0
    """Seconds by which `stop_at` may move, if the work is held up by something else."""
    seconds_per_sample: float = 0.0
    """A first guess, or zero. Only work against the clock may use it."""
    instance: int | None = None
    """By which the control knows it. Work on a stand-in for an instance has none."""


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

    def allowances(self) -> Iterator[Allowance]:
        """Take each as its work begins. It gets a share of the time that is left then, and not a
        duration, so all that follow share a delay."""
        columns = self.keys.tolist(), self.samples.tolist(), self.indices.tolist()
        plain = (
            Allowance(self.method, key, samples, probe=self.probe, instance=index)
            for key, samples, index in zip(*columns, strict=True)
        )
        if self.stop_at == math.inf:
            return plain
        return map(
            self._timed, plain, self._shares(), self.seconds_per_sample.tolist(), strict=True
        )

    def _shares(self) -> list[float]:
        now = time.monotonic()
        widths = max(self.stop_at - now, 0) * self.weights / self.weights.sum()
        left = self.deadline - now - (widths.cumsum() - widths)
        return list((widths / np.maximum(left, widths + 1e-12)).tolist())

    def _timed(self, allowance: Allowance, share: float, per_sample: float) -> Allowance:
        now = time.monotonic()
        left = max(self.deadline - now, 0)
        seconds, grace = share * left, lendable(share) * left
        count = int(seconds / per_sample)
        allowance = allowance._replace(seconds_per_sample=per_sample)
        if PACING.fewest_counted <= count <= PACING.most_counted and grace > seconds / 2:
            samples = min(count, allowance.samples)
            return allowance._replace(samples=samples, stop_at=now + seconds + grace)
        return allowance._replace(stop_at=now + seconds, grace=grace)


def lendable(share: float) -> float:
    """What work with this share of the time left may borrow, as another share of it."""
    return max(PACING.lendable - share, min(share, PACING.lendable_of_later * (1 - share)))
