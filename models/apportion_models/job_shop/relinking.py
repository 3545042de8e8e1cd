"""Tabu search with path relinking (after Peng, Lü and Cheng, 2015).

A few schedules are each searched from a rollout. Then, again and again, one is built between some
of them and searched, and takes the place of a worse one.
"""

from dataclasses import dataclass

import numpy as np

from apportion_models.jit import Array
from apportion_models.job_shop.schedule import new_schedule
from apportion_models.job_shop.shop import Shop
from apportion_models.job_shop.tabu import BEST, IMPROVED_AT, MOVES, TabuParams, new_tabu, search
from apportion_models.ranking.chain import Chain
from apportion_models.ranking.model import Elite


@dataclass(frozen=True)
class RelinkingParams:
    patience: int = 40
    """A search ends after so many moves for each operation that do not improve on its best."""
    moves_per_member: int = 400
    """The population has a member for each so many moves per operation of the budget."""
    most_members: int = 30
    parents: int = 3
    """The members that a new schedule lies between."""
    rollout_share: float = 0.1
    """Of a member's samples, for the rollouts that it starts from."""
    most_rollouts: int = 64


PARAMS, TABU = RelinkingParams(), TabuParams()


class Population:
    def __init__(self, shop: Shop, tick: float, chain: Chain) -> None:
        self._shop, self._tick, self._chain = shop, tick, chain
        self._n, self._rng = len(shop.ticks) - 1, np.random.default_rng(chain.new_key())

    def evolve(self) -> None:
        chain = self._chain
        members = sorted(chain.memory.elites, key=lambda each: each.cost)
        while chain.has_time():
            moves = chain.memory.moves + chain.meter.moves + chain.meter.moves_until(1.0)
            size = min(max(int(moves / self._n / PARAMS.moves_per_member), 1), PARAMS.most_members)
            if len(members) < size:
                count = PARAMS.rollout_share * chain.meter.affordable(0) / size
                start = chain.sample(int(min(count, PARAMS.most_rollouts)), is_tilted=True).choices
            elif size == 1:
                start = members[0].choices
            else:
                some = self._rng.permutation(size)[: PARAMS.parents]
                start = self._between([members[i].choices for i in some])
            if chain.has_time():
                members = sorted([self._search(start), *members], key=lambda each: each.cost)[:size]
        chain.memory = chain.memory._replace(elites=(*members,))

    def _between(self, orders: list[Array]) -> Array:
        """The order of the weighted means of their times. Every pair on which they agree keeps its
        order, so between two it is on a path of swaps from one to the other. It has no cycle."""
        schedules = (new_schedule(self._shop, each) for each in orders)
        middles = self._rng.uniform(1, 2, len(orders)) @ [
            each.ends - each.tails for each in schedules
        ]
        return np.asarray(orders[0][middles[orders[0]].argsort(kind="stable")])

    def _search(self, order: Array) -> Elite:
        chain, key, patience = self._chain, self._chain.new_key(), int(PARAMS.patience * self._n)
        schedule, tabu = new_schedule(self._shop, order), new_tabu(order)
        while True:
            left = int(tabu.counts[IMPROVED_AT] + patience - tabu.counts[MOVES])
            moves = min(chain.meter.slice(), left)
            chain.meter.charge(search(self._shop, schedule, tabu, key, moves, TABU))
            chain.offer(found := Elite(int(tabu.counts[BEST]) * self._tick, tabu.best_order.copy()))
            if not chain.has_time() or tabu.counts[MOVES] - tabu.counts[IMPROVED_AT] >= patience:
                chain.searched_costs.append(found.cost)
                return found
