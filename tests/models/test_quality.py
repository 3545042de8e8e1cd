"""A floor on each problem's quality at 100 stops and 100 samples, against values from outside."""

import numpy as np
import pytest
from scipy import optimize

from apportion import Allocation, Knapsack, Method, StochasticPrizeCollecting, Tsp, VehicleRouting
from benchmarks.common import kool_orienteering, kool_prize_collecting

COUNT = 400


def fleets():
    rng = np.random.default_rng(0)
    demands = np.pad(rng.integers(1, 10, (COUNT, 100)), ((0, 0), (1, 0)))
    return [*map(VehicleRouting, rng.random((COUNT, 101, 2)), demands, [50] * COUNT, strict=True)]


def plans():
    return [
        StochasticPrizeCollecting(
            i.places, i.prizes, i.penalties, 1, prize_deviations=i.prizes / 3**0.5
        )
        for i in kool_prize_collecting()[0][:COUNT]
    ]


# Published means over the generators of Kool, van Hoof and Welling (2019): the optimum, Compass,
# iterated local search, the Attention Model, and HGS. Last, by how much we may be worse. The mean
# of so few instances is itself uncertain, by 0.15% for tours and 0.6% for fleets.
PUBLISHED = {
    "tsp": (lambda: [*map(Tsp, np.random.default_rng(0).random((COUNT, 100, 2)))], 7.765, 0.004),
    "orienteering": (lambda: kool_orienteering(100, 10_000)[:COUNT], -33.133, 0.005),
    "prize_collecting": (lambda: kool_prize_collecting()[0][:COUNT], 5.98, 0.005),
    "stochastic_prize_collecting": (plans, 6.32, -0.025),
    "vehicle_routing": (fleets, 15.563, 0.02),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_mean_is_near_the_published_one(solver, name):
    batch, published, allowed = PUBLISHED[name]
    results = solver.solve(batch(), allocation=Allocation.EVEN).results
    mean = np.sign(published) * np.mean([result.objective for result in results])
    assert (mean - published) / abs(published) < allowed


def test_a_knapsacks_rollouts_are_near_the_optimum(solver):
    batch = [Knapsack(*pair, 12.5) for pair in np.random.default_rng(0).random((20, 2, 100))]
    for instance, result in zip(
        batch, solver.solve(batch, method=Method.TILTED).results, strict=True
    ):
        fits = optimize.LinearConstraint(instance.weights, ub=instance.capacity)
        best = optimize.milp(-instance.values, constraints=fits, integrality=1, bounds=(0, 1))
        assert result.objective > -0.999 * best.fun
