"""What the searches share: how they get their starts, and how they are probed."""

from abc import abstractmethod

import numpy as np

from apportion_models.chain import Chain
from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.jit import Array

PROBE_SEARCHES = 4


class Search(Chain):
    @abstractmethod
    def begin_searches(self) -> list[float]:
        """Begin a few searches, keep their routes as elites, and return their costs."""

    def probe(self) -> Array:
        """A probe measures what is served, so it is a few short searches. They are the first steps
        of the long one, and what they do not need goes back to the budget."""
        return np.resize(self.begin_searches() or [self.cost], PROBE_SEARCHES)

    def guide(self) -> tuple[Array, float]:
        """Only a route that has been searched. Leaning toward a mere rollout costs variety."""
        return self.best if self.elites else self.best[:0], -np.inf

    def draw_starts(self, count: int, until: float) -> list[Array]:
        """Up to `count` rollouts, best first, less any that repeat a cost."""
        if self.drawn:
            drawn, self.drawn = self.drawn[:count], self.drawn[count:]
            return drawn
        starts: dict[float, Array] = {}
        while count and self.meter.samples_left and self.has_time(until):
            out = self.draw(count)
            for stops, size, cost in zip(out.stops, out.sizes, out.costs.tolist(), strict=True):
                starts[cost] = stops[:size]
            count -= len(out.costs)
        return [starts[cost] for cost in sorted(starts)]

    def cost_of(self, stops: Array) -> float:
        return appraised(self.terrain.metric, self.terrain.rules, stops)[1]
