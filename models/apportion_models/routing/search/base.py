"""What the searches share: how they get their starts."""

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.evaluation import evaluate_all
from apportion_models.routing.policy.chain import Chain


class Search(Chain):
    seconds_per_stop = 5e-7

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

    def costs_of(self, routes: list[Array]) -> list[float]:
        return [cost for _, cost in evaluate_all(self.data.metric, self.data.constraints, routes)]

    def leave(self, searched: list[Array], others: list[Array]) -> None:
        """A probe's routes are its evidence, and spare the next round most of its rollouts."""
        if self.allowance.probe:
            self.searched_costs = self.costs_of(searched) if searched else []
            different = dict(zip(self.searched_costs, searched, strict=True))
            self.population = [different[cost] for cost in sorted(different) if cost != self.cost]
            self.population += others
