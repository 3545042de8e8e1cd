"""What the searches share: how they get their starts."""

import numpy as np

from apportion_models.arrays import Indices, Reals
from apportion_models.declared import jittable
from apportion_models.routing.evaluation import evaluate
from apportion_models.routing.policy.chain import Chain
from apportion_models.routing.solution import no_routes
from apportion_models.routing.vectors import ascending


class Search(Chain):
    seconds_per_stop = 5e-7

    def guide(self) -> tuple[Indices, float]:
        """Only a route that has been searched. Leaning toward a mere rollout costs variety."""
        return self.best[: len(self.best) if len(self.elites) else 0], -np.inf

    def draw_starts(self, count: int, until: float) -> list[Indices]:
        """Up to `count` rollouts, best first, less any that repeat a cost."""
        if len(self.drawn):
            drawn, self.drawn = self.drawn[:count], self.drawn[count:]
            return drawn
        starts, costs = no_routes(), np.empty(count)
        while len(starts) < count and self.meter.samples_left and self.has_time(until):
            out = self.draw(count - len(starts))
            for row in range(len(out.costs)):
                costs[len(starts)] = out.costs[row]
                starts.append(out.stops[row, : out.sizes[row]])
        return different(starts, costs[: len(starts)], np.nan)

    def costs_of(self, routes: list[Indices]) -> Reals:
        costs = np.empty(len(routes))
        for place in range(len(routes)):
            costs[place] = evaluate(self.metric, self.constraints, routes[place])[1]
        return costs

    def leave(self, searched: list[Indices], others: list[Indices]) -> None:
        """A probe's routes are its evidence, and spare the next round most of its rollouts."""
        if self.allowance.probe:
            costs = self.costs_of(searched)
            self.searched_costs = [float(cost) for cost in costs]
            self.population = different(searched, costs, self.cost) + others


@jittable
def different(routes: list[Indices], costs: Reals, unwanted: float) -> list[Indices]:
    """Best first: the last route of each cost, but for one cost."""
    kept, last = no_routes(), np.nan
    for place in ascending(costs):
        if costs[place] == last:
            kept[-1] = routes[place]
        elif costs[place] != unwanted:
            kept.append(routes[place])
            last = costs[place]
    return kept
