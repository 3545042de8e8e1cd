"""What the searches share: how they get their starts, and how they are probed."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from apportion_models.chain import Chain
from apportion_models.kernels.jit import Array

_PROBE_SEARCHES = 4


class Search(Chain):
    probe_rollout_share: ClassVar[float]

    @abstractmethod
    def improve(self, stops: Array, until: float) -> tuple[Array, float]:
        """Search from one route until the meter's progress is `until`. Returns it and its cost."""

    def probe(self) -> Array:
        """A probe measures what is served, so it is a few short searches."""
        rollouts = max(round(self.probe_rollout_share * self.work.samples), _PROBE_SEARCHES)
        starts, costs = self.draw_starts(rollouts, 1.0), []
        for index in range(_PROBE_SEARCHES):
            until = self.meter.after(1 / (_PROBE_SEARCHES - index))
            stops, cost = self.improve(starts[index % len(starts)], until)
            self.elites.append(stops)
            costs.append(cost)
        return np.array(costs)

    def draw_starts(self, count: int, until: float) -> list[Array]:
        """Up to `count` rollouts, best first, less any that repeat a cost."""
        starts: dict[float, Array] = {}
        while count and self.meter.samples_left and self.has_time(until):
            out = self.draw(count)
            for stops, size, cost in zip(out.stops, out.sizes, out.costs.tolist(), strict=True):
                starts[cost] = stops[:size]
            count -= len(out.costs)
        return [starts[cost] for cost in sorted(starts)]
