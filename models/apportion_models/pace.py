"""The one estimate of this machine's speed. Plans, tasks and searches all go by it."""

from apportion_models.structure import Structure

# Of one timing against the pace. Any more was a stall, which says nothing of speed.
_MOST_SLOWDOWN = 3


class Pace(Structure):
    """What work has lately taken here, as a multiple of its estimate."""

    factor: float
    trust: float
    """The seconds of work that `factor` rests on."""
    memory: float
    """The most that `trust` grows to, so that the pace follows a machine that gets busy."""

    def __init__(self, factor: float, trust: float, memory: float) -> None:
        self.factor, self.trust, self.memory = factor, trust, memory

    def observe(self, seconds: float, estimate: float) -> None:
        if seconds > 0 and estimate > 0:
            seconds = min(seconds, _MOST_SLOWDOWN * self.factor * estimate)
            self.factor = (self.trust + seconds) / (self.trust / self.factor + estimate)
            self.trust = min(self.trust + seconds, self.memory)
